//! The `tieout` command: builds a request, runs it, and prints the report.
//!
//! It is a library so that the program and the Python package's script are one command.

mod args;
mod manual;
mod output;
mod progress;
mod suites;

use std::ffi::OsString;

use clap::Parser;
use tieout::{Report, ReportKind, Result, Session, location};

pub use crate::args::{Args, Command};

/// Runs the command line `words`, the first of which names the program, and gives the exit status.
pub fn main(words: &[OsString]) -> u8 {
    // A panic is caught and reported as an error, with exit status 2.
    std::panic::set_hook(Box::new(|_| {}));
    #[cfg(unix)]
    tieout_jobs::fail_cleanly_at_limits();
    tieout_jobs::on_interrupt(tieout::abandon_drafts);
    tieout::on_first_cluster(|| tieout_jobs::on_interrupt(tieout::leave_clusters));
    let args = match Args::try_parse_from(words) {
        Ok(args) => args,
        Err(error) => return output::usage(&error, words),
    };
    let answer = |kind, inputs: &[&str], work: &dyn Fn(&Session) -> Result<Report>| {
        let report = match args.shared.session() {
            Ok(session) => args.shared.report_on(kind, inputs, &session, || work(&session)),
            Err(error) => Report::error(kind, &error),
        };
        output::print(&report, args.shared.format)
    };
    match &args.command {
        Command::OnData(command) => answer(command.kind(), &command.inputs(), &|session| run(command, session, words)),
        Command::Test(test) if test.list => output::say(test.listed(), ReportKind::Test, args.shared.format),
        Command::Test(test) => answer(ReportKind::Test, &[], &|session| {
            tieout_suite::cancel_on_interrupt(&session.context);
            test.run(session, &suites::show_progress)
        }),
        Command::History(history) => answer(ReportKind::History, &[], &|_| history.run()),
        Command::Manual(manual) => output::say(manual.run(), ReportKind::Usage, args.shared.format),
        Command::Init(init) => output::say(init.run(), ReportKind::Usage, args.shared.format),
    }
}

fn run(command: &tieout_commands::Command, session: &Session, words: &[OsString]) -> Result<Report> {
    let mut report = progress::watch(&session.context, || command.run(session))?;
    let words: Vec<String> = words.iter().skip(1).map(|word| location::shown(&word.to_string_lossy())).collect();
    if command.sql().into_iter().all(|sql| session.shown(sql) == sql) {
        report.command = shlex::try_join(["tieout"].into_iter().chain(words.iter().map(String::as_str))).ok();
    }
    Ok(report)
}
