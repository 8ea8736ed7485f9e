//! The grants file in the agent folder.

use std::path::{Path, PathBuf};

use pi_files::{Access, Error, Result};
use pi_policy::{GRANTS_FILE, Grants, GrantsFile};
use serde_json::Value;

/// Reads and changes the user's saved grants.
#[derive(Debug, Clone)]
pub struct GrantStore {
    path: PathBuf,
}

impl GrantStore {
    /// The store of an agent folder.
    pub fn new(agent_folder: &Path) -> Self {
        Self { path: agent_folder.join(GRANTS_FILE) }
    }

    /// All the grants. With no file there are none.
    pub fn read(&self) -> Result<GrantsFile> {
        pi_files::read_json(&self.path)?.map_or_else(|| Ok(GrantsFile::default()), |json| self.parse(json))
    }

    /// Reads, changes and saves the grants of one source, under the file's lock.
    pub fn change<T>(&self, source: &str, change: impl FnOnce(&mut Grants) -> T) -> Result<T> {
        pi_files::update_json(&self.path, Access::Private, |document| {
            let mut file = self.parse(document.clone().into())?;
            let outcome = file.change(source, change);
            if let Ok(Value::Object(changed)) = serde_json::to_value(file) {
                *document = changed;
            }
            Ok(outcome)
        })?
    }

    fn parse(&self, json: Value) -> Result<GrantsFile> {
        GrantsFile::from_json(json).map_err(|error| Error::invalid(&self.path, error))
    }
}
