//! S3, Google Cloud Storage, Azure and HDFS, each through its client library.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use hdfs_native_object_store::HdfsObjectStoreBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::path::Path;
use object_store::{BackoffConfig, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use tieout_base::{Error, Result, location};
use tieout_dataset::Context;
use tieout_files::Source;

use super::blocks::{Blocks, Fetch};
use super::{Failure, PAUSE, RETRIES, aws, azure, retried, root_cause, runtime, wait};
use crate::local::vanished;
use crate::locate::masked;
use crate::node::{Child, Stamp};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    S3,
    Google,
    Azure,
    Hdfs,
}

impl Service {
    fn of(scheme: &str) -> Result<Self> {
        Ok(match scheme {
            "s3" | "s3a" | "s3n" => Service::S3,
            "gs" | "gcs" => Service::Google,
            "az" | "azure" | "abfs" | "abfss" | "wasb" | "wasbs" => Service::Azure,
            "hdfs" | "viewfs" => Service::Hdfs,
            _ => {
                return Err(Error::new(format!("tieout reads no files from {scheme}://"))
                    .help("it reads them from s3://, gs://, az://, abfss://, hdfs://, http:// and https://"));
            }
        })
    }

    fn advice(self) -> &'static str {
        match self {
            Service::S3 => {
                "check AWS_PROFILE or AWS_ACCESS_KEY_ID, AWS_REGION and AWS_ENDPOINT_URL; a public bucket needs \
                 AWS_SKIP_SIGNATURE=true"
            }
            Service::Google => {
                "check GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`; a public \
                 bucket needs GOOGLE_SKIP_SIGNATURE=true"
            }
            Service::Azure => {
                "check AZURE_STORAGE_ACCOUNT, and AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN; after `az login`, set \
                 AZURE_USE_AZURE_CLI=true"
            }
            Service::Hdfs => "check the name node's address, HADOOP_CONF_DIR and HADOOP_USER_NAME",
        }
    }
}

/// One bucket, container or file system.
pub struct Store {
    pub objects: Arc<dyn ObjectStore>,
    /// Its URL up to the first `/` of a key.
    pub root: String,
    /// The signature that was given in the URL, from its `?` on. It is never shown.
    pub query: String,
    service: Service,
    mask: Arc<[String]>,
}

impl Store {
    /// A client with the settings and the credentials that the environment gives.
    pub fn connect(scheme: &str, authority: &str, query: &str, context: &Context) -> Result<Self> {
        let service = Service::of(scheme)?;
        if authority.contains(if matches!(service, Service::S3 | Service::Google) { &[':', '@'][..] } else { &[] })
            || authority.split_once('@').is_some_and(|user| user.0.contains(':'))
            || (!query.is_empty() && service != Service::Azure)
        {
            return Err(Error::new("the URL must name only a bucket and a path, without credentials or a port")
                .help(service.advice()));
        }
        let (root, runtime) = (format!("{scheme}://{authority}/"), runtime()?);
        let backoff = BackoffConfig { init_backoff: PAUSE, max_backoff: Duration::from_secs(5), base: 3.0 };
        let retry = RetryConfig { backoff, max_retries: RETRIES as usize, ..RetryConfig::default() };
        let _inside = runtime.enter();
        let objects = match service {
            Service::S3 => aws::builder(authority)?.with_retry(retry).build().map(shared),
            Service::Google => {
                GoogleCloudStorageBuilder::from_env().with_bucket_name(authority).with_retry(retry).build().map(shared)
            }
            Service::Azure => azure::builder(authority, query).with_retry(retry).build().map(shared),
            Service::Hdfs => {
                let builder = HdfsObjectStoreBuilder::new().with_io_runtime(runtime.handle().clone());
                // Without a host, the configuration's default file system is meant.
                if authority.is_empty() { builder } else { builder.with_url(root.trim_end_matches('/')) }
                    .build()
                    .map(shared)
            }
        };
        let objects = objects.map_err(|error| {
            Error::new(format!("the settings for {root} are wrong: {}", cause(&error))).help(service.advice())
        })?;
        let query = if query.is_empty() { String::new() } else { format!("?{query}") };
        Ok(Self { objects, root, query, service, mask: context.mask.clone() })
    }

