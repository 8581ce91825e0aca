//! One sample, from its request to its report.

use std::path::Path;
use std::sync::Arc;

use tieout_check::{Column, Opener};
use tieout_dataset::{Context, Dataset, Held, RowSet, View};
use tieout_files::write::refuse_inputs;
use tieout_model::rules::Rule;
use tieout_model::words::{count, counted};
use tieout_model::{
    Data, Error, Findings, Report, ReportKind, Result, RuleSource, SampleReport, SampleRequest, Side, Verdict,
};
use tieout_profile::Profile;
use tieout_sql::spark::{Attempt, Stop};

use crate::cluster::{self, Cluster};
use crate::links::{self, Link, table_at};
use crate::model::{Census, Model, dependencies, saved};
use crate::pseudonym::Pseudonyms;
use crate::selection::{Reason, Selection};
use crate::table::{Prepared, Table, model_path};
use crate::witnesses::Witnesses;
use crate::write::{Layout, Stage};
use crate::{Studied, fill, queries, report, update};

/// Writes the sample of `tables` that `request` asks for. Its own locations and rules are not opened: the tables stand
/// for them. `open` opens other datasets that rules name, and an earlier sample.
///
/// The columns in `mask` are covered by their real values, and written as [`MASKED`](tieout_model::MASKED).
pub fn sample(
    request: &SampleRequest,
    tables: Vec<Table>,
    open: Opener,
    mask: &[String],
    context: &Context,
) -> Result<Report> {
    let tables = tables.into_iter().map(|table| (table, None)).collect();
    sample_on(request, tables, open, mask, context).map_err(|stop| match stop {
        Stop::Failed(error) => error,
        Stop::Cannot(why) => Error::internal(why),
    })
}

