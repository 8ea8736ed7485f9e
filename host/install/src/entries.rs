//! The `packages` list in settings: reading it, adding to it and removing from it.

use std::path::{Path, PathBuf};

use pi_config::{Folders, Level, Settings};
use pi_protocol::JsonObject;
use pi_protocol::bundle::Bundle;
use serde_json::{Value, json};

use crate::error::{Result, refused};
use crate::lock::LockFile;
use crate::staging::Staging;
use crate::{Manifest, Source, store};

const SHORT_COMMIT: usize = 10;
const EXTENSION_ENDINGS: [&str; 7] = ["wasm", "ts", "mts", "cts", "js", "mjs", "cjs"];

/// A package that settings list.
#[derive(Debug, Clone)]
pub struct Configured {
    /// The source, as written.
    pub text: String,
    /// The source, or what is wrong with it.
    pub source: std::result::Result<Source, String>,
    /// Whose settings list it.
    pub level: Level,
    /// What its grants are tied to.
    pub identity: String,
    /// Whether the entry narrows what loads.
    pub filtered: bool,
    /// Whether it is there to load.
    pub installed: bool,
    /// Its file or folder; `None` for a bundled package.
    pub path: Option<PathBuf>,
    /// From its `package.json`.
    pub version: Option<String>,
    /// For a git package, the commit that the lock records.
    pub commit: Option<String>,
}

impl Configured {
    /// Its commit if that is known, else its version.
    pub fn revision(&self) -> Option<String> {
        let commit = self.commit.as_ref().map(|commit| commit.chars().take(SHORT_COMMIT).collect());
        commit.or_else(|| self.version.clone())
    }
}

pub(crate) fn short_version(source: &Source, version: &str) -> String {
    version.chars().take(if matches!(source, Source::Git(_)) { SHORT_COMMIT } else { usize::MAX }).collect()
}

/// The user's packages, then a trusted project's. A project's entry that only filters one of the user's is left out.
pub fn configured(settings: &Settings, bundle: &Bundle) -> Vec<Configured> {
    let folders = settings.folders();
    let mut packages = Vec::<Configured>::new();
    for &level in settings.levels().iter().rev() {
        let (base, scope) = (folders.base(level), store::scope_of(level));
        let lock = LockFile::read(&base).ok();
        for entry in &settings.resources(level).packages {
            let parsed =
                Source::parse(entry.source(), &base, folders, bundle).map_err(|error| error.to_string());
            let source = parsed.as_ref().ok();
            let key = source.map(Source::key);
            if entry.is_delta() && packages.iter().any(|user| Some(&user.identity) == key.as_ref()) {
                continue;
            }
            let (path, version) = match source {
                Some(Source::Builtin(package)) => (None, Some(package.version.to_owned())),
                Some(Source::Local(path)) => (Some(path.clone()), None),
                other => (other.and_then(store::place).map(|place| base.join(place)), None),
            };
            let record = lock.as_ref().zip(key).and_then(|(lock, key)| lock.packages.get(&key));
            packages.push(Configured {
                text: entry.source().to_owned(),
                level,
                identity: source
                    .map_or_else(|| entry.source().into(), |source| store::identity(folders, source, scope)),
                filtered: matches!(entry, pi_config::settings::PackageEntry::Filtered(_)),
                installed: path.as_ref().map_or(source.is_some(), |path| path.exists()),
                version: version.or_else(|| Manifest::read(path.as_ref()?).ok()?.version),
                commit: record
                    .filter(|_| matches!(source, Some(Source::Git(_))))
                    .map(|record| record.pin.version.clone()),
                path,
                source: parsed,
            });
        }
    }
    packages
}

/// The configured packages that `text` names, as typed or as written in settings.
pub fn matching(settings: &Settings, bundle: &Bundle, text: &str) -> Result<Vec<Configured>> {
    let folders = settings.folders();
    let typed = Source::parse(text, &folders.cwd, folders, bundle).map(|source| source.key()).ok();
    let all = configured(settings, bundle);
    let is_same =
        |package: &&Configured| typed.is_some() && package.source.as_ref().map(Source::key).ok() == typed;
    let mut found: Vec<Configured> = all.iter().filter(is_same).cloned().collect();
    if found.is_empty() {
        found.extend(all.iter().filter(|package| package.text == text).cloned());
    }
    match all.iter().find(|package| package.text.contains(text.trim_start_matches("./"))) {
        _ if !found.is_empty() => Ok(found),
        Some(near) => Err(refused!("It isn't installed. Did you mean {}?", near.text)),
        None => Err(refused!("It isn't installed. `pi list` shows what is.")),
    }
}

