//! What must hold for every store.

use std::path::Path as LocalPath;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

use crate::connectors::{quoted, unique};
use crate::hunt::{Hunt, Spot, Table, parquet_bytes};
use crate::support::loopback::{large_csv, only};
use crate::support::{Run, Sandbox};

/// Is told how many bytes of data pass, and says whether they may.
pub type Watch = Box<dyn Fn(usize) -> bool + Send + Sync>;

/// A server, and a folder in it that no other test uses.
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    runtime: Runtime,
    /// Starts a proxy, and gives its port and the URL that reads through it.
    through: fn(Watch) -> (u16, String),
    folder: String,
}

impl Store {
    pub fn new<S: ObjectStore>(connect: impl FnOnce() -> S, through: fn(Watch) -> (u16, String)) -> Arc<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let runtime = Runtime::new().unwrap();
        let objects = Arc::new(runtime.block_on(async { connect() }));
        let folder = format!("test-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed));
        Arc::new(Self { objects, runtime, through, folder })
    }

    fn path(&self, name: &str) -> Path {
        Path::parse(format!("{}/{name}", self.folder)).unwrap()
    }

    fn put(&self, name: &str, bytes: impl Into<Vec<u8>>) {
        self.runtime.block_on(self.objects.put(&self.path(name), bytes.into().into())).unwrap();
    }

    fn put_all(&self, name: &str, folder: &LocalPath) {
        for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{name}/{}", entry.file_name().to_str().unwrap());
            if entry.path().is_dir() {
                self.put_all(&name, &entry.path());
            } else {
                self.put(&name, std::fs::read(entry.path()).unwrap());
            }
        }
    }

    /// Compares `name` in the store with `bytes`.
    fn diff(&self, name: &str, bytes: impl AsRef<[u8]>, watch: Watch) -> Run {
        let (sandbox, (port, url)) = (Sandbox::new(), (self.through)(watch));
        sandbox.write("local", bytes);
        sandbox.run(&format!("{} tieout diff '{url}/{}/{name}' local -k id --format json", only(port), self.folder))
    }

    /// Compares a large file, and calls `harm` once some of it has passed. That says whether to go on.
    fn harmed(self: &Arc<Self>, harm: fn(&Self) -> bool) -> Run {
        self.put("large.csv", large_csv());
        let (store, passed, struck) = (self.clone(), AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
        let strike = struck.clone();
        let watch =
            move |bytes| passed.fetch_add(bytes, Relaxed) < 300_000 || strike.swap(true, Relaxed) || harm(&store);
        let run = self.diff("large.csv", large_csv(), Box::new(watch));
        assert!(struck.load(Relaxed), "{run:?}");
        run
    }
}

fn assert_ends(run: &Run, exit: i32, words: &str) {
    assert!(run.exit == Some(exit) && run.stdout.contains(words), "{words}: {run:?}");
}

pub fn reads_folders_and_globs(store: &Store) {
    for (name, text) in [
        ("t/day=a%2Fb c/part-0.csv", "id\n1\n"),
        ("t/day=2/part-0.csv", "id\n2\n"),
        ("t/day=2/part-1.csv", ""),
        ("t/_SUCCESS", ""),
        ("t/_temporary/part-0.csv", "id\n9\n"),
        ("t2/part-0.csv", "id\n9\n"),
        ("ice/metadata/v1.metadata.json", "{}"),
        ("ice/data/part-0.csv", "id\n1\n"),
    ] {
        store.put(name, text);
    }
    for (name, wanted, exit, words) in [
        ("t", "id,day\n1,a/b c\n2,2\n", 0, "passed over _SUCCESS, _temporary/"),
        ("t/", "id,day\n1,a/b c\n2,3\n", 1, "day=2/part-0.csv"),
        ("t/day=?/*.csv", "id,day\n2,2\n", 0, "1 empty file"),
        ("t/day=a%2Fb c/part-0.csv", "id\n1\n", 0, "pass"),
        ("missing", "id\n1\n", 2, "no file at or below"),
        ("ice", "id\n1\n", 2, "Iceberg"),
        ("ice/data", "id\n1\n", 2, "Iceberg"),
    ] {
        assert_ends(&store.diff(name, wanted, Box::new(|_| true)), exit, words);
    }
}

pub fn finds_each_fault(store: &Store) {
    // A hunt reads in its own process, so the test runs itself again where no other store can be reached.
    let Ok(url) = std::env::var("TIEOUT_HUNTED_STORE") else {
        let ((port, url), test) = ((store.through)(Box::new(|_| true)), std::thread::current());
        let (program, test) = (quoted(std::env::current_exe().unwrap().to_str().unwrap()), test.name().unwrap());
        let again = format!("{} TIEOUT_HUNTED_STORE={url} {program} --ignored --exact {test}", only(port));
        return assert_ends(&Sandbox::new().run(&again), 0, "1 passed");
    };
    let put = |table: &Table, spot: &mut Spot| {
        let folder = unique(&spot.name);
        for (number, rows) in table.rows.chunks(60).enumerate() {
            let part = Table { columns: table.columns.clone(), rows: rows.to_vec() };
            store.put(&format!("{folder}/{number}.parquet"), parquet_bytes(&part, spot.random));
        }
        format!("{url}/{}/{folder}", store.folder).into()
    };
    Hunt::of(&put).run(1);
}

pub fn reads_a_delta_table(store: &Store) {
    let folder = LocalPath::new(crate::delta::FOLDER);
    store.put_all("my orders", &folder.join("orders"));
    let wanted = std::fs::read(folder.join("orders-2.parquet")).unwrap();
    assert_ends(&store.diff("my orders", wanted, Box::new(|_| true)), 0, r#""matched": 7"#);
}

pub fn goes_on_after_a_dropped_connection(store: &Arc<Store>) {
    assert_ends(&store.harmed(|_| false), 0, r#""matched": 1200"#);
}

pub fn notices_a_file_that_vanishes(store: &Arc<Store>) {
    let run = store.harmed(|store| store.runtime.block_on(store.objects.delete(&store.path("large.csv"))).is_ok());
    assert_ends(&run, 2, "no longer there");
}

pub fn notices_a_file_that_is_replaced(store: &Arc<Store>) {
    // Only what has been read already is altered, so that the rest would still tie out.
    let run = store.harmed(|store| {
        store.put("large.csv", [b"id,w", &large_csv()[4..]].concat());
        true
    });
    assert_ends(&run, 2, "changed while it was being read");
}

/// A test of each of the above, for the store that `$store` gives.
macro_rules! tests {
    ($store:ident) => {
        $crate::servers::store::tests!($store: reads_folders_and_globs finds_each_fault reads_a_delta_table
            goes_on_after_a_dropped_connection notices_a_file_that_vanishes notices_a_file_that_is_replaced);
    };
    ($store:ident: $($name:ident)*) => {$(
        #[test]
        #[ignore = "needs scripts/servers"]
        fn $name() {
            $crate::servers::store::$name(&$store());
        }
    )*};
}
pub(super) use tests;
