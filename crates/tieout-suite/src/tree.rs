//! Reading and making the trees that steps are written as.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tieout::yaml::{Entry, Node, Shape, at_least, refuse_unknown};
use tieout::{Error, Result, location};

/// A suite, a feature file or a mapping, for its errors to quote.
#[derive(Debug, Default)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
}

impl File {
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let text = tieout::yaml::read(path).map_err(|error| error.in_file(path.display()))?;
        Ok(Arc::new(Self { path: path.to_owned(), text }))
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// `error` in this file with the text of its line, unless it is in another.
    pub fn locate(&self, error: Error) -> Error {
        if error.detail().file.is_some() {
            return error;
        }
        let line = error.detail().line.and_then(|line| self.text.lines().nth(line.checked_sub(1)? as usize));
        error.in_file(self.path.display()).quoting(&shown(line.unwrap_or_default().trim()))
    }
}

/// A command or a line without its credentials, which may stand in a setting such as `PGPASSWORD=...` too.
pub fn shown(text: &str) -> String {
    // Settings are looked for only after the start of an address.
    const START: &str = "odbc: ";
    location::shown(&format!("{START}{text}")).split_off(START.len())
}

/// The fields of a mapping.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub entries: &'a [Entry],
    pub line: u64,
}

impl<'a> Fields<'a> {
    /// The fields of `node`, all of which must be `known`.
    pub fn of(node: &'a Node, known: &[&str]) -> Result<Self> {
        let fields = Self::any(node, known)?;
        refuse_unknown(fields.entries, known).map(|()| fields)
    }

    /// The fields of `node`, which are likely to include the first few of `usual`.
    pub fn any(node: &'a Node, usual: &[&str]) -> Result<Self> {
        let wanted = format!("fields such as `{}:`", usual[..usual.len().min(2)].join(":` and `"));
        Ok(Self { entries: node.entries(&wanted)?, line: node.line })
    }

    pub fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&'a Node> {
        self.entry(name).map(|entry| &entry.value)
    }

    pub fn need(&self, name: &str) -> Result<&'a Node> {
        self.get(name).ok_or_else(|| at_least(self.line, Error::new(format!("the field `{name}` is missing here"))))
    }

    /// What `read` makes of a field, if it is there. An error is at its line.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.entry(name).map(|entry| read(&entry.value).map_err(|error| at_least(entry.line, error))).transpose()
    }

    /// As [`Fields::read`], for a field that must be there.
    pub fn needed<T>(&self, name: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<T> {
        let line = self.entry(name).map_or(self.line, |entry| entry.line);
        self.need(name).and_then(read).map_err(|error| at_least(line, error))
    }

    /// The entries under a field, or none.
    pub fn under(&self, name: &str, wanted: &str) -> Result<&'a [Entry]> {
        Ok(self.read(name, |node| node.entries(wanted))?.unwrap_or_default())
    }

    pub fn is_on(&self, name: &str) -> Result<bool> {
        Ok(self.read(name, |node| tieout::switch(node.text("true or false")?))?.unwrap_or(false))
    }

    /// All but these.
    pub fn without(&self, names: &[&str]) -> Vec<Entry> {
        self.entries.iter().filter(|entry| !names.contains(&&*entry.name)).cloned().collect()
    }
}

/// The items of a list. Anything else is a list of one.
pub fn items(node: &Node) -> &[Node] {
    match &node.shape {
        Shape::List(items) => items,
        Shape::Nothing => &[],
        _ => std::slice::from_ref(node),
    }
}

pub fn is_mapping(node: &Node) -> bool {
    matches!(node.shape, Shape::Mapping(_))
}

/// Makes trees, all of whose parts stand on one line.
#[derive(Clone, Copy)]
pub struct At(pub u64);

impl At {
    pub fn text(self, text: impl Into<String>) -> Node {
        Node { line: self.0, shape: Shape::Scalar(text.into()) }
    }

    pub fn list(self, items: impl IntoIterator<Item = Node>) -> Node {
        Node { line: self.0, shape: Shape::List(items.into_iter().collect()) }
    }

    pub fn entry(self, name: &str, value: Node) -> Entry {
        Entry { name: name.to_owned(), line: self.0, value }
    }

    pub fn entries(self, entries: impl IntoIterator<Item = Entry>) -> Node {
        Node { line: self.0, shape: Shape::Mapping(entries.into_iter().collect()) }
    }

    pub fn fields<'a>(self, fields: impl IntoIterator<Item = (&'a str, Node)>) -> Node {
        self.entries(fields.into_iter().map(|(name, value)| self.entry(name, value)))
    }
}

/// `text` as a tree holds it when no `${` in it is to be taken for a variable.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// `node` as YAML in which each part stands on its own line of the file, after `scalar` has been given each value with
/// the name that it stands under.
pub fn to_yaml(node: &Node, scalar: &dyn Fn(&str, &str) -> Result<String>) -> Result<String> {
    let mut writer = Writer { text: String::new(), line: 1, scalar };
    writer.write("", node).map(|()| writer.text)
}

struct Writer<'a> {
    text: String,
    line: u64,
    scalar: &'a dyn Fn(&str, &str) -> Result<String>,
}

impl Writer<'_> {
    fn go_to(&mut self, line: u64) {
        self.text.extend((self.line..line).map(|_| "\n "));
        self.line = self.line.max(line);
    }

    fn write(&mut self, name: &str, node: &Node) -> Result<()> {
        match &node.shape {
            Shape::Nothing => {}
            Shape::Scalar(text) => {
                let text = (self.scalar)(name, text).map_err(|error| at_least(node.line, error))?;
                let is_number = text.parse::<u64>().is_ok_and(|number| number.to_string() == text);
                let is_bare = is_number || ["true", "false"].contains(&&*text);
                self.text += &if is_bare { text } else { serde_json::Value::from(text).to_string() };
            }
            Shape::List(items) => {
                self.text.push('[');
                for item in items {
                    self.go_to(item.line);
                    self.write(name, item).map(|()| self.text.push_str(", "))?;
                }
                self.text.push(']');
            }
            Shape::Mapping(entries) => {
                self.text.push('{');
                for Entry { name, line, value } in entries {
                    self.go_to(*line);
                    self.text += &format!("{}: ", serde_json::Value::from(name.as_str()));
                    self.write(name, value).map(|()| self.text.push_str(", "))?;
                }
                self.text.push('}');
            }
        }
        Ok(())
    }
}
