//! Text that a regular expression matches.

use regex_syntax::hir::{Class, Hir, HirKind};
use tieout_cover::chance::Chance;
use tieout_model::{Error, Result};

/// A class of more characters than this is one such as `.` or `\w`, of which only plain ones are drawn.
const WIDE: usize = 128;
/// The most characters that a pattern may need, and that are drawn for the repeats that it does not need.
const LONGEST: usize = 1 << 20;

/// A regular expression, made ready to draw from. It takes no notice of anchors and word boundaries.
#[derive(Debug, Clone)]
pub enum Pattern {
    Literal(String),
    /// One of some characters.
    Class(Vec<char>),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    /// The least and the most times.
    Repeat(Box<Pattern>, u32, Option<u32>),
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self> {
        let refusal = |why: &str| {
            Error::new(format!("no text can be drawn from the pattern: {why}"))
                .help("write it in single quotes, without look-around or back-references")
        };
        let hir = regex_syntax::parse(written).map_err(|error| {
            refusal(error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "))
        })?;
        match hir.properties().minimum_len() {
            None => Err(refusal("it matches nothing")),
            Some(LONGEST..) => Err(refusal("its shortest match is over 1 MB")),
            Some(_) => Ok(Self::of(&hir)),
        }
    }

    fn of(hir: &Hir) -> Self {
        let possible = |part: &&Hir| part.properties().minimum_len().is_some_and(|bytes| bytes < LONGEST);
        match hir.kind() {
            HirKind::Literal(literal) => Pattern::Literal(String::from_utf8_lossy(&literal.0).into_owned()),
            HirKind::Class(Class::Unicode(class)) => {
                Self::class(class.iter().flat_map(|range| range.start()..=range.end()))
            }
            HirKind::Class(Class::Bytes(class)) => {
                Self::class(class.iter().flat_map(|range| range.start()..=range.end()).map(char::from))
            }
            HirKind::Repetition(repeat)
                if possible(&&*repeat.sub) && repeat.sub.properties().maximum_len() != Some(0) =>
            {
                Pattern::Repeat(Box::new(Self::of(&repeat.sub)), repeat.min, repeat.max)
            }
            HirKind::Capture(group) => Self::of(&group.sub),
            HirKind::Concat(parts) => Pattern::Sequence(parts.iter().map(Self::of).collect()),
            HirKind::Alternation(parts) => Pattern::Choice(parts.iter().filter(possible).map(Self::of).collect()),
            HirKind::Empty | HirKind::Look(_) | HirKind::Repetition(_) => Pattern::Sequence(Vec::new()),
        }
    }

    fn class(all: impl Iterator<Item = char>) -> Self {
        let all: Vec<char> = all.take(4 * WIDE).collect();
        let likings: [&dyn Fn(char) -> bool; 5] = [
            &|it| all.len() <= WIDE && (it == ' ' || !it.is_whitespace() && !it.is_control()),
            &|it| it.is_ascii_lowercase() || it.is_ascii_digit(),
            &|it| it.is_ascii_graphic(),
            &|it| !it.is_control(),
            &|_| true,
        ];
        let mut liked = likings.iter().map(|likes| all.iter().copied().filter(|&it| likes(it)).collect::<Vec<_>>());
        liked.find(|liked| !liked.is_empty()).map_or(Pattern::Sequence(Vec::new()), Pattern::Class)
    }

    /// Appends a match, in which nothing repeats over `reach` times more than it must.
    pub fn write(&self, chance: &mut Chance, reach: u32, out: &mut String) {
        self.write_until(out.len() + LONGEST / 16 + reach as usize, chance, reach, out);
    }

    fn write_until(&self, enough: usize, chance: &mut Chance, reach: u32, out: &mut String) {
        match self {
            Pattern::Literal(text) => out.push_str(text),
            Pattern::Class(class) => out.push(*chance.pick(class)),
            Pattern::Sequence(parts) => parts.iter().for_each(|part| part.write_until(enough, chance, reach, out)),
            Pattern::Choice(parts) if parts.is_empty() => {}
            Pattern::Choice(parts) => chance.pick(parts).write_until(enough, chance, reach, out),
            &Pattern::Repeat(ref part, least, most) => {
                let spare = most.map_or(reach, |most| (most - least).min(reach.max(64)));
                let times = u64::from(least) + if spare > 0 { chance.below(u64::from(spare) + 1) } else { 0 };
                if let Pattern::Class(class) = &**part {
                    return (0..times).for_each(|_| out.push(*chance.pick(class)));
                }
                for time in 0..times.min(LONGEST as u64) {
                    if time >= least.into() && out.len() > enough {
                        break;
                    }
                    part.write_until(enough, chance, reach, out);
                }
            }
        }
    }

    /// The characters that may stand at each place, if all its matches have one length and no choice but of those.
    pub fn places(&self) -> Option<Vec<Vec<char>>> {
        match self {
            Pattern::Literal(text) => Some(text.chars().map(|only| vec![only]).collect()),
            Pattern::Class(class) => Some(vec![class.clone()]),
            Pattern::Sequence(parts) => Some(parts.iter().map(Self::places).collect::<Option<Vec<_>>>()?.concat()),
            Pattern::Repeat(part, least @ ..=256, most) if *most == Some(*least) => {
                Some(vec![part.places().filter(|places| places.len() <= 256)?; *least as usize].concat())
            }
            _ => None,
        }
    }
}
