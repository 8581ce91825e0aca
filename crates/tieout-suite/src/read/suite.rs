//! A `*.tieout.yml` file.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use tieout::yaml::{Node, Shape};
use tieout::{Error, Result};

use super::{Draft, Suite, Written, find};
use crate::tree::{Fields, File, items};

/// What a suite, a test and a case may each have.
const OVERRIDDEN: [&str; 4] = ["tags", "variables", "datasets", "description"];
/// What a suite and a test may each have.
const AROUND: [&str; 3] = ["services", "setup", "teardown"];

/// The suite, and the feature files that it lists.
pub fn read(file: &Arc<File>) -> Result<(Suite, Vec<PathBuf>)> {
    let read = || {
        let root = Node::parse(&file.text)?;
        let fields = Fields::of(&root, &[&["tests", "features", "writable"][..], &OVERRIDDEN, &AROUND].concat())?;
        let mut shared = Draft::new("setup", file, 1);
        add(&mut shared, fields)?;

        let (mut tests, mut seen) = (Vec::new(), HashSet::new());
        for node in list(fields, "tests", "a list of tests, each starting with `- name:`")? {
            tests.extend(cases(node, file, &shared)?);
        }
        if let Some(Draft { about, .. }) = tests.iter().find(|test| !seen.insert(&test.about.name)) {
            return Err(Error::new(format!("two tests are called `{}`", about.name)).at_line(about.line));
        }
        let feature = |node: &Node| {
            find::features(&file.folder().join(node.text("a feature file, or a folder of them")?))
                .map_err(|error| error.at_line(node.line))
        };
        let features = fields.get("features").map_or(&[][..], items).iter().map(feature).collect::<Result<Vec<_>>>()?;
        if tests.is_empty() && features.is_empty() {
            return Err(Error::new("the suite has no tests").help("list them under `tests:`"));
        }
        let writable = fields.get("writable").map_or(&[][..], items).to_vec();
        Ok((Suite { shared, writable, tests }, features.concat()))
    };
    read().map_err(|error| file.locate(error))
}

fn list<'a>(fields: Fields<'a>, name: &str, wanted: &str) -> Result<&'a [Node]> {
    let listed = fields.read(name, |node| match &node.shape {
        Shape::List(items) if !items.is_empty() => Ok(&items[..]),
        _ => Err(Error::new(format!("here should stand {wanted}"))),
    });
    listed.map(Option::unwrap_or_default)
}

/// Adds to `draft` whatever `fields` give.
fn add(draft: &mut Draft, fields: Fields) -> Result<()> {
    for tag in fields.get("tags").map_or(&[][..], items) {
        let words = tag.text("a tag")?.split([',', ' ']).filter(|word| !word.is_empty());
        draft.about.tags.extend(words.map(|word| word.trim_start_matches('@').to_owned()));
    }
    draft.variables.extend_from_slice(fields.under("variables", "names, each with its value")?);
    draft.datasets.extend_from_slice(fields.under("datasets", "names, each with its location")?);
    draft.services.extend_from_slice(fields.under("services", "names, each with its `command` and `ready`")?);
    for (name, steps) in [("setup", &mut draft.setup), ("steps", &mut draft.steps), ("teardown", &mut draft.teardown)] {
        let written = list(fields, name, "a list of steps, such as `- run: ./load.sh`")?;
        steps.extend(written.iter().map(|node| Written { node: node.clone(), sentence: None }));
    }
    Ok(())
}

/// A test, once for each of its cases.
fn cases(node: &Node, file: &Arc<File>, shared: &Draft) -> Result<Vec<Draft>> {
    let fields = Fields::of(node, &[&["name", "steps", "cases"][..], &OVERRIDDEN, &AROUND].concat())?;
    let mut base = Draft::new(fields.needed("name", |name| name.text("the test's name"))?, file, node.line);
    base.about.tags = shared.about.tags.clone();
    fields.need("steps").and_then(|_| add(&mut base, fields))?;
    let case = |node: &Node| {
        let fields = Fields::of(node, &[&["name"][..], &OVERRIDDEN].concat())?;
        let mut draft = base.in_case(fields.needed("name", |name| name.text("the case's name"))?, node.line);
        let mut variables = fields.under("variables", "names, each with its value")?.iter();
        if let Some(unknown) = variables.find(|own| !base.knows(&own.name) && !shared.knows(&own.name)) {
            let error = Error::new(format!("the test has no variable `{}`", unknown.name));
            return Err(error.help("if only the job reads it, give it a value in the test too").at_line(unknown.line));
        }
        add(&mut draft, fields).map(|()| draft)
    };
    match list(fields, "cases", "a list of cases, each starting with `- name:`")? {
        [] => Ok(vec![base]),
        cases => cases.iter().map(case).collect(),
    }
}
