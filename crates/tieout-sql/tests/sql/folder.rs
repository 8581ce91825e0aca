//! A temporary folder of tables, and ways to ask about them.

use std::fs;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::Field;
use tempfile::TempDir;
use tieout_dataset::{Context, Dataset};
use tieout_files::write::TableWriter;
use tieout_model::{Error, ReadOptions, Result, SqlReport, SqlRequest};

/// Each file is a table, named after the file.
pub struct Folder {
    root: TempDir,
    files: Vec<String>,
    pub read: ReadOptions,
    pub mask: Vec<String>,
    pub context: Context,
}

/// A column of a Parquet file.
pub fn column(name: &str, array: impl Array + 'static) -> (Field, ArrayRef) {
    (Field::new(name, array.data_type().clone(), true), Arc::new(array))
}

impl Folder {
    pub fn new() -> Self {
        let mut context = Context::default();
        context.threads = 3;
        Self {
            root: TempDir::new().unwrap(),
            files: Vec::new(),
            read: ReadOptions::default(),
            mask: Vec::new(),
            context,
        }
    }

    /// A folder with the one table `t`.
    pub fn of(csv: &str) -> Self {
        Self::new().csv("t", csv)
    }

    pub fn csv(mut self, table: &str, csv: &str) -> Self {
        self.files.push(format!("{table}.csv"));
        fs::write(self.path(&format!("{table}.csv")), csv).unwrap();
        self
    }

    pub fn parquet(mut self, table: &str, columns: Vec<(Field, ArrayRef)>) -> Self {
        let (file, (fields, arrays)): (_, (_, Vec<_>)) = (format!("{table}.parquet"), columns.into_iter().unzip());
        let mut writer = TableWriter::create(self.path(&file).as_ref(), fields, &self.context).unwrap();
        writer.write(&arrays).unwrap();
        writer.finish().unwrap().commit().unwrap();
        self.files.push(file);
        self
    }

    pub fn reading(mut self, option: &str) -> Self {
        self.read.set(option).unwrap();
        self
    }

    pub fn path(&self, file: &str) -> String {
        self.root.path().join(file).display().to_string()
    }

    pub fn open(&self, file: &str) -> Result<Arc<dyn Dataset>> {
        tieout_files::open(&self.path(file), &self.read, &self.context)
    }

    pub fn run(&self, sql: &str, out: Option<&str>) -> Result<SqlReport> {
        let table = |file: &String| (file.split('.').next().unwrap().to_owned(), self.open(file).unwrap());
        let mut request = SqlRequest::new(sql);
        request.out = out.map(|out| self.path(out).into());
        let tables = self.files.iter().map(table).collect();
        tieout_sql::query(&request, tables, &|file| self.open(file), &self.mask, &self.context)
    }

    /// The rows, or the error with its advice.
    pub fn answer(&self, sql: &str) -> String {
        self.run(sql, None).map_or_else(|error| told(&error), |report| rows_of(&report))
    }

    /// Checks each query's rows, which are written as `1,a; 2,NULL`.
    #[track_caller]
    pub fn gives(&self, cases: &[(&str, &str)]) {
        agree(cases, |sql| self.answer(sql), |answer, expected| answer == expected);
    }

    /// Checks that each query is an error of one line with these words in it.
    #[track_caller]
    pub fn refuses(&self, cases: &[(&str, &str)]) {
        agree(cases, |sql| self.answer(sql), is_refusal);
    }
}

pub fn rows_of(report: &SqlReport) -> String {
    let row = |row: &Vec<Option<String>>| {
        row.iter().map(|cell| cell.as_deref().unwrap_or("NULL")).collect::<Vec<_>>().join(",")
    };
    report.rows.iter().map(row).collect::<Vec<_>>().join("; ")
}

pub fn told(error: &Error) -> String {
    format!("refused: {} | {}", error.detail().message, error.detail().help.as_deref().unwrap_or_default())
}

pub fn is_refusal(answer: &str, words: &str) -> bool {
    let foreign = ["\n", "error:", "Error", "DataFusion", "datafusion"].iter().any(|mark| answer.contains(mark));
    answer.starts_with("refused: ") && answer.contains(words) && !foreign
}

/// Fails with every case that is wrong, rather than with the first.
#[track_caller]
pub fn agree(cases: &[(&str, &str)], answer: impl Fn(&str) -> String, is_right: impl Fn(&str, &str) -> bool) {
    let answers = cases.iter().map(|(sql, expected)| (sql, expected, answer(sql)));
    let wrong = answers.filter(|(_, expected, answer)| !is_right(answer, expected));
    let wrong: String =
        wrong.map(|(sql, expected, answer)| format!("\n{sql}\n  wants {expected}\n  gives {answer}")).collect();
    assert!(wrong.is_empty(), "{wrong}");
}
