//! Rows of XML as columns. An element with attributes or elements is a struct, and one that repeats is a list.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, StructArray};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Fields};
use tieout_base::{Error, Result};
use tieout_dataset::arrow_error;
use tieout_values::column::undeclared;

use super::escape::push_lines;
use super::tree::{Node, Tree};
use super::walk::{Name, Visitor};
use crate::Source;
use crate::arrays;

/// The field for the text of an element that has attributes or elements too.
const TEXT: &str = "_text";
/// The most text that one batch holds, once entities are expanded.
const MAX_BYTES: usize = 1 << 30;

/// How the nodes of a tree become columns.
pub struct Plan {
    pub tree: Tree,
    row: usize,
    is_list: Vec<bool>,
    nulls: Vec<String>,
}

impl Plan {
    /// For a tree that starts with the path to its rows. The elements named in `lists` are lists in any case.
    pub fn new(tree: Tree, row: usize, lists: &[String], nulls: &[String]) -> Self {
        let is_list = tree.nodes.iter().map(|node| node.repeats || (!node.attribute && lists.contains(&node.local)));
        Self { row, is_list: is_list.collect(), nulls: nulls.to_vec(), tree }
    }

    /// A column for each child of a row, and then one for its own text if it has any.
    pub fn columns(&self) -> Vec<Field> {
        match &self.tree.nodes[self.row] {
            row if row.children.is_empty() => vec![undeclared(&row.local)],
            _ => self.members(self.row),
        }
    }

    fn has_text(&self, node: usize) -> bool {
        self.tree.nodes[node].filled || self.tree.nodes[node].children.is_empty()
    }

    /// Members go by their local names. Where those clash, attributes take an `@`, and then each its prefix.
    fn members(&self, parent: usize) -> Vec<Field> {
        let children = &self.tree.nodes[parent].children;
        let mut counts: HashMap<(&str, bool), usize> = HashMap::new();
        for Node { local, attribute, .. } in children.iter().map(|&child| &self.tree.nodes[child]) {
            *counts.entry((local, *attribute)).or_default() += 1;
        }
        let member = |&child: &usize| {
            let Node { prefix, local, attribute, children, .. } = &self.tree.nodes[child];
            let mark = if *attribute && counts.contains_key(&(local, false)) { "@" } else { "" };
            let name = match counts[&(local.as_str(), *attribute)] > 1 && !prefix.is_empty() {
                true => format!("{mark}{prefix}:{local}"),
                false => format!("{mark}{local}"),
            };
            let one = match children.is_empty() {
                true => undeclared(&name),
                false => Field::new_struct(&name, self.members(child), true),
            };
            if self.is_list[child] { Field::new_list(name, one.with_name("item"), true) } else { one }
        };
        children.iter().map(member).chain(self.has_text(parent).then(|| undeclared(TEXT))).collect()
    }
}

/// The values of one node. Each vector may stop short, where the last rows lack the node.
#[derive(Default)]
struct Slot {
    /// Whether the node is read, and whether its own text is.
    wanted: bool,
    keeps_text: bool,
    /// For a list: where each parent's items start, and how many there are.
    lists: Vec<i32>,
    items: usize,
    /// Where each one's text starts in `values`.
    starts: Vec<i32>,
    values: Vec<u8>,
    /// For a struct: whether each one holds anything.
    filled: Vec<bool>,
}

impl Slot {
    #[inline(always)]
    fn fill(&mut self, index: usize) {
        if self.filled.len() <= index {
            self.filled.resize(index, false);
            self.filled.push(true);
        }
    }

    #[inline(always)]
    fn begin_text(&mut self, index: usize) {
        while self.keeps_text && self.starts.len() <= index {
            self.starts.push(self.values.len() as i32);
        }
    }
}

/// An open element.
#[derive(Clone, Copy, Default)]
struct Frame {
    node: usize,
    /// The place of the child that is expected next.
    next: usize,
    /// Its index among the node's values.
    index: usize,
    /// Where its content starts in the document.
    content: usize,
    has_elements: bool,
}

