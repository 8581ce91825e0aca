//! The input-domain model of a table: its fields, each split into blocks.

mod bands;
mod depend;
mod field;
mod learn;
mod save;
mod shapes;
mod sorter;
mod spark;

use tieout_check::{Column, RuleFile, Source};
use tieout_dataset::{Context, RowSet};
use tieout_diff::is_named_like_a_key;
use tieout_model::rules::{Blocks, ColumnRules, Declared, RowBlock, Rules, Scalar};
use tieout_model::{Error, Result, ValueType, variables};
use tieout_profile::Profile;
use tieout_sql::shared::{Condition, Shared, Wanted};
use tieout_values::column::Kind;

use self::depend::Order;
pub use self::depend::dependencies;
use self::field::{Field, label};
pub use self::save::{reference, saved};
pub use self::shapes::Census;
pub use self::sorter::{Marks, Sorter, ones};
use crate::table::Prepared;

/// One block of a [`Model`].
#[derive(Debug, Clone)]
pub struct ModelBlock {
    /// The index of its field; none for a block of whole rows.
    pub field: Option<usize>,
    /// What reports call it.
    pub label: String,
    /// Whether it is left out of combinations.
    pub alone: bool,
    /// Whether it is worth a mention even if it has no rows, since the user asked for it.
    pub is_given: bool,
    /// Its value, if it has just one.
    value: Option<Scalar>,
    /// Its place in the order in which the blocks were given.
    pub rank: usize,
}

/// A field's blocks, as a rule file has them.
pub struct Spec {
    pub name: String,
    pub blocks: Blocks,
    pub value_type: Option<ValueType>,
    pub is_top: bool,
    /// Whether its values must not be shown.
    pub is_hidden: bool,
}

/// What tells the rows of a block of whole rows.
enum RowTest {
    Sql(Condition),
    Listed(RowSet),
}

/// The blocks of a table. Those that are combined with others have the lower numbers.
#[derive(Default)]
pub struct Model {
    pub blocks: Vec<ModelBlock>,
    /// One for each of the fields, and then one for each column that is to have no blocks.
    pub specs: Vec<Spec>,
    pub row_blocks: Vec<RowBlock>,
    /// The columns that tell a row's blocks, in rising order.
    pub columns: Vec<usize>,
    /// Each with the numbers of its blocks. It has none for NULL if it has no NULLs.
    fields: Vec<(Field, Vec<Option<u32>>)>,
    row_tests: Vec<(u32, RowTest)>,
    sql: Option<Shared>,
    orders: Vec<Order>,
}

/// The rules that `file` has for `column`.
pub fn rules_of<'r>(file: Option<&'r Rules>, source: &Source, column: &Column) -> Option<&'r ColumnRules> {
    let is_it = |(name, _): &&(String, ColumnRules)| source.find(name).is_some_and(|found| found.name == column.name);
    let columns = &file?.columns;
    columns.iter().find(|own| own.0 == column.name).or_else(|| columns.iter().find(is_it)).map(|own| &own.1)
}

impl Model {
    /// The model of a table that has this `profile`, and these rows that break its rules. The columns that are `keys`
    /// take part in references. `census` counts the shapes of some columns' text.
    pub fn new<E: From<Error>>(
        table: &Prepared,
        profile: &Profile,
        breaches: Vec<(Declared, RowSet)>,
        keys: &[String],
        census: impl FnOnce(&[&Column]) -> Result<Vec<Census>, E>,
        context: &Context,
    ) -> Result<Self, E> {
        let (source, mut model) = (&table.source, Self::default());
        let (given, earlier) = (table.given_rules(), table.earlier.as_ref().map(|file| &file.rules));
        for (name, rules) in given.iter().flat_map(|rules| rules.columns.iter()).filter(|own| own.1.blocks.is_some()) {
            source.column(name).map_err(|error| table.locate(rules.line, error))?;
        }
        let reachable =
            profile.columns.iter().filter(|own| own.named).filter_map(|own| Some((own, source.find(&own.name)?)));
        let is_telling = |(own, column): &(&tieout_profile::Column, Column)| {
            own.cells > 0
                && (own.nulls > 0 || Kind::of(&column.field) != Kind::Struct)
                && !table.is_ignored(&column.name)
        };
        let reachable: Vec<_> = reachable.filter(is_telling).collect();
        let blocks_in = |rules, column: &Column| rules_of(rules, source, column).and_then(|own| own.blocks.as_ref());
        let is_key = |own: &tieout_profile::Column| {
            keys.contains(&own.name) || (own.value_type == Some(ValueType::Integer) && is_named_like_a_key(&own.name))
        };

        let open = reachable.iter().filter(|(_, column)| blocks_in(given, column).is_none());
        let texts: Vec<_> =
            open.clone().filter(|(own, _)| learn::needs_census(own)).map(|(_, column)| column).collect();
        let censuses = census(&texts)?;
        let mut without = Vec::new();
        for (own, column) in &reachable {
            let census = texts.iter().position(|text| text.name == column.name).map(|at| &censuses[at]);
            let learned = || learn::learn(own, is_key(own), census);
            let blocks = match (blocks_in(given, column), blocks_in(earlier, column)) {
                (Some(blocks), _) => blocks.clone(),
                (_, Some(blocks)) if own.counted || blocks.0.iter().all(|block| !block.each) => {
                    learn::refine(blocks, learned())
                }
                _ => learned(),
            };
            let rules = rules_of(table.rules.as_ref().map(|file| &file.rules), source, column);
            let value_type =
                rules.and_then(|rules| rules.value_type).filter(|_| own.doubt.is_none()).or(own.value_type);
            let is_hidden = table.hidden.contains(&column.index);
            let spec = Spec { name: column.name.clone(), blocks, value_type, is_top: own.top, is_hidden };
            if spec.blocks.0.is_empty() {
                without.push(spec);
                continue;
            }
            let line =
                rules.and_then(|rules| rules.field_lines.iter().find(|field| field.0 == "blocks")).map(|field| field.1);
            let locate = |error: Error| match (is_hidden, line) {
                (true, _) => Error::new(format!("the blocks of `{}` do not fit it", column.name)),
                (_, Some(_)) => table.locate(line, error),
                _ => error.in_file(&profile.data.name),
            };
            model.add_field(spec, own, column.clone(), blocks_in(given, column).is_some()).map_err(locate)?;
        }
        model.specs.extend(without);

        let unhidden = open.filter(|(own, column)| !is_key(own) && !table.hidden.contains(&column.index));
        let has_blocks =
            |own: &&tieout_profile::Column| model.fields.iter().any(|field| field.0.column.name == own.name);
        let orders =
            Order::find(source, &unhidden.map(|(own, _)| *own).filter(has_blocks).collect::<Vec<_>>(), context)?;
        model.orders = orders;
        model.add_row_blocks(table, context)?;
        for (check, rows) in breaches {
            let id = model.add_block(None, format!("breaks {}", table.shown_check(&check)), false, false, None);
            model.row_tests.push((id, RowTest::Listed(rows)));
        }
        model.finish();
        Ok(model)
    }

