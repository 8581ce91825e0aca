//! One table from a PICT model.

use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::datatypes::{DataType, Field};
use tieout_cover::chance::{Chance, Weighted, salted};
use tieout_cover::pict::{Model, Parameter};
use tieout_cover::{Effort, Formula, Level, OPEN, Solver, Space, cover, cover_groups};
use tieout_dataset::Context;
use tieout_files::write::{Output, Part};
use tieout_model::{Error, GenerateRequest, Generated, Result, names};

use crate::findings::{broken, covering};
use crate::target::{Layout, Volume};
use crate::values::Kind;
use crate::{INVALID, Table};

/// The longest model. A longer file is most likely data.
const MOST_BYTES: u64 = 16 << 20;

/// The PICT model in a file, or `None` if it holds rules.
pub fn load(path: &Path) -> Result<Option<Model>> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let help = "name a rule file, such as `tieout profile --suggest` drafts, or a PICT model";
    let refusal = |said: String| Error::new(said).in_file(path.display()).help(help);
    let unread = |error| refusal(format!("cannot read the model: {error}"));
    if path.metadata().map_err(unread)?.len() > MOST_BYTES {
        return Err(refusal("the model is over 16 MB".into()));
    }
    if matches!(extension.as_str(), "yml" | "yaml" | "json") {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(unread)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let starts_rules = |line: &str| {
        ["columns:", "checks:"].iter().any(|start| {
            line.strip_prefix(start)
                .is_some_and(|rest| rest.trim().is_empty() || rest.trim().starts_with(['{', '[', '#']))
        })
    };
    if text.lines().any(starts_rules) {
        return Ok(None);
    }
    if malformed || text.contains('\0') {
        let line = text.split(['\u{fffd}', '\0']).next().unwrap_or_default().matches('\n').count() as u64 + 1;
        return Err(refusal("the model is not UTF-8 text".into()).at_line(line).help("save it as UTF-8"));
    }
    tieout_cover::pict::parse(&text).map(Some).map_err(|error| {
        let line = error.detail().line.and_then(|line| text.lines().nth(line as usize - 1));
        line.into_iter().fold(error.in_file(path.display()), |error, line| error.quoting(line.trim()))
    })
}

/// The model's space, in which no value is invalid but this one.
fn space_with(model: &Model, invalid: Option<(usize, usize)>) -> Space {
    let mut space = model.space.clone();
    for (factor, parameter) in model.parameters.iter().enumerate() {
        let valid: Vec<bool> = parameter.values.iter().map(|choice| !choice.invalid).collect();
        match invalid.filter(|invalid| invalid.0 == factor) {
            Some((_, level)) => space.require(Formula::is(factor, valid.len(), level)),
            None if valid.contains(&false) => space.require(Formula::Among(factor, valid)),
            None => {}
        }
    }
    space
}

fn weights(parameter: &Parameter) -> Weighted {
    Weighted::new(&Vec::from_iter(parameter.values.iter().map(|it| if it.invalid { 0.0 } else { it.weight.into() })))
}

/// Turns levels into columns.
struct Speller<'a> {
    model: &'a Model,
    kinds: Vec<Kind>,
    /// Whether a column names the invalid value. If none does, it keeps its `~`.
    labels: bool,
}

impl Speller<'_> {
    fn spell(&self, rows: &[Vec<Level>], label: Option<&str>) -> Vec<ArrayRef> {
        let column = |(factor, parameter): (usize, &Parameter)| {
            let mut turns = vec![0; parameter.values.len()];
            let mut name = |row: &Vec<Level>| {
                let (choice, turn) =
                    (&parameter.values[usize::from(row[factor])], &mut turns[usize::from(row[factor])]);
                *turn += 1;
                let name = &choice.names[(*turn - 1) % choice.names.len()];
                if choice.invalid && !self.labels { format!("~{name}") } else { name.clone() }
            };
            let names: Vec<String> = rows.iter().map(&mut name).collect();
            self.kinds[factor].read(names.iter().map(|name| Some(name.as_str()).filter(|name| !name.is_empty())))
        };
        let label = self.labels.then(|| Arc::new(StringArray::from(vec![label; rows.len()])) as ArrayRef);
        self.model.parameters.iter().enumerate().map(column).chain(label).collect()
    }
}

/// Whole numbers are numbers. Anything else stays text, so that `4.0` and `007` are as they were written.
fn kind(parameter: &Parameter, labels: bool) -> Kind {
    let names =
        parameter.values.iter().flat_map(|choice| &choice.names).map(String::as_str).filter(|it| !it.is_empty());
    let is_marked = !labels && parameter.values.iter().any(|choice| choice.invalid);
    Kind::of_values(names).filter(|&kind| kind == Kind::Integer && !is_marked).unwrap_or(Kind::Text)
}

