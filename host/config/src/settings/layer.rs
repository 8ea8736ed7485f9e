//! One settings file: older spellings, values of the wrong type, and merging it with the other.

use std::path::Path;

use pi_protocol::JsonObject;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use super::{ResourceSettings, Values, is_tool_change, set_key};
use crate::{Diagnostic, Folders, Level, warning_about};

/// A project can't set these.
const USER_ONLY: [&str; 4] = ["defaultProjectTrust", "httpProxy", "cacheWarming", "selfUpdateCommand"];
/// Running without one of these could drop a guard or a limit, so a wrong value is an error.
const PROTECTIVE: [&str; 6] =
    ["packages", "extensions", "spendingLimit", "defaultTools", "httpProxy", "blockImages"];
/// The objects whose keys the docs write with dots, as in `retry.enabled`.
const SECTIONS: [&str; 8] =
    ["branchSummary", "compaction", "images", "markdown", "notices", "retry", "spendingLimit", "terminal"];
/// With more wrong values than this, the file is refused whole.
const MAX_WRONG_VALUES: usize = 64;

#[derive(Debug, Clone, Default)]
pub(super) struct Layer {
    pub json: JsonObject,
    pub values: Values,
    pub resources: ResourceSettings,
}

impl Layer {
    pub fn read(folders: &Folders, level: Level, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let path = folders.settings_file(level);
        Self::try_read(&path, level, diagnostics).unwrap_or_else(|error| {
            diagnostics.push(Diagnostic::error(error));
            Self::default()
        })
    }

    fn try_read(path: &Path, level: Level, diagnostics: &mut Vec<Diagnostic>) -> pi_files::Result<Self> {
        let Some(mut json) = pi_files::read_json::<JsonObject>(path)? else { return Ok(Self::default()) };
        modernise(&mut json);
        read_as_meant(&mut json);
        for key in USER_ONLY.into_iter().filter(|_| level == Level::Project) {
            if json.shift_remove(key).is_some() {
                diagnostics.push(warning_about(
                    path,
                    format!("{key} is ignored: only your own settings can set it"),
                ));
            }
        }
        let values = drop_wrong_values(&mut json, path, diagnostics)?;
        let resources = drop_wrong_values(&mut json, path, diagnostics)?;
        Ok(Self { json, values, resources })
    }
}

/// Deserialises, removing each value that doesn't fit so that the rest still applies.
fn drop_wrong_values<T: DeserializeOwned>(
    json: &mut JsonObject,
    path: &Path,
    diagnostics: &mut Vec<Diagnostic>,
) -> pi_files::Result<T> {
    for _ in 0..MAX_WRONG_VALUES {
        let error = match serde_path_to_error::deserialize(&*json) {
            Ok(typed) => return Ok(typed),
            Err(error) => error,
        };
        let key: Vec<&str> = (error.path().iter())
            .map_while(|segment| if let Segment::Map { key } = segment { Some(key.as_str()) } else { None })
            .collect();
        let was_null = key
            .split_first()
            .is_some_and(|(first, rest)| rest.iter().fold(&json[*first], |value, key| &value[key]).is_null());
        if was_null {
            // Null means unset.
        } else if key.iter().any(|name| PROTECTIVE.contains(name)) {
            diagnostics.push(Diagnostic::error(pi_files::Error::invalid(path, &error)));
        } else {
            diagnostics.push(warning_about(path, format!("{error}; {} is ignored", key.join("."))));
        }
        set_key(json, &key, Value::Null);
    }
    Err(pi_files::Error::invalid(
        path,
        format!("it has more than {MAX_WRONG_VALUES} values of the wrong type"),
    ))
}

