//! Where a stretch of a topic starts and ends.

use std::collections::BTreeMap;

use tieout_base::{Error, Result};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::text;

/// The value of `from` or `to`.
#[derive(Default)]
pub enum Bound {
    /// The first message that the topic still has, or its last when the run starts.
    #[default]
    Open,
    /// One offset in every partition.
    Offset(i64),
    /// An offset for each partition that is named.
    Offsets(BTreeMap<i32, i64>),
    /// Milliseconds since 1970.
    Time(i64),
}

impl Bound {
    /// Reads `100`, `0:100,1:250`, or a date or timestamp in ISO 8601.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let offset = |text: &str| text.trim().parse().ok().filter(|&offset: &i64| offset >= 0);
        let offsets = || {
            let pair = |pair: &str| pair.split_once(':').and_then(|(at, to)| at.trim().parse().ok().zip(offset(to)));
            let offsets: BTreeMap<_, _> = text.split(',').map(pair).collect::<Option<_>>()?;
            (offsets.len() == text.split(',').count()).then_some(Bound::Offsets(offsets))
        };
        let time = || {
            let stamp = text::stamp(text, &Spelling::default(), false, &mut Evidence::default());
            let nanos = u128::try_from(stamp.filter(|_| text.get(4..5) == Some("-"))?.instant(None)).ok()?;
            i64::try_from(nanos.div_ceil(1_000_000)).ok().map(Bound::Time)
        };
        offset(text).map(Bound::Offset).or_else(offsets).or_else(time).ok_or_else(|| {
            Error::new(format!("`{name}={text}` is neither an offset nor a time"))
                .help("write 100, or 0:100,1:250 for each partition, or 2024-03-31T09:00:00Z")
        })
    }

    /// The offset that it sets in `partition`.
    pub fn offset(&self, partition: i32) -> Option<i64> {
        match self {
            Bound::Offset(offset) => Some(*offset),
            Bound::Offsets(offsets) => offsets.get(&partition).copied(),
            Bound::Open | Bound::Time(_) => None,
        }
    }

    pub fn time(&self) -> Option<i64> {
        if let Bound::Time(time) = self { Some(*time) } else { None }
    }

    /// A partition that it names, and that is not among `partitions`.
    pub fn stray(&self, partitions: &[i32]) -> Option<i32> {
        let Bound::Offsets(offsets) = self else { return None };
        offsets.keys().copied().find(|partition| !partitions.contains(partition))
    }
}
