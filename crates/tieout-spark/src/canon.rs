//! What a cluster may conclude about a pair of columns.
//!
//! Each side's cell becomes a *canon*: an expression of one type for both sides. Cells with equal canons are equal by
//! tieout's rules, unless one is *odd*. The rules for anything else are not written here: such rows are fetched.

use arrow::datatypes::Field;
use tieout_model::{Side, Sides};
use tieout_sql::spark::{Attempt, cannot, identifier, text};
use tieout_values::build::Digits;
use tieout_values::column::{Kind, element_of, entry_of, members_of, type_name};
use tieout_values::{Rules, pair_names};

/// The most digits that a decimal has in Spark.
const DIGITS: i32 = 38;
const PLAIN_DATE: &str = r"\A[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?\z";

/// One pair of columns, in SQL.
#[derive(Debug, Clone)]
pub struct Canon {
    /// It is NULL where the cell is.
    pub value: Sides<String>,
    /// Conditions under which a cell's canon proves nothing. Such a cell still has the canon of any that it equals.
    pub odd: Sides<Vec<String>>,
    /// Whether cells with unequal canons are sure to differ.
    pub exact: bool,
    /// Whether text is read as another kind. One odd cell may then change how all the others are read.
    pub fragile: bool,
}

/// The cells of a pair of columns, and how they are compared.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub sql: Sides<&'a str>,
    pub fields: Sides<&'a Field>,
    pub rules: &'a Rules,
    /// The zone that the user gave each side.
    pub zones: Sides<Option<&'a str>>,
}

impl Canon {
    fn plain(value: Sides<String>) -> Self {
        Self { value, odd: Sides::default(), exact: true, fragile: false }
    }

    fn cast(cells: Cells, to: &str) -> Self {
        Self::plain(cells.sql.map(|sql| format!("CAST({sql} AS {to})")))
    }

    fn exact_if(self, exact: bool) -> Self {
        Self { exact: self.exact && exact, ..self }
    }

    /// The canon of one column against itself. Cells are equal just where it is, if it is exact.
    pub fn alone(sql: &str, field: &Field, zone: Option<&str>) -> Attempt<Self> {
        let rules = &Rules::default();
        Self::of(Cells {
            sql: Sides::from_fn(|_| sql),
            fields: Sides::from_fn(|_| field),
            rules,
            zones: Sides::from_fn(|_| zone),
        })
    }

    pub fn of(cells: Cells) -> Attempt<Self> {
        Self::at(cells, 0)
    }

    fn at(cells: Cells, depth: usize) -> Attempt<Self> {
        use Kind::*;
        let (kinds, rules) = (cells.fields.map(Kind::of), cells.rules);
        let text_side = Side::BOTH.into_iter().find(|&side| kinds[side].is_text());
        if rules.value_type.is_some() && text_side.is_some() {
            return cannot("--type reads its text");
        }
        let is_zoneless = |kind| matches!(kind, Date | Timestamp { zoned: false, .. });
        let has_zone = kinds != Sides::from_fn(|_| Date)
            && kinds.iter().any(|kind| kind.is_instant())
            && Side::BOTH
                .iter()
                .any(|&side| cells.zones[side].is_some() && (is_zoneless(kinds[side]) || kinds[side].is_text()));
        if has_zone && (kinds.source != kinds.target || cells.zones.source != cells.zones.target) {
            return cannot("--read gives its times a zone");
        }
        let (as_written, on_numbers) = (!rules.trim && !rules.ignore_case, rules.margins.on_numbers());
        let on_times = rules.margins.on_times();
        Ok(match (kinds.source, kinds.target) {
            (Null, Null) => Self::plain(Sides::from_fn(|_| "NULL".to_owned())),
            // A hash passes over NULL, whatever its type.
            (Null, _) | (_, Null) => {
                let side = if kinds.source == Null { Side::Target } else { Side::Source };
                let own = Self::alone(cells.sql[side], cells.fields[side], None)?.value.source;
                Self::plain(Sides::from_fn(|which| if which == side { own.clone() } else { "NULL".to_owned() }))
            }
            (Text | Binary, Text | Binary) => Self::cast(cells, "BINARY").exact_if(as_written),
            // On a cluster, such text is the digits of a partition folder. Two spellings of those are two codes.
            (Undeclared, Undeclared | Text) | (Text, Undeclared) => {
                Self::cast(cells, "BINARY").exact_if(as_written && !on_numbers)
            }
            (Undeclared, Integer { .. }) | (Integer { .. }, Undeclared) => {
                Self::cast(cells, "BIGINT").exact_if(!on_numbers)
            }
            (Json, Json) => Self::cast(cells, "BINARY").exact_if(false),
            (Boolean, Boolean) => Self::cast(cells, "INT"),
            (Boolean, Integer { .. }) | (Integer { .. }, Boolean) => Self::cast(cells, "BIGINT"),
            (a, b) if a.is_number() && b.is_number() => Self::numbers(cells).exact_if(!on_numbers),
            (Date, Date) => Self::cast(cells, "DATE").exact_if(!on_times),
            (a, b) if a.is_instant() && b.is_instant() => {
                Self::cast(cells, "TIMESTAMP").exact_if(!on_times && !has_zone)
            }
            (Interval, Interval) | (Time(_), Time(_))
                if cells.fields.source.data_type() == cells.fields.target.data_type() =>
            {
                Self::plain(cells.sql.map(str::to_owned)).exact_if(!on_times)
            }
            (Text, Integer { .. } | Decimal { .. } | Date | Timestamp { .. })
            | (Integer { .. } | Decimal { .. } | Date | Timestamp { .. }, Text) => {
                Self::spelled(cells, text_side.unwrap_or(Side::Source)).exact_if(!on_numbers && !on_times)
            }
            (List, List) => Self::list(cells, depth)?,
            (Map, Map) => Self::map(cells, depth)?,
            (Struct, Struct) => Self::record(cells, depth)?,
            _ => {
                let names = cells.fields.map(|field| type_name(field).unwrap_or_default());
                return cannot(format!("it is {} against {}", names.source, names.target));
            }
        })
    }

