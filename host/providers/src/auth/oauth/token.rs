//! Gets tokens for a grant, and turns them into the fields that `auth.json` keeps.

use std::time::Duration;

use pi_protocol::{JsonObject, now_ms};
use serde_json::{Value, json};

use super::dpop::{self, ProofKey};
use super::endpoint::{Answer, Endpoint};
use super::{Dialect, Flow};
use crate::Http;
use crate::auth::access::chatgpt_account;
use crate::auth::store::Credential;
use crate::codec::fields;
use crate::wire::fault::Fault;

/// JavaScript's largest safe integer, which pi stores for a key that never expires.
const NEVER: i64 = (1 << 53) - 1;
const META_KEY_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// One sign-in or renewal.
pub(super) struct Session<'a> {
    pub flow: &'a Flow,
    pub client_id: Option<String>,
    http: &'a Http,
    domain: Option<String>,
    proof_key: Option<ProofKey>,
    proof_nonce: Option<String>,
}

impl Flow {
    /// The fields of `login` that change.
    pub(in crate::auth) async fn refresh(
        &self,
        http: &Http,
        login: &Credential,
    ) -> Result<JsonObject, Fault> {
        let refresh_token =
            login.text("refresh").ok_or_else(|| Fault::sign_in("It has no refresh token."))?;
        let mut session = Session {
            flow: self,
            client_id: login.text("clientId").map(Into::into),
            http,
            domain: login.text("enterpriseUrl").map(Into::into),
            proof_key: login.0.get("dpopKey").map(ProofKey::from_jwk).transpose()?,
            proof_nonce: login.text("dpopNonce").map(Into::into),
        };
        if self.exchange_url.is_some() {
            return session.exchange(refresh_token).await;
        }
        if session.client_id.is_none() {
            session.client_id = self.client_id()?.map(Into::into);
        }
        let answer =
            session.request(json!({"grant_type": "refresh_token", "refresh_token": refresh_token})).await?;
        session.credential(&answer.accepted()?)
    }
}

impl<'a> Session<'a> {
    pub fn new(flow: &'a Flow, http: &'a Http, domain: Option<String>) -> Result<Self, Fault> {
        let proof_key = flow.dpop.then(ProofKey::generate).transpose()?;
        Ok(Self { flow, client_id: flow.client_id.clone(), http, domain, proof_key, proof_nonce: None })
    }

    pub fn endpoint(&self, url: &str) -> Result<Endpoint, Fault> {
        Endpoint::new(self.http, &url.replace("{domain}", self.domain.as_deref().unwrap_or("github.com")))
    }

    /// Presents a grant at the token endpoint.
    pub async fn request(&mut self, grant: Value) -> Result<Answer, Fault> {
        let Flow { client_secret, resource, dialect, token_url, .. } = self.flow;
        let mut body = fields(grant);
        body.extend(fields(
            json!({"client_id": self.client_id, "client_secret": client_secret, "resource": resource}),
        ));
        let endpoint = self.endpoint(token_url)?;
        let mut may_repeat = true;
        loop {
            let takes_json = matches!(dialect, Dialect::Anthropic | Dialect::Openrouter);
            let mut request =
                if takes_json { endpoint.post().json(&body) } else { endpoint.post().form(&body) };
            if let Some(key) = &self.proof_key {
                let id = dpop::proof_id(body.get("code").and_then(Value::as_str));
                request = request.header("dpop", key.proof(&endpoint.url, &id, self.proof_nonce.as_deref())?);
            }
            let answer = Endpoint::send(request).await?;
            if let Some(nonce) = answer.headers.get("dpop-nonce").and_then(|nonce| nonce.to_str().ok()) {
                self.proof_nonce = Some(nonce.into());
            }
            if answer.error() != Some("use_dpop_nonce") || !std::mem::take(&mut may_repeat) {
                return Ok(answer);
            }
        }
    }

    /// What to store after the user has signed in.
    pub async fn first_credential(&self, answer: Answer) -> Result<JsonObject, Fault> {
        let answer = answer.accepted()?;
        if let (Some(required), Some(granted)) = (&self.flow.required_scope, answer.text("scope"))
            && !granted.split(' ').any(|scope| scope == required)
        {
            return Err(Fault::fatal(format!(
                "The account did not grant {required}. Check that its plan includes it."
            )));
        }
        let mut credential = fields(json!({"refresh": "", "enterpriseUrl": self.domain}));
        credential.extend(match self.flow.dialect {
            Dialect::Openrouter => fields(json!({"access": answer.required("key")?, "expires": NEVER})),
            _ if self.flow.exchange_url.is_some() => self.exchange(answer.required("access_token")?).await?,
            _ => self.credential(&answer)?,
        });
        Ok(credential)
    }

    fn credential(&self, answer: &Answer) -> Result<JsonObject, Fault> {
        let access = answer.required("access_token")?;
        Ok(fields(json!({
            "access": access,
            "refresh": answer.text("refresh_token"),
            "expires": after(answer.lifetime()),
            "clientId": self.client_id,
            "accountId": chatgpt_account(access),
            "dpopKey": self.proof_key.as_ref().map(ProofKey::to_jwk),
            "dpopNonce": self.proof_nonce,
        })))
    }

    /// Trades the account's token for the API's. The former is kept as the refresh token.
    async fn exchange(&self, account_token: &str) -> Result<JsonObject, Fault> {
        let endpoint = self.endpoint(self.flow.exchange_url.as_deref().unwrap_or_default())?;
        let is_meta = self.flow.dialect == Dialect::Meta;
        let request = if is_meta {
            endpoint.post().header("x-api-version", "1.0.0").json(&json!({}))
        } else {
            endpoint.get()
        };
        let answer = Endpoint::send(request.bearer_auth(account_token)).await?;
        let answer = answer.accepted().map_err(|fault| fault.cleaned(&[account_token.into()]))?;
        let expires = match answer.seconds("expires_at") {
            Some(since_epoch) => i64::try_from(since_epoch.as_millis()).unwrap_or(NEVER),
            None => after(if is_meta { META_KEY_LIFETIME } else { answer.lifetime() }),
        };
        let access = answer.required(if is_meta { "api_key" } else { "token" })?;
        Ok(fields(json!({"access": access, "refresh": account_token, "expires": expires})))
    }
}

fn after(lifetime: Duration) -> i64 {
    now_ms() + lifetime.as_millis() as i64
}
