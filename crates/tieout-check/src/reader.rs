//! A column's cells and a rule's scalars, read as values that can be held against each other.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, TimeUnit};
use tieout_model::rules::Bounds;
use tieout_model::{Error, Result, Side, Sides, ValueType};
use tieout_values::calendar::{self, Zone};
use tieout_values::column::{Kind, Mark, type_name, undeclared};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::{Form, Habits, Number, Pairing, Rules, Value, text};

/// Reads one column as the type that a rule needs.
#[derive(Clone)]
pub struct Reader {
    pub(crate) form: Arc<Form>,
    /// What the cells are read as.
    opposite: Field,
    value_type: Option<ValueType>,
    /// The zone of dates and times that have none.
    pub zone: Option<Zone>,
}

/// Whether only its values can say what a column of this kind holds.
pub fn is_open(kind: Kind) -> bool {
    kind.is_text() || matches!(kind, Kind::Mixed | Kind::Binary | Kind::Null)
}

/// The value rules for a column that the user gave this type.
pub fn typed(value_type: Option<ValueType>) -> Rules {
    let mut rules = Rules::default();
    rules.value_type = value_type;
    rules
}

/// The same for a column by which rows meet those of another dataset.
pub fn keyed(value_type: Option<ValueType>) -> Rules {
    let mut rules = typed(value_type);
    rules.skipped_apart = true;
    rules
}

impl Reader {
    /// Text is read as the type that the user `gave`, else as the one that the rule `needs`, else as it stands.
    pub fn new(field: &Field, gave: Option<ValueType>, needs: Option<ValueType>, habits: &Habits) -> Self {
        let kind = Kind::of(field);
        let opposite = gave.or(needs).filter(|_| is_open(kind)).map_or_else(|| field.clone(), field_of);
        let habits = Habits { zone: habits.zone.clone().filter(|_| kind != Kind::Date), ..habits.clone() };
        let value_type = gave.filter(|_| is_open(kind));
        let fields = Sides { source: field, target: &opposite };
        let form = Pairing::new(fields, &typed(value_type), Sides::from_fn(|_| &habits)).form;
        Self { form: Arc::new(form), opposite, value_type, zone: habits.zone }
    }

    pub(crate) fn field(&self) -> &Field {
        self.form.field(Side::Source)
    }

    /// Whether cells are read as the kind that they are stored as.
    pub fn reads_as_stored(&self) -> bool {
        Kind::of(&self.opposite) == Kind::of(self.field())
    }

    pub(crate) fn spelling(&self) -> &Spelling {
        &self.form.settled(Side::Source).spelling
    }

    /// What a stored value means. A word such as `NA` is NULL only if the user says so, or a rule would pass over
    /// what `required` takes for a value.
    #[inline]
    pub fn read<'a>(&'a self, stored: Value<'a>) -> Value<'a> {
        let word = match &stored {
            Value::Text(word) if text::is_null_word(word) => Some(word.clone()),
            _ => None,
        };
        match (self.form.canonical(Side::Source, stored), word) {
            (Value::Null, Some(word)) => Value::Unreadable(word),
            (value, _) => value,
        }
    }

    /// The values that scalars mean beside the column; `None` for one that means nothing there, or could mean two.
    pub fn scalars<'s>(&self, scalars: impl Iterator<Item = &'s str>, codes: bool) -> Vec<Option<Value<'static>>> {
        let numeric = (codes && Kind::of(&self.opposite).is_number()).then_some(ValueType::Number);
        let habits = Habits { zone: self.zone.clone(), ..Habits::default() };
        let fields = Sides { source: &undeclared(""), target: &self.opposite };
        let form = Pairing::new(fields, &typed(self.value_type.or(numeric)), Sides::from_fn(|_| &habits)).form;
        let doubts = Evidence::ORDERS | Evidence::COMMA | Evidence::MAYBE_COMMA;
        let read = |scalar| match form.canonical(Side::Source, Value::text(scalar)) {
            Value::Null | Value::Unreadable(_) => None,
            value => (matches!(value, Value::Text(_)) || !Evidence::of(scalar).has(doubts)).then(|| value.into_owned()),
        };
        scalars.map(read).collect()
    }

    /// The value of a bound on the column, at the time `now`.
    pub fn bound(&self, scalar: &str, now: i128) -> Result<Value<'static>> {
        let kind = Kind::of(&self.opposite);
        let today = || calendar::split(self.zone.as_ref().map_or(now, |zone| zone.to_local(now))).0;
        let read = |scalar: &str| self.scalars([scalar].into_iter(), true).pop().flatten();
        let bound = match scalar {
            "now" if kind.is_instant() => Some(Value::Instant(now)),
            "today" if kind.is_instant() => read(&Value::Date(today()).to_string()),
            _ => read(scalar),
        };
        let is_ordered = |bound: &Value| match bound {
            Value::Text(_) => matches!(kind, Kind::Text | Kind::Binary | Kind::Null),
            Value::Number(_) | Value::Instant(_) | Value::Time(_) | Value::Interval(..) => true,
            Value::Float(float) => !float.value().is_nan(),
            _ => false,
        };
        bound.filter(is_ordered).ok_or_else(|| {
            let holds = self.value_type.map(|given| given.name().to_owned()).or(type_name(self.field()));
            let holds = holds.map(|holds| format!(" on {holds}")).unwrap_or_default();
            Error::new(format!("`{scalar}` cannot be a bound{holds}"))
                .help("write a number as 1234.5 and a date as 2024-03-31; text is put in order under `type: text`")
        })
    }
}

