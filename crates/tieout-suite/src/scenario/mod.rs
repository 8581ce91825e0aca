//! Gherkin scenarios as drafts of tests. Each sentence becomes the tree that its step has in YAML.

mod meaning;
mod said;
mod sentence;

use std::collections::HashSet;
use std::sync::Arc;

use tieout::yaml::at_least;
use tieout::{Error, Result, names};
use tieout_gherkin::{Row, Scenario, Step};

use self::said::Said;
use crate::read::Draft;
use crate::tree::{At, File, literal};

/// The English keywords, whose misspellings Gherkin would take for a description.
const KEYWORDS: [&str; 5] = ["given", "when", "then", "and", "but"];
const HEADINGS: [&str; 5] = ["scenario", "scenario outline", "background", "examples", "example"];

/// Whether `written` is `meant` but for its case and one slip of the finger.
pub fn is_slip(written: &str, meant: &str) -> bool {
    strsim::damerau_levenshtein(&written.to_lowercase(), meant) <= 1
}

/// A test for each scenario, and for each example of an outline.
pub fn read(file: &Arc<File>) -> Result<Vec<Draft>> {
    let feature = tieout_gherkin::read(&file.text)?;
    let lost = feature.descriptions.iter().find_map(|(line, text)| lost_in(text).map(|error| error.at_line(*line)));
    let (mut drafts, mut seen) = (Vec::new(), HashSet::new());
    for scenario in &feature.scenarios {
        let mut base = Draft::new(&scenario.name, file, scenario.line);
        (base.about.feature, base.about.tags) = (Some(feature.name.clone()), scenario.tags.clone());
        if !seen.insert(&scenario.name) || scenario.name.is_empty() {
            base.about.name = format!("{} (line {})", scenario.name, scenario.line).trim().to_owned();
        }
        let all = cases(scenario, &base);
        drafts.extend(all.into_iter().map(|draft| Draft { mistake: lost.clone().or(draft.mistake), ..draft }));
    }
    match lost {
        Some(error) if drafts.is_empty() => Err(error),
        _ => Ok(drafts),
    }
}

/// The error for a line of free text that was meant as a step or a heading.
fn lost_in(text: &str) -> Option<Error> {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    let has_keyword = KEYWORDS.iter().any(|word| is_slip(first, word));
    let is_step = text.starts_with('|') || [text, rest].iter().any(|text| said::values_in(text) > Some(0));
    let is_step = is_step || (has_keyword && (rest.contains('"') || said::values_in(rest).is_some()));
    let is_heading =
        text.split_once(':').is_some_and(|(word, _)| HEADINGS.iter().any(|heading| is_slip(word.trim(), heading)));
    let help = "start a step with Given, When, Then or And under a `Scenario:` line, or a comment with #";
    (is_step || is_heading).then(|| Error::new("Gherkin would pass over this line as a description").help(help))
}

fn cases(scenario: &Scenario, base: &Draft) -> Vec<Draft> {
    let fill = |mut draft: Draft, values: Values| {
        draft.mistake = steps(scenario, &values, &mut draft).err();
        draft
    };
    if scenario.examples.is_empty()
        && scenario.steps.iter().any(|step| placeholders(&step.text).next().is_some())
        && is_outline(base)
    {
        return vec![Draft {
            mistake: Some(Error::new("this outline has no examples").at_line(scenario.line)),
            ..base.clone()
        }];
    }
    if scenario.examples.is_empty() {
        return vec![fill(base.clone(), Values::default())];
    }
    let (mut drafts, mut seen) = (Vec::new(), HashSet::new());
    for examples in &scenario.examples {
        let mistake = match examples.table.len() {
            ..2 => Err(Error::new("these examples have no rows").at_line(examples.line)),
            _ => examples.table.iter().try_for_each(whole),
        };
        if let Err(error) = mistake {
            drafts.push(Draft { mistake: Some(error), ..base.in_case("", examples.line) });
            continue;
        }
        for row in &examples.table[1..] {
            let case = row.cells.join(", ");
            let mut draft = base.in_case(
                &if seen.insert(case.clone()) { case } else { format!("{case}; line {}", row.line) },
                row.line,
            );
            draft.about.tags.extend(examples.tags.iter().cloned());
            draft.example = examples.table[0].cells.iter().cloned().zip(row.cells.iter().cloned()).collect();
            drafts.push(fill(draft, Values(examples.table[0].cells.iter().zip(&row.cells).collect())));
        }
    }
    drafts
}