    /// The version of the file at `key`, if there is one.
    pub fn stamp(self: &Arc<Self>, key: &str) -> Result<Option<Stamp>> {
        self.ask(key, |objects, path| async move {
            match objects.head(&path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|found| Some(stamp(&found))),
            }
        })
    }

    /// Whether any file lies below `key`.
    pub fn is_folder(self: &Arc<Self>, key: &str) -> Result<bool> {
        self.ask(key, |objects, path| async move { Ok(objects.list(Some(&path)).next().await.transpose()?.is_some()) })
    }

    pub fn children(self: &Arc<Self>, key: &str) -> Result<Vec<(String, Child)>> {
        self.ask(key, |objects, path| async move {
            let found = objects.list_with_delimiter(Some(&path)).await?;
            let folders = found.common_prefixes.into_iter().map(|folder| (folder, Child::Folder));
            let files = found.objects.into_iter().map(|file| (file.location.clone(), Child::File(stamp(&file))));
            // The empty object that marks a folder is listed under the folder's own key.
            let inside = folders.chain(files).filter(|child| child.0 != path);
            Ok(inside.map(|(path, child)| (path.filename().unwrap_or_default().to_owned(), child)).collect())
        })
    }

    /// The bytes of the file at `key`.
    pub fn object(self: &Arc<Self>, key: &str, stamp: &Stamp, context: &Context) -> Blocks<Object> {
        let version = if stamp.modified.is_some() { OnceLock::from(stamp.clone()) } else { OnceLock::new() };
        Blocks::new(Object { store: self.clone(), key: key.to_owned(), size: stamp.size, version }, stamp.size, context)
    }

    fn ask<T: Send + 'static, F: Future<Output = object_store::Result<T>> + Send>(
        self: &Arc<Self>,
        key: &str,
        request: impl Fn(Arc<dyn ObjectStore>, Path) -> F + Send + Sync + 'static,
    ) -> Result<T> {
        let (store, path) = (self.clone(), path(key)?);
        wait(async move {
            retried(|| async {
                request(store.objects.clone(), path.clone()).await.map_err(|error| store.failure(&error))
            })
            .await
        })
    }

    fn failure(&self, error: &object_store::Error) -> Failure {
        let cause = masked(&cause(error), &self.mask);
        // Only HDFS's library does not retry by itself. What its name node has refused, it will refuse again.
        let may_pass = self.service == Service::Hdfs && !cause.contains("Exception");
        let error = Error::new(format!("cannot read from {}: {cause}", self.root)).help(self.service.advice());
        if may_pass { Failure::Passing(error) } else { Failure::Lasting(error) }
    }
}

fn shared(store: impl ObjectStore) -> Arc<dyn ObjectStore> {
    Arc::new(store)
}

fn path(key: &str) -> Result<Path> {
    Path::parse(key).map_err(|_| {
        Error::new("the path has an empty name, `.`, `..` or a control character").help("write the path in full")
    })
}

fn stamp(meta: &ObjectMeta) -> Stamp {
    // Listings and answers quote a tag differently.
    let tag = meta.e_tag.as_ref().map(|tag| tag.trim_start_matches("W/").trim_matches('"').to_owned());
    Stamp { size: meta.size, modified: Some(meta.last_modified.into()), tag }
}

/// Why a store failed, in words that hold no credential.
pub fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    // With no other credentials, each library asks the machine's metadata service.
    if ["169.254.169.254", "metadata.google.internal"].iter().any(|service| error.to_string().contains(service)) {
        return "no credentials were found".to_owned();
    }
    let cause = root_cause(error);
    // The document in which a store refuses a request quotes the key, the token and the signature.
    let (status, document) = cause.split_once(['<', '{']).unwrap_or((&cause, ""));
    let code = document.split_once("Code>").and_then(|(_, rest)| rest.split('<').next());
    let status = status.lines().next().unwrap_or_default().trim_start_matches("Server returned non-2xx status code: ");
    let status = location::shown(status.trim_end_matches([' ', ':', '\u{feff}']));
    code.map_or_else(|| status.clone(), |code| format!("{status} ({code})"))
}

/// One version of a file in a store.
pub struct Object {
    store: Arc<Store>,
    key: String,
    size: u64,
    /// As it was listed or, for a file that a table's log names, as it was first seen.
    version: OnceLock<Stamp>,
}

impl Object {
    fn check(&self, meta: &ObjectMeta) -> Result<()> {
        let now = stamp(meta);
        let known = self.version.get_or_init(|| now.clone());
        // Listings give fractions of a second, and answers do not.
        let second = |stamp: &Stamp| Some(stamp.modified?.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs());
        let is_same = match (&known.tag, &now.tag) {
            (Some(known), Some(now)) => known == now,
            _ => second(known) == second(&now),
        };
        if is_same && now.size == self.size { Ok(()) } else { Err(Source::changed()) }
    }

    fn failure(&self, error: object_store::Error) -> Failure {
        match error {
            object_store::Error::NotFound { .. } => vanished().into(),
            error => self.store.failure(&error),
        }
    }
}

impl Fetch for Object {
    async fn fetch(&self, range: Range<u64>) -> Result<Bytes, Failure> {
        let (objects, path) = (&self.store.objects, path(&self.key)?);
        let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
        let read = async {
            let answer = objects.get_opts(&path, options).await.map_err(|error| self.failure(error))?;
            self.check(&answer.meta)?;
            answer.bytes().await.map_err(|error| self.failure(error))
        };
        let bytes = read.await;
        // HDFS looks at a file and reads it in two steps. Elsewhere a change explains a failure.
        if self.store.service == Service::Hdfs || bytes.is_err() {
            match objects.head(&path).await {
                Ok(meta) => self.check(&meta)?,
                Err(error) if bytes.is_ok() || matches!(error, object_store::Error::NotFound { .. }) => {
                    return Err(self.failure(error));
                }
                Err(_) => {}
            }
        }
        bytes
    }
}