    fn numbers(cells: Cells) -> Self {
        let types = cells.fields.map(Field::data_type);
        let digits = types.map(Digits::of_type);
        let Some(float) = types.iter().filter(|side| side.is_floating()).min_by_key(|side| side.primitive_width())
        else {
            let room = digits.source.or(digits.target);
            let to = match types.iter().all(|side| side.is_integer()) {
                true => "BIGINT".to_owned(),
                false => format!("DECIMAL({}, {})", room.total().min(DIGITS), room.places),
            };
            let mut canon = Self::plain(cells.sql.map(|sql| format!("TRY_CAST({sql} AS {to})")));
            for side in Side::BOTH.into_iter().filter(|&side| digits[side].whole + room.places > DIGITS) {
                canon.odd[side].push(format!("({} IS NOT NULL AND {} IS NULL)", cells.sql[side], canon.value[side]));
            }
            return canon;
        };
        // A float holds every number of so many digits. To add 0 makes 0 of -0.
        let (name, held) = if float.primitive_width() == Some(4) { ("FLOAT", 6) } else { ("DOUBLE", 15) };
        let mut canon = Self::plain(cells.sql.map(|sql| format!("(CAST({sql} AS {name}) + CAST(0 AS {name}))")));
        for side in Side::BOTH.into_iter().filter(|&side| types[side] != *float) {
            let (sql, Digits { whole, places }) = (cells.sql[side], digits[side]);
            if types[side].is_floating() {
                canon.odd[side].push(format!("(CAST({} AS DOUBLE) <> {sql})", canon.value[side]));
            } else if whole + places > held {
                canon.odd[side].push(format!("(abs(CAST({sql} AS DOUBLE)) >= 1E{}D)", held - places));
            }
        }
        canon
    }

    /// Text opposite numbers or dates, of which only the plainest spelling is read here.
    fn spelled(cells: Cells, side: Side) -> Self {
        let (written, other) = (format!("CAST({} AS STRING)", cells.sql[side]), cells.fields[side.other()]);
        let places = Digits::of_type(other.data_type()).places;
        let fraction = if places > 0 { format!(r"(\.[0-9]{{1,{places}}})?") } else { String::new() };
        let (pattern, to) = match Kind::of(other).is_instant() {
            true => (PLAIN_DATE.to_owned(), "TIMESTAMP".to_owned()),
            false => (format!(r"\A-?(0|[1-9][0-9]*){fraction}\z"), format!("DECIMAL({DIGITS}, {places})")),
        };
        let mut canon = Self::plain(cells.sql.map(|sql| format!("TRY_CAST({sql} AS {to})")));
        let unread = format!("{written} NOT RLIKE {} OR {} IS NULL", text(&pattern), canon.value[side]);
        canon.odd[side].push(format!("({written} IS NOT NULL AND ({unread}))"));
        Self { fragile: true, ..canon }
    }

