//! The report as one web page.

mod markup;
mod portrait;
mod tests;

use tieout_model::words::{count, counted};
use tieout_model::{Report, Result, Verdict};

use self::markup::{GLIMPSE, ROOM, bar, each, escape, inline, legend, list, table};
use crate::view::{Concentration, Finding, Part, Shade, View, command_name, verdict_word};

/// How many findings stand above the fold.
const OPEN_FINDINGS: usize = 10;

/// The script shows the box, which would do nothing without it.
const FILTER: &str = r#"<p class="filter" hidden><input type="search" placeholder="Filter by column, key or value" aria-label="Filter the examples"><output></output></p>"#;

/// The report as one HTML file that loads nothing else, and reads without JavaScript.
pub fn html(report: &Report) -> Result<String> {
    let view = View::of(report);
    let verdict = verdict_word(report.verdict);
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="tieout">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{verdict}: {title}</title>
<style>
{style}{charts}{tests}</style>
</head>
<body class="{class}">
<main>
{sections}<footer>{command} {version}</footer>
</main>
<script>
{script}</script>
</body>
</html>
"#,
        title = escape(&view.headline.plain(GLIMPSE)),
        style = include_str!("page.css"),
        charts = if view.portraits.is_empty() && view.tests.is_empty() { "" } else { include_str!("portrait.css") },
        tests = if view.tests.is_empty() { "" } else { include_str!("tests.css") },
        class = verdict.to_lowercase(),
        sections = sections(&view, report.verdict, true),
        command = command_name(report.kind),
        version = env!("CARGO_PKG_VERSION"),
        script = include_str!("page.js"),
    ))
}

/// All that a view says. Only a whole page has a filter.
fn sections(view: &View, verdict: Verdict, is_page: bool) -> String {
    let filter = if is_page { FILTER } else { "" };
    let overview = view.overview.iter().filter(|_| view.portraits.is_empty());
    let charts = each(overview, |chart| section(chart.title, &card(&table(chart))));
    let result =
        each(&view.result, |result| format!("{filter}<div class=\"card\" data-filter>{}</div>", table(result)));
    let sections = [
        header(view, verdict),
        each(&view.breakdown, |parts| section(parts.title, &card(&table(parts)))),
        section("Findings", &findings(view, filter)),
        section("Where the breaks are", &card(&each(&view.segments, segment))),
        section("Columns", &portrait::portraits(&view.portraits)),
        section("Tests", &tests::tests(&view.tests)),
        charts,
        section("Result", &result),
        section("Notes", &card(&list("plain", &view.notes))),
        section("Details", &card(&details(view))),
    ];
    sections.concat()
}

fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<section>\n<h2>{title}</h2>\n{body}</section>\n") }
}

fn card(body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<div class=\"card\">\n{body}</div>\n") }
}

fn header(view: &View, verdict: Verdict) -> String {
    let chart =
        if view.tally.is_empty() { String::new() } else { bar(&view.tally, 1.0) + &legend("tally", &view.tally) };
    format!(
        "<header>\n<h1><span class=\"verdict\">{}</span> <span>{}</span></h1>\n{}{chart}{}{}{}</header>\n",
        verdict_word(verdict),
        inline(&view.headline, ROOM),
        list("problems", &view.problems),
        list("facts", &view.facts),
        list("patterns", &view.patterns),
        each(&view.advice, |advice| format!("<p class=\"advice\">{}</p>\n", inline(advice, ROOM))),
    )
}

fn findings(view: &View, filter: &str) -> String {
    let Some(largest) = view.findings.iter().map(Finding::count).max() else {
        return String::new();
    };
    let (first, rest) = view.findings.split_at(view.findings.len().min(OPEN_FINDINGS));
    let all = |findings: &[Finding]| each(findings, |one| finding(view, one, largest));
    let mut body = all(first);
    if !rest.is_empty() {
        let more = counted(rest.len() as u64, "more finding");
        body += &format!("<details class=\"more\"><summary>{more}</summary>\n{}</details>\n", all(rest));
    }
    format!("<div class=\"tools\">{}{filter}</div>\n{}", legend("legend", &view.legend), card(&body))
}

fn finding(view: &View, finding: &Finding, largest: u64) -> String {
    let evidence = each(&finding.evidence, |evidence| {
        let title = if finding.evidence.len() > 1 { format!("<h3>{}</h3>", evidence.title) } else { String::new() };
        format!("<div class=\"evidence\">{title}{}</div>", table(evidence))
    });
    format!(
        r#"<details class="finding" data-filter{open}><summary><span class="title">{title}</span>
<span class="extent">{extent}</span>{bar}
<span class="why">{why} <span class="example">{example}</span></span></summary>
<div class="body">{evidence}{command}</div></details>
"#,
        open = if view.findings.len() == 1 { " open" } else { "" },
        title = inline(&finding.title, GLIMPSE),
        extent = finding.extent,
        bar = bar(&finding.parts, finding.count() as f64 / largest.max(1) as f64),
        why = inline(&finding.summary, GLIMPSE),
        example = inline(&finding.example, GLIMPSE),
        command = command(view),
    )
}

fn command(view: &View) -> String {
    each(&view.command, |command| format!("<h3>To reproduce</h3><p class=\"command\">{}</p>", inline(command, ROOM)))
}

fn segment(segment: &Concentration) -> String {
    let shades = [Shade::Broken(segment.breaks), Shade::Neutral];
    let bars = each(segment.shares.iter().zip(shades), |((share, label), shade)| {
        format!("{}<span>{}</span>", bar(&[Part { label: label.clone(), count: 1, shade }], *share), escape(label))
    });
    format!("<figure><figcaption>{}</figcaption><div>{bars}</div></figure>\n", inline(&segment.sentence, ROOM))
}

fn details(view: &View) -> String {
    let tables = each(&view.reference, |reference| {
        // A title such as "Columns" already names what is counted.
        let is_counted = reference.title.to_lowercase().starts_with(reference.noun);
        let number = if is_counted { format!(" ({})", count(reference.total)) } else { String::new() };
        let (title, table) = (reference.title, table(reference));
        format!("<details><summary>{title}{number}</summary><div class=\"body\">{table}</div></details>\n")
    });
    tables
        + &each(Some(command(view)).filter(|command| !command.is_empty()), |command| {
            format!("<div class=\"body\">{command}</div>")
        })
}
