//! The values that Spark would change, in columns whose types it otherwise has.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Field;
use tieout_model::Format;
use tieout_sql::spark::{Attempt, cannot, identifier, text, type_in_sql};
use tieout_values::column::{Kind, Mark, element_of, entry_of, members_of};

use super::footers::Group;
use super::listing::Listing;
use super::partitions::{NULL, Partitions};
use super::{Path, refused, word};
use crate::client::{Cluster, Files};

/// 2 January 1900, as a Julian day and as text. Before that, calendars and zones have histories that readers differ on.
const MODERN: (u32, &str) = (2_415_022, "1900-01-02");

/// Only the slower of Spark's two readers of Parquet gives the bytes of an INT96.
const ROW_BY_ROW: [(&str, &str); 1] = [("spark.sql.parquet.enableVectorizedReader", "false")];

/// What is looked for in a column.
#[derive(Clone, Copy)]
enum Fault {
    Nanoseconds,
    Ancient,
}

/// Refuses files in which Spark would change a value. It scans only the columns in which that can happen.
pub fn probe(path: Path, listing: &Listing, groups: &[Group], partitions: &Partitions) -> Attempt<()> {
    let mut session: Option<Arc<Cluster>> = None;
    for group in groups {
        let mut cases = String::new();
        for field in group.schema.fields() {
            let (name, cell) = (field.name(), identifier(field.name()));
            let mut add = |condition: Option<String>, why: String| {
                cases.extend(condition.map(|condition| format!("\n  WHEN {condition} THEN {}", text(&why))));
            };
            let nanoseconds = group.finds(Fault::Nanoseconds, field, &cell, 0).filter(|_| !group.is_sparks);
            add(nanoseconds, format!("`{name}` has nanoseconds, which Spark drops"));
            let ancient = group.finds(Fault::Ancient, field, &cell, 0).filter(|_| group.is_julian);
            add(ancient, format!("`{name}` has ancient times in the Julian calendar, which Spark may move"));
            let folder =
                format!("concat({}, coalesce(CAST({cell} AS STRING), '{NULL}'), '/')", text(&format!("/{name}=")));
            let is_astray = partitions.has(name).then(|| format!("NOT contains(input_file_name(), {folder})"));
            add(
                is_astray,
                format!("`{name}` is not spelled in the files as in their folders, and Spark reads only those"),
            );
        }
        if cases.is_empty() {
            continue;
        }
        let cluster = match &mut session {
            Some(cluster) => cluster,
            none => none.insert(path.cluster.beside(&ROW_BY_ROW, path.context)?),
        };
        let mut files =
            Files::new(word(group.format), group.files.iter().map(|file| listing.path_of(file))).recursive();
        // ORC may know its columns only by their places, so all are declared.
        let columns =
            group.schema.fields().iter().map(|field| format!("{} {}", identifier(field.name()), group.raw(field)));
        files.schema = Some(columns.collect::<Vec<_>>().join(", "));
        path.context.progress().begin("looking at values on the cluster", 0);
        let found = cluster.read(files, path.context).and_then(|view| {
            let query = format!("SELECT min(why) FROM (SELECT CASE{cases} END AS why FROM {view})");
            cluster.query(&query, path.context)?.whole()
        });
        if let Some(why) = found.or_else(refused)?.column(0).as_string::<i32>().iter().flatten().next() {
            return cannot(why);
        }
    }
    Ok(())
}

/// Refuses a cluster whose JVMs are not in UTC. Spark moves the timestamps of ORC by that zone, whatever the session's.
pub fn needs_utc(path: Path) -> Attempt<()> {
    let query = "SELECT reflect('java.time.ZoneId', 'systemDefault') FROM range(2)";
    let zones = path.cluster.query_quietly(query, path.context)?.whole().or_else(refused)?;
    let is_utc = |zone: &&str| ["UTC", "GMT", "Z"].contains(&zone.trim_start_matches("Etc/"));
    match zones.column(0).as_string::<i32>().iter().flatten().find(|zone| !is_utc(zone)) {
        Some(zone) => {
            cannot(format!("Spark moves ORC's timestamps by the zone of its JVM, which is {zone} and not UTC"))
        }
        None => Ok(()),
    }
}

impl Group<'_> {
    /// The type under which Spark gives all that a field holds.
    fn raw(&self, field: &Field) -> String {
        if let Some((key, value)) = entry_of(field) {
            return format!("MAP<{}, {}>", self.raw(key), self.raw(value));
        }
        let member = |member: &Field| format!("{}: {}", identifier(member.name()), self.raw(member));
        match (Kind::of(field), element_of(field)) {
            (Kind::List, Some(element)) => format!("ARRAY<{}>", self.raw(element)),
            (Kind::Struct, _) => {
                format!("STRUCT<{}>", members_of(field).into_iter().map(member).collect::<Vec<_>>().join(", "))
            }
            _ if Mark::WideTimestamp.is_on(field) => {
                if self.format == Format::Orc { "STRING" } else { "BINARY" }.to_owned()
            }
            _ => type_in_sql(field.data_type()).unwrap_or("BINARY".to_owned()),
        }
    }

    /// The condition that a [raw](Self::raw) `cell` has a `fault`, if it can have one.
    fn finds(&self, fault: Fault, field: &Field, cell: &str, depth: usize) -> Option<String> {
        let (item, (day, date)) = (format!("item{depth}"), MODERN);
        let among = |field, list: String| {
            Some(format!("exists({list}, {item} -> {})", self.finds(fault, field, &item, depth + 1)?))
        };
        let any = |all: Vec<String>| (!all.is_empty()).then(|| format!("({})", all.join(" OR ")));
        // An INT96 is the nanoseconds of the day and then the day, each with its lowest byte first.
        let number = |places: std::ops::Range<usize>| {
            let bytes: Vec<String> = places.rev().map(|at| format!("substring({cell}, {}, 1)", at + 1)).collect();
            format!("CAST(conv(hex(concat({})), 16, -10) AS BIGINT)", bytes.join(", "))
        };
        let wide = Mark::WideTimestamp.is_on(field).then_some(self.format);
        match (Kind::of(field), fault, wide) {
            (Kind::List, ..) => among(element_of(field)?, cell.to_owned()),
            (Kind::Map, ..) => {
                let (key, value) = entry_of(field)?;
                let both = [among(key, format!("map_keys({cell})")), among(value, format!("map_values({cell})"))];
                any(both.into_iter().flatten().collect())
            }
            (Kind::Struct, ..) => {
                let inside =
                    |member: &Field| self.finds(fault, member, &format!("{cell}.{}", identifier(member.name())), depth);
                any(members_of(field).into_iter().filter_map(inside).collect())
            }
            (_, Fault::Nanoseconds, Some(Format::Orc)) => Some(format!("{cell} RLIKE '[.][0-9]{{6}}0*[1-9]'")),
            (_, Fault::Nanoseconds, Some(_)) => Some(format!("{} % 1000 <> 0", number(0..8))),
            (_, Fault::Ancient, Some(Format::Orc)) => Some(format!("{cell} < '{date}'")),
            (_, Fault::Ancient, Some(_)) => Some(format!("{} NOT BETWEEN {day} AND {}", number(8..12), i32::MAX)),
            (Kind::Date, Fault::Ancient, _) => Some(format!("{cell} < DATE '1582-10-15'")),
            (Kind::Timestamp { .. }, Fault::Ancient, _) => Some(format!("{cell} < TIMESTAMP '{date}'")),
            _ => None,
        }
    }
}
