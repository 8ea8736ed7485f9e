//! What the configuration says about one server. pi's own keys are read beside the adapter's.

use std::collections::BTreeMap;

use pi_sdk::prelude::*;
use serde::de::{DeserializeOwned, Deserializer, Error as _};
use serde_json::Map;
use wildmatch::WildMatch;

const IDLE_MINUTES: f64 = 10.0;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// An entry of `mcpServers`, over the shared `settings`.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Definition {
    #[serde(flatten)]
    pub address: Address,
    pub description: Option<String>,
    pub lifecycle: Lifecycle,
    pub tool_prefix: Prefix,
    pub expose_resources: Option<bool>,
    pub approve_tools: Selection,
    #[serde(deserialize_with = "direct_tools")]
    direct_tools: Selection,
    include_tools: Option<Vec<String>>,
    exclude_tools: Vec<String>,
    idle_timeout: Option<f64>,
    request_timeout_ms: Option<f64>,
    disabled: Option<bool>,
    enabled: Option<bool>,
    /// In seconds.
    timeout: Option<f64>,
    exposure: Option<String>,
    tool_exposure: Map<String, Value>,
}

/// How a server is reached, with its variables not yet expanded.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Address {
    #[serde(rename = "type")]
    pub transport: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    #[serde(deserialize_with = "false_as_default")]
    pub auth: Option<Auth>,
    pub bearer_token: Option<String>,
    pub bearer_token_env: Option<String>,
    #[serde(deserialize_with = "false_as_default")]
    pub oauth: OAuth,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Auth {
    Bearer,
    Oauth,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub client_name: Option<String>,
    pub scope: Option<String>,
    #[serde(alias = "callbackUrl")]
    pub redirect_uri: Option<String>,
    pub callback_port: Option<u16>,
    pub grant_type: Grant,
    pub auth_server_metadata_url: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    #[default]
    AuthorizationCode,
    ClientCredentials,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lifecycle {
    #[default]
    Lazy,
    Eager,
    KeepAlive,
    LazyKeepAlive,
}

impl Lifecycle {
    pub fn starts_with_pi(self) -> bool {
        matches!(self, Self::Eager | Self::KeepAlive)
    }

    pub fn restarts(self) -> bool {
        matches!(self, Self::KeepAlive | Self::LazyKeepAlive)
    }
}

/// What goes before a tool's own name.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prefix {
    #[default]
    Server,
    Short,
    None,
    Mcp,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected true, false or a list of tool names")]
pub enum Selection {
    All(bool),
    Matching(Vec<String>),
}

impl Default for Selection {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Selection {
    /// Whether a tool that goes by these names is selected.
    pub fn has(&self, names: &[&str]) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Matching(patterns) => any_matches(patterns, names),
        }
    }
}

/// `false` switches signing in off, and a server that needs no sign-in never starts one.
fn false_as_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    match Value::deserialize(from)? {
        Value::Bool(false) | Value::Null => Ok(T::default()),
        value => T::deserialize(value).map_err(D::Error::custom),
    }
}

/// `"search"` asks for tools that are found by searching, as all are that aren't direct.
fn direct_tools<'de, D: Deserializer<'de>>(from: D) -> Result<Selection, D::Error> {
    match Value::deserialize(from)? {
        value if value == "search" => Ok(Selection::default()),
        value => Selection::deserialize(value).map_err(D::Error::custom),
    }
}

fn any_matches(patterns: &[String], names: &[&str]) -> bool {
    let pattern = |text: &String| WildMatch::new(&text.replace('-', "_"));
    patterns.iter().map(pattern).any(|it| names.iter().any(|name| it.matches(&name.replace('-', "_"))))
}

impl Definition {
    pub fn parse(entry: Map<String, Value>) -> Result<Self> {
        // Each key is tried alone first, since serde's message wouldn't name it.
        for (key, value) in &entry {
            Self::deserialize(json!({key: value})).map_err(|error| anyhow!("`{key}`: {error}"))?;
        }
        let definition: Self = serde_json::from_value(entry.into())?;
        let Address { command, url, .. } = &definition.address;
        ensure!(command.is_some() != url.is_some(), "give it either a `command` or a `url`");
        Ok(definition)
    }

    pub fn is_disabled(&self) -> bool {
        self.disabled.unwrap_or(self.enabled == Some(false))
    }

    /// `None` if it is never stopped.
    pub fn idle_limit(&self) -> Option<Duration> {
        let usual = if self.lifecycle == Lifecycle::Lazy { IDLE_MINUTES } else { 0.0 };
        positive_seconds(self.idle_timeout.unwrap_or(usual) * 60.0).filter(|_| !self.lifecycle.restarts())
    }

    pub fn request_limit(&self) -> Duration {
        let seconds = self.request_timeout_ms.map(|it| it / 1000.0).or(self.timeout);
        seconds.and_then(positive_seconds).unwrap_or(REQUEST_TIMEOUT)
    }

    /// `names` starts with the server's own name for the tool.
    pub fn offers(&self, names: &[&str]) -> bool {
        self.include_tools.as_ref().is_none_or(|patterns| any_matches(patterns, names))
            && !any_matches(&self.exclude_tools, names)
            && self.exposure_of(names[0]) != Some("hidden")
    }

    pub fn is_direct(&self, names: &[&str]) -> bool {
        self.direct_tools.has(names) || self.exposure_of(names[0]) == Some("direct")
    }

    pub fn has_direct_tools(&self) -> bool {
        self.direct_tools != Selection::All(false)
            || self.exposure.as_deref() == Some("direct")
            || self.tool_exposure.values().any(|exposure| exposure == "direct")
    }

    fn exposure_of(&self, tool: &str) -> Option<&str> {
        let by_pattern = || self.tool_exposure.iter().find(|(it, _)| WildMatch::new(it).matches(tool));
        let own = self.tool_exposure.get(tool).or_else(|| Some(by_pattern()?.1));
        own.and_then(Value::as_str).or(self.exposure.as_deref())
    }
}

fn positive_seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero())
}
