//! The part of a condition that a server can be trusted with.
//!
//! The whole condition is still applied to the rows that arrive. So the server may send too many, as it does under a
//! collation that ignores case, but must never send too few.

use tieout_dataset::{Check, Dataset, Literal, Test};
use tieout_values::calendar::day_of;
use tieout_values::column::Kind;

use super::relation::Relation;

/// SQL that is true for every row that passes all `tests`, unless none of them can be written so.
pub fn condition(relation: &Relation, tests: &[Test]) -> Option<String> {
    let zoned = relation.options().timezone.is_some();
    let write = |test: &Test| {
        let column = &relation.description.columns[test.column];
        check(&column.selected, Kind::of(&column.field), &test.check, zoned)
    };
    let conditions: Vec<String> = tests.iter().filter_map(write).collect();
    (!conditions.is_empty()).then(|| conditions.join(" and "))
}

fn check(column: &str, kind: Kind, check: &Check, zoned: bool) -> Option<String> {
    let write = |value: &Literal| literal(kind, value).filter(|_| !(zoned && kind.is_instant()));
    Some(match check {
        Check::Null => format!("({column}) is null"),
        Check::NotNull => format!("({column}) is not null"),
        Check::Among(values) if !values.is_empty() => {
            format!("({column}) in ({})", values.iter().map(write).collect::<Option<Vec<_>>>()?.join(", "))
        }
        // Collations order text in their own ways.
        Check::AtLeast(value) if kind != Kind::Text => format!("({column}) >= {}", write(value)?),
        Check::AtMost(value) if kind != Kind::Text => format!("({column}) <= {}", write(value)?),
        _ => return None,
    })
}

fn literal(kind: Kind, value: &Literal) -> Option<String> {
    match (kind, value) {
        (Kind::Integer { .. } | Kind::Decimal { .. }, Literal::Number(number)) => {
            let digits = number.strip_prefix('-').unwrap_or(number).replacen('.', "", 1);
            let plain = (1..=30).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_digit());
            plain.then(|| number.clone())
        }
        (Kind::Date, Literal::Text(text) | Literal::Moment(text)) => {
            is_stamp(text, 10).then(|| format!("date '{text}'"))
        }
        (Kind::Timestamp { .. }, Literal::Text(text) | Literal::Moment(text)) if is_stamp(text, 10) => {
            Some(format!("timestamp '{text} 00:00:00'"))
        }
        (Kind::Timestamp { .. }, Literal::Text(text) | Literal::Moment(text)) => {
            is_stamp(text, 19).then(|| format!("timestamp '{text}'"))
        }
        // Every character set has these, and no server reads an escape among them.
        (Kind::Text, Literal::Text(text)) => {
            let plain = |byte: u8| byte.is_ascii_alphanumeric() || b" !\"%&()*+,-./:;<=>_".contains(&byte);
            text.bytes().all(plain).then(|| format!("'{text}'"))
        }
        _ => None,
    }
}

/// Whether `text` is the first `length` characters of a real moment written as `2024-03-31 23:59:59`.
fn is_stamp(text: &str, length: usize) -> bool {
    let fits = |(byte, model): (u8, u8)| if model == b'0' { byte.is_ascii_digit() } else { byte == model };
    let number = |from: usize, to: usize| text.get(from..to).and_then(|digits| digits.parse().ok()).unwrap_or(0u32);
    text.len() == length
        && text.bytes().zip(*b"0000-00-00 00:00:00").all(fits)
        && number(0, 4) > 0
        && day_of(number(0, 4).into(), number(5, 7), number(8, 10)).is_some()
        && number(11, 13) < 24
        && number(14, 16).max(number(17, 19)) < 60
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_every_server_reads_alike_is_written() {
        let (text, number) = (|text: &str| Literal::Text(text.into()), |text: &str| Literal::Number(text.into()));
        let integer = Kind::Integer { bits: 32, signed: true };
        for (kind, test, expected) in [
            (integer, Check::AtLeast(number("-1.5")), Some("(c) >= -1.5")),
            (integer, Check::AtLeast(number("1e3")), None),
            (integer, Check::AtMost(text("1")), None),
            (Kind::Date, Check::AtMost(text("2024-02-29")), Some("(c) <= date '2024-02-29'")),
            (Kind::Date, Check::AtMost(text("2023-02-29")), None),
            (Kind::Text, Check::Among(vec![text("a b"), text("")]), Some("(c) in ('a b', '')")),
            (Kind::Text, Check::Among(vec![text("a"), text("it's")]), None),
            (Kind::Text, Check::AtLeast(text("a")), None),
        ] {
            assert_eq!(check("c", kind, &test, false).as_deref(), expected);
        }
        assert_eq!(check("c", Kind::Date, &Check::AtMost(text("2024-02-29")), true), None);
    }
}
