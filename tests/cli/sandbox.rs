//! Runs the binary in a folder of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// One of each kind of store that this build has.
pub const STORES: &[&str] = &[
    "store.gpkg",
    #[cfg(feature = "files")]
    "lake/",
];

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a file of the repository to the same relative path.
    pub fn copy(&self, name: &str) -> &Self {
        self.write(name, fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap())
    }

    /// What a folder holds, hidden files too.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `arguments` are split as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_geoingest"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path());
        clear_settings(&mut command);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a shell script that finds the binary as `geoingest`.
    pub fn shell(&self, script: &str) -> Ran {
        let folder = Path::new(env!("CARGO_BIN_EXE_geoingest")).parent().unwrap().display();
        let mut command = Command::new("bash");
        command.args(["-c", script]).current_dir(self.0.path()).stdin(Stdio::null());
        clear_settings(&mut command);
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap())).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Starts the binary with a pipe for its standard input.
    pub fn start(&self, arguments: &str) -> Child {
        self.command(arguments).stdin(Stdio::piped()).spawn().unwrap()
    }

    pub fn pipe(&self, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.start(arguments);
        // The binary may stop before it has read everything.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        finish(child)
    }

    /// The GeoJSON features that `export` or `convert` gives with these arguments.
    #[track_caller]
    pub fn features(&self, arguments: &str) -> Vec<Value> {
        json_lines(&self.run(&format!("{arguments} -F geojsonl")).exits(0).stdout)
    }

    #[track_caller]
    pub fn ids(&self, arguments: &str) -> Vec<String> {
        self.features(arguments).iter().map(|feature| feature["id"].as_str().unwrap().into()).collect()
    }

    /// How many features a store holds. One that does not exist holds none.
    pub fn count(&self, store: &str) -> usize {
        self.run(&format!("export -c {store} -F geojsonl")).stdout.lines().count()
    }
}

/// No test may reach a store or an account of whoever runs it.
fn clear_settings(command: &mut Command) {
    command.env_remove("GEOINGEST_STORE").env_remove("GEOINGEST_KAFKA_OPTIONS");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_")) {
        command.env_remove(name);
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

/// Waits for another process. The deadline only keeps a failure from hanging.
#[track_caller]
pub fn eventually(mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(1);
    while !has_happened() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    /// The output of `--report -`.
    #[track_caller]
    pub fn report(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Checks the report's `written` and `rejected`, and that `read` is their sum.
    #[track_caller]
    pub fn counts(&self, written: u64, rejected: u64) -> &Self {
        let report = self.report();
        let counts = ["read", "written", "rejected"].map(|key| report[key].as_u64().unwrap());
        assert_eq!(counts, [written + rejected, written, rejected], "{}", self.stderr);
        self
    }
}
