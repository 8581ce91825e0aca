//! What several tests need.

pub mod loopback;
mod random;
mod sandbox;
pub mod tables;

pub use random::Random;
pub use sandbox::{Run, Sandbox};
use tieout::{ColumnDiff, DiffReport, DiffRequest, Key, Session};

/// Matched, changed, only in the source, only in the target.
pub fn fates(diff: &DiffReport) -> [u64; 4] {
    [diff.rows.matched, diff.rows.changed, diff.rows.only_in_source, diff.rows.only_in_target]
}

/// A column's causes, each as `CELLS CAUSE: DETAIL`.
pub fn why(column: &ColumnDiff) -> Vec<String> {
    column.causes.iter().map(|cause| format!("{} {}: {}", cause.cells, cause.cause.name(), cause.detail)).collect()
}

/// The findings of a diff that must reach a verdict.
pub fn findings(session: &Session, request: &DiffRequest) -> DiffReport {
    let report = session.diff(request).unwrap_or_else(|error| panic!("{error}, under {:?}", session.context));
    report.diff().expect("the report of a diff").clone()
}

/// The findings for two files that have the key `id`.
pub fn by_id(source: &std::path::Path, target: &std::path::Path) -> DiffReport {
    let mut request = DiffRequest::new(source, target);
    request.key = Key::of(["id"]);
    findings(&Session::default(), &request)
}

/// A session with any threads, batch size and memory limit, down to those at which everything spills.
pub fn any_session(random: &mut Random) -> Session {
    let mut session = Session::default();
    session.context.threads = random.pick(&[1, 2, 3, 8]);
    session.context.batch_rows = random.pick(&[1, 7, 64, 1000, 16_384]);
    session.context.memory_limit = random.pick(&[2_000, 30_000, 300_000, 3_000_000, 1 << 30]);
    session
}

/// Runs `check` for each seed. `TIEOUT_SEEDS` multiplies their number, for a longer search.
pub fn for_seeds(count: u64, check: impl Fn(&mut Random, &Sandbox)) {
    let times = std::env::var("TIEOUT_SEEDS").map_or(1, |times| times.parse().unwrap());
    let passes = |&seed: &u64| {
        let run = std::panic::AssertUnwindSafe(|| check(&mut Random::new(seed), &Sandbox::new()));
        std::panic::catch_unwind(run).inspect_err(|_| eprintln!("that was seed {seed}")).is_ok()
    };
    let failed: Vec<u64> = (0..count * times).filter(|seed| !passes(seed)).take(5).collect();
    assert!(failed.is_empty(), "the first seeds to fail are {failed:?}");
}
