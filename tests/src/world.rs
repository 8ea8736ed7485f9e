//! A scratch home, agent folder and project.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{ChatRequest, Model, Pi, Reply, artifacts};

/// Everything a run of `pi` can see, removed when dropped.
///
/// A path given to a method is absolute, or relative to the project, or starts with `~/` for the home folder.
/// The agent folder is `~/.pi/agent`.
pub struct World {
    root: PathBuf,
    variables: BTreeMap<OsString, OsString>,
    model: Option<Model>,
    _folder: TempDir,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// A world with empty folders and no model.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("pi-").tempdir().expect("a temporary folder");
        let root = folder.path().canonicalize().expect("the temporary folder's real path");
        let mut world = Self { root, variables: BTreeMap::new(), model: None, _folder: folder };
        let temporary = world.root.join("tmp");
        for folder in [&world.agent(), &world.project(), &temporary] {
            fs::create_dir_all(folder).expect("a scratch folder");
        }
        world.set_env("PATH", std::env::var_os("PATH").unwrap_or_default());
        world.set_env("HOME", world.home());
        world.set_env("TMPDIR", temporary);
        world.set_env("XDG_CACHE_HOME", artifacts::code_cache());
        world.set_env("LANG", "C.UTF-8");
        world.set_env("TZ", "UTC");
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        world.set_env("npm_config_globalconfig", world.root.join("no-npmrc"));
        // Keeps a credential chain from leaving the machine.
        world.set_env("AWS_EC2_METADATA_DISABLED", "true");
        world
    }

    /// A world whose default model gives these replies in order.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::with_model(Model::scripted(replies))
    }

    /// A world whose default model works out each reply from its request.
    pub fn answering(answer: impl Fn(&ChatRequest) -> Reply + Send + Sync + 'static) -> Self {
        Self::with_model(Model::answering(answer))
    }

    /// A world with this default model.
    pub fn with_model(model: Model) -> Self {
        let mut world = Self::new();
        world.set_model(model);
        world
    }

    /// Makes this the default model, for scripts that must know the world's paths. Replaces `models.json`.
    pub fn set_model(&mut self, model: Model) {
        self.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: model.provider()}}));
        self.settings(json!({"defaultProvider": Model::PROVIDER, "defaultModel": Model::ID}));
        self.model = Some(model);
    }

    /// The world's model.
    #[track_caller]
    pub fn model(&self) -> &Model {
        self.model.as_ref().expect("this world has no model")
    }

    /// The folder that holds the home, the project and `TMPDIR`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `HOME`.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The agent folder.
    pub fn agent(&self) -> PathBuf {
        self.home().join(".pi/agent")
    }

    /// The folder that `pi` starts in.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// The absolute form of a path.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        match path.as_ref().strip_prefix("~") {
            Ok(rest) => self.home().join(rest),
            Err(_) => self.project().join(path),
        }
    }

    /// Writes a file, with its folders, and returns its absolute path.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        write_with_folders(&path, content.as_ref());
        path
    }

    /// Writes a JSON file.
    pub fn write_json(&self, path: impl AsRef<Path>, value: Value) -> PathBuf {
        self.write(path, format!("{value:#}\n"))
    }

    /// Writes a file that can be run.
    pub fn write_program(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        // Another process writes it. A child that a test forks just then would otherwise hold it open for
        // writing, which makes it too busy to run.
        let path = self.path(path);
        let script = r#"PATH=/usr/bin:/bin; mkdir -p "${0%/*}" && cat > "$0" && chmod 755 "$0""#;
        let writer = self.program("/bin/sh").args(["-c", script]).arg(&path);
        writer.stdin(content.as_ref()).run().success();
        path
    }

    /// Reads a text file.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.path(path);
        match fs::read_to_string(&path) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Reads a JSON file.
    #[track_caller]
    pub fn read_json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).expect("a JSON file")
    }

    /// Whether something is at this path.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// Sets top-level keys of the global `settings.json`, keeping the others.
    pub fn settings(&self, changes: Value) {
        let path = "~/.pi/agent/settings.json";
        let mut settings = if self.exists(path) { self.read_json(path) } else { json!({}) };
        for (key, value) in changes.as_object().expect("settings are an object") {
            settings[key] = value.clone();
        }
        self.write_json(path, settings);
    }

    /// The session files in the agent folder, sorted by path.
    pub fn sessions(&self) -> Vec<PathBuf> {
        let mut files = files_under(&self.agent().join("sessions"));
        files.retain(|path| path.extension() == Some("jsonl".as_ref()));
        files
    }

    /// The lines of the only session file, header first.
    #[track_caller]
    pub fn session_entries(&self) -> Vec<Value> {
        let sessions = self.sessions();
        assert_eq!(sessions.len(), 1, "expected one session: {sessions:?}");
        crate::process::json_lines(&self.read(&sessions[0]))
    }

    /// Sets a variable for every later run.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    /// Chooses a time zone where it is about noon, so that the date can't change during the test.
    pub fn keep_clear_of_midnight(&mut self) {
        let utc_hour = UNIX_EPOCH.elapsed().expect("a clock past 1970").as_secs() / 3600 % 24;
        self.set_env("TZ", format!("NOON{}", utc_hour.cast_signed() - 12));
    }

    /// Prepares a run of `pi` in the project.
    pub fn pi(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Pi {
        self.program(artifacts::binary()).args(arguments)
    }

    /// Prepares a run of another program, in the same folder and environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Pi {
        Pi::new(program.as_ref().into(), self.project(), self.variables.clone())
    }
}

pub(crate) fn write_with_folders(path: &Path, content: &[u8]) {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

/// Every file below a folder, sorted; none if the folder is missing.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
