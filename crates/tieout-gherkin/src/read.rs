//! From lines to scenarios.

use tieout_base::{Error, Result};

use crate::language::{Heading, Language};
use crate::{Examples, Feature, Row, Scenario, Step, lines};

/// Reads a feature file. One without a `Feature:` line has no name, and may still have scenarios. An error has its line.
pub fn read(text: &str) -> Result<Feature> {
    let mut reader = Reader { language: language(text)?, state: State::default() };
    let mut lines = (1..).zip(text.lines());
    while let Some((number, line)) = lines.next() {
        let taken = match (lines::fence(line), reader.state.step()) {
            (Some(mark), Some(step)) if step.document.is_none() => {
                lines::document(line, mark, lines.by_ref().map(|line| line.1)).map(|text| step.document = Some(text))
            }
            _ => reader.take(number, line.trim()),
        };
        taken.map_err(|error| error.at_line(number))?;
    }
    match reader.state.waiting {
        Some((line, _)) => Err(Error::new("no scenario follows these tags").at_line(line)),
        None => Ok(reader.state.feature),
    }
}

/// The language that a comment at the top names, or else English.
fn language(text: &str) -> Result<Language> {
    let top = (1..).zip(text.lines().map(str::trim)).take_while(|(_, line)| line.is_empty() || line.starts_with('#'));
    let mut named = top.filter_map(|(number, line)| {
        let (word, code) = line.strip_prefix('#')?.split_once(':')?;
        (word.trim() == "language").then_some((number, code.trim()))
    });
    let (line, code) = named.next().unwrap_or((1, "en"));
    Language::named(code).ok_or_else(|| Error::new(format!("Gherkin has no language `{code}`")).at_line(line))
}

struct Reader {
    language: Language,
    state: State,
}

#[derive(Default)]
struct State {
    feature: Feature,
    /// The last heading.
    under: Option<Heading>,
    /// The feature, and then the rule if there is one.
    scopes: Vec<Scope>,
    /// Tags that await their heading, with the line of the first.
    waiting: Option<(u64, Vec<String>)>,
    /// Whether anything but free text has followed the last heading.
    has_body: bool,
}

#[derive(Default)]
struct Scope {
    tags: Vec<String>,
    background: Vec<Step>,
    /// Whether a background can no longer follow.
    is_begun: bool,
}

impl Reader {
    fn take(&mut self, number: u64, line: &str) -> Result<()> {
        let state = &mut self.state;
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        if line.starts_with('@') {
            return lines::tags(line).map(|tags| state.waiting.get_or_insert((number, Vec::new())).1.extend(tags));
        }
        let mut headings: Vec<_> = self.language.headings(line).collect();
        headings.sort_by_key(|heading| (heading.0 == Heading::Examples) != state.is_in_scenario());
        if let Some(&(heading, name)) = headings.first() {
            return state.begin(heading, name, number);
        }
        if state.waiting.is_some() {
            return Err(Error::new("a scenario must follow its tags").help("start this line with `Scenario:`"));
        }
        if let Some(cells) = line.strip_prefix('|')
            && let Some(table) = state.table()
        {
            return add_row(table, lines::row(number, cells)).map(|()| state.has_body = true);
        }
        let (is_begun, has_body) = (state.under.is_some(), state.has_body);
        match (self.language.step(line), state.steps()) {
            (Some((keyword, text)), Some(steps)) => {
                steps.push(Step {
                    keyword: keyword.to_owned(),
                    text: text.to_owned(),
                    line: number,
                    ..Step::default()
                });
                state.has_body = true;
            }
            _ if is_begun && !has_body => state.feature.descriptions.push((number, line.to_owned())),
            _ if !is_begun => {
                return Err(Error::new("this stands outside any scenario").help("start the file with `Feature: NAME`"));
            }
            _ => {
                let help = "start a step with Given, When, Then, And or But, and a scenario with `Scenario:`";
                return Err(Error::new("this is neither a step nor a heading").help(help));
            }
        }
        Ok(())
    }
}

fn add_row(table: &mut Vec<Row>, row: Row) -> Result<()> {
    match table.first().map(|first| first.cells.len()) {
        Some(wanted) if wanted != row.cells.len() => {
            Err(Error::new(format!("this row has {} cells, and the first has {wanted}", row.cells.len()))
                .help(r"end each row with |, and write a | inside a cell as \|"))
        }
        _ => {
            table.push(row);
            Ok(())
        }
    }
}

impl State {
    fn is_in_scenario(&self) -> bool {
        matches!(self.under, Some(Heading::Scenario | Heading::Examples))
    }

