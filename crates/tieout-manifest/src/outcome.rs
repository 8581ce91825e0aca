//! From what was found to the report.

use tieout_dataset::Context;
use tieout_model::*;

use crate::stored::{Entry, Tally};

/// So many files with nothing wrong are listed.
const LISTED: u64 = 1000;

/// A report in the making.
pub struct Outcome<'a> {
    pub report: ManifestReport,
    context: &'a Context,
}

impl<'a> Outcome<'a> {
    pub fn new(data: &str, manifest: Option<&str>, context: &'a Context) -> Self {
        let mut report = ManifestReport::default();
        report.data = tieout_lake::shown(data, context);
        report.manifest = manifest.map(|location| tieout_lake::shown(location, context));
        Self { report, context }
    }

    /// Adds a file that was measured.
    pub fn measured(&mut self, name: &str, measures: Vec<Measure>) {
        for measure in &measures {
            if !self.report.measures.contains(&measure.name) {
                self.report.measures.push(measure.name.clone());
            }
        }
        let is_whole = measures.iter().all(|measure| measure.agrees);
        self.add(name, if is_whole { FileFate::Matched } else { FileFate::Altered }, measures);
    }

    pub fn add(&mut self, name: &str, fate: FileFate, measures: Vec<Measure>) {
        let files = &mut self.report.files;
        *match fate {
            FileFate::Missing => &mut files.missing,
            FileFate::Altered => &mut files.altered,
            FileFate::Extra => &mut files.extra,
            _ => &mut files.matched,
        } += 1;
        if fate != FileFate::Matched || files.matched <= LISTED {
            let mut entry = ManifestEntry::default();
            (entry.name, entry.fate, entry.measures) = (tieout_lake::masked(name, &self.context.mask), fate, measures);
            self.report.entries.push(entry);
        }
    }

    /// Counts what was read of one file.
    pub fn count(&mut self, bytes: Option<u64>, records: Option<u64>) {
        for (total, own) in [(&mut self.report.bytes, bytes), (&mut self.report.records, records)] {
            *total = own.map(|own| own + total.unwrap_or(0)).or(*total);
        }
    }

    /// Adds a table or a topic, whose `unit` is `rows` or `messages`.
    pub fn tallied(&mut self, unit: &str, expected: &Tally, found: &Tally, allow_empty: bool) {
        let columns = (!expected.columns.is_empty())
            .then(|| Measure::new("columns", expected.columns.join(", "), found.columns.join(", ")));
        let measures = [
            Measure::new(unit, expected.count, found.count),
            Measure::new("checksum", expected.sha256_sum.to_ascii_lowercase(), &found.sha256_sum),
        ];
        self.measured(&self.report.data.clone(), measures.into_iter().chain(columns).collect());
        self.count(None, Some(found.count));
        self.report.empty = found.count == 0 && expected.count == 0 && !allow_empty;
    }

    pub fn note(&mut self, note: &str) {
        let note = tieout_lake::masked(note, &self.context.mask);
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
    }

    pub fn has_failed(&self) -> bool {
        let files = self.report.files;
        files.missing + files.altered + files.extra > 0 || self.report.empty
    }

    pub fn finish(mut self) -> Report {
        self.report.entries.sort_by(|a, b| (a.fate, &a.name).cmp(&(b.fate, &b.name)));
        let verdict = match () {
            () if self.has_failed() => Verdict::Fail,
            () if !self.report.warnings.is_empty() => Verdict::Warn,
            () => Verdict::Pass,
        };
        Report::new(ReportKind::Manifest, verdict, Findings::Manifest(Box::new(self.report)))
    }
}

/// Everything that `expected` says of a file, beside what was `found`.
pub fn measures(expected: &Entry, found: &Entry) -> Vec<Measure> {
    let counts = [("bytes", expected.bytes, found.bytes), ("records", expected.records, found.records)];
    let counts = counts.into_iter().filter_map(|(name, expected, found)| {
        Some(Measure::new(name, expected?, found.map_or("unreadable".to_owned(), |found| found.to_string())))
    });
    let checksums = expected.checksums().map(|(checksum, value)| {
        let found = found.checksums().find(|own| own.0 == checksum);
        Measure::new(checksum.name(), value, found.map_or("", |own| own.1))
    });
    counts.chain(checksums).collect()
}
