//! Tables written and read by libraries other than tieout's own readers.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow::compute::{CastOptions, cast_with_options, concat_batches};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::{Random, Sandbox};

/// Text as an array of the Arrow type with this name.
pub fn typed<T: AsRef<str>>(arrow_type: &str, texts: impl IntoIterator<Item = Option<T>>) -> ArrayRef {
    let texts: ArrayRef = Arc::new(texts.into_iter().collect::<StringArray>());
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(&texts, &arrow_type.parse().unwrap(), &strict).unwrap()
}

pub fn table<N: AsRef<str>>(columns: impl IntoIterator<Item = (N, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

pub fn parquet(table: &RecordBatch, properties: WriterProperties) -> Vec<u8> {
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties)).unwrap();
    writer.write(table).unwrap();
    writer.into_inner().unwrap()
}

/// `bytes` as one gzip member.
pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Any sizes of pages, dictionaries and row groups, in either version.
pub fn any_properties(random: &mut Random) -> WriterProperties {
    WriterProperties::builder()
        .set_writer_version(random.pick(&[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]))
        .set_compression(random.pick(&[Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::LZ4_RAW]))
        .set_dictionary_enabled(random.percent(70))
        .set_dictionary_page_size_limit(random.pick(&[16, 300, 5_000, 1 << 20]))
        .set_write_batch_size(random.pick(&[3, 64, 1024]))
        .set_data_page_row_count_limit(random.pick(&[5, 100, 20_000]))
        .set_max_row_group_row_count(Some(random.pick(&[61, 1000, 1 << 20])))
        .build()
}

/// Each cell as Arrow prints it, and NULL as empty text.
pub fn texts(array: &dyn Array) -> Vec<String> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default()).unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect()
}

/// The header and the rows as text.
pub fn records(table: &RecordBatch) -> Vec<Vec<String>> {
    let columns: Vec<_> = table.columns().iter().map(|column| texts(column)).collect();
    let header = table.schema().fields().iter().map(|field| field.name().clone()).collect();
    let rows = (0..table.num_rows()).map(|row| columns.iter().map(|column| column[row].clone()).collect());
    std::iter::once(header).chain(rows).collect()
}

pub fn csv(records: &[Vec<String>], dialect: &csv::WriterBuilder) -> Vec<u8> {
    let mut writer = dialect.from_writer(Vec::new());
    records.iter().for_each(|record| writer.write_record(record).unwrap());
    writer.into_inner().unwrap()
}

pub fn read_parquet(path: &Path) -> RecordBatch {
    let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).unwrap()).unwrap();
    let schema = builder.schema().clone();
    concat_batches(&schema, &builder.build().unwrap().map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

impl Sandbox {
    /// Writes `table` in the format that `name` ends in.
    pub fn save(&self, name: &str, table: &RecordBatch) -> std::path::PathBuf {
        match name.ends_with(".csv") {
            true => self.write(name, csv(&records(table), &csv::WriterBuilder::new())),
            false => self.write(name, parquet(table, WriterProperties::default())),
        }
    }

    /// The header and the rows of a Parquet file, with commas between cells.
    pub fn lines(&self, name: &str) -> Vec<String> {
        records(&read_parquet(&self.path(name))).iter().map(|record| record.join(",")).collect()
    }
}
