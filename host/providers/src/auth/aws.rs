//! AWS credentials, regions and request signing, for Bedrock.

use std::time::{Duration, SystemTime};

use aws_config::BehaviorVersion;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use pi_protocol::Model;
use reqwest::header::HeaderMap;
use tokio::sync::Mutex;
use url::Url;

use super::{Access, Variables};
use crate::Http;
use crate::codec::path_segment;
use crate::http::describe;
use crate::wire::fault::Fault;
use crate::wire::send::set_header;

const MARGIN: Duration = Duration::from_secs(60);
/// Set by `pi auth login` for a user who relies on the default profile or on an instance's role.
pub(super) const USE_CHAIN: &str = "AWS_BEDROCK_USE_CREDENTIAL_CHAIN";
const CHAIN_VARIABLES: [&str; 5] = [
    "AWS_PROFILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    USE_CHAIN,
];

type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(super) fn is_configured(variables: &Variables) -> bool {
    skips_signing(variables)
        || fixed_keys(variables).is_some()
        || CHAIN_VARIABLES.iter().any(|name| variables.get(name).is_some())
}

/// For a proxy that signs requests itself.
fn skips_signing(variables: &Variables) -> bool {
    variables.get("AWS_BEDROCK_SKIP_AUTH").is_some_and(|value| value == "1")
}

fn fixed_keys(variables: &Variables) -> Option<Credentials> {
    let (id, secret) = (variables.get("AWS_ACCESS_KEY_ID")?, variables.get("AWS_SECRET_ACCESS_KEY")?);
    Some(Credentials::new(id, secret, variables.get("AWS_SESSION_TOKEN"), None, "variables"))
}

/// The region of the model's ARN or address, else of the variables, else of the profile.
fn region(model: &Model, access: &Access) -> String {
    let of_arn = model.id.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
    let of_address =
        model.base_url.strip_prefix("https://bedrock-runtime").and_then(|host| host.split('.').nth(1));
    (of_arn.or(of_address).map(String::from))
        .or_else(|| access.variables.get("AWS_REGION"))
        .or_else(|| access.variables.get("AWS_DEFAULT_REGION"))
        .or_else(|| access.aws_region.clone())
        .unwrap_or_else(|| if model.id.starts_with("eu.") { "eu-central-1" } else { "us-east-1" }.into())
}

pub(super) fn endpoint(model: &Model, access: &Access) -> String {
    if let Some(url) = access.variables.get("AWS_ENDPOINT_URL_BEDROCK_RUNTIME") {
        return url.trim_end_matches('/').into();
    }
    let region = path_segment(&region(model, access));
    let domain = match region.split('-').next() {
        Some("cn") => "amazonaws.com.cn",
        Some("eusc") => "amazonaws.eu",
        _ => "amazonaws.com",
    };
    format!("https://bedrock-runtime.{region}.{domain}")
}

/// What the SDK's chain gave: profiles, SSO, container roles and web identity.
#[derive(Default)]
pub(super) struct Chain(Mutex<Option<Found>>);

struct Found {
    profile: Option<String>,
    credentials: Credentials,
    region: Option<String>,
}

impl Chain {
    pub async fn complete(&self, access: &mut Access, model: &Model, http: &Http) -> Result<(), Fault> {
        if skips_signing(&access.variables) {
            return Ok(());
        }
        let credentials = match fixed_keys(&access.variables) {
            Some(keys) if access.variables.stored("AWS_PROFILE").is_none() => keys,
            _ => {
                let profile = access.variables.get("AWS_PROFILE");
                let mut kept = self.0.lock().await;
                let lasts = |found: &Found| {
                    found.credentials.expiry().is_none_or(|end| SystemTime::now() + MARGIN < end)
                };
                let found = match kept.take().filter(|found| found.profile == profile && lasts(found)) {
                    Some(found) => kept.insert(found),
                    None => kept.insert(search(profile, http).await?),
                };
                access.aws_region = found.region.clone();
                found.credentials.clone()
            }
        };
        access.aws = Some(Signer { credentials, region: region(model, access), service: "bedrock" });
        Ok(())
    }
}

