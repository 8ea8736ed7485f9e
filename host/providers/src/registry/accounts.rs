//! Signing in and out, and what others may learn of a credential.

use std::sync::Arc;
use std::time::Duration;

use pi_protocol::JsonObject;
use pi_protocol::auth::{Account, LoginMethod, LoginUi};
use url::Url;

use super::{Provider, Registry};
use crate::Error;
use crate::auth::{Freshness, base_url, key_login};
use crate::codec::Api;

/// The fields of a stored login that are no secret.
const PUBLIC_FIELDS: [&str; 6] =
    ["accountId", "projectId", "region", "enterpriseUrl", "profileArn", "expires"];

/// Where providers that extensions bring report their usage. Built-in ones do so at their API's origin.
const USAGE_ORIGINS: [(&str, &str); 3] = [
    ("google-gemini-cli", "https://cloudcode-pa.googleapis.com"),
    ("google-antigravity", "https://cloudcode-pa.googleapis.com"),
    ("kiro", "https://q.*.amazonaws.com"),
];

/// A credential without its secrets.
#[derive(Debug, Clone, PartialEq)]
pub struct LoginInfo {
    /// Whether it is a key or an account's token.
    pub method: LoginMethod,
    /// Those of `accountId`, `projectId`, `region`, `enterpriseUrl`, `profileArn` and `expires` that it has.
    pub fields: JsonObject,
}

impl Registry {
    /// Uses `key` for the provider until the process ends, before any other credential.
    pub fn set_api_key(&self, provider: &str, key: String) {
        self.0.credentials.set_key(provider, key);
    }

    /// Every provider, by name, with its ways to sign in.
    pub fn accounts(&self) -> Vec<Account> {
        let credentials = &self.0.credentials;
        let with_flows = credentials.flows.providers();
        let mut accounts =
            Vec::from_iter(self.providers().iter().filter(|it| !it.is_virtual()).map(|provider| {
                let has_own_login = provider.code().is_some_and(|code| code.login.is_some());
                let takes_key =
                    provider.builtin.map_or(!has_own_login, |builtin| !builtin.key_variables.is_empty())
                        || provider.layers().any(|layer| layer.api_key.is_some());
                let methods = [
                    (has_own_login || provider.gateway().is_some() || with_flows.contains(&provider.id))
                        .then_some(LoginMethod::Oauth),
                    takes_key.then_some(LoginMethod::ApiKey),
                ];
                Account {
                    provider: provider.id.clone(),
                    name: provider.name().into(),
                    methods: methods.into_iter().flatten().collect(),
                    stored: credentials.store.get(&provider.id).map(|credential| credential.method()),
                    ready: credentials.is_ready(provider),
                }
            }));
        accounts.sort_by_cached_key(|account| account.name.to_lowercase());
        accounts
    }

    /// The account of the provider with this id or name.
    pub fn account(&self, provider: &str) -> Result<Account, Error> {
        let id = &self.named_provider(provider)?.id;
        let account = self.accounts().into_iter().find(|account| account.provider == *id);
        account.ok_or_else(|| Error::Other(format!("Unknown provider \"{provider}\".")))
    }

    /// Whether an account sign-in could start: most plans first need a client id in `sign-in.json`.
    pub fn can_sign_in(&self, provider: &str) -> bool {
        self.provider(provider).is_some_and(|provider| {
            provider.code().is_some_and(|code| code.login.is_some())
                || self.0.credentials.flows.get(&provider).is_ok_and(|flow| flow.client_id().is_ok())
        })
    }

    /// Signs in and saves the credential in `auth.json`. Dropping the future leaves the file as it was.
    pub async fn login(
        &self,
        provider: &str,
        method: LoginMethod,
        ui: Arc<dyn LoginUi>,
    ) -> Result<(), Error> {
        let provider = self.named_provider(provider)?;
        let credentials = &self.0.credentials;
        // A broken file is reported before the user does the work of signing in.
        credentials.store.reload()?;
        let credential = match method {
            LoginMethod::ApiKey => key_login::ask(&provider, &*ui).await?,
            LoginMethod::Oauth => credentials.sign_in(&provider, ui).await?,
        };
        credentials.save(&provider.id, Some(credential)).await?;
        self.forget_list(&provider.id);
        Ok(())
    }

    /// Removes the provider's entry from `auth.json`, and says whether there was one.
    pub async fn logout(&self, provider: &str) -> Result<bool, Error> {
        let was_stored = self.0.credentials.save(provider, None).await?;
        if was_stored {
            self.forget_list(provider);
        }
        Ok(was_stored)
    }

    /// The kind and public fields of the credential in use, wherever it comes from.
    pub fn login_info(&self, provider: &str) -> Option<LoginInfo> {
        if !self.is_ready(provider) {
            return None;
        }
        let login = self.0.credentials.login_in_use(provider);
        let method = if login.is_some() { LoginMethod::Oauth } else { LoginMethod::ApiKey };
        let mut fields = login.map(|login| login.0).unwrap_or_default();
        fields.retain(|key, _| PUBLIC_FIELDS.contains(&key.as_str()));
        Some(LoginInfo { method, fields })
    }

