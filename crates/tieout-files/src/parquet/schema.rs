//! A file's columns, and the types that the Parquet library would read with loss.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, Decimal128Array, IntervalMonthDayNanoArray, make_array};
use arrow::datatypes::*;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy::SkipAll,
};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};
use tieout_base::{Error, Result};
use tieout_dataset::arrow_error;
use tieout_values::calendar::DAY;
use tieout_values::column::{Mark, WIDE_TIMESTAMP, element_of, entry_of, members_of};

use super::damaged;
use crate::binary::calendar::Calendar;
use crate::source::Source;

/// What is done to a leaf column after it has been read.
#[derive(Clone, Copy, PartialEq)]
enum Mend {
    Nothing,
    /// Twelve bytes: nanoseconds of the day, and the Julian day.
    Int96,
    /// Twelve bytes: months, days and milliseconds.
    Interval,
    LegacyDate,
    /// With the nanoseconds in one of its units.
    LegacyTimestamp(i128),
    /// An integer that counts units of time.
    Ticks,
}

/// The columns of a file as tieout sees them.
pub struct Columns {
    pub schema: SchemaRef,
    /// For each column, its first leaf, and what each of its leaves needs.
    leaves: Vec<(usize, Vec<Mend>)>,
    /// For each column, whether its arrays must be rebuilt.
    rebuilt: Vec<bool>,
    calendar: Calendar,
}

/// Reads the footer.
pub fn read(source: &Source) -> Result<(ArrowReaderMetadata, Columns)> {
    let tail = source.read(source.len().saturating_sub(8)..source.len())?;
    let length = match tail.split_first_chunk() {
        Some((length, b"PAR1")) => u64::from(u32::from_le_bytes(*length)),
        Some((_, b"PARE")) => return Err(Error::new("the Parquet file is encrypted").help("compare a decrypted copy")),
        _ => return Err(damaged("it does not end as a Parquet file does")),
    };
    let start = (source.len() - 8).checked_sub(length).ok_or_else(|| damaged("its footer is longer than the file"))?;
    let footer = source.read(start..source.len() - 8)?;
    let decoded = std::panic::catch_unwind(|| decode(&footer)).map_err(|_| damaged("its footer is malformed"))?;
    let (metadata, columns) = decoded.map_err(damaged)?;
    refuse_joined(source, metadata.metadata(), start)?;
    Ok((metadata, columns))
}

/// Of files that were joined end to end, the last footer, which is at `start`, would describe the first file's bytes.
/// What it describes then ends as far before it as the last file starts after the first.
fn refuse_joined(source: &Source, metadata: &ParquetMetaData, start: u64) -> Result<()> {
    /// Writers put so many bytes at most after what a footer describes.
    const SLACK: u64 = 64 << 10;
    let end_of = |chunk: &ColumnChunkMetaData| {
        let pages = chunk.dictionary_page_offset().filter(|&offset| offset > 0).unwrap_or(chunk.data_page_offset());
        let indexes = [
            (chunk.column_index_offset(), chunk.column_index_length()),
            (chunk.offset_index_offset(), chunk.offset_index_length()),
            (chunk.bloom_filter_offset(), chunk.bloom_filter_length()),
        ];
        let ends = indexes.map(|(offset, length)| offset.unwrap_or(0).saturating_add(length.unwrap_or(0).into()));
        ends.into_iter().fold(pages.saturating_add(chunk.compressed_size()), i64::max)
    };
    let end = metadata.row_groups().iter().flat_map(|group| group.columns()).map(end_of).fold(4, i64::max);
    let gap = start.saturating_sub(end as u64);
    if gap > 0 && memchr::memmem::find(&source.read(gap.saturating_sub(SLACK)..gap + 4)?, b"PAR1PAR1").is_some() {
        return Err(Error::new("the file is several Parquet files joined end to end, of which only one could be read")
            .help("name the folder that holds them; `cat` and `hadoop fs -getmerge` cannot merge Parquet"));
    }
    Ok(())
}

