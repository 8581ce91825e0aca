//! A scratch folder in which the real command runs.

use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A working folder, and a temporary folder for the command alone.
pub struct Sandbox {
    folder: TempDir,
    temporary: TempDir,
}

/// How a run of the command ended.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), temporary: TempDir::new().unwrap() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names in a folder, hidden ones included, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A shell that is to run `script`, in which `tieout` and `"$0"` are the command under test.
    pub fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &format!("tieout() {{ \"$0\" \"$@\"; }}; {script}"), env!("CARGO_BIN_EXE_tieout")])
            .current_dir(&self.folder)
            .env("TMPDIR", self.temporary.path())
            // No verdict may depend on these.
            .envs([("TZ", "Pacific/Chatham"), ("LC_NUMERIC", "de_DE.UTF-8")]);
        shell
    }

    /// Runs such a script. No run may leave a temporary file.
    pub fn run(&self, script: &str) -> Run {
        let Output { status, stdout, stderr } = self.shell(script).output().unwrap();
        assert_eq!(std::fs::read_dir(&self.temporary).unwrap().count(), 0, "`{script}` left a temporary file");
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { exit: status.code(), stdout, stderr }
    }
}

impl Run {
    /// Standard output, which must be one JSON document.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}
