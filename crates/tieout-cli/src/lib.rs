//! The `tieout` command: builds a request, runs it, and prints the report.
//!
//! It is a library so that the program and the Python package's script are one command.

mod args;
mod output;
mod progress;

use std::ffi::OsString;

use clap::Parser;
use tieout::{Report, Result, Session, location};

use crate::args::Args;

/// Runs the command line `words`, the first of which names the program, and gives the exit status.
pub fn main(words: &[OsString]) -> u8 {
    // A panic is caught and reported as an error, with exit status 2.
    std::panic::set_hook(Box::new(|_| {}));
    let args = match Args::try_parse_from(words) {
        Ok(args) => args,
        Err(error) => return output::usage(&error, words),
    };
    let kind = args.command.kind();
    let report = match args.shared.session() {
        Ok(session) => args.shared.report_on(kind, &args.command.inputs(), &session, || run(&args, &session, words)),
        Err(error) => Report::error(kind, &error),
    };
    output::print(&report, args.shared.format)
}

fn run(args: &Args, session: &Session, words: &[OsString]) -> Result<Report> {
    let mut report = progress::watch(&session.context, || args.command.run(session))?;
    let words: Vec<String> = words.iter().skip(1).map(|word| location::shown(&word.to_string_lossy())).collect();
    if args.command.sql().into_iter().all(|sql| session.shown(sql) == sql) {
        report.command = shlex::try_join(["tieout"].into_iter().chain(words.iter().map(String::as_str))).ok();
    }
    Ok(report)
}
