//! Variables, and how their values enter text, SQL and commands without becoming syntax.

use std::path::Path;

use tieout::variables::{expand, expand_address};
use tieout::yaml::{Entry, Shape};
use tieout::{Error, Result};

use crate::tree::literal;

/// The longest that a text may become through its variables.
const MOST_BYTES: usize = 16 << 20;
/// The variables that tieout sets for every test.
const OWN: [&str; 3] = ["SCRATCH", "SUITE_DIR", "SUITE_SCRATCH"];

/// The variables of one test. A name that is not among them is the environment's.
#[derive(Clone)]
pub struct Variables {
    /// Each as it is written. The last of a name counts, and may use the one before it.
    defined: Vec<(String, String)>,
    /// How many at the end came from the command line.
    given: usize,
}

impl Variables {
    pub fn new(given: &[(String, String)]) -> Self {
        Self { defined: given.iter().map(|(name, value)| (name.clone(), literal(value))).collect(), given: given.len() }
    }

    /// Gives `name` a value that holds no variables.
    pub fn set(&mut self, name: &str, value: &str) {
        self.defined.insert(self.defined.len() - self.given, (name.to_owned(), literal(value)));
    }

    /// Gives `name` a path that is right from any folder.
    pub fn set_path(&mut self, name: &str, path: &Path) -> Result<()> {
        let whole = std::path::absolute(if path.as_os_str().is_empty() { Path::new(".") } else { path });
        let whole = whole.map_err(|error| Error::new(format!("cannot find the current folder: {error}")))?;
        self.set(name, &whole.to_string_lossy());
        Ok(())
    }

    pub fn define(&mut self, Entry { name, line, value }: &Entry) -> Result<()> {
        if name_at(name) != name || name.is_empty() || name.starts_with(|first: char| first.is_ascii_digit()) {
            let error = Error::new(format!("`{name}` cannot be the name of a variable"));
            return Err(error.help("use letters, digits and `_`, with no digit first").at_line(*line));
        }
        if OWN.contains(&&**name) {
            return Err(Error::new(format!("tieout sets `{name}` itself")).at_line(*line));
        }
        let text = if matches!(value.shape, Shape::Nothing) { "" } else { value.text("one value")? };
        self.defined.insert(self.defined.len() - self.given, (name.clone(), text.to_owned()));
        Ok(())
    }

    /// Each variable whose own variables are set, with its value.
    pub fn environment(&self) -> Vec<(String, String)> {
        self.defined.iter().filter_map(|(name, _)| Some((name.clone(), self.value(name).ok()?))).collect()
    }

    pub fn value(&self, name: &str) -> Result<String> {
        self.text(&format!("${{{name}}}"))
    }

    pub fn text(&self, written: &str) -> Result<String> {
        expand(&self.inlined(written, &mut Vec::new())?)
    }

    /// A path or an address.
    pub fn location(&self, written: &str) -> Result<String> {
        expand_address(&self.inlined(&self.braced(written), &mut Vec::new())?)
    }

