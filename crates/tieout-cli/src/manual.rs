//! Shell completions and man pages, made from the declarations of the flags.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap_complete::Shell;
use tieout::{Error, Result};

use crate::args::Args;

const COMPLETIONS: &str = "Examples:
  tieout completions bash > ~/.local/share/bash-completion/completions/tieout
  tieout completions zsh > ~/.zfunc/_tieout
  tieout completions fish > ~/.config/fish/completions/tieout.fish";

const MAN: &str = "Examples:
  tieout man --out ~/.local/share/man/man1
  tieout man | man -l -";

/// The commands that describe tieout itself.
#[derive(clap::Subcommand)]
#[command(about = None, long_about = None)]
pub enum Manual {
    /// Print a script with which a shell completes tieout's commands and options
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Print tieout's man page, or write one for each command
    #[command(after_help = MAN)]
    Man {
        /// Write every page into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
}

impl Manual {
    /// Gives what is to be printed.
    pub fn run(&self) -> Result<String> {
        let (mut command, mut text) = (Args::command(), Vec::new());
        match self {
            Manual::Completions { shell } => clap_complete::generate(*shell, &mut command, "tieout", &mut text),
            Manual::Man { out: None } => clap_mangen::Man::new(command).render(&mut text).map_err(Error::internal)?,
            Manual::Man { out: Some(folder) } => write_pages(command, folder).map_err(|error| {
                Error::new(format!("cannot write to {}: {error}", folder.display()))
                    .help("check that the disk has room and that you may write there")
            })?,
        }
        String::from_utf8(text).map_err(Error::internal)
    }
}

/// No page is in its place until all are whole.
fn write_pages(command: clap::Command, folder: &Path) -> std::io::Result<()> {
    let drafts = tieout::Aside::folder(folder, ".tieout-")?;
    clap_mangen::generate_to(command, drafts.path())?;
    let pages = std::fs::read_dir(drafts.path())?.collect::<std::io::Result<Vec<_>>>()?;
    pages.iter().try_for_each(|page| std::fs::rename(page.path(), folder.join(page.file_name())))
}
