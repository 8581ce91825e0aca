//! The named formats.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use tieout_model::rules::TextFormat;
use tieout_values::text::{iso_stamp, time_of_day};

/// What text of the right shape must meet as well.
pub type Proof = fn(&str) -> bool;

/// In bytes.
pub const LONGEST_EMAIL: usize = 254;

const ANYTHING: &str = "(?s).*";
const LABEL: &str = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
/// Names in mail and web addresses may be in any script.
const WORLD_LABEL: &str = r"[\p{L}\p{N}](?:[\p{L}\p{N}\p{M}-]*[\p{L}\p{N}\p{M}])?";
const ATOM: &str = r"[\p{L}\p{N}\p{M}!#$%&'*+/=?^_`{|}~-]+";
const SCHEME: &str = "[A-Za-z][A-Za-z0-9+.-]*";
const REST: &str = r#"[^\s\p{Cc}<>"\\^`]"#;
const DATE: &str = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
const TIME: &str = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,9})?";

/// The pattern that text of a format matches, and what else it must meet.
pub fn of(format: TextFormat) -> Option<(String, Proof)> {
    let (enough, is_stamp): (Proof, Proof) = (|_| true, |text| iso_stamp(text.as_bytes()).is_some());
    Some(match format {
        TextFormat::Email => {
            (format!(r"{ATOM}(?:\.{ATOM})*@{WORLD_LABEL}(?:\.{WORLD_LABEL})+"), |text| text.len() <= LONGEST_EMAIL)
        }
        TextFormat::Uuid => ("[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}".into(), enough),
        TextFormat::Date => (DATE.into(), is_stamp),
        TextFormat::Timestamp => (format!("{DATE}[T ]{TIME}(?:Z|[+-][0-9]{{2}}(?::?[0-9]{{2}})?)?"), is_stamp),
        TextFormat::Time => (TIME.into(), |text| time_of_day(text).is_some()),
        TextFormat::Url => {
            let host = format!(r"{WORLD_LABEL}(?:\.{WORLD_LABEL})*\.?|\[[0-9A-Fa-f:.]+\]");
            (format!(r"{SCHEME}://(?:[^\s/?#@]+@)?(?:{host})(?::[0-9]{{1,5}})?(?:[/?#]{REST}*)?"), enough)
        }
        TextFormat::Uri => (format!("{SCHEME}:{REST}+"), enough),
        TextFormat::Hostname => (format!(r"{LABEL}(?:\.{LABEL})*\.?"), |text| text.trim_end_matches('.').len() <= 253),
        TextFormat::Ipv4 => (ANYTHING.into(), |text| text.parse::<Ipv4Addr>().is_ok()),
        TextFormat::Ipv6 => (ANYTHING.into(), |text| text.parse::<Ipv6Addr>().is_ok()),
        TextFormat::Ip => (ANYTHING.into(), |text| text.parse::<IpAddr>().is_ok()),
        TextFormat::Phone => (r"\+[1-9](?:[ -]?[0-9]){6,14}".into(), enough),
        TextFormat::CreditCard => ("[0-9](?:[ -]?[0-9]){11,18}".into(), passes_luhn),
        TextFormat::Iban => ("[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]){11,30}".into(), |text| {
            digits(&text[4..]).chain(digits(&text[..4])).fold(0, |rest, digit| (rest * 10 + digit) % 97) == 1
        }),
        TextFormat::Isin => ("[A-Z]{2}[A-Z0-9]{9}[0-9]".into(), passes_luhn),
        TextFormat::Base64 => ("(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?".into(), enough),
        TextFormat::Trimmed => (r"(?s)\S(?:.*\S)?".into(), enough),
        _ => return None,
    })
}

/// The digits of a code, in which a letter stands for the two of a number from 10 to 35.
fn digits(code: &str) -> impl DoubleEndedIterator<Item = u32> {
    let numbers = code.chars().filter_map(|letter| letter.to_digit(36));
    numbers.flat_map(|number| (number > 9).then_some(number / 10).into_iter().chain([number % 10]))
}

fn passes_luhn(code: &str) -> bool {
    let weighted = digits(code).rev().zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    weighted.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}
