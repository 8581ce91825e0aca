//! Every break, as Parquet files in the order of the data.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, UInt32Type};
use tieout_dataset::{Batch, Dataset, Partitioner, RowSet, RowWriter, Rows, ScanRequest, arrow_error, in_order};
use tieout_diff::display_names;
use tieout_files::write::{Output, TableWriter, as_text};
use tieout_model::{Error, MASKED, Result, Side, Sides};
use tieout_values::column::{Kind, Mark, undeclared};

use crate::Case;
use crate::cause::Explained;
use crate::collector::{BUCKETS, bucket_of};

/// The files that a folder of breaks has.
pub const BREAK_FILES: [&str; 5] =
    ["only_in_source.parquet", "only_in_target.parquet", "changed.parquet", "repeated.parquet", "delta.parquet"];

/// Writes the files. None is put in place until all are complete.
pub fn write(case: &Case, causes: &[Explained], folder: &Path) -> Result<()> {
    case.context.progress().begin("writing breaks", 0);
    let [in_source, in_target, changed_path, repeated_path, delta_path] = BREAK_FILES.map(|name| folder.join(name));
    let mut outputs = vec![only_in(case, Side::Source, in_source)?, only_in(case, Side::Target, in_target)?];
    outputs.extend([changed(case, causes, changed_path)?, repeated(case, repeated_path)?]);
    if !case.plan.masked.iter().flatten().any(|&masked| masked) {
        outputs.push(delta(case, delta_path)?);
    } else if delta_path.exists() {
        // One from an earlier run would pass for this run's, and would hold the masked values.
        std::fs::remove_file(&delta_path).map_err(|error| {
            Error::new(format!("cannot remove an earlier delta: {error}")).in_file(delta_path.display())
        })?;
    }
    Output::commit_all(outputs)
}

/// How the cells of one column are written.
enum Written {
    AsTheyAre(Field),
    /// The two sides have different types, so both are written as text.
    AsText(Field),
    Masked(String),
}

impl Written {
    fn of(name: &str, fields: &[&Field], masked: bool) -> Self {
        let marks = |field: &Field| {
            [Mark::Undeclared, Mark::Uuid, Mark::WideTimestamp, Mark::Mixed].map(|mark| mark.is_on(field))
        };
        match fields {
            _ if masked => Written::Masked(name.to_owned()),
            [source, target] if source.data_type() != target.data_type() || marks(source) != marks(target) => {
                // Undeclared text would lose the difference between empty text and NULL.
                let all_text =
                    fields.iter().map(|field| Kind::of(field)).all(|kind| kind.is_text() || kind == Kind::Binary);
                Written::AsText(if all_text { text(name) } else { undeclared(name) })
            }
            _ => Written::AsTheyAre(fields[0].clone().with_name(name)),
        }
    }

    fn field(&self) -> Field {
        match self {
            Written::AsTheyAre(field) | Written::AsText(field) => field.clone(),
            Written::Masked(name) => text(name),
        }
    }

    fn cells(&self, array: &ArrayRef, field: &Field) -> ArrayRef {
        match self {
            Written::AsTheyAre(_) => array.clone(),
            Written::AsText(_) => Arc::new(as_text(array, field)),
            Written::Masked(_) => repeat(MASKED, array.len()),
        }
    }
}

fn text(name: &str) -> Field {
    Field::new(name, DataType::Utf8, true)
}

fn repeat(word: &str, rows: usize) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(std::iter::repeat_n(word, rows)))
}

/// A file of some columns of the data, and then some of its own.
struct File<'a> {
    case: &'a Case<'a>,
    columns: Vec<usize>,
    written: Vec<Written>,
    writer: TableWriter,
}

impl<'a> File<'a> {
    fn create(
        case: &'a Case,
        path: PathBuf,
        columns: Vec<usize>,
        written: Vec<Written>,
        own: Vec<Field>,
    ) -> Result<Self> {
        // The file's own columns keep their names where the data has the same.
        let fields =
            written.iter().map(Written::field).map(|field| match own.iter().any(|own| own.name() == field.name()) {
                true => field.clone().with_name(format!("{} (2)", field.name())),
                false => field,
            });
        let writer = TableWriter::create(&path, fields.chain(own.iter().cloned()).collect(), case.context)?;
        Ok(Self { case, columns, written, writer })
    }

