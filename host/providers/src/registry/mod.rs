//! The providers of one agent folder: built in, from `models.json`, and from extensions.

mod accounts;
mod client;
mod config;
mod extensions;
mod lists;
mod provider;
mod select;
mod special;
mod virtual_models;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::RwLock;
use pi_protocol::{Diagnostic, Model, Prices};
use url::{Host, Url};

pub use accounts::LoginInfo;
pub use extensions::{ExtensionLogin, Needs, ProviderExtension};
pub(crate) use provider::Provider;

use crate::auth::Credentials;
use crate::catalogue::BUILTINS;
use crate::codec::Api;
use crate::wire::fault::Fault;
use crate::wire::prefix::Prefixes;
use crate::{Http, Options};

/// Finds models, holds their credentials, and sends their requests. Clones share everything.
#[derive(Clone)]
pub struct Registry(Arc<Shared>);

struct Shared {
    models_file: PathBuf,
    lists: PathBuf,
    options: Options,
    http: Http,
    providers: RwLock<IndexMap<String, Arc<Provider>>>,
    virtual_models: RwLock<virtual_models::VirtualModels>,
    credentials: Credentials,
    prefixes: Prefixes,
}

impl Registry {
    /// Reads `models.json` and `auth.json` in `agent_dir`. A file that can't be read at all gives an error
    /// diagnostic; one bad provider gives a warning and is left out.
    pub fn open(agent_dir: &Path, options: Options) -> (Self, Vec<Diagnostic>) {
        let http = Http::new(options.http.clone());
        let registry = Self(Arc::new(Shared {
            models_file: agent_dir.join("models.json"),
            lists: agent_dir.join("model-lists"),
            credentials: Credentials::new(agent_dir, http.clone()),
            options,
            http,
            providers: RwLock::default(),
            virtual_models: RwLock::default(),
            prefixes: Prefixes::default(),
        }));
        let diagnostics = registry.reload();
        (registry, diagnostics)
    }

    /// Reads both files again. Extensions' providers and keys given at run time stay.
    pub fn reload(&self) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::from_iter(self.0.credentials.store.reload().err().map(Diagnostic::error));
        let mut providers = self.0.providers.write();
        let configured = match config::read(&self.0.models_file) {
            Ok(configured) => configured,
            Err(error) => {
                diagnostics.push(Diagnostic::error(error));
                // What was read before still holds: dropping it would send requests past a proxy.
                if !providers.is_empty() {
                    return diagnostics;
                }
                IndexMap::new()
            }
        };
        let mut extensions: HashMap<_, _> = providers
            .iter()
            .filter_map(|(id, provider)| Some((id.clone(), provider.extension.clone()?)))
            .collect();
        let mut configs: IndexMap<_, _> =
            BUILTINS.iter().map(|builtin| (builtin.id.to_owned(), None)).collect();
        configs.extend(configured.into_iter().map(|(id, config)| (id, Some(config))));
        for id in providers.keys().filter(|id| extensions.contains_key(*id)) {
            configs.entry(id.clone()).or_default();
        }
        providers.clear();
        for (id, config) in configs {
            let config = config.map(config::ProviderConfig::parse).transpose();
            match config.and_then(|config| {
                Provider::new(&id, config.map(Arc::new), extensions.remove(&id), Some(&self.0.lists))
            }) {
                Ok(provider) => _ = providers.insert(id, Arc::new(provider)),
                Err(problem) => diagnostics.push(Diagnostic::warning(format!(
                    "{}: the provider \"{id}\" is left out: {problem}",
                    self.0.models_file.display()
                ))),
            }
        }
        diagnostics
    }

    /// The HTTP set-up, for other parts of the program to share.
    pub fn http(&self) -> &Http {
        &self.0.http
    }

    /// Waits for token renewals that are under way. Call it before the program ends:
    /// a refresh token often works only once, so an answer that is not saved signs the user out.
    pub async fn finish_renewals(&self) {
        self.0.credentials.finish_renewals().await;
    }

    /// The model with exactly this provider and id.
    pub fn find(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        self.provider(provider)?.model(id)
    }

    /// Like [`Self::find`], for an id that was saved earlier: a built-in provider may serve models that are
    /// newer than the catalogue, so an unknown id gets the limits of its nearest namesake.
    pub fn find_saved(&self, provider: &str, id: &str) -> Option<Arc<Model>> {
        let provider = self.provider(provider)?;
        provider.model(id).or_else(|| provider.builtin.and_then(|_| provider.assumed_model(id)))
    }

    /// Every model, with or without credentials.
    pub fn all(&self) -> Vec<Arc<Model>> {
        self.providers().iter().flat_map(|provider| provider.models()).cloned().collect()
    }

    /// The models that the user has credentials for.
    pub fn available(&self) -> Vec<Arc<Model>> {
        let mut models = Vec::new();
        for provider in self.ready_providers() {
            let on_plan = self.0.credentials.models_on_plan(&provider.id);
            let is_offered = |model: &&Arc<Model>| on_plan.as_ref().is_none_or(|ids| ids.contains(&model.id));
            models.extend(provider.models().iter().filter(is_offered).cloned());
        }
        models
    }

    /// Whether a credential is set for the provider. It runs no command and makes no request.
    pub fn is_ready(&self, provider: &str) -> bool {
        self.provider(provider).is_some_and(|provider| self.0.credentials.is_ready(&provider))
    }

    /// Whether what a model's replies cost can be counted. Without a price, a spending limit would never be reached.
    pub fn knows_price(&self, model: &Model) -> bool {
        let is_priced = |model: &Model| model.cost != Prices::default();
        let Some(provider) = self.provider(&model.provider).filter(|_| !is_priced(model)) else {
            return true;
        };
        let reports_charges = model.provider == "openrouter" || model.api == Api::Gateway.name();
        let is_users_own = || {
            provider.builtin.is_none()
                && is_local(&model.base_url)
                && !provider.models().iter().any(|it| is_priced(it))
        };
        reports_charges || provider.states_price(&model.id) || is_users_own()
    }

    /// The provider's name for people.
    pub fn provider_name(&self, provider: &str) -> Option<String> {
        Some(self.provider(provider)?.name().to_owned())
    }

    fn provider(&self, id: &str) -> Option<Arc<Provider>> {
        let real = self.0.providers.read().get(id).cloned();
        self.0.virtual_models.read().lay_over(id, real, &self.0.lists)
    }

    fn provider_of(&self, model: &Model) -> Result<Arc<Provider>, Fault> {
        let id = &model.provider;
        self.provider(id).ok_or_else(|| Fault::fatal(format!("Unknown provider \"{id}\".")))
    }

    fn providers(&self) -> Vec<Arc<Provider>> {
        let (real, added) = (self.0.providers.read().clone(), self.0.virtual_models.read());
        let ids = real.keys().chain(added.providers().filter(|id| !real.contains_key(*id)));
        ids.filter_map(|id| added.lay_over(id, real.get(id).cloned(), &self.0.lists)).collect()
    }

    fn ready_providers(&self) -> impl Iterator<Item = Arc<Provider>> {
        self.providers().into_iter().filter(|provider| self.0.credentials.is_ready(provider))
    }
}

/// Whether an address is on this machine or its private network.
fn is_local(address: &str) -> bool {
    Url::parse(address).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unique_local(),
        Some(Host::Domain(name)) => !name.contains('.') || name.ends_with(".local"),
        None => false,
    })
}
