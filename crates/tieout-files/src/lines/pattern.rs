//! Logs and other free text, taken apart by a pattern that covers the whole line.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use regex_automata::meta::{Cache, Regex};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::{Hir, Look};
use tieout_base::words::counted;
use tieout_base::{Error, ReadOptions, Result, Unmatched};
use tieout_dataset::{Batch, Context, Dataset, Positions, ScanRequest, next_batch};
use tieout_values::column::undeclared;

use super::backtrack::{Program, Retry, Slot};
use super::grok::{self, Column};
use super::text::Text;
use super::{Fate, Grammar, Line, LineFile, Span};
use crate::source::Source;

/// The column of the lines that are kept though they do not match.
const UNMATCHED: &str = "_unmatched";
const WHOLE: &str = "it must cover the whole line, so end it with .* to pass over the rest";

struct Pattern {
    text: String,
    tree: Hir,
    columns: Vec<Column>,
    /// Two for each group, up to the last that is a column.
    slots: usize,
    unmatched: Unmatched,
    quick: Option<Program>,
    /// The matcher for any line, in linear time. A large pattern takes long to compile, and most files never need it.
    general: OnceLock<Result<Regex>>,
}

#[derive(Default)]
struct Scratch {
    slots: Vec<Slot>,
    retries: Vec<Retry>,
    cache: Option<Cache>,
}

/// Opens a file by the pattern in `options`.
pub fn open(source: Source, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
    let written = options.pattern.as_deref().ok_or_else(|| {
        Error::new("a log needs a pattern").help(
            "give one, as in --read 'pattern=%{LOGLEVEL:level} %{GREEDYDATA:message}'; for delimited text say --read \
             format=csv",
        )
    })?;
    let pattern = Pattern::new(written, options.unmatched)?;
    let found = || pattern.columns.iter().map(|column| column.name.clone()).collect();
    let mut names: Vec<String> = options.names.clone().unwrap_or_else(found);
    if names.len() != pattern.columns.len() {
        let (given, columns) = (counted(names.len() as u64, "name"), counted(pattern.columns.len() as u64, "column"));
        return Err(Error::new(format!("there are {given} for a pattern of {columns}")).help("name each column once"));
    }
    names.extend((options.unmatched == Unmatched::Keep).then(|| UNMATCHED.to_owned()));
    let mut text = Text::open(source, "log", options, context)?;
    text.take_header(&pattern, &mut names, options)?;
    text.input.read.insert("pattern".to_owned(), written.to_owned());
    let mut file = LineFile::new(text, pattern, names.into_iter().map(undeclared).collect(), options);
    if options.unmatched == Unmatched::Skip {
        let note = count_unmatched(&file, context)?;
        file.input.notes.extend(note);
    }
    Ok(Arc::new(file))
}

/// Says how many lines will be skipped. They are counted first, so that the report has them whatever is read later.
fn count_unmatched(file: &LineFile<Pattern>, context: &Context) -> Result<Option<String>> {
    let [matched, unmatched, first] = [0, 0, u64::MAX].map(AtomicU64::new);
    let scan = file.body.scan(ScanRequest::new([], context), |runs, _| {
        let (mut scratch, mut counts) = (Scratch::default(), [0, 0]);
        for run in &runs {
            file.each_line(run, |number, line| {
                if file.grammar.matches(line.text, &mut scratch)? {
                    counts[0] += 1;
                } else if !line.text.trim_ascii().is_empty() {
                    counts[1] += 1;
                    first.fetch_min(number, Relaxed);
                }
                Ok(())
            })?;
        }
        matched.fetch_add(counts[0], Relaxed);
        unmatched.fetch_add(counts[1], Relaxed);
        Ok(Batch::new(Vec::new(), Positions::Run(0..0)))
    });
    let read =
        |_| std::iter::from_fn(|| scan.next_part()).find_map(|mut part| next_batch(&mut part, file, context).err());
    if let Some(error) =
        context.on_threads(context.threads, read)?.into_iter().flatten().min_by_key(|it| it.detail().line)
    {
        return Err(error);
    }
    match [&matched, &unmatched, &first].map(|count| count.load(Relaxed)) {
        [_, 0, _] => Ok(None),
        [0, _, first] => Err(Error::new("no line matches the pattern").at_line(first).help(WHOLE)),
        [_, lines, first] => {
            Ok(Some(format!("skipped {} that the pattern does not match, from line {first}", counted(lines, "line"))))
        }
    }
}

impl Pattern {
    fn new(text: &str, unmatched: Unmatched) -> Result<Self> {
        let (tree, columns) = grok::parse(text)?;
        let quick = Program::of(&tree);
        let tree = Hir::concat(vec![Hir::look(Look::Start), tree, Hir::look(Look::End)]);
        let slots = columns.iter().flat_map(|column| &column.groups).max().map_or(0, |last| 2 * last + 2);
        Ok(Self { text: text.to_owned(), tree, columns, slots, unmatched, quick, general: OnceLock::new() })
    }

