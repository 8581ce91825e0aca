//! What a sample covers, counted from the rows that were chosen.

use tieout_model::{BlockCoverage, KeptReference, SampledBlock, SampledTable, Side};

use crate::Studied;
use crate::links::Link;
use crate::selection::{Reason, Selection};
use crate::table::Prepared;

/// The findings of the table with this `index`, but for where it was written.
pub fn table(selection: &Selection, index: usize, table: &Prepared, studied: &Studied) -> SampledTable {
    let (model, found, mut report) = (&studied.model, &studied.witnesses, SampledTable::default());
    (report.name, report.data) = (table.table.name.clone(), table.source.dataset.input());
    report.data.filter = table.table.data.filter.as_deref().map(|filter| table.shown(filter, filter));
    (report.rows_read, report.rows_written) = (found.rows, selection.rows[index].len() as u64);
    for row in selection.rows[index].values() {
        *match row.reason {
            Reason::Earlier => &mut report.reasons.earlier,
            Reason::Query => &mut report.reasons.queries,
            Reason::Blocks => &mut report.reasons.blocks,
            Reason::Reference => &mut report.reasons.references,
            Reason::Filling => &mut report.reasons.filling,
        } += 1;
    }

    let (mut counts, mut covered) = (vec![0; found.counts.len()], vec![false; found.occurs.len()]);
    for blocks in selection.blocks(index) {
        blocks.iter().for_each(|&block| counts[block as usize] += 1);
        found.tuples.each(blocks, |number, _| covered[number] = true);
    }
    let coverage = |size: usize| {
        let (mut coverage, count) = (BlockCoverage::default(), |all: &[bool]| {
            all[found.tuples.of_size(size)].iter().filter(|is| **is).count() as u64
        });
        (coverage.in_data, coverage.in_sample) = (count(&found.occurs), count(&covered));
        coverage
    };
    report.coverage = (1..=found.tuples.strength).map(coverage).collect();

    let mut blocks: Vec<_> =
        model.blocks.iter().enumerate().filter(|(at, own)| own.is_given || found.counts[*at] > 0).collect();
    blocks.sort_by_key(|(_, own)| own.rank);
    for (at, own) in blocks {
        let mut block = SampledBlock::default();
        (block.column, block.name) = (own.field.map(|field| model.specs[field].name.clone()), own.label.clone());
        (block.alone, block.in_data, block.in_sample) = (own.alone, found.counts[at], counts[at]);
        report.blocks.push(block);
    }
    report.dependencies = studied.dependencies.iter().filter_map(|check| check.name.clone()).collect();
    report.pseudonymized = table.pseudonymized.iter().map(|column| column.name.clone()).collect();
    report
}

/// The links that are references.
pub fn references(selection: &Selection, links: &[Link], tables: &[Prepared]) -> Vec<KeptReference> {
    let kept = |(number, link): (usize, &Link)| {
        let (mut kept, names) = (KeptReference::default(), link.tables.map(|table| tables[table].table.name.clone()));
        (kept.table, kept.columns) = (names.source, link.names(Side::Source));
        (kept.to_table, kept.to_columns) = (names.target, link.names(Side::Target));
        kept.orphans =
            selection.rows[link.tables.source].values().filter(|row| row.orphan_of.contains(&number)).count() as u64;
        kept
    };
    links.iter().enumerate().filter(|link| !link.1.is_twin).map(kept).collect()
}