    /// `written` with braces on each variable of the suite that has none, as it may in a command.
    pub fn braced(&self, written: &str) -> String {
        let mut pieces = written.split('$');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| match name_at(piece) {
            name if self.defined.iter().any(|own| own.0 == name) && !text.ends_with('$') => {
                format!("{text}${{{name}}}{}", &piece[name.len()..])
            }
            _ => format!("{text}${piece}"),
        })
    }

    /// `written` with only the environment's variables left in it. `open` are the definitions that are being read.
    fn inlined(&self, written: &str, open: &mut Vec<usize>) -> Result<String> {
        let (mut text, mut rest) = (String::new(), written);
        while let Some(at) = rest.find("${") {
            let name = braced_at(&rest[at..]).filter(|_| !rest[..at].ends_with('$'));
            let is_it = |index: &usize| Some(&*self.defined[*index].0) == name && !open.contains(index);
            let Some(index) = (0..self.defined.len()).rev().find(is_it) else {
                text += &rest[..at + 2];
                rest = &rest[at + 2..];
                continue;
            };
            open.push(index);
            text.extend([&rest[..at], &self.inlined(&self.defined[index].1, open)?]);
            open.pop();
            rest = &rest[at + self.defined[index].0.len() + 3..];
            if text.len() > MOST_BYTES {
                return Err(Error::new("the variables make this text longer than 16 MB"));
            }
        }
        Ok(text + rest)
    }

    /// SQL. A value between quotes stays between them. With `backslashes`, those are escapes in a text, as in MySQL.
    pub fn sql(&self, written: &str, backslashes: bool) -> Result<String> {
        // What ends the text, the name or the comment that is open.
        let (mut sql, mut rest, mut end) = (String::new(), &*self.braced(written), "");
        while let Some(first) = rest.chars().next() {
            let opened = [("'", "'"), ("\"", "\""), ("`", "`"), ("--", "\n"), ("/*", "*/")];
            let mut length = first.len_utf8();
            if let Some(after) = rest.strip_prefix("$${") {
                (sql, rest) = (sql + "${", after);
                continue;
            } else if let Some(name) = braced_at(rest).filter(|_| end.len() < 2 && end != "\n") {
                let value = self.value(name)?;
                let value = if backslashes && matches!(end, "'" | "\"") { value.replace('\\', r"\\") } else { value };
                sql += &if end.is_empty() { value } else { value.replace(end, &end.repeat(2)) };
                rest = &rest[name.len() + 3..];
                continue;
            } else if backslashes && first == '\\' {
                length += rest[1..].chars().next().map_or(0, char::len_utf8);
            } else if end.is_empty() {
                end = opened.iter().find(|pair| rest.starts_with(pair.0)).map_or("", |pair| pair.1);
            } else if rest.starts_with(end) {
                end = "";
            }
            sql += &rest[..length];
            rest = &rest[length..];
        }
        Ok(sql)
    }

    /// A shell command. No value enters it: each variable is left for the shell to take from its environment, in quotes
    /// that keep it one word.
    pub fn shell(&self, written: &str) -> Result<String> {
        let (mut command, mut rest, mut quoting) = (String::new(), written, Quoting::default());
        while !rest.is_empty() {
            let is_defined = |name: &&str| self.defined.iter().any(|own| own.0 == *name);
            let bare = rest.strip_prefix('$').map(name_at).filter(is_defined).filter(|_| !quoting.is_literal());
            if let Some(after) = rest.strip_prefix("$${") {
                (command, rest) = (command + "${", after);
            } else if let Some((name, marks)) = braced_at(rest).map(|name| (name, 3)).or(bare.map(|name| (name, 1))) {
                self.value(name)?;
                command += &match quoting.within() {
                    Some('<') if quoting.is_literal() => {
                        let error =
                            Error::new(format!("no value can be put for `${{{name}}}` in a quoted here-document"));
                        return Err(error.help("read it from the environment, or write $${ for a plain ${"));
                    }
                    Some('\'') => format!("'\"${{{name}}}\"'"),
                    Some('"' | '<' | '+') => format!("${{{name}}}"),
                    _ => format!("\"${{{name}}}\""),
                };
                rest = &rest[name.len() + marks..];
            } else {
                let (passed, after) = rest.split_at(quoting.pass(&command, rest));
                (command, rest) = (command + passed, after);
            }
        }
        Ok(command)
    }
}

/// The name with which `text` starts.
fn name_at(text: &str) -> &str {
    &text[..text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(text.len())]
}

/// The name in the `${NAME}` with which `text` starts.
fn braced_at(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("${")?;
    Some(name_at(rest)).filter(|name| !name.is_empty() && rest[name.len()..].starts_with('}'))
}

/// Where a shell stands in a command. A mistake here can split a value into words, but never have it run.
#[derive(Default)]
struct Quoting {
    /// The quotes that are open, with `(` for a command inside one, `+` for arithmetic and `<` for a here-document.
    open: Vec<char>,
    /// The line that ends the here-document which is open, or which starts on the next line.
    document_end: Option<String>,
    is_document_quoted: bool,
}

impl Quoting {
    fn within(&self) -> Option<char> {
        self.open.last().copied()
    }

    /// Whether the shell takes a `$` here for itself.
    fn is_literal(&self) -> bool {
        self.within() == Some('\'') || (self.within() == Some('<') && self.is_document_quoted)
    }

    /// Takes in the start of `rest`, which follows `before`, and gives its length.
    fn pass(&mut self, before: &str, rest: &str) -> usize {
        let mut letters = rest.chars();
        let (first, second) = (letters.next().unwrap_or_default(), letters.next());
        let line = rest.lines().next().unwrap_or_default();
        match (self.within(), first) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => _ = self.open.pop(),
            (Some('\''), _) => {}
            (_, '\\') => return 1 + second.map_or(0, char::len_utf8),
            (_, '$') if rest.starts_with("$((") => self.open.push('+'),
            (Some('+'), ')') if second == Some(')') => return self.open.pop().map_or(1, |_| 2),
            (Some('+'), _) => {}
            (_, '$') if second == Some('(') => {
                self.open.push('(');
                return 2;
            }
            (Some('<'), _) if before.ends_with('\n') && self.document_end.as_deref() == Some(line.trim()) => {
                (_, self.document_end) = (self.open.pop(), None);
            }
            (Some('"' | '<'), _) => {}
            (_, '\'' | '"' | '(') => self.open.push(first),
            (_, '#') if before.is_empty() || before.ends_with(char::is_whitespace) => return line.len(),
            (_, '<') if second == Some('<') => {
                let word = rest[2..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                self.document_end = Some(name_at(word).to_owned());
                self.is_document_quoted = rest[..rest.len() - word.len()].contains(['\'', '"', '\\']);
                return 2;
            }
            (_, '\n') if self.document_end.is_some() => self.open.push('<'),
            _ => {}
        }
        first.len_utf8()
    }
}
