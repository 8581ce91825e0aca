//! The HTML report in headless Chromium. Run with `cargo test -p tieout-report --test browser -- --ignored`.

mod reports;

use std::process::Command;

use serde_json::{Value, json};
use tieout_model::Report;

/// Runs the body of a JavaScript function on each report, and returns what it returned.
///
/// Each page stands in a frame of a phone's width, which is narrower than Chromium lets a window be.
fn on_a_phone(reports: &[Report], script: &str) -> Vec<Value> {
    let pages: Vec<_> = reports.iter().map(|report| tieout_report::html(report).unwrap()).collect();
    let pages = json!(pages).to_string().replace('<', "\\u003c");
    let host = format!(
        r#"<!DOCTYPE html><meta charset="utf-8"><body><pre></pre><script>
        for (const srcdoc of {pages}) {{
          document.body.append(Object.assign(document.createElement("iframe"), {{ srcdoc, width: 360, height: 640 }}));
        }}
        const test = (window, document, all) => {{ {script} }};
        onload = () => {{
          const answers = [...document.querySelectorAll("iframe")].map(({{ contentWindow, contentDocument }}) =>
            test(contentWindow, contentDocument, (selector) => [...contentDocument.querySelectorAll(selector)]));
          document.querySelector("pre").textContent = JSON.stringify(answers);
        }};
        </script>"#
    );
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("host.html");
    std::fs::write(&path, host).unwrap();

    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&path)
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8_lossy(&output.stdout);
    let answers = dom.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).map_or("", |(text, _)| text);
    let answers: Vec<Value> = serde_json::from_str(answers)
        .unwrap_or_else(|_| panic!("the script gave no answer: {}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(answers.len(), reports.len());
    answers
}

#[test]
#[ignore = "needs Chromium"]
fn examples_can_be_filtered() {
    let script = r#"
        const visible = (selector) => all(selector).filter((element) => element.checkVisibility());
        const [input] = visible(".filter input");
        return ["CLOSED", "measure_299", "nowhere", ""].map((text) => {
          input.value = text;
          input.dispatchEvent(new window.Event("input"));
          return [visible(".finding .title").length, visible(".finding tbody tr").length];
        });"#;
    let answers = on_a_phone(&[reports::failure(), reports::wide(300, 0)], script);
    assert_eq!(answers, [json!([[1, 3], [0, 0], [0, 0], [4, 0]]), json!([[0, 0], [1, 1], [0, 0], [10, 0]])]);
}

#[test]
#[ignore = "needs Chromium"]
fn examples_can_be_sorted() {
    let script = r#"
        const header = all(".finding th").find((header) => header.textContent === "key");
        const keys = () => [...header.closest("table").tBodies[0].rows].map((row) => row.cells[header.cellIndex]);
        const read = () => keys().map((cell) => cell.textContent).join();
        const click = () => (header.querySelector("button").click(), read());
        return [read(), click(), click()];"#;
    let orders = json!(["id 17,id 9,id 120", "id 9,id 17,id 120", "id 120,id 17,id 9"]);
    assert_eq!(on_a_phone(&[reports::failure()], script), [orders]);
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_values_stay_text() {
    let script = r#"
        const shown = document.querySelector("main").textContent.includes('<img src=x onerror="window.ran=1">');
        return { shown, ran: "ran" in window, intruders: all("img, a, main script, [onerror]").length };"#;
    for answer in on_a_phone(&reports::all_made_of(reports::HOSTILE), script) {
        assert_eq!(answer, json!({"shown": true, "ran": false, "intruders": 0}));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_overflows_a_phone() {
    // Tables of whole rows may scroll within their own box. Anything else that passes the edge is cut off.
    let script = r#"
        for (const fold of all("details")) fold.open = true;
        const edge = document.documentElement.clientWidth;
        const beyond = all("main *:not(.grid, .grid *)").filter((element) => element.getBoundingClientRect().right > edge);
        return { scrolls: document.documentElement.scrollWidth > edge, beyond: beyond.map((one) => one.tagName) };"#;
    let ordinary = reports::all().into_iter().map(|(_, report)| report);
    let pages: Vec<_> = ordinary.chain(reports::all_made_of(&"W".repeat(500))).collect();
    for (index, answer) in on_a_phone(&pages, script).into_iter().enumerate() {
        assert_eq!(answer, json!({"scrolls": false, "beyond": []}), "page {index}");
    }
}
