//! Arrow has several layouts for most kinds of value. The rest of tieout is told of one for each.

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, Field};
use tieout_base::Result;
use tieout_values::column::{Mark, element_of, entry_of, members_of};
use tieout_values::{cell, conform, found};

use crate::binary::columns::{field, list_field, map_field, mixed_field};

/// The column that a stored one is read as.
pub fn column(stored: &Field) -> Field {
    let seen = plain(stored).unwrap_or_else(|| mixed_field(stored.name()));
    if stored.name().starts_with("__index_level_") { Mark::Incidental.put_on(seen) } else { seen }
}

/// The field in its plainest layout, unless there is a union in it.
fn plain(stored: &Field) -> Option<Field> {
    use DataType::*;
    let name = stored.name();
    let data_type = match stored.data_type() {
        Union(..) => return None,
        Dictionary(_, values) => return plain(&stored.clone().with_data_type((**values).clone())),
        RunEndEncoded(_, values) => return Some(plain(values)?.with_name(name)),
        _ if let Some(element) = element_of(stored) => return Some(list_field(name, plain(element)?)),
        _ if let Some((key, value)) = entry_of(stored) => return Some(map_field(name, plain(key)?, plain(value)?)),
        Struct(_) => Struct(members_of(stored).into_iter().map(plain).collect::<Option<_>>()?),
        LargeUtf8 | Utf8View => Utf8,
        // Arrow's kernels lose count of values that have no bytes.
        LargeBinary | BinaryView | FixedSizeBinary(0) => Binary,
        &(Decimal32(precision, scale) | Decimal64(precision, scale)) => Decimal128(precision, scale),
        other => other.clone(),
    };
    Some(match (stored.extension_type_name(), field(name, data_type)) {
        (Some("arrow.uuid"), seen) if *seen.data_type() == FixedSizeBinary(16) => Mark::Uuid.put_on(seen),
        (Some("arrow.json"), seen) if *seen.data_type() == Utf8 => Mark::Json.put_on(seen),
        (_, seen) => seen,
    })
}

/// An array of the `stored` field as one of its [`column`].
pub fn adapt(array: ArrayRef, stored: &Field, column: &Field) -> Result<ArrayRef> {
    match array.data_type() {
        _ if Mark::Mixed.is_on(column) => {
            found::array(column, &(0..array.len()).map(|row| cell(&array, row, stored)).collect::<Vec<_>>())
        }
        DataType::Dictionary(_, values) if **values == *column.data_type() && !values.is_nested() => Ok(array),
        DataType::Decimal32(..) | DataType::Decimal64(..) => Ok(array),
        _ => conform(&array, column),
    }
}

/// How many of a batch's buffers belong to a column of this type. `extra` has the counts for text in views.
pub fn buffers(data_type: &DataType, extra: &mut dyn Iterator<Item = i64>) -> usize {
    use DataType::*;
    let (own, children): (usize, Vec<&Field>) = match data_type {
        Null => (0, Vec::new()),
        Utf8 | LargeUtf8 | Binary | LargeBinary => (3, Vec::new()),
        Utf8View | BinaryView => (2 + extra.next().unwrap_or(0).clamp(0, 1 << 30) as usize, Vec::new()),
        List(item) | LargeList(item) | Map(item, _) => (2, vec![item]),
        ListView(item) | LargeListView(item) => (3, vec![item]),
        FixedSizeList(item, _) => (1, vec![item]),
        Struct(members) => (1, members.iter().map(|member| &**member).collect()),
        RunEndEncoded(ends, values) => (0, vec![ends, values]),
        Union(members, mode) => (
            1 + usize::from(*mode == arrow::datatypes::UnionMode::Dense),
            members.iter().map(|member| &**member.1).collect(),
        ),
        _ => (2, Vec::new()),
    };
    own + children.into_iter().map(|child| buffers(child.data_type(), extra)).sum::<usize>()
}
