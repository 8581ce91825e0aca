//! The report as a pull-request comment.

use tieout_model::{Report, Verdict};

use crate::show::{Phrase, Piece, Room, Style};
use crate::view::{Kind, Step, Table, Test, View, verdict_word};

/// GitHub refuses a comment of more than 65,536 characters. Counting bytes errs on the safe side.
const MOST_BYTES: usize = 65_000;

/// How many causes stand above the fold.
const OPEN_CAUSES: usize = 10;

/// The report as GitHub-flavoured Markdown of under 65,000 characters, with its details folded.
pub fn markdown(report: &Report) -> String {
    let view = View::of(report);
    let mut scale = 64;
    loop {
        let comment = Comment::new(scale).write(&view, report.verdict);
        if comment.len() < MOST_BYTES || scale == 1 {
            return comment;
        }
        scale /= 2;
    }
}

/// A comment in the making. Every length and count in it is bounded by its scale, and is tiny at a scale of 1.
struct Comment {
    blocks: Vec<String>,
    room: Room,
    rows: usize,
    columns: usize,
}

impl Comment {
    fn new(scale: usize) -> Self {
        let value = (16 + 2 * scale).min(60);
        let room = Room { value, change: value, name: 2 * value, words: 100 + 60 * scale, items: 1 + scale / 3 };
        Self { blocks: Vec::new(), room, rows: 2 * scale, columns: (3 + scale).min(20) }
    }

    fn write(mut self, view: &View, verdict: Verdict) -> String {
        let sign = match verdict {
            Verdict::Pass => "✅",
            Verdict::Warn => "⚠️",
            Verdict::Fail | Verdict::Error => "❌",
        };
        self.blocks.push(format!("### {sign} {}: {}", verdict_word(verdict), self.inline(&view.headline)));
        self.blocks.push(view.figures().map(|figure| self.inline(&figure)).collect::<Vec<_>>().join(" · "));
        self.list(view.problems.iter());
        self.tests(&view.tests);
        view.result.iter().for_each(|result| self.table(result, self.rows));
        view.breakdown.iter().for_each(|parts| self.table(parts, self.rows));
        view.overview.iter().for_each(|table| self.table(table, 2 * self.rows));
        let open_causes = if verdict >= Verdict::Fail { OPEN_CAUSES.min(self.rows) } else { 0 };
        if open_causes > 0 {
            view.causes.iter().for_each(|causes| self.table(causes, open_causes));
        }
        self.list(view.insights());
        self.blocks.extend(view.advice.as_ref().map(|advice| format!("**{}**", self.inline(advice))));
        if !view.notes.is_empty() {
            self.blocks.push("Notes:".to_owned());
            self.list(view.notes.iter());
        }
        let more_causes = view.causes.iter().filter(|causes| causes.rows.len() > open_causes);
        for table in more_causes.chain(&view.samples) {
            self.folded(table.title, |comment| comment.table(table, comment.rows));
        }
        if let Some(command) = &view.command {
            self.folded("Command", |comment| comment.blocks.push(comment.inline(command)));
        }
        self.blocks.retain(|block| !block.is_empty());
        self.blocks.join("\n\n") + "\n"
    }

    /// The tests that did not simply pass, each with what its steps found.
    fn tests(&mut self, tests: &[Test]) {
        let mut notable = Test::notable(tests);
        for Test { report, place, sentences, steps } in notable.by_ref().take(self.rows) {
            let name = self.inline(&report.name.as_str().into());
            self.blocks.push(format!("#### {}: {name}", verdict_word(report.verdict)));
            self.list([place].into_iter().chain(sentences));
            for Step { report, title, view } in steps.iter().filter(|step| step.is_notable()).take(self.rows.min(10)) {
                self.blocks.push(format!(
                    "**Line {}**, {}: {}",
                    report.line,
                    self.inline(title),
                    self.inline(&view.headline)
                ));
                self.list(view.problems.iter().chain(view.insights()).chain(&view.advice));
                let tables = view.breakdown.iter().chain(&view.causes).chain(&view.samples);
                tables.take(3).for_each(|table| self.table(table, self.rows.min(OPEN_CAUSES)));
                let printed = Vec::from_iter(report.printed.iter().map(|line| Phrase::from(Piece::Code(line))));
                self.list(printed[printed.len().saturating_sub(self.rows)..].iter());
            }
        }
        self.blocks.extend(Some(notable.count()).filter(|&rest| rest > 0).map(|rest| format!("... and {rest} more")));
    }

