//! The examples: that they pass, and that they catch what is planted in them.

use super::{ROOT, verdicts};
use crate::support::Sandbox;

/// A sandbox with a copy of the examples.
fn examples() -> Sandbox {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&format!("cp -R '{ROOT}/examples' .")).exit, Some(0));
    sandbox
}

#[test]
fn the_pipeline_and_the_word_count_pass() {
    let run = examples().run("tieout test examples/pipeline examples/wordcount --format json");
    assert_eq!((run.exit, &run.json()["verdict"]), (Some(0), &"pass".into()), "{}", run.stdout);
    assert_eq!(run.json()["tests"].as_array().unwrap().len(), 7);
}

#[test]
fn the_sound_job_passes_each_drill() {
    let report = examples().run("tieout test examples/drills/sound.tieout.yml --format json").json();
    let steps = report["tests"][0]["steps"].as_array().unwrap();
    let passed = steps.iter().filter(|step| step["verdict"] == "pass");
    let passed: Vec<_> = passed.filter_map(|step| step["name"].as_str()?.rsplit(": ").next()).collect();
    let drills = "run twice, 4 workers, input reversed, input shuffled, input split in 3, numbers in order, huge beside tiny, \
                  large offset, tiny perturbation, killed while writing, fault while writing, growth";
    assert!(report["verdict"] == "pass" && drills.split(", ").all(|drill| passed.contains(&drill)), "{report:#}");
}

#[test]
fn each_faulty_job_fails_its_drill() {
    let report = examples()
        .run("tieout test examples/drills/faulty.tieout.yml --var verdict=pass --jobs 4 --format json")
        .json();
    let first_failed = |test: &serde_json::Value| {
        let step = test["steps"].as_array()?.iter().find(|step| step["verdict"] == "fail")?;
        Some(step["name"].as_str()?.rsplit(": ").next()?.to_owned())
    };
    let found: Vec<_> = report["tests"].as_array().unwrap().iter().filter_map(first_failed).collect();
    let drills = "4 workers, input reversed, input split in 3, run twice, killed while writing, fault while writing, \
                  huge beside tiny, large offset, growth";
    assert_eq!(found.join(", "), drills, "{}", verdicts(&report));
}

/// The stage that each bug is in, a piece of `pipeline.sh`, and what it becomes.
const BUGS: [(&str, &str, &str); 24] = [
    ("raw", "'NR == 1 || FNR > 1'", "'NR == 1 || FNR > 2'"),
    ("raw", "'NR == 1 || FNR > 1'", "1"),
    ("raw", "\"$landing\"/*.csv", "\"$landing\"/*28.csv"),
    ("raw", "\"$landing\"/*.csv", "\"$landing\"/*.csv \"$landing\"/*29.csv"),
    ("raw", "'NR == 1 || FNR > 1'", "-F, -v OFS=, 'NR == 1; FNR > 1 { $9 += 0; print }'"),
    ("raw", "'NR == 1 || FNR > 1'", "-F, -v OFS=, 'NR == 1; FNR > 1 { $6 = int($6); print }'"),
    ("curated", "$8 == \"void\"", "$8 == \"VOID\""),
    ("curated", "$8 == \"void\"", "$8 != \"open\""),
    ("curated", "? -$5 : $5", "? $5 : -$5"),
    ("curated", "$4 == \"S\" ? -$5 : $5", "$5"),
    ("curated", "toupper($7)", "$7"),
    ("curated", "\"%.2f\", quantity * $6", "\"%.1f\", quantity * $6"),
    ("curated", "quantity * $6", "quantity * $6 * 100"),
    ("curated", ": \"Unassigned\"", ": \"\""),
    ("curated", "$8 == \"void\"", "$8 == \"void\" || !($3 in desks)"),
    ("curated", "$2, $9,", "$2, $9 + 0,"),
    ("curated", "$2, $9,", "$9, $2,"),
    ("mart", "total[key] += $6", "total[key] = $6"),
    ("mart", "total[key] += $6", "total[key] += $6 < 0 ? -$6 : $6"),
    ("mart", "NR > 1 { key", "NR > 2 { key"),
    ("mart", "key, trades[key],", "key, trades[key] + 1,"),
    ("export", "$2 == \"USD\"", "$2 == \"EUR\""),
    ("export", "$4 / 1000", "$4 / 1024"),
    ("export", "sprintf(\"%.1f\", $4 / 1000)", "int($4 / 1000)"),
];

#[test]
fn each_planted_bug_is_caught_at_its_stage() {
    let sandbox = examples();
    let sound = String::from_utf8(sandbox.read("examples/pipeline/pipeline.sh")).unwrap();
    for (stage, piece, bug) in BUGS {
        assert_eq!(sound.matches(piece).count(), 1, "{piece}");
        sandbox.write("examples/pipeline/pipeline.sh", sound.replace(piece, bug));
        let report = sandbox.run("tieout test examples/pipeline --name 'each stage' --format json").json();
        let steps = report["tests"][0]["steps"].as_array().unwrap();
        let failed = steps.iter().find(|step| step["verdict"] != "pass").unwrap_or_else(|| panic!("{bug} passes"));
        let found = [&report["tests"][0]["first_failed_stage"], &failed["stage"], &failed["verdict"]];
        assert_eq!(found, [stage, stage, "fail"], "{bug}");
    }
}