/// As [`sample`], where some tables are on a cluster, which scans them. Nothing is written if it cannot.
pub fn sample_on(
    request: &SampleRequest,
    tables: Vec<(Table, Option<&dyn Cluster>)>,
    open: Opener,
    mask: &[String],
    context: &Context,
) -> Attempt<Report> {
    if !(1..=3).contains(&request.strength) {
        let error = Error::new(format!("a sample cannot have the strength {}", request.strength));
        return Err(error.help("give 1, 2 or 3").into());
    }
    let (tables, clusters): (Vec<Table>, Vec<_>) = tables.into_iter().unzip();
    if clusters.iter().any(Option::is_some) {
        cluster::refuse(request, &tables)?;
    }
    let pseudonyms =
        (!request.pseudonymize.is_empty()).then(|| Pseudonyms::new(request.pseudonym_key.as_ref())).transpose()?;
    let mut tables = Prepared::all(tables, request, mask)?;
    let inputs = refuse_overlap(request, &tables)?;
    let mut there = Vec::new();
    for (table, cluster) in tables.iter_mut().zip(&clusters) {
        there.push(cluster.map(|cluster| cluster::study(table, cluster, request, context)).transpose()?);
    }
    let (mut links, outside) = links::find(&tables, context)?;
    hide_both_ends(&mut tables, &links)?;
    let queries = queries::load(&request.queries, &tables)?;

    let study = |(index, there): (usize, Option<Studied>)| {
        there.map_or_else(|| study(index, &tables, &mut links, request, open, context), Ok)
    };
    let studied = there.into_iter().enumerate().map(study).collect::<Result<Vec<_>>>()?;
    let layouts: Vec<Layout> = tables.iter().map(Layout::of).collect();
    let (mut selection, mut findings) = (Selection::new(&tables, &studied, &links, context), SampleReport::default());
    let (mut earlier, mut gone) = (Vec::new(), Vec::new());
    for (index, (table, layout)) in tables.iter().zip(&layouts).enumerate() {
        let is_there = request.out.join(&layout.name).exists();
        if is_there && layout.is_folder && !request.out.join(model_path(&table.table.name)).exists() {
            let error =
                Error::new(format!("{} is there already, and is no sample", request.out.join(&layout.name).display()));
            return Err(error.help("choose another --out").into());
        }
        let (rows, lost) = match request.update && is_there {
            true => update::find_again(table, open(&layout.data(table, &request.out))?, pseudonyms.as_ref(), context)?,
            false => Default::default(),
        };
        rows.iter().for_each(|&row| selection.add((index, row), Reason::Earlier, None));
        earlier.push(RowSet::of(&rows));
        gone.push(lost);
    }
    findings.queries =
        queries::cover(&queries, &tables, &earlier, context, |row| selection.add(row, Reason::Query, None))?;
    selection.cover()?;
    if let Some(rows) = request.rows {
        let largest = (0..tables.len()).rev().max_by_key(|&index| studied[index].witnesses.rows).unwrap_or(0);
        let needed = selection.rows[largest].len() as u64;
        if needed > rows {
            let name = &tables[largest].table.name;
            findings.warnings.push(format!(
                "{name} needs {}, which is more than --rows {}",
                counted(needed, "row"),
                count(rows)
            ));
        }
        fill::fill(&mut selection, &tables, &studied, rows, context)?;
    }

    let (mut stage, mut written) = (Stage::new(&request.out, inputs)?, Vec::<Arc<dyn Dataset>>::new());
    for (index, (table, own)) in tables.iter().zip(&studied).enumerate() {
        selection.describe(index)?;
        let (rows, mut batches) = (Vec::from_iter(selection.rows[index].keys().copied()), Vec::new());
        let keep = |batch| batches.extend((!queries.is_empty()).then_some(batch));
        stage.table((table, &layouts[index]), &rows, pseudonyms.as_ref(), context, keep)?;
        written.push(Arc::new(Held::new(table.source.dataset.clone(), batches)));

        let own_links = links.iter().filter(|link| link.tables.source == index && !link.is_twin);
        let place = |to: usize| if to == index { "data".to_owned() } else { format!("../{}", layouts[to].name) };
        let references =
            own_links.map(|link| link.as_check(place(link.tables.target), &tables)).chain(outside[index].clone());
        let path = model_path(&table.table.name);
        stage.text(&path, &saved(table, &own.profile, &own.model, &own.dependencies, references.collect())?)?;

        let mut sampled = report::table(&selection, index, table, own);
        [sampled.file, sampled.model] =
            [Path::new(&layouts[index].name), &path].map(|path| request.out.join(path).display().to_string());
        sampled.rows_gone = gone[index];
        if sampled.coverage.iter().any(|coverage| coverage.in_data != coverage.in_sample) {
            let error =
                Error::new("the rows were not the same each time that they were read").in_file(&sampled.data.name);
            return Err(error.help("run again once nothing is writing to the data").into());
        }
        findings.sampled.push(sampled);
    }
    queries::try_on(&queries, &tables, &written, &mut findings, context)?;
    findings.references = report::references(&selection, &links, &tables);
    (findings.out, findings.strength) = (request.out.display().to_string(), request.strength);

    let is_empty = !request.allow_empty && findings.sampled.iter().all(|table| table.rows_read == 0);
    let verdict = match () {
        () if is_empty => Verdict::Fail,
        () if findings.warnings.is_empty() => Verdict::Pass,
        () => Verdict::Warn,
    };
    // An export that came out empty must not take the place of a good sample.
    if !is_empty {
        stage.commit(
            &layouts.iter().filter(|layout| layout.is_folder).map(|layout| &*layout.name).collect::<Vec<_>>(),
        )?;
    }
    Ok(Report::new(ReportKind::Sample, verdict, Findings::Sample(Box::new(findings))))
}

