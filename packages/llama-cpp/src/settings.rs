//! `llamaSettings`, and which servers there are.

use std::collections::BTreeMap;

use pi_sdk::prelude::*;
use serde_json::Map;

pub const KEY: &str = "llamaSettings";
pub const VARIABLE: &str = "LLAMA_SERVER_URL";
pub const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(Clone, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    #[serde(skip_serializing)]
    pub servers: Vec<Listed>,
    pub react_to_model_select: bool,
    pub autoload_on_message: bool,
    pub sort_by: Order,
    /// The longest wait for a model to load, in milliseconds.
    pub polling_timeout: u64,
    /// The longest wait for an answer to a question, in milliseconds.
    pub server_timeout: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            servers: Vec::new(),
            react_to_model_select: true,
            autoload_on_message: false,
            sort_by: Order::Asc,
            polling_timeout: 60_000,
            server_timeout: 1000,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    Asc,
    Desc,
    AscName,
    DescName,
    Api,
}

/// A server, as the user lists it.
#[derive(Clone, Default, Deserialize)]
pub struct Listed {
    pub url: String,
    pub id: Option<String>,
    pub name: Option<String>,
    /// By the start of a model's id.
    #[serde(default)]
    pub overrides: BTreeMap<String, Override>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Override {
    pub cost: model::Prices,
    pub capabilities: Option<Vec<String>>,
    pub reasoning: Option<bool>,
    pub context_size: Option<u64>,
    pub max_tokens: Option<u64>,
    pub compat: Map<String, Value>,
}

impl Settings {
    pub fn read() -> Result<Self> {
        env::setting(KEY)
    }

    /// The servers of the first source that names any.
    pub fn servers_in_force(&self) -> Result<Vec<Listed>> {
        let sources = [
            from_urls(&env::var(VARIABLE)?.unwrap_or_default()),
            self.servers.clone(),
            from_urls(&env::setting::<String>("llamaServerUrl")?),
        ];
        Ok(sources.into_iter().find(|servers| !servers.is_empty()).unwrap_or_else(|| from_urls(DEFAULT_URL)))
    }
}

fn from_urls(urls: &str) -> Vec<Listed> {
    let urls = urls.split(';').map(str::trim).filter(|url| !url.is_empty());
    urls.map(|url| Listed { url: url.to_owned(), ..Listed::default() }).collect()
}

impl Listed {
    /// The override with the longest prefix of `model`.
    pub fn override_for(&self, model: &str) -> Override {
        let matching = self.overrides.iter().filter(|(prefix, _)| model.starts_with(*prefix));
        matching.max_by_key(|(prefix, _)| prefix.len()).map(|(_, it)| it.clone()).unwrap_or_default()
    }
}
