//! Groupings and subqueries as sources that can be joined.

use datafusion::sql::sqlparser::ast::Query;
use tieout_model::Result;

use super::select::{Binder, Bound, not_followed};
use super::{COUNT, Frame, Origin, SAME, Source, Summary, Term, Test, column_name, sources_in};

/// Makes `summary` a source of `frame`, with this `id`.
///
/// Its conditions on rows from outside become ties. Where one is an equality, the summary is grouped by it too and
/// `frame` gets the condition, so that the summary is worked out once rather than for each outer row.
pub fn attach(id: usize, mut summary: Summary, frame: &mut Frame) {
    let key = |index: usize| column_name(id, format_args!("k{index}"));
    let is_inside = |test: &Test| sources_in(&test.sql()).into_iter().all(|id| summary.frame.has(id));
    let (inside, outside): (Vec<_>, Vec<_>) = summary.frame.conditions.iter().cloned().partition(is_inside);
    summary.frame.conditions = inside;
    let same = |(index, own): (usize, &Term)| Test::Compare(own.clone(), SAME, Term::made(key(index)));
    summary.ties = summary.keys.iter().enumerate().map(same).collect();
    for test in outside {
        if let Some((near, far)) = test.across(|id| summary.frame.has(id)) {
            let index = summary.keys.iter().position(|known| known.sql == near.sql).unwrap_or_else(|| {
                summary.keys.push(near.clone());
                summary.keys.len() - 1
            });
            frame.conditions.push(Test::Compare(Term { sql: key(index), ..near.clone() }, "=", far.clone()));
        }
        summary.ties.push(test);
    }
    frame.sources.push(Source { id, kind: Origin::Summary(Box::new(summary)) });
}

impl Binder<'_> {
    /// The SQL for the one value of a subquery, whose summary is joined to `frame`.
    pub(super) fn scalar(&mut self, query: &Query, frame: &mut Frame) -> Result<String> {
        let Bound { frame: inner, outputs } = self.query(query)?;
        let value = outputs.into_iter().next().ok_or_else(|| not_followed("a subquery without columns"))?.1;
        let is_one_group = |summary: &Summary| summary.ties.iter().all(|tie| !matches!(tie, Test::Compare(_, SAME, _)));
        if matches!(&inner.sources[..], [Source { kind: Origin::Summary(summary), .. }] if is_one_group(summary)) {
            frame.optional.push(Frame { is_subquery: true, ..inner });
            return Ok(value.sql);
        }
        if inner.sources.is_empty() {
            return Ok(value.sql);
        }
        let (id, mut joined) = (self.new_id()?, Frame { is_subquery: true, ..Frame::default() });
        let is_last = inner.order.as_ref().is_some_and(|order| order.1);
        let values = vec![(format!("{}({})", if is_last { "max" } else { "min" }, value.sql), Some(value))];
        attach(id, Summary { frame: inner, values, ..Summary::default() }, &mut joined);
        frame.optional.push(joined);
        Ok(column_name(id, "v0"))
    }

    /// The SQL for whether a subquery has a row, or one with this `value`. Its summary is joined to `frame`.
    pub(super) fn exists(
        &mut self,
        query: &Query,
        value: Option<Term>,
        negated: bool,
        frame: &mut Frame,
    ) -> Result<String> {
        let Bound { frame: mut inner, outputs } = self.query(query)?;
        if let Some((value, (_, output))) = value.zip(outputs.into_iter().next()) {
            inner.conditions.push(Test::Compare(output, "=", value));
        }
        let (id, mut joined) = (self.new_id()?, Frame { is_subquery: true, ..Frame::default() });
        let (mut found, mut values) = (format!("{} > 0", column_name(id, COUNT)), Vec::new());
        // Some value of a group is less than an outer one if its least is, and so on.
        for test in &inner.conditions {
            let Test::Compare(left, operator @ ("<>" | "<" | "<=" | ">" | ">="), right) = test else { continue };
            let equality = Test::Compare(left.clone(), "=", right.clone());
            let Some((near, _)) = equality.across(|id| inner.has(id)) else { continue };
            let ends = ["min", "max"].map(|end| {
                values.push((format!("{end}({})", near.sql), None));
                let end = column_name(id, format_args!("v{}", values.len() - 1));
                if near == left {
                    format!("{end} {operator} {}", right.sql)
                } else {
                    format!("{} {operator} {end}", left.sql)
                }
            });
            found += &format!(" AND ({})", ends.join(" OR "));
        }
        attach(id, Summary { frame: inner, values, is_existence: true, ..Summary::default() }, &mut joined);
        frame.optional.push(joined);
        Ok(format!("({}coalesce({found}, false))", if negated { "NOT " } else { "" }))
    }
}

/// The frame under any groupings of which nothing more is asked, with their keys as its groups.
pub fn unwrapped(mut frame: Frame) -> Frame {
    while frame.conditions.is_empty()
        && frame.optional.is_empty()
        && frame.branches.is_empty()
        && let [Source { id, kind: Origin::Summary(summary) }] = &frame.sources[..]
    {
        let Summary { frame: inner, keys, values, .. } = (**summary).clone();
        let order = frame.order.take().and_then(|(term, is_descending)| {
            let is = |letter: &str, index: usize| term.sql == column_name(*id, format_args!("{letter}{index}"));
            let key = (0..keys.len()).find(|&index| is("k", index)).map(|index| keys[index].clone());
            let value = || values[(0..values.len()).find(|&index| is("v", index))?].1.clone();
            Some((key.or_else(value)?, is_descending))
        });
        frame = Frame { groups: if keys.is_empty() { inner.groups.clone() } else { keys }, order, ..inner };
    }
    frame
}
