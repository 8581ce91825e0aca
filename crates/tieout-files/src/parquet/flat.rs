//! A quick reader for the commonest columns: not nested, and plain or dictionary encoded.
//!
//! The Parquet library keeps a dictionary only for text, and widens every decimal to 128 bits. This reader keeps
//! all dictionaries, with the smallest keys, so that each entry is hashed once and held rows take half the memory.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::compute::{cast, concat};
use arrow::datatypes::{ArrowDictionaryKeyType, DataType, UInt8Type, UInt16Type, UInt32Type};
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use tieout_base::Result;
use tieout_dataset::arrow_error;

use super::hybrid::Hybrid;
use super::plain::{Plain, spread};
use super::{FileBytes, damaged, miscounted};
use crate::arrays::keyed;

/// One column of one row group.
pub struct FlatColumn {
    pages: SerializedPageReader<FileBytes>,
    plain: Plain,
    optional: bool,
    dictionary: Option<ArrayRef>,
    /// The rows that the current page still has.
    left: usize,
    validity: Option<Hybrid>,
    values: Values,
}

enum Values {
    Plain(Bytes),
    /// With their bit width.
    Keys(Hybrid, usize),
}

#[expect(deprecated, reason = "old files name it")]
const BIT_PACKED: Encoding = Encoding::BIT_PACKED;

