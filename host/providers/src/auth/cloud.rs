//! Credentials that a cloud platform supplies in place of a key.
//!
//! They are looked for only where the user has pointed at them, so nothing probes the network unasked.

use std::time::{Duration, Instant};

use pi_protocol::Model;
use serde_json::json;
use tokio::sync::Mutex;

use super::access::Scheme;
use super::oauth::Endpoint;
use super::{Access, Variables, aws, base_url, google};
use crate::Http;
use crate::codec::fields;
use crate::wire::fault::Fault;

const FEDERATION_VARIABLES: [&str; 3] =
    ["ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_IDENTITY_TOKEN_FILE"];
const FEDERATION_BETAS: &str = "oauth-2025-04-20,oidc-federation-2026-04-01";
/// A fetched token is replaced this long before it expires.
pub(super) const TOKEN_MARGIN: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub(super) enum Ambient {
    Aws,
    Google,
    AnthropicFederation,
}

impl Ambient {
    pub fn find(provider: &str, variables: &Variables) -> Option<Self> {
        match provider {
            "amazon-bedrock" => aws::is_configured(variables).then_some(Self::Aws),
            "google-vertex" => google::is_configured(variables).then_some(Self::Google),
            "anthropic" => FEDERATION_VARIABLES
                .iter()
                .all(|name| variables.get(name).is_some())
                .then_some(Self::AnthropicFederation),
            _ => None,
        }
    }
}

/// Keeps what was fetched until it expires.
#[derive(Default)]
pub(crate) struct Cloud {
    aws: aws::Chain,
    google: google::Application,
    federated: Mutex<Option<(String, Instant)>>,
}

impl Cloud {
    /// Fetches the credentials that `access` stands for, if it has no key.
    pub async fn complete(&self, access: &mut Access, model: &Model, http: &Http) -> Result<(), Fault> {
        // Boxed, so that every other request's future stays small.
        match access.ambient {
            None => Ok(()),
            Some(Ambient::Aws) => Box::pin(self.aws.complete(access, model, http)).await,
            Some(Ambient::Google) => Box::pin(self.google.complete(access, http)).await,
            Some(Ambient::AnthropicFederation) => {
                access.key = Some(Box::pin(self.federated_token(access, model, http)).await?);
                access.scheme = Scheme::Login;
                Ok(())
            }
        }
    }

    /// Exchanges the workload's identity token, which its platform keeps fresh in a file.
    async fn federated_token(&self, access: &Access, model: &Model, http: &Http) -> Result<String, Fault> {
        let mut kept = self.federated.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|(_, until)| Instant::now() + TOKEN_MARGIN < *until) {
            return Ok(token.clone());
        }
        let [rule, organization, file] =
            FEDERATION_VARIABLES.map(|name| access.variables.get(name).unwrap_or_default());
        let assertion = std::fs::read_to_string(&file).map_err(|error| {
            Fault::sign_in(format!("Could not read {file} (ANTHROPIC_IDENTITY_TOKEN_FILE): {error}"))
        })?;
        let body = fields(json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "assertion": assertion.trim(),
            "federation_rule_id": rule,
            "organization_id": organization,
            "service_account_id": access.variables.get("ANTHROPIC_SERVICE_ACCOUNT_ID"),
            "workspace_id": access.variables.get("ANTHROPIC_WORKSPACE_ID"),
        }));
        let endpoint = Endpoint::new(
            http,
            &format!("{}/v1/oauth/token", base_url(model, access)?.trim_end_matches("/v1")),
        )?;
        let answer =
            Endpoint::send(endpoint.post().header("anthropic-beta", FEDERATION_BETAS).json(&body)).await?;
        let answer = answer.accepted().map_err(|fault| fault.cleaned(&[assertion.trim().into()]))?;
        let token = answer.required("access_token")?.to_owned();
        *kept = Some((token.clone(), Instant::now() + answer.lifetime()));
        Ok(token)
    }
}
