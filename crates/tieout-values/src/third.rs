//! A third column, read as one of a pair is.

use arrow::datatypes::Field;
use tieout_base::Sides;

use crate::column::{Kind, Mark};
use crate::form::Shape;
use crate::{Form, Habits, Pairing, Rules};

impl Form {
    /// The form whose source is `field`, a column of a third dataset that holds some of this source's rows in whatever
    /// type. Its values and fingerprints are comparable with this form's.
    pub fn third(&self, field: &Field, rules: &Rules, habits: &Habits) -> Form {
        let Sides { source, target } = &self.readers;
        let opposite = Habits { zone: target.zone.clone(), settled: target.settled.clone(), ..Habits::default() };
        let fields = Sides { source: field, target: &target.field };
        let mut form = Pairing::new(fields, rules, Sides { source: habits, target: &opposite }).form;
        form.shape = match self.shape {
            Shape::Text => Shape::Text,
            Shape::Loose => Shape::Loose,
            Shape::Exact { scale } => Shape::Exact { scale },
            Shape::Float(width) => Shape::Float(width),
            Shape::Bool => Shape::Bool,
            Shape::Instant { unit } => Shape::Instant { unit },
            Shape::Time => Shape::Time,
            Shape::Interval => Shape::Interval,
            Shape::Uuid => Shape::Uuid,
            Shape::Json => Shape::Json,
            // These follow the parts of the column itself.
            Shape::List(_) | Shape::Record(_) | Shape::Map(_) | Shape::Mixed => return form,
        };
        (form.strict, form.dates_apart, form.skipped_apart) = (self.strict, self.dates_apart, self.skipped_apart);
        form.empty_is_null |= self.empty_is_null;
        let reader = &mut form.readers.source;
        let holds_text = source.kind.is_text() || source.kind == Kind::Binary;
        reader.null_words = if holds_text { source.null_words } else { reader.kind == Kind::Undeclared };
        reader.literal = source.literal && Mark::Untyped.is_on(field);
        reader.reads_codes |= source.reads_codes;
        form
    }

    /// Takes empty text for NULL, as is needed opposite any dataset that cannot keep them apart.
    pub fn take_empty_for_null(&mut self) {
        self.empty_is_null = true;
    }
}
