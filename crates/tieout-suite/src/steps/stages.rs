//! `stages`: the data of a pipeline at each point, each held against the one before.

use tieout::yaml::{Node, Shape};
use tieout::{Error, Result, names};

use super::{Step, command};
use crate::bind::Binder;
use crate::tree::{At, Fields};

const OWN: [&str; 7] = ["name", "data", "from", "rules", "mapping", "depth", "description"];

/// A diff for each stage but the first, and a check for each that has rules.
pub fn bind(node: &Node, binder: &Binder) -> Result<Vec<Step>> {
    let stages = match &node.shape {
        Shape::List(stages) if stages.len() > 1 => stages,
        _ => return Err(node.is_not("a list of two stages or more, each with its `data`")),
    };
    let (mut steps, mut earlier) = (Vec::new(), Vec::<(String, Node)>::new());
    for stage in stages {
        let (fields, at) = (Fields::any(stage, &OWN)?, At(stage.line));
        Binder::refuse_others(fields, &OWN, &["diff"], &["source", "target", "tables"])?;
        let data = fields.get("data").map_or_else(|| fields.need("name"), Ok)?;
        let name = binder.text(fields.get("name").unwrap_or(data), "the stage's name")?;
        let mut add = |kind: &str, title: String, options: Node| {
            let action =
                command::bind(&[kind], &options, binder).map_err(|error| tieout::yaml::at_least(at.0, error))?;
            let mut step = Step::new(kind, title, stage.line, action, binder);
            step.about.stage = Some(name.clone());
            steps.push(step);
            Ok::<_, Error>(())
        };

        let named = fields.read("from", |from| {
            let (from, known) = (binder.text(from, "an earlier stage's name")?, earlier.iter().map(|own| &*own.0));
            let unknown = Error::new(format!("no earlier stage is called `{from}`")).help(names::suggest(&from, known));
            earlier.iter().rfind(|own| own.0 == from).ok_or(unknown)
        })?;
        let options = fields.without(&["name", "data", "from", "rules", "description"]);
        match (named.or(earlier.last()), options.first()) {
            (Some((from, source)), _) => {
                let sides = [at.entry("source", source.clone()), at.entry("target", data.clone())];
                add("diff", format!("{name} follows from {from}"), at.entries(options.into_iter().chain(sides)))?;
            }
            (None, Some(option)) => {
                let error = Error::new(format!("the first stage follows no other, so it takes no `{}`", option.name));
                return Err(error.at_line(option.line));
            }
            (None, None) => {}
        }
        if let Some(rules) = fields.get("rules") {
            add(
                "check",
                format!("{name} meets its rules"),
                at.fields([("data", data.clone()), ("rules", rules.clone())]),
            )?;
        }
        earlier.push((name, data.clone()));
    }
    Ok(steps)
}
