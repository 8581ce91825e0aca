//! The one canonical form of a pair of columns, which keys, fingerprints and comparisons all use.

mod judge;
mod read;

use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use arrow::datatypes::Field;
use tieout_base::{Side, Sides};

pub use self::judge::Likeness;
use crate::calendar::Zone;
use crate::column::Kind;
use crate::spelling::{Evidence, Settled};
use crate::{Margins, Width};

/// What both sides of a pair are read as.
#[derive(Debug)]
pub(crate) enum Shape {
    Text,
    /// Undeclared text on both sides, where each value says for itself what it is.
    Loose,
    /// Integers and decimals, most of which have at most `scale` places.
    Exact {
        scale: i32,
    },
    Float(Width),
    Bool,
    /// Dates and timestamps, most of which are a whole number of `unit` nanoseconds.
    Instant {
        unit: i128,
    },
    Time,
    Interval,
    Uuid,
    Json,
    List(Box<Form>),
    Record(Vec<Member>),
    /// The forms of the keys and of the values.
    Map(Box<[Form; 2]>),
    /// Each value keeps its own kind, and equals none of another.
    Mixed,
}

/// A field of a struct.
#[derive(Debug)]
pub(crate) struct Member {
    pub name: String,
    /// Where it stands on each side that is a struct.
    pub index: Sides<Option<usize>>,
    /// `None` for a field that is not compared.
    pub form: Option<Form>,
}

/// How one side's cells are read.
#[derive(Debug)]
pub(crate) struct Reader {
    pub field: Field,
    pub kind: Kind,
    /// The zone of dates and timestamps that have none.
    pub zone: Option<Zone>,
    pub settled: Settled,
    pub null_words: bool,
    pub padded: bool,
    /// Codes such as `0042` are numbers.
    pub reads_codes: bool,
    /// Its text is never read as another kind: between two documents, `1` is not `"1"`.
    pub literal: bool,
    /// The evidence of the values that have been read as numbers or dates.
    pub seen: AtomicU16,
}

impl Reader {
    #[inline]
    pub fn note(&self, seen: Evidence) {
        // A plain load keeps the cache line shared between threads.
        if seen.0 & !self.seen.load(Relaxed) != 0 {
            self.seen.fetch_or(seen.0, Relaxed);
        }
    }
}

/// The rules for one pair of columns. [`Pairing`](crate::Pairing) makes it.
#[derive(Debug)]
pub struct Form {
    pub(crate) shape: Shape,
    pub(crate) readers: Sides<Reader>,
    pub(crate) margins: Margins,
    pub(crate) trim: bool,
    pub(crate) ignore_case: bool,
    /// Two spellings of one value differ.
    pub(crate) exact: bool,
    /// Both sides are documents, or both SQLite, so their values keep their kinds.
    pub(crate) strict: bool,
    /// A side is undeclared, and so cannot tell empty text from NULL.
    pub(crate) empty_is_null: bool,
    /// Both sides have dates, in different zones, so a date cannot stand as its midnight.
    pub(crate) dates_apart: bool,
    /// Both sides are what clocks showed in one zone, so a time that those skipped is not the one an hour later.
    pub(crate) skipped_apart: bool,
    /// The pair is inside a nested value, where no column of values settles a doubtful spelling.
    pub(crate) nested: bool,
}

impl Form {
    /// One side's field.
    pub fn field(&self, side: Side) -> &Field {
        &self.readers[side].field
    }

    /// One side's kind.
    pub fn kind(&self, side: Side) -> Kind {
        self.readers[side].kind
    }

    /// The tolerances on the column's own values.
    pub fn margins(&self) -> &Margins {
        &self.margins
    }

    /// How one side's text is taken to be spelled.
    pub fn settled(&self, side: Side) -> &Settled {
        &self.readers[side].settled
    }

    /// What the values that have been read so far show about one side's spelling.
    pub fn seen(&self, side: Side) -> Evidence {
        Evidence(self.readers[side].seen.load(Relaxed))
    }

