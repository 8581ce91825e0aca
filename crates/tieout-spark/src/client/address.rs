//! Spark's connection string: `sc://HOST:PORT/;NAME=VALUE;...`.

use std::net::IpAddr;
use std::time::Duration;

use hyper::Uri;
use percent_encoding::percent_decode_str;
use tieout_model::{Error, Result};
use tonic::metadata::{MetadataKey, MetadataMap};

pub const SCHEME: &str = "sc://";
const PORT: u16 = 15002;
const TOKEN_VARIABLE: &str = "SPARK_CONNECT_AUTHENTICATE_TOKEN";

/// Where a cluster is, and how to speak to it. It has no `Debug`, since it may hold a token.
#[derive(Clone)]
pub struct Address {
    /// `sc://HOST:PORT`.
    pub name: String,
    pub origin: Uri,
    pub user: String,
    pub agent: String,
    /// The token, and every setting that Spark passes on as a header.
    pub headers: MetadataMap,
    pub limits: Limits,
    secrets: Vec<String>,
}

/// The settings that are tieout's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// So many breaks of one kind are fetched whole. Of more, a sample is.
    pub fetch: u64,
    /// So many rows are streamed without being asked for, where work cannot run on the cluster.
    pub stream: u64,
    /// So many bytes of files are copied without being asked for, where Spark would misread them.
    pub copy: u64,
    /// For so long a lost connection is tried again.
    pub retry: Duration,
}

impl Address {
    pub fn parse(address: &str) -> Result<Self> {
        let malformed = || {
            Error::new("this is not the address of a Spark Connect server")
                .help("write it like sc://host:15002 or sc://host:443/;use_ssl=true;token=TOKEN")
        };
        let rest = address.get(SCHEME.len()..).filter(|_| crate::handles(address)).ok_or_else(malformed)?;
        let (authority, settings) = rest.split_once(';').unwrap_or((rest, ""));
        let authority = authority.strip_suffix('/').unwrap_or(authority);
        let place: Uri = format!("http://{authority}").parse().map_err(|_| malformed())?;
        let host = place.host().filter(|_| !authority.contains(['/', '@', '?'])).ok_or_else(malformed)?;
        let port = if authority == host { PORT } else { place.port_u16().ok_or_else(malformed)? };

        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let mut found = Self {
            name: format!("{SCHEME}{host}:{port}"),
            origin: Uri::default(),
            user: variable("SPARK_USER").or_else(|| variable("USER")).unwrap_or_default(),
            agent: concat!("tieout/", env!("CARGO_PKG_VERSION")).to_owned(),
            headers: MetadataMap::new(),
            limits: Limits { fetch: 10_000, stream: 10_000_000, copy: 1024 << 20, retry: Duration::from_secs(30) },
            secrets: Vec::new(),
        };
        let (mut token, mut tls) = (variable(TOKEN_VARIABLE), None);
        for setting in settings.split(';').filter(|setting| !setting.is_empty()) {
            // The text is not repeated, since it may be the end of a token that holds `;`.
            let (name, value) = setting.split_once('=').ok_or_else(|| {
                Error::new("a setting after `;` has no value").help("write ;NAME=VALUE, and `;` in a value as %3B")
            })?;
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            let wrong = |wanted: &str| Error::new(format!("the setting `{name}` must be {wanted}"));
            let number = || value.parse::<u64>().map_err(|_| wrong("a whole number"));
            match name {
                "token" => token = Some(value),
                "use_ssl" => tls = Some(value.to_lowercase().parse().map_err(|_| wrong("true or false"))?),
                "user_id" => found.user = value,
                "user_agent" => found.agent = value,
                // These tune the channel of Spark's own client, and are no headers.
                _ if name == "grpc_max_message_size" || name.starts_with("grpc_keepalive_") => {}
                "session_id" => {
                    return Err(Error::new("tieout does not join another program's Spark session")
                        .help("leave out session_id; to share a view, make it a global temporary view"));
                }
                "tieout_fetch_rows" => found.limits.fetch = number()?.clamp(1, 1_000_000),
                "tieout_stream_rows" => found.limits.stream = number()?,
                "tieout_copy_mb" => found.limits.copy = number()?.saturating_mul(1 << 20),
                "tieout_retry_seconds" => found.limits.retry = Duration::from_secs(number()?),
                _ => found.add_header(name, value)?,
            }
        }
        let is_here =
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let needs_tls = token.is_some() && !is_here;
        if needs_tls && tls == Some(false) {
            return Err(
                Error::new("a token is not sent to another machine without TLS").help("leave out use_ssl=false")
            );
        }
        if let Some(token) = token {
            found.add_header("authorization", format!("Bearer {token}"))?;
            found.secrets.push(token);
        }
        let scheme = if tls.unwrap_or(needs_tls) { "https" } else { "http" };
        found.origin = format!("{scheme}://{host}:{port}").parse().map_err(|_| malformed())?;
        Ok(found)
    }

    fn add_header(&mut self, name: &str, value: String) -> Result<()> {
        let refusal = || Error::new("a setting has a name or a value that cannot be sent as a header");
        let key = MetadataKey::from_bytes(name.as_bytes()).map_err(|_| refusal())?;
        self.headers.insert(key, value.parse().map_err(|_| refusal())?);
        self.secrets.push(value);
        Ok(())
    }

    /// Whether one session can serve both.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.origin, &self.user, &self.secrets, self.limits)
            == (&other.origin, &other.user, &other.secrets, other.limits)
    }

    pub fn uses_tls(&self) -> bool {
        self.origin.scheme_str() == Some("https")
    }

    /// `message` without the token or any header's value. A short one would be found inside ordinary words.
    pub fn discreet(&self, message: &str) -> String {
        let secrets = self.secrets.iter().filter(|secret| secret.len() >= 4);
        secrets.fold(message.to_owned(), |message, secret| message.replace(secret, tieout_model::location::HIDDEN))
    }
}
