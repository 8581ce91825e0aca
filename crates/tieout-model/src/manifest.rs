//! The requests and the findings of `tieout manifest`.

use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::choose;
use crate::{Error, Findings, Report, Result};

/// A way to sum up bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Checksum {
    /// The CRC of zip and gzip.
    Crc32,
    /// The CRC of Google Cloud Storage and Hadoop.
    Crc32c,
    /// MD5.
    Md5,
    /// SHA-256.
    Sha256,
}

impl Checksum {
    /// All of them.
    pub const ALL: [Self; 4] = [Self::Crc32, Self::Crc32c, Self::Md5, Self::Sha256];

    /// Its name in options, manifests and reports.
    pub fn name(self) -> &'static str {
        ["crc32", "crc32c", "md5", "sha256"][self as usize]
    }

    /// How many hexadecimal digits it has.
    pub fn digits(self) -> usize {
        [8, 8, 32, 64][self as usize]
    }
}

impl FromStr for Checksum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("checksum", &text.replace('-', ""), &Self::ALL.map(|checksum| (checksum.name(), checksum)))
    }
}

/// Describe files, rows or messages, so that they can be verified where they arrive.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct WriteManifestRequest {
    /// Their location.
    pub data: String,
    /// The file to write. A name such as `SHA256SUMS` or `a.md5` gives a plain list, and any other JSON.
    pub manifest: PathBuf,
    /// The checksums of each file. Empty means SHA-256.
    pub checksums: Vec<Checksum>,
    /// Count no records.
    pub no_records: bool,
    /// Take in names that start with `_` or `.` too.
    pub hidden: bool,
    /// Reading options as `NAME=VALUE`. The manifest keeps them.
    pub read: Vec<String>,
    /// Pass when a table or a topic is empty.
    pub allow_empty: bool,
}

impl WriteManifestRequest {
    /// A manifest with sizes, record counts and SHA-256.
    pub fn new(data: impl Into<String>, manifest: impl Into<PathBuf>) -> Self {
        Self {
            data: data.into(),
            manifest: manifest.into(),
            checksums: Vec::new(),
            no_records: false,
            hidden: false,
            read: Vec::new(),
            allow_empty: false,
        }
    }
}

/// Prove that files, rows or messages arrived whole.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct VerifyManifestRequest {
    /// Their location.
    pub data: String,
    /// The location of a manifest, or of a list from `sha256sum` or `md5sum`.
    pub manifest: Option<String>,
    /// The first line of each file, with placeholders for what it says of the body, as in `HDR,{_},{count}`.
    pub header: Option<String>,
    /// The same for the last line, as in `T{count:9}{sum(amount):15.2}`.
    pub trailer: Option<String>,
    /// Try again until all is well: for a length of time, or until an instant with its offset.
    pub wait: Option<String>,
    /// Accept files that the manifest does not name.
    pub allow_extra: bool,
    /// Accept that files are missing, so long as one is there.
    pub allow_missing: bool,
    /// Pass a feed, a table or a topic that has no rows.
    pub allow_empty: bool,
    /// Reading options as `NAME=VALUE`, over any that the manifest keeps.
    pub read: Vec<String>,
}

impl VerifyManifestRequest {
    /// A request that needs a `manifest`, a `header` or a `trailer` yet.
    pub fn new(data: impl Into<String>) -> Self {
        Self { data: data.into(), ..Self::default() }
    }
}

/// The findings of `tieout manifest`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ManifestReport {
    /// The location of the data.
    pub data: String,
    /// The manifest, unless only a feed's own records were checked.
    pub manifest: Option<String>,
    /// Whether the manifest was written, rather than verified.
    pub written: bool,
    /// What became of the files. A table or a topic counts as one.
    pub files: FileCounts,
    /// The bytes of the files that were read.
    pub bytes: Option<u64>,
    /// The records, rows or messages that were counted.
    pub records: Option<u64>,
    /// What was measured, such as `bytes` and `sha256`.
    pub measures: Vec<String>,
    /// Every file that is missing, extra or altered, and then the first that are not.
    pub entries: Vec<ManifestEntry>,
    /// Whether the run fails for having seen no rows.
    pub empty: bool,
    /// The `--wait` that ran out, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline_missed: Option<String>,
    /// Whatever was passed over, accepted or out of the ordinary.
    pub notes: Vec<String>,
    /// Every reason for the verdict `warn`.
    pub warnings: Vec<String>,
}

impl Report {
    /// The findings of `tieout manifest`, if this is a run of it that came to its end.
    pub fn manifest(&self) -> Option<&ManifestReport> {
        match &self.findings {
            Findings::Manifest(manifest) => Some(manifest),
            _ => None,
        }
    }
}

/// How many files met each fate. Those that `--allow-missing` or `--allow-extra` accept are not counted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FileCounts {
    /// Files that are as expected.
    pub matched: u64,
    /// Files that are not.
    pub altered: u64,
    /// Files that only the manifest has.
    pub missing: u64,
    /// Files that the manifest lacks.
    pub extra: u64,
}

/// What became of a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileFate {
    /// Only the manifest has it.
    Missing,
    /// It is not as expected.
    Altered,
    /// The manifest lacks it.
    Extra,
    /// It is as expected.
    #[default]
    Matched,
}

/// One file, table or topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ManifestEntry {
    /// Its name, which for a file is relative to the data's folder.
    pub name: String,
    /// What became of it.
    pub fate: FileFate,
    /// What was measured.
    pub measures: Vec<Measure>,
}

/// One thing that was measured.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Measure {
    /// What it is, such as `sha256` or `trailer count`.
    pub name: String,
    /// What the manifest, the header or the trailer says.
    pub expected: String,
    /// What the data shows.
    pub found: String,
    /// Whether the two agree.
    pub agrees: bool,
}

impl Measure {
    /// A measure that agrees if it is the same text on both sides.
    pub fn new(name: impl Into<String>, expected: impl ToString, found: impl ToString) -> Self {
        let (expected, found) = (expected.to_string(), found.to_string());
        Self { name: name.into(), agrees: expected == found, expected, found }
    }
}
