//! Finds the credential for a request, in pi's order: a key given at run time, `auth.json`, the key in the
//! provider's configuration, then variables and cloud credentials.

mod access;
mod aws;
mod cloud;
pub(crate) mod google;
pub(crate) mod key_login;
pub(crate) mod oauth;
mod renew;
mod store;
mod template;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pi_protocol::Model;
use pi_protocol::auth::{LoginMethod, LoginUi};

pub(crate) use access::{Access, base_url, wire_id};
pub(crate) use renew::Freshness;
pub use renew::wait_for_renewals;
pub(crate) use template::{Template, Variables};

use crate::registry::Provider;
use crate::wire::fault::Fault;
use crate::{Error, Http};
use access::Scheme;
use cloud::{Ambient, Cloud};
use store::{Credential, Store};

pub(crate) struct Credentials {
    pub store: Arc<Store>,
    pub flows: oauth::Flows,
    pub cloud: Cloud,
    http: Http,
    /// Each renewal under way holds a receiver.
    renewals: tokio::sync::watch::Sender<()>,
    given_keys: Mutex<HashMap<String, String>>,
    /// What the commands in `auth.json` printed. Each runs once, since it may ask for a fingerprint.
    printed_keys: tokio::sync::Mutex<HashMap<String, String>>,
}

/// Where a provider's credential comes from.
enum Source {
    Given(String),
    Login(Credential),
    Stored(String),
    Configured(String),
    Variable(&'static str, String),
    Ambient(Ambient),
    /// An extension that streams for itself and asks for none.
    NotNeeded,
}

impl Credentials {
    pub fn new(agent_dir: &Path, http: Http) -> Self {
        Self {
            store: Arc::new(Store::new(agent_dir.join("auth.json"))),
            flows: oauth::Flows::new(agent_dir.join("sign-in.json")),
            cloud: Cloud::default(),
            http,
            renewals: tokio::sync::watch::Sender::new(()),
            given_keys: Mutex::default(),
            printed_keys: tokio::sync::Mutex::default(),
        }
    }

    pub fn set_key(&self, provider: &str, key: String) {
        self.given_keys.lock().insert(provider.into(), key);
    }

    pub fn is_ready(&self, provider: &Provider) -> bool {
        if provider.is_virtual() {
            return true;
        }
        let (source, variables) = self.source(provider);
        let has_key = match source {
            Some(Source::Stored(key) | Source::Configured(key)) => Template(&key).is_complete(&variables),
            other => other.is_some(),
        };
        let mut required = provider.builtin.iter().flat_map(|builtin| builtin.required_variables());
        has_key
            && (provider.layers().any(|layer| layer.base_url.is_some())
                || required.all(|name| variables.get(name).is_some()))
    }

    /// The stored sign-in, unless a key given at run time comes before it.
    pub fn login_in_use(&self, provider: &str) -> Option<Credential> {
        let is_overruled = self.given_keys.lock().contains_key(provider);
        self.store.get(provider).filter(|stored| stored.method() == LoginMethod::Oauth && !is_overruled)
    }

    /// The ids of the models that a plan includes, if its sign-in recorded them.
    pub fn models_on_plan(&self, provider: &str) -> Option<Vec<String>> {
        serde_json::from_value(self.login_in_use(provider)?.0.remove("availableModelIds")?).ok()
    }

    /// Resolves the credential and the configured headers. This may run commands and renew a token.
    pub async fn access(
        &self,
        provider: &Provider,
        model: Option<&Model>,
        freshness: Freshness,
    ) -> Result<Access, Fault> {
        // Another process may have signed in or out. While the file is half-written, what was read holds.
        let unreadable = self.store.reload().err();
        let (source, variables) = self.source(provider);
        let mut access = Access { variables, ..Access::default() };
        let unresolved =
            |what: &str, problem: String| Fault::sign_in(format!("{what} of {} {problem}.", provider.id));
        let source = source.ok_or_else(|| {
            Fault::sign_in(unreadable.map_or_else(|| how_to_sign_in(provider), |error| error.to_string()))
        })?;
        access.key = match source {
            Source::Given(key) => Some(key),
            Source::Variable(name, key) => {
                access.scheme = if name == "ANTHROPIC_AUTH_TOKEN" { Scheme::Bearer } else { Scheme::Key };
                Some(key)
            }
            Source::Stored(key) => {
                let key = self.stored_key(&key, &access.variables).await;
                Some(key.map_err(|problem| unresolved("The key in auth.json", problem))?)
            }
            Source::Configured(key) => {
                let key = Template(&key).resolve(&access.variables).await;
                Some(key.map_err(|problem| unresolved("The apiKey", problem))?)
            }
            Source::Login(login) => {
                check_issuer(&login, provider)?;
                let login = self.renewed(provider, login, freshness).await?;
                access.scheme = Scheme::Login;
                access.enterprise_domain = login.text("enterpriseUrl").map(Into::into);
                Some(match provider.code().and_then(|code| code.login.as_ref()) {
                    Some(code) => code.api_key(login.0).await.map_err(Fault::sign_in)?,
                    None => login.text("access").unwrap_or_default().into(),
                })
            }
            Source::Ambient(ambient) => {
                access.ambient = Some(ambient);
                None
            }
            Source::NotNeeded => None,
        }
        .map(|key| key.trim().to_owned());
        access.also_bearer = provider.layers().rev().find_map(|layer| layer.auth_header) == Some(true);
        for (name, value) in provider.headers(model) {
            let value = Template(value).resolve(&access.variables).await;
            let value = value.map_err(|problem| unresolved(&format!("The header {name}"), problem))?;
            access.configured_headers.push((name.clone(), value));
        }
        Ok(access)
    }

