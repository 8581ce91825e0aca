//! The paths that occur in a document, and which of them leads to its rows.

use foldhash::HashMap;
use tieout_base::{Error, Result, names};

use super::walk::{Name, hash};
use crate::{MAX_COLUMNS, too_many_columns};

/// The node that holds the outermost elements.
pub const DOCUMENT: usize = 0;

/// All the elements or attributes at one path.
#[derive(Clone, Default)]
pub struct Node {
    space: u64,
    /// The prefix with which the first was written.
    pub prefix: String,
    pub local: String,
    pub attribute: bool,
    pub parent: usize,
    /// In the order in which they first occur.
    pub children: Vec<usize>,
    /// Its index among its parent's children.
    place: usize,
    /// A hash of the path.
    pub path: u64,
    pub count: u64,
    /// The count of its parent when it last occurred.
    last_parent: Option<u64>,
    /// Whether some element has two of it.
    pub repeats: bool,
    /// Whether one has text of its own that is not white space.
    pub filled: bool,
}

impl Node {
    fn name(&self) -> Name<'_> {
        Name {
            space: self.space,
            prefix: self.prefix.as_bytes(),
            local: self.local.as_bytes(),
            attribute: self.attribute,
        }
    }

    #[inline(always)]
    fn is(&self, name: Name) -> bool {
        self.local.as_bytes() == name.local && self.space == name.space && self.attribute == name.attribute
    }
}

/// Nodes, each after its parent.
#[derive(Clone)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// The first node with each hash of a parent and a name.
    index: HashMap<u64, usize>,
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], index: HashMap::default() }
    }
}

fn key(parent: usize, name: Name) -> u64 {
    hash((parent, name.space, name.local, name.attribute))
}

impl Tree {
    /// The child of `parent` with this name. `next` is the place at which it is expected, and moves past it.
    #[inline(always)]
    pub fn find(&self, parent: usize, next: &mut usize, name: Name) -> Option<usize> {
        let children = &self.nodes[parent].children;
        let at = |place: usize| children.get(place).copied().filter(|&child| self.nodes[child].is(name));
        let child = at(*next).or_else(|| at(next.wrapping_sub(1))).or_else(|| self.look_up(parent, name))?;
        *next = self.nodes[child].place + 1;
        Some(child)
    }

    fn look_up(&self, parent: usize, name: Name) -> Option<usize> {
        let likely = std::iter::once(self.index.get(&key(parent, name))?);
        let mut children = likely.chain(&self.nodes[parent].children).copied();
        children.find(|&child| self.nodes[child].parent == parent && self.nodes[child].is(name))
    }

    #[cold]
    fn add(&mut self, parent: usize, name: Name) -> Result<usize> {
        let (node, text) = (self.nodes.len(), |bytes| String::from_utf8_lossy(bytes).into_owned());
        if node > MAX_COLUMNS {
            return Err(too_many_columns().help("each path to an element or an attribute counts as one"));
        }
        self.nodes.push(Node {
            space: name.space,
            prefix: text(name.prefix),
            local: text(name.local),
            attribute: name.attribute,
            parent,
            place: self.nodes[parent].children.len(),
            path: hash((self.nodes[parent].path, name.local, name.attribute)),
            ..Node::default()
        });
        self.nodes[parent].children.push(node);
        self.index.entry(key(parent, name)).or_insert(node);
        Ok(node)
    }

    /// Counts one more of a `child`, which is new if it is `None`.
    #[inline(always)]
    pub fn count(&mut self, parent: usize, child: Option<usize>, name: Name) -> Result<usize> {
        let child = child.map_or_else(|| self.add(parent, name), Ok)?;
        let parents = Some(self.nodes[parent].count);
        let node = &mut self.nodes[child];
        node.count += 1;
        node.repeats |= std::mem::replace(&mut node.last_parent, parents) == parents;
        Ok(child)
    }

    /// Adds what was found in a later stretch of the document.
    pub fn merge(&mut self, later: &Tree) -> Result<()> {
        let mut ours = vec![DOCUMENT];
        for theirs in &later.nodes[1..] {
            let (parent, name) = (ours[theirs.parent], theirs.name());
            ours.push(self.look_up(parent, name).map_or_else(|| self.add(parent, name), Ok)?);
            let node = &mut self.nodes[ours[ours.len() - 1]];
            node.count += theirs.count;
            node.repeats |= theirs.repeats;
            node.filled |= theirs.filled;
        }
        Ok(())
    }

