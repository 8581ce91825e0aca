//! Break files that the cluster writes: those of the fetched rows, sent up, and then the rows that it only counted.

use std::path::Path;

use arrow::datatypes::{DataType, Schema};
use tieout_explain::BREAK_FILES;
use tieout_model::{MASKED, Side};
use tieout_sql::spark::{Attempt, text};

use super::census::{Class, classed, except};
use super::job::Job;
use super::taken::Taken;
use crate::output::Folder;

/// `made` holds the break files of the fetched rows. The compared columns that are `masked` are given by name.
pub fn write(job: &Job, taken: &Taken, masked: &[String], made: &Path, folder: &Folder) -> Attempt<()> {
    job.context.progress().begin("writing breaks on the cluster", 0);
    let (writer, left) = (Writer { job, taken, masked }, taken.left.tally());
    let has_lone = |side: &Side| left.only_in[*side] > 0;
    let [in_source, in_target, changed, repeated, delta] = BREAK_FILES;
    for (name, side) in [(in_source, Side::Source), (in_target, Side::Target)] {
        folder.write(made, name, |_| {
            Some(side).filter(has_lone).map(|side| writer.only_in(side)).into_iter().collect()
        })?;
    }
    folder.write(made, changed, |schema| (left.changed > 0).then(|| writer.changed(schema)).into_iter().collect())?;
    folder.write(made, repeated, |schema| {
        let sides = Side::BOTH.into_iter().filter(|&side| left.repeated[side].keys > 0);
        sides.map(|side| writer.repeated(side, schema)).collect()
    })?;
    folder.write(made, delta, |schema| {
        let sides = Side::BOTH.into_iter().filter(|side| has_lone(side) || left.changed > 0);
        sides.map(|side| writer.delta(side, schema)).collect()
    })
}

struct Writer<'a> {
    job: &'a Job<'a>,
    taken: &'a Taken<'a>,
    masked: &'a [String],
}

impl Writer<'_> {
    /// The rows of one side whose keys were not fetched, with their hashes.
    fn unseen(&self, side: Side) -> String {
        let (job, except) = (self.job, except(&self.taken.lots));
        format!(
            "(SELECT * FROM (SELECT *, {}, {} FROM {}){except})",
            job.lots(side),
            job.prints(side, &[]),
            job.from[side]
        )
    }

    /// Those of them that are of these `classes`, and did not cancel against a copy on the other side.
    fn broken(&self, side: Side, classes: &[Class]) -> String {
        let classes: Vec<String> = classes.iter().map(|&class| (class as u8).to_string()).collect();
        format!(
            "({}
SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY l1, l2, h1, h2 ORDER BY l1) AS nth FROM {}
  JOIN (SELECT l1, l2, h1, h2, {} AS cancelled FROM copies
    LEFT SEMI JOIN (SELECT l1, l2 FROM classed WHERE class IN ({})) USING (l1, l2)) USING (l1, l2, h1, h2))
WHERE nth > cancelled)",
            classed(self.job),
            self.unseen(side),
            if side == Side::Source { "t" } else { "s" },
            classes.join(", "),
        )
    }

    /// A cell of a compared column, as text if the file has it so.
    fn cell(&self, side: Side, column: usize, as_text: bool) -> String {
        let planned = &self.job.plan.columns[column];
        let cell = self.job.tables[side].map(|table| table.cell(&planned.selectors[side])).unwrap_or_default();
        match self.job.plan.views[side].schema().field(column).data_type() {
            _ if self.masked.iter().any(|name| name == planned.name()) => text(MASKED),
            _ if !as_text => cell,
            data_type if data_type.is_nested() => format!("to_json({cell})"),
            _ => format!("CAST({cell} AS STRING)"),
        }
    }

    /// The cells of the `columns` with which a file of this `schema` starts.
    fn cells(&self, side: Side, columns: impl Iterator<Item = usize>, schema: &Schema) -> Vec<String> {
        let cell = |(at, column)| self.cell(side, column, *schema.field(at).data_type() == DataType::Utf8);
        columns.enumerate().map(cell).collect()
    }

    fn only_in(&self, side: Side) -> String {
        let (plan, table) = (self.job.plan, self.job.tables[side]);
        let exposed = plan.columns.iter().filter(|column| self.masked.iter().any(|name| name == column.name()));
        let exposed: Vec<usize> = exposed.map(|column| column.selectors[side].column).collect();
        let cell = |(column, &masked): (usize, &bool)| match table {
            Some(table) if !masked && !exposed.contains(&column) => table.column(column),
            _ => text(MASKED),
        };
        let cells: Vec<String> = plan.masked[side].iter().enumerate().map(cell).collect();
        format!("SELECT {} FROM {}", cells.join(", "), self.broken(side, &[Class::only_in(side)]))
    }

    fn delta(&self, side: Side, schema: &Schema) -> String {
        let columns = &self.job.plan.columns;
        let whole = (0..columns.len()).filter(|&column| columns[column].selectors.source.members.is_empty());
        let operation = if side == Side::Source { "delete" } else { "insert" };
        let rows = self.broken(side, &[Class::only_in(side), Class::Pair]);
        format!("SELECT {}, '{operation}' FROM {rows}", self.cells(side, whole, schema).join(", "))
    }

    fn repeated(&self, side: Side, schema: &Schema) -> String {
        let key = self.cells(side, self.job.key.iter().copied(), schema);
        let key: String = key.iter().map(|cell| format!("first({cell}), ")).collect();
        format!(
            "SELECT {key}'{}', count(*) FROM {} GROUP BY l1, l2 HAVING count(*) > 1",
            side.name(),
            self.unseen(side)
        )
    }

    /// The cluster names no cause.
    fn changed(&self, schema: &Schema) -> String {
        let (job, columns) = (self.job, || self.taken.cells.iter().map(|cells| cells.0));
        let key = self.cells(Side::Source, job.key.iter().copied(), schema);
        let pairs = |side: Side, key: &[String]| {
            let key: String = key.iter().enumerate().map(|(at, cell)| format!(", {cell} AS k{at}")).collect();
            let own = |at| {
                format!(
                    ", {} AS {side}_hash{at}, {} AS {side}{at}",
                    job.print(side, at),
                    self.cell(side, at, true),
                    side = side.name()
                )
            };
            format!(
                "(SELECT l1, l2{key}{} FROM {})",
                columns().map(own).collect::<String>(),
                self.broken(side, &[Class::Pair])
            )
        };
        let cell = |at: usize| {
            let name = text(job.plan.columns[at].name());
            format!(", source_hash{at} <> target_hash{at}, {name}, source{at}, target{at}")
        };
        format!(
            "SELECT {}name, old, new, CAST(NULL AS STRING) FROM {} JOIN {} USING (l1, l2)
  LATERAL VIEW stack({}{}) AS differs, name, old, new WHERE differs",
            (0..key.len()).map(|at| format!("k{at}, ")).collect::<String>(),
            pairs(Side::Source, &key),
            pairs(Side::Target, &[]),
            columns().count(),
            columns().map(cell).collect::<String>(),
        )
    }
}