    fn add_block(
        &mut self,
        field: Option<usize>,
        label: String,
        alone: bool,
        is_given: bool,
        value: Option<Scalar>,
    ) -> u32 {
        self.blocks.push(ModelBlock { field, label, alone, is_given, value, rank: self.blocks.len() });
        self.blocks.len() as u32 - 1
    }

    fn add_field(&mut self, spec: Spec, own: &tieout_profile::Column, column: Column, is_given: bool) -> Result<()> {
        let blocks = learn::spelled_out(&spec.blocks, own)?;
        let (field, at) = (Field::new(column, spec.value_type, &own.habits, &blocks)?, Some(self.fields.len()));
        let mut ids = Vec::new();
        for (number, block) in (1..).zip(&blocks) {
            let label = if spec.is_hidden { format!("block {number}") } else { label(block) };
            ids.push(Some(self.add_block(at, label, block.alone, is_given, block.value.clone())));
        }
        ids.push((own.nulls > 0).then(|| self.add_block(at, "NULL".to_owned(), false, false, None)));
        ids.push(Some(self.add_block(at, "other".to_owned(), false, false, None)));
        self.fields.push((field, ids));
        self.specs.push(spec);
        Ok(())
    }

    fn add_row_blocks(&mut self, table: &Prepared, context: &Context) -> Result<()> {
        let written =
            [&table.rules, &table.earlier].into_iter().flatten().flat_map(|file: &RuleFile| file.rules.blocks.clone());
        let given = table.given_rules().map_or(0, |rules| rules.blocks.len());
        let mut blocks: Vec<RowBlock> = Vec::new();
        for block in written.chain(self.orders.iter().flat_map(Order::blocks)) {
            if blocks.len() < given || blocks.iter().all(|known| known.condition != block.condition) {
                blocks.push(block);
            }
        }
        if blocks.is_empty() {
            return Ok(());
        }
        let conditions = blocks.iter().map(|block| variables::expand(&block.condition)).collect::<Result<Vec<_>>>()?;
        let wanted = Wanted { conditions: &conditions, summaries: &[], discreet: !table.hidden.is_empty() };
        let mut sql = Shared::new(&table.source.dataset, wanted, false, context)?;
        for (at, (block, condition)) in blocks.into_iter().zip(std::mem::take(&mut sql.conditions)).enumerate() {
            match condition {
                Ok(condition) => {
                    let label = table.shown(block.name.as_ref().unwrap_or(&block.condition), &block.condition);
                    let id = self.add_block(None, label, block.alone, at < given, None);
                    self.row_tests.push((id, RowTest::Sql(condition)));
                    self.row_blocks.push(block);
                }
                Err(error) if at < given => return Err(table.locate(None, error)),
                // What was learned of columns that have since gone, or changed their type, no longer holds.
                Err(_) => {}
            }
        }
        self.sql = Some(sql);
        Ok(())
    }

    /// Gives the blocks that stand alone the highest numbers.
    fn finish(&mut self) {
        self.blocks.sort_by_key(|block| block.alone);
        let mut numbers = vec![0; self.blocks.len()];
        (0..).zip(&self.blocks).for_each(|(number, block)| numbers[block.rank] = number);
        let ids = self.fields.iter_mut().flat_map(|field| field.1.iter_mut().flatten());
        ids.chain(self.row_tests.iter_mut().map(|test| &mut test.0)).for_each(|id| *id = numbers[*id as usize]);
        self.columns = crate::indices(self.fields.iter().map(|field| &field.0.column));
        self.columns.extend(self.sql.iter().flat_map(Shared::columns));
        self.columns.sort_unstable();
        self.columns.dedup();
    }

    /// For each block that is combined with others, a number that it shares with those that it is not combined with.
    pub fn groups(&self) -> Vec<usize> {
        let paired = self.blocks.iter().take_while(|block| !block.alone);
        paired.map(|block| block.field.unwrap_or(self.fields.len() + block.rank)).collect()
    }
}
