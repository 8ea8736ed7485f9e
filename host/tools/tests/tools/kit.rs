//! A scratch folder with tools in it.

use std::{
    fs,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use pi_protocol::{CancellationToken, ToolContext, ToolOutput, text_of};
use pi_tools::{Options, Toolbox};
use serde_json::Value;
use tempfile::TempDir;

const DEADLINE: Duration = Duration::from_secs(120);

pub struct Project {
    pub folder: TempDir,
    pub toolbox: Toolbox,
}

impl Project {
    pub fn new() -> Self {
        Self::with(|options| options)
    }

    pub fn with(change: impl FnOnce(Options) -> Options) -> Self {
        let folder = TempDir::new().unwrap();
        Self { toolbox: Toolbox::new(change(Options::new(folder.path()))), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn make_fifo(&self, name: &str) {
        assert!(Command::new("mkfifo").arg(self.path(name)).status().unwrap().success());
    }

    pub async fn run_in(&self, context: ToolContext, name: &str, arguments: Value) -> ToolOutput {
        let tool = self.toolbox.tools().into_iter().find(|tool| tool.definition().spec.name == name).unwrap();
        tokio::time::timeout(DEADLINE, tool.run(tool.prepare_arguments(arguments), context))
            .await
            .expect("the call hung")
    }

    pub async fn run(&self, name: &str, arguments: Value) -> ToolOutput {
        self.run_in(ToolContext::unwatched("call", CancellationToken::new()), name, arguments).await
    }

    /// The text of a call that must succeed.
    pub async fn ok(&self, name: &str, arguments: Value) -> String {
        let output = self.run(name, arguments).await;
        assert!(!output.is_error, "{}", text(&output));
        text(&output)
    }

    /// Asserts that a call fails, and says `reason`.
    pub async fn refuses(&self, name: &str, arguments: Value, reason: &str) {
        let output = self.run(name, arguments).await;
        assert!(output.is_error && text(&output).contains(reason), "expected {reason:?} in {output:?}");
    }
}

pub fn text(output: &ToolOutput) -> String {
    text_of(&output.content).into()
}

pub fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

pub async fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < DEADLINE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
