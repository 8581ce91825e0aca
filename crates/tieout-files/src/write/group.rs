//! Parquet row groups that are encoded apart from their file.
//!
//! The library hashes every value for a dictionary, which is most of what writing costs. Flat columns of integers and of
//! text are encoded here instead: they get a dictionary only where their keys come for nothing. Text that repeats much is
//! left to the library.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::datatypes::{DataType, Decimal128Type, Field, Int32Type, SchemaRef};
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result as Written};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor};
use tieout_base::{Error, Result};
use tieout_values::column::Mark;

use super::output::Output;
use super::parquet::as_stored;

/// Integers that lie within so many of each other are keys into a dictionary of their whole range.
const NARROW: i64 = 4096;

/// What encodes the row groups of one file.
pub struct Groups {
    pub factory: ArrowRowGroupWriterFactory,
    pub schema: SchemaRef,
    pub leaves: SchemaDescriptor,
}

/// An encoded row group.
pub struct Group(Vec<Chunk>);

enum Chunk {
    Own(Bytes, ColumnCloseResult),
    Library(ArrowColumnChunk),
}

impl Groups {
    /// The arrays of `batches` are of these `fields`, or else already as they are stored.
    pub fn encode(&self, number: usize, batches: &[Vec<ArrayRef>], fields: Option<&[Field]>) -> Result<Group> {
        let batches: Vec<_> =
            batches.iter().filter(|batch| batch.first().is_some_and(|first| !first.is_empty())).collect();
        if batches.is_empty() {
            return Ok(Group(Vec::new()));
        }
        let mut writers = self.factory.create_column_writers(number).map_err(Error::internal)?.into_iter();
        let mut chunks = Vec::new();
        for (index, stored) in self.schema.fields().iter().enumerate() {
            let mut arrays: Vec<ArrayRef> = batches.iter().map(|batch| batch[index].clone()).collect();
            let is_plain_text = stored.data_type() == &DataType::Utf8 && !Mark::Undeclared.is_on(stored);
            if let Some(fields) = fields.filter(|_| !is_plain_text || shared_dictionary(&arrays).is_none()) {
                arrays = arrays.iter().map(|array| as_stored(array, &fields[index], stored)).collect::<Result<_>>()?;
            }
            let is_own = |&leaf: &usize| self.leaves.get_column_root_idx(leaf) == index;
            let leaves = (chunks.len()..self.leaves.num_columns()).take_while(is_own);
            let mut own: Vec<_> = writers.by_ref().take(leaves.count()).collect();
            let leaf = self.leaves.column(chunks.len());
            if let Some(pages) = Pages::of(&arrays, &leaf) {
                chunks.push(pages.into_chunk(leaf).map_err(Error::internal)?);
                continue;
            }
            for array in &arrays {
                let leaves = compute_leaves(stored, array).map_err(Error::internal)?;
                own.iter_mut()
                    .zip(&leaves)
                    .try_for_each(|(writer, leaf)| writer.write(leaf))
                    .map_err(Error::internal)?;
            }
            for writer in own {
                let mut chunk = writer.close().map_err(Error::internal)?;
                // A file has an index of pages for all its columns, or for none.
                (chunk.close_mut().column_index, chunk.close_mut().offset_index) = (None, None);
                chunks.push(Chunk::Library(chunk));
            }
        }
        Ok(Group(chunks))
    }
}

impl Group {
    pub fn append_to(self, file: &mut SerializedFileWriter<Output>) -> Written<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut group = file.next_row_group()?;
        for chunk in self.0 {
            match chunk {
                Chunk::Own(bytes, close) => group.append_column(&bytes, close)?,
                Chunk::Library(chunk) => chunk.append_to_row_group(&mut group)?,
            }
        }
        group.close().map(drop)
    }
}

/// The text that all of `arrays` are keys into, if they are.
fn shared_dictionary(arrays: &[ArrayRef]) -> Option<&StringArray> {
    let values = arrays[0].as_dictionary_opt::<Int32Type>()?.values();
    let shares =
        |array: &ArrayRef| array.as_dictionary_opt::<Int32Type>().is_some_and(|it| Arc::ptr_eq(it.values(), values));
    values.as_string_opt().filter(|values| values.null_count() == 0 && !values.is_empty() && arrays.iter().all(shares))
}

