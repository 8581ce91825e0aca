//! Constraints, as formulas. Text is compared without regard to case, and a parameter is numeric if all its values are.

use std::cmp::Ordering;

use tieout_base::{Error, Result};
use tieout_values::Number;
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::text::number;

use super::Parameters;
use super::tokens::Token;
use crate::{Formula, Space};

const DEEPEST: usize = 100;
/// The most comparisons that reading all constraints may take.
const MOST_WORK: usize = 50_000_000;

/// A value as constraints see it.
#[derive(Clone)]
struct Key {
    text: String,
    number: Option<Number>,
}

impl Key {
    fn of(written: &str) -> Self {
        let is_plain = written.len() <= 100 && !written.contains([',', ' ']);
        let number = is_plain.then(|| number(written, &Spelling::default(), true, &mut Evidence::default())).flatten();
        Self { text: written.to_lowercase(), number }
    }

    fn order(&self, other: &Self, numeric: bool) -> Ordering {
        if numeric { self.number.cmp(&other.number) } else { self.text.cmp(&other.text) }
    }
}

struct Reader<'a> {
    tokens: &'a [(u64, Token)],
    at: usize,
    parameters: &'a Parameters,
    keys: &'a [Vec<Key>],
    work: usize,
    doubts: Vec<String>,
}

/// The space that the constraints leave, and what is doubtful in them.
pub fn read(tokens: &[(u64, Token)], parameters: &Parameters) -> Result<(Space, Vec<String>)> {
    let keys = parameters.listed.iter().map(|it| it.values.iter().map(|choice| Key::of(&choice.names[0])).collect());
    let keys: Vec<Vec<Key>> = keys.collect();
    let mut space = Space::new(keys.iter().map(Vec::len).collect());
    let mut reader = Reader { tokens, at: 0, parameters, keys: &keys, work: 0, doubts: Vec::new() };
    while reader.at < tokens.len() {
        space.require(reader.constraint().map_err(|error| error.at_line(reader.line()))?);
    }
    Ok((space, reader.doubts))
}

impl<'a> Reader<'a> {
    /// The line of the last token that was read.
    fn line(&self) -> u64 {
        self.tokens[self.at.clamp(1, self.tokens.len()) - 1].0
    }

