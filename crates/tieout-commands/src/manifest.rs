//! The options of `tieout manifest`.

use std::path::PathBuf;

use tieout::{Report, Result, Session, VerifyManifestRequest, WriteManifestRequest};

use crate::words::columns;

pub const MANIFEST_EXAMPLES: &str = "Examples:
  tieout manifest write exports/ manifest.json
  tieout manifest verify landing/ manifest.json";

const EXAMPLES: &str = "Examples:
  tieout manifest verify landing/ manifest.json --wait 30m
  tieout manifest verify landing/ SHA256SUMS
  tieout manifest verify feed.csv --trailer 'TRL,{count},{sum(amount)}'
  tieout manifest verify feed.dat --read layout=id:6,amount:9.2 --header 'H{_}' --trailer 'T{count:9}{sum(amount):15.2}'

In --header and --trailer: {count} is the rows of the body and {count+2} that with two other lines, {sum(COL)} a column's
sum, {hash(COL):10} its last ten digits, and {_} anything. :15 gives a field's width, and .2 its implied decimal places.";

#[derive(clap::Subcommand)]
pub enum ManifestCommand {
    /// Describe files, a table or a topic before they are sent
    Write(WriteArgs),
    /// Check what arrived against a manifest, a list of checksums, or its own header and trailer
    Verify(VerifyArgs),
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tieout manifest write exports/ exports/manifest.json")]
pub struct WriteArgs {
    /// A file, a folder, a glob, a table or a topic
    data: String,
    /// The file to write: JSON, or a plain list if it is named like SHA256SUMS or orders.md5
    manifest: PathBuf,
    /// The checksums of each file: crc32, crc32c, md5 or sha256 [default: sha256]
    #[arg(long, value_name = "NAMES")]
    checksum: Vec<String>,
    /// Do not count the records of each file
    #[arg(long)]
    no_records: bool,
    /// Take in names that start with _ or . too
    #[arg(long)]
    hidden: bool,
    /// Pass when a table or a topic is empty
    #[arg(long)]
    allow_empty: bool,
    /// Set a reading option for counting records, as for diff. The manifest keeps it
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct VerifyArgs {
    /// A file, a folder, a glob, a table or a topic
    data: String,
    /// A manifest, or a list from sha256sum or md5sum
    #[arg(required_unless_present_any = ["header", "trailer"])]
    manifest: Option<String>,
    /// Check each file's first line, given with placeholders, against its body
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    header: Option<String>,
    /// The same for its last line
    #[arg(long, value_name = "LINE", allow_hyphen_values = true)]
    trailer: Option<String>,
    /// Try again until all is well: for so long, such as 30m, or until an instant with its offset
    #[arg(long, value_name = "TIME")]
    wait: Option<String>,
    /// Accept files that the manifest does not name
    #[arg(long)]
    allow_extra: bool,
    /// Accept that files are missing, so long as one is there
    #[arg(long)]
    allow_missing: bool,
    /// Pass a feed, a table or a topic that has no rows
    #[arg(long)]
    allow_empty: bool,
    /// Set a reading option, as for diff
    #[arg(long, value_name = "NAME=VALUE")]
    read: Vec<String>,
}

impl ManifestCommand {
    /// The locations that no report may replace.
    pub fn locations(&self) -> Vec<&str> {
        match self {
            Self::Write(args) => [args.data.as_str()].into_iter().chain(args.manifest.to_str()).collect(),
            Self::Verify(args) => [&args.data].into_iter().chain(&args.manifest).map(String::as_str).collect(),
        }
    }

    pub fn run(&self, session: &Session) -> Result<Report> {
        match self {
            Self::Write(args) => session.write_manifest(&args.request()?),
            Self::Verify(args) => session.verify_manifest(&args.request()),
        }
    }
}

impl WriteArgs {
    fn request(&self) -> Result<WriteManifestRequest> {
        let mut request = WriteManifestRequest::new(&self.data, &self.manifest);
        request.checksums = columns(&self.checksum)?.iter().map(|name| name.parse()).collect::<Result<_>>()?;
        (request.no_records, request.hidden, request.allow_empty) = (self.no_records, self.hidden, self.allow_empty);
        request.read.clone_from(&self.read);
        Ok(request)
    }
}

impl VerifyArgs {
    fn request(&self) -> VerifyManifestRequest {
        let mut request = VerifyManifestRequest::new(&self.data);
        (request.manifest, request.wait) = (self.manifest.clone(), self.wait.clone());
        (request.header, request.trailer) = (self.header.clone(), self.trailer.clone());
        (request.allow_extra, request.allow_missing) = (self.allow_extra, self.allow_missing);
        (request.allow_empty, request.read) = (self.allow_empty, self.read.clone());
        request
    }
}
