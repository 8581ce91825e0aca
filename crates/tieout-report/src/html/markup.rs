//! Phrases, tables and charts as HTML. Nothing from a report reaches the page except through [`escape`].

use tieout_model::words::count;
use tieout_model::{BreakKind, Side};

use crate::show::{Phrase, Room, Style};
use crate::view::{Kind, Part, Shade, Table};

/// For sentences, and for the cells of tables.
pub(super) const ROOM: Room = Room { value: 300, change: 160, name: 200, words: 20_000, items: 40 };

/// For the line that stands for a folded finding.
pub(super) const GLIMPSE: Room = Room { value: 40, change: 22, name: 80, words: 200, items: 3 };

/// How many causes the style sheet has colours for.
const CAUSE_COLOURS: usize = 8;

pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// The markup of each item, one after the other.
pub(super) fn each<T>(items: impl IntoIterator<Item = T>, markup: impl FnMut(T) -> String) -> String {
    items.into_iter().map(markup).collect()
}

pub(super) fn inline(phrase: &Phrase, room: Room) -> String {
    let spans = phrase.spans(room);
    let is_value = |style| matches!(style, Style::Value | Style::Differs(_));
    each(spans.chunk_by(|a, b| is_value(a.style) && is_value(b.style)), |run| {
        let text = each(run, |span| match span.style {
            Style::Differs(side) => format!(r#"<mark class="{}">{}</mark>"#, side.name(), escape(&span.text)),
            _ => escape(&span.text),
        });
        match run[0].style {
            Style::Words => text.replace("-&gt;", r#"<span class="arrow">-&gt;</span>"#),
            Style::Name => format!("<code>{text}</code>"),
            Style::Null => format!(r#"<i class="null">{text}</i>"#),
            Style::Value | Style::Differs(_) => format!("<samp>{text}</samp>"),
        }
    })
}

pub(super) fn list<'a>(class: &str, items: impl IntoIterator<Item = &'a Phrase<'a>>) -> String {
    let items = each(items, |item| format!("<li>{}</li>\n", inline(item, ROOM)));
    if items.is_empty() { items } else { format!("<ul class=\"{class}\">\n{items}</ul>\n") }
}

pub(super) fn table(table: &Table) -> String {
    let class = |kind| match kind {
        Kind::Text => "",
        Kind::Data => r#" class="data""#,
        Kind::Count => r#" class="count""#,
        Kind::Changed(Side::Source) => r#" class="source""#,
        Kind::Changed(Side::Target) => r#" class="target""#,
    };
    let header = each(&table.columns, |column| {
        format!(r#"<th scope="col"{}>{}</th>"#, class(column.kind), inline(&column.header, ROOM))
    });
    // On a phone each change is stacked, with a label on every cell, so that old and new are seen together.
    let stacks = table.columns.iter().any(|column| matches!(column.kind, Kind::Changed(_)));
    let rows = each(&table.rows, |row| {
        let cells = each(table.columns.iter().zip(row), |(column, cell)| {
            let label =
                if stacks { format!(r#" data-label="{}""#, escape(&column.header.plain(ROOM))) } else { String::new() };
            format!("<td{}{label}><div>{}</div></td>", class(column.kind), inline(cell, ROOM))
        });
        format!("<tr>{cells}</tr>\n")
    });
    let layout = if stacks { "changes" } else { "grid" };
    let rest = each(table.left_out(usize::MAX, usize::MAX), |rest| format!(r#"<p class="rest">{rest}</p>"#));
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table class=\"{layout}\">\n<thead><tr>{header}</tr></thead>\n\
         <tbody>\n{rows}</tbody></table></div>{rest}\n"
    )
}

fn shade_class(shade: Shade) -> String {
    match shade {
        Shade::Sound => "sound".to_owned(),
        Shade::Broken(BreakKind::Changed) => "changed".to_owned(),
        Shade::Broken(BreakKind::OnlyInSource) => "missing".to_owned(),
        Shade::Broken(BreakKind::OnlyInTarget) => "extra".to_owned(),
        Shade::Cause(rank) => format!("cause-{}", rank % CAUSE_COLOURS),
        Shade::Neutral => "neutral".to_owned(),
    }
}

/// A bar that fills `share` of its track, divided into `parts`. The numbers are always given in words beside it.
pub(super) fn bar(parts: &[Part], share: f64) -> String {
    let parts = each(parts.iter().filter(|part| part.count > 0), |part| {
        let (class, title) = (shade_class(part.shade), escape(&part.label));
        format!(r#"<span class="{class}" style="flex-grow:{}" title="{title}"></span>"#, part.count)
    });
    let percent = share.clamp(0.0, 1.0) * 100.0;
    format!(
        r#"<span class="track" aria-hidden="true"><span class="bar" style="width:{percent:.2}%">{parts}</span></span>"#
    )
}

/// The colour, name and count of each part.
pub(super) fn legend(class: &str, parts: &[Part]) -> String {
    let items = each(parts, |part| {
        let (shade, label, number) = (shade_class(part.shade), escape(&part.label), count(part.count));
        format!(r#"<li><span><span class="swatch {shade}"></span>{label}</span> <b>{number}</b></li>"#)
    });
    if items.is_empty() { items } else { format!("<ul class=\"{class}\">{items}</ul>\n") }
}