/// Mends keys whose meaning is plain, and which would otherwise be kept as some extension's and do nothing.
pub(super) fn read_as_meant(json: &mut JsonObject) {
    pi_files::respell_keys(json, &["spendingLimit", "defaultTools", "httpProxy"]);
    let is_dotted = |key: &&String| key.split_once('.').is_some_and(|(first, _)| SECTIONS.contains(&first));
    for dotted in json.keys().filter(is_dotted).cloned().collect::<Vec<_>>() {
        // No setting lies deeper, and a model's id may hold dots of its own.
        let key: Vec<_> = dotted.splitn(3, '.').collect();
        let is_nested_too =
            json.get(key[0]).is_some_and(|it| !key[1..].iter().fold(it, |it, name| &it[name]).is_null());
        if let Some(value) = json.shift_remove(&dotted).filter(|_| !is_nested_too) {
            set_key(json, &key, value);
        }
    }
    if let Some(Value::Object(images)) = json.get_mut("images") {
        pi_files::respell_keys(images, &["blockImages"]);
    }
}

/// Moves the keys of older pi releases to where they are today.
fn modernise(json: &mut JsonObject) {
    if let Some(mode) = json.shift_remove("queueMode") {
        json.entry("steeringMode").or_insert(mode);
    }
    if let Some(Value::Bool(enabled)) = json.shift_remove("websockets") {
        json.entry("transport").or_insert(json!(if enabled { "websocket" } else { "sse" }));
    }
    if let Some(Value::Bool(shown)) = json.shift_remove("showCacheMissNotices")
        && let Value::Object(notices) = json.entry("notices").or_insert(json!({}))
    {
        for notice in ["cacheMisses", "cacheWarming", "compactionCosts", "reasoningDrops"] {
            notices.entry(notice).or_insert(shown.into());
        }
    }
    if let Some(Value::Object(skills)) = json.get("skills").cloned() {
        if let Some(enabled) = skills.get("enableSkillCommands") {
            json.entry("enableSkillCommands").or_insert(enabled.clone());
        }
        set_key(json, &["skills"], skills.get("customDirectories").cloned().unwrap_or_default());
    }
    if let Some(Value::Object(retry)) = json.get_mut("retry")
        && let Some(delay) = retry.shift_remove("maxDelayMs")
        && let Value::Object(provider) = retry.entry("provider").or_insert(json!({}))
    {
        provider.entry("maxRetryDelayMs").or_insert(delay);
    }
}

/// The project's settings over the user's, as JSON and typed.
pub(super) fn merge(user: &Layer, project: &Layer) -> (Value, Values) {
    let mut json = user.json.clone();
    if project.json.is_empty() {
        return (json.into(), user.values.clone());
    }
    merge_objects(&mut json, &project.json);
    if let (Some(base), Some(changes)) = (&user.values.default_tools, &project.values.default_tools)
        && changes.iter().all(|entry| is_tool_change(entry))
    {
        let tools = if base.is_empty() {
            super::apply_tool_changes(Vec::new(), changes)
        } else {
            [&base[..], changes].concat()
        };
        json.insert("defaultTools".into(), tools.into());
    }
    let (users, projects) = (user.values.spending_limit, project.values.spending_limit);
    for (key, limits) in
        [("perRun", [users.per_run, projects.per_run]), ("perDay", [users.per_day, projects.per_day])]
    {
        if let Some(lowest) = limits.into_iter().flatten().reduce(f64::min) {
            set_key(&mut json, &["spendingLimit", key], lowest.into());
        }
    }
    // Each layer fits on its own, and merging only chooses between their values.
    let values = Values::deserialize(&json).unwrap_or_else(|_| user.values.clone());
    (json.into(), values)
}

fn merge_objects(base: &mut JsonObject, over: &JsonObject) {
    for (key, value) in over {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(over)) => merge_objects(base, over),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// Puts the user's own values back wherever `merged` still holds the project's.
pub(super) fn unmerge(merged: &mut JsonObject, user: Option<&Value>, project: Option<&Value>) {
    for (key, projects) in project.and_then(Value::as_object).into_iter().flatten() {
        let users = user.and_then(|user| user.get(key));
        match merged.get_mut(key) {
            Some(value) if value == projects => set_key(merged, &[key], users.cloned().unwrap_or_default()),
            Some(Value::Object(inner)) => unmerge(inner, users, Some(projects)),
            _ => {}
        }
    }
}
