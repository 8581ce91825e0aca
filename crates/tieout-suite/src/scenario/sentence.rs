//! Sentences as words, and the patterns that they are held against.
//!
//! In a pattern, `""` is a text in quotes, `N` is a number or an amount, and `a|b` is either word.

use super::Values;
use crate::tree::literal;

#[derive(Debug, Clone, PartialEq)]
pub enum Token {
    Word(String),
    Quoted(String),
}

/// The words of a sentence, without commas or a last colon or full stop.
pub fn tokens(text: &str, values: &Values) -> Vec<Token> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim().trim_end_matches([':', '.']));
    while !rest.is_empty() {
        let (words, quoted) = rest.split_at(rest.find(['"', '“']).unwrap_or(rest.len()));
        let words = values.filled(words);
        let words = words.split_whitespace().map(|word| word.trim_end_matches(',')).filter(|word| !word.is_empty());
        tokens.extend(words.map(|word| Token::Word(word.to_owned())));
        let Some(inside) = quoted.strip_prefix(['"', '“']) else { break };
        let end = if quoted.starts_with('"') { '"' } else { '”' };
        let Some((at, _)) = inside.match_indices(end).find(|(at, _)| !inside[..*at].ends_with('\\')) else {
            tokens.push(Token::Word(quoted.to_owned()));
            break;
        };
        tokens.push(Token::Quoted(values.as_variables(&inside[..at].replace("\\\"", "\""))));
        rest = &inside[at + end.len_utf8()..];
    }
    tokens
}

/// The values in `tokens` if they start as `pattern` does, and the tokens that are left.
pub fn starts<'t>(pattern: &str, mut tokens: &'t [Token]) -> Option<(Vec<String>, &'t [Token])> {
    let mut values = Vec::new();
    for wanted in pattern.split(' ') {
        let (token, rest) = tokens.split_first()?;
        match (wanted, token) {
            ("\"\"" | "N", Token::Quoted(text)) => values.push(text.clone()),
            ("N", Token::Word(word))
                if word
                    .trim_start_matches(['-', '+', '.'])
                    .starts_with(|first: char| first.is_ascii_digit() || first == '$') =>
            {
                values.push(amount(word)?);
            }
            (_, Token::Word(word)) if wanted != "N" && wanted.split('|').any(|own| own.eq_ignore_ascii_case(word)) => {}
            _ => return None,
        }
        tokens = rest;
    }
    Some((values, tokens))
}

/// A number without the commas between its thousands. Any other comma could be a decimal one.
fn amount(word: &str) -> Option<String> {
    let groups = word.split('.').next().unwrap_or_default().split(',').skip(1);
    let is_grouped =
        groups.into_iter().all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()));
    is_grouped.then(|| if word.starts_with("${") { word.to_owned() } else { literal(&word.replace(',', "")) })
}

/// A pattern or a sentence with only its first choices, and without its values, for telling how alike two are.
pub fn outline(tokens: &[Token]) -> String {
    let word = |token: &Token| match token {
        Token::Word(word) if !word.starts_with(|first: char| first.is_ascii_digit()) => word.to_lowercase(),
        Token::Word(_) => "n".to_owned(),
        Token::Quoted(_) => "\"\"".to_owned(),
    };
    tokens.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// A pattern as the docs give it.
pub fn shown(pattern: &str) -> String {
    let words = pattern.split(' ').map(|word| word.split('|').next().unwrap_or_default());
    words.collect::<Vec<_>>().join(" ").replace("\"\"", "\"...\"")
}
