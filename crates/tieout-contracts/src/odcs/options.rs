//! The `logicalTypeOptions` of a property.

use tieout_model::rules::{Check, TextFormat};
use tieout_model::{Result, ValueType};

use super::{Property, Translator, among, required};
use crate::book::{check, on};
use crate::sql;
use crate::yaml::Node;

const OPTIONS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format \
    timezone defaultTimezone minItems maxItems uniqueItems required minProperties maxProperties";

/// The offset at the end of a time.
const ZONE: &str = "(Z|[+-][0-9]{2}(:?[0-9]{2})?)";

impl Translator<'_> {
    pub(super) fn options(&mut self, property: &Property) -> Result<()> {
        let Some(options) = property.node.get("logicalTypeOptions") else { return Ok(()) };
        for (option, value) in options.entries()?.iter().filter(|entry| !entry.1.is_null()) {
            if &**option == "required" {
                for field in value.texts()? {
                    let path = format!("{}.{field}", property.path);
                    self.book.add(format!("{path}.required"), value.line, Ok(required(&path, Some(property))));
                }
            } else if let Some(made) = self.option(property, options, option, value).transpose() {
                self.book.add(format!("{}.{option}", property.path), value.line, made);
            }
        }
        Ok(())
    }

    /// The check for one option, or `None` if it asks nothing of these values.
    fn option(&self, property: &Property, options: &Node, option: &str, value: &Node) -> Result<Option<Check>> {
        among(option, value, &[OPTIONS])?;
        let (mut made, is_text) = (on(&property.path, |_| {}), self.book.is_text(&property.path) == Some(true));
        let count = || value.text()?.parse::<u64>().map(Some).map_err(|_| value.error("a whole number is needed here"));
        let bound = || self.refuse_other_zone(options).and(value.text()).map(|bound| Some(bound.into()));
        // In version 3.0 the exclusive options were flags on the others.
        let is_set = |flag: &str| options.is(flag).unwrap_or(false);
        let row = |condition: String| Ok(Some(check(|check| check.row = Some(condition))));
        match option {
            "exclusiveMinimum" | "exclusiveMaximum" if value.flag().is_ok() => return Ok(None),
            "minimum" if !is_set("exclusiveMinimum") => made.min = bound()?,
            "maximum" if !is_set("exclusiveMaximum") => made.max = bound()?,
            "minimum" | "exclusiveMinimum" => made.above = bound()?,
            "maximum" | "exclusiveMaximum" => made.below = bound()?,
            "multipleOf" => return row(format!("{} % {} = 0", property.sql()?, sql::number(value)?)),
            "minItems" | "maxItems" | "uniqueItems" if is_text => {
                return Err(value.error(format!("`{option}` needs a column of lists, and this is one of text")));
            }
            "minLength" | "minItems" => made.min_length = count()?,
            "maxLength" | "maxItems" => made.max_length = count()?,
            "uniqueItems" if value.flag()? => {
                return row(format!("array_length(array_distinct({0})) = array_length({0})", property.sql()?));
            }
            "pattern" => made.matches = Some(sql::sought(value.text()?)),
            "format" => return self.format(property, value, made, is_text),
            "timezone" if is_text && value.flag()? => made.matches = Some(format!(".*:.*{ZONE}")),
            "timezone" if is_text => made.not_matches = Some(format!(".*:.*{ZONE}")),
            "minProperties" if count()? == Some(0) => return Ok(None),
            "minProperties" | "maxProperties" => {
                return Err(value.error("tieout does not count the properties of an object"));
            }
            _ => return Ok(None),
        }
        Ok(Some(made))
    }

    /// A bound on times that have no zone means nothing unless they are read in the contract's.
    fn refuse_other_zone(&self, options: &Node) -> Result<()> {
        let is_utc = |zone: &str| zone.trim_start_matches("Etc/").eq_ignore_ascii_case("utc");
        let read_in = self.book.subject.timezone.as_deref().unwrap_or("UTC");
        match options.word("defaultTimezone").filter(|_| !options.is("timezone").unwrap_or(false)) {
            Some(zone) if zone != read_in && !(is_utc(zone) && is_utc(read_in)) => {
                Err(options.error(format!("these times are in {zone}")).help(format!("say --read timezone={zone}")))
            }
            _ => Ok(()),
        }
    }

    fn format(&self, property: &Property, value: &Node, mut made: Check, is_text: bool) -> Result<Option<Check>> {
        let format = value.text()?;
        let unknown =
            || value.error(format!("tieout does not know the format `{format}`")).help("write it as a `pattern`");
        match self.logical_type(property.node)? {
            Some(ValueType::Date | ValueType::Timestamp | ValueType::Time) if !is_text => return Ok(None),
            Some(ValueType::Date | ValueType::Timestamp | ValueType::Time) => {
                made.matches = Some(date_format(format).ok_or_else(unknown)?)
            }
            Some(ValueType::Integer | ValueType::Number) => {
                let bits = format
                    .get(1..)
                    .and_then(|bits| bits.parse::<u32>().ok())
                    .filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128));
                let (least, most) = match (format.chars().next(), bits.ok_or_else(unknown)?) {
                    (Some('i'), bits) => {
                        ((i128::MIN >> (128 - bits)).to_string(), (i128::MAX >> (128 - bits)).to_string())
                    }
                    (Some('u'), bits) => ("0".to_owned(), (u128::MAX >> (128 - bits)).to_string()),
                    (Some('f'), 32 | 64) => return Ok(None),
                    _ => return Err(unknown()),
                };
                (made.min, made.max) = (Some(least.into()), Some(most.into()));
            }
            _ => {
                made.format = Some(match format {
                    "password" | "binary" => return Ok(None),
                    "email" => TextFormat::Email,
                    "uuid" => TextFormat::Uuid,
                    "uri" => TextFormat::Uri,
                    "url" => TextFormat::Url,
                    "hostname" => TextFormat::Hostname,
                    "ipv4" => TextFormat::Ipv4,
                    "ipv6" => TextFormat::Ipv6,
                    "byte" => TextFormat::Base64,
                    "date" => TextFormat::Date,
                    "date-time" => TextFormat::Timestamp,
                    "time" => TextFormat::Time,
                    _ => return Err(unknown()),
                })
            }
        }
        Ok(Some(made))
    }
}