    /// The nodes from the outermost element to `node`.
    fn line_to(&self, node: usize) -> Vec<&Node> {
        let upward = std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent));
        let mut line: Vec<_> = upward.take_while(|&node| node != DOCUMENT).map(|node| &self.nodes[node]).collect();
        line.reverse();
        line
    }

    /// A tree of only the path to `node`, in which nothing has been counted.
    pub fn only_path_to(&self, node: usize) -> Result<Tree> {
        let mut path = Tree::default();
        self.line_to(node).iter().enumerate().try_for_each(|(parent, step)| path.add(parent, step.name()).map(drop))?;
        Ok(path)
    }

    /// A path as in `rows/row/@id`.
    pub fn shown(&self, node: usize) -> String {
        let step = |step: &&Node| format!("{}{}", if step.attribute { "@" } else { "" }, step.local);
        self.line_to(node).iter().map(step).collect::<Vec<_>>().join("/")
    }

    /// The first few paths.
    pub fn listed(&self, nodes: &[usize]) -> String {
        let paths: Vec<String> = nodes.iter().take(4).map(|&node| self.shown(node)).collect();
        paths.join(", ") + if nodes.len() > paths.len() { ", ..." } else { "" }
    }

    /// For each node, whether it is `outer` or lies inside it.
    pub fn within(&self, outer: usize) -> Vec<bool> {
        let mut within = vec![false; self.nodes.len()];
        (outer..within.len()).for_each(|node| within[node] = node == outer || within[self.nodes[node].parent]);
        within
    }

    pub fn elements_in(&self, parent: usize) -> impl Iterator<Item = usize> {
        self.nodes[parent]
            .children
            .iter()
            .copied()
            .filter(|&child| !self.nodes[child].attribute && self.nodes[child].count > 0)
    }

    /// The outermost elements that `test` holds for.
    fn outermost(&self, parent: usize, test: &impl Fn(usize) -> bool) -> Vec<usize> {
        let found = |child| if test(child) { vec![child] } else { self.outermost(child, test) };
        self.elements_in(parent).flat_map(found).collect()
    }

    /// The elements that are the rows: those at the path that is `wanted`, or else the likeliest. `None` if it is empty.
    pub fn rows(&self, wanted: Option<&str>) -> Result<Option<usize>> {
        let is_empty = self.outermost(DOCUMENT, &|node| self.nodes[node].filled || self.has_fields(node)).is_empty();
        let found = wanted.map_or_else(|| self.likely_rows(is_empty), |wanted| self.at_path(wanted));
        match (&found[..], wanted) {
            (&[rows], _) => Ok(Some(rows)),
            ([], Some(wanted)) if !is_empty => {
                let elements = self.nodes[1..].iter().filter(|node| !node.attribute).map(|node| node.local.as_str());
                let last = wanted.rsplit('/').next().unwrap_or_default();
                Err(Error::new(format!("the document has no element at `{wanted}`"))
                    .help(names::suggest(last, elements)))
            }
            ([], _) => Ok(None),
            _ => Err(Error::new(format!("the rows could be any of {}", self.listed(&found)))
                .help(format!("name them, as in --read record={}", self.shown(found[0])))),
        }
    }

    /// Whether an element has attributes, other than the outermost one that has elements too.
    fn has_fields(&self, node: usize) -> bool {
        let is_wrapper = self.nodes[node].parent == DOCUMENT && self.elements_in(node).next().is_some();
        !is_wrapper && self.nodes[node].children.iter().any(|&child| self.nodes[child].attribute)
    }

    /// The outermost elements whose path ends as `wanted` does, or is just that if it starts with one slash.
    fn at_path(&self, wanted: &str) -> Vec<usize> {
        let absolute = wanted.starts_with('/') && !wanted.starts_with("//");
        let search = |separator: char| {
            let steps: Vec<&str> = wanted.trim_start_matches(['/', '.', '$']).split(separator).collect();
            let is_step = |(node, step): (&&Node, &&str)| match step.split_once(':') {
                Some((prefix, local)) => node.prefix == prefix && node.local == local,
                None => *step == "*" || node.local == *step,
            };
            self.outermost(DOCUMENT, &|node| {
                let line = self.line_to(node);
                (line.len() == steps.len() || (line.len() > steps.len() && !absolute))
                    && line.iter().rev().zip(steps.iter().rev()).all(is_step)
            })
        };
        Some(search('/')).filter(|found| !found.is_empty()).unwrap_or_else(|| search('.'))
    }

    fn likely_rows(&self, is_empty: bool) -> Vec<usize> {
        let is_leaf = |node: usize| self.nodes[node].children.is_empty();
        let is_called_row =
            |node: usize| ["row", "record"].iter().any(|it| self.nodes[node].local.eq_ignore_ascii_case(it));
        // A file of one row is read as a file of many would be, if its names show how.
        let is_named = |node: usize| {
            let Node { parent, local, .. } = &self.nodes[node];
            *parent != DOCUMENT
                && !is_leaf(node)
                && (is_called_row(node) || is_plural(&self.nodes[*parent].local, local))
        };
        let is_many = |node: usize| self.nodes[node].count > 1;
        let mut found = self.outermost(DOCUMENT, &|node| is_many(node) || is_named(node));
        for better in [&(|node| !is_leaf(node)) as &dyn Fn(usize) -> bool, &|node| {
            is_many(node) || is_called_row(node) || !self.outermost(node, &is_many).is_empty()
        }] {
            if found.iter().any(|&node| better(node)) {
                found.retain(|&node| better(node));
            }
        }
        // A list of plain values beside other values is a field of one row.
        let is_alone = |only: usize| {
            self.outermost(DOCUMENT, &|node| node != only && (self.nodes[node].filled || self.has_fields(node)))
                .is_empty()
        };
        match found[..] {
            [first, ..] if !is_leaf(first) || (found.len() == 1 && is_alone(first)) => found,
            _ if is_empty => Vec::new(),
            _ => self.elements_in(DOCUMENT).map(|outermost| self.unwrapped(outermost)).collect(),
        }
    }

    /// The element inside all that only wrap it.
    fn unwrapped(&self, node: usize) -> usize {
        match self.elements_in(node).collect::<Vec<_>>()[..] {
            [only] if !self.nodes[only].children.is_empty() && !self.nodes[node].filled && !self.has_fields(node) => {
                self.unwrapped(only)
            }
            _ => node,
        }
    }
}

/// Whether an element of this name is called for holding many a `child`.
fn is_plural(name: &str, child: &str) -> bool {
    let (name, child) = (name.to_lowercase().replace(['_', '-'], ""), child.to_lowercase().replace(['_', '-'], ""));
    matches!(name.strip_prefix(&child), Some("s" | "es" | "list" | "set"))
        || name.strip_prefix("arrayof") == Some(&child)
        || name.strip_suffix("ies").is_some_and(|stem| child.strip_suffix('y') == Some(stem))
}