fn decode(footer: &[u8]) -> Result<(ArrowReaderMetadata, Columns), ParquetError> {
    let declared = ParquetMetaDataReader::decode_schema(footer)?;
    let options = ParquetMetaDataOptions::new()
        .with_schema(Arc::new(SchemaDescriptor::new(with_raw_bytes(&declared.root_schema_ptr())?)))
        .with_column_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll);
    let metadata = Arc::new(with_total(ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options))?));
    let stored =
        ArrowReaderMetadata::try_new(metadata.clone(), ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let calendar = Calendar::of_parquet(metadata.file_metadata());
    // Only an Arrow writer's own schema tells durations and whole seconds from integers, and has the marks that tieout wrote.
    let hinted = parquet_to_arrow_schema(&declared, metadata.file_metadata().key_value_metadata()).ok();

    let (mut fields, mut leaves, mut rebuilt, mut first) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for (index, field) in stored.schema().fields().iter().enumerate() {
        let (mut mends, hint) = (Vec::new(), hinted.as_ref().and_then(|hinted| hinted.fields().get(index)));
        let mut hints = hint.map(|hint| leaves_of(hint)).unwrap_or_default().into_iter();
        let mut seen = relabel(field, &mut |leaf| {
            let (seen, mend) = match (leaf.data_type(), hints.next()) {
                (DataType::Int32 | DataType::Int64, Some(hint)) if hint.is_temporal() => {
                    (leaf.clone().with_data_type(hint.clone()), Mend::Ticks)
                }
                _ => leaf_field(leaf, &declared.column(first + mends.len()), &calendar),
            };
            mends.push(mend);
            seen
        });
        if let Some(hint) = hint.filter(|_| *seen.data_type() == DataType::Utf8) {
            let marks = [Mark::Undeclared, Mark::Json, Mark::Char].into_iter().filter(|mark| mark.is_on(hint));
            seen = marks.fold(seen, |seen, mark| mark.put_on(seen));
        }
        if seen.name().starts_with("__index_level_") {
            seen = Mark::Incidental.put_on(seen);
        }
        rebuilt.push(seen.data_type() != field.data_type() || mends.iter().any(|&mend| mend != Mend::Nothing));
        fields.push(seen);
        first += mends.len();
        leaves.push((first - mends.len(), mends));
    }
    if first != declared.num_columns() {
        return Err(ParquetError::General("its schema has a shape that tieout cannot follow".to_owned()));
    }
    Ok((stored, Columns { schema: Arc::new(Schema::new(fields)), leaves, rebuilt, calendar }))
}

/// Some writers put too few rows in the footer's total, and the library reads no larger batch than that.
fn with_total(metadata: ParquetMetaData) -> ParquetMetaData {
    let total = metadata.row_groups().iter().fold(0i64, |total, group| total.saturating_add(group.num_rows()));
    let file = metadata.file_metadata();
    if file.num_rows() >= total {
        return metadata;
    }
    let (writer, entries) = (file.created_by().map(str::to_owned), file.key_value_metadata().cloned());
    let file = FileMetaData::new(file.version(), total, writer, entries, file.schema_descr_ptr(), None);
    ParquetMetaData::new(file, metadata.row_groups().to_vec())
}

fn is_twelve_bytes(leaf: &Type) -> bool {
    leaf.get_physical_type() == Physical::INT96 || leaf.get_basic_info().converted_type() == ConvertedType::INTERVAL
}

/// The schema with INT96 and INTERVAL as plain bytes. The library would wrap the one around after the year 2262,
/// and drop the months of the other.
fn with_raw_bytes(node: &TypePtr) -> Result<TypePtr, ParquetError> {
    Ok(match &**node {
        Type::GroupType { basic_info, fields } => {
            let fields = fields.iter().map(with_raw_bytes).collect::<Result<_, _>>()?;
            Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields })
        }
        leaf if is_twelve_bytes(leaf) => {
            let bytes = Type::primitive_type_builder(leaf.name(), Physical::FIXED_LEN_BYTE_ARRAY).with_length(12);
            // A Delta table may find its columns by their ids.
            let info = leaf.get_basic_info();
            Arc::new(bytes.with_repetition(info.repetition()).with_id(info.has_id().then(|| info.id())).build()?)
        }
        _ => node.clone(),
    })
}

/// `field` with each of its leaves replaced, in the file's order.
fn relabel(field: &Field, leaf: &mut impl FnMut(&Field) -> Field) -> Field {
    let mut inner = |field: &FieldRef| Arc::new(relabel(field, leaf));
    field.clone().with_data_type(match field.data_type() {
        DataType::List(item) => DataType::List(inner(item)),
        DataType::Map(entries, sorted) => DataType::Map(inner(entries), *sorted),
        DataType::Struct(members) => DataType::Struct(members.iter().map(inner).collect()),
        _ => return leaf(field),
    })
}

/// The type of each leaf of `field`, in the file's order.
fn leaves_of(field: &Field) -> Vec<&DataType> {
    let entry = entry_of(field).into_iter().flat_map(<[_; 2]>::from);
    match field.data_type() {
        DataType::Dictionary(_, values) => vec![values],
        leaf if !leaf.is_nested() => vec![leaf],
        _ => members_of(field).into_iter().chain(element_of(field)).chain(entry).flat_map(leaves_of).collect(),
    }
}

fn leaf_field(field: &Field, declared: &ColumnDescriptor, calendar: &Calendar) -> (Field, Mend) {
    let field = field.clone();
    match (field.data_type(), declared.logical_type_ref(), declared.converted_type()) {
        _ if declared.physical_type() == Physical::INT96 => {
            (Mark::WideTimestamp.put_on(field.with_data_type(WIDE_TIMESTAMP)), Mend::Int96)
        }
        (.., ConvertedType::INTERVAL) => {
            (field.with_data_type(DataType::Interval(IntervalUnit::MonthDayNano)), Mend::Interval)
        }
        (_, Some(LogicalType::Uuid), _) => (Mark::Uuid.put_on(field), Mend::Nothing),
        (_, Some(LogicalType::Json), _) | (.., ConvertedType::JSON) => (Mark::Json.put_on(field), Mend::Nothing),
        (DataType::Date32, ..) if calendar.legacy_dates => (field, Mend::LegacyDate),
        (DataType::Timestamp(TimeUnit::Millisecond, Some(_)), ..) if calendar.legacy_dates => {
            (field, Mend::LegacyTimestamp(1_000_000))
        }
        (DataType::Timestamp(TimeUnit::Microsecond, Some(_)), ..) if calendar.legacy_dates => {
            (field, Mend::LegacyTimestamp(1_000))
        }
        _ => (field, Mend::Nothing),
    }
}

