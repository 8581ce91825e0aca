//! From two fields and the user's options to their [`Form`].

use std::collections::{HashMap, VecDeque};

use arrow::datatypes::{DataType, Field};
use tieout_base::{Side, Sides, TypeChange, ValueType, names};

use crate::calendar::{DAY, Zone};
use crate::column::{Kind, Mark, element_of, entry_of, members_of};
use crate::form::{Member, Reader, Shape};
use crate::spelling::{Evidence, Given, Settled};
use crate::{Form, Margins};

/// What the user asked for one column, or for one field inside it. A list shares its rules with its elements.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Rules {
    /// The tolerances. Fields inherit them.
    pub margins: Margins,
    /// What its text holds.
    pub value_type: Option<ValueType>,
    /// Drop outer white space from text. Fields inherit this.
    pub trim: bool,
    /// Ignore letter case in text. Fields inherit this.
    pub ignore_case: bool,
    /// Two spellings of one value differ.
    pub exact: bool,
    /// Between the clocks of one zone, a time that they skipped equals only itself. Fields inherit this.
    pub skipped_apart: bool,
    /// Leave it out.
    pub ignored: bool,
    /// It was chosen, or a field in it was. Where any field is chosen, the others are left out.
    pub chosen: bool,
    /// It was chosen by its own name, with all its fields. Fields inherit this.
    pub whole: bool,
    /// The name of its partner in the target.
    pub partner: Option<String>,
    /// The rules of its fields, by name.
    pub members: Vec<(String, Rules)>,
}

impl Rules {
    /// The rules of the field with exactly this `name`, made empty if there are none yet.
    pub fn member(&mut self, name: &str) -> &mut Rules {
        let index = self.members.iter().position(|member| member.0 == name).unwrap_or_else(|| {
            self.members.push((name.to_owned(), Rules::default()));
            self.members.len() - 1
        });
        &mut self.members[index].1
    }

    /// The rules in force for the field `name`: its own, and those that it inherits.
    pub fn of_member(&self, name: &str) -> Rules {
        let own =
            self.members.iter().find(|member| member.0 == name).map(|member| member.1.clone()).unwrap_or_default();
        Rules {
            margins: own.margins.within(&self.margins),
            trim: self.trim,
            ignore_case: self.ignore_case,
            exact: self.exact,
            skipped_apart: self.skipped_apart,
            whole: own.whole || self.whole,
            ignored: own.ignored || (!own.chosen && !self.whole && self.members.iter().any(|member| member.1.chosen)),
            ..own
        }
    }

    /// Removes every tolerance, as a key needs.
    pub fn clear_margins(&mut self) {
        self.margins = Margins::default();
        self.members.iter_mut().for_each(|member| member.1.clear_margins());
    }
}

/// How one side writes the values of a column.
#[derive(Debug, Clone, Default)]
pub struct Habits {
    /// The zone of dates and timestamps that have none; UTC if `None`.
    pub zone: Option<Zone>,
    /// What the user said about its spelling.
    pub given: Given,
    /// Its spelling.
    pub settled: Settled,
}

/// Pairs each source name with a target name: as `partner` says, else exactly, else ignoring case and outer spaces.
/// Repeated names pair by occurrence. The pairs follow the source's order, and target names left over come last.
pub fn pair_names(names: Sides<&[&str]>, partner: impl Fn(usize) -> Option<String>) -> Vec<Sides<Option<usize>>> {
    let wanted: Vec<Option<String>> = (0..names.source.len()).map(partner).collect();
    let mut partners: Vec<Option<usize>> = vec![None; names.source.len()];
    let mut taken = vec![false; names.target.len()];
    let (exact, loose): (fn(&str) -> String, _) = (str::to_owned, names::loose);
    for (mapped, key) in [(true, exact), (true, loose), (false, exact), (false, loose)] {
        if !partners.iter().zip(&wanted).any(|(found, wanted)| found.is_none() && wanted.is_some() == mapped) {
            continue;
        }
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, name) in names.target.iter().enumerate().filter(|(index, _)| !taken[*index]) {
            free.entry(key(name)).or_default().push_back(index);
        }
        for (index, found) in partners.iter_mut().enumerate() {
            if found.is_none() && wanted[index].is_some() == mapped {
                let name = wanted[index].as_deref().unwrap_or(names.source[index]);
                *found = free.get_mut(&key(name)).and_then(VecDeque::pop_front).inspect(|&index| taken[index] = true);
            }
        }
    }
    let paired = partners.into_iter().enumerate().map(|(source, target)| Sides { source: Some(source), target });
    let extra =
        (0..taken.len()).filter(|&index| !taken[index]).map(|index| Sides { source: None, target: Some(index) });
    paired.chain(extra).collect()
}