    /// Whether `line` matches, if need be without the spaces at its end. If so, the slots say where each group stands.
    #[inline]
    fn matches(&self, line: &str, scratch: &mut Scratch) -> Result<bool> {
        let trimmed = line.trim_ascii_end();
        Ok(self.covers(line, scratch)? || (trimmed.len() < line.len() && self.covers(trimmed, scratch)?))
    }

    #[inline]
    fn covers(&self, line: &str, scratch: &mut Scratch) -> Result<bool> {
        scratch.slots.clear();
        scratch.slots.resize(self.slots, None);
        match self.quick.as_ref().and_then(|quick| quick.run(line, &mut scratch.slots, &mut scratch.retries)) {
            Some(matched) => Ok(matched),
            None => self.covers_slowly(line, scratch),
        }
    }

    fn covers_slowly(&self, line: &str, scratch: &mut Scratch) -> Result<bool> {
        let compile = || {
            let built =
                Regex::builder().configure(Regex::config().nfa_size_limit(Some(64 << 20))).build_from_hir(&self.tree);
            built.map_err(|_| Error::new("the pattern is too large").help("make it simpler"))
        };
        let regex = self.general.get_or_init(compile).as_ref().map_err(Error::clone)?;
        let cache = scratch.cache.get_or_insert_with(|| regex.create_cache());
        scratch.slots.fill(None);
        Ok(regex.search_slots_with(cache, &Input::new(line).anchored(Anchored::Yes), &mut scratch.slots).is_some())
    }
}

impl Grammar for Pattern {
    type Scratch = Scratch;

    #[inline]
    fn split(&self, line: &Line, scratch: &mut Scratch, spans: &mut [Span]) -> Result<Fate> {
        if self.matches(line.text, scratch)? {
            let offset = |slot: usize| scratch.slots[slot].map(|offset: NonMaxUsize| offset.get() as u32);
            for (span, column) in spans.iter_mut().zip(&self.columns) {
                let found = column.groups.iter().find_map(|&group| Some(offset(2 * group)?..offset(2 * group + 1)?));
                *span = found.unwrap_or(0..0);
            }
            return Ok(Fate::Row);
        }
        match self.unmatched {
            _ if line.text.trim_ascii().is_empty() => Ok(Fate::Skipped),
            Unmatched::Skip => Ok(Fate::Skipped),
            Unmatched::Keep => {
                spans[self.columns.len()] = 0..line.text.len() as u32;
                Ok(Fate::Row)
            }
            _ => Err(Error::new("the line does not match the pattern")
                .help(format!("{WHOLE}; --read unmatched=keep makes such lines rows, and unmatched=skip counts them"))),
        }
    }

    #[inline]
    fn value<'a>(&self, _: usize, raw: &'a [u8], _: &'a mut Vec<u8>) -> &'a [u8] {
        raw
    }

    fn dialect(&self) -> String {
        format!("{:?} {}", self.unmatched, self.text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_pattern() -> impl Strategy<Value = String> {
        let atoms = ["a", "b", "ab", " ", ".", "[ab]", "[^a]", r"\w", r"\b", r"\B", "$", "^", "é", "(?i:A)", ""];
        prop::sample::select(atoms.to_vec()).prop_map(str::to_owned).prop_recursive(4, 24, 4, |part| {
            let times = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}"];
            prop_oneof![
                prop::collection::vec(part.clone(), 2..5).prop_map(|parts| parts.concat()),
                prop::collection::vec(part.clone(), 2..4).prop_map(|parts| format!("(?:{})", parts.join("|"))),
                (part.clone(), prop::sample::select(times.to_vec())).prop_map(|(it, times)| format!("(?:{it}){times}")),
                part.prop_map(|part| format!("({part})")),
            ]
        })
    }

    proptest! {
        #[test]
        fn the_quick_matcher_agrees_with_the_library(
            parts in [any_pattern(), any_pattern()],
            lines in prop::collection::vec("[ab A]{0,7}", 40),
        ) {
            if let Ok(pattern) = Pattern::new(&format!("({})({})(.*)", parts[0], parts[1]), Unmatched::Error) {
                let (mut quick, mut slow) = (Scratch::default(), Scratch::default());
                for line in &lines {
                    let matched = pattern.covers(line, &mut quick).unwrap();
                    slow.slots.clone_from(&quick.slots);
                    prop_assert_eq!(matched, pattern.covers_slowly(line, &mut slow).unwrap(), "{:?}", line);
                    prop_assert!(!matched || quick.slots[2..] == slow.slots[2..], "{line:?}");
                }
            }
        }
    }

    #[test]
    fn nearly_all_standard_patterns_compile() {
        let fails = |name: &&str| Pattern::new(&format!("%{{{name}:all}}"), Unmatched::Error).is_err();
        let failed: Vec<&str> = ::grok::patterns().iter().map(|pattern| pattern.0).filter(fails).collect();
        let refused = "IPTABLES IPTABLES4_FRAG IPTABLES4_PART MONGO_QUERY MONGO_SLOWQUERY RAILS3 RPROCESSING RUUID SFW2 \
                       SHOREWALL SYSLOGPAMSESSION";
        assert_eq!(failed.join(" "), refused);
    }
}