/// A format such as `yyyy-MM-dd'T'HH:mm`, in Java's letters, as a regular expression.
fn date_format(format: &str) -> Option<String> {
    let mut expression = String::new();
    for (index, piece) in format.split('\'').enumerate() {
        if index % 2 == 1 {
            expression += &sql::escaped(piece);
            continue;
        }
        for run in piece.chars().collect::<Vec<_>>().chunk_by(|a, b| a == b) {
            let zero = if run.len() == 1 { "0?" } else { "0" };
            expression += &match (run[0], run.len()) {
                ('y' | 'Y' | 'u', 2) => "[0-9]{2}".to_owned(),
                ('y' | 'Y' | 'u', _) => "[0-9]{4}".to_owned(),
                ('M' | 'h', ..=2) => format!("({zero}[1-9]|1[0-2])"),
                ('M' | 'E', 3) => "[A-Za-z]{3}".to_owned(),
                ('M' | 'E', _) => "[A-Za-z]+".to_owned(),
                ('d' | 'D', ..=2) => format!("({zero}[1-9]|[12][0-9]|3[01])"),
                ('H', ..=2) => format!("({zero}[0-9]|1[0-9]|2[0-3])"),
                ('m' | 's', ..=2) => format!("({zero}[0-9]|[1-5][0-9])"),
                ('S', digits) => format!("[0-9]{{{digits}}}"),
                ('a', 1) => "[AaPp][Mm]".to_owned(),
                ('Z' | 'X' | 'x', _) => ZONE.to_owned(),
                ('T', 1) => "T".to_owned(),
                (other, _) if other.is_ascii_alphabetic() || "[]".contains(other) => return None,
                _ => sql::escaped(&String::from_iter(run)),
            };
        }
    }
    Some(expression)
}
