//! The messages that an Arrow file or stream is made of.

use std::ops::Range;

use arrow::datatypes::Schema;
use arrow::ipc::convert::fb_to_schema;
use arrow::ipc::reader::read_footer_length;
use arrow::ipc::{Message, root_as_footer, root_as_message};
use tieout_base::{Error, Result};

use crate::binary::damaged;
use crate::source::Source;

/// A message: its description, and where its data lies.
pub struct Envelope {
    description: Vec<u8>,
    pub body: Range<u64>,
}

impl Envelope {
    pub fn message(&self) -> Result<Message<'_>> {
        root_as_message(&self.description).map_err(|_| damaged("a message is malformed"))
    }

    /// The message at `offset`; or, if the mark that ends a stream is there, the offset after it.
    fn at(source: &Source, offset: u64) -> Result<Result<Self, u64>> {
        let word = |at: u64| source.read(at..at.saturating_add(4)).map(|bytes| bytemuck::pod_read_unaligned(&bytes));
        // Before Arrow 0.15 the length came first.
        let (length, start) = match u32::from_le(word(offset)?) {
            u32::MAX => (u32::from_le(word(offset + 4)?), offset + 8),
            length => (length, offset + 4),
        };
        if length == 0 {
            return Ok(Err(start));
        }
        let end = start + u64::from(length);
        let mut envelope = Self { description: source.read(start..end)?, body: end..end };
        envelope.body.end = end.saturating_add(envelope.message()?.bodyLength() as u64);
        if envelope.body.end > source.len() {
            return Err(damaged("it ends in the middle of a batch"));
        }
        Ok(Ok(envelope))
    }
}

/// The schema, and the dictionaries and batches in the order in which they apply.
pub fn read(source: &Source) -> Result<(Schema, Vec<Envelope>)> {
    match &source.read(0..source.len().min(6))?[..] {
        b"ARROW1" => of_file(source),
        [b'F', b'E', b'A', b'1', ..] => {
            Err(Error::new("the file is in version 1 of Feather")
                .help("write it as version 2, which is Arrow's format"))
        }
        _ => of_stream(source),
    }
}

fn schema_of(stored: Option<arrow::ipc::Schema>) -> Result<Schema> {
    let stored = stored.ok_or_else(|| damaged("it has no schema"))?;
    if !stored.endianness().equals_to_target_endianness() {
        return Err(
            Error::new("the Arrow file has another byte order than this computer").help("convert it to Parquet")
        );
    }
    Ok(fb_to_schema(stored))
}

fn of_file(source: &Source) -> Result<(Schema, Vec<Envelope>)> {
    let unended = || damaged("it does not end as an Arrow file does");
    let end = source.len().saturating_sub(10);
    let length = read_footer_length(source.read(end..source.len())?.try_into().map_err(|_| unended())?);
    let start = length.ok().and_then(|length| end.checked_sub(length as u64)).ok_or_else(unended)?;
    let footer = source.read(start..end)?;
    let footer = root_as_footer(&footer).map_err(|_| damaged("its footer is malformed"))?;
    let blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    let read = |offset| Envelope::at(source, offset)?.map_err(|_| damaged("its footer lists a batch that it lacks"));
    let envelopes = blocks.map(|block| read(block.offset() as u64)).collect::<Result<Vec<_>>>()?;
    // Only the mark that ends a stream, and padding, may come between.
    if envelopes.iter().map(|envelope| envelope.body.end).max().is_some_and(|last| start.saturating_sub(last) > 128) {
        return Err(damaged("its footer does not follow its last batch, as when files are joined end to end"));
    }
    Ok((schema_of(footer.schema())?, envelopes))
}

fn of_stream(source: &Source) -> Result<(Schema, Vec<Envelope>)> {
    let first = Envelope::at(source, 0).ok().and_then(Result::ok);
    let first = first.ok_or_else(|| damaged("it does not start as an Arrow file or stream does"))?;
    let (schema, mut envelopes, mut offset) =
        (schema_of(first.message()?.header_as_schema())?, Vec::new(), first.body.end);
    // The format allows a stream just to stop, but that cannot be told from one that was cut off.
    while offset < source.len() {
        match Envelope::at(source, offset)? {
            Ok(envelope) => {
                offset = envelope.body.end;
                envelopes.push(envelope);
            }
            Err(end) if end == source.len() => return Ok((schema, envelopes)),
            Err(_) => return Err(damaged("it goes on after the mark that ends an Arrow stream")),
        }
    }
    Err(damaged("it lacks the mark that ends an Arrow stream"))
}
