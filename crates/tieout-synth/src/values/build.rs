//! From a column's limits and hints to the source of its values.

use std::sync::Arc;

use tieout_cover::chance::{Weighted, salted};
use tieout_model::rules::{Distribution, Drawing, Fake, TextFormat};
use tieout_model::words::count;
use tieout_model::{Error, Result};
use tieout_values::text::plain_number;

use super::pattern::Pattern;
use super::text::{Text, Writer, whole};
use super::{Form, Kind, Limits, Source, Spread, Style, fake, share};

/// The most elements of a list, and characters of a text.
pub const LONGEST_LIST: i64 = 10_000;
const LONGEST_TEXT: i64 = 1_000_000;

/// A column that values are wanted for.
pub struct Subject<'a> {
    pub kind: Kind,
    /// The words of its path, in small letters.
    pub words: &'a [String],
    pub seed: u64,
    pub hints: &'a Drawing,
}

fn contradiction() -> Error {
    Error::new("no value keeps all its rules")
        .help("see that `min` is not above `max`, and that `in` fits the other rules")
}

impl Subject<'_> {
    pub fn source(&self, limits: &Limits) -> Result<Source> {
        let (kind, hints) = (self.kind, self.hints);
        let patterns = limits.patterns.iter().map(|it| (it, true)).chain(limits.avoided.iter().map(|it| (it, false)));
        let tests = patterns.map(|(pattern, wanted)| Ok((whole(pattern)?, wanted))).collect::<Result<_>>()?;
        let person = salted(self.seed, &fake::owner(self.words));
        let mut text = Text { writer: Writer::Words, person, lengths: limits.lengths, tests };
        if limits.members.is_some() || !hints.weights.is_empty() || kind == Kind::Boolean {
            return self.members(limits, &text);
        }
        let counts = matches!(kind, Kind::Integer | Kind::Number(_));
        if kind.is_ordered() && hints.pattern.is_none() && (limits.patterns.is_empty() || !counts) {
            let mut ends = limits.ends(kind)?;
            if kind == Kind::Integer && limits.has_lengths() {
                let [least, most] = limits.lengths.map(|digits| 10i128.pow(digits.min(20) as u32));
                let least = (limits.lengths[0] > 1).then_some(least / 10);
                ends = [ends[0].max(least), Some(ends[1].map_or(most - 1, |end| end.min(most - 1)))];
            }
            return self.ticks(Form::Ticks(kind), kind, ends, kind.range(), kind.usual());
        }
        if let Some(style) = self.style(limits) {
            let kind = style.kind;
            return self.ticks(
                Form::Stamps(style),
                kind,
                limits.ends(kind).unwrap_or_default(),
                kind.range(),
                kind.usual(),
            );
        }
        self.choose_writer(limits, &mut text)?;
        let is_cut = matches!(text.writer, Writer::Words);
        // An empty text is NULL in most files, so it is drawn only where it is asked for.
        let lengths = [limits.lengths[0].max(1).min(limits.lengths[1]), limits.lengths[1]];
        let source = self.lengths(Form::Text(Arc::new(text), kind), lengths, LONGEST_TEXT, [5, 24])?;
        Ok(if is_cut { source } else { Source::even(source.form, [0, 0]) })
    }

    /// The source of the lengths of a list.
    pub fn list(&self, limits: &Limits) -> Result<Source> {
        let least = limits.lengths[0].min(LONGEST_LIST as u64) as i64;
        self.lengths(Form::Ticks(Kind::Integer), limits.lengths, LONGEST_LIST, [least, least + 4])
    }

    fn lengths(&self, form: Form, [least, most]: [u64; 2], longest: i64, usual: [i64; 2]) -> Result<Source> {
        if least > longest as u64 {
            return Err(Error::new(format!("a length is at most {}", count(longest as u64))).help("lower `min_length`"));
        }
        // A bound on a length is mostly far from what is usual.
        let mut source =
            self.ticks(form, Kind::Integer, [None, None], [least as i64, most.min(longest as u64) as i64], usual)?;
        source.allowed[1] = source.allowed[1].min(longest);
        Ok(source)
    }

    fn style(&self, limits: &Limits) -> Option<Style> {
        let hinted = self.hints.between.iter().flatten().chain(self.hints.quantiles.iter().map(|point| &point.1));
        let example = match limits.format {
            Some(TextFormat::Date) => "2020-01-01",
            Some(TextFormat::Timestamp) => "2020-01-01T00:00:00Z",
            Some(TextFormat::Time) => "00:00:00",
            _ => "",
        };
        let style = hinted.map(|value| &**value).take(1).chain([example]).find_map(Style::of);
        style.filter(|_| self.kind == Kind::Text && self.hints.pattern.is_none() && self.hints.fake.is_none())
    }

    fn choose_writer(&self, limits: &Limits, text: &mut Text) -> Result<()> {
        let of_format = limits.format.and_then(fake::of_format).or((self.kind == Kind::Uuid).then_some(Fake::Uuid));
        let guesses = if of_format.is_some() { of_format.as_slice() } else { fake::of_words(self.words) };
        let is_likely =
            |fake: &&Fake| self.kind.is_text() && Text { writer: Writer::Fake(**fake), ..text.clone() }.is_likely();
        let base64 = (limits.format == Some(TextFormat::Base64)).then_some("([A-Za-z0-9+/]{4})+");
        text.writer = match (&self.hints.pattern, self.hints.fake, limits.patterns.last()) {
            (Some(pattern), ..) => Writer::Pattern(Pattern::new(pattern)?),
            (_, Some(fake), rule) if rule.is_none() || is_likely(&&fake) => Writer::Fake(fake),
            _ if base64.is_none()
                && let Some(&fake) = guesses.iter().find(is_likely) =>
            {
                Writer::Fake(fake)
            }
            (_, _, Some(pattern)) => {
                let writer = Pattern::new(pattern)?;
                // What is drawn from a pattern matches it, unless it looks around.
                if regex_syntax::parse(pattern).is_ok_and(|hir| hir.properties().look_set().len() <= anchors(pattern)) {
                    text.tests.remove(limits.patterns.len() - 1);
                }
                Writer::Pattern(writer)
            }
            _ if let Some(pattern) = base64 => Writer::Pattern(Pattern::new(pattern)?),
            _ if let Some(fake) = of_format => Writer::Fake(fake),
            _ if self.kind == Kind::Json => Writer::Document,
            _ => Writer::Words,
        };
        Ok(())
    }

    /// One of the values that are listed, or that have weights.
    fn members(&self, limits: &Limits, text: &Text) -> Result<Source> {
        let (kind, weights) = (self.kind, &self.hints.weights);
        let [least, most] = if kind.is_ordered() { limits.ends(kind)? } else { [None, None] };
        let [listed, excluded] =
            [limits.members.as_deref(), Some(&limits.excluded[..])].map(|it| it.map(foldhash::HashSet::from_iter));
        let fits = |value: &String| {
            let in_range =
                |ticks: i64| least.is_none_or(|it| it <= ticks.into()) && most.is_none_or(|it| it >= ticks.into());
            let is_listed =
                listed.as_ref().is_none_or(|it| it.contains(value)) && excluded.iter().all(|it| !it.contains(value));
            is_listed && kind.holds(value) && text.fits(value) && kind.exactly(value).is_none_or(in_range)
        };
        let mut weighted = Vec::new();
        for (value, weight) in weights.iter() {
            let weight =
                plain_number(weight.trim_end_matches('%')).map(|it| it.to_f64()).filter(|it| (0.0..1e300).contains(it));
            let weight = weight.ok_or_else(|| {
                Error::new("a weight is a number from 0 up").help("write them like {open: 9, closed: 1}")
            })?;
            weighted.extend((fits(value) && weight > 0.0).then_some((value.as_str(), weight)));
        }
        if !weights.is_empty() {
            let (values, weights): (Vec<&str>, Vec<f64>) = weighted.into_iter().unzip();
            let none = || Error::new("no value with a weight keeps its rules").help("write each value as `in` has it");
            let spread = Spread::Weighted(Arc::new(Weighted::new(&weights)));
            return Ok(Source { spread, ..Source::of(kind.members(values).ok_or_else(none)?) });
        }
        let both = ["false", "true"].map(String::from);
        let values = limits.members.as_deref().unwrap_or(&both).iter().filter(|value| fits(value));
        Ok(self.skewed(Source::of(kind.members(values.map(String::as_str)).ok_or_else(contradiction)?)))
    }

    /// A source of members, in which the first come more often if the hints say so.
    pub fn skewed(&self, source: Source) -> Source {
        let (range, count) = (source.usual, source.usual[1] as f64);
        let spread = match self.hints.distribution {
            Some(Distribution::Zipf | Distribution::Lognormal) => Spread::zipf(range),
            Some(Distribution::Exponential) => Spread::exponential(-0.5, count / 4.0, range),
            Some(Distribution::Normal) => Spread::bell(|deviations| count / 2.0 + deviations * count / 6.0, range),
            _ => None,
        };
        Source { spread: spread.unwrap_or(source.spread), ..source }
    }

    /// Ticks between the `ends` that rules give, within what the column can `hold`. Hints come before what is `usual`.
    fn ticks(
        &self,
        form: Form,
        kind: Kind,
        ends: [Option<i128>; 2],
        hold: [i64; 2],
        usual: [i64; 2],
    ) -> Result<Source> {
        let (hints, hold, usual) = (self.hints, hold.map(i128::from), usual.map(i128::from));
        let allowed = [ends[0].map_or(hold[0], |it| it.max(hold[0])), ends[1].map_or(hold[1], |it| it.min(hold[1]))];
        if allowed[0] > allowed[1] {
            return Err(contradiction());
        }
        let read = |value: &str| {
            let wrong = || {
                Error::new(format!("`{value}` is not of the column's type"))
                    .help("for a list or for text, give a length")
            };
            kind.around(value).ok_or_else(wrong)
        };
        let mut points =
            hints.quantiles.iter().map(|(at, value)| Ok((share(at)?, read(value)?[0]))).collect::<Result<Vec<_>>>()?;
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        if !points.is_sorted_by_key(|point| point.1) {
            return Err(
                Error::new("a quantile is less than one before it").help("write them like {0%: 1, 50%: 20, 100%: 900}")
            );
        }
        let between = hints
            .between
            .as_ref()
            .map(|[least, most]| Ok::<_, Error>([read(least)?[1], read(most)?[0]]))
            .transpose()?;
        let at = |share: f64| points.iter().find(|point| point.0 == share).map(|point| point.1);
        let given = [0, 1].map(|side| between.map(|it| it[side]).or(at(side as f64)).or(ends[side]));
        let span = usual[1] - usual[0];
        let wanted = match given {
            [Some(least), Some(most)] => [least, most],
            [Some(least), None] => [least, if least < usual[1] - span / 10 { usual[1] } else { least + span }],
            [None, Some(most)] => [
                if most > usual[0] + span / 10 || (usual[0]..=most).contains(&0) { usual[0] } else { most - span },
                most,
            ],
            [None, None] if allowed[0] > usual[1] => [allowed[0], allowed[0] + span],
            [None, None] => [usual[0].min(allowed[1]), usual[1]],
        };
        let outside = || {
            Error::new("`generate` asks for values that the rules do not allow").help("bring it within `min` and `max`")
        };
        let range = [wanted[0].max(allowed[0]), wanted[1].min(allowed[1])];
        if range[0] > range[1] {
            return Err(outside());
        }
        // A curve is cut only where that was asked for.
        let cut = [0, 1].map(|side| if given[side].is_some() { range[side] } else { allowed[side] } as i64);
        let (range, allowed) = (range.map(|it| it as i64), allowed.map(|it| it as i64));
        let mean = hints.mean.as_deref().map(|mean| match kind.distance(mean).filter(|_| kind.nanos().is_none()) {
            Some(mean) => Ok(mean),
            None => read(mean).map(|around| around[0] as f64),
        });
        let spread = match points.is_empty() {
            true => self.curve(kind, mean.transpose()?, range, cut)?,
            false => through(points, range, cut),
        };
        Ok(Source { spread: spread.ok_or_else(outside)?, form, usual: range, allowed })
    }

    fn curve(&self, kind: Kind, mean: Option<f64>, range: [i64; 2], cut: [i64; 2]) -> Result<Option<Spread>> {
        let deviation = self.hints.deviation.as_deref().map(|written| {
            let wrong = || {
                Error::new(format!("`{written}` is not a deviation")).help("write it like 12.5, or for time like 30d")
            };
            kind.distance(written).filter(|&ticks| ticks > 0.0).ok_or_else(wrong)
        });
        let (deviation, [least, most]) = (deviation.transpose()?, range.map(|it| it as f64));
        let distribution = self.hints.distribution.or(mean.or(deviation).map(|_| Distribution::Normal));
        let cut = if mean.is_some() { cut } else { range };
        Ok(match distribution {
            _ if cut[0] == cut[1] => Some(Spread::even(cut)),
            Some(Distribution::Normal) => {
                let centre = mean.unwrap_or((least + most) / 2.0);
                let is_open = cut != range && kind.nanos().is_none() && centre != 0.0;
                let deviation = deviation.unwrap_or(if is_open { centre.abs() / 4.0 } else { (most - least) / 6.0 });
                Spread::bell(|deviations| centre + deviations * deviation, cut)
            }
            Some(Distribution::Lognormal) => {
                let mean = mean.unwrap_or(least.max(0.0) + (most - least.max(0.0)) / 10.0);
                let variance = (deviation.unwrap_or(mean) / mean).powi(2).ln_1p();
                let value = |deviations: f64| mean * (deviations * variance.sqrt() - variance / 2.0).exp();
                Spread::bell(value, cut).filter(|_| mean > 0.0)
            }
            Some(Distribution::Exponential) => {
                Spread::exponential(least, mean.map_or((most - least) / 5.0, |mean| mean - least), cut)
            }
            Some(Distribution::Zipf) => Spread::zipf(range),
            _ => Some(Spread::even(range)),
        })
    }
}

/// How many of `^` at its start and `$` at its end a pattern has.
fn anchors(pattern: &str) -> usize {
    usize::from(pattern.starts_with('^')) + usize::from(pattern.ends_with('$'))
}

/// A spread through quantiles. Where they do not reach an end, it is that of `range`.
fn through(mut points: Vec<(f64, i128)>, range: [i64; 2], cut: [i64; 2]) -> Option<Spread> {
    let (first, last) = (points[0].1, points[points.len() - 1].1);
    points.insert(0, (0.0, first.min(range[0].into())));
    points.push((1.0, last.max(range[1].into())));
    let piece = |pair: &[(f64, i128)]| {
        let start = if pair[0].0 == 0.0 { pair[0].1 } else { pair[1].1.min(pair[0].1 + 1) };
        [start as f64, pair[1].1 as f64 + 1.0, pair[1].0 - pair[0].0]
    };
    Spread::of_pieces(points.windows(2).map(piece), cut)
}