    fn next(&mut self) -> Option<&'a Token> {
        self.at += 1;
        self.tokens.get(self.at - 1).map(|token| &token.1)
    }

    fn takes(&mut self, wanted: &str) -> bool {
        let is_next = matches!(self.tokens.get(self.at), Some((_, Token::Word(word) | Token::Mark(word)))
            if word.eq_ignore_ascii_case(wanted));
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        if self.takes(wanted) { Ok(()) } else { Err(expected(&format!("`{wanted}`"))) }
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK {
            return Err(Error::new("the constraints are too large").help("give their parameters fewer values"));
        }
        Ok(())
    }

    fn constraint(&mut self) -> Result<Formula> {
        let is_conditional = self.takes("IF");
        let mut formula = self.any(0)?;
        if is_conditional {
            self.expect("THEN")?;
            let mut cases = vec![formula.implies(self.any(0)?)];
            if self.takes("ELSE") {
                cases.push(Formula::Any(vec![formula, self.any(0)?]));
            }
            formula = Formula::All(cases);
        }
        self.expect(";").map(|()| formula)
    }

    fn any(&mut self, depth: usize) -> Result<Formula> {
        let mut cases = vec![vec![self.clause(depth)?]];
        loop {
            if self.takes("OR") {
                cases.push(Vec::new());
            } else if !self.takes("AND") {
                let joined = |mut parts: Vec<Formula>, join: fn(Vec<Formula>) -> Formula| {
                    if parts.len() == 1 { parts.remove(0) } else { join(parts) }
                };
                return Ok(joined(cases.into_iter().map(|parts| joined(parts, Formula::All)).collect(), Formula::Any));
            }
            let (clause, last) = (self.clause(depth)?, cases.len() - 1);
            cases[last].push(clause);
        }
    }

    fn clause(&mut self, depth: usize) -> Result<Formula> {
        if depth > DEEPEST {
            return Err(Error::new("the constraint is nested over 100 deep").help("split it into several"));
        }
        if self.takes("NOT") {
            return Ok(self.clause(depth + 1)?.negated());
        }
        if self.takes("(") {
            let inner = self.any(depth + 1)?;
            return self.expect(")").map(|()| inner);
        }
        for (function, invalid) in [("IsNegative", true), ("IsPositive", false)] {
            if self.takes(function) {
                return self.validity(invalid);
            }
        }
        let Some(Token::Parameter(name)) = self.next() else { return Err(expected("a parameter, such as [Size],")) };
        let (factor, negated) = (self.parameters.find(name)?, self.takes("NOT"));
        let term = self.term(factor)?;
        Ok(if negated { term.negated() } else { term })
    }

    /// `IsNegative(name)` and `IsPositive(name)`. Without a name they say that any value is invalid, and that none is.
    fn validity(&mut self, invalid: bool) -> Result<Formula> {
        self.expect("(")?;
        let (listed, mut words) = (&self.parameters.listed, Vec::new());
        while !self.takes(")") {
            let Some(Token::Parameter(word) | Token::Word(word)) = self.next() else { return Err(expected("`)`")) };
            words.push(word.as_str());
        }
        let factors = if words.is_empty() {
            0..listed.len()
        } else {
            self.parameters.find(&words.join(" ")).map(|at| at..at + 1)?
        };
        self.spend(factors.clone().map(|factor| 20 + listed[factor].values.len()).sum())?;
        let marked =
            |factor: usize| Formula::Among(factor, listed[factor].values.iter().map(|it| it.invalid).collect());
        let any = Formula::Any(factors.map(marked).collect());
        Ok(if invalid { any } else { any.negated() })
    }

    fn is_numeric(&self, factor: usize) -> bool {
        self.keys[factor].iter().all(|key| key.number.is_some())
    }

    /// What follows a parameter.
    fn term(&mut self, factor: usize) -> Result<Formula> {
        let keys = &self.keys[factor];
        if self.takes("LIKE") {
            let Some(Token::Text(pattern)) = self.next() else { return Err(expected("a pattern in double quotes")) };
            let pattern: Vec<char> = pattern.to_lowercase().chars().collect();
            self.spend(keys.iter().map(|key| (key.text.len() + 1) * (pattern.len() + 1)).sum())?;
            return Ok(Formula::Among(factor, keys.iter().map(|key| is_like(&key.text, &pattern)).collect()));
        }
        if self.takes("IN") {
            self.expect("{")?;
            let mut marks = self.against_value(factor, "=")?;
            while self.takes(",") {
                marks.iter_mut().zip(self.against_value(factor, "=")?).for_each(|(mark, more)| *mark |= more);
            }
            return self.expect("}").map(|()| Formula::Among(factor, marks));
        }
        let relation = ["=", "<>", "<", "<=", ">", ">="].into_iter().find(|relation| self.takes(relation));
        let relation = relation.ok_or_else(|| expected("one of =, <>, <, <=, >, >=, IN and LIKE"))?;
        let Some((_, Token::Parameter(name))) = self.tokens.get(self.at) else {
            return Ok(Formula::Among(factor, self.against_value(factor, relation)?));
        };
        self.at += 1;
        let other = self.parameters.find(name)?;
        let (numeric, others) = (self.is_numeric(factor) && self.is_numeric(other), &self.keys[other]);
        if !numeric && (self.is_numeric(factor) || self.is_numeric(other)) && !matches!(relation, "=" | "<>") {
            return Err(self.not_numeric(if self.is_numeric(factor) { other } else { factor }));
        }
        self.spend(keys.len() * (100 + keys.len() + others.len()))?;
        let case = |(level, key): (usize, &Key)| {
            let marks = others.iter().map(|other| holds(relation, key.order(other, numeric))).collect();
            Formula::is(factor, keys.len(), level).implies(Formula::Among(other, marks))
        };
        Ok(Formula::All(keys.iter().enumerate().map(case).collect()))
    }

    /// Which values of a parameter stand in this relation to the value that comes next.
    fn against_value(&mut self, factor: usize, relation: &str) -> Result<Vec<bool>> {
        let (written, is_quoted) = match self.next() {
            Some(Token::Text(text)) => (text, true),
            Some(Token::Word(word)) if Key::of(word).number.is_some() => (word, false),
            _ => return Err(expected("a number, or text in straight double quotes,")),
        };
        let (value, keys, name) = (Key::of(written), &self.keys[factor], &self.parameters.listed[factor].name);
        let (numeric, is_equality) = (self.is_numeric(factor), matches!(relation, "=" | "<>"));
        if numeric && value.number.is_none() {
            return Err(Error::new(format!("`{name}` holds numbers, and \"{written}\" is none"))
                .help("compare it with a number"));
        }
        if !numeric && !is_quoted && !is_equality {
            return Err(self.not_numeric(factor));
        }
        self.spend(3 * keys.len())?;
        if is_equality && self.doubts.len() < 20 && keys.iter().all(|key| key.order(&value, numeric).is_ne()) {
            self.doubts.push(format!("line {} names a value that {name} does not have", self.line()));
            self.doubts.dedup();
        }
        Ok(keys.iter().map(|key| holds(relation, key.order(&value, numeric))).collect())
    }

    fn not_numeric(&self, factor: usize) -> Error {
        let name = &self.parameters.listed[factor].name;
        Error::new(format!("`{name}` is put in order with a number, but not all its values are numbers"))
            .help("list the values that are meant, with IN")
    }
}

fn expected(what: &str) -> Error {
    Error::new(format!("{what} is expected here"))
        .help("write a constraint like `IF [Type] = \"FAT\" THEN [Size] <= 4096;`, after all parameters and sub-models")
}

fn holds(relation: &str, order: Ordering) -> bool {
    relation.contains(['<', '=', '>'][(order as i8 + 1) as usize])
}

/// Whether `text` fits a pattern in which `*` is any run of characters, and `?` any one.
fn is_like(text: &str, pattern: &[char]) -> bool {
    // For each start of the pattern, whether it fits the text so far.
    let stars = pattern.iter().take_while(|&&wanted| wanted == '*').count();
    let mut fits: Vec<bool> = (0..=pattern.len()).map(|length| length <= stars).collect();
    for found in text.chars() {
        let mut before = std::mem::replace(&mut fits[0], false);
        for (at, &wanted) in pattern.iter().enumerate() {
            let now =
                if wanted == '*' { fits[at] || fits[at + 1] } else { before && (wanted == '?' || wanted == found) };
            before = std::mem::replace(&mut fits[at + 1], now);
        }
    }
    fits[pattern.len()]
}