    pub async fn sign_in(&self, provider: &Provider, ui: Arc<dyn LoginUi>) -> Result<Credential, Error> {
        let fields = match provider.code().and_then(|code| code.login.as_ref()) {
            Some(code) => code.login(ui).await.map_err(Error::Other)?,
            None => self.flows.sign_in(provider, &self.http, &*ui).await?,
        };
        Ok(Credential::new(LoginMethod::Oauth, fields))
    }

    /// Sets or removes the provider's entry in `auth.json`, and says whether there was one.
    pub async fn save(&self, provider: &str, credential: Option<Credential>) -> Result<bool, Error> {
        self.store.reload()?;
        if credential.is_none() && self.store.get(provider).is_none() {
            return Ok(false);
        }
        self.printed_keys.lock().await.clear();
        Ok(self.store.write(&self.store.lock().await?, provider, credential)?)
    }

    fn source(&self, provider: &Provider) -> (Option<Source>, Variables) {
        let stored = self.store.get(&provider.id);
        let variables =
            Variables::over_process(stored.as_ref().map(Credential::variables).unwrap_or_default());
        let from_file = || match stored {
            Some(login) if login.method() == LoginMethod::Oauth => Some(Source::Login(login)),
            stored => Some(Source::Stored(stored?.text("key")?.into())),
        };
        let from_variable = || {
            let mut names = provider.builtin?.key_variables.iter();
            names.find_map(|name| Some(Source::Variable(name, variables.get(name)?)))
        };
        let needs_none = provider.code().is_some_and(|code| code.client.is_some() && code.login.is_none());
        let given = self.given_keys.lock().get(&provider.id).cloned();
        let source = (given.map(Source::Given))
            .or_else(from_file)
            .or_else(|| {
                provider.layers().rev().find_map(|layer| layer.api_key.clone()).map(Source::Configured)
            })
            .or_else(from_variable)
            .or_else(|| Ambient::find(&provider.id, &variables).map(Source::Ambient))
            .or(needs_none.then_some(Source::NotNeeded));
        (source, variables)
    }

    async fn stored_key(&self, key: &str, variables: &Variables) -> Result<String, String> {
        if Template(key).command().is_none() {
            return Template(key).resolve(variables).await;
        }
        let mut printed = self.printed_keys.lock().await;
        if !printed.contains_key(key) {
            printed.insert(key.into(), Template(key).resolve(variables).await?);
        }
        Ok(printed[key].clone())
    }
}

/// A gateway's tokens never go to another that has since taken its place in `models.json`.
fn check_issuer(login: &Credential, provider: &Provider) -> Result<(), Fault> {
    match login.text(oauth::ISSUER) {
        Some(issuer) if provider.gateway().is_some_and(|gateway| oauth::origin(gateway) != issuer) => {
            Err(Fault::sign_in(format!(
                "The sign-in of {0} is for {issuer}. Run `pi auth login {0}`.",
                provider.id
            )))
        }
        _ => Ok(()),
    }
}

fn how_to_sign_in(provider: &Provider) -> String {
    let id = &provider.id;
    let other_way = match provider.builtin.map(|builtin| builtin.key_variables.last()) {
        Some(Some(variable)) => format!(", or set {variable}"),
        None if provider.user.is_some() => {
            ", or give it an \"apiKey\" in models.json (any text, if it needs none)".into()
        }
        _ => String::new(),
    };
    format!("No API key or sign-in was found for {id}. Run `pi auth login {id}`{other_way}.")
}
