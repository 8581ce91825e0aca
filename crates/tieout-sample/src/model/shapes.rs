//! The shapes that the text of a column has, counted in all its rows so that none is missed for being rare.

mod spark;

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::datatypes::Field;
use foldhash::HashMap;
use tieout_check::Column;
use tieout_dataset::{Context, Dataset, ScanRequest, for_each_batch};
use tieout_model::Result;
use tieout_model::rules::Block;
use tieout_values::column::{Kind, Mark};
use tieout_values::{Value, cell};

use super::learn::{alone, block};

/// The most shapes that are counted; that each get a block; and that get one for being rare.
const MOST_COUNTED: usize = 2000;
const MOST_BLOCKS: usize = 12;
const MOST_RARE: usize = 24;
/// Text with more runs of like characters has no shape.
const MOST_RUNS: usize = 24;

/// The classes of character that are more than one mark, as patterns and in words.
const WIDE: [(&str, &str); 8] = [
    ("[0-9]", "a digit"),
    ("[A-Z]", "a capital"),
    ("[a-z]", "a small letter"),
    (r"[^\x00-\x7f]", "a character beyond ASCII"),
    (r"[\r\n]", "a line break"),
    (r"\t", "a tab"),
    (r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", "a control character"),
    (" ", "a space"),
];
const MARKS: &[u8; 32] = br##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
/// What is counted beside the classes: white space at the start, and at the end.
const EDGES: [(&str, &str); 2] = [(r"^\s", "starts with white space"), (r"\s$", "ends with white space")];
const CLASSES: usize = WIDE.len() + MARKS.len();
/// The classes that trouble programs even where they are common.
const AWKWARD: &[u8] = b"\x80\n\t\0\"'\\";

static CLASS_OF: [u8; 256] = {
    let (mut classes, mut at) = ([3; 256], 0);
    while at < 128 {
        classes[at] = match at as u8 {
            b'0'..=b'9' => 0,
            b'A'..=b'Z' => 1,
            b'a'..=b'z' => 2,
            b'\r' | b'\n' => 4,
            b'\t' => 5,
            b' ' => 7,
            _ => 6,
        };
        at += 1;
    }
    at = 0;
    while at < MARKS.len() {
        classes[MARKS[at] as usize] = (WIDE.len() + at) as u8;
        at += 1;
    }
    classes
};

/// A class as a pattern, and in words.
fn described(class: usize) -> (String, String) {
    let mark = || char::from(MARKS[class - WIDE.len()]).to_string();
    WIDE.get(class).map_or_else(|| (regex::escape(&mark()), mark()), |wide| (wide.0.to_owned(), wide.1.to_owned()))
}

/// Each class of a shape, followed by the length of its run, or by 0 for any length.
type Shape = Vec<u8>;

/// What the text of one column is like.
#[derive(Clone)]
pub struct Census {
    /// The texts that are not empty, and those that are.
    filled: u64,
    empty: u64,
    /// How many have each class, and then each of the edges.
    having: [u64; CLASSES + EDGES.len()],
    /// The count of each shape, with the lengths of runs and without; `None` once there are too many.
    shapes: [Option<HashMap<Shape, u64>>; 2],
}

impl Census {
    fn new() -> Self {
        Self { filled: 0, empty: 0, having: [0; _], shapes: [Some(HashMap::default()), Some(HashMap::default())] }
    }

    /// The census of each of `columns`.
    pub fn take(dataset: &dyn Dataset, columns: &[&Column], context: &Context) -> Result<Vec<Self>> {
        let (mut all, indices) = (vec![Self::new(); columns.len()], crate::indices(columns.iter().copied()));
        if columns.is_empty() {
            return Ok(all);
        }
        context.progress().begin("finding patterns", dataset.size().rows);
        let scan = vec![(dataset, ScanRequest::new(indices.iter().copied(), context))];
        let counted = for_each_batch(
            scan,
            || all.clone(),
            |censuses, _, batch| {
                let batch = batch.without_blank()?;
                for (census, column) in censuses.iter_mut().zip(columns) {
                    let array = &batch.columns[indices.partition_point(|&index| index < column.index)];
                    census.add_array(&column.cells(array)?.array, &column.field);
                }
                Ok(())
            },
        )?;
        counted.into_iter().for_each(|more| all.iter_mut().zip(more).for_each(|(all, more)| all.merge(more)));
        Ok(all)
    }

    fn add_array(&mut self, array: &dyn Array, field: &Field) {
        let (is_undeclared, is_padded, mut shape) =
            (Mark::Undeclared.is_on(field), Mark::Char.is_on(field), Vec::new());
        let mut add = |text: &str| match if is_padded { text.trim_end_matches(' ') } else { text } {
            "" => self.empty += u64::from(!is_undeclared),
            text => self.add(text, 1, &mut shape),
        };
        if let Some(texts) = array.as_string_opt::<i32>().filter(|_| Kind::of(field).is_text()) {
            return texts.iter().flatten().for_each(add);
        }
        for row in 0..array.len() {
            match cell(array, row, field) {
                Value::Null => {}
                Value::Text(text) => add(&text),
                value => add(&value.to_string()),
            }
        }
    }

    #[inline]
    fn add(&mut self, text: &str, times: u64, shape: &mut Shape) {
        let class = |byte: u8| CLASS_OF[usize::from(byte)];
        let edges =
            u64::from(text.starts_with(char::is_whitespace)) | u64::from(text.ends_with(char::is_whitespace)) << 1;
        let classes = text.bytes().fold(edges << CLASSES, |classes, byte| classes | 1 << class(byte));
        super::ones(classes).for_each(|class| self.having[class] += times);
        self.filled += times;
        if self.shapes[1].is_none() {
            return;
        }
        shape.clear();
        for run in text.as_bytes().chunk_by(|&a, &b| class(a) == class(b)).take(MOST_RUNS + 1) {
            // Beyond ASCII, bytes are not characters.
            shape.extend([class(run[0]), u8::try_from(run.len()).ok().filter(|_| run[0].is_ascii()).unwrap_or(0)]);
        }
        for shapes in &mut self.shapes {
            if let Some(counts) = shapes {
                let is_full = counts.len() == MOST_COUNTED;
                match counts.get_mut(shape) {
                    Some(count) => *count += times,
                    None if is_full || shape.len() > 2 * MOST_RUNS => *shapes = None,
                    None => _ = counts.insert(shape.clone(), times),
                }
            }
            shape.iter_mut().skip(1).step_by(2).for_each(|length| *length = 0);
        }
    }

    fn merge(&mut self, other: Self) {
        (self.filled, self.empty) = (self.filled + other.filled, self.empty + other.empty);
        self.having.iter_mut().zip(other.having).for_each(|(count, more)| *count += more);
        for (shapes, more) in self.shapes.iter_mut().zip(other.shapes) {
            let merged = shapes.take().zip(more).map(|(mut counts, more)| {
                more.into_iter().for_each(|(shape, count)| *counts.entry(shape).or_insert(0) += count);
                counts
            });
            *shapes = merged.filter(|counts| counts.len() <= MOST_COUNTED);
        }
    }

    /// A block for each shape if they are few. If not, one for each that is rare, and for what few texts have or lack.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::from_iter((self.empty > 0).then(|| block(|block| block.length = Some(0))));
        let mut rare = Vec::new();
        for counts in self.shapes.iter().flatten() {
            let mut shapes: Vec<_> = counts.iter().map(|(shape, count)| (*count, shape)).collect();
            shapes.sort_unstable();
            let of_shape = |shape: &(u64, &Shape)| block(|block| block.matches = Some(pattern(shape.1)));
            if shapes.len() <= MOST_BLOCKS {
                return blocks.into_iter().chain(shapes.iter().rev().map(of_shape)).chain(rare).collect();
            }
            // Where many shapes are rare, as in prose, none says much.
            let few = shapes.partition_point(|shape| shape.0 * 1000 <= self.filled);
            let few = if few <= MOST_RARE { few } else { shapes.partition_point(|shape| shape.0 == 1) };
            rare.extend(shapes[..if few <= MOST_RARE { few } else { 0 }].iter().map(of_shape).map(alone));
        }
        for (class, &count) in self.having.iter().enumerate().filter(|class| (1..self.filled).contains(class.1)) {
            let edge = class.checked_sub(CLASSES).map(|edge| EDGES[edge]);
            let (pattern, words) = edge.map_or_else(|| described(class), |edge| (edge.0.to_owned(), edge.1.to_owned()));
            let is_awkward =
                edge.is_some() || AWKWARD.iter().any(|&byte| usize::from(CLASS_OF[usize::from(byte)]) == class);
            if is_awkward || count * 20 <= self.filled {
                let name = Some(if edge.is_some() { words } else { format!("has {words}") });
                blocks.push(block(|block| {
                    (block.name, block.contains, block.alone) = (name, Some(pattern), !is_awkward)
                }));
            } else if (self.filled - count) * 20 <= self.filled {
                let name = Some(format!("lacks {words}"));
                // Empty text lacks everything.
                let least = (self.empty > 0).then_some(1);
                blocks.push(alone(block(|block| {
                    (block.name, block.lacks, block.min_length) = (name, Some(pattern), least)
                })));
            }
        }
        blocks.into_iter().chain(rare).collect()
    }
}

fn pattern(shape: &Shape) -> String {
    let mut pattern = String::new();
    for run in shape.chunks(2) {
        pattern += &described(run[0].into()).0;
        match run[1] {
            0 => pattern.push('+'),
            1 => {}
            length => _ = write!(pattern, "{{{length}}}"),
        }
    }
    pattern
}
