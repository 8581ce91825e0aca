//! Groups things by a key whose hash is at hand, without moving them.

const NONE: u32 = u32::MAX;

/// Things are known by their index. The memory is kept from one use to the next.
#[derive(Default)]
pub struct Chains {
    /// For each thing, the next with its key.
    next: Vec<u32>,
    /// A hash table of the first with each key.
    slots: Vec<u32>,
    heads: Vec<u32>,
}

impl Chains {
    /// Chains so many things behind the first with their `key`, which starts with its hash.
    #[inline]
    pub fn link<K: Eq>(&mut self, count: usize, key: impl Fn(usize) -> (u64, K)) {
        let bits = (count * 2).next_power_of_two().ilog2().max(1);
        self.slots.clear();
        self.slots.resize(1 << bits, NONE);
        self.next.clear();
        self.next.resize(count, NONE);
        self.heads.clear();
        let (slots, next) = (&mut self.slots[..], &mut self.next[..]);
        for index in 0..count {
            let own = key(index);
            let mut slot = (own.0 >> (64 - bits)) as usize;
            loop {
                let head = slots[slot];
                if head == NONE {
                    slots[slot] = index as u32;
                    self.heads.push(index as u32);
                    break;
                } else if key(head as usize) == own {
                    next[index] = std::mem::replace(&mut next[head as usize], index as u32);
                    break;
                }
                slot = (slot + 1) & (slots.len() - 1);
            }
        }
    }

    /// The first thing with each key.
    pub fn heads(&self) -> &[u32] {
        &self.heads
    }

    /// The other thing with the key of `head`, if there is just one.
    #[inline]
    pub fn only_other(&self, head: u32) -> Option<u32> {
        Some(self.next[head as usize]).filter(|&other| self.next.get(other as usize) == Some(&NONE))
    }

    /// All things with the key of `head`.
    pub fn members(&self, head: u32) -> impl Iterator<Item = u32> + '_ {
        std::iter::successors(Some(head), |&index| Some(self.next[index as usize]).filter(|&next| next != NONE))
    }
}
