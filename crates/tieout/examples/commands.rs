//! Each command through the library. `bench/interfaces.py` writes the folder that it reads, and times it.
//!
//!     cargo run --release --example commands -- COMMAND FOLDER OUT

use tieout::*;

const QUERY: &str = "select status, count(*), sum(amount), count(distinct id) from s where amount > 10 group by 1";

fn main() -> Result<()> {
    let [_, command, folder, out] = &Vec::from_iter(std::env::args())[..] else {
        return Err(Error::new("give a command, a folder and an output"));
    };
    let [source, target, rules] =
        ["source.parquet", "target.parquet", "rules.yml"].map(|name| format!("{folder}/{name}"));
    let session = Session::default();
    let report = match command.as_str() {
        "diff" => {
            let mut request = DiffRequest::new(source, target);
            request.key = Key::of(["id"]);
            session.diff(&request)
        }
        "totals" => {
            let mut request = TotalsRequest::new(source, target);
            request.by = vec!["status".to_owned()];
            session.totals(&request)
        }
        "sql" => {
            let mut request = SqlRequest::new(QUERY);
            request.tables = vec![("s".to_owned(), source.into())];
            session.sql(&request)
        }
        "check" => session.check(&CheckRequest::new(source, rules.as_str())),
        "profile" => session.profile(&ProfileRequest::new(source)),
        "dedupe" => session.dedupe(&DedupeRequest::new(source, out)),
        "sample" => session.sample(&SampleRequest::new([source], out)),
        "manifest" => session.write_manifest(&WriteManifestRequest::new(source, out)),
        other => Err(Error::new(format!("there is no command `{other}`"))),
    }?;
    println!("{}", render::json(&report));
    Ok(())
}
