//! The kinds of account that a credentials file may describe, and how each gets a token.
//!
//! Google's library takes no HTTP client, so its requests would miss our proxy and certificates. It is used
//! only to sign a service account's token, which takes no request.

use std::time::{Duration, Instant};

use google_cloud_auth::credentials::service_account;
use jiff::Timestamp;
use pi_protocol::JsonObject;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::json;

use super::subject::Source;
use crate::Http;
use crate::auth::Variables;
use crate::auth::oauth::Endpoint;
use crate::codec::fields;
use crate::http::{describe, install_cryptography};
use crate::wire::fault::Fault;

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
/// Half of what a signed token lasts.
const SIGNED_LIFETIME: Duration = Duration::from_secs(1800);

#[derive(Deserialize)]
#[serde(tag = "type")]
pub(super) enum Account {
    /// What `gcloud auth application-default login` saves.
    #[serde(rename = "authorized_user")]
    User { client_id: String, client_secret: String, refresh_token: String, token_uri: Option<String> },
    /// The same for a user of a workforce pool.
    #[serde(rename = "external_account_authorized_user")]
    Workforce {
        #[serde(flatten)]
        service: TokenService,
        refresh_token: String,
    },
    #[serde(rename = "service_account")]
    Service(JsonObject),
    #[serde(rename = "impersonated_service_account")]
    Impersonated {
        source_credentials: Box<Account>,
        service_account_impersonation_url: String,
        delegates: Option<Vec<String>>,
    },
    #[serde(rename = "external_account")]
    External(Box<External>),
}

/// Google's Security Token Service.
#[derive(Deserialize)]
pub(super) struct TokenService {
    token_url: String,
    client_id: Option<String>,
    client_secret: Option<String>,
}

/// A workload that another platform vouches for.
#[derive(Deserialize)]
pub(super) struct External {
    #[serde(flatten)]
    service: TokenService,
    pub audience: String,
    pub subject_token_type: String,
    credential_source: Source,
    service_account_impersonation_url: Option<String>,
    workforce_pool_user_project: Option<String>,
}

pub(super) struct Token {
    pub value: String,
    pub until: Instant,
}

impl Account {
    pub async fn token(&self, variables: &Variables, http: &Http) -> Result<Token, Fault> {
        match self {
            Self::User { client_id, client_secret, refresh_token, token_uri } => {
                let form = [
                    ("grant_type", "refresh_token"),
                    ("client_id", client_id),
                    ("client_secret", client_secret),
                    ("refresh_token", refresh_token),
                ];
                let endpoint = Endpoint::new(http, token_uri.as_deref().unwrap_or(TOKEN_URL))?;
                granted(endpoint.post().form(&form), &[refresh_token.clone(), client_secret.clone()]).await
            }
            Self::Workforce { service, refresh_token } => {
                let form = fields(json!({"grant_type": "refresh_token", "refresh_token": refresh_token}));
                service.exchange(&form, refresh_token, http).await
            }
            Self::Service(key) => signed(key).await,
            Self::Impersonated { source_credentials, service_account_impersonation_url, delegates } => {
                let own = Box::pin(source_credentials.token(variables, http)).await?;
                impersonate(own, service_account_impersonation_url, delegates.as_deref(), http).await
            }
            Self::External(account) => account.token(variables, http).await,
        }
    }
}

impl External {
    async fn token(&self, variables: &Variables, http: &Http) -> Result<Token, Fault> {
        let subject = self.credential_source.token(self, variables, http).await?;
        let billed = self.workforce_pool_user_project.as_ref().filter(|_| self.service.client_id.is_none());
        let form = fields(json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
            "audience": self.audience,
            "scope": SCOPE,
            "subject_token": subject,
            "subject_token_type": self.subject_token_type,
            "options": billed.map(|project| json!({"userProject": project}).to_string()),
        }));
        let own = self.service.exchange(&form, &subject, http).await?;
        match &self.service_account_impersonation_url {
            Some(url) => impersonate(own, url, None, http).await,
            None => Ok(own),
        }
    }
}

impl TokenService {
    async fn exchange(&self, form: &JsonObject, secret: &str, http: &Http) -> Result<Token, Fault> {
        let mut request = Endpoint::new(http, &self.token_url)?.post().form(form);
        if let Some(id) = &self.client_id {
            request = request.basic_auth(id, self.client_secret.as_ref());
        }
        granted(request, &Vec::from_iter(self.client_secret.clone().into_iter().chain([secret.into()]))).await
    }
}

async fn granted(request: RequestBuilder, secrets: &[String]) -> Result<Token, Fault> {
    let answer = Endpoint::send(request).await?.accepted().map_err(|fault| fault.cleaned(secrets))?;
    Ok(Token { value: answer.required("access_token")?.into(), until: Instant::now() + answer.lifetime() })
}

async fn signed(key: &JsonObject) -> Result<Token, Fault> {
    install_cryptography();
    let unusable = |error: &dyn std::error::Error| Fault::fatal(describe(error));
    let builder = service_account::Builder::new(key.clone().into());
    let credentials = builder.build_access_token_credentials().map_err(|error| unusable(&error))?;
    let signed = credentials.access_token().await.map_err(|error| unusable(&error))?;
    Ok(Token { value: signed.token, until: Instant::now() + SIGNED_LIFETIME })
}

/// Trades an account's own token for that of a service account which it may act as.
async fn impersonate(
    own: Token,
    url: &str,
    delegates: Option<&[String]>,
    http: &Http,
) -> Result<Token, Fault> {
    let body = fields(json!({"scope": [SCOPE], "delegates": delegates}));
    let request = Endpoint::new(http, url)?.post().bearer_auth(&own.value).json(&body);
    let answer = Endpoint::send(request).await?.accepted().map_err(|fault| fault.cleaned(&[own.value]))?;
    let expiry = answer.text("expireTime").and_then(|time| time.parse::<Timestamp>().ok());
    let left = expiry.and_then(|time| Duration::try_from(time.duration_since(Timestamp::now())).ok());
    Ok(Token {
        value: answer.required("accessToken")?.into(),
        until: Instant::now() + left.unwrap_or_default(),
    })
}
