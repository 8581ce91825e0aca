//! Text read as a value, by tieout's value rules.

use tieout_values::calendar::Zone;
use tieout_values::spelling::{Evidence, Settled};
use tieout_values::{Value, text};

use crate::types::Family;

/// How some text is spelled.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub settled: Settled,
    /// The zone of timestamps that have none; UTC if `None`.
    pub zone: Option<Zone>,
}

impl Eq for Reading {}

impl Reading {
    /// What undeclared text says that it is, if it is not just text.
    #[inline]
    pub fn unprompted(&self, text: &str, seen: &mut Evidence) -> Option<Value<'static>> {
        let by_pattern = self.settled.spelling.pattern.as_ref().and_then(|_| self.instant(text, false, seen));
        by_pattern
            .or_else(|| text::number(text, &self.settled.spelling, false, seen).map(Value::Number))
            .or_else(|| self.instant(text, false, seen))
            .or_else(|| text::boolean(text, false).map(Value::Bool))
    }

    /// What a column's text is: as [`Reading::unprompted`], unless a family is `expected`. Then it is NULL if it is not
    /// of that family.
    #[inline]
    pub fn of_column(&self, text: &str, expected: Option<Family>, seen: &mut Evidence) -> Option<Value<'static>> {
        match expected {
            None => self.unprompted(text, seen),
            Some(family) => Some(self.as_one_of(text, family, seen).unwrap_or(Value::Null)),
        }
    }

    /// Text that is expected to be of a `family`. Text that could mean two values does not read.
    pub fn read(&self, text: &str, family: Family) -> Option<Value<'static>> {
        if text.is_empty() || text::is_null_word(text) {
            return Some(Value::Null);
        }
        let mut seen = Evidence::default();
        let not_finite = || text::not_finite(text, true).filter(|_| family == Family::Number).map(Value::Float);
        let value = self.as_one_of(text, family, &mut seen).or_else(not_finite);
        let doubtful = (self.settled.order_open && seen.has(Evidence::EITHER_ORDER))
            || (self.settled.mark_open && seen.has(Evidence::MAYBE_COMMA));
        value.filter(|_| !doubtful)
    }

    fn as_one_of(&self, text: &str, family: Family, seen: &mut Evidence) -> Option<Value<'static>> {
        match family {
            Family::Number => text::number(text, &self.settled.spelling, true, seen).map(Value::Number),
            Family::Instant => self.instant(text, true, seen),
            Family::Time => text::time_of_day(text).map(|nanos| Value::Time(nanos.into())),
            Family::Boolean => text::boolean(text, true).map(Value::Bool),
            _ => None,
        }
    }

    /// For text that stands alone, where no column of values settles a doubtful spelling.
    pub fn unsettled() -> Self {
        let mut reading = Self::default();
        (reading.settled.order_open, reading.settled.mark_open) = (true, true);
        reading
    }

    #[inline]
    fn instant(&self, text: &str, expected: bool, seen: &mut Evidence) -> Option<Value<'static>> {
        let stamp = text::stamp(text, &self.settled.spelling, expected, seen)?;
        Some(if stamp.time.is_some() {
            Value::Instant(stamp.instant(self.zone.as_ref()))
        } else {
            Value::Date(stamp.day)
        })
    }

    /// The instant at which the zone's clocks show `local`.
    pub fn at(&self, local: i128) -> Value<'static> {
        Value::Instant(self.zone.as_ref().map_or(local, |zone| zone.to_instant(local)))
    }
}