/// Builds some columns of the rows that it is shown.
pub struct Builder<'a> {
    plan: &'a Plan,
    slots: Vec<Slot>,
    frames: Vec<Frame>,
    rows: usize,
    bytes: usize,
    /// Where each row starts in the text that it was in.
    pub row_starts: Vec<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(plan: &'a Plan, columns: &[usize]) -> Self {
        let (nodes, row) = (&plan.tree.nodes, plan.row);
        let mut slots: Vec<Slot> = std::iter::repeat_with(Slot::default).take(nodes.len()).collect();
        for &column in columns {
            match nodes[row].children.get(column) {
                Some(&child) => slots[child].wanted = true,
                None => slots[row].keeps_text = true,
            }
        }
        for node in row + 1..nodes.len() {
            slots[node].wanted |= slots[nodes[node].parent].wanted;
            slots[node].keeps_text = slots[node].wanted && plan.has_text(node);
        }
        Self { plan, slots, frames: Vec::new(), rows: 0, bytes: 0, row_starts: Vec::new() }
    }

    /// Makes ready for text that starts with a row.
    pub fn at_row(&mut self) -> &mut Self {
        self.frames = (0..self.plan.row).map(|node| Frame { node, ..Frame::default() }).collect();
        self
    }

    /// The `columns` that were asked for, of these `fields`. It is an error unless there are so many `rows`.
    pub fn finish(mut self, columns: &[usize], fields: &Fields, rows: usize) -> Result<Vec<ArrayRef>> {
        let mut built: HashMap<usize, ArrayRef> = HashMap::new();
        if rows != self.rows {
            return Err(Source::changed());
        }
        for &column in columns {
            if let Entry::Vacant(entry) = built.entry(column) {
                entry.insert(self.member(self.plan.row, column, &fields[column], rows)?);
            }
        }
        Ok(columns.iter().map(|column| built[column].clone()).collect())
    }

    /// The member at `place` of so many of `parent`.
    fn member(&mut self, parent: usize, place: usize, field: &Field, length: usize) -> Result<ArrayRef> {
        let Some(&node) = self.plan.tree.nodes[parent].children.get(place) else { return self.texts(parent, length) };
        let DataType::List(item) = field.data_type() else { return self.elements(node, field, length) };
        let (mut offsets, items) = (std::mem::take(&mut self.slots[node].lists), self.slots[node].items);
        offsets.resize(length + 1, items as i32);
        let nulls: NullBuffer = offsets.windows(2).map(|span| span[0] < span[1]).collect();
        let (offsets, items) = (OffsetBuffer::new(offsets.into()), self.elements(node, item, items)?);
        Ok(Arc::new(ListArray::try_new(item.clone(), offsets, items, Some(nulls)).map_err(arrow_error)?))
    }

    fn elements(&mut self, node: usize, field: &Field, length: usize) -> Result<ArrayRef> {
        let DataType::Struct(fields) = field.data_type() else { return self.texts(node, length) };
        let members = fields.iter().enumerate().map(|(place, field)| self.member(node, place, field, length));
        let members = members.collect::<Result<_>>()?;
        let mut filled = std::mem::take(&mut self.slots[node].filled);
        filled.resize(length, false);
        Ok(Arc::new(StructArray::try_new(fields.clone(), members, Some(filled.into())).map_err(arrow_error)?))
    }

    /// A NULL is an empty value, since undeclared text does not keep the two apart.
    fn texts(&mut self, node: usize, length: usize) -> Result<ArrayRef> {
        let slot = &mut self.slots[node];
        let (mut offsets, values) = (std::mem::take(&mut slot.starts), std::mem::take(&mut slot.values));
        offsets.resize(length + 1, values.len() as i32);
        arrays::text(OffsetBuffer::new(offsets.into()), Buffer::from_vec(values), None).ok_or_else(Source::changed)
    }

    /// Starts a value of the innermost element's child with this name. Gives its node and its index.
    #[inline(always)]
    fn begin(&mut self, name: Name) -> Result<(usize, usize)> {
        let parent = self.frames.last_mut().ok_or_else(Source::changed)?;
        let node = self.plan.tree.find(parent.node, &mut parent.next, name).ok_or_else(Source::changed)?;
        parent.has_elements |= !name.attribute;
        let mut index = parent.index;
        if node == self.plan.row {
            (index, self.rows) = (self.rows, self.rows + 1);
        } else if self.slots[node].wanted {
            self.slots[parent.node].fill(index);
            if self.plan.is_list[node] {
                let slot = &mut self.slots[node];
                slot.lists.resize(index + 1, slot.items as i32);
                (index, slot.items) = (slot.items, slot.items + 1);
            }
        }
        self.slots[node].begin_text(index);
        Ok((node, index))
    }

    #[inline(always)]
    fn add_text(&mut self, node: usize, text: &[u8]) -> Result<()> {
        if self.slots[node].keeps_text {
            self.spend(text.len())?;
            self.slots[node].values.extend_from_slice(text);
        }
        Ok(())
    }

    #[inline(always)]
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES { Err(Error::new("a few rows hold more than 1 GB of text")) } else { Ok(()) }
    }

    /// Drops the last value of `node` if it is a word for NULL.
    #[inline(always)]
    fn end_text(&mut self, node: usize) {
        let Slot { starts, values, .. } = &mut self.slots[node];
        if let Some(&start) = starts.last()
            && self.plan.nulls.iter().any(|word| word.as_bytes() == &values[start as usize..])
        {
            values.truncate(start as usize);
        }
    }

    /// Ends the text of a struct. White space between elements is layout. Any other text between them is kept as it is
    /// written, with their tags, since where it stands is part of what it says.
    fn end_struct_text(&mut self, frame: Frame, content: &[u8]) -> Result<()> {
        self.spend(if frame.has_elements { content.len() } else { 0 })?;
        let slot = &mut self.slots[frame.node];
        let start = slot.starts.last().map_or(0, |&start| start as usize);
        if slot.values[start..].trim_ascii_start().is_empty() {
            slot.values.truncate(start);
            return Ok(());
        }
        if frame.has_elements {
            slot.values.truncate(start);
            push_lines(content, &mut slot.values);
        }
        slot.fill(frame.index);
        Ok(())
    }
}

impl Visitor for Builder<'_> {
    fn is_at_row(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.node == self.plan.row)
    }

    #[inline(always)]
    fn open(&mut self, name: Name, tag: Range<usize>) -> Result<bool> {
        let (node, index) = self.begin(name)?;
        if node == self.plan.row {
            self.row_starts.push(tag.start);
        }
        self.frames.push(Frame { node, next: 0, index, content: tag.end, has_elements: false });
        Ok(true)
    }

    #[inline(always)]
    fn attribute(&mut self, name: Name, value: &[u8]) -> Result<()> {
        let (node, _) = self.begin(name)?;
        self.add_text(node, value)?;
        self.end_text(node);
        Ok(())
    }

    #[inline(always)]
    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.add_text(self.frames.last().ok_or_else(Source::changed)?.node, text)
    }

    #[inline(always)]
    fn close(&mut self, document: &[u8], tag: Range<usize>) -> Result<()> {
        let frame = self.frames.pop().ok_or_else(Source::changed)?;
        if self.slots[frame.node].keeps_text {
            self.end_text(frame.node);
            if !self.plan.tree.nodes[frame.node].children.is_empty() {
                self.end_struct_text(frame, &document[frame.content..tag.start])?;
            }
        }
        Ok(())
    }
}
