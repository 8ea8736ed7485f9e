//! Where configuration lives.

use std::env;
use std::path::{Path, PathBuf};

use crate::Error;

/// Whose configuration a file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// The user's, in the agent folder.
    User,
    /// The project's, in `.pi` under the working folder.
    Project,
}

/// The folders a run uses, all absolute. None of them is created here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folders {
    /// The user's home.
    pub home: PathBuf,
    /// `PI_CODING_AGENT_DIR`, else `~/.pi/agent`.
    pub agent: PathBuf,
    /// `pi-wasm` in the platform's cache folder. Everything in it can be made again.
    pub cache: PathBuf,
    /// The working folder.
    pub cwd: PathBuf,
}

impl Folders {
    /// The folders that this process's environment names.
    pub fn from_env() -> Result<Self, Error> {
        let cwd = env::current_dir().map_err(Error::NoWorkingFolder)?;
        let home = cwd.join(env::home_dir().ok_or(Error::NoHome)?);
        let agent = match env::var("PI_CODING_AGENT_DIR") {
            Ok(folder) if !folder.is_empty() => pi_files::resolve(&folder, &cwd, &home),
            _ => home.join(".pi").join("agent"),
        };
        let configured_cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let platform_cache = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        let cache = configured_cache.unwrap_or_else(|| home.join(platform_cache)).join("pi-wasm");
        Ok(Self { home, agent, cache, cwd })
    }

    /// The same folders, working somewhere else.
    pub fn with_cwd(&self, cwd: impl Into<PathBuf>) -> Self {
        Self { cwd: cwd.into(), ..self.clone() }
    }

    /// The agent folder, or the project's `.pi`.
    pub fn base(&self, level: Level) -> PathBuf {
        match level {
            Level::User => self.agent.clone(),
            Level::Project => self.cwd.join(".pi"),
        }
    }

    /// The `settings.json` of a level.
    pub fn settings_file(&self, level: Level) -> PathBuf {
        self.base(level).join("settings.json")
    }

    /// A path as the user typed it, made absolute from the working folder.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.resolve_from(&self.cwd, path)
    }

    /// A path as the user wrote it in a file, made absolute from `base`.
    pub fn resolve_from(&self, base: &Path, path: &str) -> PathBuf {
        pi_files::resolve(path.trim(), base, &self.home)
    }

    /// Scratch folders under `root`, for tests.
    #[cfg(test)]
    pub(crate) fn under(root: &Path) -> Self {
        let root = root.canonicalize().unwrap();
        let [home, agent, cache, cwd] = ["home", "agent", "cache", "work"].map(|name| root.join(name));
        for folder in [&agent, &cwd.join(".pi")] {
            std::fs::create_dir_all(folder).unwrap();
        }
        Self { home, agent, cache, cwd }
    }
}