    fn folded(&mut self, title: &'static str, write: impl FnOnce(&mut Self)) {
        self.blocks.push(format!("<details><summary>{title}</summary>"));
        write(self);
        self.blocks.push("</details>".to_owned());
    }

    fn list<'a>(&mut self, mut items: impl Iterator<Item = &'a Phrase<'a>>) {
        let mut lines: Vec<_> = items.by_ref().take(self.rows).map(|item| format!("- {}", self.inline(item))).collect();
        lines.extend(Some(items.count()).filter(|&rest| rest > 0).map(|rest| format!("- ... and {rest} more")));
        self.blocks.push(lines.join("\n"));
    }

    fn table(&mut self, table: &Table, rows: usize) {
        let line = |cells: &mut dyn Iterator<Item = String>| {
            format!("| {} |", cells.take(self.columns).collect::<Vec<_>>().join(" | "))
        };
        // A pipe ends a cell even inside code. Parsers disagree about one that follows a backslash.
        let cell = |phrase: &Phrase| self.inline(phrase).replace("\\|", "\\\\u007C").replace('|', "\\|");
        let rule = |kind| if kind == Kind::Count { "--:" } else { "---" }.to_owned();
        let mut lines = vec![
            line(&mut table.columns.iter().map(|column| cell(&column.header))),
            line(&mut table.columns.iter().map(|column| rule(column.kind))),
        ];
        lines.extend(table.rows.iter().take(rows).map(|row| line(&mut row.iter().map(cell))));
        self.blocks.push(lines.join("\n"));
        self.blocks.extend(table.left_out(rows, self.columns));
    }

    /// A phrase in which all but the plainest words are code. Backslashes would stop markup, but only code also
    /// stops mentions, links and emoji.
    fn inline(&self, phrase: &Phrase) -> String {
        let mut line = String::new();
        let mut code = String::new();
        for span in phrase.spans(self.room) {
            if span.style != Style::Words {
                code.push_str(&span.text);
                continue;
            }
            for (index, word) in span.text.split(' ').enumerate() {
                if index > 0 {
                    end_code(&mut line, &mut code);
                    line.push_str(if line.is_empty() || line.ends_with(' ') { "" } else { " " });
                }
                let starts_list = line.is_empty() && code.is_empty() && word.ends_with(['.', ')']);
                if is_plain(word) && !(starts_list && word.starts_with(|first: char| first.is_ascii_digit())) {
                    end_code(&mut line, &mut code);
                    line.push_str(word);
                } else {
                    // Messages put names in backticks themselves.
                    let named = word.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
                    code.push_str(named.filter(|name| !name.is_empty()).unwrap_or(word));
                }
            }
        }
        end_code(&mut line, &mut code);
        line.trim_end().to_owned()
    }
}

/// Whether Markdown and GitHub both leave a word alone.
fn is_plain(word: &str) -> bool {
    let core = word.trim_start_matches(['(', '"', '\'']).trim_end_matches([')', '"', '\'', ',', '.', ';', ':', '%']);
    let digits = core.strip_prefix(['-', '+']).unwrap_or(core);
    let is_number = digits.starts_with(|first: char| first.is_ascii_digit())
        && digits.chars().all(|character| character.is_ascii_digit() || ",.-".contains(character));
    is_number || core == "->" || core.chars().all(|character| character.is_alphabetic() || character == '\'')
}

/// Moves `code` to the end of `line`, between more backticks than it holds in a row.
fn end_code(line: &mut String, code: &mut String) {
    if !code.is_empty() {
        let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or(0);
        let (fence, padding) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
        line.extend([&fence, padding, &std::mem::take(code), padding, &fence]);
    }
}
