//! The models that a login may use, and the profile that requests name.

use std::path::PathBuf;

use pi_sdk::model::Model;
use pi_sdk::prelude::*;
use pi_sdk::provider::Credential;
use serde::de::DeserializeOwned;
use serde_json::Map;

use crate::service::{PROVIDER, Service, USUAL_REGION};
use crate::tokens;

const CACHE_MS: u64 = 60 * 60 * 1000;
const USUAL_INPUT_TOKENS: u64 = 200_000;
const USUAL_OUTPUT_TOKENS: u64 = 8192;

/// What a request needs to know of a model. It travels in the model's `compat`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Traits {
    pub kiro_model_id: Option<String>,
    /// The request field that holds `effort`.
    pub kiro_effort_field: Option<String>,
    pub kiro_efforts: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Listed {
    model_id: String,
    model_name: Option<String>,
    token_limits: Limits,
    supported_input_types: Option<Vec<String>>,
    additional_model_request_fields_schema: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limits {
    max_input_tokens: Option<u64>,
    max_output_tokens: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    profiles: Vec<Profile>,
    models: Vec<Listed>,
}

#[derive(Deserialize)]
struct Profile {
    arn: String,
}

/// Whom requests are for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub region: String,
    pub profile_arn: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Cache {
    /// As the login gives it, which may be without a profile.
    login: Account,
    account: Account,
    fetched: u64,
    models: Vec<Model>,
}

impl From<Listed> for Model {
    fn from(listed: Listed) -> Self {
        let schema = &listed.additional_model_request_fields_schema["properties"];
        let effort_in = |field: &str| &schema[field]["properties"]["effort"];
        let field = ["reasoning", "output_config"].into_iter().find(|field| effort_in(field).is_object());
        let efforts =
            field.and_then(|it| Vec::<String>::deserialize(&effort_in(it)["enum"]).ok()).unwrap_or_default();
        let highest = efforts.iter().filter(|it| ["xhigh", "max"].contains(&it.as_str()));
        let levels: Value = highest.map(|level| (level.clone(), level.clone())).collect();
        let sees_images = match &listed.supported_input_types {
            Some(kinds) => kinds.iter().any(|kind| kind.eq_ignore_ascii_case("image")),
            None => listed.model_id.starts_with("claude") || listed.model_id == "auto",
        };
        let traits = Traits {
            kiro_model_id: Some(listed.model_id.clone()),
            kiro_effort_field: field.map(Into::into),
            kiro_efforts: efforts,
        };
        Self {
            id: listed.model_id.replace('.', "-"),
            name: listed.model_name.unwrap_or(listed.model_id),
            reasoning: field.is_some(),
            input: std::iter::once("text").chain(sees_images.then_some("image")).map(Into::into).collect(),
            context_window: listed.token_limits.max_input_tokens.unwrap_or(USUAL_INPUT_TOKENS),
            max_tokens: listed.token_limits.max_output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS),
            compat: Map::deserialize(json!(traits)).unwrap_or_default(),
            rest: Map::from_iter([("thinkingLevelMap".to_owned(), levels)]),
            ..Self::default()
        }
    }
}

/// Enough to choose from until the service has been asked.
pub fn before_sign_in() -> Vec<Model> {
    ["auto", "claude-sonnet-4.5"].map(|id| Listed { model_id: id.into(), ..Listed::default() }.into()).into()
}

fn cache_file() -> PathBuf {
    env::info().data_folder.join("models.json")
}

fn signed_in() -> Option<Account> {
    let login = model::logins().into_iter().find(|login| login.provider == PROVIDER)?;
    let profile_arn = login.rest.get("profileArn").and_then(Value::as_str).map(Into::into);
    Some(Account { region: login.region.unwrap_or(USUAL_REGION.into()), profile_arn })
}

pub async fn list() -> Result<Vec<Model>> {
    match signed_in() {
        Some(login) => Ok(cached(login).await?.models),
        None => Ok(before_sign_in()),
    }
}

pub async fn account() -> Result<Account> {
    match signed_in().context("You are not signed in to Kiro. Run /login kiro.")? {
        login if login.profile_arn.is_some() => Ok(login),
        login => Ok(cached(login).await?.account),
    }
}

/// Lists the models of a login that pi has not stored yet, and adds its profile to it.
pub async fn of_new_login(credential: &mut Credential) -> Result<Vec<Model>> {
    fs::optional(fs::remove(cache_file()))?;
    let profile_arn = credential.rest.get("profileArn").and_then(Value::as_str).map(Into::into);
    let (login, bearer) = (
        Account { region: tokens::region(credential).into(), profile_arn },
        format!("Bearer {}", credential.access),
    );
    let found = fetch(login, async |request| request.header("authorization", &bearer).send().await).await?;
    credential.rest.extend(found.account.profile_arn.map(|arn| ("profileArn".to_owned(), arn.into())));
    Ok(found.models)
}

async fn cached(login: Account) -> Result<Cache> {
    let known = config::read::<Cache>(cache_file()).ok().flatten();
    if let Some(cache) =
        known.filter(|it| it.login == login && time::now_ms().abs_diff(it.fetched) < CACHE_MS)
    {
        return Ok(cache);
    }
    let cache = fetch(login, tokens::send).await.context("Kiro did not list its models")?;
    config::write(cache_file(), &cache)?;
    Ok(cache)
}

async fn fetch(login: Account, send: impl AsyncFn(http::Request) -> Result<http::Response>) -> Result<Cache> {
    let mut account = login.clone();
    if account.profile_arn.is_none() {
        let request = Service::Management.request("POST", &login.region, "List-Available-Profiles")?;
        let answer: Answer = read(send(request.json(&json!({}))).await?).await?;
        account.profile_arn = answer.profiles.into_iter().next().map(|profile| profile.arn);
    }
    let request = Service::Management
        .request("GET", &login.region, "List-Available-Models")?
        .query("origin", "KIRO_CLI");
    let request = account.profile_arn.iter().fold(request, |request, arn| request.query("profileArn", arn));
    let answer: Answer = read(send(request).await?).await?;
    Ok(Cache {
        login,
        account,
        fetched: time::now_ms(),
        models: answer.models.into_iter().map(Into::into).collect(),
    })
}

async fn read<T: DeserializeOwned>(response: http::Response) -> Result<T> {
    response.success().await?.json().await
}
