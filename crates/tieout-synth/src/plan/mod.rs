//! From rules to the ways in which each column is drawn, and to what is done about a row that fails.

mod duties;
mod formulas;
mod keys;
mod references;
mod tree;

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout_check::RuleFile;
use tieout_cover::chance::salted;
use tieout_dataset::{Batch, Context, Dataset, Parts, Scan, ScanRequest, Size};
use tieout_files::write::optional;
use tieout_model::rules::{Block, Declared, Drawing, ValueRule};
use tieout_model::{Error, Input, Place, ReadOptions, Result};

pub use self::duties::{Duty, Unique};
pub use self::formulas::Worked;
use self::keys::Key;
pub use self::references::{Keys, Parents};
pub use self::tree::named;
use crate::target::Layout;
use crate::values::{Form, Kind, LONGEST_LIST, Limits, Source, Subject, share};

/// The ways that every node has first: as its rules and hints say; the same, never NULL or empty; always NULL; and with
/// all the room that its rules give.
pub const BASE: u16 = 0;
pub const FILLED: u16 = 1;
pub const NULL: u16 = 2;
pub const WIDE: u16 = 3;

/// The share of NULLs in a column that may have them.
const USUAL_NULLS: f64 = 0.05;

/// One way to draw the cells of a node. For a list it gives the length.
#[derive(Clone)]
pub struct Way {
    pub source: Arc<Source>,
    pub salt: u64,
    /// The share of NULLs.
    pub nulls: f64,
    pub beat: Beat,
    /// The formula whose value takes the place of each that is not NULL.
    pub formula: Option<usize>,
}

/// What a cell's value goes by.
#[derive(Clone, Copy, PartialEq)]
pub enum Beat {
    Row,
    /// The run of so many rows that it is in.
    Run(u64),
    /// Its place within that run.
    Within(u64),
    /// One of so many lots.
    Lot(u64),
    /// Only its attempt.
    Frozen,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Leaf(Kind),
    Object,
    List,
}

/// A column, or a field or the elements inside one.
pub struct Node {
    /// Its name in the rules, such as `items[].price`.
    pub path: String,
    name: String,
    words: Vec<String>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub shape: Shape,
    pub line: Option<u64>,
    /// Whether it stands under `columns`.
    is_listed: bool,
    /// What each of its values must meet.
    pub rules: Vec<ValueRule>,
    pub hints: Drawing,
    pub blocks: Option<Vec<Block>>,
    /// What SQL compares it with.
    pub constants: Vec<String>,
    pub ways: Vec<Way>,
    /// The ways that give the constants, and values beside them.
    pub spares: Vec<u16>,
    /// The source of its base way, before that was fitted to the number of rows.
    plain: Option<Arc<Source>>,
    key: Key,
    /// Its value follows from the number of its row, and is never drawn again.
    pub is_fixed: bool,
    /// Its values come from another dataset. These nodes, itself among them, take theirs from the same row.
    pub tied: Vec<usize>,
}

/// How one table is drawn.
pub struct Plan<'a> {
    pub file: &'a RuleFile,
    pub checks: Vec<Declared>,
    pub nodes: Vec<Node>,
    /// The nodes that are whole columns, in order.
    pub roots: Vec<usize>,
    /// Each after those that it reads.
    pub formulas: Vec<Worked>,
    pub duties: Vec<Duty>,
    /// The keys that only a record of all earlier rows keeps from repeating.
    pub uniques: Vec<Unique>,
    /// For each check, whether the rows keep it by the way in which they are made.
    pub proven: Vec<bool>,
    /// How many rows its keys have room for.
    pub room: u64,
    pub notes: Vec<String>,
    pub layout: Layout,
    pub now: i128,
    pub seed: u64,
}

