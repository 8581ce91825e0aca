//! Counts and sums, by group, on a cluster.

use std::sync::Arc;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Decimal128Type;
use tieout_dataset::{Context, Dataset, Wanted};
use tieout_diff::Origin;
use tieout_model::words::counted;
use tieout_model::{Findings, Report, Sides, TotalsRequest};
use tieout_sql::spark::{Attempt, cannot, without_rows};
use tieout_totals::{Added, AddedColumn, Asked};
use tieout_values::Number;
use tieout_values::build::Digits;
use tieout_values::column::Kind;

use crate::canon::{Canon, any};
use crate::fetched::Fetched;
use crate::table::{Table, number};

/// Reconciles a source, a target and perhaps rejects. Each that is a [`Table`] is added up on its cluster.
pub fn totals(
    request: &TotalsRequest,
    mut origins: Vec<Origin>,
    mask: &[String],
    context: &Context,
) -> Attempt<Report> {
    let split = |origins: &[Origin]| {
        (Sides { source: origins[0].clone(), target: origins[1].clone() }, origins.get(2).cloned())
    };
    let outline = |origin: &Origin| match Table::of(&*origin.dataset) {
        Some(_) => without_rows(&origin.dataset).into(),
        None => origin.clone(),
    };
    let (sides, rejects) = split(&origins.iter().map(outline).collect::<Vec<_>>());
    let asked = tieout_totals::asked(request, mask, sides, rejects, context)?;
    let is_filtered = [Some(&request.source), Some(&request.target), request.rejects.as_ref()]
        .map(|data| data.is_some_and(|data| data.filter.is_some()));
    let (mut added, mut notes) = (<[Option<Added>; 3]>::default(), <[Option<String>; 3]>::default());
    for (leg, (origin, asked)) in origins.iter_mut().zip(asked).enumerate() {
        let Some(table) = Table::of(&*origin.dataset) else { continue };
        if is_filtered[leg] && asked.iter().any(|column| column.is_spelled) {
            return cannot("all rows settle how text is read as numbers or dates, whatever --where says");
        }
        let (rows, figures) = add_up(table, &asked, context)?;
        notes[leg] =
            Some(format!("added up on {}; {} came back", table.cluster.address.name, counted(rows.size().rows, "row")));
        (*origin, added[leg]) = (rows.into(), Some(figures));
    }
    let (sides, rejects) = split(&origins);
    let mut report = tieout_totals::totals_with(request, mask, sides, rejects, &added, context)?;
    if let Findings::Totals(totals) = &mut report.findings {
        let inputs = [&mut totals.source, &mut totals.target].into_iter().chain(&mut totals.rejects);
        inputs.zip(notes).for_each(|(input, note)| input.notes.extend(note));
    }
    Ok(report)
}

/// One column, in SQL.
struct Parts {
    is_null: String,
    /// What a cell adds, and with how many places. It is NULL for one that only tieout's rules can add.
    addend: Option<(String, i32)>,
    odd: Option<String>,
}

impl Parts {
    fn of(table: &Table, asked: &Asked) -> Self {
        let (cell, field) = (table.cell(&asked.selector), asked.selector.field(&table.schema));
        let is_null = match asked.empty_is_null {
            true => format!("({cell} IS NULL OR octet_length({cell}) = 0)"),
            false => format!("({cell} IS NULL)"),
        };
        let addend = match Kind::of(field) {
            _ if !asked.is_summed => return Self { is_null, addend: None, odd: None },
            Kind::Integer { .. } | Kind::Decimal { .. } => {
                return Self { is_null, addend: Some((cell, Digits::of_type(field.data_type()).places)), odd: None };
            }
            // A float adds its shortest decimal. Any short decimal that gives the float back is that one.
            Kind::Float(_) => {
                let name = if field.data_type().primitive_width() == Some(4) { "FLOAT" } else { "DOUBLE" };
                let spelled =
                    [2, 0, 4, 6, 10].into_iter().filter(|places| *places <= asked.float_digits).map(|places| {
                        let decimal = format!("TRY_CAST({cell} AS DECIMAL({}, {places}))", asked.float_digits);
                        format!(" WHEN CAST({decimal} AS {name}) = {cell} THEN CAST({decimal} AS DECIMAL(25, 10))")
                    });
                Some((format!("CASE{} END", spelled.collect::<String>()), 10))
            }
            _ => None,
        };
        let odd = format!("(NOT {is_null} AND {} IS NULL)", addend.as_ref().map_or("NULL", |addend| &addend.0));
        Self { is_null, addend, odd: Some(odd) }
    }
}

