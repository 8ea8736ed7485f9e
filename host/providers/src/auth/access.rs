//! A resolved credential, the headers that carry it, and the addresses that depend on the account.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_protocol::Model;
use serde_json::Value;
use url::Url;

use super::Variables;
use super::aws::{self, Signer};
use super::cloud::Ambient;
use crate::catalogue::URL_VARIABLES;
use crate::codec::{Api, path_segment};
use crate::wire::fault::Fault;

/// Shorter values are stand-ins such as `ollama`, and hiding them would garble messages.
const SHORTEST_SECRET: usize = 8;
const COPILOT_URL: &str = "https://api.individual.githubcopilot.com";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Scheme {
    /// In the header that the API has for keys.
    #[default]
    Key,
    Bearer,
    /// An account's token, which is a bearer token too.
    Login,
}

#[derive(Default)]
pub(crate) struct Access {
    pub key: Option<String>,
    pub variables: Variables,
    pub aws: Option<Signer>,
    pub(super) scheme: Scheme,
    /// `authHeader`.
    pub(super) also_bearer: bool,
    pub(super) configured_headers: Vec<(String, String)>,
    /// Cloud credentials that are fetched only for a model request.
    pub(super) ambient: Option<Ambient>,
    pub(super) enterprise_domain: Option<String>,
    pub(super) aws_region: Option<String>,
}

impl Access {
    pub fn given(key: String, configured_headers: Vec<(String, String)>) -> Self {
        Self { key: Some(key).filter(|key| !key.is_empty()), configured_headers, ..Self::default() }
    }

    /// Whether the key is an account's token, which Anthropic's may be wherever it was put.
    pub fn is_login(&self) -> bool {
        self.scheme == Scheme::Login || self.key.as_ref().is_some_and(|key| key.starts_with("sk-ant-oat"))
    }

    /// The credential's headers, then the configured ones, which win.
    pub fn headers(&self, provider: &str, api: Api) -> Vec<(String, String)> {
        let mut headers = Vec::new();
        if let Some(key) = &self.key {
            let bearer = |name: &str| (name.to_owned(), format!("Bearer {key}"));
            headers.push(match api {
                _ if provider == "cloudflare-ai-gateway" => bearer("cf-aig-authorization"),
                _ if provider == "github-copilot" || self.scheme == Scheme::Bearer || self.is_login() => {
                    bearer("authorization")
                }
                Api::Anthropic => ("x-api-key".into(), key.clone()),
                Api::Gemini | Api::Vertex => ("x-goog-api-key".into(), key.clone()),
                Api::AzureResponses => ("api-key".into(), key.clone()),
                _ => bearer("authorization"),
            });
            headers.extend(self.also_bearer.then(|| bearer("authorization")));
            if api == Api::CodexResponses {
                headers.extend(chatgpt_account(key).map(|account| ("chatgpt-account-id".into(), account)));
            }
        }
        headers.extend(self.configured_headers.iter().cloned());
        headers
    }

    /// What must not appear in a message, should a server quote it back.
    pub fn secrets(&self) -> Vec<String> {
        let in_headers = self.configured_headers.iter().map(|(_, value)| value.trim_start_matches("Bearer "));
        let all = self
            .key
            .as_deref()
            .into_iter()
            .chain(in_headers)
            .chain(self.aws.iter().flat_map(Signer::secrets));
        all.filter(|secret| secret.len() >= SHORTEST_SECRET).map(String::from).collect()
    }
}

/// The account that a ChatGPT token names. The server checks the token; this only reads it.
pub(super) fn chatgpt_account(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let claims: Value = serde_json::from_slice(&claims).ok()?;
    claims["https://api.openai.com/auth"]["chatgpt_account_id"].as_str().map(Into::into)
}

/// Where the model is served for this account, without a closing slash.
pub(crate) fn base_url(model: &Model, access: &Access) -> Result<String, Fault> {
    let listed = model.base_url.trim().trim_end_matches('/');
    match model.provider.as_str() {
        "azure" => azure_url(listed, &access.variables),
        "github-copilot" if listed == COPILOT_URL => Ok(copilot_url(access)),
        _ if model.api == Api::AzureResponses.name() => azure_url(listed, &Variables::default()),
        _ if model.api == Api::Bedrock.name() && listed.is_empty() => Ok(aws::endpoint(model, access)),
        // pi's own files spell Vertex's usual address with this placeholder.
        _ if listed.contains("{location}") => Ok(String::new()),
        provider if provider.starts_with("cloudflare-") => fill_placeholders(listed, &access.variables),
        _ => Ok(listed.into()),
    }
}

