//! The settings for S3: the environment's, and below them the profile's, which the library does not read.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key, AwsCredential, resolve_bucket_region};
use object_store::{ClientOptions, CredentialProvider};
use serde::Deserialize;
use tieout_base::{Error, Result, ini};
use tokio::sync::Mutex;

use super::wait;

/// Credentials are renewed this long before they expire.
const MARGIN: SignedDuration = SignedDuration::from_mins(2);

/// A builder for `bucket`.
pub fn builder(bucket: &str) -> Result<AmazonS3Builder> {
    let mut builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
    let chosen = variable("AWS_PROFILE");
    let name = chosen.as_deref().unwrap_or("default");
    let profile = profile(name);
    if chosen.is_some() && profile.is_none() {
        return Err(Error::new(format!("there is no AWS profile `{name}`"))
            .help("AWS_PROFILE names a section of ~/.aws/config or ~/.aws/credentials"));
    }
    let profile = profile.unwrap_or_default();
    let has = |builder: &AmazonS3Builder, key| builder.get_config_value(&key).is_some();

    let mut settings = vec![(Key::Region, "region"), (Key::Endpoint, "endpoint_url")];
    if !has(&builder, Key::AccessKeyId) && !has(&builder, Key::WebIdentityTokenFile) {
        match command(name, &profile) {
            Some(words) => builder = builder.with_credentials(Arc::new(Process { words, last: Mutex::default() })),
            None => settings.extend([
                (Key::AccessKeyId, "aws_access_key_id"),
                (Key::SecretAccessKey, "aws_secret_access_key"),
                (Key::Token, "aws_session_token"),
            ]),
        }
    }
    for (key, setting) in settings {
        if let Some(value) = profile.get(setting).filter(|_| !has(&builder, key)) {
            builder = builder.with_config(key, value);
        }
    }
    Ok(match builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint)) {
        Some(endpoint) => builder.with_allow_http(endpoint.starts_with("http://")),
        None if has(&builder, Key::Region) => builder,
        // The library does not follow a bucket to its region. Where asking fails, the read will say why.
        None => {
            let bucket = bucket.to_owned();
            match wait(async move { Ok(resolve_bucket_region(&bucket, &ClientOptions::new()).await) })? {
                Ok(region) => builder.with_region(region),
                Err(_) => builder,
            }
        }
    })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The settings of a profile, if either file has it.
fn profile(name: &str) -> Option<HashMap<String, String>> {
    let read = |setting: &str, file: &str| {
        let path = variable(setting).map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".aws").join(file)));
        let text = std::fs::read_to_string(path?).ok()?;
        let found = ini::settings(&text, |title| title.trim_start_matches("profile ").trim() == name)?;
        Some(Vec::from_iter(found.into_iter().map(|(key, value)| (key.to_lowercase(), value.to_owned()))))
    };
    let found = [read("AWS_CONFIG_FILE", "config"), read("AWS_SHARED_CREDENTIALS_FILE", "credentials")];
    found.iter().any(Option::is_some).then(|| found.into_iter().flatten().flatten().collect())
}

/// The program that gives a profile's credentials, unless it has them written out.
fn command(name: &str, profile: &HashMap<String, String>) -> Option<Vec<String>> {
    // Only AWS's own tool knows every way to assume a role or to sign in.
    if ["role_arn", "sso_session", "sso_start_url", "login_session"].iter().any(|key| profile.contains_key(*key)) {
        let words = ["aws", "configure", "export-credentials", "--format", "process", "--profile", name];
        return Some(words.map(str::to_owned).into());
    }
    let line = profile.get("credential_process").filter(|_| !profile.contains_key("aws_access_key_id"))?;
    Some(shlex::split(line).unwrap_or_default())
}

/// Credentials from a program, which is run again when they expire.
#[derive(Debug)]
struct Process {
    words: Vec<String>,
    last: Mutex<Option<(Arc<AwsCredential>, Timestamp)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl Process {
    /// What the program prints may hold a secret, so no error quotes it.
    fn run(&self) -> Result<(Arc<AwsCredential>, Timestamp), String> {
        let (program, arguments) = self.words.split_first().ok_or("the profile's credential_process is malformed")?;
        let failed =
            |why: &dyn std::fmt::Display| format!("`{program}` gave no credentials for the AWS profile: {why}");
        let output =
            Command::new(program).args(arguments).stdin(Stdio::null()).output().map_err(|error| failed(&error))?;
        if !output.status.success() {
            return Err(failed(&output.status));
        }
        let printed: Printed = serde_json::from_slice(&output.stdout).map_err(|_| failed(&"its output has no keys"))?;
        let expires = printed.expiration.map_or(Ok(Timestamp::MAX), |text| text.parse());
        let credential = AwsCredential {
            key_id: printed.access_key_id,
            secret_key: printed.secret_access_key,
            token: printed.session_token,
        };
        Ok((Arc::new(credential), expires.map_err(|_| failed(&"its Expiration is not a time"))?))
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Process {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut last = self.last.lock().await;
        let fresh = match last.take().filter(|last| last.1.duration_since(Timestamp::now()) > MARGIN) {
            Some(fresh) => fresh,
            None => tokio::task::block_in_place(|| self.run())
                .map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })?,
        };
        Ok(last.insert(fresh).0.clone())
    }
}
