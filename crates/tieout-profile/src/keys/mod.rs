//! Candidate keys. The profile and the first rows propose them, and a pass over all rows proves them.

mod proof;

use foldhash::HashSet;
use tieout_dataset::{Context, Dataset, ScanRequest, head};
use tieout_diff::is_named_like_a_key;
use tieout_model::{Result, ValueType};
use tieout_values::column::Kind;

use self::proof::Part;
use crate::{Column, Counter};

/// At most so many single columns, and so many sets of columns, are put to the proof.
const SINGLES: usize = 6;
const SETS: usize = 3;
/// A column is nearly a key if the values that were counted have at most so many repeats.
const FEW_REPEATS: u64 = 10;
/// Sets of up to `WIDEST` columns are sought among `POOL` columns, in so many first rows.
const WIDEST: u32 = 4;
const POOL: usize = 14;
const FIRST_ROWS: usize = 16_384;
/// A set is of interest only if chance alone would have given it so many pairs of equal rows.
const CLASHES: f64 = 3.0;
/// Sets are alike in how likely they are if one has at most so many times the combinations of the other.
const NEAR: f64 = 10.0;

/// The keys among `columns`, the likeliest first. A single column that is put to the proof gets its exact distinct
/// count from that.
pub(crate) fn find(
    dataset: &dyn Dataset,
    columns: &mut [Column],
    rows: u64,
    counter: Option<Counter>,
    context: &Context,
) -> Result<Vec<Vec<usize>>> {
    let mut usable: Vec<usize> = (0..columns.len()).filter(|&at| could_identify(&columns[at])).collect();
    usable.sort_by_key(|&at| !is_named_like_a_key(&columns[at].name));
    let (whole, partial): (Vec<usize>, Vec<usize>) = usable.into_iter().partition(|&at| columns[at].repeats == 0);
    // An estimate would hide the few repeats in a column that is nearly a key, so that is counted too.
    let nearly = partial.iter().filter(|&&at| columns[at].repeats <= FEW_REPEATS);
    let open = whole.iter().chain(nearly).filter(|&&at| !columns[at].counted).take(SINGLES).map(|&at| vec![at]);
    let sets = propose(dataset, columns, &partial, rows, context)?;
    // Sets with far more combinations than the first are tried only if no likelier one holds.
    let near = sets.iter().take_while(|set| set.0 <= NEAR * sets[0].0).count();
    let mut sets = sets.into_iter().map(|set| set.1);
    let rounds: [Vec<Vec<usize>>; 2] = [open.chain(sets.by_ref().take(near)).collect(), sets.collect()];

    let mut proved = Vec::new();
    for tried in rounds {
        let indices = |key: &Vec<usize>| key.iter().map(|&at| columns[at].index).collect();
        let counts = match counter.filter(|_| !tried.is_empty()) {
            Some(counter) => counter(&tried.iter().map(indices).collect::<Vec<_>>())?,
            None => proof::distinct(dataset, columns, &tried, rows, context)?,
        };
        for (key, distinct) in tried.iter().zip(counts) {
            if let [at] = key[..] {
                let column = &mut columns[at];
                (column.distinct, column.distinct_is_exact, column.repeats) = (distinct, true, rows - distinct);
            } else if distinct == rows {
                proved.push(key.clone());
            }
        }
        if !proved.is_empty() {
            break;
        }
    }
    let singles = whole.into_iter().filter(|&at| columns[at].distinct_is_exact && columns[at].distinct == rows);
    let mut keys: Vec<Vec<usize>> = singles.map(|at| vec![at]).chain(proved).collect();
    keys.sort_by_key(|key| matches!(key[..], [at] if !is_meant_as_key(&columns[at])));
    Ok(keys)
}

/// Whether a column that is different in every row is likely to be so by design, as a measure or a time is not.
pub(crate) fn is_meant_as_key(column: &Column) -> bool {
    let is_code = column.facts.outline.expression().is_some() || !column.facts.not_addresses;
    match column.value_type {
        _ if column.index == 0 || is_named_like_a_key(&column.name) => true,
        Some(ValueType::Uuid) => true,
        Some(ValueType::Text) => is_code && column.filled() >= 100 && column.patterns.len() < 5,
        _ => false,
    }
}

/// Whether it holds names, counts or times rather than measures or documents, in every row.
fn could_identify(column: &Column) -> bool {
    let discrete = match column.value_type {
        None | Some(ValueType::Number | ValueType::Json) => false,
        Some(_) => column.doubt.is_none() && column.lengths().is_none_or(|[_, most]| most <= 100),
    };
    discrete && column.top && column.nulls == 0 && column.distinct > 1 && !Kind::of(&column.field).is_nested()
}

/// The sets of `columns` that are different in each of the first rows. Each comes with its number of combinations of values,
/// the fewest first: a real key has about as many as there are rows.
fn propose(
    dataset: &dyn Dataset,
    columns: &[Column],
    usable: &[usize],
    rows: u64,
    context: &Context,
) -> Result<Vec<(f64, Vec<usize>)>> {
    let mut pool = usable[..usable.len().min(POOL)].to_vec();
    pool.sort_unstable();
    let members = |set: u32| (0..u32::BITS as usize).filter(move |bit| set >> bit & 1 == 1);
    let room = |set: u32| members(set).map(|bit| columns[pool[bit]].distinct as f64).product::<f64>();
    // The lower end leaves a margin for distinct counts that are estimates.
    let plausible = 0.9 * rows as f64..=(rows as f64).powi(2) / (2.0 * CLASHES);
    let sets = (0..1u32 << pool.len()).filter(|set| (2..=WIDEST).contains(&set.count_ones()));
    let mut sets: Vec<(f64, u32)> = sets.map(|set| (room(set), set)).filter(|set| plausible.contains(&set.0)).collect();
    sets.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    if sets.is_empty() {
        return Ok(Vec::new());
    }

    let parts: Vec<Part> = pool.iter().map(|&at| Part::new(&columns[at])).collect();
    let mut prints = vec![Vec::new(); parts.len()];
    for batch in head(dataset, ScanRequest::new(parts.iter().map(|part| part.index), context), FIRST_ROWS)? {
        let batch = batch.without_blank()?;
        let mut of_batch = prints.iter_mut().zip(&parts).zip(&batch.columns);
        of_batch.by_ref().for_each(|((prints, part), array)| prints.extend(part.printer().prints(array)));
    }
    let (mut found, mut seen) = (Vec::<u32>::new(), HashSet::default());
    for (_, set) in sets {
        let of_set: Vec<&Vec<u128>> = members(set).map(|bit| &prints[bit]).collect();
        let print = |row: usize| of_set.iter().fold(0u128, |sum, prints| sum.wrapping_add(prints[row]));
        seen.clear();
        if !found.iter().any(|smaller| smaller & set == *smaller)
            && (0..prints[0].len()).all(|row| seen.insert(print(row)))
        {
            found.push(set);
        }
        if found.len() == SETS {
            break;
        }
    }
    Ok(found.into_iter().map(|set| (room(set), members(set).map(|bit| pool[bit]).collect())).collect())
}
