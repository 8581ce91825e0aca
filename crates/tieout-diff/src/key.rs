//! Finding a key. The first rows of the source suggest keys, and the diff itself proves one unique.

use foldhash::HashSet;
use tieout_dataset::survey::evidence;
use tieout_dataset::{Context, ScanRequest, head};
use tieout_model::{Result, Side};
use tieout_values::column::Kind;
use tieout_values::spelling::Evidence;
use tieout_values::{Form, Grain, Pairing, Printer, Seed, Value};

use crate::{Column, Plan};

const SAMPLE_ROWS: usize = 16_384;
/// Keys stand near the left of a table, unless their names give them away.
const COLUMNS_TRIED: usize = 24;
/// A composite key is sought among so many columns.
const POOL: usize = 8;
/// Each key that fails costs a pass over the data.
const ATTEMPTS: usize = 3;

/// A column that could be part of a key.
struct Part {
    column: usize,
    named: bool,
    prints: Vec<u128>,
    distinct: usize,
}

impl Plan {
    /// So many of the source's first rows suggest keys.
    pub const ROWS_FOR_KEYS: usize = SAMPLE_ROWS;
}

/// The keys that a diff without one would try, best first. The last is no key.
pub fn keys_to_try(plan: &Plan, context: &Context) -> Result<Vec<Vec<usize>>> {
    candidates(plan, &crate::Spellings::guess(plan, context)?.pairings(&[], false), context)
}

/// The keys to try, best first. The last is no key.
pub fn candidates(plan: &Plan, pairings: &[Pairing], context: &Context) -> Result<Vec<Vec<usize>>> {
    let parts = parts(plan, pairings, context)?;
    let unique = |parts: &[&Part]| {
        let row = |row: usize| parts.iter().fold(0u128, |sum, part| sum.wrapping_add(part.prints[row]));
        parts
            .first()
            .is_some_and(|first| (0..first.prints.len()).map(row).collect::<HashSet<_>>().len() == first.prints.len())
    };
    let singles = |wanted: fn(usize, &Part) -> bool| {
        let wanted = parts
            .iter()
            .enumerate()
            .filter(move |(rank, part)| wanted(*rank, part) && part.distinct == part.prints.len());
        wanted.map(|(_, part)| vec![part.column])
    };

    // Start from a pool that is unique, and drop the most varied columns first: measures vary, parts of keys repeat.
    let anchor = parts.iter().find(|part| part.named).or(parts.first()).map(|part| part.column);
    let mut pool: Vec<&Part> = parts
        .iter()
        .enumerate()
        .filter(|(rank, part)| *rank < POOL || Some(part.column) == anchor)
        .map(|(_, part)| part)
        .collect();
    let mut droppable: Vec<&Part> = pool.iter().copied().filter(|part| Some(part.column) != anchor).collect();
    droppable.sort_by_key(|part| std::cmp::Reverse((part.distinct, part.column)));
    for dropped in droppable {
        let rest: Vec<&Part> = pool.iter().copied().filter(|part| part.column != dropped.column).collect();
        if unique(&rest) {
            pool = rest;
        }
    }
    let composite = unique(&pool).then(|| pool.iter().map(|part| part.column).collect());

    let mut keys: Vec<Vec<usize>> = Vec::new();
    for key in
        singles(|_, part| part.named).chain(singles(|rank, _| rank == 0)).chain(composite).chain(singles(|_, _| true))
    {
        if keys.len() < ATTEMPTS && !keys.contains(&key) {
            keys.push(key);
        }
    }
    keys.push(Vec::new());
    Ok(keys)
}

fn parts(plan: &Plan, pairings: &[Pairing], context: &Context) -> Result<Vec<Part>> {
    let possible = (0..plan.columns.len())
        .filter(|&column| is_discrete(&pairings[column].form) && !plan.columns[column].own_tolerance);
    let tried = possible
        .enumerate()
        .filter(|&(rank, column)| rank < COLUMNS_TRIED || is_named_like_a_key(plan.columns[column].name()));
    let columns: Vec<usize> = tried.map(|(_, column)| column).take(2 * COLUMNS_TRIED).collect();
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let batches = head(&*plan.views.source, ScanRequest::new(columns.iter().copied(), context), SAMPLE_ROWS)?;
    let part = |(index, &column): (usize, &usize)| {
        let form = &pairings[column].form;
        let mut printer = Printer::new(form, Side::Source, Grain::ByValue, Seed::new(0).of(column));
        let mut prints = Vec::new();
        for batch in &batches {
            let array = &batch.columns[index];
            let rows = (0..batch.len()).filter(|&row| batch.blank.binary_search(&batch.positions.get(row)).is_err());
            let value = |row| form.canonical(Side::Source, form.cell(Side::Source, array, row));
            let decimals =
                form.kind(Side::Source).is_text() && evidence(array, form.field(Side::Source)).has(Evidence::MARKS);
            if decimals || !rows.clone().all(|row| could_identify(&value(row), form, &plan.columns[column])) {
                return None;
            }
            let all = printer.prints(array);
            prints.extend(rows.map(|row| all[row]));
        }
        let distinct = prints.iter().collect::<HashSet<_>>().len();
        Some(Part { column, named: is_named_like_a_key(plan.columns[column].name()), prints, distinct })
    };
    Ok(columns.iter().enumerate().filter_map(part).collect())
}

/// Whether the column's types are those of names, counts and times rather than of measures and documents.
fn is_discrete(form: &Form) -> bool {
    let measure =
        |kind: Kind| kind.is_nested() || matches!(kind, Kind::Json | Kind::Null | Kind::Decimal { scale: 1.., .. });
    !Side::BOTH.iter().any(|&side| measure(form.kind(side))) && !matches!(form.kind(Side::Source), Kind::Float(_))
}

/// A tolerance for all columns is not meant for one that is named like a key, and one under 1 never reaches integers.
fn could_identify(value: &Value, form: &Form, column: &Column) -> bool {
    match value {
        Value::Null => false,
        Value::Text(text) => text.len() <= 100,
        Value::Number(_) | Value::Float(_) => {
            let whole_on_both = Side::BOTH.iter().all(|&side| matches!(form.kind(side), Kind::Integer { .. }));
            !form.margins().on_numbers()
                || is_named_like_a_key(column.name())
                || (whole_on_both && !form.margins().blurs_integers())
        }
        Value::Date(_) | Value::Instant(_) | Value::Time(_) | Value::Interval(..) => !form.margins().on_times(),
        _ => true,
    }
}

/// Whether a column's name, such as `order_id` or `CustomerKey`, says that it identifies something.
pub fn is_named_like_a_key(name: &str) -> bool {
    let last_word = name.trim().rsplit(['_', ' ', '-', '.']).next().unwrap_or_default();
    let lower = last_word.to_lowercase();
    ["id", "pk", "no", "code", "sku", "uuid", "guid"].contains(&lower.as_str())
        || lower.ends_with("key")
        || ["Id", "ID", "Code"]
            .iter()
            .any(|suffix| last_word.strip_suffix(suffix).is_some_and(|stem| stem.ends_with(char::is_lowercase)))
}