fn is_outline(draft: &Draft) -> bool {
    let heading = draft.file.text.lines().nth(draft.about.line as usize - 1).and_then(|line| line.split(':').next());
    heading.is_some_and(|heading| heading.ends_with("Outline") || heading.ends_with("Template"))
}

/// Each name between `<` and `>`.
fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &&str| {
        name.starts_with(char::is_alphabetic) && name.chars().all(|own| own.is_alphanumeric() || "_- ".contains(own))
    };
    text.split('<').skip(1).filter_map(|rest| rest.split_once('>')).map(|(name, _)| name).filter(is_name)
}

/// An error if Gherkin would pass over the end of a row.
fn whole(row: &Row) -> Result<()> {
    match row.rest.is_empty() || row.rest.starts_with('#') {
        true => Ok(()),
        false => Err(Error::new("this row does not end with |").at_line(row.line)),
    }
}

fn steps(scenario: &Scenario, values: &Values, draft: &mut Draft) -> Result<()> {
    let at = At(draft.about.line);
    draft
        .variables
        .extend(values.0.iter().enumerate().map(|(index, own)| at.entry(&variable(index), at.text(literal(own.1)))));
    let none = Values::default();
    let all =
        scenario.background.iter().map(|step| (step, &none)).chain(scenario.steps.iter().map(|step| (step, values)));
    let mut checks = false;
    for (step, values) in all {
        step.table.iter().try_for_each(whole)?;
        checks |=
            Said::new(step, values).and_then(|said| said.add_to(draft)).map_err(|error| at_least(step.line, error))?;
    }
    match checks && !scenario.steps.is_empty() {
        true => Ok(()),
        false => {
            Err(Error::new("this scenario checks nothing").help("add a `When` or a `Then`").at_line(scenario.line))
        }
    }
}

fn variable(index: usize) -> String {
    format!("EXAMPLE_{}", index + 1)
}

/// The names and the values of one example.
#[derive(Default)]
pub struct Values<'a>(Vec<(&'a String, &'a String)>);

impl Values<'_> {
    /// An error for a placeholder that no column fills. Data may be XML, so there it must be much like a column.
    fn refuse_unknown(&self, step: &Step) -> Result<()> {
        let known = self.0.iter().map(|own| own.0.as_str());
        let data =
            step.table.iter().flat_map(|row| &row.cells).chain(&step.document).flat_map(|text| placeholders(text));
        let slips = data.filter(|name| known.clone().any(|own| own.len() > 3 && is_slip(name, &own.to_lowercase())));
        match placeholders(&step.text)
            .chain(slips)
            .find(|name| !self.0.is_empty() && known.clone().all(|own| own != *name))
        {
            Some(name) => {
                Err(Error::new(format!("the examples have no column `{name}`"))
                    .help(names::suggest(name, known.clone())))
            }
            None => Ok(()),
        }
    }

    /// `text` with what `fill` gives for the index of each placeholder in it.
    fn replaced(&self, text: &str, fill: impl Fn(usize) -> String) -> String {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('<') {
            let is_it = |own: &(&String, &String)| after.strip_prefix(&**own.0).is_some_and(|end| end.starts_with('>'));
            let found = self.0.iter().position(is_it);
            filled.extend([before, &found.map_or("<".to_owned(), &fill)]);
            rest = &after[found.map_or(0, |index| self.0[index].0.len() + 1)..];
        }
        filled + rest
    }

    /// `text` with its values.
    fn filled(&self, text: &str) -> String {
        self.replaced(text, |index| self.0[index].1.clone())
    }

    /// `text` with a variable for each value, so that a command or SQL takes it as text.
    fn as_variables(&self, text: &str) -> String {
        self.replaced(text, |index| format!("${{{}}}", variable(index)))
    }
}
