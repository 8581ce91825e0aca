//! Models in the language of Microsoft's PICT: parameters, then sub-models, then constraints.

mod constraints;
mod tokens;

use std::collections::HashMap;

use tieout_base::{Error, Result, names};

use crate::{Group, Space};

/// The most values that a parameter may have, and that all may have together.
const MOST_VALUES: usize = 10_000;
const MOST_IN_ALL: usize = 200_000;

/// What a model says.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Model {
    /// Its parameters, which are the factors of `space`.
    pub parameters: Vec<Parameter>,
    /// Its sub-models.
    pub groups: Vec<Group>,
    /// The rows that its constraints allow, with any number of invalid values.
    pub space: Space,
    /// What reads, but is likely a slip.
    pub doubts: Vec<String>,
}

/// One column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its values, of which one at least is valid.
    pub values: Vec<Choice>,
}

/// One value of a parameter.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// Its name and then its aliases, without any `~`. Constraints know only the first.
    pub names: Vec<String>,
    /// How much it is preferred.
    pub weight: u32,
    /// Whether it was marked with `~`.
    pub invalid: bool,
}

/// The parameters so far, by their names in small letters.
#[derive(Default)]
struct Parameters {
    listed: Vec<Parameter>,
    places: HashMap<String, usize>,
    values: usize,
}

impl Parameters {
    fn place(&self, name: &str) -> Option<usize> {
        self.places.get(&name.trim().to_lowercase()).copied()
    }

    fn find(&self, name: &str) -> Result<usize> {
        let known = self.listed.iter().map(|parameter| parameter.name.as_str());
        let unknown = || Error::new(format!("there is no parameter `{name}`")).help(names::suggest(name, known));
        self.place(name).ok_or_else(unknown)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        let form = "write a parameter like `Size: 10, 100, 1000`, and a constraint like `IF [Size] > 10 THEN ...;`";
        let parts = line.split_once(':').or_else(|| line.split_once(',')).map(|(name, rest)| (name.trim(), rest));
        let Some((name, written)) = parts.filter(|(name, written)| !name.is_empty() && !written.trim().is_empty())
        else {
            return Err(Error::new("this is not a parameter with its values").help(form));
        };
        if self.place(name).is_some() {
            return Err(Error::new(format!("there are two parameters `{name}`")).help("names ignore case; rename one"));
        }
        let (mut values, mut places) = (Vec::<Choice>::new(), HashMap::new());
        for value in written.split(',').map(str::trim) {
            let reused = value.strip_prefix('<').and_then(|rest| self.place(rest.strip_suffix('>')?));
            for choice in reused.map_or_else(|| vec![choice(value)], |place| self.listed[place].values.clone()) {
                // A value that stands twice is one value, and comes more often.
                let place = *places.entry((choice.names.clone(), choice.invalid)).or_insert(values.len());
                match values.get_mut(place) {
                    Some(known) => known.weight = known.weight.saturating_add(choice.weight),
                    None => values.push(choice),
                }
                self.values += 1;
            }
            if values.len() > MOST_VALUES || self.values > MOST_IN_ALL {
                let error = Error::new("a parameter may have 10,000 values, and a model 200,000");
                return Err(error.help("keep one value for each kind"));
            }
        }
        if values.iter().all(|choice| choice.invalid) {
            return Err(Error::new(format!("`{name}` has no valid value")).help("add one without `~`"));
        }
        self.places.insert(name.to_lowercase(), self.listed.len());
        self.listed.push(Parameter { name: name.to_owned(), values });
        Ok(())
    }

    fn group(&self, line: &str) -> Result<Group> {
        let wrong = || Error::new("this is not a sub-model").help("write it like `{ Size, Format } @ 2`");
        let (listed, rest) = line[1..].rsplit_once('}').ok_or_else(wrong)?;
        let strength = match rest.trim().trim_end_matches(';') {
            "" => None,
            rest => Some(
                rest.strip_prefix('@').and_then(|it| it.trim().parse().ok().filter(|&it| it > 0)).ok_or_else(wrong)?,
            ),
        };
        let mut factors = listed.split(',').map(|name| self.find(name.trim())).collect::<Result<Vec<_>>>()?;
        factors.sort_unstable();
        factors.dedup();
        Ok(Group { factors, strength })
    }
}

/// Reads `~name | alias (weight)`.
fn choice(written: &str) -> Choice {
    let weighted = written.strip_suffix(')').and_then(|rest| {
        let (names, weight) = rest.rsplit_once('(')?;
        Some((names, weight.trim().parse().ok().filter(|&weight| weight > 0)?))
    });
    let (names, weight) = weighted.unwrap_or((written, 1));
    let bare = |name: &str| name.trim().strip_prefix('~').unwrap_or(name).trim().to_owned();
    Choice { names: names.split('|').map(bare).collect(), weight, invalid: names.starts_with('~') }
}

/// Whether a line is the first of the constraints, rather than a parameter whose name starts as one does.
fn starts_constraints(line: &str) -> bool {
    let mut rest = line;
    loop {
        let starts = |word: &&str| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        match ["if", "not", "("].into_iter().find(starts) {
            Some(word) => rest = rest[word.len()..].trim_start(),
            None => return rest.is_empty() || ["[", "IsNegative(", "IsPositive("].iter().any(starts),
        }
    }
}

/// Reads a model. An error has its line.
pub fn parse(text: &str) -> Result<Model> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let (mut lines, mut parameters, mut groups) = (lines.peekable(), Parameters::default(), Vec::new());
    while let Some((number, line)) = lines.next_if(|(_, line)| !starts_constraints(line)) {
        let read = match line.starts_with('{') {
            true => parameters.group(line).map(|group| groups.push(group)),
            false => parameters.add(line),
        };
        read.map_err(|error| error.at_line(number))?;
    }
    if parameters.listed.is_empty() {
        return Err(Error::new("the model has no parameter").help("start it with lines like `Size: 10, 100, 1000`"));
    }
    let (space, doubts) = constraints::read(&tokens::split(lines)?, &parameters)?;
    Ok(Model { parameters: parameters.listed, groups, space, doubts })
}
