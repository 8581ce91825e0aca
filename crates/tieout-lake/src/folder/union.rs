//! A plain folder or glob: its files' columns, united by name.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use tieout_base::words::counted;
use tieout_base::{Error, Input, ReadOptions, Result, Sides};
use tieout_dataset::Context;
use tieout_files::MAX_COLUMNS;
use tieout_values::column::{Kind, type_name};
use tieout_values::{Form, Habits, Rules, found, pair_names};

use super::partitions::{self, Partition};
use super::{Feed, Folder, Member};
use crate::listing::{Listing, some_of};

/// The rows of all the files of `listing`, under the `name` of their location.
pub fn open(name: &str, mut listing: Listing, options: &ReadOptions, context: &Context) -> Result<Folder> {
    let mut input = Input::new(name, "");
    input.notes.extend(listing.note(context));
    if listing.passed_over.iter().any(|name| name.ends_with("_spark_metadata/")) {
        input.notes.push("read every file, whether or not the stream's log in _spark_metadata commits it".to_owned());
    }
    let mut empty: Vec<String> = listing.files.extract_if(.., |file| file.size == 0).map(|file| file.name).collect();
    let mut members = Vec::new();
    for (member, file) in Member::open_all(&listing.files, options, context)?.into_iter().zip(listing.files) {
        match member {
            Some(member) => members.push(member),
            None => empty.push(file.name),
        }
    }
    empty.sort();
    let note = |names| format!("passed over {}: {names}", counted(empty.len() as u64, "empty file"));
    input.notes.extend(some_of(&empty, context).map(note));
    if members.is_empty() {
        let error = Error::new(format!("there are no files with data in {name}"));
        return Err(match input.notes.join("; ") {
            notes if notes.is_empty() => error.help("check the path or the glob, and that the job has run"),
            notes => error.help(format!("tieout {notes}")),
        });
    }

    let (mut fields, places) = unite(&members)?;
    let partitions = partitions::find(&mut members, &mut fields, options)?;
    Member::feed_all(&mut members, |member| {
        Ok(feeds(member, &places[&Arc::as_ptr(&member.schema)], &fields, &partitions))
    })?;
    let record_dialect = record_dialect(&members, &fields, &partitions);
    Ok(Folder { record_dialect, ..Folder::new(input, Arc::new(Schema::new(fields)), members, options, context) })
}

/// For each set of columns that files have, the index among the folder's of each one.
type Places = std::collections::HashMap<*const Schema, Vec<usize>>;

/// The folder's columns in the order in which they first appear, each at the type that holds all its values.
fn unite(members: &[Member]) -> Result<(Vec<Field>, Places)> {
    // Each column, with the first file that gives it a type.
    let (mut united, mut places) = (Vec::<(Field, &Member)>::new(), Places::new());
    let mut seen = HashSet::new();
    for member in members.iter().filter(|member| seen.insert(Arc::as_ptr(&member.schema))) {
        let own = member.schema.fields();
        let names = Sides {
            source: own.iter().map(|field| &**field.name()).collect::<Vec<_>>(),
            target: united.iter().map(|known| &**known.0.name()).collect(),
        };
        let pairs = pair_names(names.as_ref().map(|names| &names[..]), |_| None);
        if let Some((_, first)) = united.first()
            && !own.is_empty()
            && pairs.iter().all(|pair| pair.source.is_none() || pair.target.is_none())
        {
            refuse_stranger(member, first)?;
        }
        let mut place = |(field, known): (&Arc<Field>, Option<usize>)| {
            let Some(index) = known else {
                united.push((field.as_ref().clone().with_nullable(true), member));
                return Ok(united.len() - 1);
            };
            let (known, first) = &mut united[index];
            if Kind::of(known) == Kind::Null {
                *first = member;
            }
            *known = found::unite(known, field).ok_or_else(|| clash((known, first), (field, member)))?;
            Ok(index)
        };
        let indices = own.iter().zip(pairs.iter().map(|pair| pair.target)).map(&mut place).collect::<Result<_>>()?;
        places.insert(Arc::as_ptr(&member.schema), indices);
        if united.len() > MAX_COLUMNS {
            return Err(Error::new(format!("the files have more than {}", counted(MAX_COLUMNS as u64, "column")))
                .help("if they have no header, say --read header=false"));
        }
    }
    Ok((united.into_iter().map(|known| known.0).collect(), places))
}

/// An error for a file that shares no column with those before it, unless it may only lack them.
fn refuse_stranger(member: &Member, first: &Member) -> Result<()> {
    let has_header = member.schema.fields().iter().all(|field| Kind::of(field) == Kind::Undeclared);
    if !has_header && member.input().format == first.input().format {
        return Ok(());
    }
    let [this, that] = [member, first].map(|member| member.file.shown());
    Err(Error::new(format!("{this} has no column in common with {that}"))
        .in_file(this)
        .help("if the files have no header, say --read header=false or names=A,B; choose some files with a glob"))
}

fn clash(known: (&Field, &Member), other: (&Field, &Member)) -> Error {
    let [first, second] = [known, other].map(|(field, member)| {
        format!("{} in {}", type_name(field).unwrap_or_else(|| "undeclared text".to_owned()), member.file.shown())
    });
    Error::new(format!("the column `{}` is {first}, and {second}", known.0.name()))
        .in_file(other.1.file.shown())
        .help("no type holds both; write the files alike, or compare each kind by itself with a glob")
}

fn feeds(member: &Member, places: &[usize], fields: &[Field], partitions: &[Partition]) -> Vec<Feed> {
    let mut feeds: Vec<Feed> = fields.iter().map(|_| Feed::default()).collect();
    for (column, (from, &place)) in member.schema.fields().iter().zip(places).enumerate() {
        let (from, to) = (from.clone(), fields[place].clone());
        feeds[place].column = Some(column);
        if from.data_type() != to.data_type() || Kind::of(&from) != Kind::of(&to) {
            feeds[place].convert = Some(Box::new(move |array| found::convert(array, &from, &to)));
        }
    }
    for (index, Partition { column, .. }) in partitions.iter().enumerate() {
        let feed = &mut feeds[*column];
        feed.constant = Some(index);
        feed.agreement = feed.column.map(|_| Form::alone(&fields[*column], &Rules::default(), &Habits::default()));
    }
    feeds
}

/// The files' dialect, if records of the same bytes hold the same cells in whichever file they stand.
fn record_dialect(members: &[Member], fields: &[Field], partitions: &[Partition]) -> Option<String> {
    let first = members.first()?;
    let columns = |member: &Member| member.feeds.iter().map(|feed| feed.column).collect::<Vec<_>>();
    // A JSON record names its own fields, so files need only spell them as the folder does.
    let is_json = first.input().format == "json";
    let is_spelled_alike = |member: &Member| {
        let mut feeds = member.feeds.iter().zip(fields);
        feeds.all(|(feed, field)| feed.column.is_none_or(|own| member.schema.field(own).name() == field.name()))
    };
    let is_like = |member: &Member| {
        member.record_dialect == first.record_dialect
            && if is_json { is_spelled_alike(member) } else { columns(member) == columns(first) }
    };
    // A column that is checked against its folder has to be read.
    let alike = members.iter().all(is_like) && !partitions.iter().any(|partition| partition.is_in_files);
    let dialect = first.record_dialect.clone().filter(|_| alike)?;
    Some(if partitions.is_empty() { dialect } else { format!("{dialect} after {} partitions", partitions.len()) })
}
