//! A provider as `models.json` and pi's `registerProvider` describe it.

use std::path::Path;

use indexmap::IndexMap;
use pi_protocol::JsonObject;
use serde::Deserialize;
use serde_json::Value;

use crate::special::Kind;

/// With one of these passed over, requests would go past a proxy, or with another key.
const DIRECTING: [&str; 3] = ["baseUrl", "apiKey", "headers"];

/// Header values as written: each may name variables or a command.
pub(crate) type Headers = IndexMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ProviderConfig {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<String>,
    pub api_key: Option<String>,
    pub oauth: Option<SignIn>,
    pub headers: Headers,
    pub compat: JsonObject,
    pub auth_header: Option<bool>,
    pub models: Option<Vec<ModelConfig>>,
    /// The model to use when none is chosen.
    pub default_model: Option<String>,
    pub model_overrides: IndexMap<String, ModelConfig>,
    pub classifier_model_overrides: IndexMap<String, ModelConfig>,
    pub image_model_overrides: IndexMap<String, ModelConfig>,
    /// More origins that may be sent its credentials. `*` stands for one label of a host.
    pub origins: Vec<String>,
}

/// `oauth`. An extension has its own code there.
#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SignIn {
    /// The provider is a Radius gateway at its `baseUrl`.
    Radius,
    #[serde(untagged)]
    Other(Value),
}

/// A model, or changes to one. Its headers are kept apart because they may hold secrets.
#[derive(Deserialize)]
pub(crate) struct ModelConfig {
    #[serde(default)]
    pub headers: Headers,
    #[serde(flatten)]
    pub fields: JsonObject,
}

#[derive(Deserialize)]
struct ModelsFile {
    #[serde(default)]
    providers: IndexMap<String, Value>,
}

pub(super) fn read(path: &Path) -> pi_files::Result<IndexMap<String, Value>> {
    let mut file = pi_files::read_json::<JsonObject>(path)?.unwrap_or_default();
    pi_files::respell_keys(&mut file, &["providers"]);
    let providers = file.get_mut("providers").and_then(Value::as_object_mut).into_iter().flatten();
    for provider in providers.filter_map(|(_, provider)| provider.as_object_mut()) {
        pi_files::respell_keys(provider, &DIRECTING);
        let models = provider.get_mut("models").and_then(Value::as_array_mut).into_iter().flatten();
        models.filter_map(Value::as_object_mut).for_each(|model| pi_files::respell_keys(model, &DIRECTING));
    }
    let file = serde_path_to_error::deserialize::<_, ModelsFile>(Value::Object(file));
    Ok(file.map_err(|error| pi_files::Error::invalid(path, error))?.providers)
}

impl ProviderConfig {
    pub fn parse(config: Value) -> Result<Self, String> {
        serde_path_to_error::deserialize(config).map_err(|error| error.to_string())
    }

    pub fn chat_models(&self) -> impl Iterator<Item = &ModelConfig> {
        self.models.iter().flatten().filter(|model| model.text("type").is_none_or(|kind| kind == "chat"))
    }

    pub fn special_models(&self) -> impl Iterator<Item = &ModelConfig> {
        self.models.iter().flatten().filter(|model| model.kind().is_some())
    }

    /// Its changes to the models of a kind, or to chat models.
    pub fn overrides(&self, kind: Option<Kind>) -> &IndexMap<String, ModelConfig> {
        match kind {
            None => &self.model_overrides,
            Some(Kind::Decision) => &self.classifier_model_overrides,
            Some(Kind::Image) => &self.image_model_overrides,
        }
    }

    /// Its own chat models and its changes to others.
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
    /// `None` for a chat model.
    pub fn kind(&self) -> Option<Kind> {
        Kind::named(self.text("type")?)
    }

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
