//! What every reader must do with any bytes: give rows or an error, and the same however it is scanned.

use tieout_base::{Cell, ReadOptions, Result, Settings};
use tieout_dataset::{Context, Dataset, RowSet, ScanRequest, in_order};
use tieout_files::{Backing, Source, open_source};
use tieout_values::show;

/// A few bytes of Parquet can stand for any number of rows.
const MOST_CELLS: usize = 20_000;

struct InMemory(Vec<u8>);

impl Backing for InMemory {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn check_unchanged(&self) -> Result<()> {
        Ok(())
    }
}

/// The reading options on the first line of `input`, with tabs between them, and the rest.
pub fn split_options(input: &[u8]) -> (ReadOptions, &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let mut options = ReadOptions::default();
    for option in String::from_utf8_lossy(parts.next().unwrap_or_default()).split('\t') {
        // One that is misspelt leaves the others in force.
        let _ = options.set(option);
    }
    (options, parts.next().unwrap_or_default())
}

/// Checks a line of options and the text after it. It is read in the first of `formats` unless they name another.
pub fn check_text(formats: &[&str], input: &[u8]) {
    let (mut options, text) = split_options(input);
    let formats: Vec<_> = formats.iter().map(|format| format.parse().expect("a format")).collect();
    options.format = options.format.filter(|format| formats.contains(format)).or(Some(formats[0]));
    check(text, &options);
}

/// Lets a library's panic unwind. tieout must catch it and report a damaged file, or the run ends as with any other.
pub fn spare_libraries() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !["/parquet-", "/arrow-", "/bytes-", "/lzokay-"].iter().any(|library| file.contains(library)) {
            abort(panic);
        }
    }));
}

/// Checks the bytes of a file in a binary `format`.
pub fn check_binary(format: &str, bytes: &[u8]) {
    let mut options = ReadOptions::default();
    options.format = Some(format.parse().expect("a format"));
    check(bytes, &options);
}

/// Panics if the rows of `bytes` depend on the size of a batch, or if the reader blames itself.
pub fn check(bytes: &[u8], options: &ReadOptions) {
    let results = [1, 4096].map(|batch_rows| read(bytes, options, batch_rows));
    for error in results.iter().filter_map(|result| result.as_ref().err()) {
        let message = &error.detail().message;
        assert!(!message.starts_with("internal error") && !message.starts_with("the file changed"), "{error}");
    }
    match results {
        [Ok(None), _] | [_, Ok(None)] | [Err(_), Err(_)] => {}
        [small, large] => assert_eq!(small, large),
    }
}

/// Each row's position and cells.
type Rows = Vec<(u64, Vec<Cell>)>;

/// All the rows, unless they are very many. Some are read a second time by their positions.
fn read(bytes: &[u8], options: &ReadOptions, batch_rows: usize) -> Result<Option<Rows>> {
    let mut settings = Settings::default();
    (settings.threads, settings.memory_limit) = (Some(1), Some(1 << 30));
    let mut context = Context::new(&settings);
    context.batch_rows = batch_rows;
    let dataset = open_source(Source::new("input", bytes.len() as u64, InMemory(bytes.to_vec())), options, &context)?;
    let request = ScanRequest::all(&*dataset, &context);
    let Some(rows) = scan(&*dataset, request.clone())? else { return Ok(None) };
    assert!(rows.is_sorted_by(|a, b| a.0 < b.0), "positions rise");
    let some: Rows = rows.iter().skip(1).step_by(3).cloned().collect();
    let positions: Vec<u64> = some.iter().map(|row| row.0).collect();
    assert!(positions.iter().map(|&position| dataset.place(position).line).is_sorted(), "lines rise");
    assert_eq!(scan(&*dataset, request.only(&RowSet::of(&positions))), Ok(Some(some)));
    Ok(Some(rows))
}

fn scan(dataset: &dyn Dataset, request: ScanRequest) -> Result<Option<Rows>> {
    let (fields, mut rows) = (dataset.schema().fields(), Rows::new());
    let most = MOST_CELLS / (fields.len() + 1);
    in_order(dataset, request, |batch| {
        for (row, position) in batch.positions.iter().enumerate().take(most + 1) {
            let cells = batch.columns.iter().zip(fields).map(|(column, field)| show(column, row, field));
            rows.push((position, cells.collect()));
        }
        Ok(rows.len() <= most)
    })?;
    Ok((rows.len() <= most).then_some(rows))
}
