//! Covering arrays from PICT models, held against the independent checker.

use std::path::PathBuf;

use super::checker::Model;
use super::{generate, query, refusal, text};
use crate::support::{Random, Sandbox, for_seeds};

/// The number of rows in the array of a model, which must cover it.
fn covered(sandbox: &Sandbox, model: &str, strength: usize) -> usize {
    sandbox.write("model.pict", model);
    let report = generate(sandbox, &format!("model.pict --strength {strength} --out array.tsv"));
    let checker = Model::read(model);
    let rows = checker.rows(&text(sandbox, "array.tsv"));
    let combinations = checker.assert_covered(&rows, strength);
    assert!(model.contains("\n{") || report["covering"]["covered"] == combinations, "{report} of {model}");
    assert_eq!(report["row_count"], rows.len());
    rows.len()
}

/// A model with so many parameters of each number of values.
fn free(shape: &[(usize, usize)]) -> String {
    let sizes = shape.iter().flat_map(|&(size, count)| vec![size; count]);
    let values = |size| Vec::from_iter((0..size).map(|value: usize| value.to_string())).join(", ");
    sizes.enumerate().map(|(index, size)| format!("p{index}: {}\n", values(size))).collect()
}

#[test]
fn the_usual_benchmarks_get_small_arrays() {
    let goals: [(&[(usize, usize)], usize); 6] = [
        (&[(3, 4)], 9),
        (&[(3, 13)], 15),
        (&[(4, 15), (3, 17), (2, 29)], 30),
        (&[(4, 1), (3, 39), (2, 35)], 21),
        (&[(2, 100)], 10),
        (&[(10, 20)], 180),
    ];
    for (shape, goal) in goals {
        let rows = covered(&Sandbox::new(), &free(shape), 2);
        assert!(rows <= goal, "{shape:?} has {rows} rows");
    }
}

#[test]
fn orthogonal_arrays_are_found_over_every_small_field() {
    for (size, factors, strength) in
        [(4, 5, 2), (8, 9, 2), (9, 10, 2), (25, 6, 2), (6, 3, 2), (4, 5, 3), (5, 6, 4), (6, 4, 3)]
    {
        assert_eq!(covered(&Sandbox::new(), &free(&[(size, factors)]), strength), size.pow(strength as u32));
    }
}

fn any_test(random: &mut Random, sizes: &[usize], depth: usize) -> String {
    let (own, relation) = (random.below(sizes.len()), random.pick(&["=", "<>", "<", "<=", ">", ">="]));
    let value = random.below(sizes[own]);
    match random.below(if depth == 0 { 4 } else { 8 }) {
        0 => format!("[p{own}] {relation} [P{}]", random.below(sizes.len())),
        1 => format!("[p{own}] {} {{{value}, {}}}", random.pick(&["IN", "not in"]), random.below(sizes[own])),
        2 | 3 => format!("[p{own}]{relation}{value}"),
        4 => format!("NOT ({})", any_test(random, sizes, depth - 1)),
        _ => {
            let join = random.pick(&["AND", "or", "OR"]);
            format!("{} {join} {}", any_test(random, sizes, depth - 1), any_test(random, sizes, depth - 1))
        }
    }
}

#[test]
fn any_model_is_covered_under_its_constraints() {
    for_seeds(40, |random, sandbox| {
        let sizes: Vec<usize> = (0..2 + random.below(4)).map(|_| 1 + random.below(4)).collect();
        let has_groups = random.percent(30);
        let mut model = String::new();
        for (index, &size) in sizes.iter().enumerate() {
            let invalid = if !has_groups && random.percent(20) { ", ~9" } else { "" };
            model += &free(&[(size, 1)]).replace("p0", &format!("p{index}")).replace('\n', &format!("{invalid}\n"));
        }
        for _ in 0..if has_groups { 1 + random.below(2) } else { 0 } {
            let members = Vec::from_iter((0..3).map(|_| format!("p{}", random.below(sizes.len()))));
            model += &format!("{{ {} }} @ {}\n", members.join(", "), 1 + random.below(2));
        }
        for _ in 0..random.below(4) {
            let [condition, then, otherwise] = [(); 3].map(|()| any_test(random, &sizes, 2));
            let otherwise = if random.percent(20) { format!("\n  ELSE {otherwise}") } else { String::new() };
            model += &format!("IF {condition} THEN {then}{otherwise};\n");
        }
        sandbox.write("model.pict", &model);
        if sandbox.run("tieout generate model.pict --rows 50 --out drawn.tsv").stderr.contains("allow no row") {
            return assert_eq!(Model::read(&model.replace(", ~9", "")).assert_covered(&[], 1), 0);
        }
        assert_eq!(Model::read(&model).rows(&text(sandbox, "drawn.tsv")).len(), 50);
        covered(sandbox, &model, 1 + random.below(3));
    });
}

const PARCELS: &str = "# Parcels
Service: Standard (50), Express | Next Day, Freight
Weight: 0.5, 2, 30, ~-1
From: Home, EU North, EU South, Overseas
To: <From>
Signed: yes, no

IF [service] = \"EXPRESS\" THEN [To] LIKE \"eu*\" OR [To] = [From];
IF [Weight] > 10 THEN [Service] = \"Freight\" ELSE [Service] <> \"Freight\";
";

