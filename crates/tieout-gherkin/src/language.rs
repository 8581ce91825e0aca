//! The keywords of each spoken language.

/// What a keyword with a colon starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Heading {
    Feature,
    Rule,
    Background,
    Scenario,
    Examples,
}

pub struct Language {
    headings: Vec<(&'static str, Heading)>,
    /// The longest first, since one may start another.
    steps: Vec<String>,
}

impl Language {
    /// The language with this code, such as `fr`.
    pub fn named(code: &str) -> Option<Self> {
        let line = include_str!("languages.tsv").lines().find(|line| line.split('\t').next() == Some(code))?;
        let mut fields = line.split('\t').skip(1).map(|field| field.split('|'));
        let kinds = [Heading::Feature, Heading::Rule, Heading::Background, Heading::Scenario, Heading::Examples];
        let headings = kinds.into_iter().zip(&mut fields).flat_map(|(kind, words)| words.map(move |word| (word, kind)));
        let headings = headings.collect();
        let mut steps: Vec<String> = fields.next()?.map(|word| word.replace('_', " ")).collect();
        steps.sort_by_key(|word| std::cmp::Reverse(word.len()));
        Some(Self { headings, steps })
    }

    /// What `line` can head, and its name. In a few languages one word heads both a scenario and its examples.
    pub fn headings<'a>(&self, line: &'a str) -> impl Iterator<Item = (Heading, &'a str)> {
        let name = move |word: &str| Some(line.strip_prefix(word)?.strip_prefix(':')?.trim());
        self.headings.iter().filter_map(move |&(word, kind)| Some((kind, name(word)?)))
    }

    /// The keyword of the step that `line` is, and its text.
    pub fn step<'a>(&self, line: &'a str) -> Option<(&str, &'a str)> {
        self.steps.iter().find_map(|word| Some((word.as_str(), line.strip_prefix(word.as_str())?.trim())))
    }
}
