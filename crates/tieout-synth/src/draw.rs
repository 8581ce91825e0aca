//! Drawing rows: each cell in the way, and at the attempt, that has been picked for it.

use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{CastOptions, cast_with_options, interleave, nullif};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use tieout_cover::chance::{Chance, mix, salted};
use tieout_dataset::arrow_error;
use tieout_model::{Error, Result};

use crate::plan::{Beat, Plan, Shape, Way, Worked};
use crate::values::{ATTEMPT_SHIFT, Spread};

/// How one cell is drawn.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pick {
    pub way: u16,
    pub attempt: u16,
    pub hold: Hold,
    /// It is drawn as for the row before.
    pub repeats: bool,
}

/// What of a [`Pick`] stays when its row fails.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Hold {
    #[default]
    Nothing,
    Way,
    All,
}

impl Pick {
    pub fn held(way: u16, hold: Hold) -> Self {
        Self { way, hold, ..Self::default() }
    }
}

/// Some rows that are being made.
#[derive(Clone)]
pub struct Rows {
    pub numbers: Vec<u64>,
    /// For each node, a pick for each row; or none, while all are the default.
    picks: Vec<Vec<Pick>>,
}

impl Rows {
    pub fn new(numbers: impl IntoIterator<Item = u64>, plan: &Plan) -> Self {
        Self { numbers: numbers.into_iter().collect(), picks: vec![Vec::new(); plan.nodes.len()] }
    }

    pub fn get(&self, node: usize, row: usize) -> Pick {
        self.picks[node].get(row).copied().unwrap_or_default()
    }

    pub fn set(&mut self, node: usize, row: usize, pick: Pick) {
        self.picks[node].resize(self.numbers.len(), Pick::default());
        self.picks[node][row] = pick;
    }

    /// Whether any cell of a node is not drawn in its base way, at the first attempt.
    pub fn is_picked(&self, node: usize) -> bool {
        !self.picks[node].is_empty()
    }

    pub fn only(&self, rows: &[usize]) -> Self {
        let picks = self.picks.iter().map(|picks| rows.iter().filter_map(|&row| picks.get(row).copied()).collect());
        Self { numbers: rows.iter().map(|&row| self.numbers[row]).collect(), picks: picks.collect() }
    }
}

/// The cells of one node in some rows.
#[derive(Clone, Copy)]
struct Cells<'a> {
    /// The number of each: that of its row, or one for its element.
    numbers: &'a [u64],
    /// The row of each, in a list.
    owners: Option<&'a [usize]>,
    /// Those whose object is not NULL.
    alive: Option<&'a NullBuffer>,
}

