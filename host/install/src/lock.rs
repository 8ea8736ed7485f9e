//! `packages-lock.json`: the version or commit, and the hash, of each fetched package and its dependencies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pi_files::Access;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::npm::Pins;

const FORMAT: u32 = 1;

/// Exactly what was fetched.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// A version, or a commit.
    pub version: String,
    /// The tarball's hash. A commit is its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub integrity: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The range, tag or ref that this answered.
    #[serde(default)]
    pub wanted: String,
    #[serde(flatten)]
    pub pin: Pin,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub dependencies: Pins,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct LockFile {
    version: u32,
    /// By [`Source::key`](crate::Source::key).
    #[serde(default)]
    pub packages: BTreeMap<String, Record>,
}

impl LockFile {
    pub fn path(base: &Path) -> PathBuf {
        base.join("packages-lock.json")
    }

    pub fn read(base: &Path) -> Result<Self> {
        let path = Self::path(base);
        match pi_files::read_json::<Self>(&path)? {
            None => Ok(Self { version: FORMAT, packages: BTreeMap::new() }),
            Some(file) if file.version == FORMAT => Ok(file),
            Some(file) => Err(crate::error::refused!(
                "{} has format {}, which a newer pi wrote. Update pi.",
                path.display(),
                file.version
            )),
        }
    }

    /// The caller holds the file's lock.
    pub fn write(&self, base: &Path) -> Result<()> {
        let path = Self::path(base);
        let text =
            serde_json::to_string_pretty(self).map_err(|error| pi_files::Error::invalid(&path, error))?;
        Ok(pi_files::write_atomic(&path, (text + "\n").as_bytes(), Access::Usual)?)
    }
}