    /// The canon of a nested value, from those of its `parts`. `wrap` is given the arguments of a hash of those.
    fn nested(
        cells: Cells,
        parts: &[Self],
        wrap: impl Fn(&str, String) -> String,
        any: impl Fn(&str, &str) -> String,
    ) -> Self {
        let value = |side| {
            let (sql, inside) = (cells.sql[side], hashed(parts.iter().map(|part| &*part.value[side])));
            format!("IF({sql} IS NULL, NULL, {})", wrap(sql, inside))
        };
        let odd = |side| parts.iter().flat_map(|part| &part.odd[side]).map(|odd| any(cells.sql[side], odd)).collect();
        Self {
            value: Sides::from_fn(value),
            odd: Sides::from_fn(odd),
            exact: parts.iter().all(|part| part.exact),
            fragile: parts.iter().any(|part| part.fragile),
        }
    }

    fn list(cells: Cells, depth: usize) -> Attempt<Self> {
        let item = format!("item{depth}");
        let fields = cells.fields.map(|field| element_of(field).unwrap_or(field));
        let inner = Self::at(Cells { sql: Sides::from_fn(|_| &*item), fields, ..cells }, depth + 1)?;
        let wrap = |sql: &str, inside| format!("struct(size({sql}), transform({sql}, {item} -> struct({inside})))");
        Ok(Self::nested(cells, &[inner], wrap, |sql, odd| format!("exists({sql}, {item} -> {odd})")))
    }

    fn map(cells: Cells, depth: usize) -> Attempt<Self> {
        let (item, entries) =
            (format!("item{depth}"), cells.fields.map(|field| entry_of(field).unwrap_or((field, field))));
        let part = |name: &str, fields, rules| {
            let sql = format!("{item}.{name}");
            Self::at(Cells { sql: Sides::from_fn(|_| &*sql), fields, rules, ..cells }, depth + 1)
        };
        let plain = Rules::default();
        let parts = [
            part("key", entries.map(|entry| entry.0), &plain)?,
            part("value", entries.map(|entry| entry.1), cells.rules)?,
        ];
        let wrap = |sql: &str, inside| {
            format!("struct(size({sql}), sort_array(transform(map_entries({sql}), {item} -> struct({inside}))))")
        };
        Ok(Self::nested(cells, &parts, wrap, |sql, odd| format!("exists(map_entries({sql}), {item} -> {odd})")))
    }

    fn record(cells: Cells, depth: usize) -> Attempt<Self> {
        let members = cells.fields.map(members_of);
        let names = members.as_ref().map(|all| all.iter().map(|member| member.name().as_str()).collect::<Vec<_>>());
        let rules = |index: usize| cells.rules.of_member(names.source[index]);
        let mut parts = Vec::new();
        for pair in pair_names(names.as_ref().map(Vec::as_slice), |index| rules(index).partner) {
            let Sides { source: Some(source), target: Some(target) } = pair else { continue };
            let (index, rules) = (Sides { source, target }, rules(source));
            let sql = Sides::from_fn(|side| format!("{}.{}", cells.sql[side], identifier(names[side][index[side]])));
            let fields = Sides::from_fn(|side| members[side][index[side]]);
            if !rules.ignored {
                parts.push(Self::at(
                    Cells { sql: sql.as_ref().map(String::as_str), fields, rules: &rules, ..cells },
                    depth,
                )?);
            }
        }
        Ok(Self::nested(cells, &parts, |_, inside| format!("struct({inside})"), |_, odd| odd.to_owned()))
    }
}

/// The arguments of a hash of these canons. A hash passes over NULL, so each says first whether it is.
fn hashed<'a>(canons: impl Iterator<Item = &'a str>) -> String {
    let arguments: Vec<String> = canons.map(|canon| format!("({canon} IS NULL), {canon}")).collect();
    if arguments.is_empty() { "true".to_owned() } else { arguments.join(", ") }
}

/// A hash of 64 bits.
pub fn hash<'a>(seed: u64, canons: impl Iterator<Item = &'a str>) -> String {
    format!("xxhash64({}L, {})", seed >> 1, hashed(canons))
}

/// The condition that any of `conditions` is true. It is never NULL.
pub fn any<'a>(conditions: impl Iterator<Item = &'a String>) -> String {
    let conditions: Vec<&str> = conditions.map(String::as_str).collect();
    if conditions.is_empty() {
        "false".to_owned()
    } else {
        format!("(array_contains(array({}), true) IS TRUE)", conditions.join(", "))
    }
}