/// A row for each group and then each row that the cluster cannot add, and the figures of the groups.
fn add_up(table: &Table, asked: &[Asked], context: &Context) -> Attempt<(Arc<dyn Dataset>, Added)> {
    context.progress().begin("adding up on the cluster", 0);
    let parts: Vec<Parts> = asked.iter().map(|asked| Parts::of(table, asked)).collect();
    let odd = any(parts.iter().filter_map(|parts| parts.odd.as_ref()));
    let columns = Wanted::of(asked.iter().map(|asked| asked.selector.column)).columns;
    let (mut by, mut keys) = (Vec::new(), vec![None; table.schema.fields().len()]);
    for selector in asked.iter().filter(|asked| asked.is_key).map(|asked| &asked.selector) {
        let (cell, column) = (table.cell(selector), table.column(selector.column));
        let is_plain = !Kind::of(table.schema.field(selector.column)).is_nested();
        by.push(if is_plain { cell } else { Canon::alone(&cell, selector.field(&table.schema), None)?.value.source });
        keys[selector.column] = Some(if is_plain { column } else { format!("first({column})") });
    }
    // NULL stands for each other column.
    let mut cells: Vec<String> =
        columns.iter().map(|&column| keys[column].clone().unwrap_or("NULL".to_owned())).collect();
    let all_null = parts.iter().map(|parts| &*parts.is_null).chain(["NOT odd"]).collect::<Vec<_>>().join(" AND ");
    cells.extend(["count_if(odd)".to_owned(), "count_if(NOT odd)".to_owned(), format!("count_if({all_null})")]);
    for Parts { is_null, addend, .. } in &parts {
        cells.push(format!("count_if({is_null} AND NOT odd)"));
        cells.extend(
            addend.iter().map(|(cell, places)| format!("sum(IF(odd, NULL, CAST({cell} AS DECIMAL(38, {places}))))")),
        );
    }
    let grouping = if by.is_empty() { String::new() } else { format!(" GROUP BY {}", by.join(", ")) };
    let query = format!("SELECT {} FROM (SELECT *, {odd} AS odd FROM {}){grouping}", cells.join(",\n  "), table.from);

    let (fetched, most) = (Fetched::new(table, columns, context), context.share(30) / (16 + 48 * parts.len()));
    let (mut added, mut odd_rows) =
        (Added { columns: vec![AddedColumn::default(); parts.len()], ..Added::default() }, 0);
    fetched.fetch(&format!("{query} LIMIT {}", (most + 1).min(i32::MAX as usize)), context, |batch, _| {
        let all = |column| (0..batch.num_rows()).map(move |row| number(batch, column, row) as u64);
        odd_rows += all(0).sum::<u64>();
        added.rows.extend(all(1));
        added.all_null += all(2).sum::<u64>();
        let mut next = 3..;
        for (column, parts) in added.columns.iter_mut().zip(&parts) {
            column.nulls.extend(next.next().into_iter().flat_map(all));
            column
                .sums
                .extend(parts.addend.as_ref().and_then(|_| next.next()).into_iter().flat_map(|at| sums(batch, at)));
        }
        Ok(())
    })?;
    if added.rows.len() > most {
        return cannot("there are more groups than the memory limit holds");
    }
    if odd_rows > table.cluster.limits().stream {
        let rows = counted(odd_rows, "row");
        return cannot(format!("{rows} hold text or a long float to be summed, which only tieout adds exactly"));
    }
    if odd_rows > 0 {
        let query =
            format!("SELECT {} FROM {} WHERE {odd}", table.columns(fetched.columns.iter().copied()), table.from);
        fetched.fetch(&query, context, |_, _| Ok(()))?;
    }
    if fetched.size().rows != added.rows.len() as u64 + odd_rows {
        return Err(crate::changed_meanwhile().into());
    }
    Ok((fetched, added))
}

/// A column of decimals. NULL, as the sum of nothing is, counts as 0.
pub fn sums(batch: &RecordBatch, column: usize) -> impl Iterator<Item = Number> {
    let sums = batch.column(column).as_primitive::<Decimal128Type>();
    (0..sums.len()).map(|row| Number::new(if sums.is_valid(row) { sums.value(row) } else { 0 }, sums.scale().into()))
}
