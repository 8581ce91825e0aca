//! Every command when it is killed, starved or pushed past a limit. It gives the right answer or says why it cannot,
//! and leaves neither litter nor half a file.

mod changes;
mod limits;
#[cfg(target_os = "linux")]
mod signals;
mod starved;

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::Sandbox;

/// A command line for each way of writing, with its exit status. They write under `out`.
const COMMANDS: [(&str, i32); 12] = [
    ("diff a/t.csv b/t.csv -k id --breaks out --memory-limit 100kB", 1),
    ("diff a b --tables t --breaks out", 1),
    ("totals a/t.csv b/t.csv --by id --report out/r.html", 1),
    ("check a/t.csv rules.yml --breaks out --out out/sound.csv", 1),
    ("profile a/t.csv --suggest out/rules.yml --report out/r.json", 0),
    ("manifest write many out/manifest.json", 0),
    ("dedupe a/t.csv --out out/t.xlsx", 0),
    ("dedupe a/t.csv --out out/t.jsonl.gz --memory-limit 100kB", 0),
    ("sql 'select * from t order by n' --table t=a/t.csv --out out/t.parquet", 0),
    ("generate rules.yml --rows 5000 --out out/t.csv", 0),
    ("sample a/t.csv --rows 2000 --out out", 0),
    ("man --out out", 0),
];

const SPILLING_QUERY: &str = "sql 'select count(*) from (select value * 7 from generate_series(1, 300000) group by 1)' --memory-limit 4MB --threads 1";

/// What the commands read.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, factor) in [("a/t.csv", 3), ("b/t.csv", 7)] {
        let rows = (1..=4000).map(|id| format!("{id},{},note {}\n", id * factor, id * 7919 % 1000));
        sandbox.write(name, std::iter::once("id,n,note\n".to_owned()).chain(rows).collect::<String>());
    }
    (0..20).for_each(|number| drop(sandbox.write(&format!("many/{number}.csv"), "id\n1\n")));
    sandbox.write("rules.yml", "columns:\n  id: {type: integer, unique: true}\n  n: {type: integer, max: 9000}\n");
    sandbox
}

/// Each file and hidden folder under `folder`, by its path, with its bytes.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        match path.is_dir() && !path.file_name().unwrap().to_string_lossy().starts_with('.') {
            true => all.extend(contents(&path)),
            false => drop(all.insert(path.display().to_string(), std::fs::read(&path).unwrap_or_default())),
        }
    }
    all
}

/// What has been written under `out`, which is then removed.
fn take_outputs(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let all = contents(&sandbox.path("out"));
    _ = std::fs::remove_dir_all(sandbox.path("out"));
    all
}

/// What `command` writes when nothing goes wrong.
fn sound_outputs(sandbox: &Sandbox, (command, exit): (&str, i32)) -> BTreeMap<String, Vec<u8>> {
    let run = sandbox.run(&format!("tieout {command}"));
    assert_eq!(run.exit, Some(exit), "{command}: {run:?}");
    take_outputs(sandbox)
}

/// The files under `out` that are neither as a sound run writes them nor the report of an error.
fn strays(sandbox: &Sandbox, sound: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    let is_error = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        (text.contains("<title>ERROR") && text.ends_with("</html>\n"))
            || (text.contains("\"error\"") && text.ends_with("}\n"))
    };
    let all = take_outputs(sandbox).into_iter();
    all.filter(|(path, bytes)| sound.get(path) != Some(bytes) && !is_error(bytes)).map(|file| file.0).collect()
}