/// Whether the first values repeat enough for the library's dictionary to be worth its time.
fn is_repetitive(texts: &StringArray) -> bool {
    let first: Vec<&str> = texts.iter().flatten().take(256).collect();
    4 * first.iter().collect::<HashSet<_>>().len() <= first.len()
}

/// The pages of one column in one row group, before they are compressed. Each has its number of values.
struct Pages {
    dictionary: Option<(Vec<u8>, usize)>,
    data: Vec<(Vec<u8>, usize)>,
    statistics: Statistics,
}

impl Pages {
    /// One page for each array, unless the column is one for the library.
    fn of(arrays: &[ArrayRef], leaf: &ColumnDescPtr) -> Option<Self> {
        use DataType::*;
        let nulls = Some(arrays.iter().map(|array| array.null_count() as u64).sum());
        let mut data: Vec<_> = arrays.iter().map(|array| (levels(array), array.len())).collect();
        let (pages, mut dictionary) = (data.iter_mut().map(|page| &mut page.0).zip(arrays), None);
        let statistics = match (arrays[0].data_type(), leaf.physical_type()) {
            (Utf8, _) if !is_repetitive(arrays[0].as_string()) => {
                pages.for_each(|(page, array)| texts(array.as_string(), page));
                Statistics::byte_array(None, None, None, nulls, false)
            }
            (Dictionary(..), _) => {
                let entries = shared_dictionary(arrays)?;
                texts(entries, &mut dictionary.insert((Vec::new(), entries.len())).0);
                for (page, array) in pages {
                    let keys = filled(array.as_dictionary::<Int32Type>().keys().values(), array, i64::from);
                    pack(&keys, 0, entries.len(), page);
                }
                Statistics::byte_array(None, None, None, nulls, false)
            }
            (
                Int32 | Int64 | Date32 | Timestamp(..) | Time64(_) | Decimal128(..),
                stored @ (Type::INT32 | Type::INT64),
            ) => {
                let words: Vec<Vec<i64>> = arrays.iter().map(integers).collect();
                let widen = |(least, most): (i64, i64), &word: &i64| (least.min(word), most.max(word));
                let (least, most) = words.iter().flatten().fold((i64::MAX, i64::MIN), widen);
                let (count, is_wide) = (words.iter().map(Vec::len).sum::<usize>(), stored == Type::INT64);
                let entries = most.checked_sub(least).filter(|span| (0..NARROW.min(count as i64)).contains(span));
                if let Some(entries) = entries.map(|span| span as usize + 1) {
                    plain(&Vec::from_iter(least..=most), is_wide, &mut dictionary.insert((Vec::new(), entries)).0);
                    pages.zip(&words).for_each(|((page, _), words)| pack(words, least, entries, page));
                } else {
                    pages.zip(&words).for_each(|((page, _), words)| plain(words, is_wide, page));
                }
                let [least, most] = [least, most].map(|end| (count > 0).then_some(end));
                match is_wide {
                    true => Statistics::int64(least, most, None, nulls, false),
                    false => Statistics::int32(least.map(|it| it as i32), most.map(|it| it as i32), None, nulls, false),
                }
            }
            _ => return None,
        };
        Some(Self { dictionary, data, statistics })
    }

