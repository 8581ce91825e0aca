//! The manifest as it is stored. Its JSON is a stored format: every later tieout must read each version of it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tieout_dataset::Context;
use tieout_files::Source;
use tieout_model::words::counted;
use tieout_model::{Checksum, Error, Result};

use crate::list;

const VERSION: u64 = 1;
/// The largest manifest, in bytes. It holds about a million files.
const LARGEST: u64 = 256 << 20;

/// An unknown field is refused, since it may ask for a check that would otherwise be passed over.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub format_version: u64,
    /// The reading options under which records were counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<String>,
    /// Whether hidden files count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hidden: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_count: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Tally>,
    /// Whether it was a plain list, whose names are as someone typed them.
    #[serde(skip)]
    pub is_list: bool,
}

/// What is known of one file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crc32: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crc32c: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    md5: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<String>,
}

/// Rows or messages, in any order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tally {
    pub count: u64,
    /// The names of the columns, in lower case and in order of their bytes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The sum of the SHA-256 of each, modulo 2^256.
    pub sha256_sum: String,
}

impl Entry {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Each checksum that it has.
    pub fn checksums(&self) -> impl Iterator<Item = (Checksum, &str)> {
        let values = Checksum::ALL.into_iter().zip([&self.crc32, &self.crc32c, &self.md5, &self.sha256]);
        values.filter_map(|(checksum, value)| Some((checksum, value.as_deref()?)))
    }

    /// Sets one checksum, and gives what it was before.
    pub fn set(&mut self, checksum: Checksum, value: &str) -> Option<String> {
        [&mut self.crc32, &mut self.crc32c, &mut self.md5, &mut self.sha256][checksum as usize]
            .replace(value.to_ascii_lowercase())
    }
}

/// An error unless `value` is written as a `checksum` is.
pub fn check_digits(checksum: Checksum, value: &str) -> Result<()> {
    if value.len() == checksum.digits() && value.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(());
    }
    Err(Error::new(format!(
        "a {} checksum has {} hexadecimal digits, and this is not one",
        checksum.name(),
        checksum.digits()
    ))
    .help("the manifest may be cut off or mistyped; get it again from whoever made it"))
}

impl Manifest {
    pub fn new(read: &[String]) -> Self {
        Self { format_version: VERSION, read: read.to_vec(), ..Self::default() }
    }

    /// Reads a manifest or a list from any location.
    pub fn open(location: &str, context: &Context) -> Result<Self> {
        match tieout_lake::list_all(location, context)? {
            listing if listing.is_folder => Err(Error::new("the manifest must be one file")
                .in_file(tieout_lake::shown(location, context))
                .help("name the data first and then the manifest")),
            listing => Self::read(&listing.files[0].open(context)),
        }
    }

    pub fn read(source: &Source) -> Result<Self> {
        let read = || {
            if source.len() > LARGEST {
                return Err(Error::new(format!("the manifest is larger than {} MB", LARGEST >> 20))
                    .help("name the data first and then the manifest"));
            }
            let bytes = source.read(0..source.len())?;
            let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
            if is_malformed {
                let line = text.split('\u{fffd}').next().unwrap_or_default().matches('\n').count() as u64 + 1;
                return Err(Error::new("the manifest is not UTF-8 text")
                    .at_line(line)
                    .help("name the data first and then the manifest; save a list as UTF-8"));
            }
            if text.trim_start().starts_with('{') { Self::of_json(&text) } else { list::parse(&text) }
        };
        read().map_err(|error| error.in_file(source.name()))
    }

    fn of_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let malformed = |error: serde_json::Error| {
            let cause = error.to_string();
            Error::new(format!("the manifest does not read: {}", cause.split(" at line ").next().unwrap_or_default()))
                .at_line(error.line() as u64)
                .help("it may be cut off, or be no manifest; tieout manifest write makes one")
        };
        match serde_json::from_str::<Versioned>(text).map_err(malformed)?.format_version {
            VERSION => serde_json::from_str::<Self>(text).map_err(malformed)?.checked(),
            other => {
                Err(Error::new(format!("the manifest has format version {other}, and this tieout reads {VERSION}"))
                    .help("verify it with a newer tieout"))
            }
        }
    }

    fn checked(mut self) -> Result<Self> {
        let wrong = |what: String| Error::new(format!("the manifest {what}")).help("get it again from whoever made it");
        if [!self.files.is_empty(), self.rows.is_some(), self.messages.is_some()].iter().filter(|&&has| has).count()
            != 1
        {
            return Err(wrong("must have files, rows or messages, and only one of them".to_owned()));
        }
        if let Some(count) = self.file_count.filter(|&count| count != self.files.len() as u64) {
            return Err(wrong(format!("counts {} but lists {}", counted(count, "file"), self.files.len())));
        }
        let mut seen = HashSet::new();
        for entry in &mut self.files {
            if !seen.insert(entry.name.clone()) {
                return Err(wrong(format!("lists `{}` twice", entry.name)));
            }
            for (checksum, value) in entry.clone().checksums() {
                check_digits(checksum, value)
                    .map_err(|_| wrong(format!("has a malformed {} for `{}`", checksum.name(), entry.name)))?;
                entry.set(checksum, value);
            }
        }
        Ok(self)
    }

    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string_pretty(self).map(|text| text + "\n").map_err(Error::internal)
    }
}
