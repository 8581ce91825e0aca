//! Samples.

use serde_json::{Value, json};

use super::{Twin, is_streamed, random, without};
use crate::support::{Random, tables};

/// The blocks with their rows in the data, and how many combinations there are and are covered.
fn blocks(report: &Value) -> Value {
    let table = &report["sampled"][0];
    json!([report["verdict"], table["rows_read"], table["coverage"], without(&table["blocks"], &["in_sample"])])
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn a_sample_has_the_same_blocks_and_only_candidates_come_back() {
    let (twin, mut rows) = (Twin::new(""), random::rows(15_000, &mut Random::new(9)));
    rows.iter_mut().enumerate().for_each(|(id, row)| row[8] = Some((id / 2).to_string()));
    let column = |of, cell: fn(usize) -> String| tables::typed(of, (0..rows.len()).map(|id| Some(cell(id))));
    let more = [
        ("code", column("Utf8", |id| if id == 14_999 { " é-1\t".to_owned() } else { format!("AB-{}", id % 3000) })),
        ("price", column("Float64", |id| if id == 7 { "NaN".to_owned() } else { format!("{}.25", id % 2000) })),
    ];
    let table = random::table(&rows, false);
    let columns = table.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(table.columns().to_vec());
    twin.sandbox.save("t.parquet", &tables::table(columns.chain(more)));

    let (here, there) =
        (twin.here("sample @t.parquet --out ./here"), twin.there("sample @t.parquet --out ./there --rows 900"));
    assert!(here["error"].is_null() && !is_streamed(&there), "{here} {there}");
    assert_eq!(blocks(&there), blocks(&here));
    let notes = there["sampled"][0]["data"]["notes"].to_string().replace(',', "");
    let came: u64 = notes.split("; ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(came < 13_000, "{notes}");
    let real = twin.here("diff ./there/t.parquet @t.parquet --no-key");
    assert_eq!(json!([real["rows"]["matched"], real["rows"]["only_in_source"]]), json!([900, 0]), "{real}");
    assert!(
        !format!("{there} {}", String::from_utf8_lossy(&twin.sandbox.read("there/_model/t.yml"))).contains("secret")
    );

    twin.sandbox.write("t.yml", "columns: {id: {unique: true}}");
    let report = twin.there("sample @t.parquet --out ./ruled --columns flag --rules ./t.yml");
    assert!(report.to_string().contains("streamed 15,000 rows from the cluster, since references"), "{report}");
}
