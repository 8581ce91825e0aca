//! The joins of a frame as SQL, in an order that reads its largest table past the others.

use tieout_model::Result;

use super::select::not_followed;
use super::{COUNT, Frame, Origin, Source, Summary, Test, column_name, sources_in, table_name};

/// The most rows that a join without an equality may make.
const MOST_PAIRS: u64 = 200_000_000;

/// The sources of a frame, joined by as few of its conditions as will do.
#[derive(Debug, Default)]
pub struct Joins {
    /// What follows `FROM`.
    pub sql: String,
    /// The conditions that it does not apply.
    pub left_over: Vec<Test>,
    /// Its joins.
    pub edges: Vec<Edge>,
    /// The sources in it, in order.
    placed: Vec<usize>,
    /// The rows of its largest source.
    size: u64,
}

/// The equalities by which one source is joined to an earlier one.
#[derive(Debug, Clone)]
pub struct Edge {
    /// The id of the later source.
    pub source: usize,
    /// The equalities.
    pub on: Vec<Test>,
}

/// Whether a condition can be worked out only once all rows are there.
fn is_windowed(test: &Test) -> bool {
    test.sql().contains(" OVER (")
}

fn all_of<'t>(tests: impl IntoIterator<Item = &'t Test>) -> String {
    let all: Vec<_> = tests.into_iter().filter(|test| !is_windowed(test)).map(Test::sql).collect();
    if all.is_empty() { "true".to_owned() } else { all.join(" AND ") }
}

impl Source {
    /// At most about how many rows it has, where the tables have these `sizes`.
    fn size(&self, sizes: &[u64]) -> u64 {
        match &self.kind {
            Origin::Table(index) => sizes[*index],
            Origin::Given(rows) => *rows,
            Origin::Summary(summary) if summary.keys.is_empty() => 1,
            Origin::Summary(summary) => summary.frame.sources.iter().map(|own| own.size(sizes)).max().unwrap_or(1) / 2,
        }
    }

    fn sql(&self, sizes: &[u64]) -> Result<String> {
        let Origin::Summary(summary) = &self.kind else { return Ok(table_name(self.id)) };
        let Summary { frame, keys, values, .. } = &**summary;
        let named =
            |letter: &str, index, sql: &str| format!("{sql} AS {}", column_name(self.id, format!("{letter}{index}")));
        let mut items = vec![format!("count(*) AS {}", column_name(self.id, COUNT))];
        items.extend(keys.iter().enumerate().map(|(index, key)| named("k", index, &key.sql)));
        items.extend(values.iter().enumerate().map(|(index, value)| named("v", index, &value.0)));
        let keys: Vec<&str> = keys.iter().map(|key| key.sql.as_str()).collect();
        let groups = if keys.is_empty() { String::new() } else { format!(" GROUP BY {}", keys.join(", ")) };
        let joins = Joins::of(frame, &[], sizes)?;
        Ok(format!("(SELECT {} FROM {}{groups}) AS {}", items.join(", "), joins.filtered(), table_name(self.id)))
    }
}

