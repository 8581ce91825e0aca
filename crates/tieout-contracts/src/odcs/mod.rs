//! The Open Data Contract Standard, version 3.

mod options;
mod quality;

use tieout_model::rules::{Check, Names, Reference};
use tieout_model::{Error, Result, ValueType, names};

use crate::book::{Book, DATA, check, choose, on};
use crate::neighbours::Wanted;
use crate::yaml::Node;
use crate::{Subject, Translation, sql};

/// The fields that the standard gives any element, an object, and a property. Any other may be a misspelled rule.
const ELEMENT: &str = "id name physicalName physicalType logicalType description businessName authoritativeDefinitions \
    tags customProperties properties relationships quality";
const OBJECT: &str = "dataGranularityDescription";
const PROPERTY: &str = "primaryKey primaryKeyPosition logicalTypeOptions required unique partitioned \
    partitionKeyPosition classification encryptedName transformSourceObjects transformLogic transformDescription \
    examples criticalDataElement items";

/// A property, and how rules name it.
#[derive(Clone)]
struct Property<'a> {
    node: &'a Node,
    /// Its path, such as `items[].price`.
    path: String,
    /// The same in SQL, which does not reach into lists.
    in_sql: Option<String>,
}

impl Property<'_> {
    fn sql(&self) -> Result<&str> {
        self.in_sql.as_deref().ok_or_else(|| Error::new("this rule cannot be run inside a list"))
    }
}

/// The translation of one object of a contract.
struct Translator<'a> {
    book: Book<'a>,
    objects: &'a [Node],
    object: &'a Node,
    /// In version 3.0, `date` stood for timestamps too.
    is_old: bool,
}

pub(crate) fn translate(top: &Node, subject: &Subject) -> Result<Translation> {
    let version = top.word("apiVersion").unwrap_or("v3");
    if top.word("kind").is_some_and(|kind| kind != "DataContract") || !version.trim_start_matches('v').starts_with('3')
    {
        let at = top.get("apiVersion").unwrap_or(top);
        return Err(at
            .error("this is not a contract of ODCS version 3")
            .help("its `kind` must be DataContract, and its `apiVersion` v3.0 or later"));
    }
    let objects = top.list("schema")?;
    let tables = objects.iter().map(names_of).collect::<Result<Vec<_>>>()?;
    let at = choose(&tables, subject)?;
    let book = Book::new(subject, tables[at].clone());
    let mut translator = Translator { book, objects, object: &objects[at], is_old: version.contains("3.0") };
    translator.object()?;
    translator.service_levels(top)?;
    translator.book.translation.rules.description = objects[at].word("description").map(str::to_owned);
    translator.book.finish()
}

/// The name of an element, then the name that it is stored under if that is another.
fn names_of(element: &Node) -> Result<Vec<String>> {
    Ok([element.needed("name")?].into_iter().chain(element.word("physicalName")).map(str::to_owned).collect())
}

fn stored_name(element: &Node) -> Option<&str> {
    element.word("physicalName").or(element.word("name"))
}

/// The one of some elements that has this name or id.
fn named<'a>(elements: &'a [Node], name: &str) -> Option<&'a Node> {
    ["name", "physicalName", "id"]
        .iter()
        .find_map(|field| elements.iter().find(|element| element.word(field) == Some(name)))
}

impl<'a> Translator<'a> {
    fn object(&mut self) -> Result<()> {
        let (object, mut key) = (self.object, Vec::new());
        self.refuse_unknown(object, "", &[ELEMENT, OBJECT])?;
        for node in object.list("properties")? {
            let name = self.column(node)?;
            let property = Property { node, in_sql: Some(sql::name(&name)), path: name };
            self.book.add(
                format!("{}.present", property.path),
                node.line,
                Ok(check(|check| check.present = Some(Names::from_iter([&property.path])))),
            );
            self.property(&property, None)?;
            if node.is("primaryKey")? {
                key.push(property);
            }
        }
        let is_unique_already = matches!(&key[..], [only] if only.node.is("unique")?);
        if let Some(first) = key.first().filter(|_| !is_unique_already) {
            let key = Names::from_iter(key.iter().map(|property| &property.path));
            self.book.add("primaryKey", first.node.line, Ok(check(|check| check.unique = Some(key))));
        }
        for relationship in object.list("relationships")? {
            let from = relationship.get("from").ok_or_else(|| relationship.error("`from` is missing"));
            let from = from.and_then(|from| {
                from.texts()?.into_iter().map(|from| self.own_column(from)).collect::<Result<Vec<_>>>()
            });
            let name = format!("{}.relationship", from.as_deref().unwrap_or_default().join(","));
            let made = from.and_then(|from| self.relationship(relationship, from));
            self.book.add(name.trim_start_matches('.'), relationship.line, made);
        }
        self.quality(object, None)
    }