    fn into_chunk(self, leaf: ColumnDescPtr) -> Written<Chunk> {
        let mut snappy = snap::raw::Encoder::new();
        let mut compress =
            |bytes: &[u8]| snappy.compress_vec(bytes).map_err(|error| ParquetError::External(error.into()));
        // What hardly shrinks is quicker to write and to read as it is.
        let first = &self.data[0].0[..self.data[0].0.len().min(1 << 16)];
        let shrinks = compress(first)?.len() < first.len() - first.len() / 8;
        let encoding = if self.dictionary.is_some() { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        let (rows, has_dictionary) =
            (self.data.iter().map(|page| page.1 as u64).sum::<u64>(), self.dictionary.is_some());

        let room = self.dictionary.iter().chain(&self.data).map(|page| page.0.len() + 64).sum();
        let mut sink = TrackedWrite::new(Vec::with_capacity(room));
        let (mut writer, mut written) = (SerializedPageWriter::new(&mut sink), Vec::new());
        for (index, (bytes, values)) in self.dictionary.into_iter().chain(self.data).enumerate() {
            let (size, num_values) = (bytes.len(), values as u32);
            let buf = Bytes::from(if shrinks { compress(&bytes)? } else { bytes });
            let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
            let page = match has_dictionary && index == 0 {
                true => Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
                false => Page::DataPage {
                    buf,
                    num_values,
                    encoding,
                    def_level_encoding,
                    rep_level_encoding,
                    statistics: None,
                },
            };
            written.push(writer.write_page(CompressedPage::new(page, size))?);
        }
        let bytes = Bytes::from(sink.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(leaf)
            .set_compression(if shrinks { Compression::SNAPPY } else { Compression::UNCOMPRESSED })
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(rows as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(written.iter().map(|page| page.uncompressed_size as i64).sum())
            .set_dictionary_page_offset(has_dictionary.then_some(0))
            .set_data_page_offset(written[usize::from(has_dictionary)].offset as i64)
            .set_statistics(self.statistics)
            .build()?;
        let (bytes_written, bloom_filter, column_index, offset_index) = (bytes.len() as u64, None, None, None);
        let close =
            ColumnCloseResult { bytes_written, rows_written: rows, metadata, bloom_filter, column_index, offset_index };
        Ok(Chunk::Own(bytes, close))
    }
}

fn varint(mut number: usize, page: &mut Vec<u8>) {
    while number >= 0x80 {
        page.push(number as u8 | 0x80);
        number >>= 7;
    }
    page.push(number as u8);
}

/// The start of a page, which says which of its cells are not NULL.
fn levels(array: &dyn Array) -> Vec<u8> {
    let (mut page, bytes) = (vec![0; 4], array.len().div_ceil(8));
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => {
            varint(bytes << 1 | 1, &mut page);
            page.extend(nulls.inner().bit_chunks().iter_padded().flat_map(u64::to_le_bytes).take(bytes));
        }
        None => {
            varint(array.len() << 1, &mut page);
            page.push(1);
        }
    }
    let length = page.len() as u32 - 4;
    page[..4].copy_from_slice(&length.to_le_bytes());
    page
}

/// Those of `values` that are not NULL in `array`.
fn filled<T: Copy>(values: &[T], array: &dyn Array, word: impl Fn(T) -> i64) -> Vec<i64> {
    let mut words = Vec::with_capacity(array.len());
    match array.nulls() {
        Some(nulls) => {
            nulls.valid_slices().for_each(|(start, end)| words.extend(values[start..end].iter().map(|&it| word(it))))
        }
        None => words.extend(values[..array.len()].iter().map(|&value| word(value))),
    }
    words
}

fn integers(array: &ArrayRef) -> Vec<i64> {
    match array.data_type().primitive_width() {
        Some(4) => filled(array.to_data().buffer::<i32>(0), array, i64::from),
        Some(8) => filled(array.to_data().buffer::<i64>(0), array, |word| word),
        // A decimal is stored as an integer only if its precision lets it fit.
        _ => filled(array.as_primitive::<Decimal128Type>().values(), array, |digits| digits as i64),
    }
}

fn plain(words: &[i64], is_wide: bool, page: &mut Vec<u8>) {
    match is_wide {
        true => page.extend(words.iter().flat_map(|word| word.to_le_bytes())),
        false => page.extend(words.iter().flat_map(|&word| (word as i32).to_le_bytes())),
    }
}

fn texts(texts: &StringArray, page: &mut Vec<u8>) {
    page.reserve(4 * texts.len() + (texts.value_offsets()[texts.len()] - texts.value_offsets()[0]) as usize);
    for text in texts.iter().flatten() {
        page.extend_from_slice(&(text.len() as u32).to_le_bytes());
        page.extend_from_slice(text.as_bytes());
    }
}

/// Each word less `first`, as a key into so many `entries`, in as few bits as those take.
fn pack(words: &[i64], first: i64, entries: usize, page: &mut Vec<u8>) {
    let (bits, groups) = ((entries.max(2) - 1).ilog2() + 1, words.len().div_ceil(8));
    page.push(bits as u8);
    if groups == 0 {
        return;
    }
    varint(groups << 1 | 1, page);
    let (end, mut pending, mut held) = (page.len() + groups * bits as usize, 0u64, 0);
    for word in words {
        pending |= ((word - first) as u64) << held;
        held += bits;
        if held >= 32 {
            page.extend_from_slice(&(pending as u32).to_le_bytes());
            (pending, held) = (pending >> 32, held - 32);
        }
    }
    page.extend_from_slice(&pending.to_le_bytes());
    page.resize(end, 0);
}
