//! How a server writes a cell as text, so that two servers can hash it alike.
//!
//! Two cells of one text must be equal by the rules for values. The converse is only hoped for: equal cells that are
//! written differently cost a fetch, and are then judged like any others.

use arrow::datatypes::Field;
use tieout_base::Sides;
use tieout_values::column::{Kind, element_of};

/// A way to write the cells of a column. None gives empty text, and a comma comes only after a length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Digits, without zeros at the end of a fraction. False and true are 0 and 1.
    Number,
    /// The shortest digits that read as the same 64-bit float.
    Float,
    /// `2024-03-31`.
    Date,
    /// `2024-03-31 09:00:00.5`, in UTC if the column has a zone.
    Timestamp,
    /// `09:00:00.5`.
    Time,
    /// `x`, and two small hexadecimal digits for each byte.
    Bytes,
    /// The length in bytes of UTF-8, a colon, and the text as the server shows it, without `CHAR` padding.
    Text,
}

impl Encoding {
    /// The encoding for a pair of columns, if there is one. `zones` are those of times that have none.
    pub fn between(fields: Sides<&Field>, zones: Sides<Option<&str>>) -> Option<Self> {
        use Kind::*;
        let zoned = |kind| matches!(kind, Timestamp { zoned: true, .. });
        let (a, b) = (Kind::of(fields.source), Kind::of(fields.target));
        let unzoned = zones.iter().all(Option::is_none);
        Some(match (a, b) {
            (Integer { .. } | Decimal { .. }, Integer { .. } | Decimal { .. })
            | (Boolean | Integer { .. }, Boolean | Integer { .. }) => Self::Number,
            (Float(_), Float(_)) => Self::Float,
            (Date, Date) => Self::Date,
            (Date | Timestamp { .. }, Date | Timestamp { .. })
                if unzoned || (zoned(a) == zoned(b) && (zoned(a) || zones.source == zones.target)) =>
            {
                Self::Timestamp
            }
            (Time(_), Time(_)) => Self::Time,
            (Binary, Binary) => Self::Bytes,
            (Text | Json, Text | Json) | (Text | Uuid, Text | Uuid) | (Interval, Interval) => Self::Text,
            // Only PostgreSQL has lists, and it shows those of one type in one way.
            (List, List) => {
                let elements = Sides { source: element_of(fields.source)?, target: element_of(fields.target)? };
                let alike = elements.source.metadata() == elements.target.metadata();
                match Self::between(elements, zones)? {
                    Self::Number => Self::Text,
                    _ if alike && elements.source.data_type() == elements.target.data_type() => Self::Text,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}
