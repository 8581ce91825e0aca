//! What a sample must be, worked out in the slow and obvious way from its saved model and the text of its rows.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use tieout::rules::{Block, Rules};
use tieout::{RuleFile, RuleSource};

use crate::support::Sandbox;
use crate::support::tables::{read_parquet, records};

/// A table as text, in which NULL is empty.
pub struct Rows {
    pub names: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Rows {
    pub fn read(sandbox: &Sandbox, name: &str) -> Self {
        let mut rows = match name.ends_with(".parquet") {
            true => records(&read_parquet(&sandbox.path(name))),
            false => {
                let reader = csv::ReaderBuilder::new().has_headers(false).from_path(sandbox.path(name)).unwrap();
                reader.into_records().map(|record| record.unwrap().iter().map(str::to_owned).collect()).collect()
            }
        };
        Self { names: rows.remove(0), rows }
    }

    fn index(&self, name: &str) -> usize {
        self.names.iter().position(|own| own == name.trim_matches('"')).unwrap_or_else(|| panic!("no {name}"))
    }

    /// Each row's cells in these columns, with commas between them.
    pub fn cells(&self, names: &[&str]) -> Vec<String> {
        let cells = |row: &Vec<String>| names.iter().map(|name| &*row[self.index(name)]).collect::<Vec<_>>().join(",");
        self.rows.iter().map(cells).collect()
    }

    pub fn has(&self, name: &str, value: &str) -> bool {
        self.cells(&[name]).iter().any(|cell| cell == value)
    }
}

pub fn model(sandbox: &Sandbox, name: &str) -> Rules {
    RuleFile::load(&RuleSource::from(&*sandbox.path(name))).unwrap().rules
}

/// Numbers by size, and all else as text, which is right for dates too.
fn order(a: &str, b: &str) -> Option<Ordering> {
    match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) if !(a.is_nan() && b.is_nan()) => a.partial_cmp(&b),
        _ => Some(a.cmp(b)),
    }
}

/// The test of a block.
fn test(block: &Block) -> impl Fn(&str) -> bool {
    let regex = |pattern: &String| Regex::new(pattern).unwrap();
    let whole = block.matches.as_ref().map(|pattern| regex(&format!("^(?:{pattern})$")));
    let (contains, lacks) = (block.contains.as_ref().map(regex), block.lacks.as_ref().map(regex));
    move |cell| {
        let stands = |bound: &Option<tieout::Scalar>, wanted: fn(Ordering) -> bool| {
            bound.as_ref().is_none_or(|bound| order(cell, bound).is_some_and(wanted))
        };
        let length = cell.chars().count() as u64;
        stands(&block.value, Ordering::is_eq)
            && block.one_of.as_ref().is_none_or(|all| all.iter().any(|one| order(cell, one) == Some(Ordering::Equal)))
            && stands(&block.min, Ordering::is_ge)
            && stands(&block.above, Ordering::is_gt)
            && stands(&block.max, Ordering::is_le)
            && stands(&block.below, Ordering::is_lt)
            && block.length.is_none_or(|wanted| length == wanted)
            && block.min_length.is_none_or(|least| length >= least)
            && block.max_length.is_none_or(|most| length <= most)
            && whole.iter().chain(&contains).all(|regex| regex.is_match(cell))
            && lacks.iter().all(|regex| !regex.is_match(cell))
    }
}

/// A block: its field, its name, and whether it stands alone.
type Named = (String, String, bool);

/// The blocks of each row.
fn blocks(rules: &Rules, table: &Rows) -> Vec<Vec<Named>> {
    let mut all = vec![Vec::new(); table.rows.len()];
    for (name, own) in rules.columns.iter() {
        let Some(listed) = own.blocks.as_ref().map(|blocks| &blocks.0).filter(|listed| !listed.is_empty()) else {
            continue;
        };
        let tests: Vec<_> = listed.iter().map(test).collect();
        for (found, cell) in all.iter_mut().zip(table.cells(&[name])) {
            let is_listed = listed.iter().zip(&tests).any(|(block, test)| block.value.is_some() && test(&cell));
            let mut own: Vec<Named> = Vec::new();
            for (at, block) in listed.iter().enumerate().filter(|_| !cell.is_empty()) {
                match block.each {
                    true if !is_listed => own.push((name.clone(), format!("= {cell}"), block.alone)),
                    false if tests[at](&cell) => own.push((name.clone(), at.to_string(), block.alone)),
                    _ => {}
                }
            }
            if own.iter().all(|block| block.2) {
                own.push((name.clone(), if cell.is_empty() { "NULL" } else { "other" }.to_owned(), false));
            }
            found.extend(own);
        }
    }
    for block in &rules.blocks {
        let [left, sign, right] = block.condition.split(' ').collect::<Vec<_>>()[..] else { panic!("{block:?}") };
        let wanted = ["<", "=", ">"].iter().position(|own| *own == sign).unwrap().cmp(&1);
        for ((found, left), right) in all.iter_mut().zip(table.cells(&[left])).zip(table.cells(&[right])) {
            if !left.is_empty() && !right.is_empty() && order(&left, &right) == Some(wanted) {
                found.push((block.condition.clone(), String::new(), block.alone));
            }
        }
    }
    all
}

/// Each combination of blocks that a table has, with the rows that have it.
fn combinations(rules: &Rules, table: &Rows, strength: usize) -> BTreeMap<Vec<usize>, (Vec<Named>, Vec<usize>)> {
    let (rows, mut all) = (blocks(rules, table), BTreeMap::<_, (_, Vec<_>)>::new());
    let known: Vec<&Named> = rows.iter().flatten().collect::<BTreeSet<_>>().into_iter().collect();
    for (row, own) in rows.iter().enumerate() {
        let own: BTreeSet<usize> = own.iter().map(|block| known.binary_search(&block).unwrap()).collect();
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for &block in &own {
            let goes_with = |other: &usize| !known[*other].2 && !known[block].2 && known[*other].0 != known[block].0;
            let open = sets.iter().filter(|set| set.len() < strength && set.iter().all(goes_with));
            let longer: Vec<_> = open.map(|set| [&set[..], &[block]].concat()).collect();
            sets.extend(longer.into_iter().chain([vec![block]]));
        }
        for set in sets {
            let entry = all
                .entry(set)
                .or_insert_with_key(|set| (set.iter().map(|&at| known[at].clone()).collect(), Vec::new()));
            entry.1.push(row);
        }
    }
    all
}

/// Asserts that `sample` is real rows of `data` that have all its combinations, and gives how many there are of those,
/// and the rows of the sample that have none to themselves.
pub fn check(rules: &Rules, data: &Rows, sample: &Rows, strength: usize) -> (usize, Vec<usize>) {
    let mut rest = data.rows.iter();
    assert_eq!(sample.names, data.names);
    for row in &sample.rows {
        assert!(rest.any(|own| own == row), "{row:?} is not a row of the data, in its order");
    }
    let [wanted, covered] =
        [data, sample].map(|table| BTreeMap::from_iter(combinations(rules, table, strength).into_values()));
    let missed: Vec<_> = wanted.keys().filter(|set| !covered.contains_key(*set)).take(3).collect();
    assert!(missed.is_empty(), "not covered: {missed:?}");
    let is_needed = |row: &usize| covered.values().any(|rows| rows == &[*row]);
    (wanted.len(), (0..sample.rows.len()).filter(|row| !is_needed(row)).collect())
}
