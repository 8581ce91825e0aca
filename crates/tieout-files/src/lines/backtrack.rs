//! A quick matcher for the usual line of a log: ASCII, under a pattern that seldom has to go back.
//!
//! The regex library finds groups one byte and one state at a time. This takes a run of characters in one step, and
//! tries only the choices that the next byte allows. It gives up on whatever takes long, which the library then matches.

use regex_automata::util::look::LookMatcher;
use regex_automata::util::primitives::NonMaxUsize;
use regex_syntax::hir::{Class, Hir, HirKind, Look, Repetition};

const MAX_STEPS: usize = 20_000;
const MAX_LINE: usize = 1 << 16;
/// The work that one byte of a line may cost.
const FUEL_PER_BYTE: usize = 32;
/// Stands for the end of the line where a byte is expected. It is not ASCII.
const END: u8 = 0xff;

/// Where a group starts or ends.
pub type Slot = Option<NonMaxUsize>;

#[derive(Clone, Copy, Default, PartialEq)]
struct Bytes([u64; 4]);

impl Bytes {
    fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    #[inline(always)]
    fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn meets(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(word, other)| word & other != 0)
    }
}

enum Step {
    Byte(u8),
    Run(Run),
    /// Goes to the first step, and failing that to the second.
    Fork(usize, usize),
    Jump(usize),
    Save(usize),
    /// A place that is, or is not, the edge of a word.
    Edge(bool),
    Start,
    End,
    Match,
}

/// So many bytes of a class.
struct Run {
    class: Box<[bool; 256]>,
    least: usize,
    most: usize,
    greedy: bool,
    /// Whether what follows could start with a byte of the class.
    may_yield: bool,
}

impl Run {
    fn bytes(&self) -> Bytes {
        Bytes::of((0..128).filter(|&byte| self.class[usize::from(byte)]))
    }
}

/// What to try when the way that was taken fails.
pub enum Retry {
    Step {
        step: usize,
        at: usize,
    },
    /// The run at `step` may end at `at`, or at any place from there to `bound`.
    Run {
        step: usize,
        at: usize,
        bound: usize,
    },
    Restore(usize, Slot),
}

pub struct Program {
    steps: Vec<Step>,
    /// For each step, the bytes with which the rest of a match can start there.
    firsts: Vec<Bytes>,
}

impl Program {
    /// A program that matches whole lines, unless `tree` is of a rare kind.
    pub fn of(tree: &Hir) -> Option<Self> {
        let mut program = Self { steps: Vec::new(), firsts: Vec::new() };
        program.add(tree)?;
        program.steps.push(Step::Match);
        program.find_firsts();
        Some(program)
    }

    fn push(&mut self, step: Step) -> Option<usize> {
        self.steps.push(step);
        (self.steps.len() < MAX_STEPS).then(|| self.steps.len() - 1)
    }

    fn add(&mut self, tree: &Hir) -> Option<()> {
        match tree.kind() {
            HirKind::Empty => {}
            HirKind::Literal(text) => {
                // Any byte that is not ASCII will do for a character that no line here has.
                text.0.iter().try_for_each(|&byte| self.push(Step::Byte(byte.min(0x80))).map(drop))?;
            }
            HirKind::Class(_) => self.add_run(class_of(tree)?, 1, 1, true)?,
            HirKind::Look(look) => {
                _ = self.push(match look {
                    Look::Start => Step::Start,
                    Look::End => Step::End,
                    Look::WordAscii | Look::WordUnicode => Step::Edge(true),
                    Look::WordAsciiNegate | Look::WordUnicodeNegate => Step::Edge(false),
                    _ => return None,
                })?
            }
            HirKind::Capture(group) => {
                self.push(Step::Save(2 * group.index as usize))?;
                self.add(&group.sub)?;
                self.push(Step::Save(2 * group.index as usize + 1))?;
            }
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            HirKind::Alternation(choices) => {
                let ((last, others), mut jumps) = (choices.split_last()?, Vec::new());
                for choice in others {
                    let fork = self.push(Step::Match)?;
                    self.add(choice)?;
                    jumps.push(self.push(Step::Match)?);
                    self.steps[fork] = Step::Fork(fork + 1, self.steps.len());
                }
                self.add(last)?;
                jumps.into_iter().for_each(|jump| self.steps[jump] = Step::Jump(self.steps.len()));
            }
            HirKind::Repetition(times) => self.add_repetition(times)?,
        }
        Some(())
    }

    fn add_run(&mut self, class: Box<[bool; 256]>, least: usize, most: usize, greedy: bool) -> Option<()> {
        self.push(Step::Run(Run { class, least, most, greedy, may_yield: true })).map(drop)
    }

    fn add_repetition(&mut self, Repetition { min, max, greedy, sub }: &Repetition) -> Option<()> {
        if let Some(class) = class_of(sub) {
            return self.add_run(class, *min as usize, max.map_or(MAX_LINE, |most| most as usize), *greedy);
        }
        // Matchers disagree about repeating what can be empty.
        if *max != Some(1) && sub.properties().minimum_len().unwrap_or(0) == 0 {
            return None;
        }
        (0..*min).try_for_each(|_| self.add(sub))?;
        let mut forks = Vec::new();
        for _ in 0..max.map_or(1, |most| most - min) {
            forks.push(self.push(Step::Match)?);
            self.add(sub)?;
        }
        if max.is_none() {
            self.push(Step::Jump(forks[0]))?;
        }
        let after = self.steps.len();
        for fork in forks {
            self.steps[fork] = if *greedy { Step::Fork(fork + 1, after) } else { Step::Fork(after, fork + 1) };
        }
        Some(())
    }

