//! Finds a server's authorization server (RFC 9728, RFC 8414) and registers there (RFC 7591).

use pi_sdk::prelude::*;
use serde::de::DeserializeOwned;
use url::{Host, Url};

use super::{Client, Login, REQUEST_LIMIT};
use crate::variables::expand_required;

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProtectedResource {
    resource: Option<String>,
    authorization_servers: Vec<String>,
    scopes_supported: Vec<String>,
}

/// An authorization server's metadata.
#[derive(Deserialize)]
pub struct Authority {
    pub issuer: String,
    #[serde(default)]
    pub authorization_endpoint: String,
    token_endpoint: String,
    registration_endpoint: Option<String>,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
    /// What to ask it for.
    #[serde(skip)]
    pub scope: Option<String>,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
}

impl Login {
    pub(super) async fn discover(&self) -> Result<Authority> {
        let challenge = self.challenge().await?;
        let named = parameter(&challenge, "resource_metadata").map(Url::parse).transpose()?;
        let usual = "oauth-protected-resource";
        let places = named
            .into_iter()
            .chain([well_known(&self.resource, usual), well_known(&self.resource.join("/")?, usual)]);
        let protected: ProtectedResource = first_document(places).await?.unwrap_or_default();
        if let Some(resource) = &protected.resource {
            ensure!(
                Url::parse(resource)?.origin() == self.resource.origin(),
                "its metadata is that of {resource}"
            );
        }
        let mut authority =
            match (&self.options.auth_server_metadata_url, protected.authorization_servers.first()) {
                (Some(url), _) => {
                    first_document([secure(url)?]).await?.with_context(|| format!("{url} has no metadata"))?
                }
                (None, Some(issuer)) => metadata_of(&secure(issuer)?).await?,
                (None, None) => metadata_of(&self.resource.join("/")?).await?,
            };
        secure(&authority.token_endpoint)?;
        let advertised =
            parameter(&challenge, "scope").map_or(protected.scopes_supported.join(" "), Into::into);
        authority.scope = self.options.scope.clone().or(Some(advertised)).filter(|scope| !scope.is_empty());
        Ok(authority)
    }

    /// What the server says to a request that has no token.
    async fn challenge(&self) -> Result<String> {
        let ping = json!({"jsonrpc": "2.0", "id": 0, "method": "ping"});
        let response = http::post(self.resource.as_str()).json(&ping).timeout(REQUEST_LIMIT).send().await?;
        Ok(response.header("www-authenticate").unwrap_or_default().to_owned())
    }

    pub(super) fn configured_client(&self, authority: &Authority) -> Result<Option<Client>> {
        let Some(id) = &self.options.client_id else { return Ok(None) };
        let client_secret = self.options.client_secret.as_deref().map(expand_required).transpose()?;
        Ok(Some(authority.client(Registered { client_id: expand_required(id)?, client_secret })))
    }

    pub(super) async fn register(&self, authority: &Authority, redirect_uri: &str) -> Result<Client> {
        let endpoint = authority.registration_endpoint.as_deref();
        let endpoint = secure(endpoint.context("it takes only known clients: set its `oauth.clientId`")?)?;
        let request = http::post(endpoint).timeout(REQUEST_LIMIT).json(&json!({
            "client_name": self.options.client_name.as_deref().unwrap_or("pi"),
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": "none",
        }));
        let response = request.send().await?.success().await.context("it refused to register pi")?;
        Ok(authority.client(response.json().await?))
    }
}

impl Authority {
    fn client(&self, Registered { client_id, client_secret }: Registered) -> Client {
        let uses_basic =
            !self.token_endpoint_auth_methods_supported.iter().any(|it| it == "client_secret_post");
        Client { client_id, client_secret, token_endpoint: self.token_endpoint.clone(), uses_basic }
    }
}

async fn metadata_of(issuer: &Url) -> Result<Authority> {
    let base = issuer.as_str().trim_end_matches('/');
    let places = [
        well_known(issuer, "oauth-authorization-server"),
        well_known(issuer, "openid-configuration"),
        Url::parse(&format!("{base}/.well-known/openid-configuration"))?,
    ];
    let advice = "Set the server's `oauth.authServerMetadataUrl`";
    let found = first_document::<Authority>(places).await?;
    let authority = found.with_context(|| format!("{base} publishes no OAuth metadata. {advice}"))?;
    ensure!(authority.issuer.trim_end_matches('/') == base, "{base} names another issuer. {advice}");
    Ok(authority)
}

async fn first_document<T: DeserializeOwned>(places: impl IntoIterator<Item = Url>) -> Result<Option<T>> {
    for url in places {
        let response =
            http::get(url).header("accept", "application/json").timeout(REQUEST_LIMIT).send().await?;
        if response.is_success()
            && let Ok(document) = response.json().await
        {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn well_known(base: &Url, document: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("/.well-known/{document}{}", base.path().trim_end_matches('/')));
    url.set_query(None);
    url
}

/// Refuses an address at which a code or a token would travel in the clear.
pub fn secure(address: &str) -> Result<Url> {
    let url = Url::parse(address).with_context(|| format!("`{address}` is not a URL"))?;
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    ensure!(url.scheme() == "https" || url.scheme() == "http" && is_local, "{address} must use HTTPS");
    Ok(url)
}

/// A quoted parameter of a `WWW-Authenticate` header.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    challenge.split_once(&format!("{name}=\""))?.1.split('"').next()
}
