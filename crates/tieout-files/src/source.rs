//! The bytes of one file, which many threads read at once.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::time::SystemTime;

use tieout_dataset::Context;
use tieout_dataset::storage::{Scratch, read_at};
use tieout_model::{Error, Result};

/// An open file. What can be read only once, such as a pipe, has been copied to a temporary file.
#[derive(Debug)]
pub struct Source {
    name: String,
    file: File,
    length: u64,
    modified: Option<SystemTime>,
}

impl Source {
    /// Opens a path, or standard input for `-`.
    pub fn open(location: &str, context: &Context) -> Result<Self> {
        if location == "-" {
            return Self::copy("standard input", io::stdin().lock(), context);
        }
        let cannot_open = |error: io::Error| {
            let help = match error.kind() {
                io::ErrorKind::NotFound => "check the path; it starts from the current folder",
                _ => "check that you may read the file",
            };
            Error::new(format!("cannot open {location}: {error}")).in_file(location).help(help)
        };
        let file = File::open(location).map_err(cannot_open)?;
        match file.metadata().map_err(cannot_open)? {
            kind if kind.is_dir() => {
                Err(Error::new(format!("{location} is a folder")).in_file(location).help("name one file inside it"))
            }
            kind if kind.is_file() => Self::of(location, file),
            _ => Self::copy(location, file, context),
        }
    }

    /// A source of what has been written to `file`.
    pub fn of(name: &str, file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(|error| cannot_read(name, &error))?;
        Ok(Self { name: name.to_owned(), length: metadata.len(), modified: metadata.modified().ok(), file })
    }

    fn copy(name: &str, mut stream: impl Read, context: &Context) -> Result<Self> {
        let (scratch, mut buffer) = (Scratch::new()?, vec![0; 1 << 18]);
        loop {
            context.check()?;
            match stream.read(&mut buffer) {
                Ok(0) => return Self::of(name, scratch.into_file()),
                Ok(length) => scratch.append(&buffer[..length]).map(drop)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(cannot_read(name, &error)),
            }
        }
    }

    /// Its name as the user gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many bytes it has.
    pub fn len(&self) -> u64 {
        self.length
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// The bytes in `range`.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.end > self.length || range.start > range.end {
            return Err(Error::new("the file ends before its data does")
                .in_file(&self.name)
                .help("it was probably cut off; copy or export it again"));
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        match read_at(&self.file, range.start, &mut bytes) {
            Ok(()) => Ok(bytes),
            Err(error) => self.check_unchanged().and(Err(cannot_read(&self.name, &error))),
        }
    }

    /// An error if the file was written to since it was opened. Readers call this after they have read.
    pub fn check_unchanged(&self) -> Result<()> {
        let now = self.file.metadata().map_err(|error| cannot_read(&self.name, &error))?;
        if now.len() == self.length && now.modified().ok() == self.modified {
            return Ok(());
        }
        Err(Error::new("the file changed while it was being read")
            .in_file(&self.name)
            .help("run again once nothing is writing to it"))
    }
}

fn cannot_read(name: &str, error: &io::Error) -> Error {
    Error::new(format!("cannot read {name}: {error}")).in_file(name).help("check the disk or the program that feeds it")
}
