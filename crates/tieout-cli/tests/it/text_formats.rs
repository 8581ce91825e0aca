//! Random tables in each format of text, against the same rows as JSON, at any batch size and on any threads.

use serde_json::json;
use tieout::{DiffRequest, Key, Session};

use crate::support::{Random, Sandbox, any_session, fates, findings, for_seeds};

#[derive(Clone)]
struct Row {
    id: usize,
    name: String,
    cents: i64,
    tags: Vec<usize>,
}

impl Row {
    fn any(id: usize, random: &mut Random) -> Self {
        let pieces = ["a", "é", "日", "\"", ",", "a b", "<row>", "&", "]", "'", "\\"];
        let name = (0..random.below(4)).map(|_| random.pick(&pieces)).collect();
        Self { id, name, cents: random.within(-99_999..99_999), tags: (0..random.below(3)).collect() }
    }

    fn amount(&self) -> String {
        format!("{}{}.{:02}", if self.cents < 0 { "-" } else { "" }, self.cents.abs() / 100, self.cents.abs() % 100)
    }
}

/// A format: the name of a file, its reading options, and how it writes the start, a row, and the end.
struct Writer {
    name: &'static str,
    options: &'static [&'static str],
    around: [&'static str; 2],
    row: fn(&Row, &mut Random) -> String,
}

const HIVE: Writer = Writer {
    name: "000000_0",
    options: &["names=id,name,amount"],
    around: ["", ""],
    row: |row, _| format!("{}\x01{}\x01{}", row.id, if row.name.is_empty() { "\\N" } else { &row.name }, row.amount()),
};

const HADOOP: Writer = Writer {
    name: "part-r-00000",
    options: &["names=id,amount,name"],
    around: ["", ""],
    row: |row, _| format!("{}\t{}\t{}", row.id, row.amount(), row.name),
};

const FIXED: Writer = Writer {
    name: "feed.dat",
    options: &["layout=id:5,name:16,amount:7.2", "skip=1", "footer=1"],
    around: ["HEADER\n", "TRAILER"],
    row: |row, _| format!("{:05}{:16}{:+07}", row.id, row.name, row.cents),
};

const LOG: Writer = Writer {
    name: "app.log",
    options: &[r"pattern=\[%{INT:id}\] %{DATA:name} paid %{NUMBER:amount}", "unmatched=skip"],
    around: ["started\n", "stopped\n"],
    row: |row, _| format!("[{}] {} paid {}", row.id, row.name, row.amount()),
};

/// Whatever looks like the start of a row, but is none, must not mislead a thread that starts in the middle.
const XML: Writer = Writer {
    name: "feed.xml",
    options: &["lists=tag"],
    around: ["<rows xmlns='u' xmlns:p='u'>\n", "</rows>"],
    row: |row, random| {
        let name = match random.percent(50) {
            true => format!("<![CDATA[{}]]>", row.name),
            false => row.name.replace('&', "&amp;").replace('<', "&lt;"),
        };
        let mut parts = [
            format!("<name>{name}</name>"),
            format!("<p:amount>{}</p:amount>", row.amount()),
            row.tags.iter().map(|tag| format!("<tag><row>{tag}</row></tag>\n")).collect(),
            random.pick(&["", "", "  ", "<!-- <row id='0'/><row id='0'> -->", "<?skip <row/> ?>"]).to_owned(),
        ];
        random.shuffle(&mut parts);
        let tag = random.pick(&["row", "row", "row", "p:row"]);
        format!("<{tag} id='{}'>{}</{tag}>", row.id, parts.concat())
    },
};

impl Writer {
    /// The text, and the line on which each row starts.
    fn text(&self, rows: &[Row], random: &mut Random) -> (String, Vec<u64>) {
        let (mut text, mut lines, mut line) =
            (self.around[0].to_owned(), Vec::new(), self.around[0].lines().count() + 1);
        for row in rows {
            let written = (self.row)(row, random) + random.pick(&["\n", "\n", "\r\n", "\n\n"]);
            lines.push(line as u64);
            line += written.matches('\n').count();
            text += &written;
        }
        (text + self.around[1], lines)
    }

