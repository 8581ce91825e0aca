//! Columns whose declared type allows more than its Arrow type: NaN among decimals, infinity or zeros among dates.
//!
//! Such a column is stored as a [mixed](Mark::Mixed) one, but pairs, and is named, as the type that it declares.

use std::borrow::Cow;

use arrow::datatypes::{DataType, Field};

use crate::column::{Kind, Mark};

const KEY: &str = "tieout.declared";

/// A column of values of any kinds, which declares none.
pub fn mixed(name: &str) -> Field {
    Mark::Mixed.put_on(Field::new(name, DataType::Utf8, true))
}

/// The column `declared`, able to hold any value.
pub fn irregular(declared: &Field) -> Field {
    let kind = Kind::of(declared);
    if !(kind.is_number() || kind.is_instant() || kind == Kind::Interval) {
        return mixed(declared.name());
    }
    let mut field = Mark::Mixed.put_on(declared.clone().with_data_type(DataType::Utf8));
    field.metadata_mut().insert(KEY.to_owned(), declared.data_type().to_string());
    field
}

/// The field that was made [`irregular`], or else `field` itself.
pub fn of(field: &Field) -> Cow<'_, Field> {
    let Some(Ok(data_type)) = field.metadata().get(KEY).map(|name| name.parse()) else { return Cow::Borrowed(field) };
    let mut declared = field.clone().with_data_type(data_type);
    declared.metadata_mut().retain(|key, _| key != KEY && key != Mark::Mixed.key());
    Cow::Owned(declared)
}

/// The kind that `field` declares.
pub(crate) fn kind(field: &Field) -> Kind {
    Kind::of(&of(field))
}

/// The same, but where it sets no size, with more room than any type that does.
pub(crate) fn room(field: &Field) -> Kind {
    if Mark::Unbounded.is_on(field) { Kind::Decimal { precision: u8::MAX, scale: i8::MAX } } else { kind(field) }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::TimeUnit;

    use super::*;

    #[test]
    fn an_irregular_column_remembers_its_type() {
        for data_type in [DataType::Decimal64(5, 2), DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))] {
            let declared = Field::new("a", data_type, true);
            let field = irregular(&declared);
            assert_eq!((Kind::of(&field), &*of(&field)), (Kind::Mixed, &declared));
        }
    }
}
