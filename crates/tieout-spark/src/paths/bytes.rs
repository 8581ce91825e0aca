//! The bytes of files, which Spark's SQL gives in two ways.
//!
//! A task that reads a file whole needs six times its size. So a larger one is read as lines of text, which are joined
//! again: Spark does not look at what is in a line.

use std::sync::Arc;

use arrow::array::AsArray;
use percent_encoding::percent_decode_str;
use tieout_model::Result;
use tieout_sql::spark::text;

use super::Path;
use super::listing::{File, Listing};
use crate::client::{BYTES, Cluster, Files};

/// A file of up to so many bytes is read whole.
const WHOLE: u64 = 16 << 20;
/// The end of a line. Each page of Parquet starts with the first, and compressed data has it once in 65,536 bytes. For
/// other files it is the second, which ORC has in the footer of each stripe.
const LINE_ENDS: [&str; 2] = ["\u{15}\0", "\u{8}"];
/// The footer of a larger file must start within so many bytes of its end.
const REACH: u64 = 12 << 20;
/// With these, a task holds the last few splits of one file at a time.
const SETTINGS: [(&str, &str); 3] = [
    ("spark.sql.files.maxPartitionBytes", "8m"),
    ("spark.sql.files.maxPartitionNum", "2000"),
    ("spark.sql.execution.useObjectHashAggregateExec", "false"),
];
/// Parquet says how long its footer is. That of ORC is a small part of the file.
const TAIL: &str = "substring(content, -CAST(least(length(content), IF(substring(content, -4) = X'50415231', \
    8 + CAST(conv(hex(concat(substring(content, -5, 1), substring(content, -6, 1), substring(content, -7, 1), \
    substring(content, -8, 1))), 16, 10) AS BIGINT), 65536 + length DIV 4096)) AS INT))";

/// Which bytes of each file are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Its end, in one piece.
    Footer,
    /// All, in pieces that come in order.
    All,
}

/// Gives `take` a `part` of each of `files`, with its [`File::name`].
pub fn read(
    Path { cluster, context, .. }: Path,
    listing: &Listing,
    (files, part): (&[&File], Part),
    mut take: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let (small, large): (Vec<&File>, Vec<&File>) = files.iter().partition(|file| file.bytes <= WHOLE);
    let source =
        |format, files: &[&File]| Files::new(format, files.iter().map(|file| listing.path_of(file))).recursive();
    let mut pour = |cluster: &Arc<Cluster>, query: String, is_escaped: bool| {
        for batch in cluster.query_quietly(&query, context)? {
            let batch = batch?;
            for (path, piece) in batch.column(0).as_string::<i32>().iter().zip(batch.column(1).as_binary::<i32>()) {
                let path = path.unwrap_or_default();
                let path = if is_escaped { percent_decode_str(path).decode_utf8_lossy() } else { path.into() };
                take(&listing.name_of(&path)?, piece.unwrap_or_default())?;
            }
        }
        Ok::<_, tieout_model::Error>(())
    };
    if !small.is_empty() {
        let view = cluster.read(source(BYTES, &small), context)?;
        pour(cluster, format!("SELECT path, {} FROM {view}", if part == Part::All { "content" } else { TAIL }), false)?;
    }
    if large.is_empty() {
        return Ok(());
    }
    let line_end = LINE_ENDS[usize::from(!listing.path_of(large[0]).ends_with(".parquet"))];
    let (cluster, end) = (cluster.beside(&SETTINGS, context)?, text(line_end));
    let view = cluster.read_lines(source("text", &large).option("lineSep", line_end), context)?;
    let lines = |only: &str| {
        let place = "file.file_block_start AS split, monotonically_increasing_id() AS line";
        format!("(SELECT file.file_path AS path, file.file_size AS length, {place}, value FROM {view}{only})")
    };
    let query = match part {
        Part::All => {
            // The first line of a file is the only one that no line end comes before.
            let first = "row_number() OVER (PARTITION BY path ORDER BY split, line) = 1";
            let piece = format!("CAST(concat(IF({first}, '', {end}), value) AS BINARY)");
            format!("SELECT path, {piece} FROM {} ORDER BY path, split, line", lines(""))
        }
        Part::Footer => {
            let last = format!(" WHERE file.file_block_start + file.file_block_length > file.file_size - {REACH}");
            let values = "transform(sort_array(collect_list(struct(split, line, value))), own -> own.value)";
            let joined = format!("CAST(concat_ws({end}, {values}) AS BINARY) AS content");
            format!(
                "SELECT path, {TAIL} FROM (SELECT path, length, {joined} FROM {} GROUP BY path, length)",
                lines(&last)
            )
        }
    };
    pour(&cluster, query, true)
}
