//! The names and formats of a table's files, which follow those of its input.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use tieout_model::{Data, Input, names};

use super::text::encoding_of;
use crate::table::{Prepared, safe, table_name};

/// How a file is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    /// With the delimiter, the quote and the encoding of the input.
    Delimited,
    /// As a file with this ending is.
    Like(&'static str),
}

/// One file of a table's sample.
pub struct Part {
    /// From the sample's folder.
    pub path: String,
    pub way: Way,
    /// The rows that go in it.
    pub positions: Range<u64>,
    /// The columns that do: all but those that its folders are named for.
    pub columns: Vec<usize>,
}

/// Where a table's sample goes.
pub struct Layout {
    /// Its file or folder, from the sample's own.
    pub name: String,
    pub is_folder: bool,
    pub parts: Vec<Part>,
}

/// The name and the way of writing for the sample of a file, which is at `path` if it is local.
fn written_as(name: &str, path: &Path, input: &Input) -> (String, Way) {
    let ending = |name: &str| name.rsplit_once('.').map_or(String::new(), |parts| parts.1.to_lowercase());
    let is_packed = tieout_files::is_packed(&ending(name));
    let unpacked = name.rsplit_once('.').filter(|_| is_packed).map_or(name, |parts| parts.0);
    let kept = if matches!(&*ending(name), "gz" | "zst") { name } else { unpacked }.to_owned();
    let is_list = || {
        let bytes = File::open(path).map(|file| std::io::BufReader::new(file).bytes().map_while(Result::ok));
        bytes.is_ok_and(|mut bytes| bytes.find(|byte| byte.is_ascii_graphic()) == Some(b'['))
    };
    let (folder, stem) = (name.rfind('/').map_or("", |at| &name[..=at]), table_name(name));
    match &*input.format {
        "csv" => (kept, Way::Delimited),
        "json" if input.read.contains_key("record") => (format!("{folder}{stem}.jsonl"), Way::Like("jsonl")),
        "json" => (kept, Way::Like(if !is_packed && is_list() { "json" } else { "jsonl" })),
        "parquet" => (unpacked.to_owned(), Way::Like("parquet")),
        "xlsx" => (format!("{folder}{stem}.xlsx"), Way::Like("xlsx")),
        _ => (format!("{folder}{stem}.parquet"), Way::Like("parquet")),
    }
}

impl Layout {
    /// The layout of a table that has been scanned to its end.
    pub fn of(prepared: &Prepared) -> Self {
        let (table, all) = (&prepared.table, Vec::from_iter(0..prepared.source.names.len()));
        let (input, location) = (table.dataset.input(), Path::new(&table.data.location));
        let files = if input.format == "delta" { Vec::new() } else { table.dataset.files() };
        let whole = |(path, way): (String, Way)| Part { path, way, positions: 0..u64::MAX, columns: all.clone() };
        let made_up = |stem: &str| {
            let ending =
                if input.format == "json" { "jsonl" } else { input.format.split(',').next().unwrap_or_default() };
            written_as(&format!("{stem}.{ending}"), Path::new(""), &input)
        };
        let Some(file) = table.file.as_ref().filter(|_| !files.is_empty()) else {
            let own = table.file.as_ref().filter(|_| input.format != "delta");
            let part =
                whole(own.map_or_else(|| made_up(&safe(&table.name)), |file| written_as(file, location, &input)));
            return Self { name: part.path.clone(), is_folder: false, parts: vec![part] };
        };
        let part = |(name, positions): (String, Range<u64>)| {
            let folders = name.split('/').rev().skip(1);
            let named = folders.filter_map(|folder| {
                names::find(folder.split_once('=')?.0, prepared.source.names.iter().map(String::as_str))
            });
            let named: Vec<usize> = named.collect();
            let is_plain = Path::new(&name).components().all(|step| matches!(step, std::path::Component::Normal(_)));
            let (path, way) = written_as(&format!("{file}/{name}"), &location.join(&name), &input);
            let columns = all.iter().copied().filter(|column| !named.contains(column)).collect();
            // The name of a folder must not show a hidden value.
            (is_plain && !named.iter().any(|column| prepared.hidden.contains(column))).then_some(Part {
                path,
                way,
                positions,
                columns,
            })
        };
        let parts: Option<Vec<Part>> = files.into_iter().map(part).collect();
        let parts = parts.unwrap_or_else(|| vec![whole(made_up(&format!("{file}/part-0")))]);
        Self { name: file.clone(), is_folder: true, parts }
    }

    /// Its files in the folder `out`, with the options by which they read as the table did.
    pub fn data(&self, table: &Prepared, out: &Path) -> Data {
        let (mut data, given) = (Data::from(&*out.join(&self.name)), table.source.dataset.options());
        if self.parts.iter().all(|part| part.way == Way::Delimited) {
            data.read = given.clone();
            (data.read.skip, data.read.footer) = (None, 0);
            data.read.encoding.take_if(|_| encoding_of(&table.source.dataset.input()) == encoding_rs::UTF_8);
        }
        data.read.timezone.clone_from(&given.timezone);
        data
    }
}
