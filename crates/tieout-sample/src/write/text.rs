//! Text that is written as its input was.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::datatypes::Field;
use tieout_dataset::Batch;
use tieout_files::write::as_text;
use tieout_model::{Error, Input, ReadOptions, Result};

/// The encoding in which text that was read so is written.
pub fn encoding_of(input: &Input) -> &'static encoding_rs::Encoding {
    let named = input.read.get("encoding").and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
    named.unwrap_or(encoding_rs::UTF_8).output_encoding()
}

/// Delimited text in the dialect of its input, so that the same program reads both.
pub struct Delimited {
    fields: Vec<Field>,
    null: String,
    escapes: bool,
    encoding: &'static encoding_rs::Encoding,
    text: csv::Writer<Vec<u8>>,
}

impl Delimited {
    pub fn new(fields: Vec<Field>, input: &Input, options: &ReadOptions) -> Result<Self> {
        let found = match input.read.get("delimiter").map(String::as_bytes) {
            Some(b"tab") => b'\t',
            Some(&[byte]) => byte,
            Some(br"\x01") => 1,
            _ => b',',
        };
        let (mut dialect, escapes) = (csv::WriterBuilder::new(), input.read.contains_key("escape"));
        dialect.delimiter(options.delimiter.unwrap_or(found)).double_quote(!escapes);
        match options.quote {
            Some(Some(quote)) => dialect.quote(quote),
            Some(None) => dialect.quote_style(csv::QuoteStyle::Never),
            None => &mut dialect,
        };
        let mut text = dialect.from_writer(Vec::new());
        if options.header.unwrap_or(options.names.is_none()) {
            text.write_record(fields.iter().map(Field::name)).map_err(Error::internal)?;
        }
        let null = options.nulls.first().cloned().unwrap_or_default();
        Ok(Self { fields, null, escapes, encoding: encoding_of(input), text })
    }

    pub fn write(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        let texts: Vec<StringArray> =
            arrays.iter().zip(&self.fields).map(|(array, field)| as_text(array, field)).collect();
        for row in 0..arrays.first().map_or(0, Array::len) {
            let cell = |(texts, array): (&StringArray, &ArrayRef)| match texts.is_valid(row).then(|| texts.value(row)) {
                Some(text) if self.escapes => text.replace('\\', r"\\"),
                Some(text) => text.to_owned(),
                None if array.is_null(row) => self.null.clone(),
                None => String::new(),
            };
            self.text.write_record(texts.iter().zip(arrays).map(cell)).map_err(Error::internal)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let text = String::from_utf8(self.text.into_inner().map_err(Error::internal)?).map_err(Error::internal)?;
        let (bytes, _, is_lossy) = self.encoding.encode(&text);
        // A pseudonym may have a letter that the encoding lacks.
        Ok(if is_lossy { text.as_bytes() } else { &bytes }.to_vec())
    }
}

/// JSON records as they stand in the input. A field that is left out is not the same to every program as one of null.
pub struct Json {
    is_list: bool,
    records: Vec<Vec<u8>>,
}

impl Json {
    pub fn new(is_list: bool) -> Self {
        Self { is_list, records: Vec::new() }
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let records = batch.records.as_ref().ok_or_else(|| Error::internal("a batch has no records"))?;
        self.records
            .extend(records.spans.iter().map(|span| records.bytes[span.start as usize..span.end as usize].to_vec()));
        Ok(())
    }

    pub fn finish(self) -> Vec<u8> {
        match self.is_list {
            true => [&b"[\n"[..], &self.records.join(&b",\n"[..]), b"\n]\n"].concat(),
            false => self.records.into_iter().flat_map(|record| record.into_iter().chain([b'\n'])).collect(),
        }
    }
}

/// Writes a file, packed as its name says.
pub fn save(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = File::create(path)?;
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz") => {
            let mut packed = flate2::write::GzEncoder::new(&file, flate2::Compression::default());
            packed.write_all(bytes).and_then(|()| packed.try_finish())?;
        }
        Some("zst") => zstd::stream::copy_encode(bytes, &file, 0)?,
        _ => file.write_all(bytes)?,
    }
    file.sync_data()
}
