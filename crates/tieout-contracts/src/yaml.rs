//! A YAML document as a tree whose scalars are as they were written, and whose nodes know their lines.
//!
//! Contracts are too loosely typed for serde: one field may be a word, a list or a mapping, and any that is wrong must
//! spoil only its own check.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_saphyr::granit_parser::{Event, Parser};
use tieout_model::{Error, Result};

/// The deepest nesting, and the most nodes once aliases are written out.
const DEEPEST: usize = 100;
const MOST_NODES: usize = 5_000_000;

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub line: u64,
    body: Body,
    /// How many nodes it is, and how deep they go.
    size: usize,
    depth: usize,
}

#[derive(Debug, Clone)]
enum Body {
    Null,
    Scalar(Arc<str>),
    List(Arc<[Node]>),
    /// Each value has the line of its key.
    Map(Arc<[(Arc<str>, Node)]>),
}

/// The one document in `text`.
pub(crate) fn parse(text: &str) -> Result<Node> {
    let (mut anchors, mut documents) = (HashMap::new(), Vec::new());
    // The line, anchor and children of each list or mapping that has not ended.
    let mut open: Vec<(u64, usize, Vec<Node>)> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| malformed(error.marker().line() as u64, &error.info()))?;
        let line = span.start.line() as u64;
        let (anchor, node) = match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let is_null = style.is_plain() && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                (
                    anchor_id,
                    Node {
                        line,
                        body: if is_null { Body::Null } else { Body::Scalar(value.into()) },
                        size: 1,
                        depth: 0,
                    },
                )
            }
            Event::Alias { anchor_id, .. } => (
                0,
                anchors
                    .get(&anchor_id)
                    .cloned()
                    .ok_or_else(|| malformed(line, "an alias stands inside its own anchor"))?,
            ),
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push((line, anchor_id, Vec::new()));
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let (line, anchor, children) = open.pop().ok_or_else(|| Error::internal("nothing is open"))?;
                let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                if size > MOST_NODES || depth > DEEPEST {
                    return Err(malformed(line, "it is too large, or nested too deeply"));
                }
                let body = if matches!(event, Event::MappingEnd { .. }) {
                    mapping(&children)?
                } else {
                    Body::List(children.into())
                };
                (anchor, Node { line, body, size, depth })
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        open.last_mut().map_or(&mut documents, |outer| &mut outer.2).push(node);
    }
    documents.retain(|document| !document.is_null());
    match &documents[..] {
        [only] => Ok(only.clone()),
        all => Err(Error::new(format!("the file has {} YAML documents, not one", all.len()))
            .help("give each a file of its own")),
    }
}

fn malformed(line: u64, cause: &str) -> Error {
    Error::new(format!("the YAML does not read: {cause}")).at_line(line).help("check the indentation and the quotes")
}

/// A mapping of keys and values in turn, with whatever `<<` merges into it.
fn mapping(children: &[Node]) -> Result<Body> {
    let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        let name: Arc<str> = key.scalar().unwrap_or_default().into();
        if &*name == "<<" {
            value.one_or_more().iter().try_for_each(|map| map.entries().map(|more| merged.extend_from_slice(more)))?;
        } else if keys.insert(name.clone()) {
            entries.push((name, Node { line: key.line, ..value.clone() }));
        } else {
            return Err(key
                .error(format!("`{name}` stands twice in one mapping"))
                .help("one would hide the other; keep one"));
        }
    }
    entries.extend(merged.into_iter().filter(|(name, _)| keys.insert(name.clone())));
    Ok(Body::Map(entries.into()))
}

impl Node {
    /// An error at its line.
    pub fn error(&self, message: impl std::fmt::Display) -> Error {
        Error::new(message).at_line(self.line)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.body, Body::Null)
    }

    pub fn scalar(&self) -> Option<&str> {
        if let Body::Scalar(text) = &self.body { Some(text) } else { None }
    }

    /// Its text, if it is one value.
    pub fn text(&self) -> Result<&str> {
        self.scalar().ok_or_else(|| self.error("one value is needed here"))
    }

    /// `true` or `false`, in the spellings of YAML 1.1 too, which dbt reads.
    pub fn flag(&self) -> Result<bool> {
        match self.scalar().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.error("`true` or `false` is needed here")),
        }
    }

    /// Its entries, if it is a mapping. Nothing is an empty one.
    pub fn entries(&self) -> Result<&[(Arc<str>, Node)]> {
        match &self.body {
            Body::Map(entries) => Ok(entries),
            Body::Null => Ok(&[]),
            _ => Err(self.error("a mapping of names to values is needed here")),
        }
    }

    /// Its items, or itself if it is not a list.
    pub fn one_or_more(&self) -> &[Node] {
        match &self.body {
            Body::List(items) => items,
            Body::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The texts of [`Node::one_or_more`], without any null.
    pub fn texts(&self) -> Result<Vec<&str>> {
        self.one_or_more().iter().filter(|item| !item.is_null()).map(Node::text).collect()
    }

    /// The field `name`, even if it is null.
    pub fn field(&self, name: &str) -> Option<&Node> {
        self.entries().ok()?.iter().find(|entry| &*entry.0 == name).map(|entry| &entry.1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// The field `name`, unless it is null.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.field(name).filter(|value| !value.is_null())
    }

    /// The text of the field `name`, if it is one value.
    pub fn word(&self, name: &str) -> Option<&str> {
        self.get(name)?.scalar()
    }

    /// The text of the field `name`, which must be there.
    pub fn needed(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| self.error(format!("`{name}` is missing")))?.text()
    }

    /// Whether the field `name` is there and true.
    pub fn is(&self, name: &str) -> Result<bool> {
        self.get(name).map_or(Ok(false), Node::flag)
    }

    /// The items of the list `name`; none if it is not there.
    pub fn list(&self, name: &str) -> Result<&[Node]> {
        match self.get(name) {
            None => Ok(&[]),
            Some(Node { body: Body::List(items), .. }) => Ok(items),
            Some(other) => Err(other.error(format!("`{name}` must be a list")).help("start each item with a dash")),
        }
    }
}