/// A pair of columns: their form, and how their declared types differ.
#[derive(Debug)]
#[non_exhaustive]
pub struct Pairing {
    /// How their cells are compared.
    pub form: Form,
    /// How the type changed. For a nested column, the gravest change of any field.
    pub types: TypeChange,
    /// The nested fields that only one side has, as paths after the column's name, such as `[].b`.
    pub only_in: Sides<Vec<String>>,
    /// The nested fields that the rules leave out.
    pub ignored: Vec<String>,
}

impl Pairing {
    /// Pairs two fields.
    pub fn new(fields: Sides<&Field>, rules: &Rules, habits: Sides<&Habits>) -> Self {
        let mut builder = Builder { habits, types: TypeChange::Same, only_in: Sides::default(), ignored: Vec::new() };
        let form = builder.form(fields, rules, "");
        // Undeclared text has no fields of its own, whatever stands in for them below.
        let undeclared = fields.iter().any(|field| Kind::of(field) == Kind::Undeclared || Mark::Untyped.is_on(field));
        let types = if undeclared { TypeChange::Undeclared } else { builder.types };
        Self { form, types, only_in: builder.only_in, ignored: builder.ignored }
    }

    /// Whether a column that is declared as `field` can be said to hold `value_type`.
    pub fn admits(field: &Field, value_type: ValueType) -> bool {
        let kind = Kind::of(field);
        match (kind, value_type) {
            (_, ValueType::Text) | (Kind::Integer { .. }, ValueType::Boolean) => true,
            (_, ValueType::Json) if kind.is_nested() => true,
            _ => kind.is_text() || kind.change_to(kind_of(value_type)) != TypeChange::Different,
        }
    }
}

impl Form {
    /// The form of one column against itself, for telling its cells apart.
    pub fn alone(field: &Field, rules: &Rules, habits: &Habits) -> Self {
        let rules = Rules { skipped_apart: true, ..rules.clone() };
        Pairing::new(Sides::from_fn(|_| field), &rules, Sides::from_fn(|_| habits)).form
    }
}

fn kind_of(value_type: ValueType) -> Kind {
    match value_type {
        ValueType::Integer => Kind::Decimal { precision: 38, scale: 0 },
        ValueType::Number => Kind::Decimal { precision: 38, scale: 9 },
        ValueType::Boolean => Kind::Boolean,
        ValueType::Date => Kind::Date,
        ValueType::Timestamp => Kind::Timestamp { places: 6, zoned: false },
        ValueType::Time => Kind::Time(9),
        ValueType::Uuid => Kind::Uuid,
        ValueType::Json => Kind::Json,
        _ => Kind::Text,
    }
}

/// Whether both columns are of documents or both of SQLite, between which `1` is not `"1"`.
fn keep_kinds_apart(fields: Sides<&Field>) -> bool {
    fields.iter().all(|field| Mark::Untyped.is_on(field) && !Mark::Sheet.is_on(field))
        && Mark::Sqlite.is_on(fields.source) == Mark::Sqlite.is_on(fields.target)
}

struct Builder<'a> {
    habits: Sides<&'a Habits>,
    types: TypeChange,
    only_in: Sides<Vec<String>>,
    ignored: Vec<String>,
}