impl FlatColumn {
    /// A reader for `chunk`, which the library would read as `stored`, if it is a common column.
    pub fn open(
        bytes: &FileBytes,
        chunk: &ColumnChunkMetaData,
        stored: &DataType,
        rows: usize,
    ) -> Result<Option<Self>> {
        use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
        let column = chunk.column_descr();
        let common = chunk
            .encodings()
            .all(|encoding| matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED))
            && chunk.encodings().any(|encoding| !matches!(encoding, RLE | BIT_PACKED));
        let Some(plain) = Plain::of(column, stored).filter(|_| common) else { return Ok(None) };
        Ok(Some(Self {
            pages: SerializedPageReader::new(Arc::new(bytes.clone()), chunk, rows, None).map_err(damaged)?,
            plain,
            optional: column.max_def_level() > 0,
            dictionary: None,
            left: 0,
            validity: None,
            values: Values::Plain(Bytes::new()),
        }))
    }

    /// The next `rows` rows, or only the `wanted` among them.
    pub fn read(&mut self, rows: usize, wanted: Option<&[u32]>) -> Result<ArrayRef> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < rows {
            if !self.has_rows()? {
                return Err(miscounted());
            }
            let count = (rows - done).min(self.left);
            let in_page = |&row: &u32| (row as usize).checked_sub(done).filter(|&row| row < count);
            let wanted: Option<Vec<usize>> = wanted.map(|wanted| wanted.iter().filter_map(in_page).collect());
            pieces.push(self.read_from_page(count, wanted.as_deref())?);
            (done, self.left) = (done + count, self.left - count);
        }
        if pieces.len() == 1 { Ok(pieces.swap_remove(0)) } else { self.join(&pieces).map_err(arrow_error) }
    }

    /// An error unless every value has been read.
    pub fn finish(&mut self) -> Result<()> {
        if self.has_rows()? { Err(miscounted()) } else { Ok(()) }
    }

    fn has_rows(&mut self) -> Result<bool> {
        while self.left == 0 {
            // The last page's buffer is freed first, so that the next one can take its place.
            (self.validity, self.values) = (None, Values::Plain(Bytes::new()));
            match self.pages.get_next_page().map_err(damaged)? {
                Some(page) => self.start(page)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn start(&mut self, page: Page) -> Result<()> {
        let (mut data, rows) = (page.buffer().clone(), page.num_values() as usize);
        let malformed = || damaged("a page is malformed");
        let take = |data: &mut Bytes, length: usize| {
            (length <= data.len()).then(|| data.split_to(length)).ok_or_else(malformed)
        };
        self.validity = match page {
            Page::DictionaryPage { .. } => {
                self.dictionary = Some(self.plain.read(&mut data, rows, None)?);
                return Ok(());
            }
            Page::DataPage { .. } if !self.optional => None,
            Page::DataPage { def_level_encoding: BIT_PACKED, .. } => {
                Some(Hybrid::of_reversed_bits(&take(&mut data, rows.div_ceil(8))?, rows))
            }
            Page::DataPage { .. } => {
                let length = data.try_get_u32_le().map_err(|_| malformed())?;
                Some(Hybrid::new(take(&mut data, length as usize)?, 1))
            }
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                take(&mut data, rep_levels_byte_len as usize)?;
                Some(Hybrid::new(take(&mut data, def_levels_byte_len as usize)?, 1)).filter(|_| self.optional)
            }
        };
        self.values = match page.encoding() {
            Encoding::PLAIN => Values::Plain(data),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => match data.try_get_u8().unwrap_or(0).into() {
                width @ ..=32 => Values::Keys(Hybrid::new(data, width), width),
                _ => return Err(malformed()),
            },
            other => return Err(damaged(format!("a page is encoded as {other}, which its column does not list"))),
        };
        self.left = rows;
        Ok(())
    }

    fn read_from_page(&mut self, rows: usize, wanted: Option<&[usize]>) -> Result<ArrayRef> {
        let nulls = self.validity.as_mut().map(|validity| validity.read_validity(rows)).transpose()?.flatten();
        let choice = Choice::of(rows, nulls, wanted);
        match (&mut self.values, &self.dictionary) {
            (Values::Plain(data), _) => match &choice.wanted {
                Some(wanted) => {
                    self.plain.read(&mut self.plain.pick(data, choice.stored, wanted)?, choice.rows, choice.nulls)
                }
                None => self.plain.read(data, rows, choice.nulls),
            },
            _ if choice.stored == 0 => Ok(new_null_array(&self.plain.widest(), choice.rows)),
            (Values::Keys(keys, ..=8), Some(dictionary)) => look_up::<UInt8Type>(keys, dictionary, choice),
            (Values::Keys(keys, ..=16), Some(dictionary)) => look_up::<UInt16Type>(keys, dictionary, choice),
            (Values::Keys(keys, _), Some(dictionary)) => look_up::<UInt32Type>(keys, dictionary, choice),
            (Values::Keys(..), None) => Err(damaged("a page needs a dictionary that its column lacks")),
        }
    }

    /// The rows of several pages as one array, which is a dictionary if they all are.
    fn join(&self, pieces: &[ArrayRef]) -> Result<ArrayRef, arrow::error::ArrowError> {
        let unite = |arrays: Vec<&dyn Array>, to: &DataType| {
            let arrays = arrays.into_iter().map(|array| cast(array, to)).collect::<Result<Vec<_>, _>>()?;
            concat(&arrays.iter().map(|array| &**array).collect::<Vec<_>>())
        };
        let keys: Option<Vec<&dyn Array>> =
            pieces.iter().map(|piece| Some(piece.as_any_dictionary_opt()?.keys())).collect();
        match keys.zip(self.dictionary.as_ref()) {
            Some((keys, values)) => {
                let widest =
                    keys.iter().map(|keys| keys.data_type()).max_by_key(|keys| keys.primitive_width()).cloned();
                let keys = unite(keys, &widest.unwrap_or(DataType::UInt32))?;
                Ok(match keys.data_type() {
                    DataType::UInt8 => keyed::<UInt8Type>(keys.as_primitive().clone(), values),
                    DataType::UInt16 => keyed::<UInt16Type>(keys.as_primitive().clone(), values),
                    _ => keyed::<UInt32Type>(keys.as_primitive().clone(), values),
                }
                .expect("each piece's keys were in range"))
            }
            None => {
                let first = pieces[0].data_type();
                let alike = pieces.iter().all(|piece| piece.data_type() == first);
                unite(
                    pieces.iter().map(|piece| &**piece).collect(),
                    &if alike { first.clone() } else { self.plain.widest() },
                )
            }
        }
    }
}

/// What is to be read of some rows of a page.
struct Choice {
    /// How many values the rows have.
    stored: usize,
    /// The indices of those that are wanted, if not all are.
    wanted: Option<Vec<usize>>,
    /// How many rows are wanted, and which of them are NULL.
    rows: usize,
    nulls: Option<NullBuffer>,
}

impl Choice {
    fn of(rows: usize, nulls: Option<NullBuffer>, wanted: Option<&[usize]>) -> Self {
        let stored = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let (Some(wanted), Some(nulls)) = (wanted, &nulls) else {
            return Self { stored, wanted: wanted.map(Vec::from), rows: wanted.map_or(rows, <[usize]>::len), nulls };
        };
        let indices = wanted.iter().filter(|&&row| nulls.is_valid(row)).scan((0, 0), |(counted, index), &row| {
            *index += nulls.buffer().count_set_bits_offset(nulls.offset() + *counted, row - *counted);
            *counted = row;
            Some(*index)
        });
        let valid = wanted.iter().map(|&row| nulls.is_valid(row)).collect();
        Self { stored, wanted: Some(indices.collect()), rows: wanted.len(), nulls: Some(valid) }
    }
}

fn look_up<K: ArrowDictionaryKeyType<Native: Ord + Into<u32>>>(
    keys: &mut Hybrid,
    dictionary: &ArrayRef,
    Choice { stored, wanted, nulls, .. }: Choice,
) -> Result<ArrayRef> {
    let keys = match wanted {
        Some(wanted) => keys.pick(stored, &wanted)?,
        None => keys.read(stored)?,
    };
    keyed::<K>(PrimitiveArray::new(spread(keys, nulls.as_ref()).into(), nulls), dictionary)
        .ok_or_else(|| damaged("a key lies outside its dictionary"))
}
