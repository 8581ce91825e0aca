//! Tables that refer to each other, and the datasets that they refer to.

use std::path::Path;

use arrow::array::{Array, ArrayRef, new_empty_array};
use arrow::compute::concat;
use arrow::datatypes::Field;
use tieout_check::{Opener, RuleFile};
use tieout_dataset::{Context, Dataset, ScanRequest, Selector, View, arrow_error, in_order};
use tieout_files::write::Output;
use tieout_model::rules::{Reference, Rule};
use tieout_model::words::count;
use tieout_model::{CheckRequest, Data, Error, GenerateRequest, Generated, Result, names};
use tieout_values::column::members_of;
use tieout_values::{Value, conform};

use crate::draw::Rows;
use crate::plan::{Keys, Plan};
use crate::target::{Layout, stem};
use crate::{Model, Table, rules, verify};

/// A table that has been written beside its place.
pub struct Draft {
    pub output: Output,
    pub findings: Generated,
    /// For each of its checks, whether the rows keep it by the way in which they were made.
    proven: Vec<bool>,
}

pub struct Family<'a> {
    pub request: &'a GenerateRequest,
    pub tables: Vec<Table>,
    pub drafts: Vec<Option<Draft>>,
    pub now: i128,
    pub open: Opener<'a>,
    pub context: &'a Context,
}

/// The other datasets that a rule file draws from.
fn references(file: &RuleFile) -> impl Iterator<Item = Reference> {
    file.declared().into_iter().filter_map(|check| match check.rule {
        Rule::References(reference) => Some(reference),
        Rule::Drift(drift) => Some(Reference::new(drift.data, drift.column)),
        _ => None,
    })
}

