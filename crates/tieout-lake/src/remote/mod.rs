//! Files in stores and on the web. Nothing here starts until such a location is opened.

mod aws;
mod azure;
mod blocks;
mod store;
pub mod web;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tieout_base::{Error, Result};
use tieout_dataset::Context;
use tieout_files::location::Glob;
use tokio::runtime::{Builder, Runtime};

pub use self::store::{Store, cause};
use crate::locate::Located;
use crate::node::Node;

/// How often a request is sent again after a failure that may pass.
const RETRIES: u32 = 6;
/// The first pause before that. Each is twice as long as the last.
const PAUSE: Duration = Duration::from_millis(100);

/// The runtime on which all requests wait.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let workers = || std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
    let runtime = RUNTIME.get_or_init(|| Builder::new_multi_thread().worker_threads(workers()).enable_all().build());
    runtime.as_ref().map_err(|error| Error::new(format!("cannot start a thread: {error}")))
}

/// Waits for `work`. The caller may itself be inside another runtime.
fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    futures::executor::block_on(runtime()?.spawn(work)).map_err(Error::internal)?
}

/// Why a request failed.
pub enum Failure {
    /// Another try may succeed.
    Passing(Error),
    Lasting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure::Lasting(error)
    }
}

/// The result of `request`, which is tried again while its failure may pass.
async fn retried<T, F: Future<Output = Result<T, Failure>>>(request: impl Fn() -> F) -> Result<T> {
    let mut tries = 0;
    loop {
        match request().await {
            Ok(result) => return Ok(result),
            Err(Failure::Passing(_)) if tries < RETRIES => tries += 1,
            Err(Failure::Passing(error) | Failure::Lasting(error)) => return Err(error),
        }
        tokio::time::sleep(PAUSE * (1 << (tries - 1))).await;
    }
}

/// The words of the error at the bottom of `error`. Those above it name the address, with its signature.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}

/// What a store's URL stands for. Its path is taken as it is written, as the stores' own tools take it.
pub fn locate(scheme: &str, url: &str, context: &Context) -> Result<Located> {
    let rest = &url[scheme.len() + 3..];
    let signed = rest.split_once('?').filter(|(_, query)| query.split('&').any(|pair| pair.starts_with("sig=")));
    let (rest, query) = signed.unwrap_or((rest, ""));
    let (authority, key) = rest.split_once('/').unwrap_or((rest, ""));
    let store = Arc::new(Store::connect(scheme, authority, query, context)?);
    let node = |key| Node::in_store(store.clone(), key, context);

    let may_be_file = !key.is_empty() && !key.ends_with('/') && !key.contains('*');
    match if may_be_file { store.stamp(key)? } else { None } {
        // Some stores mark a folder with an empty object.
        Some(stamp) if stamp.size > 0 || !store.is_folder(key)? => Ok(Located::One(node(key).source(&stamp, context))),
        _ => match Glob::split(&format!("{}{key}", store.root))? {
            Some((folder, glob)) => match folder.strip_prefix(&store.root) {
                Some(folder) => Ok(Located::Tree(Node::in_store(store.clone(), folder, context), glob)),
                None => Err(Error::new("a bucket's name cannot have wildcards").help("name one bucket")),
            },
            None if store.is_folder(key)? => Ok(Located::Tree(node(key), Glob::default())),
            None => Err(Error::new(format!("there is no file at or below {}", node(key).shown()))
                .help("check the path; its letters' case matters")),
        },
    }
}
