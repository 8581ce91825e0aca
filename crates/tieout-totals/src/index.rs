//! From fingerprints to the numbers of their groups.

use tieout_dataset::vector::prefetch;

/// How many keys ahead a slot is fetched.
const AHEAD: usize = 32;
/// So many slots stay in a core's own cache, and need no fetching.
const CACHED: usize = 1 << 15;

/// Numbers distinct keys from 0, in the order in which they come.
pub struct Index {
    /// The key of each group.
    pub keys: Vec<u128>,
    /// A key's tag above 1 more than its group; 0 where free. The tag's top bits say where the search for it starts.
    slots: Vec<u64>,
}

/// Keys that are sums of products lie at even steps, and those of one partition share their top bits.
#[inline(always)]
fn tag(key: u128) -> u64 {
    let product = u128::from(key as u64 ^ (key >> 64) as u64) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64) & !u64::from(u32::MAX)
}

impl Default for Index {
    fn default() -> Self {
        Self { keys: Vec::new(), slots: vec![0; 1024] }
    }
}

impl Index {
    /// Sets `members` to the group of each of `keys`, and `new` to the indices of those that began a group.
    pub fn number(&mut self, keys: &[u128], members: &mut Vec<u32>, new: &mut Vec<u32>) {
        members.resize(keys.len(), 0);
        new.clear();
        let mut shift = 64 - self.slots.len().ilog2();
        for (row, (&key, member)) in keys.iter().zip(members).enumerate() {
            if self.slots.len() > CACHED
                && let Some(&later) = keys.get(row + AHEAD)
            {
                prefetch(self.slots.as_ptr().wrapping_add((tag(later) >> shift) as usize));
                // The slot of a nearer key has arrived, and most likely names its group.
                let slot = self.slots[(tag(keys[row + AHEAD / 2]) >> shift) as usize];
                prefetch(self.keys.as_ptr().wrapping_add((slot as u32).saturating_sub(1) as usize));
            }
            let (tag, last) = (tag(key), self.slots.len() - 1);
            let mut at = (tag >> shift) as usize;
            *member = loop {
                let slot = self.slots[at];
                let group = (slot as u32).wrapping_sub(1);
                if (slot ^ tag) >> 32 == 0 && self.keys.get(group as usize) == Some(&key) {
                    break group;
                }
                if slot == 0 {
                    self.keys.push(key);
                    self.slots[at] = tag | self.keys.len() as u64;
                    new.push(row as u32);
                    if self.keys.len() * 2 > last {
                        shift = self.grow();
                    }
                    break self.keys.len() as u32 - 1;
                }
                at = (at + 1) & last;
            };
        }
    }

    /// Doubles the slots, and gives the shift that now takes a tag to its first.
    #[cold]
    fn grow(&mut self) -> u32 {
        let mut slots = vec![0; self.slots.len() * 2];
        let (shift, last) = (64 - slots.len().ilog2(), slots.len() - 1);
        for &slot in self.slots.iter().filter(|&&slot| slot != 0) {
            let mut at = (slot >> shift) as usize;
            while slots[at] != 0 {
                at = (at + 1) & last;
            }
            slots[at] = slot;
        }
        self.slots = slots;
        shift
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.keys.capacity() * 16 + self.slots.len() * 8
    }
}
