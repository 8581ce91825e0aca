//! The columns of a profile, each as a card with its charts.

use super::FILTER;
use super::markup::{GLIMPSE, ROOM, bar, each, escape, inline, list};
use crate::view::{Bar, Chart, Part, Portrait, Shade};

pub(super) fn portraits(portraits: &[Portrait]) -> String {
    if portraits.is_empty() {
        return String::new();
    }
    let filter = FILTER.replace("column, key or value", "column or value");
    format!("<div class=\"tools\">{filter}</div>\n<div class=\"portraits\">\n{}</div>\n", each(portraits, portrait))
}

fn portrait(portrait: &Portrait) -> String {
    let figures = each(&portrait.figures, |(label, figure)| {
        format!("<div><dt>{label}</dt><dd>{}</dd></div>", inline(figure, GLIMPSE))
    });
    let histogram = each(&portrait.histogram, |(chart, [low, high])| {
        let most = tallest(chart);
        let bars = each(&chart.bars, |Bar { label, count, amounts: [number, share] }| {
            let title = escape(&format!("{}: {} ({})", label.plain(ROOM), number.plain(ROOM), share.plain(ROOM)));
            let fill = format!(r#"<span style="height:{:.1}%"></span>"#, 100.0 * *count as f64 / most);
            format!(
                r#"<span role="img" title="{title}" aria-label="{title}">{}</span>"#,
                if *count > 0 { &fill } else { "" }
            )
        });
        let peak = each(chart.bars.iter().max_by_key(|bar| bar.count), |bar| inline(&bar.amounts[0], ROOM));
        let (low, high) = (inline(low, GLIMPSE), inline(high, GLIMPSE));
        format!(
            "<h3>{} <small>tallest bar {peak}</small></h3><div class=\"histogram\">{bars}</div>\
             <div class=\"axis\">{low}{high}</div>\n",
            chart.title
        )
    });
    format!(
        "<details class=\"card portrait\" data-filter open><summary><span class=\"title\">{}</span> \
         <span class=\"type\">{}</span></summary>\n<div class=\"body\">{}<dl>{figures}</dl>\n{histogram}{}</div></details>\n",
        inline(&portrait.name, GLIMPSE),
        inline(&portrait.value_type, GLIMPSE),
        list("remarks", &portrait.notes),
        each(&portrait.rankings, ranking),
    )
}

fn tallest(chart: &Chart) -> f64 {
    chart.bars.iter().map(|bar| bar.count).max().unwrap_or(0).max(1) as f64
}

fn ranking(chart: &Chart) -> String {
    let rows = each(&chart.bars, |Bar { label, count, amounts: [number, share] }| {
        let part = Part { label: number.plain(ROOM), count: 1, shade: Shade::Cause(0) };
        let bar = bar(&[part], *count as f64 / tallest(chart));
        let (label, number, share) = (inline(label, GLIMPSE), inline(number, ROOM), inline(share, ROOM));
        format!(
            "<tr><td>{label}</td><td>{bar}</td><td class=\"count\">{number}</td><td class=\"count\">{share}</td></tr>"
        )
    });
    format!(
        "<div class=\"evidence\"><h3>{}</h3><table class=\"ranking\"><tbody>{rows}</tbody></table></div>\n",
        chart.title
    )
}