    fn begin(&mut self, heading: Heading, name: &str, line: u64) -> Result<()> {
        let tags = self.waiting.take().unwrap_or_default().1;
        let is_in_scenario = self.is_in_scenario();
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let scope = self.scopes.len() - 1;
        match heading {
            Heading::Feature if self.under.is_some() => return Err(Error::new("a file holds one feature, at its top")),
            Heading::Feature => (self.feature.name, self.scopes[0].tags) = (name.to_owned(), tags),
            Heading::Rule => {
                self.scopes.truncate(1);
                self.scopes.push(Scope { tags, ..Scope::default() });
            }
            Heading::Background if self.scopes[scope].is_begun || !tags.is_empty() => {
                return Err(Error::new("a feature or a rule has one background, without tags, before its scenarios"));
            }
            Heading::Background => self.scopes[scope].is_begun = true,
            Heading::Scenario => {
                self.scopes[scope].is_begun = true;
                self.feature.scenarios.push(Scenario {
                    name: name.to_owned(),
                    line,
                    tags: self.scopes.iter().flat_map(|scope| scope.tags.clone()).chain(tags).collect(),
                    background: self.scopes.iter().flat_map(|scope| scope.background.clone()).collect(),
                    ..Scenario::default()
                });
            }
            Heading::Examples => match self.feature.scenarios.last_mut().filter(|_| is_in_scenario) {
                Some(scenario) => scenario.examples.push(Examples { line, tags, table: Vec::new() }),
                None => return Err(Error::new("examples must follow a scenario")),
            },
        }
        (self.under, self.has_body) = (Some(heading), false);
        Ok(())
    }

    /// The steps that a step on the next line would join.
    fn steps(&mut self) -> Option<&mut Vec<Step>> {
        match self.under? {
            Heading::Background => self.scopes.last_mut().map(|scope| &mut scope.background),
            Heading::Scenario => self.feature.scenarios.last_mut().map(|scenario| &mut scenario.steps),
            _ => None,
        }
    }

    /// The step that a table or a document on the next line would belong to.
    fn step(&mut self) -> Option<&mut Step> {
        let is_waiting = self.waiting.is_some();
        self.steps().filter(|_| !is_waiting)?.last_mut()
    }

    /// The table that a row on the next line would join.
    fn table(&mut self) -> Option<&mut Vec<Row>> {
        match self.under? {
            Heading::Examples => Some(&mut self.feature.scenarios.last_mut()?.examples.last_mut()?.table),
            _ => self.step().map(|step| &mut step.table),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(steps: &[Step]) -> Vec<&str> {
        steps.iter().map(|step| step.text.as_str()).collect()
    }

    #[test]
    fn a_scenario_takes_the_tags_and_backgrounds_above_it() {
        let text = "@all\nFeature: F\n  Prose\nBackground:\n  Given a\n@r1@r2 # note\nRule: R\nBackground:\n  * b\n\
                    @own\nScenario: one\n  When c\nRule: S\nExample: two\n  Then d\n";
        let Feature { name, scenarios, descriptions } = read(text).unwrap();
        assert_eq!((name.as_str(), descriptions), ("F", vec![(3, "Prose".to_owned())]));
        assert_eq!(scenarios[0].tags, ["all", "r1", "r2", "own"]);
        assert_eq!((texts(&scenarios[0].background), texts(&scenarios[0].steps)), (vec!["a", "b"], vec!["c"]));
        assert_eq!((texts(&scenarios[1].background), &scenarios[1].tags[..]), (vec!["a"], &["all".to_owned()][..]));
    }

    #[test]
    fn cells_and_documents_keep_their_text() {
        let text = "Scenario: s\n Given t\n  | \\d+ | a\\|b\\n | \\\\| | over\n  ```sql\n   x\n\n  \\`\\`\\`\n  ```\n";
        let step = &read(text).unwrap().scenarios[0].steps[0];
        assert_eq!(step.table[0].cells, ["\\d+", "a|b\n", "\\", ""]);
        assert_eq!((step.table[0].rest.as_str(), step.document.as_deref()), ("over", Some(" x\n\n```")));
    }

    #[test]
    fn the_longest_keyword_of_the_language_counts() {
        let text =
            "# language: fr\nFonctionnalité: F\nPlan du scénario: s\n Etant donné qu'il <a>\nExemples:\n|a|\n|1|";
        let scenario = &read(text).unwrap().scenarios[0];
        assert_eq!((texts(&scenario.steps), scenario.examples[0].table[1].line), (vec!["il <a>"], 7));
    }

    #[test]
    fn what_is_malformed_is_refused_at_its_line() {
        let cases = [
            ("Scenario: s\n Given t\n |a|\n |1|2|", 4),
            ("Scenario: s\n Given t\n Tehn u", 3),
            ("Scenario: s\n Given t\n \"\"\"\n open", 3),
            ("Scenario: s\n Given t\nBackground:", 3),
            ("Scenario: s\n Given t\nExamples:\n|a|\n Then u", 5),
            ("Feature: f\n@a b\nScenario: s", 2),
            ("Feature: f\n@a", 2),
            ("Given t", 1),
            ("#language: xx", 1),
        ];
        for (text, line) in cases {
            assert_eq!(read(text).unwrap_err().detail().line, Some(line), "{text}");
        }
    }
}