    fn json(&self, rows: &[Row]) -> String {
        let record = |row: &Row| {
            let tags: Vec<_> = row.tags.iter().map(|tag| json!({"row": tag})).collect();
            let tags = json!(Some(tags).filter(|tags| !tags.is_empty()));
            let tags = if self.name == XML.name { format!(r#","tag":{tags}"#) } else { String::new() };
            format!("{{\"id\":{},\"name\":{},\"amount\":{}{tags}}}\n", row.id, json!(row.name), row.amount())
        };
        rows.iter().map(record).collect()
    }

    /// Alters, drops or doubles one row, or none, and expects just that to be found, at its line.
    fn finds_one_break(&self) {
        for_seeds(24, |random, sandbox| {
            let mut rows: Vec<Row> = (0..random.pick(&[3, 40, 300])).map(|id| Row::any(id, random)).collect();
            rows[0].tags = vec![0];
            let (mut others, index, count) = (rows.clone(), 1 + random.below(rows.len() - 1), rows.len() as u64);
            let expected = match random.below(4) {
                0 => [count, 0, 0, 0],
                1 => {
                    others[index].cents += 1;
                    [count - 1, 1, 0, 0]
                }
                2 => {
                    others.remove(index);
                    [count - 1, 0, 1, 0]
                }
                _ => {
                    others.push(rows[index].clone());
                    [count, 0, 0, 1]
                }
            };
            random.shuffle(&mut others);
            let (text, lines) = self.text(&rows, random);
            std::fs::create_dir(sandbox.path("other")).unwrap();
            let alike = sandbox.write(&format!("other/{}", self.name), self.text(&others, random).0);
            for target in [&sandbox.write("rows.jsonl", self.json(&others)), &alike] {
                let mut request = DiffRequest::new(&*sandbox.write(self.name, &text), &**target);
                request.key = Key::of(["id"]);
                for data in
                    [&mut request.source, &mut request.target].into_iter().take(1 + usize::from(*target == alike))
                {
                    self.options.iter().for_each(|option| data.read.set(option).unwrap());
                }
                let diff = findings(&any_session(random), &request);
                assert_eq!(fates(&diff), expected, "against {}", target.display());
                assert!(diff.columns_only_in_source.is_empty() && diff.columns_only_in_target.is_empty());
                let changed = diff.columns.iter().flat_map(|column| &column.examples);
                assert_eq!(changed.map(|cell| cell.at.source.line).next(), (expected[1] == 1).then_some(lines[index]));
            }
        });
    }
}

#[test]
fn one_break_is_found_in_hive_text() {
    HIVE.finds_one_break();
}

#[test]
fn one_break_is_found_in_hadoop_output() {
    HADOOP.finds_one_break();
}

#[test]
fn one_break_is_found_in_fixed_widths() {
    FIXED.finds_one_break();
}

#[test]
fn one_break_is_found_in_a_log() {
    LOG.finds_one_break();
}

#[test]
fn one_break_is_found_in_xml() {
    XML.finds_one_break();
}

#[test]
fn xml_that_is_cut_off_anywhere_is_the_same_error_on_any_threads() {
    for_seeds(60, |random, sandbox| {
        let rows: Vec<Row> = (0..40).map(|id| Row::any(id, random)).collect();
        let text = XML.text(&rows, random).0;
        let cut = sandbox.write("cut.xml", &text.as_bytes()[..random.below(text.len())]);
        let mut request = DiffRequest::new(&*cut, &*cut);
        request.source.read.set("encoding=utf-8").unwrap();
        let errors = [Session::default(), any_session(random)].map(|session| session.diff(&request).unwrap_err());
        assert_eq!(errors[0], errors[1]);
    });
}

#[test]
fn the_deepest_xml_is_compared_and_its_breaks_are_written() {
    let sandbox = Sandbox::new();
    for (name, value) in [("a.xml", 1), ("b.xml", 2)] {
        let nested = format!("{}{value}{}", "<v/><v>".repeat(98), "</v>".repeat(98));
        sandbox.write(name, format!("<rows><row id='1'>{nested}</row></rows>"));
    }
    let run = sandbox.run("tieout diff a.xml b.xml --key id --breaks out --format json");
    assert_eq!((run.exit, &run.json()["rows"]["changed"]), (Some(1), &json!(1)), "{run:?}");
}

#[test]
fn a_layout_is_read_from_a_table_as_a_spreadsheet_saves_it() {
    let sandbox = Sandbox::new();
    sandbox.write("feed.dat", "1 Ann00125\n");
    sandbox.write("rows.csv", "id,\"last, first\",amount\n1,Ann,1.25\n");
    let run = |layout: &str| {
        sandbox.write("layout.csv", layout);
        sandbox.run("tieout diff feed.dat rows.csv --key id --read layout=layout.csv --format json")
    };
    let layout =
        "\u{feff}Field;Start;Length;Decimals;Notes\r\namount;6;5;2;\r\nid;1;1;;key\r\nlast, first;3;3;;\r\n;;;;\r\n";
    assert_eq!(run(layout).exit, Some(0));
    let error = &run("name,start,end\nid,1,1\nname,0,4\n").json()["error"];
    assert_eq!((&error["file"], &error["line"]), (&json!("layout.csv"), &json!(3)), "{error}");
}
