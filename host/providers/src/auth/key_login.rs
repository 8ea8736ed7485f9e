//! Asks for an API key, and for whatever else a provider needs beside or in place of one.

use pi_protocol::JsonObject;
use pi_protocol::auth::{LoginMethod, LoginQuestion, LoginUi};
use serde_json::json;

use super::store::Credential;
use super::{Variables, aws};
use crate::Error;
use crate::codec::fields;
use crate::registry::Provider;

/// A way to use a cloud's own credentials: its label, and the variables to ask for.
type Alternative = (&'static str, &'static [&'static str]);

const WITH_KEY: &str = "API key";
const AWS_CHAIN: &str = "The default AWS credentials of this machine";
const AWS: &[Alternative] = &[("AWS profile", &["AWS_PROFILE"]), (AWS_CHAIN, &[])];
const GOOGLE: &[Alternative] = &[
    ("Application Default Credentials", &["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"]),
    (
        "Service account file",
        &["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION", "GOOGLE_APPLICATION_CREDENTIALS"],
    ),
];

pub(crate) async fn ask(provider: &Provider, ui: &dyn LoginUi) -> Result<Credential, Error> {
    let name = provider.name();
    let mut variables = JsonObject::new();
    let (key, wanted) = match choose_alternative(provider, ui).await? {
        Some((label, wanted)) => {
            variables.extend((label == AWS_CHAIN).then(|| (aws::USE_CHAIN.into(), "1".into())));
            (None, wanted.to_vec())
        }
        None => {
            let key = answer(ui, LoginQuestion::Secret { message: format!("API key for {name}") }).await?;
            (Some(key), missing_variables(provider))
        }
    };
    for variable in wanted {
        let value = answer(ui, LoginQuestion::Text { message: format!("{variable} for {name}") }).await?;
        variables.insert(variable.into(), value.into());
    }
    let variables = Some(variables).filter(|variables| !variables.is_empty());
    Ok(Credential::new(LoginMethod::ApiKey, fields(json!({"key": key, "env": variables}))))
}

async fn choose_alternative(provider: &Provider, ui: &dyn LoginUi) -> Result<Option<Alternative>, Error> {
    let alternatives = match provider.id.as_str() {
        "amazon-bedrock" => AWS,
        "google-vertex" => GOOGLE,
        _ => return Ok(None),
    };
    let options = [WITH_KEY]
        .into_iter()
        .chain(alternatives.iter().map(|(label, _)| *label))
        .map(String::from)
        .collect();
    let chosen =
        answer(ui, LoginQuestion::Select { message: format!("Use {} with", provider.name()), options })
            .await?;
    Ok(alternatives.iter().find(|(label, _)| *label == chosen).copied())
}

/// What the provider's address needs and the environment doesn't give.
fn missing_variables(provider: &Provider) -> Vec<&'static str> {
    let is_set = |name: &str| Variables::over_process([].into()).get(name).is_some();
    let mut names = Vec::from_iter(provider.builtin.iter().flat_map(|builtin| builtin.required_variables()));
    names.extend(
        (provider.id == "azure" && !is_set("AZURE_OPENAI_RESOURCE_NAME")).then_some("AZURE_OPENAI_BASE_URL"),
    );
    names.retain(|name| !is_set(name) && provider.layers().all(|layer| layer.base_url.is_none()));
    names
}

async fn answer(ui: &dyn LoginUi, question: LoginQuestion) -> Result<String, Error> {
    match ui.ask(question).await.ok_or(Error::Cancelled)?.trim() {
        "" => Err(Error::Other("Nothing was entered, so nothing was saved.".into())),
        text => Ok(text.to_owned()),
    }
}
