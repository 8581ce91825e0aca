//! ORC files. A row's position is its number, from 0.
//!
//! Only the footers' definitions come from the ORC library. Its decoders cut decimals to the declared scale, misread
//! the times before 1970 that Arrow writes, know no summer time after 2099 and no old calendar, and hold whole stripes.

mod clock;
mod column;
mod runs;
mod schema;
mod stream;
mod tail;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};
use orc_rust::proto::stream::Kind as Role;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnStatistics, StripeFooter};
use tieout_base::{Error, Input, Place, ReadOptions, Result};
use tieout_dataset::{Batch, Dataset, Parts, Positions, Scan, ScanRequest, Size};

use self::column::{Column, Stripe};
use self::schema::Node;
use self::stream::Streams;
use self::tail::{StripePlace, Tail};
use crate::binary::calendar::Calendar;
use crate::binary::{batch_bytes, batches, damaged};
use crate::source::Source;

/// An ORC file. No answer is taken from its statistics.
pub struct OrcFile {
    source: Source,
    tail: Tail,
    columns: Vec<Node>,
    /// Whether the columns are the members of a struct, as they nearly always are.
    rooted: bool,
    schema: SchemaRef,
    size: Size,
    options: ReadOptions,
}

/// Whether a file that starts with `head` is ORC. Text may start with the same three letters.
pub fn is_orc(head: &[u8], source: &Source) -> Result<bool> {
    let ends_so =
        || source.read(source.len().saturating_sub(7)..source.len()).map(|end| end.starts_with(b"\xf4\x03\x03ORC"));
    Ok(head.starts_with(b"ORC") && (head.iter().take(32).any(|&byte| byte == 0) || ends_so()?))
}

impl OrcFile {
    pub fn open(source: Source, options: &ReadOptions) -> Result<Self> {
        let tail = Tail::read(&source)?;
        let root = schema::root(&tail.footer.types)?;
        let rooted = root.kind == Kind::Struct;
        let columns = if rooted { root.children } else { vec![root] };
        let schema = Arc::new(Schema::new(columns.iter().map(|column| column.field.clone()).collect::<Vec<_>>()));
        let bytes = |column: &ColumnStatistics| {
            let text = column.string_statistics.as_ref().map(|text| text.sum());
            let length = text.or(column.binary_statistics.as_ref().map(|binary| binary.sum())).unwrap_or(0);
            length.clamp(0, 1 << 40) as u64 + 6 * column.number_of_values().min(1 << 40)
        };
        let bytes = tail.footer.statistics.iter().map(bytes).fold(0, u64::saturating_add).max(source.len());
        let size = Size { rows: tail.stripes.last().map_or(0, |last| last.positions.end), bytes };
        Ok(Self { source, tail, columns, rooted, schema, size, options: options.clone() })
    }

    /// A reader for each wanted column of a stripe.
    fn open_stripe(&self, place: &StripePlace, request: &ScanRequest) -> Result<Vec<Column<'_>>> {
        let footer: StripeFooter = tail::message(&self.source, self.tail.packing, place.footer.clone())?;
        let (mut places, mut offset) = (HashMap::new(), place.streams.start);
        for stream in &footer.streams {
            let end = offset.saturating_add(stream.length());
            places.insert((stream.column(), stream.kind.unwrap_or(0)), offset..end);
            offset = end;
        }
        if offset != place.streams.end {
            return Err(damaged("a stripe's streams do not fill it"));
        }
        let window = (batch_bytes(request.context) / request.columns.len().max(1)).clamp(16 << 10, 256 << 10);
        let streams = Streams::new(&self.source, self.tail.packing, window);
        if let Some(present) = places.get(&(0, Role::Present as i32)).filter(|place| self.rooted && !place.is_empty()) {
            let rows = (place.positions.end - place.positions.start) as usize;
            if runs::Bits::new(streams.at(present.clone())).read(rows)?.count_set_bits() < rows {
                return Err(Error::new("the ORC file has rows that are NULL as a whole, rather than in each column")
                    .help("write it again from a table"));
            }
        }
        let stripe = Stripe { footer, places, streams, habits: self.tail.habits };
        request.columns.iter().map(|&column| Column::open(&self.columns[column], &stripe)).collect()
    }
}

impl Dataset for OrcFile {
    fn input(&self) -> Input {
        let mut input = Input::new(self.source.name(), "orc");
        let dated = [Kind::Date, Kind::Timestamp, Kind::TimestampInstant];
        if self.tail.habits.julian && self.tail.footer.types.iter().any(|own| dated.contains(&own.kind())) {
            Calendar::describe(&mut input);
        }
        input
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        self.size
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        let rows = request.rows;
        let wanted = move |positions| rows.is_none_or(|rows| rows.touches(positions));
        let stripes: Vec<_> = self.tail.stripes.iter().filter(|stripe| wanted(stripe.positions.clone())).collect();
        let batch_rows = (batch_bytes(request.context) / self.size.per_row()).clamp(1, request.context.batch_rows);
        Ok(Parts::scan(stripes.len(), move |part| {
            let mut left = stripes[part].positions.clone();
            let mut columns = self.open_stripe(stripes[part], &request);
            Ok(batches(&self.source, move || {
                let columns = columns.as_mut().map_err(|error| error.clone())?;
                if left.is_empty() || !wanted(left.clone()) {
                    return Ok(None);
                }
                let positions = left.start..left.end.min(left.start + batch_rows as u64);
                left.start = positions.end;
                let positions = Positions::Run(positions);
                let arrays = columns.iter_mut().map(|column| column.read(positions.len())).collect::<Result<_>>()?;
                Batch::new(arrays, positions).only(rows).map(Some)
            }))
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn end(&self) -> Result<Option<u64>> {
        Ok(Some(self.tail.stripes.last().map_or(0, |last| last.positions.end)))
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }
}