    /// The name of a property's column: its physical name, unless the data has only its logical one.
    fn column(&self, node: &Node) -> Result<String> {
        let names = names_of(node)?;
        Ok(names.iter().rev().find(|name| self.book.is_text(name).is_some()).unwrap_or(&names[names.len() - 1]).clone())
    }

    /// The column of this table that a reference names.
    fn own_column(&self, reference: &str) -> Result<String> {
        let (table, column) = split(reference)?;
        if table
            .is_some_and(|table| !named(self.objects, table).is_some_and(|object| std::ptr::eq(object, self.object)))
        {
            return Err(Error::new(format!("`{reference}` is not a property of this table")));
        }
        named(self.object.list("properties")?, column).map_or(Ok(column.to_owned()), |node| self.column(node))
    }

    /// Adds the rules of a property, which is a field of the object `outer` if that is given.
    fn property(&mut self, property: &Property<'a>, outer: Option<&Property>) -> Result<()> {
        let Property { node, path, .. } = property;
        self.refuse_unknown(node, path, &[ELEMENT, PROPERTY])?;
        if let Some(made) = self.logical_type(node).transpose() {
            let made = made.map(|value_type| on(path, |check| check.value_type = Some(value_type)));
            self.book.add(format!("{path}.type"), node.get("logicalType").unwrap_or(node).line, made);
        }
        if node.is("required")? || node.is("primaryKey")? {
            self.book.add(
                format!("{path}.required"),
                node.get("required").unwrap_or(node).line,
                Ok(required(path, outer)),
            );
        }
        if node.is("unique")? || (node.is("primaryKey")? && outer.is_some()) {
            let unique = check(|check| check.unique = Some(Names::from_iter([path])));
            self.book.add(format!("{path}.unique"), node.get("unique").unwrap_or(node).line, Ok(unique));
        }
        self.options(property)?;
        for relationship in node.list("relationships")? {
            let made = self.relationship(relationship, vec![path.clone()]);
            self.book.add(format!("{path}.relationship"), relationship.line, made);
        }
        self.quality(node, Some(property))?;
        for node in node.list("properties")? {
            let name = stored_name(node).ok_or_else(|| node.error("`name` is missing"))?;
            let in_sql = property.in_sql.as_ref().map(|outer| format!("{outer}[{}]", sql::quoted(name)));
            self.property(&Property { node, path: format!("{path}.{name}"), in_sql }, Some(property))?;
        }
        node.get("items")
            .map_or(Ok(()), |node| self.property(&Property { node, path: format!("{path}[]"), in_sql: None }, None))
    }

    fn logical_type(&self, node: &Node) -> Result<Option<ValueType>> {
        let Some(logical) = node.get("logicalType") else { return Ok(None) };
        let physical = node.word("physicalType").unwrap_or_default().to_lowercase();
        let is_stored_as = |starts: &[&str]| starts.iter().any(|start| physical.starts_with(start));
        Ok(Some(match logical.text()? {
            "string" if is_stored_as(&["uuid", "uniqueidentifier"]) => ValueType::Uuid,
            "string" => ValueType::Text,
            "integer" => ValueType::Integer,
            "number" => ValueType::Number,
            "boolean" => ValueType::Boolean,
            "date" if is_stored_as(&["timestamp", "datetime"]) || (self.is_old && physical.is_empty()) => {
                ValueType::Timestamp
            }
            "date" if is_stored_as(&["time"]) => ValueType::Time,
            "date" => ValueType::Date,
            "timestamp" => ValueType::Timestamp,
            "time" => ValueType::Time,
            // Generators call any type that they do not know an object.
            "object" if !physical.is_empty() && !is_stored_as(&["json", "object", "struct", "record", "map"]) => {
                return Ok(None);
            }
            "object" | "array" => ValueType::Json,
            other => return Err(logical.error(format!("there is no logical type `{other}`"))),
        }))
    }

