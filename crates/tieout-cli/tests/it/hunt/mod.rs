//! The hunt for false passes. Random rows get one fault, as small as it can be, and each command must find just that.
//!
//! A [`Hunt`] needs only a way to put a [`Table`] somewhere, so the tests of servers use it too.

mod formats;
mod places;
mod reread;
mod sheets;
mod table;

use std::cell::Cell;

pub use table::{COLUMNS, Column, NESTED, Table};
use tieout::{
    CheckRequest, Data, DiffRequest, Key, Session, Sides, TotalsRequest, Verdict, VerifyManifestRequest,
    WriteManifestRequest,
};

use crate::support::{Random, Sandbox, any_session, fates, for_seeds, tables};

/// Where one table is to be put.
pub struct Spot<'a> {
    /// A word that no other table of this hunt has.
    pub name: String,
    pub sandbox: &'a Sandbox,
    pub random: &'a mut Random,
}

impl Spot<'_> {
    /// Writes a file whose name has this `ending`, and gives it with these reading `options`.
    pub fn file(&self, ending: &str, bytes: impl AsRef<[u8]>, options: &[&str]) -> Data {
        let mut data = Data::from(&*self.sandbox.write(&format!("{}{ending}", self.name), bytes));
        options.iter().for_each(|option| data.read.set(option).unwrap());
        data
    }
}

/// A way to make a table's rows into data that tieout can read.
pub type Put<'a> = &'a dyn Fn(&Table, &mut Spot) -> Data;

/// A search in one kind of place.
pub struct Hunt<'a> {
    pub put: Put<'a>,
    /// The columns that it cannot hold. It must hold `Id`, `Region`, `Units`, `Amount` and `Word`.
    pub lacks: &'a [Column],
    /// How many rows a table may have.
    pub sizes: &'a [usize],
    /// Whether each fault is tried under every [`Mode`], and not just one.
    pub every_mode: bool,
    /// Whether a manifest of it is one of rows, and not of bytes.
    pub is_table: bool,
    /// The last word on each run's session, which has any threads and limits.
    pub session: &'a dyn Fn(Session) -> Session,
    /// The last word on each diff.
    pub request: &'a dyn Fn(&mut DiffRequest, &mut Random),
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    None,
    Dropped,
    Doubled,
    Altered(Column),
}

/// How the diff is asked for, and what else is different in every row.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Mode {
    Keyed,
    Keyless,
    /// The key is the region, which many rows share.
    Tangled,
    /// Every amount is at the edge of a tolerance.
    Tolerant,
    KeylessTolerant,
    /// Every word is in capitals, and letter case is ignored.
    Caseless,
    /// One column is wrong in every row, which must hide nothing in the others.
    Drifted(Column),
}

const MODES: [Mode; 7] = [
    Mode::Keyed,
    Mode::Keyless,
    Mode::Tangled,
    Mode::Tolerant,
    Mode::KeylessTolerant,
    Mode::Caseless,
    Mode::Drifted(Column::Units),
];

impl Mode {
    /// Whether the fault is still one, and still changes a row rather than its key.
    fn shows(self, fault: Fault) -> bool {
        match self {
            Mode::Tangled => fault != Fault::Altered(Column::Region),
            Mode::Caseless => fault != Fault::Altered(Column::Note),
            Mode::Drifted(column) => fault != Fault::Altered(column),
            _ => true,
        }
    }

    fn is_keyless(self) -> bool {
        matches!(self, Mode::Keyless | Mode::KeylessTolerant)
    }
}

/// A source, and a target that has one fault.
struct Trial<'a> {
    source: &'a Table,
    target: Table,
    fault: Fault,
    mode: Mode,
    /// The source's row that has the fault.
    row: usize,
    /// Whether the altered cell is NULL in the target.
    is_null: bool,
}

impl<'a> Hunt<'a> {
    pub fn of(put: Put<'a>) -> Self {
        let sizes = &[3, 40, 150];
        Self { put, lacks: &[], sizes, every_mode: false, is_table: false, session: &|it| it, request: &|_, _| {} }
    }

    pub fn lacking(self, lacks: &'a [Column]) -> Self {
        Self { lacks, ..self }
    }