impl Plan<'_> {
    /// An array for each column. Those of an `earlier` draw of the same rows are kept where nothing has been picked.
    pub fn draw(&self, rows: &Rows, earlier: Option<&[ArrayRef]>) -> Result<Vec<ArrayRef>> {
        let column = |(index, &root): (usize, &usize)| match earlier.filter(|_| self.is_untouched(root, rows)) {
            Some(earlier) => Ok(earlier[index].clone()),
            None => self.draw_column(root, rows),
        };
        let mut columns = self.roots.iter().enumerate().map(column).collect::<Result<Vec<_>>>()?;
        for (index, worked) in self.formulas.iter().enumerate() {
            let at = self.roots.iter().position(|&root| root == worked.node).unwrap_or_default();
            columns[at] =
                self.work_out(index, worked, &columns, at, rows).map_err(|error| self.about(worked.node, error))?;
        }
        Ok(columns)
    }

    /// One whole column, before any formula.
    pub fn draw_column(&self, root: usize, rows: &Rows) -> Result<ArrayRef> {
        self.draw_node(root, Cells { numbers: &rows.numbers, owners: None, alive: None }, rows)
    }

    fn is_untouched(&self, node: usize, rows: &Rows) -> bool {
        let own = &self.nodes[node];
        !rows.is_picked(node)
            && own.ways[0].formula.is_none()
            && own.children.iter().all(|&it| self.is_untouched(it, rows))
    }

    fn work_out(
        &self,
        index: usize,
        worked: &Worked,
        columns: &[ArrayRef],
        at: usize,
        rows: &Rows,
    ) -> Result<ArrayRef> {
        let (ways, drawn) = (&self.nodes[worked.node].ways, &columns[at]);
        let is_own =
            |row| drawn.is_valid(row) && ways[usize::from(rows.get(worked.node, row).way)].formula == Some(index);
        let own = BooleanArray::new(BooleanBuffer::collect_bool(drawn.len(), is_own), None);
        let values = nullif(&worked.formula.evaluate(columns)?, &arrow::compute::not(&own).map_err(arrow_error)?);
        let options = CastOptions { safe: false, ..CastOptions::default() };
        let values = cast_with_options(&values.map_err(arrow_error)?, drawn.data_type(), &options).map_err(|_| {
            Error::new("a value that was worked out does not fit its type")
                .help("bound the columns that it comes from, or round it")
        })?;
        zip(&own, &values, drawn).map_err(arrow_error)
    }

    fn draw_node(&self, node: usize, cells: Cells, rows: &Rows) -> Result<ArrayRef> {
        let (values, nulls) = self.draw_cells(node, cells, rows)?;
        let (own, nulls) = (&self.nodes[node], NullBuffer::union(nulls.as_ref(), cells.alive));
        let inner = |cells| own.children.iter().map(move |&child| self.draw_node(child, cells, rows));
        Ok(match (own.shape, self.field(node).data_type()) {
            (Shape::Object, DataType::Struct(fields)) => {
                let members = inner(Cells { alive: nulls.as_ref(), ..cells }).collect::<Result<_>>()?;
                Arc::new(StructArray::try_new(fields.clone(), members, nulls).map_err(arrow_error)?)
            }
            (Shape::List, DataType::List(element)) => {
                let lengths = values.as_primitive::<Int64Type>().values().iter().enumerate();
                let lengths =
                    lengths.map(
                        |(at, &length)| {
                            if nulls.as_ref().is_some_and(|it| it.is_null(at)) { 0 } else { length as usize }
                        },
                    );
                if lengths.clone().sum::<usize>() > 1 << 26 {
                    return Err(self
                        .about(node, Error::new("a few rows have too many elements").help("lower its `max_length`")));
                }
                let (stride, mut numbers, mut owners) = (self.stride(node), Vec::new(), Vec::new());
                for (at, length) in lengths.clone().enumerate() {
                    let first = cells.numbers[at].wrapping_mul(stride);
                    numbers.extend((0..length as u64).map(|index| first.wrapping_add(index) % (1 << ATTEMPT_SHIFT)));
                    owners.resize(numbers.len(), cells.owners.map_or(at, |owners| owners[at]));
                }
                let elements = self.draw_node(
                    own.children[0],
                    Cells { numbers: &numbers, owners: Some(&owners), alive: None },
                    rows,
                )?;
                let offsets = OffsetBuffer::from_lengths(lengths);
                Arc::new(ListArray::try_new(element.clone(), offsets, elements, nulls).map_err(arrow_error)?)
            }
            _ => match (nulls, values.as_dictionary_opt::<Int32Type>()) {
                // Batches go on sharing their dictionary, which spares the checks and the writer work.
                (Some(nulls), Some(listed)) => {
                    let keys = Int32Array::new(listed.keys().values().clone(), Some(nulls));
                    Arc::new(DictionaryArray::try_new(keys, listed.values().clone()).map_err(arrow_error)?)
                }
                (Some(nulls), None) => {
                    nullif(&values, &BooleanArray::new(!nulls.inner(), None)).map_err(arrow_error)?
                }
                (None, _) => values,
            },
        })
    }

    /// What the node's sources give, and which of its cells are NULL.
    fn draw_cells(&self, node: usize, cells: Cells, rows: &Rows) -> Result<(ArrayRef, Option<NullBuffer>)> {
        let (own, count) = (&self.nodes[node], cells.numbers.len());
        let lacks = salted(salted(self.seed, &own.path), "nulls");
        if !rows.is_picked(node) || count == 0 {
            let way = &own.ways[0];
            let moved =
                (way.beat != Beat::Row).then(|| cells.numbers.iter().map(|&it| way.place(it, 0)).collect::<Vec<_>>());
            let is_loose = own.parent.is_none() && own.ways.iter().all(|way| way.formula.is_none());
            let values = way.source.draw(way.salt, moved.as_deref().unwrap_or(cells.numbers), is_loose)?;
            let filled = |at: usize| way.is_filled(lacks, cells.numbers[at]);
            return Ok((values, (way.nulls > 0.0).then(|| BooleanBuffer::collect_bool(count, filled).into())));
        }
        let pick = |at: usize| rows.get(node, cells.owners.map_or(at, |owners| owners[at]));
        let number = |at: usize| cells.numbers[at].saturating_sub(pick(at).repeats.into());
        let (mut groups, mut slots) = (Vec::<(&Way, Vec<u64>)>::new(), vec![usize::MAX; own.ways.len()]);
        let mut gather = |at: usize| {
            let (Pick { attempt, .. }, way) = (pick(at), usize::from(pick(at).way));
            if slots[way] == usize::MAX {
                slots[way] = groups.len();
                groups.push((&own.ways[way], Vec::new()));
            }
            groups[slots[way]].1.push(own.ways[way].place(number(at), attempt));
            (slots[way], groups[slots[way]].1.len() - 1)
        };
        let order: Vec<(usize, usize)> = (0..count).map(&mut gather).collect();
        let drawn =
            groups.iter().map(|(way, places)| way.source.draw(way.salt, places, false)).collect::<Result<Vec<_>>>()?;
        let values = interleave(&Vec::from_iter(drawn.iter().map(|it| &**it)), &order).map_err(arrow_error)?;
        // Whether a cell is NULL does not go by its attempt, or rules that pass over NULL would breed them.
        let filled = BooleanBuffer::collect_bool(count, |at| groups[order[at].0].0.is_filled(lacks, number(at)));
        Ok((values, Some(filled.into())))
    }
}

impl Way {
    #[inline]
    fn place(&self, number: u64, attempt: u16) -> u64 {
        let attempt = u64::from(attempt) << ATTEMPT_SHIFT;
        match self.beat {
            Beat::Row => number | attempt,
            Beat::Run(rows) => number / rows,
            Beat::Within(rows) => number % rows,
            // The first rows take each lot once, so that there are not fewer than were asked for.
            Beat::Lot(lots) if number < lots && attempt == 0 => number,
            Beat::Lot(lots) => {
                Chance::at(self.salt.rotate_left(32), number | attempt).below(lots.min(1 << ATTEMPT_SHIFT))
            }
            Beat::Frozen => attempt,
        }
    }

    #[inline]
    fn is_filled(&self, salt: u64, number: u64) -> bool {
        let is_root = number == 0 && self.nulls > 0.0 && matches!(self.source.spread, Spread::Earlier(_));
        mix(salt ^ mix(number)) >> 32 >= (self.nulls * (1u64 << 32) as f64) as u64 && !is_root
    }
}
