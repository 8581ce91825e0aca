//! Many rows on a cluster, from a few that were made here.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, ReadOptions, Result, names};
use tieout_sql::spark::{Stop, identifier};
use tieout_values::column::Kind;

use crate::output::{Folder, send};
use crate::table::Table;

/// So many rows go to one task, and so to one file.
const TASK_ROWS: u64 = 5_000_000;
const UUID: &str = "'^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$'";

impl Folder {
    /// So many `rows` on its cluster: those of `seeds`, again and again. In each round after the first, the cells of
    /// the `unique` columns take values that no other round has. Nothing is written.
    pub fn grown(
        &self,
        seeds: &dyn Dataset,
        rows: u64,
        unique: &[String],
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let view = send(&self.cluster, seeds, context).map_err(|stop| match stop {
            Stop::Failed(error) => error,
            Stop::Cannot(why) => Error::new(why),
        })?;
        let (fields, mut spans) = (seeds.schema().fields(), String::new());
        let known = || fields.iter().map(|field| field.name().as_str());
        let mut cells: Vec<String> = (0..fields.len()).map(|at| format!("c{at}")).collect();
        for at in unique.iter().filter_map(|name| names::find(name, known())) {
            let (cell, name) =
                (format!("c{at}"), tieout_sql::spark::type_in_sql(fields[at].data_type()).unwrap_or_default());
            cells[at] = match Kind::of(&fields[at]) {
                Kind::Integer { .. } | Kind::Decimal { .. } => {
                    spans += &format!(", max({cell}) OVER () - min({cell}) OVER () + 1 AS span{at}");
                    format!("CAST({cell} + round * span{at} AS {name})")
                }
                Kind::Text => format!(
                    "CASE WHEN round = 0 THEN {cell}
    WHEN {cell} RLIKE {UUID} THEN lower(lpad(hex(round), 8, '0')) || substr({cell}, 9) ELSE round || '-' || {cell} END"
                ),
                _ => continue,
            };
        }
        let each = seeds.size().rows.max(1);
        let named = cells.iter().zip(known()).map(|(cell, name)| format!("{cell} AS {}", identifier(name)));
        let query = format!(
            "SELECT /*+ BROADCAST(seeds) */ {}
  FROM (SELECT id DIV {each} AS round, id % {each} AS nth FROM range(0, {rows}, 1, {}))
  JOIN (SELECT *, row_number() OVER (ORDER BY place) - 1 AS nth{spans}
    FROM (SELECT *, monotonically_increasing_id() AS place FROM {view})) AS seeds USING (nth)",
            named.collect::<Vec<_>>().join(",\n  "),
            rows.div_ceil(TASK_ROWS).max(1),
        );
        Ok(Arc::new(Table::of_query(&self.cluster, &query, &self.name, &ReadOptions::default(), context)?))
    }

    /// Writes `rows` that are on its cluster, and says how many there were.
    pub fn write_rows(&self, rows: &dyn Dataset, context: &Context) -> Result<u64> {
        self.create(Table::of(rows).ok_or_else(|| Error::internal("the rows are not on a cluster"))?)?.count(context)
    }
}
