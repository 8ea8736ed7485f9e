//! `settings.json`: the user's, with a trusted project's merged over it.

mod layer;
mod packages;
#[cfg(test)]
mod tests;
mod tools;
mod values;

use std::ops::Deref;
use std::sync::Arc;

use pi_files::Access;
use pi_protocol::JsonObject;
use serde::Deserialize;
use serde_json::Value;

pub use self::packages::{PackageEntry, PackageFilter, ResourceKind, ResourceLists, ResourceSettings};
pub use self::tools::{DEFAULT_TOOLS, apply_tool_changes, is_tool_change};
pub use self::values::*;
use crate::trust::ProjectTrust;
use crate::{Diagnostic, Error, Folders, Level};

/// The top-level keys of pi's settings schema, and ours.
const OWN_KEYS: &str = "\
    $schema autocompleteMaxVisible branchSummary cacheWarming codemode collapseChangelog compaction \
    defaultModel defaultProjectTrust defaultProvider defaultThinkingLevel defaultTools deviceId \
    doubleEscapeAction editorPaddingX enableAnalytics enableSkillCommands enabledModels \
    extensionChangelogVersions extensions externalEditor followUpMode fullscreenCopyOnSelect \
    fullscreenExitOutput fullscreenScrollbar fullscreenWheelScrollLines hideThinkingBlock \
    httpIdleTimeoutMs httpProxy images lastChangelogVersion markdown modelThinkingLevels notices \
    npmCommand outputPad packages prompts queueMode quietStartup radiusIntroShown retry \
    selfUpdateCommand sessionDir sessionShareDestination shellCommandPrefix shellPath \
    showCacheMissNotices showHardwareCursor skills spendingLimit steeringMode terminal theme themes \
    thinkingBudgets trackingId transport treeFilterMode tuiMode warnings websocketConnectTimeoutMs \
    websockets";

/// Whether a top-level key configures pi itself, as opposed to an extension, in any spelling that is read so.
pub fn is_own_key(key: &str) -> bool {
    let mut alone = JsonObject::from_iter([(key.to_owned(), true.into())]);
    layer::read_as_meant(&mut alone);
    !alone.contains_key(key) || OWN_KEYS.split(' ').any(|own| own == key)
}

/// The settings in force. It dereferences to [`Values`], so `settings.retry.max_retries` reads one.
#[derive(Debug, Clone)]
pub struct Settings {
    folders: Folders,
    trust: ProjectTrust,
    user: layer::Layer,
    project: layer::Layer,
    merged: Arc<Value>,
    values: Values,
}

impl Deref for Settings {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.values
    }
}

impl Settings {
    /// Reads the user's settings, decides on trust, and reads the project's if it is trusted. Takes no lock.
    ///
    /// `approve` is `--approve`, `--no-approve`, or the answer the user just gave. A value of the wrong type is a
    /// warning, and its default applies. A file that doesn't parse is an error, as it may name a guard or a
    /// spending limit. [`ProjectTrust::skipped_notice`] is left to the caller, who may ask first.
    pub fn load(folders: &Folders, approve: Option<bool>, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let user = layer::Layer::read(folders, Level::User, diagnostics);
        let trust = ProjectTrust::decide(folders, approve, user.values.default_project_trust, diagnostics);
        let project = if trust.is_trusted() && folders.base(Level::Project) != folders.agent {
            layer::Layer::read(folders, Level::Project, diagnostics)
        } else {
            layer::Layer::default()
        };
        let (merged, values) = layer::merge(&user, &project);
        Self { folders: folders.clone(), trust, user, project, merged: Arc::new(merged), values }
    }

    /// The folders these settings were read from.
    pub fn folders(&self) -> &Folders {
        &self.folders
    }

    /// Whether the project is trusted, and what waits on that.
    pub fn trust(&self) -> &ProjectTrust {
        &self.trust
    }

    /// The levels in force, the one that wins first.
    pub fn levels(&self) -> &'static [Level] {
        if self.trust.is_trusted() { &[Level::Project, Level::User] } else { &[Level::User] }
    }

    /// Every key of both files, merged, in today's spelling and without defaults.
    pub fn json(&self) -> &Arc<Value> {
        &self.merged
    }

    /// The packages and resource paths that one file lists.
    pub fn resources(&self, level: Level) -> &ResourceSettings {
        &self.layer(level).resources
    }

    /// Saves one value and applies it. `key` is a path such as `["compaction", "enabled"]`; null removes it.
    ///
    /// An object is usually a changed copy of the one in force, so the project's part of it is not saved as the user's.
    pub fn set(&mut self, level: Level, key: &[&str], mut value: Value) -> Result<(), Error> {
        if let (Level::User, [key], Value::Object(changed)) = (level, key, &mut value) {
            layer::unmerge(changed, self.user.json.get(*key), self.project.json.get(*key));
        }
        let mut alone = JsonObject::new();
        set_key(&mut alone, key, value.clone());
        Values::deserialize(&alone)
            .map_err(|error| Error::InvalidValue(format!("{} can't be {value}: {error}.", key.join("."))))?;
        self.edit(level, |settings| set_key(settings, key, value))
    }

    /// Reads, changes and writes one file under pi's lock, and applies the result. Comments and other keys stay.
    pub fn edit<T>(&mut self, level: Level, change: impl FnOnce(&mut JsonObject) -> T) -> Result<T, Error> {
        self.check_writable(level)?;
        let outcome = pi_files::update_json(&self.folders.settings_file(level), Access::Usual, change)?;
        // Whatever else is wrong with the file was reported when it was loaded.
        let layer = layer::Layer::read(&self.folders, level, &mut Vec::new());
        match level {
            Level::User => self.user = layer,
            Level::Project => self.project = layer,
        }
        let (merged, values) = layer::merge(&self.user, &self.project);
        (self.merged, self.values) = (Arc::new(merged), values);
        Ok(outcome)
    }

    /// Fails for a project that is not trusted.
    pub fn check_writable(&self, level: Level) -> Result<(), Error> {
        if self.levels().contains(&level) { Ok(()) } else { Err(Error::Untrusted(self.folders.cwd.clone())) }
    }

    fn layer(&self, level: Level) -> &layer::Layer {
        match level {
            Level::User => &self.user,
            Level::Project => &self.project,
        }
    }
}

fn set_key(object: &mut JsonObject, key: &[&str], value: Value) {
    match key {
        [] => {}
        [last] if value.is_null() => drop(object.shift_remove(*last)),
        [last] => drop(object.insert((*last).to_owned(), value)),
        [first, rest @ ..] => match object.get_mut(*first) {
            Some(Value::Object(inner)) => set_key(inner, rest, value),
            _ if value.is_null() => {}
            _ => {
                let mut inner = JsonObject::new();
                set_key(&mut inner, rest, value);
                object.insert((*first).to_owned(), inner.into());
            }
        },
    }
}
