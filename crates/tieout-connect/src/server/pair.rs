//! Reading the two sides of a diff where both are on servers.

use std::sync::Arc;

use tieout_base::{Narrowing, Result, Sides};
use tieout_dataset::{Context, Dataset, Wanted};

use super::fetched::Fetched;
use super::narrowing::{Compared, Narrowed, narrow};
use super::relation::{Relation, copy_all};
use super::snapshot::Snapshot;

type Copies = Sides<Arc<dyn Dataset>>;

/// Two datasets that are both on PostgreSQL or MySQL servers.
#[derive(Clone, Copy)]
pub struct Pair<'a>(Sides<&'a Relation>);

impl<'a> Pair<'a> {
    /// The pair, if both `datasets` are on such servers.
    pub fn of(datasets: Sides<&'a dyn Dataset>) -> Option<Self> {
        Some(Self(Sides { source: Relation::of(datasets.source)?, target: Relation::of(datasets.target)? }))
    }

    /// Reads both sides at once, and in one snapshot if they are in one database. Gives their rows, which can be
    /// read again, and what became of the others if not all were fetched.
    ///
    /// `compared` is what the diff compares, or why no row may be left out of it.
    pub fn fetch(
        self,
        wanted: Sides<&Wanted>,
        narrowing: Narrowing,
        compared: Result<Compared, String>,
        context: &Context,
    ) -> Result<(Copies, Option<Narrowed>)> {
        let narrowed = match compared {
            _ if narrowing == Narrowing::Never => Err(String::new()),
            Ok(compared) => narrow(self.0, wanted, &compared, narrowing == Narrowing::Always, context),
            Err(reason) => Err(reason),
        };
        let (copies, narrowed) = match narrowed {
            Ok((copies, narrowed)) => (copies, Some(narrowed)),
            Err(reason) => {
                context.check()?;
                let mut snapshot = Snapshot::begin(vec![self.0.source, self.0.target])?;
                let mut copies = copy_all(&mut snapshot, &[wanted.source, wanted.target], context)?;
                let (target, mut source) = (copies.swap_remove(1), copies.swap_remove(0));
                if narrowing == Narrowing::Always {
                    source.input.notes.push(format!("not narrowed: {reason}"));
                }
                (Sides { source, target }, None)
            }
        };
        Ok((copies.map(|copy: Fetched| Arc::new(copy) as Arc<dyn Dataset>), narrowed))
    }
}