    fn find_firsts(&mut self) {
        let (mut firsts, mut grown) = (vec![Bytes::default(); self.steps.len()], true);
        while std::mem::take(&mut grown) {
            for (index, step) in self.steps.iter().enumerate().rev() {
                let first = match step {
                    &Step::Byte(byte) => Bytes::of([byte]),
                    Step::Run(run) if run.least > 0 => run.bytes(),
                    Step::Run(run) => run.bytes().or(firsts[index + 1]),
                    &Step::Fork(one, other) => firsts[one].or(firsts[other]),
                    &Step::Jump(to) => firsts[to],
                    Step::Save(_) | Step::Edge(_) | Step::Start => firsts[index + 1],
                    Step::End | Step::Match => Bytes::of([END]),
                };
                grown |= std::mem::replace(&mut firsts[index], first) != first;
            }
        }
        for (step, next) in self.steps.iter_mut().zip(&firsts[1..]) {
            if let Step::Run(run) = step {
                run.may_yield = run.least != run.most && run.bytes().meets(*next);
            }
        }
        self.firsts = firsts;
    }

    /// Whether the whole of `line` matches, or `None` if that is for the library to say. Groups are saved in `slots`.
    pub fn run(&self, line: &str, slots: &mut [Slot], retries: &mut Vec<Retry>) -> Option<bool> {
        let line = Some(line.as_bytes()).filter(|line| line.len() < MAX_LINE && line.is_ascii())?;
        let peek = |at: usize| line.get(at).copied().unwrap_or(END);
        let (mut step, mut at, mut fuel) = (0, 0, (line.len() + 64) * FUEL_PER_BYTE);
        retries.clear();
        loop {
            let goes_on = match &self.steps[step] {
                &Step::Byte(byte) => {
                    at += 1;
                    peek(at - 1) == byte
                }
                Step::Run(run) => {
                    let (from, limit) = (at, line.len().min(at + run.most));
                    let lazy = !run.greedy && run.may_yield;
                    let reach = if lazy { limit.min(at + run.least) } else { limit };
                    at += line[at..reach].iter().take_while(|&&byte| run.class[usize::from(byte)]).count();
                    fuel = fuel.checked_sub(at - from)?;
                    if at - from >= run.least && run.may_yield {
                        retries.push(Retry::Run { step, at, bound: if lazy { limit } else { from + run.least } });
                    }
                    at - from >= run.least && !run.may_yield
                }
                &Step::Fork(one, other) => {
                    let [first, second] = [one, other].map(|step| self.firsts[step].has(peek(at)));
                    if first && second {
                        retries.push(Retry::Step { step: other, at });
                    }
                    step = if first { one } else { other } - 1;
                    first || second
                }
                &Step::Jump(to) => {
                    step = to;
                    continue;
                }
                &Step::Save(slot) => {
                    if let Some(saved) = slots.get_mut(slot) {
                        retries.push(Retry::Restore(slot, std::mem::replace(saved, NonMaxUsize::new(at))));
                    }
                    true
                }
                &Step::Edge(wanted) => LookMatcher::new().is_word_ascii(line, at) == wanted,
                Step::Start => at == 0,
                Step::End => at == line.len(),
                Step::Match if at == line.len() => return Some(true),
                Step::Match => false,
            };
            fuel = fuel.checked_sub(1)?;
            step += 1;
            if !goes_on {
                let Some(next) = self.retry(line, slots, retries, &mut fuel) else { return Some(false) };
                (step, at) = next;
            }
        }
    }

    /// The step and the place of the next way that is worth trying.
    #[inline(always)]
    fn retry(
        &self,
        line: &[u8],
        slots: &mut [Slot],
        retries: &mut Vec<Retry>,
        fuel: &mut usize,
    ) -> Option<(usize, usize)> {
        loop {
            match retries.pop()? {
                Retry::Step { step, at } => return Some((step, at)),
                Retry::Restore(slot, saved) => slots[slot] = saved,
                Retry::Run { step, at, bound } => {
                    let Step::Run(run) = &self.steps[step] else { unreachable!("only a run leaves this") };
                    let after = |at: usize| match run.greedy {
                        true => (at > bound).then(|| at - 1),
                        false => (at < bound && run.class[usize::from(line[at])]).then(|| at + 1),
                    };
                    let (follows, mut end) = (&self.firsts[step + 1], Some(at));
                    while let Some(at) = end {
                        end = after(at);
                        if follows.has(line.get(at).copied().unwrap_or(END)) {
                            retries.extend(end.map(|at| Retry::Run { step, at, bound }));
                            return Some((step + 1, at));
                        }
                        *fuel = fuel.saturating_sub(1);
                    }
                }
            }
        }
    }
}

/// The ASCII characters that `tree` matches, if it matches just one.
fn class_of(tree: &Hir) -> Option<Box<[bool; 256]>> {
    let ranges: Vec<(u32, u32)> = match tree.kind() {
        HirKind::Class(Class::Unicode(class)) => class.iter().map(|it| (it.start().into(), it.end().into())).collect(),
        HirKind::Class(Class::Bytes(class)) => class.iter().map(|it| (it.start().into(), it.end().into())).collect(),
        HirKind::Literal(text) if let [byte] = *text.0 => vec![(byte.into(), byte.into())],
        _ => return None,
    };
    let mut class = Box::new([false; 256]);
    ranges.into_iter().flat_map(|(first, last)| first..=last.min(127)).for_each(|byte| class[byte as usize] = true);
    Some(class)
}
