//! The shapes of text.

use std::fmt::Write;

/// Text with more runs has no outline.
const MOST_RUNS: usize = 16;

/// The pattern that reports show: `9` for a digit, `A` for a capital, and `a` for a run of any other letters.
pub(crate) fn pattern(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '0'..='9' => pattern.push('9'),
            _ if character.is_uppercase() => pattern.push('A'),
            _ if character.is_alphanumeric() => pattern.extend((!pattern.ends_with('a')).then_some('a')),
            _ => pattern.push(character),
        }
    }
    pattern
}

/// The runs of ASCII digits, capitals, small letters and marks that all of some texts have, in one order.
#[derive(Debug, Clone, Default)]
pub(crate) enum Outline {
    #[default]
    Unseen,
    Runs(Vec<Run>),
    Various,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    /// `9`, `A`, `a`, or a mark.
    class: u8,
    least: usize,
    most: usize,
}

#[inline(always)]
fn class(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => b'9',
        b'A'..=b'Z' => b'A',
        b'a'..=b'z' => b'a',
        mark => mark,
    }
}

impl Outline {
    #[inline]
    pub fn add(&mut self, text: &str) {
        match self {
            Outline::Various => {}
            Outline::Unseen => *self = Self::of(text),
            Outline::Runs(runs) => {
                let mut rest = text.as_bytes();
                let fits = runs.iter_mut().all(|run| {
                    let length = rest.iter().take_while(|&&byte| class(byte) == run.class).count();
                    (run.least, run.most, rest) = (run.least.min(length), run.most.max(length), &rest[length..]);
                    length > 0
                });
                if !fits || !rest.is_empty() {
                    *self = Outline::Various;
                }
            }
        }
    }

    fn of(text: &str) -> Self {
        let run = |bytes: &[u8]| Run { class: class(bytes[0]), least: bytes.len(), most: bytes.len() };
        let runs: Vec<_> =
            text.as_bytes().chunk_by(|&a, &b| class(a) == class(b)).take(MOST_RUNS + 1).map(run).collect();
        let plain = runs.len() <= MOST_RUNS && runs.iter().all(|run| matches!(run.class, b' '..=b'~'));
        if plain { Outline::Runs(runs) } else { Outline::Various }
    }

    pub fn merge(&mut self, other: &Self) {
        match (&mut *self, other) {
            (_, Outline::Unseen) => {}
            (Outline::Unseen, _) => *self = other.clone(),
            (Outline::Runs(runs), Outline::Runs(more))
                if runs.iter().map(|run| run.class).eq(more.iter().map(|run| run.class)) =>
            {
                for (run, more) in runs.iter_mut().zip(more) {
                    (run.least, run.most) = (run.least.min(more.least), run.most.max(more.most));
                }
            }
            _ => *self = Outline::Various,
        }
    }

    /// A regular expression that matches all the texts, if they are codes. Words are not: the next name may well
    /// have a hyphen or an accent.
    pub fn expression(&self) -> Option<String> {
        self.written(|_| "+".to_owned())
    }

    /// The same, with no run longer or shorter than was seen.
    pub fn tight_expression(&self) -> Option<String> {
        self.written(|run| format!("{{{},{}}}", run.least, run.most))
    }

    fn written(&self, repeats: fn(&Run) -> String) -> Option<String> {
        let Outline::Runs(runs) = self else { return None };
        let is_word = |run: &Run| run.class.is_ascii_alphabetic() && run.least != run.most;
        let has_digits = runs.iter().any(|run| run.class == b'9');
        if runs.is_empty() || runs.iter().any(|run| is_word(run) && (run.class == b'a' || !has_digits)) {
            return None;
        }
        let mut expression = String::new();
        for run in runs {
            match run.class {
                b'9' => expression.push_str("[0-9]"),
                b'A' => expression.push_str("[A-Z]"),
                b'a' => expression.push_str("[a-z]"),
                mark if br"\.+*?()|[]{}^$".contains(&mark) => expression.extend(['\\', mark.into()]),
                mark => expression.push(mark.into()),
            }
            match run.most {
                most if most != run.least || most > 100 => expression.push_str(&repeats(run)),
                1 => {}
                most => _ = write!(expression, "{{{most}}}"),
            }
        }
        Some(expression)
    }
}
