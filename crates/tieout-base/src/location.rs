//! Locations as they may be shown: without their credentials.

use std::ops::Range;

/// What stands in place of a credential.
pub const HIDDEN: &str = "***";

/// A setting holds a credential if its name, without case and punctuation, contains one of these.
const SECRET_WORDS: [&str; 13] = [
    "authorization",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "signature",
    "credential",
    "apikey",
    "accesskey",
    "accountkey",
    "privatekey",
];

/// `text` without the credentials of any location in it.
///
/// The text may be a location, a word of a command line or a library's message. This hides the password of a URL,
/// the whole user and query of an HTTP one, and settings such as `PWD=...;` or `?password=...`. Where it is not clear
/// how far a credential goes, it hides too much rather than too little.
///
/// ```
/// use tieout_base::location::shown;
///
/// assert_eq!(shown("postgres://ann:s3cr3t@db/shop#orders"), "postgres://ann:***@db/shop#orders");
/// assert_eq!(shown("sc://spark/;authorization=Basic eDp5#orders"), "sc://spark/;authorization=***#orders");
/// assert_eq!(shown("odbc:DSN=shop;PWD={a;b}#orders"), "odbc:DSN=shop;PWD=***#orders");
/// ```
pub fn shown(text: &str) -> String {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, _) in text.match_indices("://") {
        in_url(text, at, &mut spans);
    }
    if let Some(start) = ["://", "odbc:", "adbc:"].iter().filter_map(|mark| text.find(mark)).min() {
        spans.extend(text[start..].match_indices('=').filter_map(|(at, _)| in_setting(text, start + at)));
    }
    spans.retain(|span| !span.is_empty());
    spans.sort_by_key(|span| span.start);
    let (mut shown, mut done) = (String::new(), 0);
    for span in spans {
        if span.start > done {
            shown.extend([&text[done..span.start], HIDDEN]);
        }
        done = done.max(span.end);
    }
    shown + &text[done..]
}

/// Adds the credentials of the URL whose `://` stands `at` in `text`.
fn in_url(text: &str, at: usize, spans: &mut Vec<Range<usize>>) {
    let scheme = text[..at].rsplit(|letter: char| !letter.is_ascii_alphanumeric()).next().unwrap_or_default();
    let is_among = |schemes: &str| schemes.split(' ').any(|other| other.eq_ignore_ascii_case(scheme));
    let (start, rest) = (at + 3, &text[at + 3..]);
    let is_web = is_among("http https");
    // A token may stand in the user's place.
    spans.extend(user_of(rest).and_then(|user| {
        let secret = if is_web { 0 } else { user.find(':')? + 1 };
        Some(start + secret..start + user.len())
    }));
    // Each service has its own names for the parts of a signature.
    let url = &rest[..rest.find(['#', '\'', '"', '\n']).unwrap_or(rest.len())];
    if let Some((path, query)) = url.split_once('?') {
        let query = query.split([' ', ')']).next().unwrap_or_default();
        // In a store's path, `?` may also stand for any one letter.
        let is_signed = query.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        if is_web || (is_signed && is_among("s3 s3a s3n gs gcs az azure adl abfs abfss wasb wasbs")) {
            let from = start + path.len() + 1;
            spans.push(from..from + query.len());
        }
    }
}

/// What stands before the `@` in a URL that is given from after its `://`.
fn user_of(rest: &str) -> Option<&str> {
    let rest = rest.split("://").next()?;
    let authority = &rest[..rest.find(['/', '?', '#']).unwrap_or(rest.len())];
    let is_host = |host: &str| match host.rsplit_once(':') {
        Some((name, port)) => {
            let digits = port.split([' ', '\'', '"', ')']).next().unwrap_or_default();
            (name.starts_with('[') && port.ends_with(']')) || digits.parse::<u16>().is_ok()
        }
        None => true,
    };
    if !authority.contains('@') && authority.split(',').all(is_host) {
        return None;
    }
    // People leave `@`, `/`, `?` and `#` in a password unescaped. A query in SQL may have an `@` of its own.
    let location = if authority.contains(':') { rest.split("#sql:").next()? } else { authority };
    Some(&location[..location.rfind('@')?])
}

