//! What a text must hold, and the `file` step.

use std::path::PathBuf;

use regex::{Regex, RegexBuilder};
use tieout::yaml::Node;
use tieout::{Error, Result, StepReport};
use tieout_jobs::Printed;

use super::{Action, Reach, Run, judged};
use crate::bind::Binder;
use crate::tree::{Fields, is_mapping, items};

const FIELDS: [&str; 4] = ["contains", "lacks", "matches", "equals"];

/// What a job's output or a file must hold.
#[derive(Default)]
pub struct Expected {
    contains: Vec<String>,
    lacks: Vec<String>,
    matches: Vec<Regex>,
    equals: Option<String>,
}

fn texts(node: &Node, binder: &Binder) -> Result<Vec<String>> {
    let text = |item: &Node| match binder.variables.text(&binder.variables.braced(item.text("a text")?))? {
        text if text.is_empty() => {
            Err(Error::new("every text holds an empty one").help("say `equals: ''` for no text at all"))
        }
        text => Ok(text),
    };
    if items(node).is_empty() {
        Err(node.is_not("a text, or a list of them"))
    } else {
        items(node).iter().map(text).collect()
    }
}

impl Expected {
    /// A text alone, or a list of them, must be contained. An empty one means that there is none.
    pub fn bind(node: &Node, binder: &Binder) -> Result<Self> {
        match is_mapping(node) {
            true => Self::among(Fields::of(node, &FIELDS)?, binder),
            false if node.text("") == Ok("") => Ok(Self { equals: Some(String::new()), ..Self::default() }),
            false => Ok(Self { contains: texts(node, binder)?, ..Self::default() }),
        }
    }

    fn among(fields: Fields, binder: &Binder) -> Result<Self> {
        let listed = |name| fields.read(name, |node| texts(node, binder)).map(Option::unwrap_or_default);
        let pattern = |pattern: &String| {
            RegexBuilder::new(pattern).multi_line(true).build().map_err(|error| {
                let error = error.to_string();
                Error::new(format!("the pattern does not read: {}", error.rsplit("error: ").next().unwrap_or_default()))
            })
        };
        Ok(Self {
            contains: listed("contains")?,
            lacks: listed("lacks")?,
            matches: fields
                .read("matches", |node| texts(node, binder)?.iter().map(pattern).collect())?
                .unwrap_or_default(),
            equals: fields.read("equals", |node| binder.text(node, "a text, or '' for none"))?,
        })
    }

    fn is_any(&self) -> bool {
        self.contains.len() + self.lacks.len() + self.matches.len() > 0 || self.equals.is_some()
    }

    /// Why the text of `what` is not as expected. Line ends at its end do not count.
    pub fn reasons(&self, what: &str, printed: &Printed) -> Result<Vec<String>> {
        let text = if self.is_any() { printed.text()? } else { String::new() };
        let said = |verb: &'static str| move |part: &dyn std::fmt::Display| format!("{what} {verb} \"{part}\"");
        let missing =
            self.contains.iter().filter(|part| !text.contains(*part)).map(|part| said("does not contain")(part));
        let found = self.lacks.iter().filter(|part| text.contains(*part)).map(|part| said("contains")(part));
        let unmatched = self.matches.iter().filter(|own| !own.is_match(&text)).map(|own| said("does not match")(own));
        let other = self.equals.iter().filter(|whole| whole.trim_end_matches('\n') != text.trim_end_matches('\n'));
        Ok(missing.chain(found).chain(unmatched).chain(other.map(|whole| said("is not")(whole))).collect())
    }
}

struct FileCheck {
    path: PathBuf,
    exists: bool,
    expected: Expected,
}

pub fn bind_file(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::of(node, &[&["path", "exists"][..], &FIELDS].concat())?;
    let (exists, expected) =
        (fields.get("exists").is_none() || fields.is_on("exists")?, Expected::among(fields, binder)?);
    if !exists && expected.is_any() {
        return Err(Error::new("a file that does not exist holds no text"));
    }
    Ok(Box::new(FileCheck { path: binder.path(fields.need("path")?)?, exists, expected }))
}

impl Action for FileCheck {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let name = self.path.display().to_string();
        let unreadable = |error| Error::new(format!("cannot read {name}: {error}"));
        let is_there = match self.path.try_exists().map_err(unreadable)? {
            false if name.contains(['*', '?', '[']) => {
                tieout_lake::list_all(&name, run.context()).is_ok_and(|found| !found.files.is_empty())
            }
            is_there => is_there,
        };
        Ok(vec![judged(match (is_there, self.exists) {
            (true, false) => vec![format!("{name} exists")],
            (false, true) => vec![format!("{name} does not exist")],
            _ if self.expected.is_any() => {
                self.expected.reasons(&name, &Printed::in_file(&self.path).map_err(unreadable)?)?
            }
            _ => Vec::new(),
        })])
    }

    fn reach(&self) -> Reach {
        Reach::Nothing
    }
}