    /// A file of compared columns, with rows from these `sides`.
    fn compared(case: &'a Case, path: PathBuf, columns: Vec<usize>, sides: &[Side], own: Vec<Field>) -> Result<Self> {
        let written = |&column: &usize| {
            let fields: Vec<&Field> = sides.iter().map(|&side| case.form(column).field(side)).collect();
            Written::of(case.plan.columns[column].name(), &fields, case.is_masked(column))
        };
        let written = columns.iter().map(written).collect();
        Self::create(case, path, columns, written, own)
    }

    /// Adds `rows` of `dataset`. For each batch, `extend` gives the file's own columns, and may repeat rows.
    fn add(
        &mut self,
        dataset: &dyn Dataset,
        rows: &RowSet,
        mut extend: impl FnMut(&Batch, &mut Vec<ArrayRef>) -> Result<()>,
    ) -> Result<()> {
        if !rows.touches(0..u64::MAX) {
            return Ok(());
        }
        in_order(dataset, ScanRequest::new(self.columns.iter().copied(), self.case.context).only(rows), |batch| {
            let cells = |((written, array), &column): ((&Written, _), &usize)| {
                written.cells(array, dataset.schema().field(column))
            };
            let mut arrays = self.written.iter().zip(&batch.columns).zip(&self.columns).map(cells).collect();
            extend(&batch, &mut arrays)?;
            self.writer.write(&arrays).map(|()| true)
        })
    }
}

/// The rows with all columns of their own side, compared or not.
fn only_in(case: &Case, side: Side, path: PathBuf) -> Result<Output> {
    let dataset = &*case.plan.origins[side].dataset;
    let names = display_names(dataset.schema());
    let is_masked = |column: usize| {
        case.plan.masked[side][column]
            || case.exposing.iter().any(|&compared| case.plan.columns[compared].selectors[side].column == column)
    };
    let written = (0..names.len())
        .map(|column| Written::of(&names[column], &[dataset.schema().field(column)], is_masked(column)));
    let mut file = File::create(case, path, (0..names.len()).collect(), written.collect(), Vec::new())?;
    file.add(dataset, &case.outcome.sink.only_in[side], |_, _| Ok(()))?;
    file.writer.finish()
}

/// Deletes every source row that is changed or missing, and inserts every target row that is changed or extra.
fn delta(case: &Case, path: PathBuf) -> Result<Output> {
    let sink = &case.outcome.sink;
    let columns =
        case.columns().filter(|&column| case.plan.columns[column].selectors.source.members.is_empty()).collect();
    let mut file = File::compared(case, path, columns, &Side::BOTH, vec![text("_operation")])?;
    for (side, operation) in [(Side::Source, "delete"), (Side::Target, "insert")] {
        let rows = RowSet::new(sink.ends[side]);
        rows.extend(sink.changed[side].iter().chain(sink.only_in[side].iter()));
        file.add(&*case.outcome.rereads[side].broken, &rows, |batch, arrays| {
            arrays.push(repeat(operation, batch.len()));
            Ok(())
        })?;
    }
    file.writer.finish()
}

fn repeated(case: &Case, path: PathBuf) -> Result<Output> {
    let (sink, own) = (&case.outcome.sink, vec![text("_side"), Field::new("_row_count", DataType::Int64, true)]);
    let mut file = File::compared(case, path, case.outcome.key.clone(), &Side::BOTH, own)?;
    for (side, repeats) in sink.repeats.iter().flat_map(|repeats| Side::BOTH.map(|side| (side, &repeats[side]))) {
        let rows = RowSet::new(sink.ends[side]);
        for block in (0..BUCKETS).flat_map(|bucket| repeats.read(bucket)) {
            rows.extend(block?.iter().map(|repeat| repeat.first));
        }
        let mut counts = (0..BUCKETS).flat_map(|bucket| {
            match repeats.take(bucket).collect::<Result<Vec<_>>>().map(|blocks| blocks.concat()) {
                Ok(mut keys) => {
                    keys.sort_unstable();
                    keys.into_iter().map(|key| Ok(key.rows as i64)).collect()
                }
                Err(error) => vec![Err(error)],
            }
        });
        file.add(&*case.outcome.rereads[side].all, &rows, |batch, arrays| {
            let counts = counts.by_ref().take(batch.len()).collect::<Result<Vec<_>>>()?;
            arrays.extend([repeat(side.name(), batch.len()), Arc::new(Int64Array::from(counts))]);
            Ok(())
        })?;
    }
    file.writer.finish()
}

