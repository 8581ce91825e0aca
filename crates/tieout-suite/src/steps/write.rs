//! `write`: puts a test's input into a file or a table.

use std::path::Path;
use std::sync::Arc;

use tieout::column::Mark;
use tieout::dataset::{Dataset, ScanRequest, Selector, View, in_order};
use tieout::yaml::Node;
use tieout::{Error, Result, StepReport};
use tieout_connect::quote;
use tieout_files::write::{Output, TableWriter, refuse_inputs};

use super::{Action, Reach, Run, database, judged};
use crate::bind::Binder;
use crate::tree::{At, Fields};

struct Write {
    location: String,
    content: Content,
    is_shared: bool,
}

enum Content {
    Text(String),
    /// The location of some rows.
    Rows(String),
}

pub fn bind(node: &Node, binder: &Binder) -> Result<Box<dyn Action>> {
    let fields = Fields::of(node, &["data", "rows", "from", "text"])?;
    let location = binder.location(fields.need("data")?)?;
    let location = match binder.sources.borrow().get(&location) {
        Some(crate::bind::Source::Located { location, .. }) => location.clone(),
        Some(_) => return Err(Error::new(format!("`{location}` is not a file or a table"))),
        None => location,
    };
    let content = match (fields.get("rows"), fields.get("from"), fields.get("text")) {
        (Some(rows), None, None) => {
            Content::Rows(binder.dataset(&At(rows.line).fields([("rows", rows.clone())]), "the rows")?)
        }
        (None, Some(from), None) => Content::Rows(binder.dataset(from, "the rows")?),
        (None, None, Some(text)) => Content::Text(binder.text(text, "a text")?),
        _ => return Err(Error::new("`write` takes one of `rows`, `from` and `text`")),
    };
    let is_shared = fields.needed("data", |_| binder.may_change(&location))?;
    if let Some((address, _)) = binder.session.resolve(&location)?.split_once('#') {
        tieout_connect::write::Dialect::of(address)?;
        if address.to_lowercase().ends_with(".xlsx") || matches!(content, Content::Text(_)) {
            return Err(Error::new("only rows can be written after a `#`, and only to a table of a database"));
        }
    } else if location.contains("://") {
        return Err(Error::new("this is neither a local file nor a table").help("name a table after a `#`"));
    }
    Ok(Box::new(Write { location, content, is_shared }))
}

impl Action for Write {
    fn run(&self, run: &mut Run) -> Result<Vec<StepReport>> {
        let location = run.session.resolve(&self.location)?;
        let path = Path::new(&location);
        match (&self.content, location.split_once('#')) {
            (Content::Text(text), _) => Output::save(path, text.as_bytes())?,
            (Content::Rows(from), Some((address, table))) => {
                database::fill(address, &table.parse()?, run.open(from)?, run)?
            }
            (Content::Rows(from), None) => {
                refuse_inputs(path, [from.as_str()])?;
                let is_alike = Path::new(from).is_file() && ending(from.as_ref()) == ending(path);
                if is_alike && run.sources.get(from).is_none() {
                    copy(from.as_ref(), path)?
                } else {
                    convert(from, path, run)?
                }
            }
        }
        Ok(vec![judged(Vec::new())])
    }

    fn reach(&self) -> Reach {
        if self.is_shared { Reach::Others } else { Reach::Test }
    }
}

/// The extensions that give a file's format, such as `csv.gz`.
fn ending(path: &Path) -> String {
    let extension = |path: &Path| path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let last = extension(path);
    if tieout_files::is_packed(&last) { format!("{}.{last}", extension(&path.with_extension(""))) } else { last }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let mut output = Output::create(to)?;
    let copied = std::fs::File::open(from).and_then(|mut file| std::io::copy(&mut file, &mut output));
    copied.map_err(|error| Error::new(format!("cannot copy {} to {}: {error}", from.display(), to.display())))?;
    output.commit()
}

/// Writes rows in the format that `path` names. Text files take text as it is spelt.
fn convert(from: &str, path: &Path, run: &Run) -> Result<()> {
    let is_text = ["csv", "tsv"].contains(&ending(path).split('.').next().unwrap_or_default());
    let dataset = if is_text { without_casts(run.open(from)?) } else { typed(run.open(from)?, run)? };
    let fields = dataset.schema().fields().iter().map(|field| field.as_ref().clone()).collect();
    let mut writer = TableWriter::create(path, fields, run.context())?;
    let request = ScanRequest::all(&*dataset, run.context());
    in_order(&*dataset, request, |batch| writer.write(&batch.without_blank()?.columns).map(|()| true))?;
    writer.finish()?.commit()
}

/// A column's name, and the SQL type that follows it after `::`.
fn cast_in(header: &str) -> (&str, Option<&str>) {
    header.split_once("::").map_or((header, None), |(name, cast)| (name.trim(), Some(cast)))
}

pub fn without_casts(dataset: Arc<dyn Dataset>) -> Arc<dyn Dataset> {
    Arc::new(View::whole(dataset).marked(|_, field| field.set_name(cast_in(field.name()).0.to_owned())))
}

/// `dataset` with each column of undeclared text as the type that its header gives, or else that its values show.
pub fn typed(dataset: Arc<dyn Dataset>, run: &Run) -> Result<Arc<dyn Dataset>> {
    let fields = dataset.schema().fields().clone();
    if !fields.iter().any(|field| Mark::Undeclared.is_on(field) || cast_in(field.name()).1.is_some()) {
        return Ok(dataset);
    }
    let selected = fields.iter().enumerate().map(|(index, field)| match cast_in(field.name()) {
        (name, Some(cast)) => format!("CAST(nullif(CAST(c{index} AS text), '') AS {cast}) AS {}", quote(name, '"')),
        (name, None) => format!("c{index} AS {}", quote(name, '"')),
    });
    let query = format!("SELECT {} FROM given", selected.collect::<Vec<_>>().join(", "));
    let (name, selectors) = (dataset.input().name, (0..fields.len()).map(Selector::from).collect());
    let numbered = View::new(dataset, selectors).marked(|index, field| {
        if cast_in(field.name()).1.is_some() {
            field.metadata_mut().clear();
        }
        field.set_name(format!("c{index}"));
    });
    let result =
        run.session.open_query(&name, &query, vec![("given".to_owned(), Arc::new(numbered))], &Default::default())?;
    Ok(Arc::new(View::whole(result).marked(|_, field| field.metadata_mut().clear())))
}
