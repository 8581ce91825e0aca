//! A feed's header and trailer records, held to its body.

use tieout_dataset::survey::{habits, survey};
use tieout_dataset::{Context, Dataset, ScanRequest, for_each_batch};
use tieout_files::Ends;
use tieout_lake::File;
use tieout_model::words::counted;
use tieout_model::{Error, MASKED, Measure, ReadOptions, Result, Side, ValueType, names};
use tieout_values::spelling::{Evidence, Spelling};
use tieout_values::sum::{Adder, Sum};
use tieout_values::{Form, Habits, Number, Rules, Value, text};

use crate::template::{Claim, Slot, Template};

/// The records that every file must have.
pub struct Feed {
    header: Option<Template>,
    trailer: Option<Template>,
}

/// What one file's records said, and what its body showed.
#[derive(Default)]
pub struct Checked {
    pub measures: Vec<Measure>,
    /// The rows of the body, unless a record was lacking.
    pub rows: Option<u64>,
    pub notes: Vec<String>,
}

/// The sum of one column of the body.
#[derive(Clone, Default)]
struct Total {
    sum: Sum,
    /// The position of the first value that is no number.
    stray: Option<u64>,
    spelling: Spelling,
}

impl Feed {
    pub fn new(header: Option<&str>, trailer: Option<&str>) -> Result<Option<Self>> {
        let parse = |role, text: Option<&str>| text.map(|text| Template::parse(role, text)).transpose();
        let feed = Self { header: parse("header", header)?, trailer: parse("trailer", trailer)? };
        if feed.claims().next().is_none() && header.or(trailer).is_some() {
            return Err(Error::new("neither --header nor --trailer says anything of the body")
                .help("put {count} or {sum(COLUMN)} where the record has that"));
        }
        Ok(header.or(trailer).map(|_| feed))
    }

    fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.header.iter().chain(&self.trailer).flat_map(|record| &record.slots).filter_map(|slot| slot.claim.as_ref())
    }

    pub fn check(&self, file: &File, options: &ReadOptions, context: &Context) -> Result<Checked> {
        let ends = Ends::of(file.open(context), options, context)?;
        let mut options = options.clone();
        options.footer += u64::from(self.trailer.is_some());
        if self.header.is_some() {
            options.skip = Some(ends.first_line + options.skip.unwrap_or(0));
        }
        let records = usize::from(self.header.is_some()) + usize::from(self.trailer.is_some());
        let (mut checked, mut said) = (Checked::default(), Vec::new());
        for (record, line, lines) in [(&self.header, &ends.first, 1), (&self.trailer, &ends.last, records)] {
            let Some(record) = record else { continue };
            match record.fit(line).filter(|_| ends.lines >= lines) {
                Some(fields) => {
                    said.extend(record.slots.iter().zip(fields).map(|(slot, text)| (record.role, slot, text)))
                }
                // The line is not shown, since it is most likely one of the body.
                None => {
                    let place = if record.role == "header" { "first" } else { "last" };
                    let found =
                        if ends.lines == 0 { "an empty file".to_owned() } else { format!("another {place} line") };
                    checked.measures.push(Measure::new(record.role, &record.text, found));
                }
            }
        }
        if !checked.measures.is_empty() {
            return Ok(checked);
        }

        let summed = self.claims().filter_map(|claim| match claim {
            Claim::Sum(column) | Claim::Hash(column) => Some(column.as_str()),
            Claim::Count(_) => None,
        });
        let summed: Vec<&str> = summed.collect();
        let body = (ends.lines > records)
            .then(|| tieout_files::open_source(file.open(context), &options, context))
            .transpose()?;
        let (rows, totals) = match &body {
            Some(body) => add_up(&**body, &summed, context)?,
            None => (0, vec![Total::default(); summed.len()]),
        };
        let mut totals = totals.iter();
        for (role, slot, text) in said {
            let text = text.trim().trim_matches('"').trim();
            checked.measures.push(match &slot.claim {
                None => continue,
                Some(Claim::Count(others)) => {
                    let expected = text.parse::<u64>().map_or("no number".to_owned(), |count| count.to_string());
                    if expected == (rows + others + 1).to_string() && body.as_deref().is_some_and(|body| took_header(body, &options)) {
                        checked.notes.push("the body's first line was taken to name the columns; --read header=false or --read names=A,B makes it a row".to_owned());
                    }
                    Measure::new(format!("{role} count"), expected, rows + others)
                }
                Some(Claim::Sum(column) | Claim::Hash(column)) => {
                    let total = totals.next().ok_or_else(|| Error::internal("a sum is lacking"))?;
                    let mut measure = total.judge(format!("{role} sum of {column}"), slot, text, &options)?;
                    if context.mask.iter().any(|masked| names::loose(masked) == names::loose(column)) {
                        (measure.expected, measure.found) = (MASKED.to_owned(), MASKED.to_owned());
                    }
                    if let Some((body, position)) = body.as_ref().zip(total.stray) {
                        (measure.found, measure.agrees) = (format!("no number on line {}", body.place(position).line), false);
                    }
                    measure
                }
            });
        }
        checked.rows = Some(rows);
        Ok(checked)
    }
}

