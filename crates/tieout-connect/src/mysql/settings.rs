//! Where and how to connect, found as `mysql` finds it: in the URL, then the option files, then the environment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use mysql_async::{ClientIdentity, OptsBuilder, SslOpts};
use tieout_base::{Error, Result, ini, names};

use crate::server::settings::{Settings, at_home, login_name, read};

const NAMES: &[&str] = &[
    "host",
    "port",
    "user",
    "password",
    "dbname",
    "socket",
    "connect_timeout",
    "ssl_mode",
    "ssl_ca",
    "ssl_cert",
    "ssl_key",
];
const VARIABLES: &[(&str, &str)] = &[("host", "MYSQL_HOST"), ("port", "MYSQL_TCP_PORT"), ("password", "MYSQL_PWD")];
const GROUPS: &[&str] = &["client", "client-server", "client-mariadb", "mysql"];

/// A server, and how to log in to it.
pub struct Target {
    pub options: OptsBuilder,
    /// Whether a server that offers no TLS will do.
    pub may_be_plain: bool,
    /// How long one attempt may take.
    pub patience: Duration,
}

impl Target {
    pub fn of(url: &str) -> Result<Self> {
        let mut settings = Settings::of_url(url)?;
        if let Some((name, _)) = settings.rest().find(|(name, _)| !NAMES.contains(name)) {
            return Err(
                Error::new(format!("there is no setting `{name}`")).help(names::suggest(name, NAMES.iter().copied()))
            );
        }
        let has_port = settings.get("port").is_some();
        let own_socket = settings.take("socket");
        // The last file to give a value wins, and the last line in it.
        let shared = ["/etc/mysql/my.cnf", "/etc/my.cnf"].into_iter().map(PathBuf::from);
        for text in at_home(".my.cnf").into_iter().chain(shared).filter_map(|path| std::fs::read_to_string(path).ok()) {
            for (name, value) in ini::settings(&text, |group| GROUPS.contains(&group)).into_iter().flatten().rev() {
                settings.offer(if name == "database" { "dbname" } else { name }, &unquoted(value));
            }
        }
        settings.offer_environment(VARIABLES);
        settings.offer("user", &login_name());

        let host = settings.get("host").unwrap_or("localhost");
        let is_local = host == "localhost" && !has_port;
        let socket = own_socket.or(settings.get("socket").filter(|_| is_local).map(str::to_owned));
        let number = |name: &str, usual: u16| {
            settings
                .get(name)
                .map_or(Ok(usual), |text| text.parse().map_err(|_| Error::new(format!("`{name}` takes a number"))))
        };
        let (tls, may_be_plain) = security(&settings)?;
        let options = OptsBuilder::default()
            .ip_or_hostname(host)
            .tcp_port(number("port", 3306)?)
            .user(settings.get("user"))
            .pass(settings.get("password"))
            .db_name(settings.get("dbname"))
            .ssl_opts(tls.filter(|_| socket.is_none()))
            .socket(socket)
            .prefer_socket(false)
            .max_allowed_packet(Some(1 << 30))
            .stmt_cache_size(0)
            // A link that dies in silence must not leave a run waiting for hours.
            .tcp_keepalive(Some(Duration::from_secs(60)));
        let seconds = Some(number("connect_timeout", 30)?).filter(|&seconds| seconds > 0).unwrap_or(u16::MAX);
        Ok(Self { options, may_be_plain, patience: Duration::from_secs(seconds.into()) })
    }
}

fn security(settings: &Settings) -> Result<(Option<SslOpts>, bool)> {
    let roots = settings.get("ssl_ca");
    let usual = if roots.is_some() { "VERIFY_CA" } else { "PREFERRED" };
    let mode = settings.get("ssl_mode").unwrap_or(usual).to_ascii_uppercase().replace('-', "_");
    let mut tls = match &*mode {
        "DISABLED" => return Ok((None, false)),
        "PREFERRED" | "REQUIRED" => SslOpts::default().with_danger_accept_invalid_certs(true),
        "VERIFY_CA" if roots.is_none() => {
            return Err(Error::new("ssl-mode=VERIFY_CA needs a root certificate").help("add ssl-ca=FILE to the URL"));
        }
        // The driver cannot check a chain without the name, so the first is as strict as the second.
        "VERIFY_CA" | "VERIFY_IDENTITY" => SslOpts::default(),
        _ => {
            return Err(Error::new(format!("there is no ssl-mode `{mode}`"))
                .help("the modes are DISABLED, PREFERRED, REQUIRED, VERIFY_CA and VERIFY_IDENTITY"));
        }
    };
    if let Some(path) = roots {
        let roots = read("the root certificate", Path::new(path))?;
        tls = tls.with_root_certs(vec![roots.into()]).with_disable_built_in_roots(true);
    }
    if let Some((certificate, key)) = settings.get("ssl_cert").zip(settings.get("ssl_key")) {
        let certificate = read("the client certificate", Path::new(certificate))?;
        let identity = ClientIdentity::new(certificate.into(), read("the client key", Path::new(key))?.into());
        tls = tls.with_client_identity(Some(identity));
    }
    // The driver takes the process's provider, of which there must be exactly one. One that is there already stays.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    Ok((Some(tls), mode == "PREFERRED"))
}

/// The value of a line of an option file, without its quotes, its escapes and any comment.
fn unquoted(value: &str) -> String {
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''));
    let mut letters = value[quote.map_or(0, char::len_utf8)..].chars();
    let mut plain = String::new();
    while let Some(letter) = letters.next().filter(|&letter| letter != quote.unwrap_or('#')) {
        match (letter, (letter == '\\').then(|| letters.next()).flatten()) {
            (_, Some('n')) => plain.push('\n'),
            (_, Some('t')) => plain.push('\t'),
            (_, Some('s')) => plain.push(' '),
            (_, Some(escaped @ ('\\' | '"' | '\''))) => plain.push(escaped),
            (letter, next) => plain.extend([letter].into_iter().chain(next)),
        }
    }
    if quote.is_some() { plain } else { plain.trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_lose_their_quotes_and_comments() {
        assert_eq!([r#""a#\"b " # c"#, r"a\sb\q # c"].map(unquoted), ["a#\"b ", r"a b\q"]);
    }
}
