//! Which extension a custom entry, a custom message or a login belongs to.
//!
//! pi's session format has only a `customType`, so the sources that wrote each type are recorded beside the
//! extensions' data. An extension may read and draw its own types without `conversation`.

use std::{collections::BTreeMap, path::PathBuf};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use pi_files::Access;
use pi_policy::DATA_FOLDER;
use serde_json::json;

use super::{Extensions, member::Member};

/// So that an extension which invents a type for each entry can't grow the record for ever.
const MAX_TYPES: usize = 10_000;

type Writers = BTreeMap<String, Vec<String>>;

/// The sources that wrote each type or login. It is read at first use.
#[derive(Default)]
pub(super) struct Ownership(Mutex<Option<Writers>>);

impl Extensions {
    /// Whether `member` may read the entries of this type.
    pub(super) fn owns_type(&self, member: &Member, custom_type: &str) -> bool {
        self.writers_of(custom_type).iter().any(|writer| writer == member.source())
    }

    /// Whether `member` may draw the entries and messages of a type that it names.
    pub(super) fn may_draw_type(&self, member: &Member, custom_type: &str) -> bool {
        // A script may have written the type under pi, or from another folder, where nothing recorded it.
        self.owns_type(member, custom_type)
            || member.modules.is_some() && !self.any_loaded(&self.writers_of(custom_type))
    }

    fn writers_of(&self, custom_type: &str) -> Vec<String> {
        self.writers().get(&type_key(custom_type)).cloned().unwrap_or_default()
    }

    /// Records that `member` writes this type, unless another loaded extension did so first.
    pub(super) fn claim_type(&self, member: &Member, custom_type: &str) {
        self.claim(member, &type_key(custom_type));
    }

    fn claim(&self, member: &Member, key: &str) {
        let mut all = self.writers();
        if all.len() >= MAX_TYPES || all.get(key).is_some_and(|writers| self.any_loaded(writers)) {
            return;
        }
        let writers = all.entry(key.to_owned()).or_default();
        writers.push(member.source().to_owned());
        let writers = json!(writers);
        drop(all);
        let saved = pi_files::update_json(&self.writers_file(), Access::Private, |record| {
            record.insert(key.to_owned(), writers);
        });
        if let Err(error) = saved {
            self.stage
                .warn_once(format!("Extension {} may not find its entries again. {error}", member.name));
        }
    }

    /// Records that `member` signed in to `provider`, so that no other extension inherits the login with the id.
    pub(super) fn claim_login(&self, member: &Member, provider: &str) {
        self.claim(member, &login_key(provider));
    }

    pub(super) fn is_anothers_login(&self, member: &Member, provider: &str) -> bool {
        let is_anothers = |writers: &Vec<String>| writers.iter().all(|writer| writer != member.source());
        self.writers().get(&login_key(provider)).is_some_and(is_anothers)
    }

    fn any_loaded(&self, sources: &[String]) -> bool {
        self.members.lock().iter().any(|member| sources.iter().any(|source| source == member.source()))
    }

    fn writers(&self) -> MappedMutexGuard<'_, Writers> {
        // A broken record is reported when it is next written.
        let read = || pi_files::read_json(&self.writers_file()).ok().flatten().unwrap_or_default();
        MutexGuard::map(self.ownership.0.lock(), |writers| writers.get_or_insert_with(read))
    }

    fn writers_file(&self) -> PathBuf {
        self.stage.agent_folder().join(DATA_FOLDER).join(".owners.json")
    }
}

fn type_key(custom_type: &str) -> String {
    format!("type:{custom_type}")
}

fn login_key(provider: &str) -> String {
    format!("login:{provider}")
}
