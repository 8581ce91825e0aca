//! Where each table goes, and what its format can hold.

use std::ops::Range;
use std::path::{Path, PathBuf};

use tieout_dataset::Context;
use tieout_model::words::count;
use tieout_model::{Error, Result, RuleSource};

/// What in `--out` stands for a table's name.
const TABLE: &str = "{table}";
const MOST_ROWS: u64 = 1_000_000_000_000;

/// A family of formats.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Layout {
    Parquet,
    Json,
    Delimited,
    Sheet,
}

impl Layout {
    /// The writer refuses a name that gives none.
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit('.').next() {
            Some("csv" | "tsv") => Layout::Delimited,
            Some("json" | "jsonl" | "ndjson") => Layout::Json,
            Some("xlsx") => Layout::Sheet,
            _ => Layout::Parquet,
        }
    }

    /// Whether it holds objects and lists, and tells empty text from NULL.
    pub fn nests(self) -> bool {
        matches!(self, Layout::Parquet | Layout::Json)
    }
}

/// The name of a file without its folder and its extensions.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(path);
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

/// The name of a model's table: `orders`, for `orders-rules.yml` and for `schema.yml#orders`.
pub fn table_name(model: &RuleSource) -> String {
    let RuleSource::File(path) = model else { return "data".to_owned() };
    let (path, table) = RuleSource::split(path);
    let path = path.to_string_lossy();
    let bare =
        ["-rules", "_rules"].iter().find_map(|end| stem(&path).strip_suffix(end)).filter(|bare| !bare.is_empty());
    table.or(bare).unwrap_or(stem(&path)).to_owned()
}

/// The file of the table with this `name`, which may be one of `several`.
pub fn file_of(out: &Path, name: &str, several: bool) -> Result<PathBuf> {
    let written = out.to_string_lossy();
    let is_folder =
        out.is_dir() || written.ends_with(['/', std::path::MAIN_SEPARATOR]) || (several && out.extension().is_none());
    if (is_folder || written.contains(TABLE)) && (name.contains(['/', '\\']) || name.starts_with('.')) {
        return Err(
            Error::new(format!("the table `{name}` cannot give a file its name")).help("name the file in --out")
        );
    }
    let path = if written.contains(TABLE) { PathBuf::from(written.replace(TABLE, name)) } else { out.to_owned() };
    match is_folder {
        true => Ok(path.join(format!("{name}.parquet"))),
        false if several && !written.contains(TABLE) => Err(Error::new("several tables cannot go to one file")
            .help(format!("give --out a folder, or a name like 'data/{TABLE}.csv'"))),
        false => Ok(path),
    }
}

/// How a table's rows are divided. It goes by nothing but the model, so that the file is the same on every machine.
pub struct Volume {
    rows: u64,
    batch_rows: u64,
    /// About how many bytes a part takes.
    bytes: u64,
}

impl Volume {
    const BATCHES: u64 = 8;

    /// For so many rows of about so many bytes each.
    pub fn new(rows: u64, bytes: u64, layout: Layout) -> Result<Self> {
        if rows > MOST_ROWS || (layout == Layout::Sheet && rows >= 1 << 20) {
            let most = count(if layout == Layout::Sheet { (1 << 20) - 1 } else { MOST_ROWS });
            return Err(Error::new(format!("a file of this format gets at most {most} rows"))
                .help("ask for fewer, or write .parquet"));
        }
        if bytes > 64 << 20 {
            return Err(
                Error::new("one row would take over 64 MB").help("give its lists and texts a lower `max_length`")
            );
        }
        let batch_rows = ((4 << 20) / bytes.max(1)).clamp(1, 16_384);
        Ok(Self { rows, batch_rows, bytes: Self::BATCHES * batch_rows * bytes.max(1) })
    }

    pub fn parts(&self) -> usize {
        self.rows.div_ceil(Self::BATCHES * self.batch_rows).max(1) as usize
    }

    /// The numbers of the rows of each batch of a part.
    pub fn batches(&self, part: usize) -> impl Iterator<Item = Range<u64>> {
        let starts = (0..Self::BATCHES).map(move |batch| (part as u64 * Self::BATCHES + batch) * self.batch_rows);
        starts.take_while(|&start| start < self.rows).map(|start| start..self.rows.min(start + self.batch_rows))
    }

    /// `context` with as many threads as the memory has room for, at the start of the work.
    pub fn context(&self, is_serial: bool, context: &Context) -> Context {
        let mut own = context.clone();
        own.threads =
            if is_serial { 1 } else { context.threads.min(context.memory_limit / (4 * self.bytes as usize)).max(1) };
        own.progress().begin("generating", self.rows);
        own
    }
}
