//! The bytes of one file, which many threads read at once.

mod packed;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::time::SystemTime;

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::{Scratch, read_at};

use self::packed::{Packed, Ticket};

/// An open file. What can be read only once, such as a pipe, has been copied to a temporary file.
pub struct Source {
    name: String,
    length: u64,
    backing: Box<dyn Backing>,
}

/// Where the bytes of a [`Source`] come from.
pub trait Backing: Send + Sync {
    /// Fills `buffer` from `offset` on. Both ends lie within the source's length.
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// As [`Backing::read`], into a new buffer of `length` bytes.
    fn read_new(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read(offset, &mut bytes).map(|()| bytes)
    }

    /// Whether small reads are cheap, as they are not over a network.
    fn is_local(&self) -> bool {
        false
    }

    /// An error if the bytes that were read so far may not all be of one version.
    fn check_unchanged(&self) -> Result<()>;
}

impl Source {
    /// A source of the `length` bytes of `backing`.
    pub fn new(name: &str, length: u64, backing: impl Backing + 'static) -> Self {
        Self { name: name.to_owned(), length, backing: Box::new(backing) }
    }

    /// Opens a path, or standard input for `-`.
    pub fn open(location: &str, context: &Context) -> Result<Self> {
        if location == "-" {
            return Self::copy("standard input", io::stdin().lock(), context);
        }
        let file = File::open(location).map_err(|error| Self::cannot_open(location, &error))?;
        match file.metadata().map_err(|error| Self::cannot_open(location, &error))? {
            kind if kind.is_dir() => {
                Err(Error::new(format!("{location} is a folder")).in_file(location).help("name one file inside it"))
            }
            kind if kind.is_file() => Self::held(location, file, None),
            _ => Self::copy(location, file, context),
        }
    }

    /// A source of what has been written to `file`. Where there are very many, as for a folder of compressed files,
    /// they share their handles.
    pub fn of(name: &str, file: File) -> Result<Self> {
        let ticket = Ticket::take();
        let is_spare = ticket.is_some();
        let source = Self::held(name, file, ticket)?;
        if is_spare || source.length > Packed::LONGEST {
            return Ok(source);
        }
        Ok(Self::new(name, source.length, Packed::copy(&source)?))
    }

    fn held(name: &str, file: File, ticket: Option<Ticket>) -> Result<Self> {
        let metadata = file.metadata().map_err(|error| Self::cannot_read(&error).in_file(name))?;
        let (length, modified) = (metadata.len(), metadata.modified().ok());
        Ok(Self::new(name, length, Held { file, length, modified, _ticket: ticket }))
    }

    fn copy(name: &str, mut stream: impl Read, context: &Context) -> Result<Self> {
        let (scratch, mut buffer) = (Scratch::new()?, vec![0; 1 << 18]);
        loop {
            context.check()?;
            match stream.read(&mut buffer) {
                Ok(0) => return Self::of(name, scratch.into_file()),
                Ok(length) => scratch.append(&buffer[..length]).map(drop)?,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Self::cannot_read(&error).in_file(name)),
            }
        }
    }

    /// The same under another name.
    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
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

    /// Whether small reads are cheap.
    pub fn is_local(&self) -> bool {
        self.backing.is_local()
    }

    /// The bytes in `range`.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.end > self.length || range.start > range.end {
            return Err(Error::new("the file ends before its data does")
                .in_file(&self.name)
                .help("it was probably cut off; copy or export it again"));
        }
        let bytes = self.backing.read_new(range.start, (range.end - range.start) as usize);
        bytes.or_else(|error| self.check_unchanged().and(Err(error.in_file(&self.name))))
    }

    /// An error if the file was written to since it was opened. Readers call this after they have read.
    pub fn check_unchanged(&self) -> Result<()> {
        self.backing.check_unchanged().map_err(|error| error.in_file(&self.name))
    }

    /// The error for a path that does not open.
    pub fn cannot_open(location: &str, error: &io::Error) -> Error {
        let help = match error.kind() {
            io::ErrorKind::NotFound => "check the path; it starts from the current folder",
            _ => "check that you may read the file",
        };
        Error::new(format!("cannot open {location}: {error}")).in_file(location).help(help)
    }

    /// The error for a file that was written to while it was being read.
    #[cold]
    pub fn changed() -> Error {
        Error::new("the file changed while it was being read").help("run again once nothing is writing to it")
    }

    fn cannot_read(error: &io::Error) -> Error {
        Error::new(format!("cannot read the file: {error}")).help("check the disk or the program that feeds it")
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("name", &self.name).field("length", &self.length).finish_non_exhaustive()
    }
}

/// One source can stand behind several.
impl Backing for std::sync::Arc<Source> {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.backing.read(offset, buffer)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.backing.check_unchanged()
    }
}

/// A file that stays open.
struct Held {
    file: File,
    length: u64,
    modified: Option<SystemTime>,
    _ticket: Option<Ticket>,
}

impl Backing for Held {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        read_at(&self.file, offset, buffer).map_err(|error| Source::cannot_read(&error))
    }

    fn is_local(&self) -> bool {
        true
    }

    #[cfg(unix)]
    fn read_new(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        // Filling the buffer with zeros first would add a twentieth to a diff of text.
        let mut bytes = Vec::with_capacity(length);
        let read = rustix::io::pread(&self.file, rustix::buffer::spare_capacity(&mut bytes), offset).unwrap_or(0);
        bytes.resize(length, 0);
        self.read(offset + read as u64, &mut bytes[read.min(length)..]).map(|()| bytes)
    }

    fn check_unchanged(&self) -> Result<()> {
        let now = self.file.metadata().map_err(|error| Source::cannot_read(&error))?;
        if now.len() == self.length && now.modified().ok() == self.modified { Ok(()) } else { Err(Source::changed()) }
    }
}