    /// Counts `seen` among the evidence of the values that have been read.
    pub fn note(&self, side: Side, seen: Evidence) {
        self.readers[side].note(seen);
    }

    /// The evidence that bears on how one side is read; none unless it is text that is read as numbers or dates.
    pub fn spelled(&self, side: Side) -> Evidence {
        match self.shape {
            _ if !self.kind(side).is_text() || self.readers[side].literal => Evidence::default(),
            Shape::Loose => Evidence::NUMBERS | Evidence::ORDERS,
            Shape::Exact { .. } | Shape::Float(_) => Evidence::NUMBERS,
            Shape::Instant { .. } => Evidence::ORDERS,
            _ => Evidence::default(),
        }
    }

    /// Whether both sides are undeclared and nobody has said what they hold.
    pub fn is_loose(&self) -> bool {
        matches!(self.shape, Shape::Loose)
    }

    fn has_mixed_side(&self) -> bool {
        self.readers.iter().any(|reader| reader.kind == Kind::Mixed)
    }

    /// Whether any of its values may be a number.
    pub fn holds_numbers(&self) -> bool {
        match self.shape {
            Shape::Loose | Shape::Exact { .. } | Shape::Float(_) => true,
            Shape::Mixed => self.has_mixed_side() || self.readers.iter().any(|reader| reader.kind.is_number()),
            _ => false,
        }
    }

    /// The tolerances in words, such as `within 0.01`. For a nested column, those of the first field that has any.
    pub fn tolerance(&self) -> Option<String> {
        self.margins.describe().or_else(|| self.children().find_map(Form::tolerance))
    }

    /// Whether a tolerance applies to the column or to anything inside it.
    pub fn is_tolerant(&self) -> bool {
        !self.margins.is_empty() || self.children().any(Form::is_tolerant)
    }

    /// Whether cells whose fingerprints as written differ can still be equal.
    pub fn has_spellings(&self) -> bool {
        self.prints_bytes()
            || (self.is_columnar() && self.children().any(Form::has_spellings))
            || self.has_dates_apart()
    }

    fn has_dates_apart(&self) -> bool {
        self.dates_apart || self.children().any(Form::has_dates_apart)
    }

    /// Whether both sides are text, and the same bytes read as the same value on both.
    pub fn bytes_prove_equality(&self) -> bool {
        let Sides { source, target } = &self.readers;
        let reads_alike = || source.settled.spelling == target.settled.spelling && source.zone == target.zone;
        source.kind == target.kind
            && matches!(source.kind, Kind::Undeclared | Kind::Text | Kind::Json)
            && source.padded == target.padded
            && (self.spelled(Side::Source) == Evidence::default() || reads_alike())
    }

    /// Whether two raw records of the same bytes are sure to hold equal cells in this column.
    pub fn records_prove_equality(&self) -> bool {
        let Sides { source, target } = &self.readers;
        let documents = || {
            source.field.name() == target.field.name()
                && source.zone == target.zone
                && self.children().all(Form::records_prove_equality)
        };
        if self.strict { documents() } else { self.bytes_prove_equality() }
    }

    /// Whether the fingerprint as written is that of the bytes rather than that of the value.
    pub(crate) fn prints_bytes(&self) -> bool {
        match self.shape {
            Shape::Loose => true,
            Shape::Text => self.trim || self.ignore_case,
            Shape::Json => self.bytes_prove_equality(),
            _ => false,
        }
    }

    /// Whether both sides are nested arrays of one kind, whose children can be fingerprinted as arrays.
    pub(crate) fn is_columnar(&self) -> bool {
        self.kind(Side::Source).is_nested() && self.kind(Side::Source) == self.kind(Side::Target)
    }

    pub(crate) fn children(&self) -> Box<dyn Iterator<Item = &Form> + '_> {
        match &self.shape {
            Shape::List(element) => Box::new(std::iter::once(&**element)),
            Shape::Record(members) => Box::new(members.iter().filter_map(|member| member.form.as_ref())),
            Shape::Map(entry) => Box::new(entry.iter()),
            _ => Box::new(std::iter::empty()),
        }
    }
}
