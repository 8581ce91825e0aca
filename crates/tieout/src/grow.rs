//! Synthetic rows that a cluster writes.

use tieout_check::RuleFile;
use tieout_model::rules::Rule;
use tieout_model::words::counted;
use tieout_model::*;
use tieout_spark::Folder;

use crate::Session;

/// So many rows are made here, for the cluster to grow.
const SEEDS: u64 = 50_000;

impl Session {
    /// Makes some rows here, and has the cluster repeat them. It writes them only once they have passed the rules there.
    pub(crate) fn grow(&self, request: &GenerateRequest, folder: &Folder) -> Result<GenerateReport> {
        let ([model], Some(rows), false) = (&request.models[..], request.rows, request.invalid) else {
            let error = Error::new("a cluster grows one table of rules, without invalid rows");
            return Err(error.help("give one rule file and --rows N, or write to this machine"));
        };
        let rules = RuleFile::load(model)?;
        let declared = rules.rules.declared();
        let scratch = crate::Aside::folder(&std::env::temp_dir(), "tieout-")
            .map_err(|error| Error::new(format!("cannot make a temporary folder: {error}")))?;
        let mut few = request.clone();
        (few.out, few.rows) = (scratch.path().join("seeds.parquet"), Some(rows.min(SEEDS)));
        // What is true of the whole table need not be true of its first rows.
        let is_of_whole = |rule: &Rule| matches!(rule, Rule::Rows(_) | Rule::Table(_) | Rule::Distinct(_));
        few.skip.extend(
            declared.iter().filter(|check| is_of_whole(&check.rule) && rows > SEEDS).map(|check| check.name.clone()),
        );
        let mut findings = tieout_synth::generate(&few, &|data| self.open_filtered(data), &|_| Ok(()), &self.context)?;

        // One column of each key is enough to keep the rounds apart. It should not be one that refers to another table.
        let refers = |name: &&String| {
            declared.iter().any(|check| matches!(check.rule, Rule::References(_)) && check.columns.contains(name))
        };
        let keys = declared.iter().filter(|check| check.rule == Rule::Unique);
        let mut unique: Vec<String> =
            keys.filter_map(|key| key.columns.iter().find(|name| !refers(name)).cloned()).collect();
        unique.sort();
        unique.dedup();
        let seeds = tieout_lake::open(&few.out.to_string_lossy(), &ReadOptions::default(), &self.context)?;
        let grown = folder.grown(&*seeds, rows, &unique, &self.context)?;

        let mut check = CheckRequest::new(folder.name.as_str(), model.clone());
        (check.tables, check.as_of, check.allow_empty) = (request.tables.clone(), request.as_of.clone(), true);
        let report = self.check_dataset(&check, &rules, grown.clone())?;
        let results = report.check().into_iter().flat_map(|found| &found.checks);
        if let Some(broken) =
            results.filter(|it| !request.skip.contains(&it.name)).find(|it| it.verdict >= Verdict::Fail)
        {
            let error =
                Error::new(format!("repeating {} would break `{}`", counted(seeds.size().rows, "row"), broken.name));
            return Err(error.help("--skip that rule, or write to this machine, where every row is drawn by itself"));
        }
        let written = folder.write_rows(&*grown, &self.context)?;
        for table in &mut findings.generated {
            (table.out, table.row_count) = (folder.name.clone(), written);
            table.skipped.retain(|name| request.skip.contains(name));
            table.notes.push(format!("grown on the cluster from {}", counted(seeds.size().rows, "row")));
        }
        Ok(findings)
    }
}
