//! Text that looks real. Addresses on the internet and telephone numbers are from the ranges that reach no one.

use std::fmt::Write;
use std::sync::LazyLock;

use fake::locales::{Data, EN};
use tieout_cover::chance::{Chance, mix};
use tieout_model::rules::{Fake, TextFormat};

const DOMAINS: [&str; 3] = ["example.com", "example.org", "example.net"];

/// First and last names as they stand in an address: small letters only.
static PLAIN_NAMES: LazyLock<[Vec<String>; 2]> = LazyLock::new(|| {
    let plain = |name: &&str| name.to_lowercase().chars().filter(char::is_ascii_lowercase).collect();
    [EN::NAME_FIRST_NAME, EN::NAME_LAST_NAME].map(|names| names.iter().map(plain).collect())
});

pub fn of_format(format: TextFormat) -> Option<Fake> {
    Some(match format {
        TextFormat::Email => Fake::Email,
        TextFormat::Uuid => Fake::Uuid,
        TextFormat::Url | TextFormat::Uri => Fake::Url,
        TextFormat::Hostname => Fake::Hostname,
        TextFormat::Ipv4 | TextFormat::Ip => Fake::Ipv4,
        TextFormat::Ipv6 => Fake::Ipv6,
        TextFormat::Phone => Fake::Phone,
        TextFormat::CreditCard => Fake::CreditCard,
        TextFormat::Iban => Fake::Iban,
        TextFormat::Isin => Fake::Isin,
        _ => return None,
    })
}

/// What the words of a column's path suggest, the likeliest first.
pub fn of_words(words: &[String]) -> &'static [Fake] {
    let word = |back: usize| words.len().checked_sub(back).map_or("", |at| words[at].as_str());
    match (word(2), word(1)) {
        ("first" | "given", "name") | (_, "firstname" | "forename") => &[Fake::FirstName],
        ("last" | "family", "name") | (_, "lastname" | "surname") => &[Fake::LastName],
        (_, "username" | "login" | "user") => &[Fake::Username],
        ("email", "address") | (_, "email" | "mail") => &[Fake::Email],
        ("ip", "address") | (_, "ip") => &[Fake::Ipv4],
        ("host", "name") | (_, "host" | "hostname" | "domain") => &[Fake::Hostname],
        ("company" | "supplier" | "vendor", "name") | (_, "company" | "employer" | "supplier" | "vendor") => {
            &[Fake::Company]
        }
        ("city", "name") | (_, "city" | "town") => &[Fake::City],
        ("country", "code") => &[Fake::CountryCode],
        ("country", "name") | (_, "country") => &[Fake::Country, Fake::CountryCode],
        ("currency", "code") | (_, "currency") => &[Fake::Currency],
        ("postal" | "post" | "zip", "code") | (_, "zip" | "postcode" | "zipcode") => &[Fake::Postcode],
        ("phone", "number") | (_, "phone" | "mobile" | "telephone") => &[Fake::Phone],
        ("job", "title") | (_, "job" | "occupation") => &[Fake::Job],
        ("product" | "item" | "items" | "file" | "event" | "table" | "column", "name") => &[],
        (_, "name" | "fullname" | "customer" | "author") => &[Fake::Name, Fake::FirstName],
        ("street", "address") | (_, "street") => &[Fake::Street],
        (_, "address") => &[Fake::Address, Fake::Street],
        ("address", "state") => &[Fake::State],
        (_, "url" | "website" | "link") => &[Fake::Url],
        (_, "uuid" | "guid") => &[Fake::Uuid],
        (_, "iban") => &[Fake::Iban],
        (_, "isin") => &[Fake::Isin],
        (_, "comment" | "description" | "note" | "notes" | "message") => &[Fake::Sentence],
        _ => &[],
    }
}

/// Whose name or address a column holds: its words, without those that say which of the two.
pub fn owner(words: &[String]) -> String {
    let parts = "first given last family full name firstname forename lastname surname fullname username login email mail address";
    Vec::from_iter(words.iter().map(String::as_str).filter(|word| !parts.split(' ').any(|part| part == *word)))
        .join(" ")
}

/// Whether its first draws choose a person, so that columns with one salt agree.
pub fn is_personal(fake: Fake) -> bool {
    matches!(fake, Fake::Name | Fake::FirstName | Fake::LastName | Fake::Username | Fake::Email)
}

/// Whether [`write`] gives other text for each number, and the same kind of text.
pub fn takes_number(fake: Fake) -> bool {
    matches!(fake, Fake::Username | Fake::Email | Fake::Uuid | Fake::Url | Fake::Hostname)
}

pub fn word(chance: &mut Chance) -> &'static str {
    chance.pick::<&str>(EN::LOREM_WORD)
}

fn digits(count: u32, chance: &mut Chance, out: &mut String) {
    (0..count).for_each(|_| out.push(char::from(b'0' + chance.below(10) as u8)));
}

