//! Columns whose declared type allows more than its Arrow type: NaN among decimals, infinity or zeros among dates.
//!
//! Such a column is stored as a [mixed](Mark::Mixed) one, but pairs, and is named, as the type that it declares.

use std::borrow::Cow;

use arrow::datatypes::{DataType, Field};
use tieout_base::Sides;

use crate::column::{Kind, Mark};

const KEY: &str = "tieout.declared";

/// The column `declared`, able to hold any value.
pub fn irregular(declared: &Field) -> Field {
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

/// The kinds as which two columns pair. Opposite a nested one, an irregular one may hold nested values too.
pub(crate) fn kinds(fields: Sides<&Field>) -> Sides<Kind> {
    Sides::from_fn(
        |side| if Kind::of(fields[side.other()]).is_nested() { Kind::of(fields[side]) } else { kind(fields[side]) },
    )
}

/// The same, but a type that sets no size has more room than any that does.
pub(crate) fn rooms(fields: Sides<&Field>) -> Sides<Kind> {
    let (kinds, widest) = (kinds(fields), Kind::Decimal { precision: u8::MAX, scale: i8::MAX });
    Sides::from_fn(
        |side| if kinds[side].is_number() && Mark::Unbounded.is_on(fields[side]) { widest } else { kinds[side] },
    )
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