impl Family<'_> {
    /// The table of the family that the table `own` knows by this name: one that is named so, or as its file is.
    fn member(&self, own: usize, file: &RuleFile, name: &str) -> Option<usize> {
        if name == "data" {
            return Some(own);
        }
        if names::find(name, self.request.tables.iter().map(|table| table.0.as_str())).is_some() {
            return None;
        }
        let location = file.dataset(name).map_or(String::new(), |data| data.location);
        let table =
            location.rsplit_once('#').and_then(|(_, table)| table.rsplit('.').next()).unwrap_or(stem(&location));
        let other = |name: &str| names::find(name, self.tables.iter().map(|table| table.name.as_str()));
        // A file that is only named as the table is holds earlier data, such as `drift` compares with.
        let is_own_file = Path::new(&location) == self.tables[own].out;
        other(name).or(other(table).filter(|&other| other != own || is_own_file))
    }

    /// Writes every table, each after those that it refers to as far as there is such an order.
    pub fn write(&mut self) -> Result<()> {
        self.drafts = self.tables.iter().map(|_| None).collect();
        loop {
            let waiting = Vec::from_iter((0..self.tables.len()).filter(|&table| self.drafts[table].is_none()));
            let awaited = Vec::from_iter((0..self.tables.len()).map(|table| self.awaited(table)));
            // In a circle, one table must go first. It cannot be one that chooses among rows that are not there yet.
            let rank = |&table: &usize| {
                let mut reached = Vec::from_iter(awaited[table].iter().map(|other| other.0));
                for at in 0..self.tables.len() {
                    let more =
                        reached.get(at).copied().into_iter().flat_map(|other| &awaited[other]).map(|other| other.0);
                    more.for_each(|other| reached.extend((!reached.contains(&other)).then_some(other)));
                }
                (!reached.is_empty(), !reached.contains(&table), awaited[table].iter().any(|other| other.1))
            };
            let Some(next) = waiting.iter().copied().min_by_key(rank) else { return Ok(()) };
            self.drafts[next] = Some(self.draft(next)?);
        }
    }

    /// The other tables that one refers to and that are not written yet, each with whether it chooses among their rows.
    fn awaited(&self, table: usize) -> Vec<(usize, bool)> {
        let Model::Rules(file) = &self.tables[table].model else { return Vec::new() };
        let mut awaited = std::collections::BTreeMap::new();
        for Reference { data, filter, .. } in references(file) {
            if let Some(other) = self.member(table, file, &data).filter(|&it| it != table && self.drafts[it].is_none())
            {
                *awaited.entry(other).or_default() |=
                    filter.is_some() || file.dataset(&data).is_ok_and(|it| it.filter.is_some());
            }
        }
        awaited.into_iter().collect()
    }

    fn plan<'p>(&self, index: usize, file: &'p RuleFile, with_parents: bool) -> Result<Plan<'p>> {
        let (table, parents) =
            (&self.tables[index], |reference: &Reference, names: &[String]| self.keys(index, file, reference, names));
        let seed = tieout_cover::chance::salted(self.request.seed, &table.name);
        Plan::new(file, Layout::of(&table.out), (seed, self.now), with_parents.then_some(&parents), self.context)
    }

    fn draft(&self, index: usize) -> Result<Draft> {
        let (table, mut findings) = (&self.tables[index], Generated::default());
        (findings.name, findings.out) = (table.name.clone(), table.out.display().to_string());
        findings.model = table.path.as_ref().map(|path| path.display().to_string());
        let (output, proven) = match &table.model {
            Model::Pict(model) => {
                let output = crate::pict::write(model, table, self.request, &mut findings, self.context);
                let placed = |error: Error| {
                    if error.detail().file.is_some() {
                        error
                    } else {
                        findings.model.iter().fold(error, Error::in_file)
                    }
                };
                (output.map_err(placed)?, Vec::new())
            }
            Model::Rules(file) => {
                let (mut plan, judged) = (self.plan(index, file, true)?, self.check_request("", Vec::new()));
                findings.skipped.clone_from(&file.left_out);
                (rules::write(&mut plan, table, (self.request, &judged), &mut findings, self.context)?, plan.proven)
            }
        };
        Ok(Draft { output, findings, proven })
    }

    fn check_request(&self, data: impl Into<Data>, tables: Vec<(String, Data)>) -> CheckRequest {
        let mut request = CheckRequest::new(data, "");
        (request.as_of, request.tables) = (Some(Value::Instant(self.now).to_string()), tables);
        request
    }

    /// Where the rows are that a rule file knows by `name`, unless they are yet to be written.
    fn data(&self, own: usize, file: &RuleFile, name: &str) -> Result<Result<Data, usize>> {
        let Some(member) = self.member(own, file, name) else { return file.dataset(name).map(Ok) };
        let Some(draft) = &self.drafts[member] else { return Ok(Err(member)) };
        let mut data = Data::from(draft.output.draft()?);
        data.filter = file.dataset(name).ok().and_then(|data| data.filter);
        Ok(Ok(data))
    }

    fn keys(&self, own: usize, file: &RuleFile, reference: &Reference, wanted: &[String]) -> Result<Keys> {
        let mut data = match self.data(own, file, &reference.data)? {
            Ok(data) => data,
            Err(member) => {
                return Ok(Keys { columns: self.foreseen(member, wanted)?, are_own: member == own, are_made: true });
            }
        };
        let member = self.member(own, file, &reference.data);
        let filters = data
            .filter
            .iter()
            .chain(&reference.filter)
            .cloned()
            .chain((member.is_some() && self.request.invalid).then(verify::valid_rows));
        data.filter = Some(Vec::from_iter(filters.map(|filter| format!("({filter}\n)"))).join(" and "))
            .filter(|it| !it.is_empty());
        let dataset = (self.open)(&data)?;
        let shown = member.map_or_else(|| dataset.input().name, |member| self.tables[member].name.clone());
        let selectors =
            wanted.iter().map(|name| select(name, dataset.schema().fields(), &shown)).collect::<Result<_>>()?;
        let view = View::new(dataset, selectors);
        let (mut pieces, mut bytes) = (vec![Vec::new(); wanted.len()], 0);
        in_order(&view, ScanRequest::all(&view, self.context), |batch| {
            for ((pieces, array), field) in pieces.iter_mut().zip(&batch.columns).zip(view.schema().fields()) {
                let array = conform(array, field)?;
                bytes += array.to_data().get_slice_memory_size().map_err(arrow_error)?;
                pieces.push(array);
            }
            self.afford(bytes as u64).map(|()| true)
        })?;
        let column = |(pieces, field): (Vec<ArrayRef>, &std::sync::Arc<Field>)| {
            let empty = new_empty_array(field.data_type());
            Ok((
                Field::clone(field),
                concat(&Vec::from_iter(pieces.iter().chain([&empty]).map(|it| &**it))).map_err(arrow_error)?,
            ))
        };
        let columns = pieces.into_iter().zip(view.schema().fields()).map(column).collect::<Result<_>>()?;
        Ok(Keys { columns, are_own: false, are_made: member.is_some() })
    }

    fn afford(&self, bytes: u64) -> Result<()> {
        if bytes > self.context.share(30).max(8 << 20) as u64 {
            let error = Error::new(format!("the keys to refer to take over {} MB", count(bytes >> 20)));
            return Err(error.help("raise --memory-limit, or choose fewer with the reference's `where`"));
        }
        Ok(())
    }

    /// The keys that a table will have, which is possible for those that follow from the number of the row.
    fn foreseen(&self, member: usize, wanted: &[String]) -> Result<Vec<(Field, ArrayRef)>> {
        let table = &self.tables[member];
        let Model::Rules(file) = &table.model else {
            return Err(Error::internal("a PICT model waits for another table"));
        };
        let mut plan = self.plan(member, file, false)?;
        let rows = rules::planned_rows(&plan, table, self.request)?.max(1);
        plan.fit(rows, 0)?;
        let column = |name: &String| {
            let is_key = |&node: &usize| plan.nodes[node].is_fixed && plan.nodes[node].parent.is_none();
            let node = plan.find(name).filter(is_key).ok_or_else(|| {
                Error::new(format!("the references go round in a circle, so `{name}` of {} must be a key", table.name))
                    .help("give it `unique: true`, and no rule with `when`")
            })?;
            self.afford(rows.saturating_mul(16 + plan.bytes(node)))?;
            Ok((plan.field(node), plan.draw_column(node, &Rows::new(0..rows, &plan))?))
        };
        wanted.iter().map(column).collect()
    }

    /// Holds each draft against its rules.
    pub fn verify(&mut self) -> Result<()> {
        for (index, table) in self.tables.iter().enumerate() {
            let (Model::Rules(file), Some(draft)) = (&table.model, &self.drafts[index]) else { continue };
            let names = references(file).map(|it| it.data).chain(file.rules.datasets.iter().map(|it| it.0.clone()));
            let names = names.chain(self.tables.iter().map(|table| table.name.clone()));
            let made = names.filter(|name| names::loose(name) != "data" && self.member(index, file, name).is_some());
            let made = made.filter_map(|name| Some((self.data(index, file, &name).ok()?.ok()?, name)));
            let tables = made.map(|(data, name)| (name, data)).chain(file.tables.iter().cloned()).collect();
            let request = self.check_request(draft.output.draft()?, tables);
            if let Some(Draft { findings, proven, .. }) = &mut self.drafts[index] {
                verify::verify(file, request, proven, findings, self.open, self.context)?;
            }
        }
        Ok(())
    }
}

/// The column with this name, or the field of objects that it is a path to.
fn select(name: &str, fields: &[std::sync::Arc<Field>], data: &str) -> Result<Selector> {
    let known = fields.iter().map(|field| field.name().as_str());
    let nested = || {
        let (first, rest) = name.split_once('.')?;
        let mut selector = Selector::from(names::find(first, known.clone())?);
        rest.split('.').try_fold(&*fields[selector.column], |field, member| {
            let members = members_of(field);
            selector.members.push(names::find(member, members.iter().map(|it| it.name().as_str()))?);
            Some(members[*selector.members.last()?])
        })?;
        Some(selector)
    };
    names::find(name, known.clone())
        .map(Selector::from)
        .or_else(nested)
        .ok_or_else(|| names::unknown_column(data, name, known.clone()))
}