impl Joins {
    /// The joins of `frame`, where the tables have these `sizes`. No condition in `loose` is used for one.
    pub fn of(frame: &Frame, loose: &[Test], sizes: &[u64]) -> Result<Self> {
        let mut sources: Vec<&Source> = frame.sources.iter().collect();
        sources.sort_by_key(|source| (matches!(source.kind, Origin::Given(_)), std::cmp::Reverse(source.size(sizes))));
        if sources.is_empty() {
            return Err(not_followed("a SELECT without a table"));
        }
        let (first, mut optional) = (sources.remove(0), Vec::from_iter(&frame.optional));
        // Given rows are few, so the sooner they are joined, the fewer rows there are.
        sources.sort_by_key(|source| !matches!(source.kind, Origin::Given(_)));
        let (sql, left_over) = (first.sql(sizes)?, frame.conditions.clone());
        let mut joins = Self { sql, left_over, edges: Vec::new(), placed: vec![first.id], size: first.size(sizes) };
        loop {
            let tied = sources.iter().enumerate().find_map(|(at, source)| Some((at, joins.ties(source, loose)?)));
            let is_ready = |other: &&Frame| {
                let is_later = |id| sources.iter().any(|source| source.id == id);
                !sources_in(&other.tests_sql()).into_iter().any(is_later)
            };
            if let Some((at, on)) = tied {
                let source = sources.remove(at);
                joins.left_over.retain(|test| !on.contains(test));
                joins.sql = format!("({} JOIN {} ON {})", source.sql(sizes)?, joins.sql, all_of(&on));
                joins.placed.push(source.id);
                joins.edges.push(Edge { source: source.id, on });
            } else if optional.first().is_some_and(is_ready) {
                joins.add_optional(optional.remove(0), sizes)?;
            } else if let Some(source) = sources.pop() {
                joins.refuse_product(source.size(sizes))?;
                joins.sql = format!("({} CROSS JOIN {})", source.sql(sizes)?, joins.sql);
                joins.placed.push(source.id);
            } else {
                return Ok(joins);
            }
        }
    }

    /// What follows `FROM`, with a `WHERE` for the conditions that are left over.
    pub fn filtered(&self) -> String {
        format!("{} WHERE {}", self.sql, all_of(&self.left_over))
    }

    /// The equalities between `source` and the earliest source that has any with it.
    fn ties(&self, source: &Source, loose: &[Test]) -> Option<Vec<Test>> {
        let partner = |test: &Test| {
            let (_, far) = test.across(|id| id == source.id).filter(|_| !is_windowed(test) && !loose.contains(test))?;
            let places = sources_in(&far.sql).into_iter().map(|id| self.placed.iter().position(|&own| own == id));
            places.collect::<Option<Vec<_>>>()?.into_iter().max()
        };
        let earliest = self.left_over.iter().filter_map(partner).min()?;
        Some(self.left_over.iter().filter(|test| partner(test) == Some(earliest)).cloned().collect())
    }

    fn add_optional(&mut self, frame: &Frame, sizes: &[u64]) -> Result<()> {
        let mut other = Self::of(frame, &[], sizes)?;
        let is_known =
            |test: &Test| sources_in(&test.sql()).iter().all(|id| frame.has(*id) || self.placed.contains(id));
        other.left_over.retain(is_known);
        let is_tie = |test: &Test| test.across(|id| frame.has(id)).is_some() && !is_windowed(test);
        let (on, others): (Vec<_>, Vec<_>) = other.left_over.into_iter().partition(is_tie);
        if on.is_empty() {
            self.refuse_product(other.size)?;
        }
        // The side on the left is the one that is held in memory.
        self.sql = match () {
            () if on.is_empty() && other.size == 1 && frame.is_subquery => {
                format!("({} CROSS JOIN {})", other.sql, self.sql)
            }
            () if other.size > self.size => format!("({} LEFT JOIN {} ON {})", self.sql, other.sql, all_of(&on)),
            () => format!("({} RIGHT JOIN {} ON {})", other.sql, self.sql, all_of(&on)),
        };
        let absent = Test::Holds(super::Term::made(format!("({} IS NULL)", frame.marker().unwrap_or_default())));
        self.left_over.extend(others.into_iter().map(|test| Test::Any(vec![absent.clone(), test])));
        self.placed.extend(other.placed);
        self.edges.extend(other.edges);
        let near = on.first().and_then(|test| sources_in(&test.across(|id| frame.has(id))?.0.sql).pop_first());
        self.edges.extend(near.filter(|_| !frame.is_subquery).map(|source| Edge { source, on }));
        Ok(())
    }

    fn refuse_product(&mut self, rows: u64) -> Result<()> {
        self.size = self.size.saturating_mul(rows.max(1));
        if rows > 1 && self.size > MOST_PAIRS {
            return Err(not_followed("a join of such large tables without an equality"));
        }
        Ok(())
    }
}
