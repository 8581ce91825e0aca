//! A command whose options are given by name.

use std::sync::LazyLock;

use tieout::Result;
use tieout::yaml::Entry;

use crate::{Command, Grammar, Role, Shared};

/// A command, with its own options and those that every command takes.
#[derive(clap::Parser)]
#[non_exhaustive]
pub struct Call {
    /// What to do.
    #[command(subcommand)]
    pub command: Command,
    /// Under which limits, and where the report goes.
    #[command(flatten)]
    pub shared: Shared,
}

static GRAMMAR: LazyLock<Grammar<Call>> = LazyLock::new(Grammar::default);

impl Call {
    /// See [`Grammar::commands`].
    pub fn commands(command: &[&str]) -> Vec<&'static str> {
        GRAMMAR.commands(command)
    }

    /// See [`Grammar::fields`].
    pub fn fields(command: &[&str]) -> Result<Vec<(&'static str, Role)>> {
        GRAMMAR.fields(command)
    }

    /// See [`Grammar::read`].
    pub fn new(command: &[&str], fields: &[Entry], resolve: &dyn Fn(Role, &str) -> Result<String>) -> Result<Self> {
        GRAMMAR.read(command, fields, resolve)
    }
}
