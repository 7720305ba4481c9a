//! A temporary folder with a configuration, and the commands run in it.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Broker, Value, eventually};

/// What every test's configuration has, unless it sets the key itself.
const NODE: [(&str, &str); 3] =
    [("listen", "127.0.0.1:0"), ("admin", "127.0.0.1:0"), ("disk_reserve", "1MiB")];

pub struct Project {
    folder: TempDir,
}

/// How a command ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Project {
    pub fn empty() -> Self {
        Project { folder: TempDir::new().unwrap() }
    }

    pub fn new(config: impl Display) -> Self {
        let project = Project::empty();
        project.configure(config);
        project
    }

    /// A copy of the files of one of the examples.
    pub fn example(name: &str) -> Self {
        let (project, examples) =
            (Project::empty(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"));
        for entry in fs::read_dir(examples.join(name)).unwrap().map(Result::unwrap) {
            if entry.path().is_file() {
                fs::copy(entry.path(), project.path("").join(entry.file_name())).unwrap();
            }
        }
        project.configure(project.read("waybill.yaml"));
        project
    }

    /// Adds a file, such as a schema or a script.
    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn start(self) -> Broker {
        Broker::launch(self)
    }

    /// Writes `waybill.yaml`. The text may be indented as a whole, and keeps its line numbers.
    pub fn configure(&self, config: impl Display) {
        let config = config.to_string();
        let lines = config.lines().filter(|line| !line.trim().is_empty());
        let margin = lines.map(|line| line.len() - line.trim_start().len()).min().unwrap_or(0);
        let mut lines: Vec<String> =
            config.lines().map(|line| line.get(margin..).unwrap_or("").to_owned()).collect();
        for (key, value) in NODE {
            if !lines.iter().any(|line| line.starts_with(&format!("{key}:"))) {
                lines.push(format!("{key}: {value}"));
            }
        }
        self.write("waybill.yaml", lines.join("\n") + "\n");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The file appears whole, and its folder is created.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (draft, path) = (self.path("draft"), self.path(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, path).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The sorted names in a folder, less hidden and temporary ones.
    pub fn files(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<String> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| !name.starts_with('.') && !name.ends_with(".tmp"))
            .collect();
        names.sort();
        names
    }

    /// Waits until a folder holds exactly `count` files, and returns their names.
    #[track_caller]
    pub fn await_files(&self, folder: &str, count: usize) -> Vec<String> {
        eventually(&format!("{count} files in {folder}"), || {
            Some(self.files(folder)).filter(|names| names.len() == count)
        })
    }

    /// The binary, ready to run in this folder with no terminal.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_waybill"));
        command.args(args).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_remove("WAYBILL_TOKEN").env_remove("WAYBILL_URL").env("NO_COLOR", "1");
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.code, 0, "waybill {args:?}: {}", output.all());
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command that must exit with 1, and returns all that it printed.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.code, 1, "waybill {args:?}: {}", output.all());
        output.all()
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        let printed = self.ok(&[args, &["--json"]].concat());
        serde_json::from_str(&printed).unwrap_or_else(|_| panic!("not JSON: {printed}"))
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Output {
            code: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Both streams.
    pub fn all(&self) -> String {
        format!("{}{}", String::from_utf8_lossy(&self.stdout), self.stderr)
    }
}