impl Builder<'_> {
    fn form(&mut self, fields: Sides<&Field>, rules: &Rules, path: &str) -> Form {
        let (declared, rooms) = (crate::declared::kinds(fields), crate::declared::rooms(fields));
        self.types = self.types.max(rooms.source.change_to(rooms.target));
        let holds_text = |kind: Kind| kind.is_text() || kind == Kind::Mixed;
        let kinds = declared.map(|kind| rules.value_type.filter(|_| holds_text(kind)).map_or(kind, kind_of));
        let strict = keep_kinds_apart(fields) && rules.value_type.is_none();
        let mut shape = self.shape(fields, kinds, strict, rules, path);
        let untyped = Side::BOTH.iter().any(|&side| kinds[side] == Kind::Mixed || Mark::Untyped.is_on(fields[side]));

        let two_dates = declared.iter().all(|&kind| kind == Kind::Date);
        let zones = self.habits.map(|habits| habits.zone.clone().filter(|_| !two_dates));
        let dated = declared.iter().all(|kind| *kind == Kind::Date || kind.is_text());
        let dates_apart =
            dated && zones.source != zones.target && matches!(shape, Shape::Instant { .. } | Shape::Loose);
        if let Shape::Instant { unit } = &mut shape
            && zones.iter().any(Option::is_some)
        {
            *unit = (*unit).min(crate::calendar::SECOND);
        }
        let (numbers, times) = match shape {
            Shape::Loose | Shape::Json => (true, true),
            Shape::Mixed if untyped => (true, true),
            Shape::Exact { .. } | Shape::Float(_) => (true, false),
            Shape::Instant { .. } | Shape::Time | Shape::Interval => (false, true),
            _ => (false, false),
        };
        let textual = match shape {
            Shape::Text | Shape::Loose => !declared.iter().all(|&kind| kind == Kind::Binary),
            Shape::Mixed => untyped,
            _ => false,
        };
        // No document has a date, a time or a UUID but as a string.
        let spelled_out = matches!(shape, Shape::Instant { .. } | Shape::Time | Shape::Interval | Shape::Uuid);
        let readers = Sides::from_fn(|side| Reader {
            field: fields[side].clone(),
            kind: declared[side],
            zone: zones[side].clone(),
            settled: match path {
                "" => self.habits[side].settled.clone(),
                _ => self.habits[side].given.settle(Evidence::EITHER_ORDER | Evidence::MAYBE_COMMA),
            },
            null_words: declared[side] == Kind::Undeclared
                && !matches!(kinds[side.other()], Kind::Undeclared | Kind::Text | Kind::Binary),
            padded: Mark::Char.is_on(fields[side]),
            reads_codes: rules.value_type.is_some_and(|value_type| value_type != ValueType::Text)
                || (Mark::Padded.is_on(fields[side]) && kinds[side.other()].is_number()),
            literal: (strict && !spelled_out && !matches!(shape, Shape::Text))
                || (kinds[side] == Kind::Mixed && matches!(shape, Shape::Json)),
            seen: 0.into(),
        });
        Form {
            margins: rules.margins.clone().only(numbers, times),
            trim: rules.trim && (textual || declared.iter().any(|kind| kind.is_text())),
            ignore_case: rules.ignore_case && textual,
            exact: rules.exact && matches!(shape, Shape::Loose) && !untyped,
            strict,
            empty_is_null: declared.iter().any(|&kind| kind == Kind::Undeclared),
            nested: !path.is_empty(),
            dates_apart,
            skipped_apart: rules.skipped_apart
                && zones.source.is_some()
                && zones.source == zones.target
                && !declared.iter().any(|kind| matches!(kind, Kind::Timestamp { zoned: true, .. })),
            readers,
            shape,
        }
    }

    fn shape(&mut self, fields: Sides<&Field>, kinds: Sides<Kind>, strict: bool, rules: &Rules, path: &str) -> Shape {
        use Kind::*;
        let scale = |kind| if let Decimal { scale, .. } = kind { i32::from(scale).max(0) } else { 0 };
        let unit = |kind| if let Timestamp { places, .. } = kind { 10i128.pow(u32::from(9 - places)) } else { DAY };
        // Text is read as the kind opposite it.
        let (a, b) = match (kinds.source, kinds.target) {
            (Undeclared, Undeclared) => return Shape::Loose,
            (Null | Undeclared | Text | Binary, Null | Undeclared | Text | Binary) => return Shape::Text,
            (Mixed, Undeclared | Text) | (Undeclared | Text, Mixed) if !strict => return Shape::Loose,
            (Mixed, kind) | (kind, Mixed) if !matches!(kind, Null | Text | Binary) => (kind, kind),
            (Null | Undeclared | Text | Binary, kind) | (kind, Null | Undeclared | Text | Binary) => (kind, kind),
            (Json, kind @ (List | Struct | Map)) | (kind @ (List | Struct | Map), Json) => (kind, kind),
            (Json, Boolean | Integer { .. } | Decimal { .. }) if Mark::Untyped.is_on(fields.target) => (Json, Json),
            (Boolean | Integer { .. } | Decimal { .. }, Json) if Mark::Untyped.is_on(fields.source) => (Json, Json),
            pair => pair,
        };
        // A side that is not nested itself holds documents, whose parts declare nothing.
        let documents = Sides::from_fn(|side| match kinds[side] {
            Mixed => fields[side].clone(),
            _ => Field::new("", DataType::Utf8, true),
        });
        let documents = documents.as_ref();
        match (a, b) {
            (Float(a), Float(b)) => Shape::Float(a.min(b)),
            (Float(width), kind) | (kind, Float(width)) if kind.is_number() => Shape::Float(width),
            _ if a.is_number() && b.is_number() => Shape::Exact { scale: scale(a).max(scale(b)) },
            _ if a.is_instant() && b.is_instant() => Shape::Instant { unit: unit(a).min(unit(b)) },
            (Boolean, Integer { .. }) | (Integer { .. }, Boolean) if strict => Shape::Mixed,
            (Boolean, Boolean | Integer { .. }) | (Integer { .. }, Boolean) => Shape::Bool,
            (Time(_), Time(_)) => Shape::Time,
            (Interval, Interval) => Shape::Interval,
            (Uuid, Uuid) => Shape::Uuid,
            (Json, Json) => Shape::Json,
            (List, List) => {
                let elements = Sides::from_fn(|side| element_of(fields[side]).unwrap_or(documents[side]));
                Shape::List(Box::new(self.inner(kinds, elements, rules, &format!("{path}[]"))))
            }
            (Map, Map) => {
                let entries =
                    Sides::from_fn(|side| entry_of(fields[side]).unwrap_or((documents[side], documents[side])));
                let path = format!("{path}[]");
                let key = self.inner(kinds, entries.map(|entry| entry.0), &Rules::default(), &path);
                Shape::Map(Box::new([key, self.inner(kinds, entries.map(|entry| entry.1), rules, &path)]))
            }
            (Struct | Map, Struct | Map) => Shape::Record(self.members(fields, kinds, rules, path, documents)),
            _ => Shape::Mixed,
        }
    }

    /// The form of something inside a column, whose type counts only where both sides declare one.
    fn inner(&mut self, outer: Sides<Kind>, fields: Sides<&Field>, rules: &Rules, path: &str) -> Form {
        let types = self.types;
        let form = self.form(fields, rules, path);
        if !outer.iter().all(|kind| kind.is_nested()) {
            self.types = types;
        }
        form
    }

    fn members(
        &mut self,
        fields: Sides<&Field>,
        kinds: Sides<Kind>,
        rules: &Rules,
        path: &str,
        documents: Sides<&Field>,
    ) -> Vec<Member> {
        let members = fields.map(members_of);
        let names =
            members.as_ref().map(|members| members.iter().map(|member| member.name().as_str()).collect::<Vec<_>>());
        let partner = |index: usize| rules.of_member(names.source[index]).partner;
        let mut built = Vec::new();
        for index in pair_names(names.as_ref().map(Vec::as_slice), partner) {
            let found = Sides::from_fn(|side| match kinds[side] {
                Kind::Struct => index[side].map(|index| members[side][index]),
                _ => Some(entry_of(fields[side]).map_or(documents[side], |entry| entry.1)),
            });
            let name = Side::BOTH.iter().find_map(|&side| Some(names[side][index[side]?])).unwrap_or_default();
            let (rules, path) = (rules.of_member(name), format!("{path}.{name}"));
            let mut form = None;
            match (found.source, found.target) {
                _ if rules.ignored => self.ignored.push(path),
                (Some(source), Some(target)) => form = Some(self.inner(kinds, Sides { source, target }, &rules, &path)),
                (Some(_), None) => self.only_in.source.push(path),
                (None, _) => self.only_in.target.push(path),
            }
            built.push(Member { name: name.to_owned(), index, form });
        }
        built
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_pair_exactly_then_loosely_and_by_occurrence() {
        let names = Sides {
            source: &["ID", "id", "q", "q", "old", "lost"][..],
            target: &["q", "id", " Id", "q", "NEW", "old"],
        };
        let pairs = pair_names(names, |index| (index == 4).then(|| "new".to_owned()));
        let targets: Vec<_> = pairs.iter().map(|pair| pair.target).collect();
        assert_eq!(targets, [Some(2), Some(1), Some(0), Some(3), Some(4), None, Some(5)]);
    }
}