    /// The provider's key, or its token, renewed if it is about to expire. Cloud credentials have none.
    pub async fn secret(&self, provider: &str) -> Result<Option<String>, Error> {
        self.secret_with(provider, Freshness::Usual).await
    }

    /// The [`Self::secret`] of the provider with exactly this id, if only an extension defines it.
    pub async fn extension_secret(&self, id: &str) -> Result<Option<String>, Error> {
        match self.provider(id).filter(|provider| provider.builtin.is_none() && provider.user.is_none()) {
            Some(provider) => Ok(self.0.credentials.access(&provider, None, Freshness::Usual).await?.key),
            None => Ok(None),
        }
    }

    /// Whether `auth.json` has an entry under this id, with or without such a provider.
    pub fn has_stored(&self, id: &str) -> bool {
        self.0.credentials.store.get(id).is_some()
    }

    /// Like [`Self::secret`], with a token that lasts for at least `validity`. `None` never renews it.
    pub async fn secret_valid_for(
        &self,
        provider: &str,
        validity: Option<Duration>,
    ) -> Result<Option<String>, Error> {
        self.secret_with(provider, validity.map_or(Freshness::Any, Freshness::AtLeast)).await
    }

    async fn secret_with(&self, provider: &str, freshness: Freshness) -> Result<Option<String>, Error> {
        let provider = self.named_provider(provider)?;
        Ok(self.0.credentials.access(&provider, None, freshness).await?.key)
    }

    /// The headers that carry the provider's credential, if `url` is at one of the provider's own origins.
    pub async fn credential_headers(
        &self,
        provider: &str,
        url: &Url,
    ) -> Result<Vec<(String, String)>, Error> {
        let provider = self.named_provider(provider)?;
        let access = self.0.credentials.access(&provider, None, Freshness::Usual).await?;
        let model = provider.default_model();
        let in_use = model.as_ref().and_then(|model| base_url(model, &access).ok());
        if !own_origins(&provider).chain(in_use.as_deref()).any(|own| is_origin_of(own, url)) {
            let origin = url.origin().ascii_serialization();
            return Err(Error::ForeignOrigin { origin, provider: provider.id.clone() });
        }
        let api = model.and_then(|model| Api::named(&model.api).ok());
        Ok(access.headers(&provider.id, api.unwrap_or(Api::Completions)))
    }
}

/// A key for a proxy that replaces the provider's address is not the vendor's, and is kept from the vendor.
pub(super) fn own_origins(provider: &Provider) -> impl Iterator<Item = &str> {
    let has_own_key = provider.layers().any(|layer| layer.base_url.is_some() && layer.api_key.is_some());
    let routes = provider.builtin.filter(|_| !has_own_key).into_iter().flat_map(|builtin| builtin.routes);
    let usage = USAGE_ORIGINS.iter().filter(|(id, _)| *id == provider.id).map(|(_, origin)| *origin);
    let configured =
        provider.layers().flat_map(|layer| layer.base_urls().chain(layer.origins.iter().map(String::as_str)));
    routes.map(|route| route.base_url).chain(usage).chain(configured)
}

/// Whether `url` has the scheme, host and port of `own`, in whose host `*` stands for one label.
pub(super) fn is_origin_of(own: &str, url: &Url) -> bool {
    let Ok(own) = Url::parse(own) else { return false };
    let labels = |url: &Url| Vec::from_iter(url.host_str().unwrap_or_default().split('.').map(String::from));
    let (wanted, given) = (labels(&own), labels(url));
    // Under amazonaws.com, labels such as `s3` belong to whoever made a bucket; regions end in a digit.
    let is_open = |label: &str| {
        !own.as_str().contains(".amazonaws.com")
            || (label.ends_with(char::is_numeric) && !label.starts_with("s3"))
    };
    own.scheme() == url.scheme()
        && own.port_or_known_default() == url.port_or_known_default()
        && wanted.len() == given.len()
        && wanted
            .iter()
            .zip(&given)
            .all(|(wanted, given)| wanted == given || (wanted == "*" && is_open(given)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_matches_only_whole_labels_scheme_and_port() {
        let matches = |own: &str, url: &str| is_origin_of(own, &url.parse().unwrap());
        assert!(matches("https://api.example.test/v1", "https://api.example.test:443/usage"));
        assert!(matches("https://q.*.amazonaws.com", "https://q.eu-central-1.amazonaws.com/"));
        for other in [
            "http://api.example.test",
            "https://api.example.test:8443",
            "https://api.example.test.other.test",
        ] {
            assert!(!matches("https://api.example.test/v1", other), "{other}");
        }
        for other in [
            "https://q.a.b-1.amazonaws.com",
            "https://q.s3.amazonaws.com",
            "https://q.s3-us-west-2.amazonaws.com",
        ] {
            assert!(!matches("https://q.*.amazonaws.com", other), "{other}");
        }
    }
}