/// The value of the setting whose `=` stands `at` in `text`, if it is a credential.
fn in_setting(text: &str, at: usize) -> Option<Range<usize>> {
    let before = text[..at].trim_end();
    let lead = before.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    let name: String = before[lead.len()..].to_ascii_lowercase().chars().filter(char::is_ascii_alphabetic).collect();
    let is_secret = ["sig", "pass", "key", "auth"].contains(&&*name) && lead.trim_end().ends_with(['?', '&', ';']);
    let in_query = text[..at].rsplit_once("#sql:").is_some_and(|(_, query)| !query.contains("://"));
    // After a slash it names a partition folder.
    if in_query || lead.ends_with('/') || !(is_secret || SECRET_WORDS.iter().any(|word| name.contains(word))) {
        return None;
    }
    let value = &text[at + 1..];
    let quoted = quoted_length(value);
    let separator = if lead.ends_with(['?', '&']) { '&' } else { ';' };
    let rest = &value[quoted..];
    // Only the last `#` starts the name of a table.
    let table = rest.find("#sql:").or_else(|| rest.rfind('#'));
    let end = [rest.find(separator), table].into_iter().flatten().min().unwrap_or(rest.len());
    Some(at + 1..at + 1 + quoted + end)
}

/// How much of `value` stands in braces or quotes at its start. Inside them, a doubled closing mark is text.
fn quoted_length(value: &str) -> usize {
    let open = value.len() - value.trim_start().len();
    let close = match value.as_bytes().get(open) {
        Some(b'{') => b'}',
        Some(&quote @ (b'"' | b'\'')) => quote,
        _ => return 0,
    };
    let mut at = open + 1;
    loop {
        match value.as_bytes()[at..] {
            [] => return at,
            [first, second, ..] if first == close && second == close => at += 2,
            [first, ..] if first == close => return at + 1,
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden() {
        for (text, wanted) in [
            ("mysql://ann:p@ss/w#rd@db:3306/shop#t", "mysql://ann:***@db:3306/shop#t"),
            ("postgres://ann:a/b c@db/shop", "postgres://ann:***@db/shop"),
            ("postgres://ann:pw@db/shop#sql:select 'a@b'", "postgres://ann:***@db/shop#sql:select 'a@b'"),
            ("postgres://db/shop?password=pw&sslmode=require#t", "postgres://db/shop?password=***&sslmode=require#t"),
            ("mongodb+srv://ann:pw@a:1,b:2/shop", "mongodb+srv://ann:***@a:1,b:2/shop"),
            ("kafka://host:9092/topic?sasl.password=pw", "kafka://host:9092/topic?sasl.password=***"),
            ("odbc:Driver={x};UID=ann; Pwd = {a;}}b};Port=1#t", "odbc:Driver={x};UID=ann; Pwd =***;Port=1#t"),
            ("odbc:PWD=a#b&c#t", "odbc:PWD=***#t"),
            ("adbc:pg?uri=postgresql://ann:pw@db/shop#t", "adbc:pg?uri=postgresql://ann:***@db/shop#t"),
            ("--table=t=https://token@host/a.csv?X-Amz-Signature=1&b=2#S", "--table=t=https://***@host/a.csv?***#S"),
            ("az://box/a.csv?sv=1&sig=2", "az://box/a.csv?***"),
            ("s3://KEY:se/cret@bucket/a.csv", "s3://KEY:***@bucket/a.csv"),
            (
                "GET http://host:81/a?t=1 failed (http://host/b?t=2)",
                "GET http://host:81/a?*** failed (http://host/b?***)",
            ),
        ] {
            assert_eq!(shown(text), wanted);
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        for text in [
            "token=1/orders.csv",
            "password = 'x'",
            "s3://bucket/day=2024-01-0?/a@b.csv",
            "s3://bucket/key=1/token=2/a.csv",
            "s3://bucket/day=0?/hour=1/a.csv",
            "abfss://box@account.dfs.core.windows.net/a:b.csv",
            "hdfs://[::1]:9000/a@b",
            "postgres://ann@db:5432/shop#sql:select * from t where token = 1 and mail = 'a@b'",
        ] {
            assert_eq!(shown(text), text);
        }
    }
}
