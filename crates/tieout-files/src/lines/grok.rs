//! From a pattern, in grok or as a plain regular expression, to its syntax tree and its columns.

use grok::parser::{GrokComponent, grok_split};
use regex_syntax::hir::{Hir, HirKind};
use tieout_base::{Error, Result, names};

const MAX_DEPTH: usize = 32;
const MAX_LENGTH: usize = 1 << 20;
/// The groups that grok names are called this and a number, since their own names may repeat or hold any character.
const PREFIX: &str = "__grok";

/// Standard patterns, said without the look-around and the possessive groups that no matcher of linear time has.
const REWORDED: &[(&str, &str)] = &[
    ("BASE10NUM", r"[+-]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)"),
    ("BASE16NUM", r"[+-]?(?:0x)?[0-9A-Fa-f]+"),
    ("BASE16FLOAT", r"[+-]?(?:0x)?(?:[0-9A-Fa-f]+(?:\.[0-9A-Fa-f]*)?|\.[0-9A-Fa-f]+)"),
    ("QUOTEDSTRING", r#""[^\\"]*(?:\\.[^\\"]*)*"|'[^\\']*(?:\\.[^\\']*)*'|`[^\\`]*(?:\\.[^\\`]*)*`"#),
    ("IPV4", r"\b(?:(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]{1,2})\.){3}(?:25[0-5]|2[0-4][0-9]|[01]?[0-9]{1,2})\b"),
    ("WINPATH", r"(?:[A-Za-z]+:|\\)(?:\\[^\\?*]*)+"),
    ("YEAR", r"[0-9]{2}(?:[0-9]{2})?"),
    ("SECOND", r"(?:60|[0-5]?[0-9])(?:[:.,][0-9]+)?"),
    ("TIME", r"%{HOUR}:%{MINUTE}:%{SECOND}"),
    (
        "SYSLOGBASE2",
        "(?:%{SYSLOGTIMESTAMP:timestamp}|%{TIMESTAMP_ISO8601:timestamp8601}) (?:%{SYSLOGFACILITY} )?\
         %{SYSLOGHOST:logsource}(?: %{SYSLOGPROG}:)?",
    ),
    ("HAPROXYTIME", r"%{HOUR:haproxy_hour}:%{MINUTE:haproxy_minute}:%{SECOND:haproxy_second}"),
];

/// A column, and the groups of which at most one gives its value.
#[derive(Debug)]
pub struct Column {
    /// Empty for a group that has no name.
    pub name: String,
    pub groups: Vec<usize>,
}

/// The tree of `pattern`, and its columns: the named groups, or all groups if it is plain and names none.
pub fn parse(pattern: &str) -> Result<(Hir, Vec<Column>)> {
    let mut expanded = Expanded::default();
    expanded.add(pattern, 0)?;
    let tree = regex_syntax::parse(&expanded.regex).map_err(|error| {
        let cause = match &error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            error => error.to_string(),
        };
        Error::new(format!("the pattern is not valid: {cause}")).help("a backslash makes any of \\.+*?()|[]{}^$ plain")
    })?;
    let mut columns = expanded.columns(&tree, false)?;
    if columns.is_empty() && expanded.regex == pattern {
        columns = expanded.columns(&tree, true)?;
    }
    if columns.is_empty() {
        return Err(Error::new("the pattern names no column").help("name each, as in %{WORD:level} or (?<level>\\w+)"));
    }
    Ok((tree, columns))
}

#[derive(Default)]
struct Expanded {
    regex: String,
    /// The names that grok gives to groups.
    names: Vec<String>,
}

impl Expanded {
    fn add(&mut self, pattern: &str, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || self.regex.len() > MAX_LENGTH {
            return Err(Error::new("the pattern is too large").help("make it simpler"));
        }
        // The library would not see a name that follows a plain percent sign.
        for part in grok_split(&pattern.replace("%%{", "%(?:)%{")) {
            match part {
                GrokComponent::RegularExpression { string, .. } => self.regex.push_str(string),
                GrokComponent::GrokPattern { name, alias, definition, .. } => {
                    if alias.is_empty() {
                        self.regex.push_str("(?:");
                    } else {
                        self.regex.push_str(&format!("(?<{PREFIX}{}>", self.names.len()));
                        self.names.push(alias.to_owned());
                    }
                    self.add(if definition.is_empty() { standard(name)? } else { definition }, depth + 1)?;
                    self.regex.push(')');
                }
                GrokComponent::PatternError(_) => {
                    return Err(Error::new("the pattern is not valid: a %{ is not followed by NAME} or NAME:column}")
                        .help("write a plain %{ as %\\{"));
                }
            }
        }
        Ok(())
    }

    /// The columns of `tree`, from left to right. Alternatives share those of one name.
    fn columns(&self, tree: &Hir, unnamed: bool) -> Result<Vec<Column>> {
        let mut columns: Vec<Column> = Vec::new();
        if let HirKind::Capture(group) = tree.kind() {
            let own = |name: &str| self.names.get(name.strip_prefix(PREFIX)?.parse::<usize>().ok()?).cloned();
            let name = group.name.as_deref().map(|name| own(name).unwrap_or_else(|| name.to_owned()));
            let name = name.or(unnamed.then(String::new));
            columns.extend(name.map(|name| Column { name, groups: vec![group.index as usize] }));
        }
        let alternatives = matches!(tree.kind(), HirKind::Alternation(_)) && !unnamed;
        for part in tree.kind().subs() {
            let mut free: Vec<usize> = if alternatives { (0..columns.len()).collect() } else { Vec::new() };
            for column in self.columns(part, unnamed)? {
                match free.iter().position(|&index| columns[index].name == column.name) {
                    Some(found) => columns[free.remove(found)].groups.extend(column.groups),
                    None => columns.push(column),
                }
            }
        }
        match (tree.kind(), columns.first()) {
            (HirKind::Repetition(times), Some(Column { name, .. })) if times.max.is_none_or(|most| most > 1) => {
                Err(Error::new(format!("the pattern repeats the group `{name}`, which would keep only its last value"))
                    .help("put the group around the repetition, and write the one inside as (?:...)"))
            }
            _ => Ok(columns),
        }
    }
}

fn standard(name: &str) -> Result<&'static str> {
    let known = REWORDED.iter().chain(grok::patterns());
    known.clone().find(|pattern| pattern.0 == name).map(|pattern| pattern.1).ok_or_else(|| {
        Error::new(format!("there is no grok pattern `{name}`"))
            .help(names::suggest(name, known.map(|pattern| pattern.0)))
    })
}
