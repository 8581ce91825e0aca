//! Where and how to connect, found as `psql` finds it: in the URL, then the service file, then the environment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tieout_base::{Error, Result, ini};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode};

use super::tls::{Tls, Trust};
use crate::server::causes;
use crate::server::settings::{Settings, at_home, login_name, read};

const VARIABLES: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
];

/// A server, and how to log in to it.
pub struct Target {
    pub config: Config,
    /// The ways to try, in order.
    pub modes: &'static [SslMode],
    pub tls: Tls,
    /// How long one attempt may take.
    pub patience: Duration,
    /// Why the password file was not used.
    pub unused_file: Option<String>,
}

impl Target {
    pub fn of(url: &str) -> Result<Self> {
        let mut settings = Settings::of_url(url)?;
        settings.offer_environment(&[("service", "PGSERVICE")]);
        if let Some(service) = settings.take("service") {
            offer_service(&service, &mut settings)?;
        }
        settings.offer_environment(VARIABLES);
        let port = settings.get("port").unwrap_or("5432").to_owned();
        let socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let host = ["/var/run/postgresql", "/tmp"].into_iter().find(socket).unwrap_or("localhost");
        let host = settings.get("hostaddr").unwrap_or(host).to_owned();
        // A link that dies in silence must not leave a run waiting for hours.
        let defaults =
            [("host", &*host), ("user", &login_name()), ("application_name", "tieout"), ("keepalives_idle", "60")];
        defaults.into_iter().for_each(|(name, value)| settings.offer(name, value));

        let mut file = |name: &str, usual: &str| settings.take(name).map(PathBuf::from).or_else(|| at_home(usual));
        let passwords = file("passfile", ".pgpass");
        let (roots, revoked) = (file("sslrootcert", ".postgresql/root.crt"), file("sslcrl", ".postgresql/root.crl"));
        let identity = file("sslcert", ".postgresql/postgresql.crt").zip(file("sslkey", ".postgresql/postgresql.key"));
        let (mut modes, trust) = security(settings.take("sslmode").as_deref(), roots)?;
        let hosts = settings.take("host").unwrap_or_default();
        if hosts.split(',').all(|host| host.starts_with('/')) {
            modes = &[SslMode::Disable];
        }

        let mut unused_file = None;
        if let Some(path) = passwords.filter(|_| settings.get("password").is_none()) {
            match is_private(&path) {
                true => {
                    offer_password(&String::from_utf8_lossy(&read("the password file", &path)?), &hosts, &mut settings)
                }
                false => {
                    unused_file = Some(format!("{} is not used unless only its owner may read it", path.display()))
                }
            }
        }
        let ports = settings.take("port").unwrap_or_default();
        let quoted = |value: &str| format!("'{}'", value.replace('\\', "\\\\").replace('\'', "\\'"));
        let pairs = settings.rest().chain([("host", &*hosts), ("port", &*ports)]);
        let pairs: Vec<String> = pairs.map(|(name, value)| format!("{name}={}", quoted(value))).collect();
        let config: Config = pairs.join(" ").parse().map_err(|error| Error::new(causes(&error)))?;
        let binds = config.get_channel_binding() == ChannelBinding::Require;
        let patience = config.get_connect_timeout().copied().unwrap_or(Duration::from_secs(30));
        let patience = patience.saturating_mul(hosts.split(',').count() as u32);
        let tls = if modes == [SslMode::Disable] { Tls::default() } else { Tls { trust, revoked, identity, binds } };
        Ok(Self { config, modes, tls, patience, unused_file })
    }
}

fn security(mode: Option<&str>, roots: Option<PathBuf>) -> Result<(&'static [SslMode], Trust)> {
    use SslMode::{Disable, Require};
    let system = roots.as_deref() == Some(Path::new("system"));
    let mode = mode.unwrap_or(if system { "verify-full" } else { "prefer" });
    let modes: &[SslMode] = match mode {
        "disable" => &[Disable],
        "allow" => &[Disable, Require],
        "prefer" => &[SslMode::Prefer, Disable],
        "require" | "verify-ca" | "verify-full" => &[Require],
        _ => {
            return Err(Error::new(format!("there is no sslmode `{mode}`"))
                .help("the modes are disable, allow, prefer, require, verify-ca and verify-full"));
        }
    };
    let trust = match roots {
        _ if system && mode != "verify-full" => return Err(Error::new("sslrootcert=system needs sslmode=verify-full")),
        _ if system => Trust::System,
        Some(path) => Trust::File { path, checks_name: mode == "verify-full" },
        None if mode.starts_with("verify") => {
            return Err(Error::new(format!("sslmode={mode} needs a root certificate"))
                .help("add sslrootcert=FILE to the URL, or sslrootcert=system for those that the system trusts"));
        }
        None => Trust::Anyone,
    };
    Ok((modes, trust))
}

fn offer_service(service: &str, settings: &mut Settings) -> Result<()> {
    let own = std::env::var_os("PGSERVICEFILE").map(PathBuf::from).or_else(|| at_home(".pg_service.conf"));
    let shared = std::env::var_os("PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
    for path in own.into_iter().chain(shared) {
        let text = String::from_utf8_lossy(&read("the service file", &path)?).into_owned();
        if let Some(found) = ini::settings(&text, |title| title == service) {
            found.into_iter().for_each(|(name, value)| settings.offer(name, value));
            return Ok(());
        }
    }
    Err(Error::new(format!("there is no service `{service}`")).help("define it in ~/.pg_service.conf"))
}

#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o077 == 0)
}

#[cfg(not(unix))]
fn is_private(path: &Path) -> bool {
    path.is_file()
}

/// Offers the password of the first line of `host:port:database:user:password` that fits the first host.
fn offer_password(file: &str, hosts: &str, settings: &mut Settings) {
    let first = |list: &str| list.split(',').next().unwrap_or_default().to_owned();
    let host = if hosts.starts_with('/') { "localhost".to_owned() } else { first(hosts) };
    let port = settings.get("port").map(first).filter(|port| !port.is_empty()).unwrap_or("5432".to_owned());
    let user = settings.get("user").unwrap_or_default();
    let wanted = [&*host, &*port, settings.get("dbname").unwrap_or(user), user];
    let fits = |fields: &Vec<String>| {
        fields.len() >= 5 && fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
    };
    if let Some(fields) = file.lines().filter(|line| !line.starts_with('#')).map(fields_of).find(fits) {
        settings.offer("password", &fields[4]);
    }
}

/// The fields between colons. A backslash makes the next character plain.
fn fields_of(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_gives_the_password() {
        let mut settings = Settings::of_url("postgres://ann@db/shop").unwrap();
        offer_password("db:5433:*:*:no\r\ndb:*:shop:ann:a\\:b\\\\\r\n*:*:*:*:late", "db", &mut settings);
        assert_eq!(settings.get("password"), Some("a:b\\"));
    }
}
