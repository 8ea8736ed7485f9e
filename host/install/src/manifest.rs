//! `package.json`.

use std::path::Path;

use indexmap::IndexMap;
use nodejs_semver::{Range, Version};
use pi_config::settings::{ResourceKind, ResourceLists};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::error::{Result, refused};

/// The key under `engines` that gives the contract versions a package accepts.
const CONTRACT_ENGINE: &str = "pi:extension";
/// The version of the contract in `wit/`.
const CONTRACT_VERSION: (u64, u64, u64) = (1, 0, 0);

/// What we read of a `package.json`. A field of the wrong type counts as absent, as it does for npm.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    /// The package's name.
    #[serde(deserialize_with = "or_default")]
    pub name: Option<String>,
    /// Its version.
    #[serde(deserialize_with = "or_default")]
    pub version: Option<String>,
    /// One line about it.
    #[serde(deserialize_with = "or_default")]
    pub description: Option<String>,
    /// What it contributes.
    pub pi: PiManifest,
    #[serde(deserialize_with = "or_default")]
    pub(crate) main: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) files: Option<Vec<String>>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) dependencies: IndexMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    pub(crate) optional_dependencies: IndexMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    engines: IndexMap<String, String>,
}

/// The `pi` key.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PiManifest {
    /// What its extensions ask for, as written.
    pub permissions: Option<Value>,
    /// Used here in place of `extensions`, which is then pi's alone.
    components: Option<Vec<String>>,
    pub(crate) changelog_path: Option<String>,
    #[serde(flatten)]
    resources: ResourceLists,
}

pub(crate) fn or_default<'de, D, T>(deserializer: D) -> std::result::Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    Ok(T::deserialize(Value::deserialize(deserializer)?).unwrap_or_default())
}

impl Manifest {
    /// The manifest of the package in `root`; an empty one if it has none.
    pub fn read(root: &Path) -> Result<Self> {
        Ok(pi_files::read_json(&root.join("package.json"))?.unwrap_or_default())
    }

    /// The paths and patterns that it lists for one kind.
    pub(crate) fn entries(&self, kind: ResourceKind) -> Option<&[String]> {
        let components = self.pi.components.as_deref().filter(|_| kind == ResourceKind::Extensions);
        components.or(self.pi.resources.get(kind))
    }

    /// Whether it lists resources, which turns the conventional folders off.
    pub(crate) fn lists_resources(&self) -> bool {
        ResourceKind::ALL.into_iter().any(|kind| self.entries(kind).is_some())
    }

    pub(crate) fn satisfies(&self, range: &Range) -> bool {
        self.version
            .as_ref()
            .and_then(|version| Version::parse(version).ok())
            .is_some_and(|it| it.satisfies(range))
    }

    /// Fails if `engines` rules out this host's contract.
    pub(crate) fn check_engines(&self) -> Result<()> {
        let Some(wanted) = self.engines.get(CONTRACT_ENGINE) else { return Ok(()) };
        let ours = Version::from(CONTRACT_VERSION);
        match Range::parse(wanted) {
            Ok(range) if range.satisfies(&ours) => Ok(()),
            Ok(_) => Err(refused!(
                "Its \"engines\" needs {CONTRACT_ENGINE} {wanted}, and this pi has {ours}. \
                 Update pi, or choose another version of the package."
            )),
            Err(_) => Err(refused!(
                "Its \"engines\" gives {CONTRACT_ENGINE} \"{wanted}\", which is no version range."
            )),
        }
    }
}
