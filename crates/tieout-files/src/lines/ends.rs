//! The first and the last line of a text file, where a feed has its control records.

use tieout_base::{ReadOptions, Result};
use tieout_dataset::Context;

use super::text::Text;
use crate::csv::dialect::body_end;
use crate::format;
use crate::source::Source;

/// The lines at the two ends of a file, without their line ends. Empty lines are passed over.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Ends {
    /// The first line; empty if there is none.
    pub first: String,
    /// Its number.
    pub first_line: u64,
    /// The last line, which may be the first too.
    pub last: String,
    /// How many lines there are, or 3 if there are more.
    pub lines: usize,
}

impl Ends {
    /// The ends of `source`, once it is unpacked and decoded. Of `options`, only the encoding counts.
    pub fn of(source: Source, options: &ReadOptions, context: &Context) -> Result<Self> {
        let mut whole = ReadOptions::default();
        whole.encoding.clone_from(&options.encoding);
        let mut text = Text::open(format::unpacked(source, context)?, "", &whole, context)?;
        let (start, mut ends) = (text.bytes.start, Self::default());
        let mut line = text.line;
        while ends.lines < 3
            && let Some((content, lines)) = text.first_line()?
        {
            text.skip(lines)?;
            line += lines;
            if content.trim().is_empty() {
                continue;
            } else if ends.lines == 0 {
                (ends.first, ends.first_line) = (content.clone(), line - 1);
            }
            (ends.last, ends.lines) = (content, ends.lines + 1);
        }
        if ends.lines == 3 {
            // A last line that is too long to be found is no control record.
            text.bytes.start = body_end(&text.source, start, text.newline, 1).unwrap_or(text.bytes.end);
            ends.last = text.first_line()?.unwrap_or_default().0;
        }
        Ok(ends)
    }
}
