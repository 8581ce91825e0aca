//! Narrowing: each server sums the hashes of its rows by bucket, and only buckets whose sums differ are fetched.
//!
//! Nothing here judges a value. A bucket is either equal beyond doubt, or all its rows go to the diff, with the
//! positions that they have in a whole scan. Whatever goes wrong leaves the work to the full read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Field, Int64Type};
use tieout_base::words::{count, counted};
use tieout_base::{Error, Result, Side, Sides};
use tieout_dataset::sample::Spread;
use tieout_dataset::storage::lock;
use tieout_dataset::{Context, Dataset, RowSet, Size, Wanted};
use tieout_values::column::type_name;

use super::cells::Piece;
use super::fetched::{Fetched, Store};
use super::relation::Relation;
use super::snapshot::{Snapshot, Task};
use super::{Chosen, Encoding, Hashing};

/// Where one row in 10,000 differs, the sums of buckets of this size take about as many bytes as the fetched rows.
const BUCKET_ROWS: u64 = 48;
const BUCKETS: std::ops::RangeInclusive<u64> = 64..=1 << 20;
/// A smaller table arrives too soon for any trial to pay.
const WORTH_A_TRIAL: u64 = 16 << 20;
/// How many bytes of rows a trial takes.
const TRIAL: usize = 256 << 10;
/// Rows that come this soon came faster than a server hashes them.
const QUICK: Duration = Duration::from_millis(4);

/// What a diff compares.
pub struct Compared {
    /// Each pair of columns.
    columns: Vec<Sides<usize>>,
    /// The pairs that are the key, by index. Empty for none.
    key: Vec<usize>,
}

impl Compared {
    /// Pairs of columns, and the indices of the pairs that are the key.
    pub fn new(columns: Vec<Sides<usize>>, key: Vec<usize>) -> Self {
        Self { columns, key }
    }
}

/// What narrowing found.
#[non_exhaustive]
pub struct Narrowed {
    /// The rows that must be compared. The others that were fetched are the [`Spread`] of `sizes`.
    pub doubted: Sides<Arc<RowSet>>,
    /// How many other rows each side has. Each is equal to one of the other side's, and has a key of its own.
    pub equal: u64,
    /// The size of each whole side.
    pub sizes: Sides<Size>,
}

/// A bucket's count of rows, and its two sums. The count is negative where the sums prove nothing.
type Checksum = [i64; 3];

/// Fetches the rows that may differ, or says why all must be. Unless `forced`, it first measures which is quicker.
pub fn narrow(
    relations: Sides<&Relation>,
    wanted: Sides<&Wanted>,
    compared: &Compared,
    forced: bool,
    context: &Context,
) -> Result<(Sides<Fetched>, Narrowed), String> {
    if !forced && relations.iter().any(|relation| relation.size().bytes < WORTH_A_TRIAL) {
        return Err("a side is small, or of unknown size".to_owned());
    }
    let failed = |error: Error| error.detail().message.clone();
    let hashings = hashings(relations, compared)?;
    let snapshot = Snapshot::begin(vec![relations.source, relations.target]).map_err(failed)?;
    let mut job = Job { relations, wanted, hashings, snapshot, context };
    if !forced && !job.is_quicker().map_err(failed)? {
        return Err("the full read is quicker".to_owned());
    }
    job.narrow().map_err(failed)
}

fn hashings(relations: Sides<&Relation>, compared: &Compared) -> Result<Sides<Hashing>, String> {
    let zones = relations.map(|relation| relation.options().timezone.as_deref());
    let mut rows = Sides::<Vec<String>>::default();
    for pair in &compared.columns {
        let columns = Sides::from_fn(|side| &relations[side].description.columns[pair[side]]);
        let encoding = Encoding::between(columns.map(|column| &column.field), zones).ok_or_else(|| {
            let Sides { source, target } = columns.map(|column| type_name(&column.field).unwrap_or_default());
            format!("servers cannot compare `{}` as {source} and {target}", columns.source.field.name())
        })?;
        Side::BOTH
            .into_iter()
            .for_each(|side| rows[side].push(relations[side].server().encode(columns[side], encoding)));
    }
    let key = if compared.key.is_empty() { (0..compared.columns.len()).collect() } else { compared.key.clone() };
    // Where a bucket is equal, a key that is unique on one side is unique on both.
    let is_unique = |side: Side| {
        let description = &relations[side].description;
        let in_key = |name: &String| {
            key.iter().any(|&part| description.columns[compared.columns[part][side]].field.name() == name)
        };
        description.is_key_unique && description.primary_key.as_ref().is_some_and(|names| names.iter().all(in_key))
    };
    let mut salt = [0; 16];
    getrandom::fill(&mut salt).map_err(|error| format!("the system gives no random numbers: {error}"))?;
    Ok(Sides::from_fn(|side| Hashing {
        salt: format!("{:032x}", u128::from_le_bytes(salt)),
        buckets: 1,
        key: key.iter().map(|&part| rows[side][part].clone()).collect(),
        row: rows[side].clone(),
        may_repeat: !Side::BOTH.into_iter().any(is_unique),
    }))
}

