//! Synthetic rows.

use tieout_model::*;

use crate::Session;

impl Session {
    /// Writes synthetic rows for each model. Either every table is written and keeps its rules, or none is.
    pub fn generate(&self, request: &GenerateRequest) -> Result<Report> {
        let open = |data: &Data| self.open_filtered(data);
        let findings = match self.output_on_cluster(Some(&request.out))? {
            Some(folder) => self.grow(request, &folder)?,
            None => tieout_synth::generate(request, &open, &|path| self.refuse_opened(path), &self.context)?,
        };
        // A report must not replace what was just written.
        findings.generated.iter().for_each(|table| self.note_opened(&table.out));
        let warns = findings.generated.iter().any(|table| !table.warnings.is_empty());
        let verdict = if warns { Verdict::Warn } else { Verdict::Pass };
        Ok(Report::new(ReportKind::Generate, verdict, Findings::Generate(findings)))
    }
}