    /// Tries no fault, a lost row, a doubled row, and an altered cell in each column, on a table for each seed.
    pub fn run(&self, seeds: u64) {
        let made = Cell::new(0);
        for_seeds(seeds, |random, sandbox| {
            let place = |put: Put, table: &Table, random: &mut Random| {
                put(table, &mut Spot { name: format!("t{}", made.replace(made.get() + 1)), sandbox, random })
            };
            let columns = Vec::from_iter(COLUMNS.into_iter().filter(|column| !self.lacks.contains(column)));
            let source = Table::any(columns.clone(), random.pick(self.sizes), random);
            let (here, parquet) = (place(self.put, &source, random), place(&formats::parquet, &source, random));
            if self.is_table {
                let request = WriteManifestRequest::new(&here.location, sandbox.path("manifest.json"));
                (self.session)(Session::default()).write_manifest(&request).unwrap();
            }
            let altered = columns[1..].iter().map(|&column| Fault::Altered(column));
            for fault in [Fault::None, Fault::Dropped, Fault::Doubled].into_iter().chain(altered) {
                let mut modes = Vec::from_iter(MODES.into_iter().filter(|mode| mode.shows(fault)));
                random.shuffle(&mut modes);
                for &mode in &modes[..if self.every_mode { modes.len() } else { 1 }] {
                    let trial = Trial::new(&source, fault, mode, random);
                    let target = place(self.put, &trial.target, random);
                    for source in [&here, &parquet] {
                        self.diff(&trial, Sides { source, target: &target }, random);
                    }
                    // Here only the fault differs.
                    if matches!(mode, Mode::Keyed | Mode::Keyless | Mode::Tangled) {
                        let (session, source) = ((self.session)(any_session(random)), random.pick(&[&here, &parquet]));
                        trial.totals(Sides { source, target: &target }, &session);
                        trial.check(Sides { source: &parquet, target: &target }, &session, sandbox);
                        if self.is_table {
                            trial.manifest(&target, &session, sandbox);
                        }
                    }
                }
            }
        });
    }

    fn diff(&self, trial: &Trial, data: Sides<&Data>, random: &mut Random) {
        let is_swapped = random.percent(50);
        let (source, target) = if is_swapped { (data.target, data.source) } else { (data.source, data.target) };
        let mut request = DiffRequest::new(source.clone(), target.clone());
        let key = if trial.mode == Mode::Tangled { "region" } else { "id" };
        request.key = if trial.mode.is_keyless() { Key::None } else { Key::of([key]) };
        (request.ignore_types, request.ignore_case) = (true, trial.mode == Mode::Caseless);
        if matches!(trial.mode, Mode::Tolerant | Mode::KeylessTolerant) {
            request.abs_tol.push("amount=0.01".parse().unwrap());
        }
        (self.request)(&mut request, random);
        let session = (self.session)(any_session(random));
        let about =
            format!("{}, {} against {} under {:?}", trial.about(), source.location, target.location, session.context);
        let report = session.diff(&request).unwrap_or_else(|error| panic!("{error}: {about}"));
        let (diff, (mut rows, cells)) = (report.diff().unwrap(), trial.expected());
        if is_swapped {
            rows.swap(2, 3);
        }
        let changed = diff.columns.iter().filter(|column| column.changed > 0);
        let mut found = Vec::from_iter(changed.map(|column| (column.name.clone(), column.changed)));
        found.sort();
        let verdict = if rows[1..] == [0; 3] { Verdict::Pass } else { Verdict::Fail };
        let shown = tieout::render::text(&report, Default::default());
        assert_eq!((report.verdict, fates(diff), found), (verdict, rows, cells), "{about}\n{shown}");
        if let (Fault::Altered(column), [key]) = (trial.fault, &diff.key[..]) {
            let example = &diff.columns.iter().find(|own| own.name == column.name()).unwrap().examples[0];
            assert_eq!(example.key, [trial.source.rows[trial.row][usize::from(key != "id")].clone()], "{about}");
        }
    }
}

impl<'a> Trial<'a> {
    fn new(source: &'a Table, fault: Fault, mode: Mode, random: &mut Random) -> Self {
        let (mut target, count) = (source.clone(), source.rows.len());
        let noisy = match mode {
            Mode::Tolerant | Mode::KeylessTolerant => Some(Column::Amount),
            Mode::Caseless => Some(Column::Word),
            Mode::Drifted(column) => Some(column),
            _ => None,
        };
        if let Some(column) = noisy {
            for cell in target.rows.iter_mut().filter_map(|row| row[source.index(column)].as_mut()) {
                *cell = if mode == Mode::Caseless { cell.to_uppercase() } else { column.next_to(cell, random) };
            }
        }
        // The ends of the data are where a reader is most likely to slip.
        let any = random.below(count);
        let mut row = random.pick(&[0, count - 1, any, any]);
        if source.rows[row][0].as_deref() == Some("1") {
            row = if row == 0 { 1 } else { row - 1 };
        }
        let mut is_null = false;
        match fault {
            Fault::None => {}
            Fault::Dropped => drop(target.rows.remove(row)),
            Fault::Doubled => target.rows.insert(row, target.rows[row].clone()),
            Fault::Altered(column) => {
                let cell = &mut target.rows[row][source.index(column)];
                *cell = match cell.take() {
                    None => Some(column.any(random)),
                    Some(value) => Some(column.next_to(&value, random)).filter(|_| random.percent(80)),
                };
                is_null = cell.is_none();
            }
        }
        if random.percent(50) {
            random.shuffle(&mut target.rows);
        }
        Self { source, target, fault, mode, row, is_null }
    }

