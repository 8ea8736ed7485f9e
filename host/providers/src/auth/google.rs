//! Google's Application Default Credentials, for Vertex AI.

use std::path::{Path, PathBuf};
use std::time::Instant;

use google_cloud_auth::credentials::{
    CacheableResource, Credentials, external_account, external_account_authorized_user, impersonated,
    service_account,
};
use parking_lot::Mutex;
use pi_protocol::Failure;
use serde::Deserialize;
use serde_json::Value;

use super::cloud::TOKEN_MARGIN;
use super::oauth::Endpoint;
use super::{Access, Variables};
use crate::Http;
use crate::codec::path_segment;
use crate::http::{describe, install_cryptography};
use crate::wire::fault::Fault;

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

pub(super) fn is_configured(variables: &Variables) -> bool {
    project_url(variables).is_ok() && credentials_file(variables).is_some_and(|file| file.exists())
}

/// The root of the project's models in its location.
pub(crate) fn project_url(variables: &Variables) -> Result<String, Fault> {
    let project = variables.get("GOOGLE_CLOUD_PROJECT").or_else(|| variables.get("GCLOUD_PROJECT"));
    let (project, location) = project.zip(variables.get("GOOGLE_CLOUD_LOCATION")).ok_or_else(|| {
        Fault::sign_in(
            "Vertex AI needs GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION, or GOOGLE_CLOUD_API_KEY.",
        )
    })?;
    let (project, location) = (path_segment(&project), path_segment(&location));
    let host = match location.as_str() {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{location}.rep.googleapis.com"),
        _ => format!("{location}-aiplatform.googleapis.com"),
    };
    Ok(format!("https://{host}/v1/projects/{project}/locations/{location}"))
}

fn credentials_file(variables: &Variables) -> Option<PathBuf> {
    let of_gcloud =
        || Some(std::env::home_dir()?.join(".config/gcloud/application_default_credentials.json"));
    variables.get("GOOGLE_APPLICATION_CREDENTIALS").map(PathBuf::from).or_else(of_gcloud)
}

/// What `gcloud auth application-default login` saves.
#[derive(Deserialize, PartialEq)]
struct User {
    client_id: String,
    client_secret: String,
    refresh_token: String,
    token_uri: Option<String>,
    quota_project_id: Option<String>,
}

/// The credentials of the file that was last used.
#[derive(Default)]
pub(super) struct Application {
    user_token: tokio::sync::Mutex<Option<(User, String, Instant)>>,
    /// Every other kind, which keeps its own token fresh.
    of_library: Mutex<Option<(Value, Credentials)>>,
}

type Headers = Vec<(String, String)>;

impl Application {
    pub async fn complete(&self, access: &mut Access, http: &Http) -> Result<(), Fault> {
        let path = credentials_file(&access.variables).unwrap_or_default();
        let file: Value = pi_files::read_json(&path)
            .map_err(|error| Fault::sign_in(error.to_string()))?
            .unwrap_or_default();
        let headers = if file["type"] == "authorized_user" {
            let user = serde_json::from_value(file).map_err(|error| unusable(&path, &error.to_string()))?;
            self.user_headers(user, &access.variables, http).await?
        } else {
            library_headers(&self.load(&path, file)?).await?
        };
        access.configured_headers.splice(0..0, headers);
        Ok(())
    }

    /// The library takes no HTTP client, so its request would miss our proxy and certificates.
    async fn user_headers(&self, user: User, variables: &Variables, http: &Http) -> Result<Headers, Fault> {
        let billed = variables.get("GOOGLE_CLOUD_QUOTA_PROJECT").or_else(|| user.quota_project_id.clone());
        let mut kept = self.user_token.lock().await;
        let token = match &*kept {
            Some((known, token, until)) if *known == user && Instant::now() + TOKEN_MARGIN < *until => {
                token.clone()
            }
            _ => {
                let (token, until) = user.fetch_token(http).await.map_err(|fault| user.refused(fault))?;
                *kept = Some((user, token.clone(), until));
                token
            }
        };
        let mut headers = vec![("authorization".into(), format!("Bearer {token}"))];
        headers.extend(billed.map(|project| ("x-goog-user-project".into(), project)));
        Ok(headers)
    }

    /// The library's own search reads only the process's variables, and ends at the metadata server.
    fn load(&self, path: &Path, file: Value) -> Result<Credentials, Fault> {
        let mut kept = self.of_library.lock();
        if let Some((_, credentials)) = kept.as_ref().filter(|(known, _)| *known == file) {
            return Ok(credentials.clone());
        }
        install_cryptography();
        let built = match file["type"].as_str() {
            Some("service_account") => service_account::Builder::new(file.clone()).build(),
            Some("impersonated_service_account") => impersonated::Builder::new(file.clone()).build(),
            Some("external_account") => external_account::Builder::new(file.clone()).build(),
            Some("external_account_authorized_user") => {
                external_account_authorized_user::Builder::new(file.clone()).build()
            }
            _ => return Err(unusable(path, "its \"type\" is not one of Google's kinds of credential.")),
        };
        let credentials = built.map_err(|error| unusable(path, &describe(&error)))?;
        *kept = Some((file, credentials.clone()));
        Ok(credentials)
    }
}

impl User {
    async fn fetch_token(&self, http: &Http) -> Result<(String, Instant), Fault> {
        let endpoint = Endpoint::new(http, self.token_uri.as_deref().unwrap_or(TOKEN_URL))?;
        let form = [
            ("grant_type", "refresh_token"),
            ("client_id", self.client_id.as_str()),
            ("client_secret", self.client_secret.as_str()),
            ("refresh_token", self.refresh_token.as_str()),
        ];
        let answer = Endpoint::send(endpoint.post().form(&form)).await?.accepted()?;
        Ok((answer.required("access_token")?.to_owned(), Instant::now() + answer.lifetime()))
    }

    fn refused(&self, fault: Fault) -> Fault {
        let Fault { failure, message } =
            fault.cleaned(&[self.refresh_token.clone(), self.client_secret.clone()]);
        let message = format!("Google did not accept the default credentials: {message}");
        match failure {
            Failure::Retry(_) => Fault { failure, message },
            _ => Fault::sign_in(format!(
                "{message}\nSign in again with `gcloud auth application-default login`."
            )),
        }
    }
}

async fn library_headers(credentials: &Credentials) -> Result<Headers, Fault> {
    let fetched = credentials.headers(http::Extensions::new()).await.map_err(|error| {
        let message = format!("Google did not accept the default credentials: {}", describe(&error));
        if error.is_transient() { Fault::retry(message) } else { Fault::sign_in(message) }
    })?;
    let CacheableResource::New { data: headers, .. } = fetched else { return Ok(Headers::new()) };
    Ok(headers
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
        .collect())
}

fn unusable(path: &Path, problem: &str) -> Fault {
    Fault::sign_in(format!("Could not use {}: {problem}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_host_follows_the_location() {
        let url = |location: &str| {
            let variables =
                [("GCLOUD_PROJECT".into(), "p".into()), ("GOOGLE_CLOUD_LOCATION".into(), location.into())];
            project_url(&Variables::only(variables.into())).unwrap()
        };
        assert_eq!(url("global"), "https://aiplatform.googleapis.com/v1/projects/p/locations/global");
        assert_eq!(
            url("us-east5"),
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5"
        );
    }
}
