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
use tieout_dataset::arrow_error;
use tieout_model::Result;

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

    /// The next `rows` rows.
    pub fn read(&mut self, mut rows: usize) -> Result<ArrayRef> {
        let mut pieces = Vec::new();
        while rows > 0 {
            if !self.has_rows()? {
                return Err(miscounted());
            }
            let count = rows.min(self.left);
            (rows, self.left) = (rows - count, self.left - count);
            pieces.push(self.read_from_page(count)?);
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

    fn read_from_page(&mut self, rows: usize) -> Result<ArrayRef> {
        let nulls = self.validity.as_mut().map(|validity| validity.read_validity(rows)).transpose()?.flatten();
        match (&mut self.values, &self.dictionary) {
            (Values::Plain(data), _) => self.plain.read(data, rows, nulls),
            _ if nulls.as_ref().is_some_and(|nulls| nulls.null_count() == rows) => {
                Ok(new_null_array(&self.plain.widest(), rows))
            }
            (Values::Keys(keys, ..=8), Some(dictionary)) => look_up::<UInt8Type>(keys, dictionary, rows, nulls),
            (Values::Keys(keys, ..=16), Some(dictionary)) => look_up::<UInt16Type>(keys, dictionary, rows, nulls),
            (Values::Keys(keys, _), Some(dictionary)) => look_up::<UInt32Type>(keys, dictionary, rows, nulls),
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

fn look_up<K: ArrowDictionaryKeyType<Native: Ord + Into<u32>>>(
    keys: &mut Hybrid,
    dictionary: &ArrayRef,
    rows: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let keys = spread(keys.read(rows - nulls.as_ref().map_or(0, NullBuffer::null_count))?, nulls.as_ref());
    keyed::<K>(PrimitiveArray::new(keys.into(), nulls), dictionary)
        .ok_or_else(|| damaged("a key lies outside its dictionary"))
}
