//! Flags as fields, for front ends that give options by name.

use std::marker::PhantomData;
use std::sync::Mutex;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction};
use tieout::dataset::storage::lock;
use tieout::yaml::{Entry, Shape, at_least, refuse_unknown};
use tieout::{Error, Result, Takes, location, names};

/// What a value stands for. The word by which a flag's help names the value tells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A dataset: `DATA`, `SOURCE` or `TARGET`.
    Data,
    /// A file or a folder: `FILE`, `DIR`, `RULES`, `MODEL` or `MANIFEST`, or a word that ends so.
    Path,
    /// A query or a condition: `SQL` or `QUERY`.
    Sql,
    /// Anything else.
    Text,
}

/// All that a flag's declaration says of the field of its name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Parameter {
    /// The field's name.
    pub name: &'static str,
    /// What its values stand for.
    pub role: Role,
    /// What it takes.
    pub takes: Takes,
    /// The word by which help names its value, such as `COLS`.
    pub value_name: &'static str,
    /// What it does.
    pub help: String,
    /// What stands if it is not given.
    pub default: Option<String>,
    /// Whether it must be given.
    pub required: bool,
    /// Whether a command line gives it by position.
    pub positional: bool,
}

/// The flags of the command line `P`, as fields that are given by name.
pub struct Grammar<P> {
    declared: clap::Command,
    /// Parsing needs a copy that it may change, and to make one takes as long as a small diff.
    parser: Mutex<clap::Command>,
    parsed: PhantomData<fn() -> P>,
}

impl<P: clap::Parser> Default for Grammar<P> {
    fn default() -> Self {
        let mut declared = P::command().no_binary_name(true).disable_help_subcommand(true);
        declared.build();
        Self { parser: Mutex::new(declared.clone()), declared, parsed: PhantomData }
    }
}

impl<P: clap::Parser> Grammar<P> {
    /// The names of the commands under `command`: all of them under none, and `write` and `verify` under `manifest`.
    pub fn commands(&'static self, command: &[&str]) -> Vec<&'static str> {
        self.find(command).map_or(Vec::new(), |found| found.get_subcommands().map(clap::Command::get_name).collect())
    }

    /// The fields that `command` takes, each with the role of its values. Those that flags give by position are first.
    pub fn fields(&'static self, command: &[&str]) -> Result<Vec<(&'static str, Role)>> {
        Ok(options(self.find(command)?).into_iter().map(|option| (name_of(option), role_of(option))).collect())
    }

    /// What `command` does, and its fields in full, in the order of [`Grammar::fields`].
    pub fn describe(&'static self, command: &[&str]) -> Result<(String, Vec<Parameter>)> {
        let parameter = |option: &'static Arg| Parameter {
            name: name_of(option),
            role: role_of(option),
            takes: takes_of(option),
            value_name: value_name(option),
            help: option.get_help().map(ToString::to_string).unwrap_or_default(),
            default: option.get_default_values().first().map(|value| value.to_string_lossy().into_owned()),
            required: option.is_required_set(),
            positional: option.is_positional(),
        };
        let command = self.find(command)?;
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        Ok((about, options(command).into_iter().map(parameter).collect()))
    }

    /// Reads `fields`, which have the names of the flags without their dashes. Each value passes through `resolve`.
    ///
    /// A field takes what its flag takes. It also takes a list in place of a repeated flag, and a mapping in place of
    /// `NAME=VALUE`.
    pub fn read(
        &'static self,
        command: &[&str],
        fields: &[Entry],
        resolve: &dyn Fn(Role, &str) -> Result<String>,
    ) -> Result<P> {
        let options = options(self.find(command)?);
        refuse_unknown(fields, &options.iter().map(|option| name_of(option)).collect::<Vec<_>>())?;
        let (mut flags, mut positions) = (Vec::new(), Vec::new());
        for option in options {
            let name = name_of(option);
            let Some(field) = fields.iter().find(|field| field.name == name) else {
                match option.is_required_set() {
                    true => return Err(Error::new(format!("`{}` needs `{name}`", command.join(" ")))),
                    false => continue,
                }
            };
            let words = words(option, field, resolve).map_err(|error| at_least(field.line, error))?;
            if option.is_positional() { positions.extend(words) } else { flags.extend(words) }
        }
        let words =
            command.iter().map(|word| (*word).to_owned()).chain(flags).chain(["--".to_owned()]).chain(positions);
        let matches = lock(&self.parser).try_get_matches_from_mut(words);
        matches.and_then(|mut matches| P::from_arg_matches_mut(&mut matches)).map_err(|error| explain(&error, fields))
    }

    fn find(&'static self, command: &[&str]) -> Result<&'static clap::Command> {
        command.iter().try_fold(&self.declared, |parent, name| {
            parent.find_subcommand(name).ok_or_else(|| {
                let known = parent.get_subcommands().map(clap::Command::get_name);
                Error::new(format!("there is no command `{name}`")).help(names::suggest(name, known))
            })
        })
    }
}

fn options(command: &clap::Command) -> Vec<&Arg> {
    let flags = command.get_arguments().filter(|flag| !matches!(flag.get_long(), None | Some("help" | "format")));
    command.get_positionals().chain(flags).collect()
}

fn name_of(option: &Arg) -> &str {
    option.get_long().unwrap_or(option.get_id().as_str())
}

fn value_name(option: &Arg) -> &str {
    option.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

fn role_of(option: &Arg) -> Role {
    match value_name(option) {
        "DATA" | "SOURCE" | "TARGET" | "NAME=DATA" => Role::Data,
        name if ["FILE", "DIR", "RULES", "MODEL", "MANIFEST"].iter().any(|end| name.ends_with(end)) => Role::Path,
        "SQL" | "QUERY" => Role::Sql,
        _ => Role::Text,
    }
}

fn takes_of(option: &Arg) -> Takes {
    match (option.get_action(), value_name(option)) {
        (ArgAction::SetTrue, _) => Takes::Switch,
        (_, "COLS" | "NAMES") => Takes::Names,
        (_, value) if value.contains('=') => Takes::Assignment,
        (ArgAction::Append, _) => Takes::Values,
        _ => Takes::Value,
    }
}

/// What a command line would have for one field.
fn words(option: &Arg, field: &Entry, resolve: &dyn Fn(Role, &str) -> Result<String>) -> Result<Vec<String>> {
    let (name, role, takes) = (&field.name, role_of(option), takes_of(option));
    if takes == Takes::Assignment && role == Role::Data && !matches!(field.value.shape, Shape::Mapping(_)) {
        return Err(field.value.is_not("names, each with its dataset, such as {orders: orders.csv}"));
    }
    let values = field.value.as_flags(name, takes, &|text| resolve(role, text))?;
    Ok(match takes {
        Takes::Switch => Vec::from_iter(tieout::switch(&values.concat())?.then(|| format!("--{name}"))),
        _ if option.is_positional() => values,
        _ => values.iter().map(|value| format!("--{name}={value}")).collect(),
    })
}

/// What clap says, without the advice that fits only a command line, at the line of the field.
fn explain(error: &clap::Error, fields: &[Entry]) -> Error {
    let text = error.to_string();
    let said = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let explained = match error.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => Error::new("the command is not complete"),
        _ => Error::new(location::shown(&said.split_whitespace().collect::<Vec<_>>().join(" ").replace("'--", "'"))),
    };
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let field = fields.iter().find(|field| flag.split(' ').next() == Some(&format!("--{}", field.name)));
    field.into_iter().fold(explained, |error, field| at_least(field.line, error))
}
