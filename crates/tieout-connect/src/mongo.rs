//! MongoDB. A collection is a table, whose columns are the fields that any of its documents has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::spec::BinarySubtype;
use mongodb::bson::{Bson, Document, RawBsonRef, RawDocument, RawDocumentBuf, doc};
use mongodb::error::ErrorKind;
use mongodb::options::ClientOptions;
use mongodb::sync::{Client, Collection, Cursor};
use tieout_base::{Error, ReadOptions, Result};
use tieout_dataset::{Context, Dataset, Needs};
use tieout_values::column::Mark;
use tieout_values::{Float, Number, Value, Width, text};

use crate::gathered::{About, Gatherer};
use crate::{Database, TableName, secrets};

const ID: &str = "_id";
/// How long to look for a server, unless the address says.
const PATIENCE: Duration = Duration::from_secs(10);
/// So many documents show which fields there are to leave out. One that first appears later is fetched.
const FIRST: i64 = 100;

/// Opens the database that a connection string names.
pub fn connect(address: &str, _: &Context) -> Result<Arc<dyn Database>> {
    let failed = |error| failed(address, error);
    let mut options = ClientOptions::parse(address).run().map_err(failed)?;
    options.app_name.get_or_insert_with(|| "tieout".to_owned());
    options.server_selection_timeout.get_or_insert(PATIENCE);
    let database = Client::with_options(options).map_err(failed)?.default_database().ok_or_else(|| {
        Error::new("the address names no database").help("write it as mongodb://HOST/DATABASE#COLLECTION")
    })?;
    Ok(Arc::new(Mongo { address: address.to_owned(), database }))
}

struct Mongo {
    address: String,
    database: mongodb::sync::Database,
}

impl Mongo {
    /// The names that meet `filter`. Without one, a user who may not list all collections gets those that they may read.
    fn names(&self, filter: Option<Document>) -> Result<Vec<TableName>> {
        let names = match filter {
            Some(filter) => self.database.list_collection_names().filter(filter).run(),
            None => self.database.list_collection_names().authorized_collections(true).run(),
        };
        let mut names = names.map_err(|error| failed(&self.address, error))?;
        names.sort();
        Ok(names.into_iter().map(|name| TableName::new([], name)).collect())
    }

    /// The collection or view of this name. The server would read a missing one as empty.
    fn find(&self, name: &str) -> Result<TableName> {
        let mut names = self.names(None)?;
        let index = TableName::new([], name).find_in(&names)?;
        Ok(names.swap_remove(index))
    }

    /// The fields of the first documents in order, each with whether it is to be fetched.
    fn first_fields(&self, collection: &Collection<RawDocumentBuf>, needs: &Needs) -> Result<Vec<(String, bool)>> {
        let (mut fields, mut seen) = (vec![(ID.to_owned(), true)], HashSet::from([ID.to_owned()]));
        if needs.is_all() {
            return Ok(fields);
        }
        let failed = |error| failed(&self.address, error);
        let mut cursor = collection.find(doc! {}).limit(FIRST).run().map_err(failed)?;
        while cursor.advance().map_err(failed)? {
            for entry in cursor.current() {
                let name = entry.map_err(damaged)?.0.as_str();
                if seen.insert(name.to_owned()) {
                    // A projection would take such a name for a path or an operator.
                    fields.push((name.to_owned(), name.is_empty() || name.contains(['.', '$']) || needs.has(name)));
                }
            }
        }
        Ok(fields)
    }

    /// The documents of `cursor`, whose `first` fields are known.
    fn read<T>(
        &self,
        cursor: mongodb::error::Result<Cursor<T>>,
        first: Vec<(String, bool)>,
        mut about: About,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let mut cursor = cursor.map_err(|error| failed(&self.address, error))?;
        let (mut gatherer, mut columns) = (Gatherer::new(context), HashMap::<String, usize>::new());
        let (mut has_object_ids, mut has_own_ids) = (false, false);
        for (name, is_fetched) in first {
            let column = gatherer.add_column(&name)?;
            if !is_fetched {
                gatherer.leave_unfetched(column);
            }
            columns.insert(name, column);
        }
        while cursor.advance().map_err(|error| failed(&self.address, error))? {
            for entry in cursor.current() {
                let (name, stored) = entry.map_err(damaged)?;
                let name = name.as_str();
                let column = match columns.get(name) {
                    Some(&column) => column,
                    None => *columns.entry(name.to_owned()).or_insert(gatherer.add_column(name)?),
                };
                if gatherer.has(column) {
                    return Err(Error::new(format!("a document has the field `{name}` twice"))
                        .help("tieout cannot tell which of them counts; save the document again"));
                }
                has_own_ids |= name == ID && !matches!(stored, RawBsonRef::ObjectId(_));
                gatherer.set(column, value(stored, &mut has_object_ids)?);
            }
            gatherer.end_row()?;
        }
        about.input.notes.extend(has_object_ids.then(|| "an ObjectId is read as its 24 digits, as text".to_owned()));
        // MongoDB gives each document an ObjectId that the data it was loaded from never had.
        gatherer.finish(about, |_, field| match field.name() == ID && !has_own_ids {
            true => Mark::Incidental.put_on(field),
            false => field,
        })
    }
}