#[test]
fn aliases_take_turns_and_an_invalid_value_is_marked_or_named() {
    let sandbox = Sandbox::new();
    covered(&sandbox, PARCELS, 2);
    let array = text(&sandbox, "array.tsv");
    assert!(array.contains("Express\t") && array.contains("Next Day\t") && array.contains("\t~-1\t"), "{array}");
    generate(&sandbox, "model.pict --invalid --out named.csv");
    assert_eq!(query(&sandbox, "select distinct _invalid from 'named.csv' where weight < 0"), "Weight.~-1");
    assert_eq!(query(&sandbox, "select count(_invalid) from 'named.csv' where weight > 0"), "0");
}

#[test]
fn weights_steer_drawn_rows_and_the_cells_that_no_pair_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("model.pict", free(&[(8, 2)]) + "c: rare, usual (9)\n");
    generate(&sandbox, "model.pict --rows 5000 --out drawn.parquet");
    assert_eq!(query(&sandbox, "select count(*) between 400 and 600 from 'drawn.parquet' where c = 'rare'"), "true");
    generate(&sandbox, "model.pict --out array.parquet");
    assert_eq!(
        query(&sandbox, "select count(*), count(*) filter (where c = 'rare') < 24 from 'array.parquet'"),
        "64 true"
    );
}

#[test]
fn a_sub_model_keeps_its_settings_few() {
    let sandbox = Sandbox::new();
    covered(&sandbox, &(free(&[(3, 4), (4, 1)]) + "{ p0, p1, p2, p3 } @ 2\n"), 2);
    assert_eq!(query(&sandbox, "select count(*) from (select distinct p0, p1, p2, p3 from 'array.tsv')"), "9");
}

#[test]
fn a_model_reads_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let wide = "\u{feff}".to_owned() + &PARCELS.replace('\n', "\r\n");
    let wide: Vec<u8> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (folder, bytes) in [
        ("a", PARCELS.as_bytes()),
        ("b", &wide),
        ("c", PARCELS.replace(' ', "  ").replace("EU  ", "EU ").replace("t  D", "t D").as_bytes()),
    ] {
        sandbox.write(&format!("{folder}/parcels.txt"), bytes);
        generate(&sandbox, &format!("{folder}/parcels.txt --out {folder}.csv --threads {}", folder.as_bytes()[0] - 96));
        assert_eq!(text(&sandbox, &format!("{folder}.csv")), text(&sandbox, "a.csv"));
    }
}

#[test]
fn a_fault_in_a_model_is_named_with_its_line() {
    let faults = [
        ("A: 1, 2\nB: x, y\nIF [C] = 1 THEN [A] = 2;", "there is no parameter `C`", Some(3)),
        ("A: 1, 2\nB: x, y\n[A] = 1\n", "`;` is expected here", Some(3)),
        ("A: 1, 2\nB: x, y\n[B] = x;", "a number, or text in straight double quotes, is expected here", Some(3)),
        (
            "A: 1, 2\nB: x, y\n\n[B] > 3;",
            "`B` is put in order with a number, but not all its values are numbers",
            Some(4),
        ),
        ("A: 1, 2\na: 3", "there are two parameters `a`", Some(2)),
        ("A: ~1", "`A` has no valid value", Some(1)),
        ("A: 1, 2\n{ A } @ 0", "this is not a sub-model", Some(2)),
        ("A: 1, 2\n[A] > 2;", "the constraints allow no row of valid values", None),
        (&format!("A: 1\n{}", "(".repeat(9000)), "the constraint is nested over 100 deep", Some(2)),
        (&free(&[(50, 200)]), "at strength 2 there are too many combinations to cover: over 20,000,000", None),
    ];
    for (model, message, line) in faults {
        let sandbox = Sandbox::new();
        sandbox.write("model.pict", model);
        let error = refusal(&sandbox, "model.pict --out a.csv");
        assert_eq!(
            (error["message"].as_str(), error["line"].as_u64(), error["file"].as_str()),
            (Some(message), line, Some("model.pict"))
        );
    }
}

#[test]
#[ignore = "needs TIEOUT_PICT: a folder of PICT's own models, with its output for each as expected/NAME[_oSTRENGTH].tsv"]
fn no_array_is_larger_than_that_of_pict() {
    let folder = PathBuf::from(std::env::var_os("TIEOUT_PICT").expect("TIEOUT_PICT is set"));
    let mut outputs = Vec::from_iter(folder.join("expected").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    outputs.sort();
    let sizes = outputs.iter().map(|path| {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let (name, strength) = stem.split_once("_o").unwrap_or((stem, "2"));
        let model = std::fs::read_to_string(folder.join(format!("{name}.txt"))).unwrap();
        let theirs = std::fs::read_to_string(path).unwrap().lines().count() - 1;
        let ours = covered(&Sandbox::new(), &model, strength.parse().unwrap());
        println!("{stem}: {ours} rows, and PICT has {theirs}");
        (ours, theirs)
    });
    let sizes = Vec::from_iter(sizes);
    assert!(!sizes.is_empty() && sizes.iter().all(|(ours, theirs)| ours <= theirs));
}
