//! Google's Application Default Credentials, for Vertex AI.

use std::path::{Path, PathBuf};

use google_cloud_auth::credentials::{
    CacheableResource, Credentials, external_account, external_account_authorized_user, impersonated,
    service_account, user_account,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Access, Variables};
use crate::codec::path_segment;
use crate::http::{describe, install_cryptography};
use crate::wire::fault::Fault;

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

/// The credentials of one file, which keep their own token fresh.
#[derive(Default)]
pub(super) struct Application(Mutex<Option<(Value, Credentials)>>);

impl Application {
    pub async fn complete(&self, access: &mut Access) -> Result<(), Fault> {
        let credentials = self.load(&credentials_file(&access.variables).unwrap_or_default())?;
        let fetched = credentials.headers(http::Extensions::new()).await.map_err(|error| {
            let message = format!("Google did not accept the default credentials: {}", describe(&error));
            if error.is_transient() { Fault::retry(message) } else { Fault::sign_in(message) }
        })?;
        if let CacheableResource::New { data: headers, .. } = fetched {
            let headers = headers
                .iter()
                .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
            access.configured_headers.splice(0..0, headers);
        }
        Ok(())
    }

    /// The library's own search reads only the process's variables, and ends at the metadata server.
    fn load(&self, path: &Path) -> Result<Credentials, Fault> {
        let unusable =
            |problem: String| Fault::sign_in(format!("Could not use {}: {problem}", path.display()));
        let file: Value =
            pi_files::read_json(path).map_err(|error| Fault::sign_in(error.to_string()))?.unwrap_or_default();
        let mut kept = self.0.lock();
        if let Some((_, credentials)) = kept.as_ref().filter(|(known, _)| *known == file) {
            return Ok(credentials.clone());
        }
        install_cryptography();
        let built = match file["type"].as_str() {
            Some("authorized_user") => user_account::Builder::new(file.clone()).build(),
            Some("service_account") => service_account::Builder::new(file.clone()).build(),
            Some("impersonated_service_account") => impersonated::Builder::new(file.clone()).build(),
            Some("external_account") => external_account::Builder::new(file.clone()).build(),
            Some("external_account_authorized_user") => {
                external_account_authorized_user::Builder::new(file.clone()).build()
            }
            _ => return Err(unusable("its \"type\" is not one of Google's kinds of credential.".into())),
        };
        let credentials = built.map_err(|error| unusable(describe(&error)))?;
        *kept = Some((file, credentials.clone()));
        Ok(credentials)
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