impl Columns {
    /// The one leaf of a column that is not nested.
    pub fn flat_leaf(&self, column: usize) -> Option<usize> {
        (!self.schema.field(column).data_type().is_nested()).then(|| self.leaves[column].0)
    }

    pub fn has_legacy_calendar(&self) -> bool {
        let legacy = |mend: &Mend| {
            matches!(mend, Mend::LegacyDate | Mend::LegacyTimestamp(_))
                || (*mend == Mend::Int96 && self.calendar.legacy_int96)
        };
        self.leaves.iter().flat_map(|leaves| &leaves.1).any(legacy)
    }

    /// An array of `column` as it was read, made into what its field says.
    pub fn adapt(&self, column: usize, array: ArrayRef) -> Result<ArrayRef> {
        if !self.rebuilt[column] {
            return Ok(array);
        }
        let mended = self.mend(array, self.schema.field(column).data_type(), &mut self.leaves[column].1.iter());
        mended.map(make_array).map_err(arrow_error)
    }

    fn mend(
        &self,
        array: ArrayRef,
        to: &DataType,
        mends: &mut std::slice::Iter<Mend>,
    ) -> Result<ArrayData, arrow::error::ArrowError> {
        let children: Vec<&DataType> = match to {
            DataType::List(inner) | DataType::Map(inner, _) => vec![inner.data_type()],
            DataType::Struct(members) => members.iter().map(|member| member.data_type()).collect(),
            _ => return self.mend_leaf(array, to, mends.next().copied().unwrap_or(Mend::Nothing)),
        };
        let data = array.to_data();
        let mended =
            data.child_data().iter().zip(children).map(|(child, to)| self.mend(make_array(child.clone()), to, mends));
        let mended = mended.collect::<Result<_, _>>()?;
        data.into_builder().data_type(to.clone()).child_data(mended).build()
    }

    fn mend_leaf(&self, array: ArrayRef, to: &DataType, mend: Mend) -> Result<ArrayData, arrow::error::ArrowError> {
        let array = match array.as_any_dictionary_opt() {
            Some(dictionary) => arrow::compute::take(dictionary.values(), dictionary.keys(), None)?,
            None => array,
        };
        let twelves = || {
            array
                .as_fixed_size_binary()
                .value_data()
                .as_chunks::<12>()
                .0
                .iter()
                .map(|bytes| bytemuck::pod_read_unaligned::<[u32; 3]>(bytes).map(u32::from_le))
        };
        let nulls = array.nulls().cloned();
        let data = match mend {
            Mend::Nothing => array.to_data(),
            Mend::Ticks if to.primitive_width() == Some(4) => array.to_data(),
            Mend::Ticks => arrow::compute::cast(&array, &DataType::Int64)?.to_data(),
            Mend::Int96 => Decimal128Array::new(twelves().map(|words| self.int96(words)).collect(), nulls).into_data(),
            Mend::Interval => {
                let span = |[months, days, millis]: [u32; 3]| {
                    IntervalMonthDayNano::new(months as i32, days as i32, i64::from(millis) * 1_000_000)
                };
                IntervalMonthDayNanoArray::new(twelves().map(span).collect(), nulls).into_data()
            }
            Mend::LegacyDate => array
                .as_primitive::<Date32Type>()
                .unary::<_, Date32Type>(|day| Calendar::day(day.into()) as i32)
                .into_data(),
            Mend::LegacyTimestamp(unit) => {
                let ticks = arrow::compute::cast(&array, &DataType::Int64)?;
                let rebase = |ticks: i64| (self.calendar.instant(i128::from(ticks) * unit) / unit) as i64;
                ticks.as_primitive::<Int64Type>().unary::<_, Int64Type>(rebase).into_data()
            }
        };
        data.into_builder().data_type(to.clone()).build()
    }

    fn int96(&self, [low, high, julian_day]: [u32; 3]) -> i128 {
        const EPOCH: i64 = 2_440_588;
        let nanos = (u64::from(high) << 32 | u64::from(low)) as i64;
        // Spark lets microseconds wrap around when it writes the farthest years, so they must wrap back.
        let micros =
            (i64::from(julian_day as i32) - EPOCH).wrapping_mul((DAY / 1000) as i64).wrapping_add(nanos / 1000);
        let instant = i128::from(micros) * 1000 + i128::from(nanos % 1000);
        if self.calendar.legacy_int96 { self.calendar.instant(instant) } else { instant }
    }
}
