//! Where an external account finds its platform's proof of identity, as Google's AIP-4117 describes.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::account::External;
use crate::Http;
use crate::auth::{Variables, aws};
use crate::codec::path_segment;
use crate::wire::fault::Fault;
use crate::wire::send::{refusal, short_body};

const TIMEOUT: Duration = Duration::from_secs(30);
const ALLOW_PROGRAMS: &str = "GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES";

/// AWS comes first, since its entry has a `url` too.
#[derive(Deserialize)]
#[serde(untagged, expecting = "its credential_source must name a file, a url, an executable or AWS")]
pub(super) enum Source {
    Aws {
        regional_cred_verification_url: String,
    },
    File {
        file: PathBuf,
        #[serde(default)]
        format: Format,
    },
    Url {
        url: Url,
        #[serde(default)]
        headers: IndexMap<String, String>,
        #[serde(default)]
        format: Format,
    },
    Program {
        executable: Program,
    },
}

#[derive(Default, Deserialize)]
pub(super) struct Format {
    /// Set where the token is a field of a JSON object.
    subject_token_field_name: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Program {
    command: String,
    timeout_millis: Option<u64>,
    /// Where the program keeps its last answer.
    output_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Printed {
    #[serde(alias = "saml_response")]
    id_token: Option<String>,
    expiration_time: Option<i64>,
    message: Option<String>,
}

impl Source {
    pub async fn token(
        &self,
        account: &External,
        variables: &Variables,
        http: &Http,
    ) -> Result<String, Fault> {
        match self {
            Self::Aws { regional_cred_verification_url: url } => {
                caller_identity(url, &account.audience, variables, http).await
            }
            Self::File { file, format } => format.token_in(
                &std::fs::read(file)
                    .map_err(|error| Fault::fatal(format!("Could not read {}: {error}", file.display())))?,
            ),
            Self::Url { url, headers, format } => {
                let request = http.client(url)?.get(url.clone()).timeout(TIMEOUT);
                let request =
                    headers.iter().fold(request, |request, (name, value)| request.header(name, value));
                let mut response = request.send().await?;
                if !response.status().is_success() {
                    return Err(refusal(response).await.cleaned(&Vec::from_iter(headers.values().cloned())));
                }
                format.token_in(&short_body(&mut response).await)
            }
            Self::Program { executable } => executable.token(account, variables).await,
        }
    }
}

impl Format {
    fn token_in(&self, content: &[u8]) -> Result<String, Fault> {
        let token = match &self.subject_token_field_name {
            Some(name) => serde_json::from_slice::<Value>(content)
                .ok()
                .and_then(|object| Some(object.get(name)?.as_str()?.to_owned())),
            None => Some(String::from_utf8_lossy(content).trim().to_owned()),
        };
        token
            .filter(|token| !token.is_empty())
            .ok_or_else(|| Fault::fatal("Its credential_source has no token."))
    }
}

impl Program {
    async fn token(&self, account: &External, variables: &Variables) -> Result<String, Fault> {
        if variables.get(ALLOW_PROGRAMS).as_deref() != Some("1") {
            return Err(Fault::fatal(format!("Its program runs only with {ALLOW_PROGRAMS}=1.")));
        }
        if let Some(token) = self.kept_token() {
            return Ok(token);
        }
        let mut words = self.command.split_whitespace();
        let mut command = tokio::process::Command::new(words.next().unwrap_or_default());
        command.args(words).stdin(Stdio::null()).kill_on_drop(true);
        command.env("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", &account.audience);
        command.env("GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE", &account.subject_token_type);
        command.env("GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE", "0");
        command.envs(self.output_file.as_ref().map(|file| ("GOOGLE_EXTERNAL_ACCOUNT_OUTPUT_FILE", file)));

        let failed = |why: &str| Fault::fatal(format!("Its program gave no token: {why}"));
        let limit = self.timeout_millis.map_or(TIMEOUT, Duration::from_millis);
        let output =
            tokio::time::timeout(limit, command.output()).await.map_err(|_| failed("it took too long"))?;
        let output = output.map_err(|error| failed(&error.to_string()))?;
        match serde_json::from_slice(&output.stdout) {
            Ok(Printed { id_token: Some(token), .. }) if output.status.success() => Ok(token),
            Ok(Printed { message: Some(message), .. }) => Err(failed(&message)),
            _ => Err(failed(&output.status.to_string())),
        }
    }

    fn kept_token(&self) -> Option<String> {
        let kept: Printed = pi_files::read_json(self.output_file.as_ref()?).ok()??;
        kept.id_token.filter(|_| kept.expiration_time > Some(pi_protocol::now_ms() / 1000))
    }
}

/// A signed request for AWS to name its caller, which Google sends on.
async fn caller_identity(
    url: &str,
    audience: &str,
    variables: &Variables,
    http: &Http,
) -> Result<String, Fault> {
    let signer = aws::Signer::of_workload(variables, http).await?;
    let url = Url::parse(&url.replace("{region}", signer.region()))
        .map_err(|error| Fault::fatal(format!("Its regional_cred_verification_url is no URL: {error}")))?;
    let named = [("host", url.host_str().unwrap_or_default()), ("x-goog-cloud-target-resource", audience)];
    let signature = signer.signature_headers(&url, named.into_iter(), &[])?;
    let signature = signature.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let headers = named.into_iter().chain(signature).map(|(key, value)| json!({"key": key, "value": value}));
    Ok(path_segment(&json!({"url": url, "method": "POST", "headers": Value::from_iter(headers)}).to_string()))
}
