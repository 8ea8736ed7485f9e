//! Providers that extensions add or change.

use std::sync::Arc;

use async_trait::async_trait;
use pi_protocol::auth::LoginUi;
use pi_protocol::{JsonObject, ModelClient};
use serde_json::Value;
use url::Url;

use super::Registry;
use super::accounts::{is_origin_of, own_origins};
use super::config::ProviderConfig;
use super::provider::{Provider, Registration};
use crate::Error;
use crate::auth::Template;

/// The code that comes with an extension's provider.
#[derive(Clone, Default)]
pub struct ProviderExtension {
    /// Streams its replies, in place of a built-in codec.
    pub client: Option<Arc<dyn ModelClient>>,
    /// Its account sign-in.
    pub login: Option<Arc<dyn ExtensionLogin>>,
}

/// An extension's sign-in. Credentials are pi's objects: `access`, `refresh`, `expires` and any more.
#[async_trait]
pub trait ExtensionLogin: Send + Sync {
    /// Signs in.
    async fn login(&self, ui: Arc<dyn LoginUi>) -> Result<JsonObject, String>;

    /// Renews a credential that is about to expire.
    async fn refresh(&self, credential: JsonObject) -> Result<JsonObject, String>;

    /// The key to send for a credential.
    async fn api_key(&self, credential: JsonObject) -> Result<String, String> {
        Ok(credential.get("access").and_then(Value::as_str).unwrap_or_default().to_owned())
    }
}

/// What the host would do on behalf of a provider's configuration, to be checked against its grants.
#[derive(Debug, Default, PartialEq)]
pub struct Needs {
    /// The variables that it reads with `$NAME`.
    pub variables: Vec<String>,
    /// Whether it runs a `!command`.
    pub runs_commands: bool,
    /// The origins that its requests go to.
    pub origins: Vec<String>,
    /// Whether it changes a provider that is built in or in `models.json`, and so steers the user's key.
    pub changes_existing: bool,
}

impl Registry {
    /// Whether the provider is built in or in `models.json`.
    pub fn knows(&self, id: &str) -> bool {
        self.provider(id).is_some_and(|provider| provider.builtin.is_some() || provider.user.is_some())
    }

    /// What [`Self::register`] would let `config` do.
    pub fn needs(&self, id: &str, config: &Value) -> Result<Needs, Error> {
        let config = parse(id, config.clone())?;
        let mut needs = Needs { changes_existing: self.knows(id), ..Needs::default() };
        let headers =
            config.model_configs().flat_map(|model| model.headers.values()).chain(config.headers.values());
        for template in config.api_key.iter().chain(headers).map(|text| Template(text)) {
            needs.runs_commands |= template.command().is_some();
            needs.variables.extend(template.variables().map(String::from));
        }
        for base_url in config.base_urls().filter(|base_url| !base_url.is_empty()) {
            let url = Url::parse(base_url)
                .map_err(|error| invalid(id, format!("a baseUrl is not a URL: {error}")))?;
            needs.origins.push(url.origin().ascii_serialization());
        }
        for list in [&mut needs.variables, &mut needs.origins] {
            list.sort();
            list.dedup();
        }
        Ok(needs)
    }

    /// Whether `config` would let the key of a provider that is built in or in `models.json` reach an origin which
    /// neither of those gives it.
    pub fn diverts_key(&self, id: &str, config: &Value) -> bool {
        let Some(current) = self.provider(id).filter(|_| self.knows(id)) else { return false };
        let (Ok(config), Ok(unchanged)) =
            (parse(id, config.clone()), Provider::new(id, current.user.clone(), None, None))
        else {
            return true;
        };
        let is_own = |address: &str| {
            Url::parse(address).is_ok_and(|url| own_origins(&unchanged).any(|own| is_origin_of(own, &url)))
        };
        let mut addresses = config.base_urls().chain(config.origins.iter().map(String::as_str));
        addresses.any(|address| !address.is_empty() && !is_own(address))
    }

    /// Adds a provider, or changes one, from the JSON of pi's `registerProvider`. It replaces an earlier
    /// registration of the same id. The caller checks [`Self::needs`] first.
    pub fn register(&self, id: &str, config: Value, code: ProviderExtension) -> Result<(), Error> {
        let registration = Arc::new(Registration { config: parse(id, config)?, code });
        let mut providers = self.0.providers.write();
        let user = providers.get(id).and_then(|provider| provider.user.clone());
        let provider = Provider::new(id, user, Some(registration), Some(&self.0.lists))
            .map_err(|problem| invalid(id, problem))?;
        providers.insert(id.into(), Arc::new(provider));
        Ok(())
    }

    /// Undoes [`Self::register`].
    pub fn unregister(&self, id: &str) {
        let mut providers = self.0.providers.write();
        let underneath =
            providers.get(id).filter(|provider| provider.builtin.is_some() || provider.user.is_some());
        match underneath
            .and_then(|provider| Provider::new(id, provider.user.clone(), None, Some(&self.0.lists)).ok())
        {
            Some(provider) => providers.insert(id.into(), Arc::new(provider)),
            None => providers.shift_remove(id),
        };
    }
}

fn parse(id: &str, config: Value) -> Result<ProviderConfig, Error> {
    ProviderConfig::parse(config).map_err(|problem| invalid(id, problem))
}

fn invalid(id: &str, problem: String) -> Error {
    Error::Other(format!("The provider \"{id}\" can't be registered: {problem}"))
}
