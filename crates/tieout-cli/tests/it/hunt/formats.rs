//! The hunt in each format of file. The files are written by libraries, or here, and never by tieout.

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, TimestampMicrosecondType};
use arrow::ipc::CompressionType;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions, StreamWriter};
use serde_json::{Value, json};
use tieout::Data;

use super::Column::{self, *};
use super::{Hunt, NESTED, Spot, Table, parquet_bytes};
use crate::compression::pack;
use crate::support::tables;

/// What a line of text without quotes cannot hold.
const UNQUOTED: [Column; 3] = [Note, Tags, Home];

pub fn parquet(table: &Table, spot: &mut Spot) -> Data {
    let bytes = parquet_bytes(table, spot.random);
    spot.file(".parquet", bytes, &[])
}

pub fn csv(table: &Table, spot: &mut Spot) -> Data {
    spot.file(".csv", table.csv(), &[])
}

/// Two files of one dialect are compared as raw records, and Parquet through its dictionaries.
#[test]
fn under_every_mode_in_csv() {
    Hunt { every_mode: true, sizes: &[300], ..Hunt::of(&csv) }.run(1);
}

#[test]
fn under_every_mode_in_parquet() {
    Hunt { every_mode: true, sizes: &[300], ..Hunt::of(&parquet) }.run(1);
}

/// With many batches and memory enough, a screen comes before the ledger.
#[test]
fn under_every_mode_behind_a_screen() {
    let session = |mut session: tieout::Session| {
        (session.context.batch_rows, session.context.memory_limit) = (7, session.context.memory_limit.max(300_000));
        session
    };
    let put = |table: &Table, spot: &mut Spot| spot.random.pick(&[csv, parquet])(table, spot);
    Hunt { every_mode: true, sizes: &[300], session: &session, ..Hunt::of(&put) }.run(1);
}