/// Appends a value. A `number` is worked into it, so that it differs from that of any other.
pub fn write(fake: Fake, chance: &mut Chance, number: Option<u64>, out: &mut String) {
    let (first, last) = (chance.index(EN::NAME_FIRST_NAME.len()), chance.index(EN::NAME_LAST_NAME.len()));
    let (given, family, start) = (EN::NAME_FIRST_NAME[first], EN::NAME_LAST_NAME[last], out.len());
    let numbered = |out: &mut String| number.into_iter().for_each(|number| _ = write!(out, "{}", number + 1));
    let mut pick = |list: &[&'static str]| *chance.pick(list);
    match fake {
        Fake::Name => out.extend([given, " ", family]),
        Fake::FirstName => out.push_str(given),
        Fake::LastName => out.push_str(family),
        Fake::Username => {
            out.extend([&PLAIN_NAMES[0][first][..1], &PLAIN_NAMES[1][last]]);
            numbered(out);
        }
        Fake::Email => {
            out.extend([&PLAIN_NAMES[0][first], ".", &PLAIN_NAMES[1][last]]);
            numbered(out);
            out.extend(["@", pick(&DOMAINS)]);
        }
        Fake::Hostname | Fake::Url => {
            out.extend([if fake == Fake::Url { "https://" } else { "" }, &PLAIN_NAMES[1][last]]);
            numbered(out);
            out.extend([".", pick(&DOMAINS)]);
            out.extend(["/", word(chance)].into_iter().filter(|_| fake == Fake::Url));
        }
        Fake::Phone => _ = write!(out, "+1 {} 555 01{:02}", 201 + chance.below(789), chance.below(100)),
        Fake::Company => out.extend([family, " ", pick(EN::COMPANY_SUFFIX)]),
        Fake::Job => out.extend([pick(EN::JOB_SENIORITY), " ", pick(EN::JOB_FIELD), " ", pick(EN::JOB_POSITION)]),
        Fake::Address => {
            let state = pick(EN::ADDRESS_STATE_ABBR);
            for (part, after) in
                [(Fake::Street, [", ", "", ""]), (Fake::City, [", ", state, " "]), (Fake::Postcode, [""; 3])]
            {
                write(part, chance, None, out);
                out.extend(after);
            }
        }
        Fake::Street => {
            let suffix = pick(EN::ADDRESS_STREET_SUFFIX);
            _ = write!(out, "{} {family} {suffix}", 1 + chance.below(2000));
        }
        Fake::City if first % 3 == 0 => out.extend([pick(EN::ADDRESS_CITY_PREFIX), " ", family]),
        Fake::City => out.extend([family, pick(EN::ADDRESS_CITY_SUFFIX)]),
        Fake::State => out.push_str(pick(EN::ADDRESS_STATE)),
        Fake::Postcode => digits(5, chance, out),
        Fake::Country => out.push_str(pick(EN::ADDRESS_COUNTRY)),
        Fake::CountryCode => out.push_str(pick(EN::ADDRESS_COUNTRY_CODE)),
        Fake::Currency => out.push_str(pick(EN::CURRENCY_CODE)),
        Fake::Sentence => {
            (0..3 + chance.below(7)).for_each(|at| out.extend([if at > 0 { " " } else { "" }, word(chance)]));
            out[start..][..1].make_ascii_uppercase();
            out.push('.');
        }
        Fake::Ipv4 => _ = write!(out, "10.{}.{}.{}", chance.below(256), chance.below(256), 1 + chance.below(254)),
        Fake::Ipv6 => {
            out.push_str("2001:db8");
            (0..6).for_each(|_| _ = write!(out, ":{:x}", chance.below(1 << 16)));
        }
        Fake::Uuid => uuid(number.map_or_else(|| chance.word(), mix), chance.word(), out),
        Fake::CreditCard | Fake::Isin => {
            out.push_str(if fake == Fake::Isin { "US" } else { "400000" });
            digits(9, chance, out);
            let values =
                numerals(&out[start..]).rev().zip([2, 1].into_iter().cycle()).map(|(digit, weight)| digit * weight);
            let sum: u32 = values.map(|product| product / 10 + product % 10).sum();
            out.extend(char::from_digit((10 - sum % 10) % 10, 10));
        }
        Fake::Iban => {
            let mut account = String::new();
            digits(18, chance, &mut account);
            let rest = numerals(&account).chain(numerals("DE00")).fold(0, |rest, digit| (rest * 10 + digit) % 97);
            _ = write!(out, "DE{:02}{account}", 98 - rest);
        }
        _ => out.push_str(word(chance)),
    }
    if number.is_some() && !takes_number(fake) {
        out.push(' ');
        numbered(out);
    }
}

/// The digits of a code, where A is 10 and Z is 35.
fn numerals(code: &str) -> impl DoubleEndedIterator<Item = u32> {
    code.chars()
        .filter_map(|it| it.to_digit(36))
        .flat_map(|it| [it / 10, it % 10].into_iter().skip(usize::from(it < 10)))
}

/// A UUID of version 4, in which all bits of `own` stand.
fn uuid(own: u64, other: u64, out: &mut String) {
    /// Eight hexadecimal digits, worked out side by side.
    fn hex(word: u32) -> [u8; 8] {
        const ONES: u64 = u64::MAX / 255;
        let spread = (u64::from(word) | u64::from(word) << 16) & 0x0000_ffff_0000_ffff;
        let spread = (spread | spread << 8) & 0x00ff_00ff_00ff_00ff;
        let nibbles = (spread | spread << 4) & (ONES * 15);
        (nibbles + ONES * 48 + ((nibbles + ONES * 6) >> 4 & ONES) * 39).to_be_bytes()
    }
    let [a, b, c, d] = [own >> 32, other >> 32 & 0xffff_0fff | 0x4000, other & 0x3fff_ffff | 0x8000_0000, own]
        .map(|it| hex(it as u32));
    let mut text = [b'-'; 36];
    for (at, part) in [(0, &a[..]), (9, &b[..4]), (14, &b[4..]), (19, &c[..4]), (24, &c[4..]), (28, &d[..])] {
        text[at..at + part.len()].copy_from_slice(part);
    }
    out.push_str(str::from_utf8(&text).unwrap_or_default());
}
