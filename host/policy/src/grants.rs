//! The user's answers, and the file that keeps them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::permission::{Permission, Request};

/// The name of the grants file in the agent folder.
pub const GRANTS_FILE: &str = "permissions.json";

const VERSION: u64 = 1;

/// What the user decided about one source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grants {
    /// Requests that the user agreed to. Each counts only for an extension that still makes it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<Permission>,
    /// What the user gave by name, whether it was asked for or not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<Permission>,
    /// What the user doesn't want to be asked for again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<Permission>,
    /// Addresses that extensions wrote into this source, which is a settings file. Each is asked for at first use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed: Vec<Permission>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Grants {
    /// Agrees to each request.
    pub fn accept<'a>(&mut self, requests: impl IntoIterator<Item = &'a Request>) {
        for Request { permission, .. } in requests {
            self.refused.retain(|refused| refused != permission);
            insert(&mut self.accepted, permission.clone());
        }
    }

    /// Gives a permission by name.
    pub fn add(&mut self, permission: Permission) {
        self.refused.retain(|refused| !permission.covers(refused));
        insert(&mut self.added, permission);
    }

    /// Takes a permission away, and stops the asking for it.
    pub fn refuse(&mut self, permission: Permission) {
        self.revoke(&permission);
        self.refused.push(permission);
    }

    /// Marks permissions as [`Self::unconfirmed`].
    pub fn hold_back(&mut self, permissions: &[Permission]) {
        permissions.iter().for_each(|permission| insert(&mut self.unconfirmed, permission.clone()));
    }

    /// Forgets every answer about a permission, and says whether there was one.
    pub fn revoke(&mut self, permission: &Permission) -> bool {
        let mut found = false;
        for list in [&mut self.accepted, &mut self.added, &mut self.refused] {
            found |= list.contains(permission);
            list.retain(|listed| listed != permission);
        }
        found
    }

    /// What an extension that makes `requests` holds.
    pub fn in_force(&self, requests: &[Request]) -> Vec<Permission> {
        let asked = requests.iter().map(|request| &request.permission);
        let agreed = asked.filter(|asked| self.accepted.iter().any(|accepted| accepted.covers(asked)));
        let mut held = self.added.clone();
        agreed.for_each(|permission| insert(&mut held, permission.clone()));
        held
    }

    /// Whether the user granted `permission`, or one that covers it.
    pub fn holds(&self, permission: &Permission) -> bool {
        self.accepted.iter().chain(&self.added).any(|held| held.covers(permission))
    }

    /// The required requests that are not granted. While there is one, the extension must not run.
    pub fn missing<'a>(&self, requests: &'a [Request]) -> Vec<&'a Request> {
        requests.iter().filter(|request| !request.optional && !self.holds(&request.permission)).collect()
    }

    /// Whether no answer is recorded.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

fn insert(list: &mut Vec<Permission>, permission: Permission) {
    if !list.contains(&permission) {
        list.push(permission);
    }
}

/// The content of [`GRANTS_FILE`]. Keys that this version doesn't know survive a rewrite.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrantsFile {
    #[serde(default = "current_version")]
    version: u64,
    /// Grants by the identity of a source, such as `npm:NAME`, `builtin:NAME` or an absolute path.
    #[serde(default)]
    pub sources: BTreeMap<String, Grants>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

fn current_version() -> u64 {
    VERSION
}

/// Why a grants file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum GrantsError {
    /// A later release wrote it.
    #[error("it has format version {0}, and this pi reads version {VERSION}; update pi")]
    Newer(u64),
    /// It doesn't have the expected shape.
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
}

impl GrantsFile {
    /// Reads the parsed JSON of the file.
    pub fn from_json(document: Value) -> Result<Self, GrantsError> {
        match document.get("version").and_then(Value::as_u64) {
            Some(version) if version > VERSION => Err(GrantsError::Newer(version)),
            _ => Ok(serde_json::from_value(document)?),
        }
    }

    /// The grants of `source`: none, unless the user gave some.
    pub fn of(&self, source: &str) -> Grants {
        self.sources.get(source).cloned().unwrap_or_default()
    }

    /// Changes the grants of `source`, and drops its entry once that is empty.
    pub fn change<T>(&mut self, source: &str, change: impl FnOnce(&mut Grants) -> T) -> T {
        let outcome = change(self.sources.entry(source.to_owned()).or_default());
        self.sources.retain(|_, grants| !grants.is_empty());
        outcome
    }
}

impl Default for GrantsFile {
    fn default() -> Self {
        Self { version: VERSION, sources: BTreeMap::new(), unknown: Map::new() }
    }
}
