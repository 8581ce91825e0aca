//! What happened to whole rows: a double load, or keys that were altered.

use foldhash::HashMap;
use tieout_dataset::{Partitioner, ScanRequest, for_each_batch};
use tieout_model::words::counted;
use tieout_model::{Result, RowPattern, RowPatternKind, Side};
use tieout_values::{Grain, Printer, Seed};

use crate::Case;

/// The patterns among the rows that only one side has.
pub fn find(case: &Case) -> Result<Vec<RowPattern>> {
    let copies = case.whole.copies;
    let are = |rows: u64, noun: &str, one: &str, many: &str| {
        format!("{} {}", counted(rows, noun), if rows == 1 { one } else { many })
    };
    let copy = |rows: u64, noun: &str| are(rows, noun, "is a copy of a row", "are copies of rows");
    let altered = keys_altered(case)?;
    let patterns = [
        (
            RowPatternKind::LoadedTwice,
            copies.target,
            format!("{} that matched: loaded twice.", copy(copies.target, "extra row")),
        ),
        (
            RowPatternKind::CopiesDropped,
            copies.source,
            format!("{} that matched: duplicates were dropped.", copy(copies.source, "missing row")),
        ),
        (
            RowPatternKind::KeyAltered,
            altered,
            format!("{} in the target under another key.", are(altered, "missing row", "is", "are")),
        ),
    ];
    Ok(patterns
        .into_iter()
        .filter(|pattern| pattern.1 > 0)
        .map(|(kind, rows, detail)| RowPattern::new(kind, rows, detail))
        .collect())
}

/// How many missing rows equal an extra row in everything but the key; 0 if rows are so alike that chance would do it.
fn keys_altered(case: &Case) -> Result<u64> {
    let (only_in, key) = (case.outcome.tally.only_in, &case.outcome.key);
    let columns: Vec<usize> = case.columns().filter(|column| !key.contains(column)).collect();
    let fewer = only_in.source.min(only_in.target);
    if key.is_empty() || columns.is_empty() || fewer == 0 || only_in != case.whole.only_in {
        return Ok(0);
    }
    // The fingerprints only suggest an explanation, so they need no fresh seed.
    let print = |side, arrays: &[arrow::array::ArrayRef]| {
        let mut sums = vec![0u128; arrays[0].len()];
        for (&column, array) in columns.iter().zip(arrays) {
            Printer::new(case.form(column), side, Grain::ByValue, Seed::new(0).of(column)).add(array, &mut sums);
        }
        sums
    };
    let partitions = ((only_in.source + only_in.target) as usize * 64 * case.context.threads)
        .div_ceil(case.context.share(10).max(1 << 20))
        .min(1024);
    let prints = Partitioner::<Vec<u128>>::new(2 * partitions, case.context.share(5));
    let scan = |side| {
        (
            &*case.outcome.rereads[side].broken,
            ScanRequest::new(columns.iter().copied(), case.context).only(&case.outcome.sink.only_in[side]),
        )
    };
    for_each_batch(
        Side::BOTH.map(scan).into(),
        || (),
        |(), index, batch| {
            let mut sorted = vec![Vec::new(); partitions];
            print(Side::BOTH[index], &batch.columns)
                .into_iter()
                .for_each(|print| sorted[(print >> 96) as usize % partitions].push(print));
            sorted
                .into_iter()
                .enumerate()
                .try_for_each(|(partition, block)| prints.push(2 * partition + index, block).map(drop))
        },
    )?;
    let matches = case.context.each(
        partitions,
        || 0,
        |matches, partition| {
            let mut counts: HashMap<u128, [u64; 2]> = HashMap::default();
            for index in 0..2 {
                for block in prints.take(2 * partition + index) {
                    block?.into_iter().for_each(|print| counts.entry(print).or_default()[index] += 1);
                }
            }
            *matches += counts.values().map(|[missing, extra]| missing.min(extra)).sum::<u64>();
            Ok(())
        },
    )?;
    let matches: u64 = matches.into_iter().sum();
    if matches == 0 {
        return Ok(0);
    }

    // If rows were so alike that chance gave a tenth of the matches, so many would have 200 pairs of equal ones.
    let enough = (4000.0 * only_in.source as f64 * only_in.target as f64 / matches as f64).sqrt() as usize;
    let mut baseline = print(Side::Source, &case.baseline(Side::Source, &columns, enough)?.columns);
    baseline.sort_unstable();
    let pairs_in = |rows: usize| (rows * rows.saturating_sub(1) / 2) as f64;
    let alike: f64 = baseline.chunk_by(|a, b| a == b).map(|equal| pairs_in(equal.len())).sum();
    let by_chance = only_in.source as f64 * only_in.target as f64 * (alike + 0.5) / pairs_in(baseline.len()).max(0.5);
    let telling = matches as f64 >= 10.0 * by_chance || (alike == 0.0 && matches * 5 >= fewer * 4 && matches > 1);
    Ok(if telling { matches } else { 0 })
}