struct Job<'a> {
    relations: Sides<&'a Relation>,
    wanted: Sides<&'a Wanted>,
    hashings: Sides<Hashing>,
    snapshot: Snapshot<'a>,
    context: &'a Context,
}

fn integers(count: usize) -> Vec<Field> {
    vec![Field::new("checksum", DataType::Int64, true); count]
}

fn integers_of(piece: &Piece, column: usize) -> &[i64] {
    piece.columns[column].as_primitive::<Int64Type>().values()
}

fn task(side: Side, query: String, fields: Vec<Field>) -> Task {
    Task::new(usize::from(side == Side::Target), query, fields)
}

impl Job<'_> {
    /// Runs one query on each side.
    fn on_both(
        &mut self,
        query: impl Fn(&Self, Side) -> (String, Vec<Field>),
        take: impl Fn(Side, Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = Side::BOTH.map(|side| {
            let (query, fields) = query(self, side);
            task(side, query, fields)
        });
        self.snapshot.run(&tasks, self.context, |task, piece| take(Side::BOTH[task], piece))
    }

    fn time(&mut self, task: &Task) -> Result<Duration> {
        let start = Instant::now();
        self.snapshot.run(std::slice::from_ref(task), self.context, |_, _| Ok(()))?;
        Ok(start.elapsed())
    }

    /// Times how long each side takes to send its first rows, and to hash them.
    fn is_quicker(&mut self) -> Result<bool> {
        let (mut sending, mut hashing) = (Duration::ZERO, Duration::ZERO);
        for side in Side::BOTH {
            let (relation, columns) = (self.relations[side], &self.wanted[side].columns);
            let (whole, rows) = (&relation.description.whole, (TRIAL / relation.size().per_row()).max(1));
            let [nothing, fetch] = [0, rows].map(|rows| {
                task(side, relation.select(columns, &format!("{whole} limit {rows}")), relation.fields(columns))
            });
            // The first queries also pay for cold caches.
            self.time(&fetch)?;
            let (idle, scale) = (self.time(&nothing)?, relation.size().rows as f64 / rows as f64);
            let sent = self.time(&fetch)?.saturating_sub(idle);
            if sent > QUICK {
                let first = format!("(select * from {whole} limit {rows}) as first_rows");
                let hash = task(side, relation.server().checksums(&first, &self.hashings[side]), integers(4));
                hashing = hashing.max(self.time(&hash)?.saturating_sub(idle).mul_f64(scale));
                sending = sending.max(sent.mul_f64(scale));
            }
        }
        // Narrowing scans twice, and must win clearly to be worth the risk that most buckets differ.
        Ok(hashing * 3 < sending)
    }

    fn narrow(&mut self) -> Result<(Sides<Fetched>, Narrowed)> {
        let most_differ = || Error::new("most buckets differ");
        let rows = self.counts()?;
        let room = (self.context.share(5) / size_of::<Sides<Checksum>>()) as u64;
        let buckets = (rows.source.max(rows.target) / BUCKET_ROWS).min(room).clamp(*BUCKETS.start(), *BUCKETS.end());
        if rows.source.abs_diff(rows.target) > buckets {
            return Err(most_differ());
        }
        (self.hashings.source.buckets, self.hashings.target.buckets) = (buckets, buckets);

        let sums = self.checksums(buckets)?;
        let differs = |sums: &Sides<Checksum>| sums.source != sums.target || sums.source[0] < 0;
        let doubted: Vec<u64> = (0..buckets).filter(|&bucket| differs(&sums[bucket as usize])).collect();
        let rows_in = |side, all: bool| -> u64 {
            sums.iter().filter(|sums| all || differs(sums)).map(|sums| sums[side][0].unsigned_abs()).sum()
        };
        let expected = Sides::from_fn(|side| rows_in(side, false));
        if Side::BOTH.into_iter().any(|side| rows_in(side, true) != rows[side]) {
            return Err(unsteady());
        }
        if (expected.source + expected.target) * 2 > rows.source + rows.target {
            return Err(most_differ());
        }

        let per_row = |side: Side| self.relations[side].size().per_row() as u64;
        let sizes = Sides::from_fn(|side| Size { rows: rows[side], bytes: rows[side] * per_row(side) });
        let (stores, sets) = (Sides::from_fn(|_| Store::new(self.context)), rows.map(RowSet::new));
        if !doubted.is_empty() {
            self.fetch(&doubted, sizes, &stores, &sets)?;
        }
        if Side::BOTH.into_iter().any(|side| sets[side].count() != expected[side]) {
            return Err(unsteady());
        }
        let finish = |store: Store, side: Side| {
            let mut copy = store.finish(self.relations[side], &self.wanted[side].columns);
            let fetched = format!("narrowed: fetched {} of {}", count(copy.size().rows), counted(rows[side], "row"));
            copy.input.notes.push(fetched);
            copy
        };
        let copies = Sides { source: finish(stores.source, Side::Source), target: finish(stores.target, Side::Target) };
        Ok((copies, Narrowed { doubted: sets.map(Arc::new), equal: rows.source - expected.source, sizes }))
    }

    fn counts(&mut self) -> Result<Sides<u64>> {
        self.context.progress().begin("counting rows", 0);
        let counts = Sides::<AtomicU64>::default();
        self.on_both(
            |job, side| (format!("select count(*) from {}", job.relations[side].description.from), integers(1)),
            |side, piece| {
                counts[side].store(integers_of(&piece, 0)[0].unsigned_abs(), Relaxed);
                Ok(())
            },
        )?;
        Ok(counts.map(AtomicU64::into_inner))
    }

    fn checksums(&mut self, buckets: u64) -> Result<Vec<Sides<Checksum>>> {
        self.context.progress().begin("summing on the servers", 2 * buckets);
        let all = Mutex::new(vec![Sides::<Checksum>::default(); buckets as usize]);
        let query = |job: &Self, side: Side| {
            let relation = job.relations[side];
            (relation.server().checksums(&relation.description.whole, &job.hashings[side]), integers(4))
        };
        self.on_both(query, |side, piece| {
            if piece.columns.iter().any(|column| column.null_count() > 0) {
                return Err(Error::new("a server gave no checksum"));
            }
            let (mut all, [buckets, sums @ ..]) = (lock(&all), [0, 1, 2, 3].map(|column| integers_of(&piece, column)));
            for (row, &bucket) in buckets.iter().enumerate() {
                all.get_mut(bucket as usize).ok_or_else(unsteady)?[side] = sums.map(|sums| sums[row]);
            }
            Ok(())
        })?;
        Ok(std::mem::take(&mut lock(&all)))
    }

    /// Fetches the rows of the `doubted` buckets, whose positions go in `sets`, and the sample that explanations need.
    fn fetch(
        &mut self,
        doubted: &[u64],
        sizes: Sides<Size>,
        stores: &Sides<Store>,
        sets: &Sides<RowSet>,
    ) -> Result<()> {
        self.context.progress().begin("fetching rows that differ", 0);
        let query = |job: &Self, side: Side| {
            let (relation, columns) = (job.relations[side], &job.wanted[side].columns);
            let sample: Vec<u64> = Spread::of(sizes[side]).within(0..sizes[side].rows).collect();
            let chosen =
                Chosen { columns: relation.selected(columns), buckets: listed(doubted), positions: listed(&sample) };
            let query = relation.server().chosen(&relation.description, &job.hashings[side], &chosen);
            (query, [integers(2), relation.fields(columns)].concat())
        };
        let next = Sides::<AtomicU64>::default();
        self.on_both(query, |side, mut piece| {
            let positions: Vec<u64> = integers_of(&piece, 0).iter().map(|&position| position as u64).collect();
            for (&position, &bucket) in positions.iter().zip(integers_of(&piece, 1)) {
                if position >= sizes[side].rows || position < next[side].swap(position + 1, Relaxed) {
                    return Err(unsteady());
                }
                if doubted.binary_search(&(bucket as u64)).is_ok() {
                    sets[side].insert(position);
                }
            }
            piece.fields.drain(..2);
            piece.columns.drain(..2);
            stores[side].keep(0, piece, Some(positions))
        })
    }
}

fn unsteady() -> Error {
    Error::new("the rows changed from one query to the next")
}

/// The numbers as SQL lists them, which it cannot do for none.
fn listed(numbers: &[u64]) -> String {
    if numbers.is_empty() { "-1".to_owned() } else { numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(",") }
}