    fn relationship(&mut self, node: &Node, from: Vec<String>) -> Result<Check> {
        if let Some(other) = node.word("type").filter(|&kind| kind != "foreignKey") {
            return Err(node.error(format!("there is no relationship of the type `{other}`")));
        }
        let to = node.get("to").ok_or_else(|| node.error("`to` is missing"))?;
        let targets = to.texts()?.into_iter().map(split).collect::<Result<Vec<_>>>()?;
        let table = targets.first().and_then(|first| first.0);
        let table = table.filter(|_| targets.len() == from.len() && targets.iter().all(|target| target.0 == table));
        let table = table.ok_or_else(|| to.error("`to` must name as many properties as `from`, all of one table"))?;
        let object = named(self.objects, table);
        let properties = object.map_or(Ok(&[][..]), |object| object.list("properties"))?;
        let is_own = object.is_some_and(|object| std::ptr::eq(object, self.object));
        let column = |&(_, column): &(_, &str)| match named(properties, column) {
            Some(node) if is_own => self.column(node),
            node => Ok(node.and_then(stored_name).unwrap_or(column).to_owned()),
        };
        let columns = targets.iter().map(column).collect::<Result<Vec<_>>>()?;
        let reference = Reference::new(self.table(table)?, columns);
        Ok(check(|check| (check.columns, check.references) = (Some(Names(from)), Some(reference))))
    }

    /// The name by which rules reach the table with this name or id.
    fn table(&mut self, name: &str) -> Result<String> {
        let names = match named(self.objects, name) {
            Some(object) if std::ptr::eq(object, self.object) => return Ok(DATA.to_owned()),
            Some(object) => names_of(object)?,
            None => vec![name.to_owned()],
        };
        self.book.table(&Wanted { stored: names[names.len() - 1].clone(), names, ..Wanted::default() })
    }

    /// Of the service levels, only those on the age of a table's rows can be read from them.
    fn service_levels(&mut self, top: &Node) -> Result<()> {
        let mut others = Vec::new();
        for level in top.list("slaProperties")? {
            let property = level.needed("property")?;
            let elements = level.word("element").or(top.word("slaDefaultElement")).unwrap_or_default();
            let columns = elements.split(',').filter(|element| !element.is_empty());
            let columns: Vec<String> = columns.filter_map(|element| self.own_column(element.trim()).ok()).collect();
            if columns.is_empty() || !matches!(property, "latency" | "ly" | "freshness") {
                others.extend((!others.contains(&property)).then_some(property));
                continue;
            }
            for column in columns {
                let age =
                    level.needed("value").map(|value| format!("{value}{}", level.word("unit").unwrap_or_default()));
                let made = age.map(|age| on(&column, |check| check.freshness = Some(age.into())));
                self.book.add(format!("{column}.{property}"), level.line, made);
            }
        }
        let note = format!("service levels that this table's rows cannot show were not checked: {}", others.join(", "));
        self.book.translation.notes.extend((!others.is_empty()).then_some(note));
        Ok(())
    }

    /// Adds an error for each field of `node` that is not among the `known`.
    fn refuse_unknown(&mut self, node: &Node, path: &str, known: &[&str]) -> Result<()> {
        for (field, value) in node.entries()? {
            if let Err(error) = among(field, value, known) {
                self.book.add(format!("{path}.{field}").trim_start_matches('.'), value.line, Err(error));
            }
        }
        Ok(())
    }
}

/// An error unless `field` is one of the words of `known`.
fn among(field: &str, value: &Node, known: &[&str]) -> Result<()> {
    let known = known.iter().flat_map(|words| words.split_whitespace());
    if known.clone().any(|name| name == field) {
        return Ok(());
    }
    let help = names::closest(field, known)
        .map_or("move it to `customProperties`".to_owned(), |name| format!("the closest name is `{name}`"));
    Err(value.error(format!("ODCS has no field `{field}` here")).help(help))
}

/// A field of an object is required only where there is such an object.
fn required(path: &str, outer: Option<&Property>) -> Check {
    let when = outer.and_then(|outer| outer.in_sql.as_ref()).map(|outer| format!("{outer} is not null"));
    on(path, |check| (check.required, check.when) = (Some(true), when))
}

/// The table, if one is named, and the property of `table.property` or `schema/ID/properties/ID`.
fn split(reference: &str) -> Result<(Option<&str>, &str)> {
    match reference.trim_start_matches('/').split('/').collect::<Vec<_>>()[..] {
        _ if reference.contains('#') => {
            Err(Error::new(format!("`{reference}` is in another contract, which tieout does not follow")))
        }
        ["schema", table, "properties", property] => Ok((Some(table), property)),
        [short] => Ok(short.split_once('.').map_or((None, short), |(table, property)| (Some(table), property))),
        _ => Err(Error::new(format!("`{reference}` does not name a property of a table"))),
    }
}
