//! Where the fields of fixed-width text stand: `id:6,name:20,amount:9.2`, or a table that says the same.

use std::ops::Range;
use std::path::Path;

use tieout_base::{Error, ReadOptions, Result, names};
use tieout_dataset::{Context, ScanRequest, in_order};
use tieout_values::show;

use crate::{MAX_COLUMNS, MAX_RECORD, too_many_columns};

/// The end of a field that takes the rest of its line.
pub const OPEN: usize = usize::MAX;
const MAX_SCALE: usize = 76;
const FORMS: &str = "write it like id:6,name:20,amount:9.2 or id:1-6,name:7-26, or name a CSV file with the columns \
    name and width";

/// One field of a layout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Slot {
    /// Empty if the layout gives none.
    pub name: String,
    /// Its places in the line, counted from 0.
    pub places: Range<usize>,
    /// For a number that is written without its point: the digits after that.
    pub scale: Option<usize>,
}

impl Slot {
    /// Whether it is to be passed over.
    pub fn is_filler(&self) -> bool {
        self.name == "_" || self.name.eq_ignore_ascii_case("filler")
    }
}

/// The fields that `layout` lists, or that the file of this name does, from left to right.
pub fn read(layout: &str, context: &Context) -> Result<Vec<Slot>> {
    let mut slots = match Path::new(layout).is_file() {
        true => from_table(layout, context).map_err(|error| error.in_file(layout))?,
        false => from_list(layout)?,
    };
    slots.sort_by_key(|slot| slot.places.start);
    if let Some(pair) = slots.windows(2).find(|pair| pair[0].places.end > pair[1].places.start) {
        let (name, place) = (&pair[1].name, pair[1].places.start + 1);
        return Err(Error::new(format!("in the layout, `{name}` starts at {place}, inside the field before it"))
            .help("places count from 1, and a field's end is its last character"));
    }
    if slots.iter().all(Slot::is_filler) {
        return Err(Error::new("the layout has no column").help(FORMS));
    }
    Ok(slots)
}

/// What is said of one field, as it was written. What is not said is empty.
#[derive(Default)]
struct Entry<'a> {
    name: &'a str,
    start: &'a str,
    end: &'a str,
    width: &'a str,
    scale: &'a str,
}

impl Entry<'_> {
    /// Adds the field to `slots`. Unless it has a start, it follows the last of them.
    fn add_to(&self, slots: &mut Vec<Slot>) -> Result<()> {
        let wrong = |what: &str| Error::new(format!("field {} of the layout {what}", slots.len() + 1)).help(FORMS);
        let number = |text: &str, most: usize| match text.trim() {
            "" => Ok(None),
            "*" if most == OPEN => Ok(Some(OPEN)),
            text => (text.parse().ok().filter(|&number| number <= most.min(MAX_RECORD as usize)).map(Some))
                .ok_or_else(|| wrong(&format!("has `{text}`, which is no width, place or scale"))),
        };
        let start = match number(self.start, MAX_RECORD as usize)? {
            Some(start) => start.checked_sub(1).ok_or_else(|| wrong("starts at 0, but places count from 1"))?,
            None => slots.last().map_or(0, |last| last.places.end),
        };
        let end = match (number(self.end, OPEN)?, number(self.width, OPEN)?.map(|width| start.saturating_add(width))) {
            (Some(end), Some(other)) if end != other => return Err(wrong("has an end that does not fit its width")),
            (Some(end), _) | (_, Some(end)) if end > start => end,
            _ => return Err(wrong("has no width")),
        };
        let scale = number(self.scale, MAX_SCALE)?;
        if slots.len() == MAX_COLUMNS {
            return Err(too_many_columns());
        }
        slots.push(Slot { name: self.name.trim().to_owned(), places: start..end, scale });
        Ok(())
    }
}

fn from_list(layout: &str) -> Result<Vec<Slot>> {
    if !layout.contains([':', ',']) && !layout.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(Error::new(format!("there is no layout file `{layout}`")).help(FORMS));
    }
    let mut slots = Vec::new();
    for item in names::split_list(layout)? {
        let (name, places) = item.rsplit_once(':').unwrap_or(("", &item));
        let (places, scale) = places.split_once('.').unwrap_or((places, ""));
        match places.split_once('-') {
            Some((start, end)) => Entry { name, start, end, scale, ..Entry::default() },
            None => Entry { name, width: places, scale, ..Entry::default() },
        }
        .add_to(&mut slots)?;
    }
    Ok(slots)
}

fn from_table(path: &str, context: &Context) -> Result<Vec<Slot>> {
    const COLUMNS: [&[&str]; 5] = [
        &["name", "column", "field"],
        &["start", "from", "position"],
        &["end", "to"],
        &["width", "length", "size"],
        &["scale", "decimals"],
    ];
    let table = crate::open(path, &ReadOptions::default(), context)?;
    let fields = table.schema().fields();
    let find = |name: &&str| names::find(name, fields.iter().map(|field| field.name().as_str()));
    let columns = COLUMNS.map(|names| names.iter().find_map(find));
    if columns[0].is_none() || columns[2].or(columns[3]).is_none() {
        return Err(Error::new("the layout's header lacks `name`, or both `width` and `end`").help(FORMS));
    }
    let mut slots = Vec::new();
    in_order(&*table, ScanRequest::all(&*table, context), |batch| {
        let batch = batch.without_blank()?;
        for row in 0..batch.len() {
            let cell = |column: usize| show(&batch.columns[column], row, &fields[column]);
            let [name, start, end, width, scale] = &columns.map(|column| column.and_then(cell).unwrap_or_default());
            let added = Entry { name, start, end, width, scale }.add_to(&mut slots);
            added.map_err(|error| error.at_line(table.place(batch.positions.get(row)).line))?;
        }
        Ok(true)
    })?;
    Ok(slots)
}
