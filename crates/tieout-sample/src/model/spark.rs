//! A model's fields and its tests of whole rows, as a cluster reports on them.

use std::sync::Arc;

use tieout_dataset::{Context, Dataset};
use tieout_model::{Error, Result, variables};
use tieout_sql::spark::{Attempt, Stop, cannot, condition};

use super::Model;

impl Model {
    /// How a row of `data` stands in each field, and then to each block of whole rows, as text in Spark's SQL.
    pub fn standings_in_spark(&self, data: &Arc<dyn Dataset>, context: &Context) -> Attempt<Vec<String>> {
        let mut standings = Vec::new();
        let mut add = |what: String, standing: Attempt<String>| match standing {
            Err(Stop::Cannot(why)) => cannot(format!("{what} cannot be told there: {why}")),
            standing => standing.map(|standing| standings.push(standing)),
        };
        for (field, _) in &self.fields {
            add(format!("the blocks of `{}`", field.column.name), field.standing_in_spark(data.schema()))?;
        }
        for (block, (id, _)) in self.row_blocks.iter().zip(&self.row_tests) {
            let test = condition(data, &variables::expand(&block.condition)?, context);
            let what = format!("the block `{}`", self.blocks[*id as usize].label);
            add(what, test.map(|test| format!("IF({}, 'in', '')", test.sql)))?;
        }
        Ok(standings)
    }

    /// The blocks, in rising order, of the rows that have this value for the standing with this `index`.
    pub fn blocks_of(&self, index: usize, standing: &str) -> Result<Vec<u32>> {
        let mut blocks: Vec<u32> = match self.fields.get(index) {
            Some((field, ids)) if standing.is_empty() => ids[field.null()].into_iter().collect(),
            Some((field, ids)) => {
                let standing = standing.parse().map_err(|()| Error::internal("a standing does not read"))?;
                field.blocks(standing).into_iter().filter_map(|own| ids[own]).collect()
            }
            None => Vec::from_iter((!standing.is_empty()).then(|| self.row_tests[index - self.fields.len()].0)),
        };
        blocks.sort_unstable();
        blocks.dedup();
        Ok(blocks)
    }
}