#[test]
fn in_any_dialect() {
    Hunt::of(&|table, spot| {
        let mut dialect = csv::WriterBuilder::new();
        dialect.delimiter(spot.random.pick(b";\t|"));
        dialect.quote_style(spot.random.pick(&[csv::QuoteStyle::Always, csv::QuoteStyle::Necessary]));
        dialect.terminator(spot.random.pick(&[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')]));
        let text = String::from_utf8(table.delimited(&dialect)).unwrap();
        match spot.random.percent(30) {
            true => spot.file(
                ".txt",
                Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes)),
                &[],
            ),
            false => spot.file(".txt", text, &[]),
        }
    })
    .run(1);
}

#[test]
fn in_each_compression() {
    for codec in ["gzip", "zstd", "bzip2", "xz"] {
        let put = |table: &Table, spot: &mut Spot| {
            let members = table.csv().chunks(1500).flat_map(|piece| pack(codec, piece)).collect::<Vec<_>>();
            spot.file(".csv", members, &[])
        };
        Hunt { sizes: &[30], lacks: &[Big, Ratio, Flag, Day, Stamp, Tags, Home], ..Hunt::of(&put) }.run(1);
    }
}

#[test]
fn in_json_lines() {
    Hunt::of(&|table, spot| spot.file(".jsonl", table.objects().join("\n"), &[])).run(1);
}

#[test]
fn in_a_json_document() {
    let document = |table: &Table| format!(r#"{{"page": 1, "data": {{"items": [{}]}}}}"#, table.objects().join(", "));
    Hunt::of(&|table, spot| spot.file(".json", document(table), &["record=data.items"])).run(1);
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}

#[test]
fn in_xml() {
    let put = |table: &Table, spot: &mut Spot| {
        let element =
            |(name, cell): (String, &Option<String>)| Some(format!("<{name}>{}</{name}>", escaped(cell.as_ref()?)));
        let elements = |row| String::from_iter(table.names().into_iter().zip(row).filter_map(element));
        let rows = String::from_iter(table.rows.iter().map(|row| format!("<row>{}</row>\n", elements(row))));
        spot.file(".xml", format!("<rows>{rows}</rows>"), &[])
    };
    Hunt::of(&put).lacking(&NESTED).run(1);
}

/// A file with one line for each row, in which NULL is this word.
fn lines(table: &Table, null: &str, line: impl Fn(Vec<String>) -> String) -> String {
    table.texts(null).into_iter().map(|cells| line(cells) + "\n").collect()
}

#[test]
fn in_hive_and_hadoop_text() {
    for (format, separator, null) in [("format=hive", "\x01", "\\N"), ("format=hadoop", "\t", "")] {
        let put = |table: &Table, spot: &mut Spot| {
            let names = format!("names={}", table.names().join(","));
            spot.file("", lines(table, null, |cells| cells.join(separator)), &[format, &names])
        };
        Hunt::of(&put).lacking(&UNQUOTED).run(1);
    }
}

#[test]
fn in_fixed_widths() {
    let put = |table: &Table, spot: &mut Spot| {
        let text = lines(table, "", |cells| cells.iter().map(|cell| format!("{cell:27}")).collect());
        spot.file(".dat", text, &[&format!("layout={}:27", table.names().join(":27,")), "widths=characters"])
    };
    Hunt::of(&put).lacking(&UNQUOTED).run(1);
}

#[test]
fn in_a_log() {
    let put = |table: &Table, spot: &mut Spot| {
        let pattern = String::from_iter(table.names().iter().map(|name| format!(r"\[(?<{name}>[^\]]*)\]")));
        spot.file(".log", lines(table, "", |cells| format!("[{}]", cells.join("]["))), &[&format!("pattern={pattern}")])
    };
    Hunt::of(&put).lacking(&UNQUOTED).run(1);
}

/// `batch` in pieces of one size.
fn pieces(batch: &RecordBatch, spot: &mut Spot) -> Vec<RecordBatch> {
    let (size, count) = (spot.random.pick(&[7, 64, 1000]), batch.num_rows());
    (0..count).step_by(size).map(|start| batch.slice(start, size.min(count - start))).collect()
}

#[test]
fn in_arrow_files_and_streams() {
    Hunt::of(&|table, spot| {
        let text = spot.random.pick(&["Dictionary(Int16, Utf8)", "Utf8View", "LargeUtf8"]).parse().unwrap();
        let recast = |array: &ArrayRef| match array.data_type() {
            DataType::Utf8 => arrow::compute::cast(array, &text).unwrap(),
            _ => array.clone(),
        };
        let batch = tables::table(table.names().into_iter().zip(table.batch().columns().iter().map(recast)));
        let codec = spot.random.pick(&[None, Some(CompressionType::LZ4_FRAME), Some(CompressionType::ZSTD)]);
        let (options, pieces) = (IpcWriteOptions::default().try_with_compression(codec).unwrap(), pieces(&batch, spot));
        let bytes = if spot.random.percent(50) {
            let mut writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
            pieces.iter().for_each(|piece| writer.write(piece).unwrap());
            writer.into_inner()
        } else {
            let mut writer = StreamWriter::try_new_with_options(Vec::new(), &batch.schema(), options).unwrap();
            pieces.iter().for_each(|piece| writer.write(piece).unwrap());
            writer.into_inner()
        };
        spot.file("", bytes.unwrap(), &[])
    })
    .run(1);
}

#[test]
fn in_orc() {
    let put = |table: &Table, spot: &mut Spot| {
        // The library writes no decimals.
        let recast = |(name, array): (String, &ArrayRef)| match array.data_type() {
            DataType::Decimal128(..) => (name, tables::typed("Float64", table.cells(Amount))),
            _ => (name, array.clone()),
        };
        let whole = table.batch();
        let arrays = table.names().into_iter().zip(whole.columns()).map(recast);
        let (batch, mut bytes) = (tables::table(arrays), Vec::new());
        let mut writer = orc_rust::ArrowWriterBuilder::new(&mut bytes, batch.schema()).try_build().unwrap();
        for piece in pieces(&batch, spot) {
            writer.write(&piece).and_then(|()| writer.flush_stripe()).unwrap();
        }
        writer.close().unwrap();
        spot.file(".orc", bytes, &[])
    };
    Hunt::of(&put).lacking(&NESTED).run(1);
}

/// A number in Avro.
fn long(number: i64) -> Vec<u8> {
    let (mut rest, mut bytes) = (((number << 1) ^ (number >> 63)) as u64, Vec::new());
    while rest > 0x7f {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

fn sized(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(bytes.as_ref().len() as i64), bytes.as_ref()].concat()
}

/// A column's type in Avro.
fn avro_type(column: Column) -> Value {
    match column {
        Id | Big => json!("long"),
        Units => json!("int"),
        Amount => json!({"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}),
        Ratio => json!("double"),
        Flag => json!("boolean"),
        Day => json!({"type": "int", "logicalType": "date"}),
        Stamp => json!({"type": "long", "logicalType": "local-timestamp-micros"}),
        Region | Word | Note => json!("string"),
        Tags => json!({"type": "array", "items": "long"}),
        Home => {
            let fields = json!([{"name": "city", "type": "string"}, {"name": "zip", "type": ["null", "long"]}]);
            json!({"type": "record", "name": "home", "fields": fields})
        }
    }
}

/// The bytes of a value that is `text`, and stands in this `row` of `array`.
fn avro_value(column: Column, text: &str, array: &ArrayRef, row: usize) -> Vec<u8> {
    let nested = || serde_json::from_str::<Value>(text).unwrap();
    match column {
        Id | Big | Units => long(text.parse().unwrap()),
        Amount => sized((array.as_primitive::<Decimal128Type>().value(row) as i32).to_be_bytes()),
        Ratio => text.parse::<f64>().unwrap().to_le_bytes().into(),
        Flag => vec![u8::from(text == "true")],
        Day => long(array.as_primitive::<Date32Type>().value(row).into()),
        Stamp => long(array.as_primitive::<TimestampMicrosecondType>().value(row)),
        Region | Word | Note => sized(text),
        Tags => {
            let block = |tag: &Value| [long(1), long(tag.as_i64().unwrap())].concat();
            nested().as_array().unwrap().iter().flat_map(block).chain(long(0)).collect()
        }
        Home => {
            let zip = nested()["zip"].as_i64().map_or(long(0), |zip| [long(1), long(zip)].concat());
            [sized(nested()["city"].as_str().unwrap()), zip].concat()
        }
    }
}

#[test]
fn in_avro() {
    Hunt::of(&|table, spot| {
        let (batch, marker, codec) = (table.batch(), b"marker of blocks", spot.random.pick(&["null", "zstandard"]));
        let fields = table.columns.iter().map(|&own| json!({"name": own.name(), "type": ["null", avro_type(own)]}));
        let schema = json!({"type": "record", "name": "row", "fields": Vec::from_iter(fields)}).to_string();
        let header = ["avro.schema", &schema, "avro.codec", codec].map(sized).concat();
        let mut bytes = [b"Obj\x01", &long(2)[..], &header, &long(0), marker].concat();
        let cell = |row: usize, at: usize| match &table.rows[row][at] {
            Some(text) => [long(1), avro_value(table.columns[at], text, batch.column(at), row)].concat(),
            None => long(0),
        };
        for rows in Vec::from_iter(0..table.rows.len()).chunks(spot.random.pick(&[1, 17, 1000])) {
            let block =
                Vec::from_iter(rows.iter().flat_map(|&row| (0..table.columns.len()).flat_map(move |at| cell(row, at))));
            let block = if codec == "null" { block } else { pack("zstd", &block) };
            bytes.extend([&long(rows.len() as i64)[..], &sized(block), marker].concat());
        }
        spot.file(".avro", bytes, &[])
    })
    .run(1);
}