fn took_header(body: &dyn Dataset, options: &ReadOptions) -> bool {
    body.input().format == "csv" && options.header.is_none() && options.names.is_none()
}

impl Total {
    /// Holds it to `text`, which stands in `slot`.
    fn judge(&self, name: String, slot: &Slot, text: &str, options: &ReadOptions) -> Result<Measure> {
        let found = match (self.sum.value(), &slot.claim, slot.width) {
            (Value::Float(float), ..) => return Ok(Measure::new(name, "a finite sum", float)),
            (_, Some(Claim::Hash(_)), Some(width)) => {
                self.sum.finite() - &self.sum.finite().truncated(slot.places as i32 - width as i32)
            }
            _ => self.sum.finite().clone(),
        };
        let mut pointed = Vec::new();
        let expected = match tieout_files::with_point(text.as_bytes(), slot.places, b'.', &mut pointed) {
            Some(digits) => text::plain_number(&String::from_utf8_lossy(digits)),
            None => {
                let (mut spelling, seen) = (self.spelling.clone(), Evidence::of(text.trim_end_matches('-')));
                if options.decimal.is_none() && seen.has(Evidence::POINT | Evidence::COMMA) {
                    spelling.decimal_comma = seen.has(Evidence::COMMA);
                }
                let signed = text.strip_suffix('-').map_or(text.to_owned(), |digits| format!("-{digits}"));
                text::number(&signed, &spelling, true, &mut Evidence::default())
            }
        };
        let places = expected.iter().map(Number::scale).chain([found.places(), 0]).max().unwrap_or(0);
        let shown = |number: &Number| (&number.trimmed() + &Number::new(0, places)).to_string();
        Ok(Measure::new(name, expected.as_ref().map_or("no number".to_owned(), shown), shown(&found)))
    }
}

/// The rows of `body`, and the total of each `named` column.
fn add_up(body: &dyn Dataset, named: &[&str], context: &Context) -> Result<(u64, Vec<Total>)> {
    let (fields, file) = (body.schema().fields(), body.input().name);
    let known = fields.iter().map(|field| field.name().as_str());
    let find = |name: &&str| {
        // Where the body has no line of names, those that it seems to have are values.
        names::find(name, known.clone()).ok_or_else(|| {
            let error = names::unknown_column(&file, name, known.clone());
            let help = format!(
                "--read names=A,B names the {} of a body that has no line of names",
                counted(fields.len() as u64, "column")
            );
            if names::closest(name, known.clone()).is_none() { error.help(help) } else { error }
        })
    };
    let columns: Vec<usize> = named.iter().map(find).collect::<Result<_>>()?;
    let (habits, mut rules, mut forms) = (habits(body)?, Rules::default(), Vec::new());
    rules.value_type = Some(ValueType::Number);
    for (&column, seen) in columns.iter().zip(survey(body, &columns, context)?) {
        let settled = habits.given.settle(seen.only(Evidence::NUMBERS) | Evidence::SPACED);
        if settled.is_open() {
            return Err(settled.ambiguity(fields[column].name(), "--read").in_file(file));
        }
        forms.push(Form::alone(&fields[column], &rules, &Habits { settled, ..habits.clone() }));
    }
    let nothing = || {
        let total = |form: &Form| Total { spelling: form.settled(Side::Source).spelling.clone(), ..Total::default() };
        (0, forms.iter().map(total).collect::<Vec<_>>())
    };
    let request = ScanRequest::new(columns.iter().copied(), context);
    let threads = for_each_batch(vec![(body, request)], nothing, |(rows, totals), _, batch| {
        *rows += (batch.len() - batch.blank.len()) as u64;
        for ((total, form), array) in totals.iter_mut().zip(&forms).zip(&batch.columns) {
            let addends = Adder::new(form, Side::Source).addends(array);
            total.sum.add_all(&addends);
            total.stray = total.stray.or(addends.not_numbers.first().map(|&row| batch.positions.get(row as usize)));
        }
        Ok(())
    })?;
    let (mut rows, mut totals) = nothing();
    for thread in threads {
        rows += thread.0;
        for (total, part) in totals.iter_mut().zip(thread.1) {
            total.sum.merge(&part.sum);
            total.stray = total.stray.into_iter().chain(part.stray).min();
        }
    }
    Ok((rows, totals))
}
