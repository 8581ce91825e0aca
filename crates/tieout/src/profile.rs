//! Profiles, and the rules that are drafted from them.

use tieout_files::write::{Output, refuse_inputs};
use tieout_model::*;
use tieout_profile::Scope;

use crate::Session;

impl Session {
    /// Describes each column of a dataset and, if asked, drafts rules that it passes.
    pub fn profile(&self, request: &ProfileRequest) -> Result<Report> {
        request.suggest.iter().try_for_each(|path| refuse_inputs(path, [request.data.location.as_str()]))?;
        let mut scope = Scope::default();
        (scope.columns, scope.ignore, scope.mask) =
            (request.columns.clone(), request.ignore.clone(), self.mask.clone());
        let mut profile = self.profile_anywhere(&request.data, &scope)?;
        profile.data.filter = request.data.filter.as_deref().map(|filter| self.shown(filter));

        let mut findings = profile.report();
        if let Some(path) = &request.suggest {
            if profile.rows == 0 {
                let error = Error::new("there are no rows to draft rules from").in_file(&profile.data.name);
                return Err(error.help("name data that is known to be good"));
            }
            let draft = profile.draft(request.data.read != ReadOptions::default());
            Output::save(path, draft.text.as_bytes())?;
            let suggested = findings.suggested.insert(Suggested::default());
            (suggested.file, suggested.rules) = (path.display().to_string(), draft.rules);
        }
        let verdict = match profile.rows {
            0 if !request.allow_empty => Verdict::Fail,
            _ if profile.columns.iter().any(|column| column.doubt.is_some()) => Verdict::Warn,
            _ => Verdict::Pass,
        };
        Ok(Report::new(ReportKind::Profile, verdict, Findings::Profile(Box::new(findings))))
    }
}
