//! The words and marks of constraints.

use std::iter::Peekable;
use std::str::Chars;

use tieout_base::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    /// `[name]`.
    Parameter(String),
    /// `"text"`.
    Text(String),
    /// A keyword or a number.
    Word(String),
    /// A relation, a bracket, a comma or a semicolon.
    Mark(String),
}

/// The tokens of numbered lines, each with its line.
pub fn split<'a>(lines: impl Iterator<Item = (u64, &'a str)>) -> Result<Vec<(u64, Token)>> {
    let is_in_word = |next: &char| !next.is_whitespace() && !"[\"(){},;=<>#".contains(*next);
    let mut tokens = Vec::new();
    for (number, line) in lines {
        let mut rest = line.chars().peekable();
        while let Some(first) = rest.next() {
            let token = match first {
                '#' => break,
                '[' => enclosed(&mut rest, ']').map(Token::Parameter),
                '"' => enclosed(&mut rest, '"').map(Token::Text),
                '<' | '>' => {
                    let second = rest.next_if(|&next| next == '=' || (first, next) == ('<', '>'));
                    Ok(Token::Mark([first].into_iter().chain(second).collect()))
                }
                _ if first.is_whitespace() => continue,
                _ if is_in_word(&first) => Ok(Token::Word(
                    [first].into_iter().chain(std::iter::from_fn(|| rest.next_if(is_in_word))).collect(),
                )),
                _ => Ok(Token::Mark(first.into())),
            };
            tokens.push((number, token.map_err(|error| error.at_line(number))?));
        }
    }
    Ok(tokens)
}

/// The text up to `end`. A backslash before that, or before another, stands for it.
fn enclosed(rest: &mut Peekable<Chars>, end: char) -> Result<String> {
    let mut text = String::new();
    while let Some(next) = rest.next() {
        match next {
            '\\' => text.push(rest.next_if(|&next| next == end || next == '\\').unwrap_or('\\')),
            _ if next == end => return Ok(text),
            _ => text.push(next),
        }
    }
    Err(Error::new(format!("a closing {end} is missing")).help("a name or a text ends on the line where it starts"))
}
