//! The settings of a connection, from its URL, the environment and option files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tieout_base::{Error, Result};

/// Settings by name. Of two values for one name, the first that was offered holds.
#[derive(Default)]
pub struct Settings(BTreeMap<String, String>);

impl Settings {
    /// Reads `SCHEME://user:password@host:port,.../dbname?name=value&...`, of which any part may be missing.
    ///
    /// No error quotes the URL: where it is malformed, any part of it could be the password.
    pub fn of_url(url: &str) -> Result<Self> {
        let malformed = |what: &str| {
            Error::new(format!("the URL has {what}")).help("write each of / ? # % in a password as %2F %3F %23 %25")
        };
        let decoded = |text: &str| match percent_decode_str(text).decode_utf8() {
            Ok(text) if !text.contains('\0') => Ok(text.into_owned()),
            _ => Err(malformed("a % code that is not text")),
        };
        let rest = url.split_once("://").map_or("", |(_, rest)| rest);
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, ports): (Vec<&str>, Vec<&str>) = hosts.split(',').map(host_and_port).unzip();
        if !ports.iter().all(|port| port.is_empty() || port.parse::<u16>().is_ok()) {
            return Err(malformed("a port that is not a number"));
        }

        let mut settings = Self::default();
        for setting in query.rsplit('&').filter(|setting| !setting.is_empty()) {
            let (name, value) = setting.split_once('=').ok_or_else(|| malformed("a setting without a value"))?;
            settings.offer(&decoded(name)?, &decoded(value)?);
        }
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let parts = [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
        for (name, value) in parts {
            settings.offer(name, &decoded(value)?);
        }
        Ok(settings)
    }

    /// Takes `value`, unless it is empty or the setting has one already. `-` and `_` are alike in a name.
    pub fn offer(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.0.entry(name.replace('-', "_")).or_insert_with(|| value.to_owned());
        }
    }

    /// Offers each setting the value of its environment variable.
    pub fn offer_environment(&mut self, variables: &[(&str, &str)]) {
        for (name, variable) in variables {
            self.offer(name, &std::env::var(variable).unwrap_or_default());
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// The settings that have not been taken.
    pub fn rest(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

/// The file `name` in the user's home folder, if there is one.
pub fn at_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name)).filter(|path| path.is_file())
}

/// The bytes of a file that a setting names.
pub fn read(what: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::new(format!("cannot read {what} {}: {error}", path.display())))
}

/// The name under which the user is logged in, which is the database user by default.
pub fn login_name() -> String {
    ["USER", "LOGNAME", "USERNAME"].iter().find_map(|variable| std::env::var(variable).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> Result<String> {
        let settings = Settings::of_url(url)?;
        Ok(settings.rest().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_url_may_have_any_of_its_parts() {
        assert_eq!(parts("postgres://").unwrap(), "");
        assert_eq!(parts("postgres:///shop?host=%2Ftmp&ssl-mode=a").unwrap(), "dbname=shop host=/tmp ssl_mode=a");
        assert_eq!(parts("mysql://a:p@:%2F@[::1]:7,b").unwrap(), "host=::1,b password=p@:/ port=7, user=a");
    }

    #[test]
    fn a_malformed_url_is_not_quoted() {
        let error = parts("postgres://ann:sec/ret@db/shop").unwrap_err();
        assert_eq!(error.to_string(), "the URL has a port that is not a number");
    }
}