/// The locations that no file may replace. It is an error if the sample is bound to, or would become part of its data.
fn refuse_overlap(request: &SampleRequest, tables: &[Prepared]) -> Result<Vec<String>> {
    let mut inputs: Vec<String> =
        request.data.iter().chain(tables.iter().map(|own| &own.table.data)).map(|data| data.location.clone()).collect();
    let rules =
        request.rules.iter().filter_map(|rules| if let RuleSource::File(path) = &rules.1 { Some(path) } else { None });
    inputs.extend(rules.chain(&request.queries).map(|path| path.display().to_string()));
    let existing = std::path::absolute(&request.out)
        .ok()
        .and_then(|out| out.ancestors().find_map(|path| path.canonicalize().ok()));
    for own in tables.iter().map(|own| &own.table) {
        let folder = Path::new(&own.data.location).canonicalize().ok().filter(|path| path.is_dir());
        if folder.zip(existing.as_ref()).is_some_and(|(folder, out)| out.starts_with(folder)) {
            let error = Error::new(format!("{} is inside the data {}", request.out.display(), own.data.location));
            return Err(error.help("choose an --out beside it"));
        }
        let paths = own.file.iter().map(Into::into).chain([model_path(&own.name)]);
        paths.map(|path| request.out.join(path)).try_for_each(|path| {
            let refused = refuse_inputs(&path, inputs.iter().map(String::as_str));
            refused.map_err(|error| error.help("choose another --out; --update takes up the rule files that are there"))
        })?;
    }
    Ok(inputs)
}

/// Has both ends of a reference replaced if either is, so that they still meet. A mask would part them.
fn hide_both_ends(tables: &mut [Prepared], links: &[Link]) -> Result<()> {
    let ends = links.iter().flat_map(|link| (0..link.key.columns.source.len()).map(move |at| (link, at)));
    let ends: Vec<_> =
        ends.map(|(link, at)| Side::BOTH.map(|side| (link.tables[side], &link.key.columns[side][at]))).collect();
    if let Some((table, column)) =
        ends.iter().flatten().find(|(table, column)| tables[*table].masked.contains(&column.index))
    {
        let error =
            Error::new(format!("a mask on `{}` would break a reference of {}", column.name, tables[*table].table.name));
        return Err(error.help("give it to --pseudonymize instead"));
    }
    let mut is_changed = true;
    while std::mem::take(&mut is_changed) {
        for pair in &ends {
            if pair.iter().any(|(table, column)| tables[*table].is_pseudonymized(column)) {
                pair.iter().for_each(|(table, column)| is_changed |= tables[*table].pseudonymize(column));
            }
        }
    }
    tables.iter().try_for_each(Pseudonyms::check)
}

/// Reads all of the table with this `index`. Its rules may add to the `links`.
fn study(
    index: usize,
    tables: &[Prepared],
    links: &mut Vec<Link>,
    request: &SampleRequest,
    open: Opener,
    context: &Context,
) -> Result<Studied> {
    let table = &tables[index];
    let (dataset, hidden) = (&table.source.dataset, table.names_of(&table.hidden));
    let mut profile = Profile::of(&**dataset, &table.scope(), context)?;

    // A rule that names one of the tables means the rows that are being sampled.
    let open = |data: &Data| {
        let Some(own) = table_at(data, tables).map(|at| tables[at].source.dataset.clone()) else { return open(data) };
        let select = |filter| tieout_sql::select_rows(&own, filter, &hidden, context).map(Arc::new);
        let rows = data.filter.as_deref().map(select).transpose()?;
        Ok(Arc::new(View::whole(own).only(rows)) as Arc<dyn Dataset>)
    };
    let breaches = table
        .rules
        .as_ref()
        .map(|file| tieout_check::breaches(&table.check, file, dataset.clone(), &open, &hidden, context));
    let breaches = breaches.transpose()?.unwrap_or_default();
    for (check, rows) in breaches.iter().filter(|breach| breach.0.rule == Rule::Unique) {
        links.push(Link::twin(tables, index, check, rows, context)?);
    }
    let ends = links.iter().flat_map(|link| Side::BOTH.map(|side| (link, side)));
    let keys: Vec<String> = ends
        .filter(|(link, side)| link.tables[*side] == index && !link.is_twin)
        .flat_map(|(link, side)| link.names(side))
        .collect();

    let census = |texts: &[&Column]| Census::take(&**dataset, texts, context);
    let model = Model::new(table, &profile, breaches, &keys, census, context)?;
    profile.columns.iter_mut().for_each(|column| column.values = Vec::new());
    let witnesses = Witnesses::find(&**dataset, profile.rows, &model, request.strength.into(), tables.len(), context)?;
    Ok(Studied { dependencies: dependencies(&model, &witnesses), profile, model, witnesses, drawn: None })
}
