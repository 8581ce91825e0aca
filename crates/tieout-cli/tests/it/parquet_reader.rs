//! The quick reader of Parquet columns against the Parquet library's own.

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::{cast, concat};
use arrow::datatypes::DataType;
use tieout::Data;
use tieout::dataset::{RowSet, ScanRequest, collect};

use crate::support::{Random, Sandbox, any_session, by_id, fates, for_seeds, tables};

/// An Arrow type, with a way to make its text from random bits.
type Type = (&'static str, fn(u64) -> String);

const TYPES: [Type; 24] = [
    ("Boolean", |bits| (bits % 2 == 0).to_string()),
    ("Int8", |bits| (bits as i8).to_string()),
    ("Int16", |bits| (bits as i16).to_string()),
    ("Int32", |bits| (bits as i32).to_string()),
    ("Int64", |bits| (bits as i64).to_string()),
    // Small values, which a reader may keep in a narrower type, and rarely one that is not.
    ("Int64", |bits| (bits as i64 >> if bits % 500 == 0 { 20 } else { 56 }).to_string()),
    ("UInt8", |bits| (bits as u8).to_string()),
    ("UInt16", |bits| (bits as u16).to_string()),
    ("UInt32", |bits| (bits as u32).to_string()),
    ("UInt64", |bits| bits.to_string()),
    ("Float16", |bits| (bits as i8).to_string()),
    ("Float32", |bits| format!("{:e}", f32::from_bits(bits as u32))),
    ("Float64", |bits| format!("{:e}", f64::from_bits(bits))),
    ("Decimal128(9, 2)", |bits| format!("{}.25", bits as i16)),
    ("Decimal128(18, 4)", |bits| format!("{}.0625", bits as i32)),
    ("Decimal128(20, 1)", |bits| format!("{}.5", bits as i64)),
    ("Decimal128(38, 10)", |bits| format!("{}.5", bits as i64 >> (bits % 64))),
    ("Decimal256(50, 20)", |bits| format!("{}.5", bits as i64)),
    ("Date32", |bits| format!("{}-02-28", 1000 + bits % 9000)),
    ("Timestamp(Millisecond, None)", |bits| format!("{}-02-28 01:02:03.456", 1000 + bits % 9000)),
    ("Timestamp(Nanosecond, None)", |bits| format!("1969-12-31 23:59:59.{:09}", bits % 1_000_000_000)),
    ("Time64(Microsecond)", |bits| format!("12:00:00.{:06}", bits % 1_000_000)),
    ("Utf8", |bits| format!("{bits:x}é").repeat((bits % 4) as usize)),
    ("Binary", |bits| bits.to_string()[..(bits % 5) as usize].to_owned()),
];

fn any_column(rows: usize, random: &mut Random) -> ArrayRef {
    let ((name, make), variety) = (random.pick(&TYPES), random.pick(&[1, 2, 9, 256, 257, 5_000, 1 << 40]));
    let (nulls, run) = (random.pick(&[0, 0, 1, 50, 99, 100]), random.pick(&[1, 1, 12, 300]));
    let mut texts = Vec::new();
    while texts.len() < rows {
        let text = (!random.percent(nulls)).then(|| make(Random::new(random.below(variety) as u64).bits()));
        texts.extend(std::iter::repeat_n(text, 1 + random.below(run)));
    }
    tables::typed(name, texts.into_iter().take(rows))
}

#[test]
fn a_footer_whose_total_is_left_at_zero() {
    let sandbox = Sandbox::new();
    let columns =
        [("id", tables::typed("Int64", [Some("1"), Some("2")])), ("v", tables::typed("Boolean", [Some("true"), None]))];
    let sound = sandbox.save("sound.parquet", &tables::table(columns));
    let mut bytes = sandbox.read("sound.parquet");
    // In Thrift: the total of 2 rows, and the start of a list of one row group.
    let total = bytes.windows(4).position(|window| window == [0x16, 4, 0x19, 0x1c]).unwrap();
    bytes[total + 1] = 0;
    assert_eq!(fates(&by_id(&sound, &sandbox.write("zero.parquet", bytes))), [2, 0, 0, 0]);
}

#[test]
fn any_file_reads_as_the_parquet_library_reads_it() {
    for_seeds(250, |random, sandbox| {
        let rows = random.pick(&[1, 9, 300, 3_000, 3_000]);
        let written: RecordBatch = tables::table((0..6).map(|index| (format!("c{index}"), any_column(rows, random))));
        let path = sandbox.write("any.parquet", tables::parquet(&written, tables::any_properties(random)));
        let expected = tables::read_parquet(&path);

        let (session, share) = (any_session(random), random.pick(&[100, 100, 30, 10, 1]));
        let wanted: Vec<u64> = (0..rows as u64).filter(|&row| row == 0 || random.percent(share)).collect();
        let (dataset, set) = (session.open(&Data::from(&*path)).unwrap(), RowSet::of(&wanted));
        let all = ScanRequest::all(&*dataset, &session.context);
        let batches = collect(&*dataset, if share == 100 { all } else { all.only(&set) }).unwrap();
        assert_eq!(batches.iter().flat_map(|batch| batch.positions.iter()).collect::<Vec<_>>(), wanted);
        let wanted = arrow::array::UInt64Array::from(wanted);
        for (index, column) in expected.columns().iter().enumerate() {
            let pieces: Vec<_> =
                batches.iter().map(|batch| cast(&batch.columns[index], column.data_type()).unwrap()).collect();
            let found = concat(&pieces.iter().map(|piece| &**piece).collect::<Vec<_>>()).unwrap();
            assert_eq!(found.to_data(), arrow::compute::take(column, &wanted, None).unwrap().to_data());
        }
    });
}

#[test]
fn files_that_were_joined_end_to_end_are_refused() {
    for_seeds(12, |random, sandbox| {
        let table = tables::table([("id", tables::typed("Int64", (0..100).map(|id| Some(id.to_string()))))]);
        let [whole, empty] =
            [100, 0].map(|rows| tables::parquet(&table.slice(0, rows), tables::any_properties(random)));
        sandbox.write("one.parquet", &whole);
        for last in [&whole, &empty] {
            sandbox.write("two.parquet", [&whole[..], last].concat());
            let run = sandbox.run("tieout diff one.parquet two.parquet");
            assert!(run.exit == Some(2) && run.stderr.contains("joined end to end"), "{run:?}");
        }
    });
}

#[test]
fn integers_that_count_time_keep_their_unit_at_any_depth() {
    let sandbox = Sandbox::new();
    let save = |name: &str, arrow_type: &str, ticks: i32| {
        let (ticks, to) = (arrow::array::Int32Array::from(vec![ticks]), arrow_type.parse().unwrap());
        let ticks = cast(&ticks, &to).or_else(|_| cast(&cast(&ticks, &DataType::Int64)?, &to)).unwrap();
        let list = cast(&ticks, &DataType::new_large_list(to, true)).unwrap();
        sandbox.save(name, &tables::table([("id", tables::typed("Int64", [Some("1")])), ("v", ticks), ("list", list)]))
    };
    for kind in ["Duration(#)", "Timestamp(#, None)", "Time32(#)"] {
        let source = save("s.parquet", &kind.replace('#', "Second"), 1);
        for (millis, changed) in [(1000, 0), (1, 1)] {
            let diff = by_id(&source, &save("t.parquet", &kind.replace('#', "Millisecond"), millis));
            assert_eq!([1, 2].map(|column| diff.columns[column].changed), [changed; 2], "{kind}");
        }
    }
}

#[test]
fn the_batches_of_one_large_row_group_can_be_read_in_any_order() {
    for_seeds(20, |random, sandbox| {
        let written = tables::table((0..9).map(|index| (format!("c{index}"), any_column(1000, random))));
        let (path, mut session) = (sandbox.save("one.parquet", &written), tieout::Session::default());
        (session.context.threads, session.context.batch_rows) = (4, 64);
        let (dataset, expected) = (session.open(&Data::from(&*path)).unwrap(), tables::read_parquet(&path));
        let scan = dataset.scan(ScanRequest::all(&*dataset, &session.context)).unwrap();
        let mut parts: Vec<_> = std::iter::from_fn(|| scan.next_part()).collect();
        assert_eq!(parts.len(), 16);
        while !parts.is_empty() {
            let mut part = parts.swap_remove(random.below(parts.len()));
            let (batch, start) = (part.batches.next().unwrap().unwrap(), 64 * part.number);
            assert_eq!(batch.positions.span(), start as u64..(start as u64 + 64).min(1000));
            for (found, all) in batch.columns.iter().zip(expected.columns()) {
                assert_eq!(cast(found, all.data_type()).unwrap().to_data(), all.slice(start, batch.len()).to_data());
            }
        }
    });
}

#[test]
fn the_first_page_says_how_many_rows_are_unpacked_at_once() {
    let (sandbox, rows) =
        (Sandbox::new(), tables::table([("n", tables::typed("Int64", (0..1000).map(|n| Some(n.to_string()))))]));
    for (has_dictionary, in_page) in [(true, 100), (false, 1000)] {
        let pages = parquet::file::properties::WriterProperties::builder().set_dictionary_enabled(has_dictionary);
        let properties = pages.set_write_batch_size(100).set_data_page_row_count_limit(in_page).build();
        let path = sandbox.write("t.parquet", tables::parquet(&rows, properties));
        assert_eq!(
            tieout::Session::default().open(&Data::from(&*path)).unwrap().rows_unpacked_at_once(),
            in_page as u64
        );
    }
}