/// Fails for a local source that can't be a package.
pub(crate) fn check_local(source: &Source, text: &str) -> Result<()> {
    let Source::Local(path) = source else { return Ok(()) };
    let has_known_ending =
        path.extension().is_some_and(|ending| EXTENSION_ENDINGS.iter().any(|known| ending == *known));
    if path.is_dir() || (path.is_file() && has_known_ending) {
        Ok(())
    } else if path.exists() {
        Err(refused!(
            "A file must be a .wasm component or a script. For an archive or a skill, give its folder."
        ))
    } else if text.starts_with(['.', '/', '~']) {
        Err(refused!("{} doesn't exist.", path.display()))
    } else {
        Err(refused!(
            "{} doesn't exist. For a package elsewhere, put npm:, git: or builtin: first.",
            path.display()
        ))
    }
}

/// The source of an entry, in either form.
fn source_mut(entry: &mut Value) -> &mut Value {
    if entry.get("source").is_some() { &mut entry["source"] } else { entry }
}

/// Tells whether an entry in one level's settings names the package with this key.
pub(crate) fn names_package<'a>(
    folders: &'a Folders,
    bundle: &'a Bundle,
    level: Level,
    key: &'a str,
) -> impl Fn(&Value) -> bool + 'a {
    move |entry| {
        let Some(text) = entry.get("source").unwrap_or(entry).as_str() else { return false };
        Source::parse(text, &folders.base(level), folders, bundle)
            .map_or(text == key, |source| source.key() == key)
    }
}

/// The list under `key`, made if there is none.
pub(crate) fn list_mut<'a>(object: &'a mut JsonObject, key: &str) -> &'a mut Vec<Value> {
    let value = object.entry(key).or_insert(Value::Null);
    match value {
        Value::Array(list) => list,
        _ => {
            *value = json!([]);
            value.as_array_mut().expect("it was just made an array")
        }
    }
}

/// Lists a package, or changes the version in its entry and keeps the entry's filters.
pub(crate) fn add(
    settings: &mut Settings,
    bundle: &Bundle,
    level: Level,
    text: &str,
    source: &Source,
) -> Result<()> {
    let (folders, key) = (settings.folders().clone(), source.key());
    let written = match source {
        Source::Local(path) => relative_to(&folders.base(level), path).to_string_lossy().into_owned(),
        Source::Builtin(_) => key.clone(),
        Source::Npm(_) | Source::Git(_) => text.to_owned(),
    };
    let is_same = names_package(&folders, bundle, level, &key);
    Ok(settings.edit(level, |file| {
        let packages = list_mut(file, "packages");
        match packages.iter_mut().find(|entry| is_same(entry)) {
            Some(_) if matches!(source, Source::Local(_)) => {}
            Some(entry) => *source_mut(entry) = written.into(),
            None => packages.push(written.into()),
        }
    })?)
}

/// As pi writes it, so that a project's entry works in every checkout.
fn relative_to(base: &Path, path: &Path) -> PathBuf {
    let shared = base.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let mut relative: PathBuf = base.components().skip(shared).map(|_| "..").collect();
    if relative.as_os_str().is_empty() {
        relative.push(".");
    }
    relative.extend(path.components().skip(shared));
    relative
}

/// Takes a package out of its settings, and its files out of the store. A local package's files stay.
pub fn remove(settings: &mut Settings, bundle: &Bundle, package: &Configured) -> Result<()> {
    let folders = settings.folders().clone();
    let key = package.source.as_ref().map_or_else(|_| package.text.clone(), Source::key);
    let is_same = names_package(&folders, bundle, package.level, &key);
    let mut unlist = || {
        Ok(settings.edit(package.level, |file| list_mut(file, "packages").retain(|entry| !is_same(entry)))?)
    };
    match &package.source {
        Ok(source @ (Source::Npm(_) | Source::Git(_))) => {
            Staging::new(folders.base(package.level), source)?.remove(source, unlist)
        }
        _ => unlist(),
    }
}
