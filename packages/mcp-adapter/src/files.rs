//! The configuration files, and how later ones override earlier ones.

use std::path::PathBuf;

use pi_sdk::prelude::*;
use serde_json::Map;

use crate::definition::Definition;

pub const FLAG: &str = "mcp-config";
const SHARED: [&str; 3] = ["~/.config/mcp/mcp.json", "~/.agents/mcp.json", "~/.agents/mcp/mcp.json"];
const PROJECT: [&str; 2] = [".mcp.json", ".pi/mcp.json"];

/// The keys that `settings` may give to every server.
const SETTINGS: [&str; 5] = ["directTools", "toolPrefix", "idleTimeout", "requestTimeoutMs", "approveTools"];
/// What an entry with no `command` or `url` may change besides. None alters what runs, or where secrets go.
const ADJUSTABLE: [&str; 8] = [
    "disabled",
    "enabled",
    "lifecycle",
    "includeTools",
    "excludeTools",
    "exposeResources",
    "exposure",
    "toolExposure",
];

type Fields = Map<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    mcp_servers: Fields,
    settings: Fields,
    /// Where other programs list theirs. The permission covers only `mcpServers`.
    servers: Option<Value>,
    #[serde(rename = "mcp-servers")]
    hyphenated: Option<Value>,
}

/// A server of the configuration.
#[derive(Clone, PartialEq)]
pub struct Listed {
    pub name: String,
    /// The file that says how to reach it.
    pub source: PathBuf,
    pub definition: Definition,
}

/// Every place that may list servers, as permissions name it.
pub fn places() -> impl Iterator<Item = &'static str> {
    SHARED.into_iter().chain(["$AGENT/mcp.json", "--mcp-config"]).chain(PROJECT)
}

pub fn user_file() -> PathBuf {
    env::info().agent_folder.join("mcp.json")
}

pub fn project_file() -> PathBuf {
    env::info().cwd.join(PROJECT[1])
}

/// The servers, and what is wrong with the files and entries that were skipped.
pub fn read() -> (Vec<Listed>, Vec<String>) {
    let (mut entries, mut settings, mut problems) = (Vec::new(), Fields::new(), Vec::new());
    let (info, chosen) = (env::info(), env::flag(FLAG).map(PathBuf::from));
    let project = PROJECT.iter().filter(|_| info.project_trusted).map(|file| info.cwd.join(file));
    let own = chosen.clone().unwrap_or_else(user_file);
    // They come first, so that the user's files override them.
    for registry::McpServer { name, config, extension_path } in registry::mcp_servers() {
        entries.push(Entry { name, source: extension_path.into(), fields: fields_of(config) });
    }
    for path in SHARED.into_iter().map(PathBuf::from).chain([own]).chain(project) {
        match config::read::<File>(&path) {
            Ok(Some(file)) => {
                if file.mcp_servers.is_empty() && file.servers.or(file.hyphenated).is_some() {
                    problems.push(format!("{}: rename its list of servers to `mcpServers`.", path.display()));
                }
                settings
                    .extend(respelt(file.settings).into_iter().filter(|(key, _)| SETTINGS.contains(&&**key)));
                for (name, entry) in file.mcp_servers {
                    apply(&mut entries, Entry { name, source: path.clone(), fields: fields_of(entry) });
                }
            }
            Ok(None) if chosen.as_ref() == Some(&path) => {
                problems.push(format!("{} is missing or empty. Check --{FLAG}.", path.display()));
            }
            Ok(None) => {}
            Err(error) => problems.push(format!("{error:#}")),
        }
    }
    let mut listed = Vec::new();
    for Entry { name, source, fields } in entries {
        match Definition::parse(settings.clone().into_iter().chain(fields).collect()) {
            Ok(definition) => listed.push(Listed { name, source, definition }),
            Err(error) => {
                problems.push(format!("{}: the server {name} is skipped: {error}", source.display()))
            }
        }
    }
    (listed, problems)
}

struct Entry {
    name: String,
    source: PathBuf,
    fields: Fields,
}

fn fields_of(entry: Value) -> Fields {
    respelt(serde_json::from_value(entry).unwrap_or_default())
}

/// A key that holds tools back counts in any case, and with `_` or `-`, since passing over it would let them run.
fn respelt(fields: Fields) -> Fields {
    let proper = |key: String| {
        let is_meant = |known: &&str| known.eq_ignore_ascii_case(&key.replace(['_', '-'], ""));
        ["approveTools", "includeTools", "excludeTools", "disabled"]
            .into_iter()
            .find(is_meant)
            .map_or(key, String::from)
    };
    fields.into_iter().map(|(key, value)| (proper(key), value)).collect()
}

fn apply(entries: &mut Vec<Entry>, later: Entry) {
    let is_whole = later.fields.contains_key("command") || later.fields.contains_key("url");
    let is_adjustable = |key: &str| SETTINGS.contains(&key) || ADJUSTABLE.contains(&key);
    match entries.iter_mut().find(|earlier| earlier.name == later.name) {
        Some(earlier) if is_whole => *earlier = later,
        Some(earlier) => {
            if later.fields.contains_key("enabled") {
                earlier.fields.remove("disabled");
            }
            earlier.fields.extend(later.fields.into_iter().filter(|(key, _)| is_adjustable(key)));
        }
        // A shared project may switch off a server that only some of its people have.
        None if !later.fields.is_empty() && later.fields.keys().all(|key| is_adjustable(key)) => {}
        None => entries.push(later),
    }
}
