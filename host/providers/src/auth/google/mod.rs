//! Google's Application Default Credentials, for Vertex AI.

mod account;
mod subject;

use std::path::PathBuf;
use std::time::Instant;

use pi_protocol::Failure;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;

use super::cloud::TOKEN_MARGIN;
use super::{Access, Variables};
use crate::Http;
use crate::codec::path_segment;
use crate::wire::fault::Fault;
use account::{Account, Token};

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

/// The file that was last used, and its token.
#[derive(Default)]
pub(super) struct Application(Mutex<Option<(Value, Token)>>);

impl Application {
    pub async fn complete(&self, access: &mut Access, http: &Http) -> Result<(), Fault> {
        let path = credentials_file(&access.variables).unwrap_or_default();
        let file: Value = pi_files::read_json(&path)
            .map_err(|error| Fault::sign_in(error.to_string()))?
            .unwrap_or_default();
        let billed = access.variables.get("GOOGLE_CLOUD_QUOTA_PROJECT");
        let billed = billed.or_else(|| file["quota_project_id"].as_str().map(Into::into));
        let token = self.token(file, &access.variables, http).await.map_err(|Fault { failure, message }| {
            let message = format!("The Google credentials in {} gave no token: {message}", path.display());
            match failure {
                Failure::Retry(_) => Fault { failure, message },
                _ => Fault::sign_in(format!(
                    "{message}\nCheck the file, or sign in again with `gcloud auth application-default login`."
                )),
            }
        })?;
        let headers = [("authorization".into(), format!("Bearer {token}"))].into_iter();
        let headers = headers.chain(billed.map(|project| ("x-goog-user-project".into(), project)));
        access.configured_headers.splice(0..0, headers);
        Ok(())
    }

    async fn token(&self, file: Value, variables: &Variables, http: &Http) -> Result<String, Fault> {
        let mut kept = self.0.lock().await;
        let lasts = |token: &Token| Instant::now() + TOKEN_MARGIN < token.until;
        if let Some((_, token)) = kept.as_ref().filter(|(known, token)| *known == file && lasts(token)) {
            return Ok(token.value.clone());
        }
        let account = Account::deserialize(&file).map_err(|error| Fault::fatal(error.to_string()))?;
        let token = account.token(variables, http).await?;
        Ok(kept.insert((file, token)).1.value.clone())
    }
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
