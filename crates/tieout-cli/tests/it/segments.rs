//! Where breaks concentrate, and what happened to whole rows.

use arrow::temporal_conversions::timestamp_s_to_datetime;
use tieout::{BreakKind, DiffReport, RowPatternKind};

use crate::support::{Random, Sandbox, by_id, tables};

#[derive(Clone)]
struct Order {
    id: i64,
    region: Option<&'static str>,
    channel: &'static str,
    /// Since the start of March 2024.
    seconds: i64,
    cents: i64,
}

fn orders() -> Vec<Order> {
    let mut random = Random::new(1);
    let order = |id| Order {
        id,
        region: random.pick(&[Some("EU"), Some("US"), Some("Côte d'Ivoire"), Some("APAC"), None]),
        channel: random.pick(&["web", "shop", "phone"]),
        seconds: random.within(0..31 * 86_400),
        cents: random.within(1..10_000_000),
    };
    (0..30_000).map(order).collect()
}

/// The findings for `orders` against `target`, as CSV and as Parquet.
fn diffs(target: &[Order]) -> [DiffReport; 2] {
    let table = |orders: &[Order]| {
        let column =
            |arrow_type, text: fn(&Order) -> Option<String>| tables::typed(arrow_type, orders.iter().map(text));
        tables::table([
            ("id", column("Int64", |order| Some(order.id.to_string()))),
            ("region", column("Utf8", |order| order.region.map(str::to_owned))),
            ("channel", column("Utf8", |order| Some(order.channel.to_owned()))),
            (
                "placed",
                column("Timestamp(Microsecond, None)", |order| {
                    Some(timestamp_s_to_datetime(1_709_251_200 + order.seconds)?.to_string())
                }),
            ),
            ("cents", column("Int64", |order| Some(order.cents.to_string()))),
        ])
    };
    let (sandbox, source, target) = (Sandbox::new(), table(&orders()), table(target));
    ["csv", "parquet"].map(|format| {
        by_id(&sandbox.save(&format!("a.{format}"), &source), &sandbox.save(&format!("b.{format}"), &target))
    })
}

fn segments(diff: &DiffReport) -> Vec<(BreakKind, &str, u64)> {
    diff.segments.iter().map(|segment| (segment.breaks, &*segment.condition, segment.rows)).collect()
}

fn patterns(diff: &DiffReport) -> Vec<(RowPatternKind, u64)> {
    diff.patterns.iter().map(|pattern| (pattern.pattern, pattern.rows)).collect()
}

/// Loses the rows that `is_lost`, and a few others if `with_strays`. Those rows must be the one segment.
#[track_caller]
fn assert_lost(condition: &str, with_strays: bool, is_lost: impl Fn(&Order) -> bool) {
    let (lost, mut kept): (Vec<_>, Vec<_>) = orders().into_iter().partition(is_lost);
    kept.retain(|order| !with_strays || order.id % 499 != 0);
    for diff in diffs(&kept) {
        assert_eq!(segments(&diff), [(BreakKind::OnlyInSource, condition, lost.len() as u64)]);
        let share = lost.len() as f64 / diff.rows.source as f64;
        assert!((diff.segments[0].share_of_all_rows - share).abs() < 0.01, "{:?}", diff.segments);
    }
}

#[test]
fn a_lost_partition() {
    assert_lost("region = 'Côte d''Ivoire'", true, |order| order.region == Some("Côte d'Ivoire"));
}

#[test]
fn lost_rows_with_a_null() {
    assert_lost("region IS NULL", false, |order| order.region.is_none());
}

#[test]
fn a_lost_day() {
    assert_lost("CAST(placed AS DATE) = '2024-03-31'", true, |order| order.seconds / 86_400 == 30);
}

#[test]
fn several_lost_days() {
    let condition = "CAST(placed AS DATE) BETWEEN '2024-03-11' AND '2024-03-17'";
    assert_lost(condition, false, |order| (10..17).contains(&(order.seconds / 86_400)));
}

#[test]
fn a_lost_range_of_keys() {
    assert_lost("id BETWEEN 12000 AND 16999", false, |order| (12_000..17_000).contains(&order.id));
}

#[test]
fn a_lost_range_of_keys_among_strays() {
    assert_lost("id BETWEEN 12000 AND 16999", true, |order| (12_000..17_000).contains(&order.id));
}

#[test]
fn rows_lost_by_two_columns() {
    assert_lost("region = 'EU' AND channel = 'web'", true, |order| {
        order.region == Some("EU") && order.channel == "web"
    });
}

#[test]
fn changes_in_one_partition() {
    let mut target = orders();
    let changed = target.iter_mut().filter(|order| order.channel == "shop").map(|order| order.cents *= 100).count();
    for diff in diffs(&target) {
        assert_eq!(segments(&diff), [(BreakKind::Changed, "channel = 'shop'", changed as u64)]);
    }
}

#[test]
fn a_batch_loaded_twice() {
    let mut target = orders();
    target.extend_from_within(500..1_700);
    for diff in diffs(&target) {
        assert_eq!(patterns(&diff), [(RowPatternKind::LoadedTwice, 1_200)]);
        assert_eq!(segments(&diff), [(BreakKind::OnlyInTarget, "id BETWEEN 500 AND 1699", 1_200)]);
    }
}

#[test]
fn altered_keys_among_lost_rows() {
    let mut target = orders();
    target.retain(|order| order.id % 100 != 1);
    target.iter_mut().filter(|order| order.id % 100 == 0).for_each(|order| order.id += 1_000_000);
    for diff in diffs(&target) {
        assert_eq!(patterns(&diff), [(RowPatternKind::KeyAltered, 300)]);
    }
}