/// Azure knows a model by the name of its deployment.
pub(crate) fn wire_id(model: &Model, access: &Access) -> String {
    let is_azure = model.provider == "azure" || model.api == Api::AzureResponses.name();
    let names = is_azure
        .then(|| access.variables.get("AZURE_OPENAI_DEPLOYMENT_NAME_MAP"))
        .flatten()
        .unwrap_or_default();
    let deployment =
        names.split(',').filter_map(|pair| pair.split_once('=')).find(|(id, _)| id.trim() == model.id);
    deployment.map_or(&*model.id, |(_, name)| name.trim()).into()
}

fn fill_placeholders(listed: &str, variables: &Variables) -> Result<String, Fault> {
    URL_VARIABLES.iter().filter(|name| listed.contains(*name)).try_fold(listed.to_owned(), |url, name| {
        let value = variables
            .get(name)
            .ok_or_else(|| Fault::sign_in(format!("Cloudflare needs the variable {name}.")))?;
        Ok(url.replace(&format!("{{{name}}}"), &path_segment(value.trim())))
    })
}

fn azure_url(listed: &str, variables: &Variables) -> Result<String, Fault> {
    let of_resource = || {
        Some(format!(
            "https://{}.openai.azure.com",
            path_segment(&variables.get("AZURE_OPENAI_RESOURCE_NAME")?)
        ))
    };
    let given = variables.get("AZURE_OPENAI_BASE_URL").or_else(of_resource).unwrap_or(listed.into());
    let mut url = Url::parse(&given).map_err(|_| {
        Fault::fatal(
            "Azure needs your resource's address. Set AZURE_OPENAI_BASE_URL or AZURE_OPENAI_RESOURCE_NAME.",
        )
    })?;
    let is_resource = url.host_str().is_some_and(|host| host.ends_with(".azure.com"));
    if is_resource && matches!(url.path().trim_end_matches('/'), "" | "/openai" | "/openai/v1/responses") {
        url.set_path("/openai/v1");
        url.set_query(None);
    }
    Ok(url.as_str().trim_end_matches('/').into())
}

/// A Copilot token names the server of its plan. Only a login's may name one outside GitHub's domain, since an
/// extension can make up a key.
fn copilot_url(access: &Access) -> String {
    let is_githubs = |host: &str| {
        host.ends_with(".githubcopilot.com")
            && host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    let named = access
        .key
        .iter()
        .flat_map(|token| token.split(';'))
        .find_map(|field| field.strip_prefix("proxy-ep="))
        .filter(|host| access.scheme == Scheme::Login || is_githubs(host));
    match (named, &access.enterprise_domain) {
        (Some(host), _) => format!("https://{}", host.replacen("proxy.", "api.", 1)),
        (None, Some(domain)) => format!("https://copilot-api.{domain}"),
        (None, None) => COPILOT_URL.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::Provider;

    fn address(provider: &str, key: &str, variables: &[(&str, &str)]) -> Result<String, Fault> {
        let model = Provider::new(provider, None, None, None).unwrap().default_model().unwrap();
        let variables =
            Variables::only(variables.iter().map(|&(name, value)| (name.into(), value.into())).collect());
        base_url(&model, &Access { variables, ..Access::given(key.into(), Vec::new()) })
    }

    #[test]
    fn addresses_follow_the_account() {
        let azure = "https://mine.openai.azure.com/openai/v1";
        assert_eq!(address("azure", "k", &[("AZURE_OPENAI_RESOURCE_NAME", "mine")]).unwrap(), azure);
        assert_eq!(
            address("azure", "k", &[("AZURE_OPENAI_BASE_URL", "https://mine.openai.azure.com/openai/")])
                .unwrap(),
            azure
        );
        assert!(address("azure", "k", &[]).unwrap_err().message.contains("AZURE_OPENAI_BASE_URL"));
        assert_eq!(
            address("github-copilot", "tid=1;proxy-ep=proxy.business.githubcopilot.com;x=y", &[]).unwrap(),
            "https://api.business.githubcopilot.com"
        );
        for made_up in ["proxy-ep=example.com", "proxy-ep=example.com/.githubcopilot.com"] {
            assert_eq!(address("github-copilot", made_up, &[]).unwrap(), COPILOT_URL);
        }
        assert_eq!(
            address("cloudflare-workers-ai", "k", &[("CLOUDFLARE_ACCOUNT_ID", "a/b")]).unwrap(),
            "https://api.cloudflare.com/client/v4/accounts/a%2Fb/ai/v1"
        );
        for (region, domain) in [
            ("eu-west-1", "amazonaws.com"),
            ("cn-north-1", "amazonaws.com.cn"),
            ("eusc-de-east-1", "amazonaws.eu"),
        ] {
            assert_eq!(
                address("amazon-bedrock", "k", &[("AWS_REGION", region)]).unwrap(),
                format!("https://bedrock-runtime.{region}.{domain}")
            );
        }
    }
}
