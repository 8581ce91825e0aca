//! Other programs' messages, without the credentials that they may repeat.

use percent_encoding::percent_decode_str;
use tieout_base::location::{HIDDEN, shown};

/// Shorter ones would be found inside ordinary words, and so give themselves away.
const SHORTEST: usize = 4;

/// `message` on one line, and without any credential of `address`.
pub fn without(address: &str, message: &str) -> String {
    let hide = |message: String, secret: &str| {
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        let spellings = [secret, &decoded].into_iter().filter(|spelling| spelling.len() >= SHORTEST);
        spellings.fold(message, |message, spelling| message.replace(spelling, HIDDEN))
    };
    let message = secrets(address).into_iter().fold(message.to_owned(), hide);
    shown(&message).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What [`shown`] hides of `address`.
fn secrets(address: &str) -> Vec<&str> {
    let shown = shown(address);
    let mut visible = shown.split(HIDDEN);
    let mut rest = address.strip_prefix(visible.next().unwrap_or_default()).unwrap_or(address);
    let secret = |next: &str| {
        let (secret, after) = rest.split_once(next).filter(|_| !next.is_empty()).unwrap_or((rest, ""));
        rest = after;
        secret
    };
    visible.map(secret).collect()
}
