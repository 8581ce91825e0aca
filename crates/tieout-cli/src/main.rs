//! The `tieout` command: builds a request, runs it, and prints the report.

mod args;
mod output;
mod progress;

use std::process::ExitCode;

use clap::Parser;
use tieout::{Error, Report, ReportFile, Result, Session, location};

use crate::args::Args;

/// Huge pages and quick reuse of freed blocks take about a third off a large diff.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // A panic is caught and reported as an error, with exit status 2.
    std::panic::set_hook(Box::new(|_| {}));
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) => return output::usage(&error),
    };
    let failed = |error: Error| Report::error(args.command.kind(), &error);
    let report = match prepare(&args) {
        Err(error) => failed(error),
        Ok((session, files)) => {
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&args, &session)));
            let mut report = result.unwrap_or_else(|_| Err(Error::internal("a panic"))).unwrap_or_else(failed);
            if let Err(error) = files.iter().try_for_each(|file| session.save(&report, file)) {
                // No file may go on saying that the run passed.
                report = failed(error);
                files.iter().for_each(|file| session.save_or_remove(&report, file));
            }
            report
        }
    };
    output::print(&report, args.shared.format)
}

/// The session, and the files that the report is to go to.
fn prepare(args: &Args) -> Result<(Session, Vec<ReportFile>)> {
    let inputs = args.command.inputs();
    let files = args.shared.report.iter().map(|path| ReportFile::new(path, inputs.iter().copied()));
    Ok((Session::new(&args.shared.settings()?), files.collect::<Result<_>>()?))
}

fn run(args: &Args, session: &Session) -> Result<Report> {
    let mut report = progress::watch(&session.context, || args.command.run(session))?;
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| location::shown(&word.to_string_lossy())).collect();
    if args.command.sql().into_iter().all(|sql| session.shown(sql) == sql) {
        report.command = shlex::try_join(["tieout"].into_iter().chain(words.iter().map(String::as_str))).ok();
    }
    Ok(report)
}
