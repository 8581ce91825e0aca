//! The statements that find the rows of a sample on a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{AsArray, Int64Array, RecordBatch};
use tieout_dataset::{Context, Dataset, arrow_error, spool};
use tieout_model::words::counted;
use tieout_model::{Findings, Report, SampleRequest};
use tieout_profile::{Profile, Scope};
use tieout_sample::Cluster;
use tieout_sql::spark::{Attempt, cannot};

use crate::canon::{Canon, hash};
use crate::fetched::Fetched;
use crate::table::Table;

/// So many first rows suggest which columns keep an order, and show which have too many shapes.
const FIRST_ROWS: usize = 4096;

/// Writes the sample of `tables`. Each that is on a cluster is scanned there.
pub fn sample(
    request: &SampleRequest,
    tables: &[tieout_sample::Table],
    open: tieout_check::Opener,
    mask: &[String],
    context: &Context,
) -> Attempt<Report> {
    let there = |own: &tieout_sample::Table| {
        Some(There { table: Table::of(&*own.dataset)?.clone(), came: Default::default(), context })
    };
    let (clusters, mut pairs) = (tables.iter().map(there).collect::<Vec<_>>(), Vec::new());
    for (mut table, there) in tables.iter().cloned().zip(&clusters) {
        if let Some(there) = there {
            table.dataset = spool(Arc::new(there.table.head(FIRST_ROWS)), context)?;
        }
        pairs.push((table, there.as_ref().map(|there| there as &dyn Cluster)));
    }
    let mut report = tieout_sample::sample_on(request, pairs, open, mask, context)?;
    if let Findings::Sample(findings) = &mut report.findings {
        for (sampled, there) in findings.sampled.iter_mut().zip(&clusters) {
            let note = |there: &There| {
                format!(
                    "scanned on {}; {} came back",
                    there.table.cluster.address.name,
                    counted(there.came.get(), "row")
                )
            };
            sampled.data.notes.extend(there.as_ref().map(note));
        }
    }
    Ok(report)
}

struct There<'a> {
    table: Table,
    /// How many rows were fetched.
    came: std::cell::Cell<u64>,
    context: &'a Context,
}

impl Cluster for There<'_> {
    fn data(&self) -> Arc<dyn Dataset> {
        Arc::new(self.table.clone())
    }

    fn profile(&self, scope: &Scope) -> Attempt<Profile> {
        crate::profile(&self.data(), scope, self.context)
    }

    fn rows(&self) -> Attempt<String> {
        let fields = self.table.schema.fields().iter().enumerate();
        let canons = fields.map(|(at, field)| Ok(Canon::alone(&self.table.column(at), field, None)?.value.source));
        let lot = hash(6, canons.collect::<Attempt<Vec<_>>>()?.iter().map(String::as_str));
        Ok(format!("(SELECT *, {lot} AS lot FROM {})", self.table.from))
    }

    fn ask(&self, query: &str) -> Attempt<RecordBatch> {
        Ok(self.table.cluster.query(query, self.context)?.whole()?)
    }

    fn fetch(&self, lots: &BTreeSet<i64>, share: f64, apart: bool) -> Attempt<tieout_sample::Fetched> {
        let (table, context, most) =
            (&self.table, self.context, self.table.cluster.limits().stream.min(i32::MAX as u64 - 1));
        let lots =
            RecordBatch::try_from_iter([("wanted", Arc::new(Int64Array::from_iter_values(lots.iter().copied())) as _)]);
        let lots = lots.map_err(arrow_error)?;
        let lots = table.cluster.upload(&lots.schema(), &[lots], context)?;
        // The rows that are wanted have low lots, so the draw has lots of its own.
        let luck = (i64::MIN as f64 + share * u64::MAX as f64) as i64;
        let (salt, kept) = if apart { ("monotonically_increasing_id()", "drawn OR nth = 1") } else { ("1", "nth = 1") };
        let rows =
            format!("(SELECT *, xxhash64(lot, {salt}) <= CAST('{luck}' AS BIGINT) AS drawn FROM {})", self.rows()?);
        let chosen = format!("{rows} LEFT JOIN {lots} ON lot = wanted WHERE drawn OR wanted IS NOT NULL");
        let numbered =
            format!("(SELECT *, row_number() OVER (PARTITION BY lot ORDER BY drawn DESC) AS nth FROM {chosen})");
        let all: Vec<usize> = (0..table.schema.fields().len()).collect();
        let cells = table.columns(all.iter().copied());
        let query = format!("SELECT {cells}, drawn FROM {numbered} WHERE {kept} ORDER BY lot, nth");
        if share.min(1.0) * apart.then(|| table.count(context)).transpose()?.unwrap_or(0) as f64 > most as f64 {
            return cannot("--rows asks for too many");
        }
        let (fetched, mut drawn) = (Fetched::new(table, all, context), Vec::new());
        fetched.fetch(&query, context, |batch, first| {
            drawn.extend(batch.column(0).as_boolean().values().set_indices().map(|row| first + row as u64));
            Ok(())
        })?;
        self.came.set(fetched.size().rows);
        Ok(tieout_sample::Fetched { rows: fetched, drawn })
    }
}