async fn search(profile: Option<String>, http: &Http) -> Result<Found, Fault> {
    let connector = SharedHttpConnector::new(Connector(http.clone()));
    let client = http_client_fn(move |_, _| connector.clone());
    let mut of_profile = aws_config::profile::ProfileFileRegionProvider::builder().configure(
        &aws_config::provider_config::ProviderConfig::without_region().with_http_client(client.clone()),
    );
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(client);
    if let Some(name) = &profile {
        (loader, of_profile) = (loader.profile_name(name), of_profile.profile_name(name));
    }
    // The SDK's own search for a region would go on to the instance metadata service.
    let regions = aws_config::meta::region::RegionProviderChain::first_try(
        aws_config::environment::EnvironmentVariableRegionProvider::new(),
    );
    let region = regions.or_else(of_profile.build()).region().await;
    let config =
        loader.region(region.clone().unwrap_or(aws_config::Region::from_static("us-east-1"))).load().await;
    let unavailable = |cause: String| Fault::sign_in(format!("AWS gave no credentials: {cause}"));
    let provider = config.credentials_provider().ok_or_else(|| unavailable("no source is set up".into()))?;
    let credentials = provider.provide_credentials().await.map_err(|error| unavailable(describe(&error)))?;
    Ok(Found { profile, credentials, region: region.map(|region| region.to_string()) })
}

pub(crate) struct Signer {
    credentials: Credentials,
    region: String,
    service: &'static str,
}

impl Signer {
    /// Signs for STS as the machine's own role, for another cloud that trusts it.
    pub(super) async fn of_workload(variables: &Variables, http: &Http) -> Result<Self, Fault> {
        let Found { credentials, region, .. } = search(variables.get("AWS_PROFILE"), http).await?;
        Ok(Self { credentials, region: region.unwrap_or_else(|| "us-east-1".into()), service: "sts" })
    }

    pub(super) fn region(&self) -> &str {
        &self.region
    }

    pub fn sign(&self, url: &Url, headers: &mut HeaderMap, body: &[u8]) -> Result<(), Fault> {
        let listed = headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let signed = self.signature_headers(url, listed, body)?;
        signed.iter().try_for_each(|(name, value)| set_header(headers, name, value))
    }

    /// The headers that a POST with these needs besides.
    pub(super) fn signature_headers<'a>(
        &self,
        url: &'a Url,
        headers: impl Iterator<Item = (&'a str, &'a str)>,
        body: &'a [u8],
    ) -> Result<Vec<(String, String)>, Fault> {
        let failed =
            |error: &dyn std::error::Error| Fault::fatal(format!("Could not sign the request: {error}"));
        let identity = self.credentials.clone().into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(|error| failed(&error))?;
        let request = SignableRequest::new("POST", url.as_str(), headers, SignableBody::Bytes(body));
        let signed = request.and_then(|request| sign(request, &parameters.into()));
        let (instructions, _) = signed.map_err(|error| failed(&error))?.into_parts();
        Ok(instructions.headers().map(|(name, value)| (name.into(), value.into())).collect())
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        [self.credentials.secret_access_key()].into_iter().chain(self.credentials.session_token())
    }
}

/// Lets the SDK's credential sources use our proxy and certificates.
struct Connector(Http);

impl std::fmt::Debug for Connector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Connector")
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let http = self.0.clone();
        HttpConnectorFuture::new(async move { forward(&http, request).await.map_err(ConnectorError::io) })
    }
}

async fn forward(http: &Http, request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let request = request.try_into_http1x()?.map(|body| body.bytes().unwrap_or_default().to_vec());
    let request = reqwest::Request::try_from(request)?;
    let response = http.client(request.url())?.execute(request).await?;
    let (mut head, ()) = http::Response::new(()).into_parts();
    (head.status, head.headers) = (response.status(), response.headers().clone());
    Ok(http::Response::from_parts(head, SdkBody::from(response.bytes().await?)).try_into()?)
}