impl Database for Mongo {
    fn tables(&self) -> Result<Vec<TableName>> {
        let mut names = self.names(Some(doc! { "type": { "$ne": "view" } }))?;
        names.retain(|name| !name.name().starts_with("system."));
        Ok(names)
    }

    fn table(&self, name: &TableName, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        self.table_for(name, &Needs::all(), options, context)
    }

    fn table_for(
        &self,
        name: &TableName,
        needs: &Needs,
        options: &ReadOptions,
        context: &Context,
    ) -> Result<Arc<dyn Dataset>> {
        let name = self.find(&name.parts().join("."))?;
        let mut about = About::new(&self.address, &name, "mongodb", options);
        about.key = Some(vec![ID.to_owned()]);
        let collection = self.database.collection::<RawDocumentBuf>(name.name());
        let first = self.first_fields(&collection, needs)?;
        let left_out: Document =
            first.iter().filter(|field| !field.1).map(|field| (field.0.clone(), 0.into())).collect();
        self.read(collection.find(doc! {}).projection(left_out).run(), first, about, context)
    }

    fn query(&self, query: &str, options: &ReadOptions, context: &Context) -> Result<Arc<dyn Dataset>> {
        let (name, stages) = pipeline(query)?;
        let collection = self.database.collection::<Document>(self.find(name)?.name());
        let about = About::new(&self.address, format_args!("sql:{query}"), "mongodb", options);
        self.read(collection.aggregate(stages).allow_disk_use(true).run(), Vec::new(), about, context)
    }
}

/// The collection and the stages of `db.NAME.aggregate([...])` or `db.NAME.find({...})`.
fn pipeline(query: &str) -> Result<(&str, Vec<Document>)> {
    const USAGE: &str = r#"write db.NAME.find({"a": 1}) or db.NAME.aggregate([...]), with names in double quotes"#;
    let malformed = |cause: String| Error::new(format!("the query does not read: {cause}")).help(USAGE);
    let call = query.strip_suffix(')').and_then(|call| call.split_once('('));
    let call = call.and_then(|(path, arguments)| Some((path.trim().strip_prefix("db.")?.rsplit_once('.')?, arguments)));
    let (name, stages) = match call {
        Some(((name, "aggregate"), stages)) => (name, serde_json::from_str::<Vec<Document>>(stages)),
        Some(((name, "find"), arguments)) => {
            let arguments = serde_json::from_str::<Vec<Document>>(&format!("[{arguments}]"));
            if arguments.as_ref().is_ok_and(|arguments| arguments.len() > 2) {
                return Err(malformed("find takes a filter and a projection, and no more".to_owned()));
            }
            let stage = |(argument, stage): (Document, &str)| (!argument.is_empty()).then(|| doc! { stage: argument });
            (name, arguments.map(|all| all.into_iter().zip(["$match", "$project"]).filter_map(stage).collect()))
        }
        _ => return Err(malformed("MongoDB takes no SQL".to_owned())),
    };
    let stages = stages.map_err(|error| malformed(error.to_string()))?;
    // The server refuses these two anywhere but at the top.
    if stages.iter().any(|stage| stage.contains_key("$out") || stage.contains_key("$merge")) {
        return Err(Error::new("the query would write, and tieout only reads").help("leave out $out and $merge"));
    }
    Ok((name, stages))
}

