//! Where and how the extension runs.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::host;
pub use crate::bindings::wit::environment::{Level, RunMode as Mode, Scope};
use crate::json::{encode, promised};

/// Facts about this run of pi. Knowing a folder's name gives no access to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    /// How pi is being used.
    pub mode: Mode,
    /// Whether the user asked pi to make no request of its own accord.
    pub offline: bool,
    /// Whether the project's own files may be used.
    pub project_trusted: bool,
    /// The session's working folder. A child agent's is [`call::cwd`](crate::call::cwd).
    pub cwd: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// `~/.pi/agent`, or where the user moved it.
    pub agent_folder: PathBuf,
    /// The extension's own package, which it may read.
    pub package_folder: Option<PathBuf>,
    /// The extension's own to read and write. It lasts, and all pi processes share it.
    pub data_folder: PathBuf,
    /// The extension's own, for files that need not last. The model's `read` can open them.
    pub temp_folder: PathBuf,
    /// As `pi --version` prints it.
    pub version: String,
    /// Such as `linux` or `macos`.
    pub os: String,
    /// Such as `x86_64` or `aarch64`.
    pub arch: String,
    /// pi's process id.
    pub pid: u32,
}

/// The facts as they are now.
pub fn info() -> Info {
    let facts = host::environment::info();
    Info {
        mode: facts.mode,
        offline: facts.offline,
        project_trusted: facts.project_trusted,
        cwd: facts.cwd.into(),
        home: facts.home.into(),
        agent_folder: facts.agent_folder.into(),
        package_folder: facts.package_folder.map(Into::into),
        data_folder: facts.data_folder.into(),
        temp_folder: facts.temp_folder.into(),
        version: facts.version,
        os: facts.os,
        arch: facts.arch,
        pid: facts.pid,
    }
}

/// Whether there is a user to answer dialogs.
pub fn has_ui() -> bool {
    matches!(host::environment::info().mode, Mode::Tui | Mode::Rpc)
}

/// Reads a variable. Needs `env:NAME`, apart from `HOME`, `PATH`, `TERM`, the locale and the like.
pub fn var(name: &str) -> Result<Option<String>> {
    Ok(host::environment::variable(name)?)
}

/// Every variable that the extension may read without asking.
pub fn vars() -> Vec<(String, String)> {
    host::environment::variables()
}

/// Whether one of the extension's switches was given.
pub fn switch(name: &str) -> bool {
    host::environment::flag(name).is_some_and(|value| promised::<Value>(&value) == true)
}

/// The value of one of the extension's flags, or its default.
pub fn flag(name: &str) -> Option<String> {
    promised::<Value>(&host::environment::flag(name)?).as_str().map(str::to_owned)
}

/// A top-level key of the settings in force, or its type's default if it isn't set.
pub fn setting<T: DeserializeOwned + Default>(key: &str) -> Result<T> {
    match promised::<Value>(&host::environment::settings())[key].take() {
        Value::Null => Ok(T::default()),
        value => T::deserialize(value).with_context(|| format!("invalid `{key}` in settings.json")),
    }
}

/// Saves a key that was claimed with [`Extension::setting`](crate::Extension::setting). `None` removes it.
pub fn set_setting(scope: Scope, key: &str, value: impl Serialize) -> Result<()> {
    let value = Some(encode(&value)).filter(|value| value != "null");
    Ok(host::environment::set_setting(scope, key, value.as_deref())?)
}

/// Whether a permission is granted now. It never asks the user.
pub fn is_granted(permission: &str) -> bool {
    host::environment::is_granted(permission)
}

/// Asks for an optional permission as its first use would, and returns whether it is granted.
pub fn request(permission: &str) -> bool {
    host::environment::request(permission)
}

/// Writes to the log that `pi ext log` shows. `println!` and `eprintln!` go there too.
pub fn log(level: Level, message: impl AsRef<str>) {
    host::environment::log(level, message.as_ref());
}
