//! A provider as `models.json` and pi's `registerProvider` describe it.

use std::path::Path;

use indexmap::IndexMap;
use pi_protocol::JsonObject;
use serde::Deserialize;
use serde_json::Value;

/// Header values as written: each may name variables or a command.
pub(crate) type Headers = IndexMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ProviderConfig {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<String>,
    pub api_key: Option<String>,
    pub headers: Headers,
    pub compat: JsonObject,
    pub auth_header: Option<bool>,
    pub models: Option<Vec<ModelConfig>>,
    pub model_overrides: IndexMap<String, ModelConfig>,
    /// More origins that may be sent its credentials. `*` stands for one label of a host.
    pub origins: Vec<String>,
}

/// A model, or changes to one. Its headers are kept apart because they may hold secrets.
#[derive(Deserialize)]
pub(crate) struct ModelConfig {
    #[serde(default)]
    pub headers: Headers,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(flatten)]
    pub fields: JsonObject,
}

#[derive(Deserialize)]
struct ModelsFile {
    #[serde(default)]
    providers: IndexMap<String, Value>,
}

pub(super) fn read(path: &Path) -> pi_files::Result<IndexMap<String, Value>> {
    Ok(pi_files::read_json::<ModelsFile>(path)?.map(|file| file.providers).unwrap_or_default())
}

impl ProviderConfig {
    pub fn parse(config: Value) -> Result<Self, String> {
        serde_path_to_error::deserialize(config).map_err(|error| error.to_string())
    }

    /// Image and decision models are not used here.
    pub fn chat_models(&self) -> impl Iterator<Item = &ModelConfig> {
        self.models.iter().flatten().filter(|model| model.kind.as_deref().is_none_or(|kind| kind == "chat"))
    }

    /// Its own models and its changes to others.
    pub fn model_configs(&self) -> impl Iterator<Item = &ModelConfig> {
        self.chat_models().chain(self.model_overrides.values())
    }

    pub fn base_urls(&self) -> impl Iterator<Item = &str> {
        self.base_url
            .as_deref()
            .into_iter()
            .chain(self.model_configs().filter_map(|model| model.text("baseUrl")))
    }
}

impl ModelConfig {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }
}

/// Lays `changes` over `base`. Objects merge key by key; anything else is replaced.
pub(crate) fn merge(base: &mut JsonObject, changes: &JsonObject) {
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (Some(Value::Object(base)), Value::Object(changes)) => merge(base, changes),
            _ => _ = base.insert(key.clone(), change.clone()),
        }
    }
}