impl<'a> Plan<'a> {
    /// A plan that is yet to be [fitted](Plan::fit). Without `parents`, it takes no notice of other datasets.
    pub fn new(
        file: &'a RuleFile,
        layout: Layout,
        (seed, now): (u64, i128),
        parents: Option<Parents>,
        context: &Context,
    ) -> Result<Self> {
        let checks = file.filled_in(now)?;
        let (proven, (nodes, roots, formulas, duties, uniques, notes)) =
            (vec![false; checks.len()], Default::default());
        let mut plan = Self {
            file,
            checks,
            nodes,
            roots,
            formulas,
            duties,
            uniques,
            proven,
            room: u64::MAX,
            notes,
            layout,
            now,
            seed,
        };
        plan.grow()?;
        plan.find_keys()?;
        let borrowed = parents.map(|parents| plan.load(parents, context)).transpose()?.unwrap_or_default();
        let formulas = plan.compile(context)?;
        for node in 0..plan.nodes.len() {
            plan.add_first_ways(node, &borrowed).map_err(|error| plan.about(node, error))?;
        }
        let mut cures = plan.refer(borrowed)?;
        cures.extend(plan.attach(formulas));
        plan.assign_duties(&cures)?;
        Ok(plan)
    }

    /// `error`, said of a node at its line.
    pub fn about(&self, node: usize, error: Error) -> Error {
        let Node { path, line, .. } = &self.nodes[node];
        let about = error.detail().help.iter().fold(Error::new(format!("`{path}`: {error}")), Error::help);
        self.file.locate(*line, about)
    }

    /// What the rules ask of a node, with `more` of them.
    pub fn limits(&self, node: usize, more: &[ValueRule]) -> Limits {
        Limits::of(self.nodes[node].rules.iter().chain(more), self.now)
    }

    pub fn subject<'s>(&'s self, node: usize, hints: &'s Drawing) -> Subject<'s> {
        let kind = if let Shape::Leaf(kind) = self.nodes[node].shape { kind } else { Kind::Integer };
        Subject { kind, words: &self.nodes[node].words, seed: self.seed, hints }
    }

    pub fn source(&self, node: usize, limits: &Limits, hints: &Drawing) -> Result<Source> {
        match self.nodes[node].shape {
            Shape::Leaf(_) => self.subject(node, hints).source(limits),
            Shape::List => self.subject(node, hints).list(limits),
            Shape::Object => Ok(Source::even(Form::Ticks(Kind::Integer), [0, 0])),
        }
    }

    /// A source within `limits` that follows the node's hints, if they can be followed there.
    pub fn narrowed(&self, node: usize, limits: &Limits) -> Result<Source> {
        let mut hints = self.nodes[node].hints.clone();
        if limits.patterns.len() > self.limits(node, &[]).patterns.len() || limits.format.is_some() {
            (hints.pattern, hints.fake) = (None, None);
        }
        self.source(node, limits, &hints).or_else(|_| self.source(node, limits, &Drawing::default()))
    }

    /// Gives a node another way, which is never NULL.
    pub fn add_way(&mut self, node: usize, source: Source) -> Result<u16> {
        let (salt, count) = (salted(self.seed, &self.nodes[node].path), self.nodes[node].ways.len());
        let too_many =
            |_| self.about(node, Error::new("it has too many values to tell apart").help("give it `blocks`"));
        let index = u16::try_from(count + 1).map_err(too_many)? - 1;
        self.nodes[node].ways.push(Way { source: Arc::new(source), salt, nulls: 0.0, beat: Beat::Row, formula: None });
        Ok(index)
    }

