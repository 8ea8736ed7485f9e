//! Switching one resource on or off, by writing the filter that says so.

use std::path::Path;

use pi_config::{Level, Settings};
use pi_protocol::bundle::Bundle;
use pi_protocol::{Origin, Scope};
use serde_json::{Value, json};

use crate::entries::{list_mut, names_package};
use crate::{Resource, Result, Source};

/// Saves the choice in the settings of `level`. A project can override the user's resources; its own are always
/// switched in its own settings.
pub fn set_enabled(
    settings: &mut Settings,
    bundle: &Bundle,
    resource: &Resource,
    level: Level,
    enabled: bool,
) -> Result<()> {
    let owner = if resource.source_info.scope == Scope::Project { Level::Project } else { Level::User };
    let level = if owner == Level::Project { owner } else { level };
    let folders = settings.folders().clone();
    let info = &resource.source_info;
    let kind = resource.kind.key();
    let base = info.base_dir.as_ref().map_or_else(|| folders.base(owner), Into::into);

    if info.origin == Origin::TopLevel {
        let path = relative_or_whole(&resource.path, &base, level == owner);
        let whole =
            resource.package.as_ref().map_or(&resource.path, |package| &package.root).to_string_lossy();
        return Ok(settings.edit(level, |file| {
            let list = list_mut(file, kind);
            // A project's filters reach only what the project lists.
            if level != owner && !list.contains(&json!(whole)) {
                list.push(json!(whole));
            }
            switch(list, &path, enabled);
        })?);
    }

    let source = Source::parse(&info.source, &folders.base(owner), &folders, bundle)?;
    let (key, path) = (source.key(), relative_or_whole(&resource.path, &base, true));
    let text = if matches!(source, Source::Local(_)) { &key } else { &info.source };
    let is_same = names_package(&folders, bundle, level, &key);
    Ok(settings.edit(level, |file| {
        let packages = list_mut(file, "packages");
        let index = packages.iter().position(is_same).unwrap_or_else(|| {
            packages.push(if level == owner {
                json!(text)
            } else {
                json!({"source": text, "autoload": false})
            });
            packages.len() - 1
        });
        let entry = &mut packages[index];
        if entry.is_string() {
            *entry = json!({"source": entry.take()});
        }
        let Value::Object(entry) = entry else { return };
        match entry.get_mut(kind) {
            // An empty list means none, but a list with only `+path` in it would mean all.
            Some(Value::Array(list)) if list.is_empty() => list.extend(enabled.then(|| json!(path))),
            _ => switch(list_mut(entry, kind), &path, enabled),
        }
    })?)
}

fn relative_or_whole(path: &Path, base: &Path, relative: bool) -> String {
    path.strip_prefix(base).ok().filter(|_| relative).unwrap_or(path).to_string_lossy().into_owned()
}

fn switch(list: &mut Vec<Value>, path: &str, enabled: bool) {
    // A skill may have been switched by its folder.
    let folder = path.strip_suffix("/SKILL.md");
    list.retain(|entry| {
        let switched = entry.as_str().and_then(|entry| entry.strip_prefix(['+', '-']));
        switched.map(|it| it.trim_start_matches("./")).is_none_or(|it| it != path && Some(it) != folder)
    });
    list.push(json!(format!("{}{path}", if enabled { '+' } else { '-' })));
}
