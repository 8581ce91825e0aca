//! Stretches of a text file, gathered into the parts of a scan.

use std::ops::Range;

use tieout_dataset::Size;

/// The `wanted` stretches as parts of about the `most` bytes and rows. Each comes with its index, its size, and whether
/// it can be read as one with the stretch before it. A part lists runs that are so read; with `single`, only one.
pub fn parts(wanted: impl Iterator<Item = (usize, Size, bool)>, most: Size, single: bool) -> Vec<Vec<Range<usize>>> {
    let (mut parts, mut filled) = (Vec::<Vec<Range<usize>>>::new(), most);
    for (index, size, joins) in wanted {
        let joins = joins && parts.last().and_then(|part| part.last()).is_some_and(|run| run.end == index);
        if filled.bytes >= most.bytes || filled.rows >= most.rows || (single && !joins) {
            parts.push(Vec::new());
            filled = Size::default();
        }
        filled = Size { rows: filled.rows + size.rows, bytes: filled.bytes + size.bytes };
        let part = parts.last_mut().expect("a part was just started");
        match part.last_mut() {
            Some(run) if joins => run.end += 1,
            _ => part.push(index..index + 1),
        }
    }
    parts
}