    fn add_first_ways(&mut self, node: usize, borrowed: &[references::Borrowed]) -> Result<()> {
        let (limits, own) = (self.limits(node, &[]), &self.nodes[node]);
        let is_borrowed = borrowed.iter().any(|it| it.nodes.contains(&node));
        let plain = Drawing::default();
        let base = self.source(node, &limits, if is_borrowed { &plain } else { &own.hints })?;
        let filled = match own.shape {
            Shape::List => self.narrowed(node, &self.limits(node, &[ValueRule::MinLength(1)])).unwrap_or(base.clone()),
            _ => base.clone(),
        };
        let mut hints = Drawing::default();
        (hints.fake, hints.pattern) = (own.hints.fake, own.hints.pattern.clone());
        // Without its hints, text would no longer look as it should.
        let is_text = matches!(own.shape, Shape::Leaf(kind) if kind.is_text()) && limits.members.is_none();
        let wide = if is_text { base.clone() } else { self.source(node, &limits, &hints).unwrap_or(base.clone()) };
        let may_lack = own.is_listed && !own.key.is_any() && own.hints.sql.is_none() && !own.path.ends_with("[]");
        let nulls =
            own.hints.nulls.as_deref().map(share).transpose()?.unwrap_or(if may_lack { USUAL_NULLS } else { 0.0 });
        if own.hints.distinct == Some(0) {
            return Err(Error::new("`distinct` is at least 1").help("for no values at all, write `nulls: 100%`"));
        }
        let beat = own.hints.distinct.filter(|_| !own.key.is_any()).map_or(Beat::Row, Beat::Lot);
        for source in [base.clone(), filled, base, wide] {
            self.add_way(node, source)?;
        }
        let own = &mut self.nodes[node];
        own.plain = Some(own.ways[0].source.clone());
        own.ways[usize::from(BASE)].nulls = if limits.required { 0.0 } else { nulls };
        own.ways[usize::from(NULL)].nulls = 1.0;
        own.ways[..2].iter_mut().for_each(|way| way.beat = beat);
        Ok(())
    }

    /// The nodes that a node is inside, from the nearest.
    pub fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.nodes[node].parent, |&above| self.nodes[above].parent)
    }

    pub fn is_in_list(&self, node: usize) -> bool {
        self.ancestors(node).any(|above| self.nodes[above].shape == Shape::List)
    }

    /// The places that each list of a node keeps for its elements.
    pub fn stride(&self, node: usize) -> u64 {
        let base = &self.nodes[node].ways[usize::from(BASE)].source;
        (if self.nodes[node].hints.mean.is_some() { base.allowed[1] } else { base.usual[1] }).clamp(1, LONGEST_LIST)
            as u64
    }

    pub fn field(&self, node: usize) -> Field {
        let own = &self.nodes[node];
        let mut inner = own.children.iter().map(|&child| self.field(child));
        let field = match (own.shape, inner.clone().next()) {
            (Shape::Leaf(kind), _) => kind.field(&own.name),
            (Shape::List, Some(element)) => Field::new_list(&own.name, element, true),
            _ => Field::new(&own.name, DataType::Struct(inner.by_ref().collect()), true),
        };
        if own.hints.omit == Some(true) && self.layout == Layout::Json { optional(field) } else { field }
    }

    pub fn fields(&self) -> Vec<Field> {
        self.roots.iter().map(|&root| self.field(root)).collect()
    }

    /// A dataset with the table's columns, and no rows.
    pub fn blank(&self) -> Arc<dyn Dataset> {
        Arc::new(Blank(Arc::new(Schema::new(self.fields())), ReadOptions::default()))
    }

    /// About how many bytes a node takes in one row.
    pub fn bytes(&self, node: usize) -> u64 {
        let (own, inner) = (&self.nodes[node], self.nodes[node].children.iter().map(|&child| self.bytes(child)));
        let (source, inner) = (&own.ways[usize::from(BASE)].source, inner.fold(0, u64::saturating_add));
        match own.shape {
            Shape::Leaf(_) => source.bytes(),
            Shape::Object => inner,
            Shape::List => inner.saturating_mul(source.usual[0].midpoint(source.usual[1]).max(1) as u64),
        }
    }
}

struct Blank(SchemaRef, ReadOptions);

impl Dataset for Blank {
    fn input(&self) -> Input {
        Input::new("the model", "rules")
    }

    fn schema(&self) -> &SchemaRef {
        &self.0
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, _: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        Ok(Parts::scan(0, |_| Ok(None::<Result<Batch>>)))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position)
    }

    fn options(&self) -> &ReadOptions {
        &self.1
    }
}
