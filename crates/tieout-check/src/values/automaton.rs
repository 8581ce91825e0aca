//! Simple patterns, matched with one shift for each byte.

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

/// Each state has so many bits of a word.
const BITS: usize = 6;
/// A pattern whose automaton takes more bytes than this has far too many states.
const MOST_BYTES: usize = 1 << 16;

/// An automaton of up to ten states. A state is the number of bits by which a byte's word is shifted to give the next
/// state, so that no step waits for memory.
pub struct Shifting {
    next: [u64; 256],
    accepting: u64,
}

impl Shifting {
    /// The automaton of a pattern that is anchored at both ends, if it is small enough.
    pub fn new(pattern: &str) -> Option<Self> {
        let limit = Some(MOST_BYTES);
        let config = dense::Config::new().start_kind(StartKind::Anchored).match_kind(MatchKind::All);
        let config = config.dfa_size_limit(limit).determinize_size_limit(limit);
        let dfa = dense::Builder::new().configure(config).build(pattern).ok()?;
        let mut states = vec![dfa.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?];
        let (mut next, mut accepting) = ([0; 256], 0);
        for index in 0..64 / BITS {
            let Some(&state) = states.get(index) else { break };
            accepting |= u64::from(dfa.is_match_state(dfa.next_eoi_state(state))) << (index * BITS);
            for (byte, word) in (0..=u8::MAX).zip(&mut next) {
                let target = dfa.next_state(state, byte);
                states.extend((!states.contains(&target)).then_some(target));
                *word |= ((states.iter().position(|&known| known == target)? * BITS) as u64) << (index * BITS);
            }
        }
        (states.len() <= 64 / BITS).then_some(Self { next, accepting })
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        let state = text.iter().fold(0, |state: u64, &byte| self.next[usize::from(byte)].wrapping_shr(state as u32));
        self.accepting.wrapping_shr(state as u32) & 1 == 1
    }
}
