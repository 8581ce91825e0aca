//! What goes to the terminal, and the exit status.

use std::ffi::OsString;
use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};

use tieout::render::{self, TextStyle};
use tieout::{Error, Findings, Report, ReportKind, location};
use tieout_commands::OutputFormat;

/// Prints `report`, and gives the exit status. An error goes to standard error, and as JSON or Markdown to standard
/// output too.
pub fn print(report: &Report, format: OutputFormat) -> u8 {
    let _ = stderr().write_all(render::errors(report, style(&stderr())).as_bytes());
    let document = match format {
        OutputFormat::Text if matches!(report.findings, Findings::Error { .. }) => String::new(),
        OutputFormat::Text => render::text(report, style(&stdout())),
        OutputFormat::Json => render::json(report),
        OutputFormat::Markdown => render::markdown(report),
    };
    match stdout().write_all(document.as_bytes()).and_then(|()| stdout().flush()) {
        // A reader such as `head` that has seen enough does not change the verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => cannot_print(report.kind, &error),
        _ => report.verdict.exit_code(),
    }
}

/// Prints the text of a command that has no report, or else its error, and gives the exit status.
pub fn say(text: tieout::Result<String>, kind: ReportKind, format: OutputFormat) -> u8 {
    match text {
        Ok(text) => match stdout().write_all(text.as_bytes()).and_then(|()| stdout().flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => cannot_print(kind, &error),
            _ => 0,
        },
        Err(error) => print(&Report::error(kind, &error), format),
    }
}

fn cannot_print(kind: ReportKind, error: &std::io::Error) -> u8 {
    let error = Error::new(format!("cannot write to standard output: {error}")).help("check that its disk has room");
    let _ = stderr().write_all(render::errors(&Report::error(kind, &error), style(&stderr())).as_bytes());
    2
}

fn style(stream: &impl IsTerminal) -> TextStyle {
    let plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    let width = stream.is_terminal().then(|| console::Term::stdout().size_checked()).flatten();
    TextStyle {
        color: stream.is_terminal() && !plain,
        width: width.map_or(80, |(_, columns)| usize::from(columns).clamp(60, 140)),
    }
}

/// Prints help, or what is wrong with the command line. A script that asked for JSON still gets one document.
pub fn usage(error: &clap::Error, words: &[OsString]) -> u8 {
    let words: Vec<String> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    // The message may quote a word, or the value in `--option=VALUE`.
    let quoted =
        words.iter().flat_map(|word| [word.as_str(), word.split_once('=').map_or(word.as_str(), |option| option.1)]);
    let text = quoted.fold(error.to_string(), |text, word| text.replace(word, &location::shown(word)));
    let _ = if text == error.to_string() { error.print() } else { stderr().write_all(text.as_bytes()) };
    let wants_json =
        words.iter().any(|word| word == "--format=json") || words.windows(2).any(|pair| pair == ["--format", "json"]);
    if error.use_stderr() && wants_json {
        let message = text
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let kind_of = |word: &String| serde_json::from_value(word.as_str().into()).ok();
        let kind = words.iter().skip(1).find_map(kind_of).unwrap_or(ReportKind::Usage);
        let _ = stdout()
            .write_all(render::json(&Report::error(kind, &Error::new(message).help("see tieout --help"))).as_bytes());
    }
    error.exit_code() as u8
}