/// Writes the draft of a table.
pub fn write(
    model: &Model,
    table: &Table,
    request: &GenerateRequest,
    findings: &mut Generated,
    context: &Context,
) -> Result<Output> {
    let (parameters, labels) = (&model.parameters, request.invalid);
    if labels && parameters.iter().any(|parameter| names::loose(&parameter.name) == INVALID) {
        return Err(
            Error::new(format!("`{INVALID}` is the name of a column that --invalid adds")).help("rename the parameter")
        );
    }
    let speller =
        Speller { model, kinds: parameters.iter().map(|parameter| kind(parameter, labels)).collect(), labels };
    let fields = parameters.iter().zip(&speller.kinds).map(|(parameter, kind)| kind.field(&parameter.name));
    let writer = table.writer(
        fields.chain(labels.then(|| Field::new(INVALID, DataType::Utf8, true))).collect(),
        findings,
        context,
    )?;
    let (space, seed) = (space_with(model, None), request.seed);
    if Solver::new(&space).complete(&vec![OPEN; parameters.len()])?.is_none() {
        return Err(Error::new("the constraints allow no row of valid values").help("see that they agree"));
    }
    let is_weighted = |parameter: &&Parameter| parameter.values.iter().any(|choice| choice.weight > 1);
    let preferred: Vec<_> = parameters.iter().map(|it| Some(it).filter(is_weighted).map(weights)).collect();
    let strength = request.strength.or(table.rows.is_none().then_some(2));
    let mut first = Vec::new();
    if let Some(strength) = strength {
        let array = cover_groups(&space, &model.groups, &preferred, Effort::new(strength, seed, context))?;
        let names = |it: &Parameter| it.values.iter().map(|choice| Some(choice.names.join("|"))).collect();
        let mut found = covering(&array, parameters.iter().map(|it| (it.name.as_str(), names(it))), context);
        // An invalid value is in no such row by design, and not for a constraint.
        for (index, (factor, parameter)) in found.factors.iter_mut().zip(parameters).enumerate() {
            let is_unused = |level: usize| !array.rows.iter().any(|row| usize::from(row[index]) == level);
            let lost =
                (0..parameter.values.len()).filter(|&level| !parameter.values[level].invalid && is_unused(level));
            factor.ruled_out = lost.map(|level| factor.values[level].clone()).collect();
        }
        if model.groups.is_empty() {
            found.ruled_out = valid_combinations(parameters, array.strength) - found.covered;
        } else {
            findings.notes.push("each row of a sub-model counts as one value".into());
        }
        (findings.covering, first) = (Some(found), array.rows);
    }
    let rows = table.rows_with(first.len(), table.rows.unwrap_or(0))?;
    let last = if labels || strength.is_some() {
        invalid(&speller, &preferred, Effort::new(strength.unwrap_or(1), seed, context), findings)?
    } else {
        Vec::new()
    };
    findings.row_count = rows + findings.invalid.iter().map(|rule| rule.rows).sum::<u64>();
    findings.notes.extend(model.doubts.iter().cloned());

    let volume = Volume::new(rows, 16 * parameters.len() as u64, Layout::of(&table.out))?;
    let weights: Vec<Weighted> = parameters.iter().map(weights).collect();
    let part = |number: usize| -> Result<Part> {
        let (mut solver, salt) = (Solver::new(&space), salted(seed, &table.name));
        let mut row = |number: u64| match first.get(number as usize) {
            Some(row) => Ok(row.clone()),
            None => draw(&space, &weights, &mut solver, &mut Chance::at(salt, number)),
        };
        let batch = |numbers: std::ops::Range<u64>| {
            let rows = numbers.map(&mut row).collect::<Result<Vec<_>>>()?;
            context.progress().advance(rows.len());
            context.check().map(|()| speller.spell(&rows, None))
        };
        let last = last.iter().filter(|_| number + 1 == volume.parts()).cloned().map(Ok);
        volume.batches(number).map(batch).chain(last).collect()
    };
    writer.write_parts(volume.parts(), &volume.context(false, context), part)
}

fn valid_combinations(parameters: &[Parameter], strength: usize) -> u64 {
    let sizes = parameters.iter().map(|it| it.values.iter().filter(|choice| !choice.invalid).count());
    tieout_cover::combinations(sizes, strength)
}

/// For each invalid value, rows that combine it with the valid values of the other parameters.
fn invalid(
    speller: &Speller,
    preferred: &[Option<Weighted>],
    mut effort: Effort,
    findings: &mut Generated,
) -> Result<Part> {
    let parameters = speller.model.parameters.iter().enumerate();
    let values = parameters
        .flat_map(|(factor, it)| it.values.iter().enumerate().map(move |(level, choice)| (factor, level, it, choice)));
    let values = Vec::from_iter(values.filter(|value| value.3.invalid));
    let (strength, mut batches) = (effort.strength, Vec::new());
    (effort.strength, effort.shared_by) = (strength.saturating_sub(1), values.len());
    for (factor, level, parameter, choice) in values {
        let (space, name) =
            (space_with(speller.model, Some((factor, level))), format!("{}.~{}", parameter.name, choice.names[0]));
        let mut rows = cover(&space, preferred, effort)?.rows;
        rows.truncate(if strength == 1 { 1 } else { usize::MAX });
        findings.invalid.push(broken(&name, rows.len(), "the constraints rule it out"));
        batches.push(speller.spell(&rows, Some(&name)));
    }
    Ok(batches)
}

/// An allowed row, by the weights as far as the constraints let it be.
fn draw(space: &Space, weights: &[Weighted], solver: &mut Solver, chance: &mut Chance) -> Result<Vec<Level>> {
    let mut row = Vec::new();
    for _ in 0..32 {
        row = weights.iter().map(|weights| weights.draw(chance) as Level).collect();
        if space.allows(&row) {
            return Ok(row);
        }
    }
    let mut order = Vec::from_iter(0..row.len());
    chance.shuffle(&mut order);
    solver
        .nearest(&vec![OPEN; row.len()], &row, &order)?
        .ok_or_else(|| Error::internal("the constraints no longer allow a row"))
}