/// The server bounds the depth of a document, and so of this.
fn value(stored: RawBsonRef, has_object_ids: &mut bool) -> Result<Value<'static>> {
    let owned = |text: &str| Value::Text(text.to_owned().into());
    let integer = |integer: i64| Value::Number(Number::new(integer.into(), 0));
    let tagged = |tag: &'static str, value| Value::Record(vec![(Value::text(tag), value)]);
    Ok(match stored {
        RawBsonRef::Null => Value::Null,
        RawBsonRef::Boolean(boolean) => Value::Bool(boolean),
        RawBsonRef::Int32(number) => integer(number.into()),
        RawBsonRef::Int64(number) => integer(number),
        RawBsonRef::Double(float) => Value::Float(Float::new(float, Width::Double)),
        RawBsonRef::Decimal128(decimal) => {
            let written = decimal.to_string();
            let number = text::plain_number(&written).map(Value::Number);
            number.or_else(|| text::not_finite(&written, true).map(Value::Float)).unwrap_or_else(|| owned(&written))
        }
        RawBsonRef::String(text) | RawBsonRef::Symbol(text) => owned(text),
        RawBsonRef::DateTime(instant) => Value::Instant(i128::from(instant.timestamp_millis()) * 1_000_000),
        RawBsonRef::ObjectId(id) => {
            *has_object_ids = true;
            Value::Text(id.to_hex().into())
        }
        RawBsonRef::Binary(binary) => match (binary.subtype, <[u8; 16]>::try_from(binary.bytes)) {
            (BinarySubtype::Uuid, Ok(uuid)) => Value::Uuid(u128::from_be_bytes(uuid)),
            (BinarySubtype::Generic, _) => Value::Bytes(binary.bytes.to_vec().into()),
            (subtype, _) => {
                let bytes = Value::Bytes(binary.bytes.to_vec().into());
                tagged("$binary", Value::List(vec![integer(u8::from(subtype).into()), bytes]))
            }
        },
        RawBsonRef::Array(items) => {
            let items = items.into_iter().map(|item| value(item.map_err(damaged)?, has_object_ids));
            Value::List(items.collect::<Result<_>>()?)
        }
        RawBsonRef::Document(document) => record(document, has_object_ids)?,
        RawBsonRef::Timestamp(stamp) => {
            tagged("$timestamp", Value::List(vec![integer(stamp.time.into()), integer(stamp.increment.into())]))
        }
        RawBsonRef::RegularExpression(regex) => {
            tagged("$regex", Value::List(vec![owned(regex.pattern.as_str()), owned(regex.options.as_str())]))
        }
        RawBsonRef::JavaScriptCode(code) => tagged("$code", owned(code)),
        RawBsonRef::JavaScriptCodeWithScope(code) => {
            tagged("$codeWithScope", Value::List(vec![owned(code.code), record(code.scope, has_object_ids)?]))
        }
        RawBsonRef::DbPointer(_) => tagged("$dbPointer", owned(&Bson::try_from(stored).map_err(damaged)?.to_string())),
        RawBsonRef::Undefined => tagged("$undefined", Value::Bool(true)),
        RawBsonRef::MinKey => tagged("$minKey", integer(1)),
        RawBsonRef::MaxKey => tagged("$maxKey", integer(1)),
    })
}

fn record(document: &RawDocument, has_object_ids: &mut bool) -> Result<Value<'static>> {
    let entries = document.into_iter().map(|entry| {
        let (name, stored) = entry.map_err(damaged)?;
        Ok((Value::Text(name.as_str().to_owned().into()), value(stored, has_object_ids)?))
    });
    entries.collect::<Result<_>>().map(Value::Record)
}

fn damaged(error: mongodb::bson::error::Error) -> Error {
    Error::new(format!("a document cannot be decoded: {}", error.kind))
        .help("the collection's validate() finds damaged documents")
}

fn failed(address: &str, error: mongodb::error::Error) -> Error {
    let (cause, help) = match &*error.kind {
        ErrorKind::ServerSelection { message, .. } => {
            // The rest of the message describes the whole cluster.
            let cause = message.split_once("Error: Kind: ").and_then(|(_, cause)| cause.split(", labels").next());
            (format!("no server answered: {}", cause.unwrap_or(message)), Some("check the host and the port"))
        }
        ErrorKind::Authentication { message, .. } => (
            format!("authentication failed: {message}"),
            Some("check the user and the password; a user of another database needs ?authSource=admin"),
        ),
        ErrorKind::Command(command) => (command.message.clone(), None),
        other => (other.to_string(), None),
    };
    let error = Error::new(format!("MongoDB: {}", secrets::without(address, &cause)));
    help.into_iter().fold(error, Error::help)
}
