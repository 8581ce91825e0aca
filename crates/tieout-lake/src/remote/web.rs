//! One file over HTTP. It is read in ranges where the server can say that they are of one version, else in one go.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderName, LAST_MODIFIED, RANGE};
use reqwest::{Client, Response, StatusCode};
use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_dataset::storage::Scratch;
use tieout_files::Source;
use url::Url;

use super::blocks::{Blocks, Fetch};
use super::{Failure, retried, root_cause, wait};
use crate::local::vanished;
use crate::locate::{decoded, shown};

/// How long a server may keep silent.
const SILENCE: Duration = Duration::from_secs(30);

pub fn serves(scheme: &str) -> bool {
    matches!(scheme, "http" | "https")
}

/// The file at `location`, and the sheet that its fragment names.
pub fn open(location: &str, context: &Context) -> Result<(Source, Option<String>)> {
    let (address, sheet) =
        location.split_once('#').map_or((location, None), |(url, sheet)| (url, Some(decoded(sheet))));
    let url = Url::parse(address).map_err(|error| {
        Error::new(format!("{} is not a URL: {error}", shown(location, context)))
            .help("write a character such as / or # in a password as its percent code")
    })?;
    let name = shown(address, context);
    let client = Client::builder()
        .user_agent(concat!("tieout/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(SILENCE)
        .read_timeout(SILENCE)
        .referer(false)
        .build()
        .map_err(|error| unreachable(&error))?;
    let address = Arc::new(Address { client, url, name: name.clone(), context: context.clone() });
    let source = wait(async move { retried(|| address.clone().source()).await });
    Ok((source.map_err(|error| error.in_file(name))?, sheet))
}

struct Address {
    client: Client,
    url: Url,
    name: String,
    context: Context,
}

impl Address {
    /// Signed addresses allow no `HEAD`, so the first byte is asked for instead.
    async fn source(self: Arc<Self>) -> Result<Source, Failure> {
        let mut answer = self.get(Some(0..1)).await?;
        if let Some(version) = Version::of(&answer, &(0..1)).filter(|_| !is_page(&answer)) {
            let size = version.size;
            return Ok(Source::new(&self.name, size, Blocks::new(Ranged(self.clone(), version), size, &self.context)));
        }
        if matches!(answer.status(), StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE) {
            answer = self.get(None).await?;
        }
        if answer.status() != StatusCode::OK {
            return Err(refused(answer.status()).into());
        }
        let (scratch, is_page) = (Scratch::new()?, is_page(&answer));
        while let Some(bytes) = answer.chunk().await.map_err(|error| Failure::Passing(unreachable(&error)))? {
            self.context.check()?;
            scratch.append(&bytes)?;
        }
        let source = Source::of(&self.name, scratch.into_file())?;
        // Some servers call any file a page.
        if is_page && source.read(0..source.len().min(256))?.trim_ascii_start().starts_with(b"<") {
            return Err(Error::new("the server sent a web page, not a file")
                .help("it may want you to sign in; give the address that downloads the file itself")
                .into());
        }
        Ok(source)
    }

    async fn get(&self, range: Option<Range<u64>>) -> Result<Response, Failure> {
        let mut request = self.client.get(self.url.clone());
        if let Some(range) = range {
            request = request.header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        }
        let answer = request.send().await.map_err(|error| Failure::Passing(unreachable(&error)))?;
        match answer.status().as_u16() {
            408 | 429 | 500.. => Err(Failure::Passing(refused(answer.status()))),
            _ => Ok(answer),
        }
    }
}

fn header(answer: &Response, name: HeaderName) -> Option<&str> {
    answer.headers().get(name)?.to_str().ok()
}

fn is_page(answer: &Response) -> bool {
    header(answer, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"))
}

fn unreachable(error: &reqwest::Error) -> Error {
    Error::new(format!("cannot read from the server: {}", tieout_base::location::shown(&root_cause(error))))
        .help("check the address and the network; HTTPS_PROXY names a proxy, and SSL_CERT_FILE other certificates")
}

fn refused(status: StatusCode) -> Error {
    Error::new(format!("the server answered {status}")).help(match status.as_u16() {
        401 | 403 => "check the credentials in the address; a signed one may have expired",
        404 | 410 => "check the address; it names one file, and has no wildcards",
        _ => "try again later",
    })
}

/// What tells one version of a file from another.
#[derive(PartialEq)]
struct Version {
    size: u64,
    mark: String,
}

impl Version {
    /// The version of which `answer` holds exactly `range`, if it does and says which.
    fn of(answer: &Response, range: &Range<u64>) -> Option<Self> {
        let sent = header(answer, CONTENT_RANGE).filter(|_| answer.status() == StatusCode::PARTIAL_CONTENT)?;
        let size = sent.strip_prefix(&format!("bytes {}-{}/", range.start, range.end - 1))?.parse().ok()?;
        // A weak tag may stay when the bytes change.
        let tag = header(answer, ETAG).filter(|tag| !tag.starts_with("W/"));
        Some(Self { size, mark: tag.or(header(answer, LAST_MODIFIED))?.to_owned() })
    }
}

struct Ranged(Arc<Address>, Version);

impl Fetch for Ranged {
    async fn fetch(&self, range: Range<u64>) -> Result<Bytes, Failure> {
        let answer = self.0.get(Some(range.clone())).await?;
        let version = Version::of(&answer, &range);
        let error = match answer.status().as_u16() {
            _ if version.as_ref() == Some(&self.1) => {
                return answer.bytes().await.map_err(|error| Failure::Passing(unreachable(&error)));
            }
            200 | 206 | 416 => Source::changed(),
            404 | 410 => vanished(),
            _ => refused(answer.status()),
        };
        Err(error.into())
    }
}
