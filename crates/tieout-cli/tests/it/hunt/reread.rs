//! The hunt where the ledger fits the memory and the rows do not, as with most large data. Rows in doubt are then read
//! again, and where very many differ, only in the columns that a few probes show to be wrong.

use tieout::{Session, Sides};

use super::Column::*;
use super::{Fault, Hunt, MODES, Mode, Put, Spot, Table, Trial, formats};
use crate::support::for_seeds;

fn hunt(put: Put) {
    let session = |mut session: Session| {
        let context = &mut session.context;
        (context.memory_limit, context.batch_rows, context.threads) = (700_000, 100, 1);
        session
    };
    for_seeds(1, |random, sandbox| {
        let mut source = Table::any(vec![Id, Region, Units, Amount, Day, Word, Note], 1000, random);
        source.rows.iter_mut().filter_map(|row| row[6].as_mut()).for_each(|note| *note = note.repeat(30));
        let here = put(&source, &mut Spot { name: "source".to_owned(), sandbox, random });
        // Units that have drifted stay in memory, and notes go to disk.
        for mode in MODES.into_iter().chain([Mode::Drifted(Note)]) {
            for fault in [Fault::Altered(Amount), Fault::Altered(Word), random.pick(&[Fault::Dropped, Fault::Doubled])]
            {
                let trial = Trial::new(&source, fault, mode, random);
                let target = put(&trial.target, &mut Spot { name: "target".to_owned(), sandbox, random });
                Hunt { session: &session, ..Hunt::of(put) }.diff(
                    &trial,
                    Sides { source: &here, target: &target },
                    random,
                );
            }
        }
    });
}

#[test]
fn in_csv() {
    hunt(&formats::csv);
}

#[test]
fn in_parquet() {
    hunt(&formats::parquet);
}
