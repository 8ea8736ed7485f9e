//! Permissions that follow the user's own configuration.
//!
//! `urls:SOURCE#KEYS` and `servers:SOURCE#KEYS` name a place in the configuration. The host reads that
//! place, and [`Configured::resolve`] turns what it holds into ordinary permissions.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::command::{CommandLine, split_variable};
use crate::name::NamePattern;
use crate::origin::OriginPattern;
use crate::path::PathPattern;
use crate::permission::Permission;

/// What the configured entries give.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ConfiguredKind {
    /// `net:` for each URL.
    Urls,
    /// That, `run:` for each command, and `env:` for each variable that an entry mentions.
    Servers,
}

/// Where the configuration is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ConfigSource {
    /// `settings`: pi's settings.
    Settings,
    /// `env`: the environment, where the key is a variable's name.
    Environment,
    /// `extensions`: the MCP servers that extensions have added, under `mcpServers`.
    Extensions,
    /// `--NAME`: the JSON file that the user gave to this flag.
    Flag(String),
    /// A JSON file.
    File(PathPattern),
}

/// A place in the user's configuration that lists URLs or servers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Configured {
    /// What the entries give.
    pub kind: ConfiguredKind,
    /// Where to look.
    pub source: ConfigSource,
    /// The keys that lead to the entries, joined by dots.
    pub keys: String,
}

#[derive(Deserialize)]
struct Server {
    url: Option<String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Configured {
    /// `servers:extensions#mcpServers`.
    pub fn added_servers() -> Self {
        Self { kind: ConfiguredKind::Servers, source: ConfigSource::Extensions, keys: "mcpServers".into() }
    }

    pub(crate) fn parse(kind: ConfiguredKind, text: &str) -> Result<Self, &'static str> {
        let (source, keys) = text
            .rsplit_once('#')
            .filter(|(source, keys)| !source.is_empty() && !keys.is_empty())
            .ok_or("write the place as SOURCE#KEYS, such as `settings#myTool.url`")?;
        let source = match (source, source.strip_prefix("--")) {
            ("settings", _) => ConfigSource::Settings,
            ("env", _) => ConfigSource::Environment,
            ("extensions", _) => ConfigSource::Extensions,
            (_, Some(flag)) => ConfigSource::Flag(flag.to_owned()),
            (path, None) => ConfigSource::File(PathPattern::parse(path)?),
        };
        Ok(Self { kind, source, keys: keys.to_owned() })
    }

    /// The permissions that `document`, the content of the source, gives. Malformed entries give none.
    ///
    /// The keys lead to a string of URLs separated by `;`, to an entry with `url` or `command`, or to a list
    /// or map of those.
    pub fn resolve(&self, document: &Value, variables: Variables<'_>) -> Vec<Permission> {
        let entries = match self.find(document) {
            None => Vec::new(),
            Some(Value::Array(entries)) => entries.iter().collect(),
            Some(Value::Object(entries)) if entries.values().all(Value::is_object) => {
                entries.values().collect()
            }
            Some(entry) => vec![entry],
        };
        let mut permissions = Vec::new();
        for permission in entries.into_iter().flat_map(|entry| self.resolve_entry(entry, variables)) {
            if !permissions.contains(&permission) {
                permissions.push(permission);
            }
        }
        permissions
    }

    /// The part of `document` that this follows.
    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.keys.split('.').try_fold(document, |value, key| value.get(key))
    }

    fn resolve_entry(&self, entry: &Value, variables: Variables<'_>) -> Vec<Permission> {
        if let Value::String(urls) = entry {
            return urls.split(';').filter_map(|url| origin_of(url, variables)).collect();
        }
        let Ok(server) = Server::deserialize(entry) else { return Vec::new() };
        let mut permissions = Vec::from_iter(server.url.and_then(|url| origin_of(&url, variables)));
        if self.kind == ConfiguredKind::Servers {
            if let Some(command) = server.command {
                let assignments = server.env.iter().map(|(name, value)| format!("{name}={value}"));
                let words = assignments.chain([command]).chain(server.args).collect();
                permissions.push(Permission::Run(CommandLine::new(words)));
            }
            collect_variables("", entry, &mut permissions);
        }
        permissions
    }
}

fn origin_of(url: &str, variables: Variables<'_>) -> Option<Permission> {
    let (mut expanded, mut rest) = (String::new(), url.trim());
    while let Some((before, name, after)) = split_variable(rest) {
        expanded += before;
        expanded += &variables(name).unwrap_or_default();
        rest = after;
    }
    OriginPattern::of(&Url::parse(&(expanded + rest)).ok()?).map(Permission::Net)
}

/// A variable is mentioned as `${NAME}` or `$env:NAME` in any string, or is the value of a key like `tokenEnv`.
fn collect_variables(key: &str, value: &Value, found: &mut Vec<Permission>) {
    match value {
        Value::String(name) if key.ends_with("Env") && !name.contains('$') => {
            found.push(Permission::Env(NamePattern::exactly(name)))
        }
        Value::String(text) => {
            let mentions = std::iter::successors(split_variable(text), |(.., after)| split_variable(after));
            found.extend(mentions.map(|(_, name, _)| Permission::Env(NamePattern::exactly(name))));
        }
        Value::Array(items) => items.iter().for_each(|item| collect_variables(key, item, found)),
        Value::Object(fields) => fields.iter().for_each(|(key, value)| collect_variables(key, value, found)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

impl fmt::Display for Configured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            ConfiguredKind::Urls => "urls:",
            ConfiguredKind::Servers => "servers:",
        })?;
        match &self.source {
            ConfigSource::Settings => f.write_str("settings")?,
            ConfigSource::Environment => f.write_str("env")?,
            ConfigSource::Extensions => f.write_str("extensions")?,
            ConfigSource::Flag(flag) => write!(f, "--{flag}")?,
            ConfigSource::File(path) => write!(f, "{path}")?,
        }
        write!(f, "#{}", self.keys)
    }
}