fn field_of(value_type: ValueType) -> Field {
    let field = |data_type| Field::new("", data_type, true);
    match value_type {
        ValueType::Integer | ValueType::Number => field(DataType::Decimal128(38, 9)),
        ValueType::Date | ValueType::Timestamp => field(DataType::Timestamp(TimeUnit::Nanosecond, None)),
        ValueType::Time => field(DataType::Time64(TimeUnit::Nanosecond)),
        ValueType::Boolean => field(DataType::Boolean),
        ValueType::Uuid => Mark::Uuid.put_on(field(DataType::FixedSizeBinary(16))),
        ValueType::Json => Mark::Json.put_on(field(DataType::Utf8)),
        _ => field(DataType::Utf8),
    }
}

/// The type that a bound says a column of text must hold.
pub fn type_of_bound(scalar: &str) -> Option<ValueType> {
    let is_stamp = || text::stamp(scalar, &Spelling::default(), false, &mut Evidence::default()).is_some();
    match scalar {
        _ if text::plain_number(scalar).is_some() => Some(ValueType::Number),
        _ if matches!(scalar, "now" | "today") || is_stamp() => Some(ValueType::Timestamp),
        _ => text::time_of_day(scalar).map(|_| ValueType::Time),
    }
}

/// How two values stand to each other, unless they are of different kinds or one is NaN.
#[inline]
pub fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    use Value::*;
    match (a, b) {
        (Number(a), Number(b)) => Some(a.cmp(b)),
        (Instant(a), Instant(b)) | (Time(a), Time(b)) => Some(a.cmp(b)),
        (Float(a), Float(b)) => a.value().partial_cmp(&b.value()),
        (Float(float), Number(number)) => match float.shortest() {
            Some(decimal) => Some(decimal.cmp(number)),
            None => float.value().partial_cmp(&0.0),
        },
        (Number(_), Float(_)) => compare(b, a).map(Ordering::reverse),
        (Text(a), Text(b)) => Some(a.cmp(b)),
        (Interval(months, a), Interval(theirs, b)) => (months == theirs).then(|| a.cmp(b)),
        _ => None,
    }
}

/// One bound, and the side of it on which values pass.
#[derive(Clone)]
pub struct Limit {
    pub bound: Value<'static>,
    /// Whether a value that is less than the bound passes; one that is equal; one that is greater.
    pub passing: [bool; 3],
}

impl Limit {
    /// The limit that a value meets when it stands to `bound` as the SQL `operator` says.
    pub fn new(operator: &str, bound: Value<'static>) -> Self {
        Self { bound, passing: ['<', '=', '>'].map(|sign| operator.contains(sign)) }
    }

    /// Each of `bounds`, as `read` reads it.
    pub fn all(bounds: &Bounds, read: impl Fn(&str) -> Result<Value<'static>>) -> Result<Vec<Self>> {
        let limits = bounds.limits().map(|(operator, scalar)| Ok(Self::new(operator, read(scalar)?)));
        let limits = limits.collect::<Result<Vec<_>>>()?;
        if limits.is_empty() {
            Err(Error::new("the rule has no bound").help("give it a `min` or a `max`"))
        } else {
            Ok(limits)
        }
    }

    /// Each of the `bounds` on a count.
    pub fn on_count(bounds: &Bounds) -> Result<Vec<Self>> {
        let refusal = |scalar: &str| Error::new(format!("`{scalar}` is not a count")).help("write it like 1000");
        Self::all(bounds, |scalar| text::plain_number(scalar).map(Value::Number).ok_or_else(|| refusal(scalar)))
    }

    #[inline]
    pub fn allows(&self, order: Option<Ordering>) -> bool {
        order.is_some_and(|order| self.passing[(order as i8 + 1) as usize])
    }

    #[inline]
    pub fn admits(&self, value: &Value) -> bool {
        self.allows(compare(value, &self.bound))
    }
}

/// A count as a value.
pub fn counted(count: u64) -> Value<'static> {
    Value::Number(Number::new(count.into(), 0))
}

/// A share from 0 to 1, which may be written as a percentage.
pub fn share(scalar: &str) -> Result<Number> {
    let number = match scalar.strip_suffix('%') {
        Some(percent) => text::plain_number(percent.trim_end()).map(|percent| &percent * &Number::new(1, 2)),
        None => text::plain_number(scalar),
    };
    number
        .filter(|share| !share.is_negative() && *share <= Number::from(1))
        .ok_or_else(|| Error::new(format!("`{scalar}` is not a share from 0 to 1")).help("write it like 0.95 or 95%"))
}