/// One row for each changed cell.
fn changed(case: &Case, causes: &[Explained], path: PathBuf) -> Result<Output> {
    let own = vec![text("_column"), text("_source"), text("_target"), text("_cause")];
    let mut file = File::compared(case, path, case.outcome.key.clone(), &[Side::Source], own)?;
    let cells = cells_by_position(case, causes)?;
    let (mut buckets, mut current) = (0..BUCKETS, None::<(Rows, usize)>);
    file.add(&*case.outcome.rereads.source.broken, &case.outcome.sink.changed.source, |batch, arrays| {
        let mut pieces = Vec::new();
        // Takes the cells up to the batch's last row, from as many buckets as they are in.
        loop {
            if let Some((rows, done)) = &mut current {
                let end = rows.positions.values().partition_point(|&position| position < batch.positions.span().end);
                pieces.push(rows.slice(std::mem::replace(done, end)..end));
                if end < rows.len() {
                    break;
                }
            }
            let Some(bucket) = buckets.next() else { break };
            current = Rows::concat(&cells.take(bucket).collect::<Result<Vec<_>>>()?)?
                .map(in_file_order)
                .transpose()?
                .map(|rows| (rows, 0));
        }
        let cells = Rows::concat(&pieces)?.ok_or_else(|| Error::internal("a changed row has no changed cell"))?;
        let rows: UInt32Array = cells
            .positions
            .values()
            .iter()
            .map(|&position| batch.positions.row_of(position).map(|row| row as u32))
            .collect();
        let keys = arrays.iter().map(|key| take(key, &rows, None).map_err(arrow_error));
        let names = cells.columns[0]
            .as_primitive::<UInt32Type>()
            .values()
            .iter()
            .map(|&column| case.plan.columns[column as usize].name());
        let names: ArrayRef = Arc::new(StringArray::from_iter_values(names));
        *arrays = keys.chain([names].iter().chain(&cells.columns[1..]).cloned().map(Ok)).collect::<Result<_>>()?;
        Ok(())
    })?;
    file.writer.finish()
}

/// The changed cells of all columns as their column, their two values and their cause, in buckets by position.
fn cells_by_position(case: &Case, causes: &[Explained]) -> Result<Partitioner<Rows>> {
    let (sink, context) = (&case.outcome.sink, case.context);
    let cells = Partitioner::new(BUCKETS, context.share(10));
    let blocks: Vec<_> = causes
        .iter()
        .flat_map(|explained| (0..sink.blocks(explained.explainer.column)).map(|block| (&explained.explainer, block)))
        .collect();
    let writers = context.each(
        blocks.len(),
        || RowWriter::new(&cells, context.share(10) / context.threads),
        |writer, index| {
            let (explainer, block) = blocks[index];
            let (column, block) = (explainer.column, sink.block(explainer.column, block)?);
            let written =
                if case.is_masked(column) { Written::Masked(String::new()) } else { Written::AsText(text("")) };
            let Sides { source, target } =
                Sides::from_fn(|side| written.cells(block.values(side), case.form(column).field(side)));
            let causes = StringArray::from_iter_values(
                explainer.labels(&block).into_iter().map(|label| explainer.cause(label).name()),
            );
            let columns = vec![
                Arc::new(UInt32Array::from_value(column as u32, block.len())) as ArrayRef,
                source,
                target,
                Arc::new(causes),
            ];
            let positions = block.positions(Side::Source);
            writer.write(
                Rows { positions: positions.to_vec().into(), columns },
                positions.iter().map(|&position| bucket_of(position, sink.ends.source)),
            )
        },
    )?;
    writers.into_iter().try_for_each(|mut writer| writer.flush())?;
    Ok(cells)
}

fn in_file_order(cells: Rows) -> Result<Rows> {
    let (positions, columns) = (cells.positions.values(), cells.columns[0].as_primitive::<UInt32Type>().values());
    let mut rows: Vec<u32> = (0..cells.len() as u32).collect();
    rows.sort_unstable_by_key(|&row| (positions[row as usize], columns[row as usize]));
    cells.take(rows)
}