    fn about(&self) -> String {
        format!(
            "{:?} in {:?} of {} rows, {:?}",
            self.fault,
            self.source.rows[self.row],
            self.source.rows.len(),
            self.mode
        )
    }

    fn verdict(&self) -> Verdict {
        if self.fault == Fault::None { Verdict::Pass } else { Verdict::Fail }
    }

    /// The fates of the rows, and each column that changed with its number of cells.
    fn expected(&self) -> ([u64; 4], Vec<(String, u64)>) {
        let (lost, extra) = match self.fault {
            Fault::Dropped => (1, 0),
            Fault::Doubled => (0, 1),
            Fault::Altered(_) if self.mode.is_keyless() => (1, 1),
            _ => (0, 0),
        };
        let drifting = if let Mode::Drifted(column) = self.mode { Some(column) } else { None };
        let has_drifted =
            |row: usize| drifting.is_some_and(|own| self.source.rows[row][self.source.index(own)].is_some());
        let paired = (0..self.source.rows.len()).filter(|&row| lost == 0 || row != self.row);
        let (pairs, drifted) = (paired.clone().count() as u64, paired.filter(|&row| has_drifted(row)).count() as u64);
        let (mut changed, mut cells) =
            (drifted, Vec::from_iter(drifting.filter(|_| drifted > 0).map(|own| (own.name(), drifted))));
        if let (Fault::Altered(column), 0) = (self.fault, lost) {
            changed += u64::from(!has_drifted(self.row));
            cells.push((column.name(), 1));
        }
        cells.sort();
        ([pairs - changed, changed, lost, extra], cells)
    }

    /// A number's change shows in its sum. Any other shows once rows are grouped by it.
    fn totals(&self, data: Sides<&Data>, session: &Session) {
        let mut request = TotalsRequest::new(data.source.clone(), data.target.clone());
        match self.fault {
            Fault::Altered(Column::Units | Column::Big | Column::Amount | Column::Ratio) => {}
            Fault::Altered(column) => request.by.push(column.name()),
            _ => request.by.push("region".to_owned()),
        }
        let report = session.totals(&request).unwrap_or_else(|error| panic!("{error}: {}", self.about()));
        let shown = tieout::render::text(&report, Default::default());
        assert_eq!(report.verdict, self.verdict(), "{}\n{shown}", self.about());
    }

    /// Each rule must fail for its own fault alone.
    fn check(&self, data: Sides<&Data>, session: &Session, sandbox: &Sandbox) {
        let column = match self.fault {
            Fault::Altered(column) if !NESTED.contains(&column) => column,
            _ => Column::Amount,
        };
        let (name, count, source) = (column.name(), self.source.rows.len(), &data.source.location);
        let at = self.source.index(column);
        let nulls = self.source.rows.iter().filter(|row| row[at].is_none()).count();
        let rules = format!(
            "checks:
              - {{name: once, unique: [id]}}
              - {{name: all, rows: {{min: {count}}}}}
              - {{name: known, columns: [id, {name}], references: {{data: '{source}'}}}}
              - {{name: filled, table: count(*) - count({name}) <= {nulls}}}"
        );
        let request = CheckRequest::new(data.target.clone(), &*sandbox.write("rules.yml", rules));
        let report = session.check(&request).unwrap_or_else(|error| panic!("{error}: {}", self.about()));
        let failed = report.check().unwrap().checks.iter().filter(|check| check.verdict > Verdict::Warn);
        let mut expected = match self.fault {
            Fault::Doubled => vec![("once", Some(2))],
            Fault::Dropped => vec![("all", None)],
            Fault::Altered(own) if own == column && self.is_null => vec![("filled", None)],
            Fault::Altered(own) if own == column => vec![("known", Some(1))],
            _ => Vec::new(),
        };
        expected.extend(
            (self.fault == Fault::Doubled && self.source.rows[self.row][at].is_none()).then_some(("filled", None)),
        );
        let shown = tieout::render::text(&report, Default::default());
        assert_eq!(
            Vec::from_iter(failed.map(|check| (&*check.name, check.failed_rows))),
            expected,
            "{}\n{shown}",
            self.about()
        );
    }

    fn manifest(&self, target: &Data, session: &Session, sandbox: &Sandbox) {
        let mut request = VerifyManifestRequest::new(&target.location);
        request.manifest = Some(sandbox.path("manifest.json").display().to_string());
        assert_eq!(session.verify_manifest(&request).unwrap().verdict, self.verdict(), "{}", self.about());
    }
}

/// A table as the bytes of a Parquet file with any pages, dictionaries and row groups.
pub fn parquet_bytes(table: &Table, random: &mut Random) -> Vec<u8> {
    tables::parquet(&table.batch(), tables::any_properties(random))
}
