//! Account sign-in. A flow is data: `flows.json` has the built-in ones, and the user's `sign-in.json` changes
//! them or adds more.
//!
//! No vendor's client id is built in, since using one would be posing as that vendor's own program.

mod browser;
mod device;
mod dpop;
mod endpoint;
mod token;

use std::path::PathBuf;

use indexmap::IndexMap;
use pi_files::Access;
use pi_protocol::JsonObject;
use pi_protocol::auth::{LoginQuestion, LoginUi};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

pub(super) use endpoint::Endpoint;

use crate::registry::Provider;
use crate::wire::fault::Fault;
use crate::{Error, Http};

const FORMAT_VERSION: u32 = 1;
/// The field of a credential that names the Radius gateway which issued it.
pub(super) const ISSUER: &str = "gateway";
const IN_BROWSER: &str = "A browser";
const WITH_CODE: &str = "A code to enter on another device";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Flow {
    #[serde(default)]
    dialect: Dialect,
    client_id: Option<String>,
    client_secret: Option<String>,
    /// For the browser flow.
    authorize_url: Option<String>,
    /// Port 0 stands for any free one.
    redirect_uri: Option<Url>,
    /// For the device flow.
    device_url: Option<String>,
    token_url: String,
    /// Where the account's token is traded for the one that the API takes.
    exchange_url: Option<String>,
    scope: Option<String>,
    /// The scope without which the token is of no use.
    required_scope: Option<String>,
    resource: Option<String>,
    /// More parameters for the first request.
    #[serde(default)]
    parameters: IndexMap<String, String>,
    /// Whether the refresh token is bound to a key of ours (RFC 9449).
    #[serde(default)]
    dpop: bool,
    /// The provider's id and the user's file, for messages.
    #[serde(skip)]
    origin: (String, PathBuf),
}

/// How a server departs from the RFCs.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Dialect {
    #[default]
    Standard,
    /// JSON bodies, with the state in the exchange.
    Anthropic,
    /// The callback brings a client id, issued to this installation.
    Chatgpt,
    /// A device flow of its own.
    Codex,
    /// GitHub's token is traded for Copilot's.
    Copilot,
    /// The account's token is traded for a key that lasts a day.
    Meta,
    /// No client id, and a lasting key in place of tokens.
    Openrouter,
    /// `authorizeUrl` answers with the address of the sign-in page.
    Radius,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UserFile {
    version: u32,
    providers: IndexMap<String, JsonObject>,
}

pub(crate) struct Flows {
    path: PathBuf,
}

impl Flows {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    /// The providers that have a flow. A broken user file is reported when one is used.
    pub fn providers(&self) -> Vec<String> {
        built_in().into_keys().chain(self.user_flows().unwrap_or_default().into_keys()).collect()
    }

    pub fn get(&self, provider: &Provider) -> Result<Flow, Error> {
        let (gateway, provider) = (provider.gateway(), provider.id.as_str());
        let usual = built_in().shift_remove(if gateway.is_some() { "radius" } else { provider });
        let layers = [usual, self.user_flows()?.shift_remove(provider)];
        let mut fields: JsonObject = layers.into_iter().flatten().flatten().collect();
        for value in fields.values_mut() {
            if let (Value::String(text), Some(gateway)) = (value, gateway) {
                *text = text.replace("{gateway}", &origin(gateway));
            }
        }
        if fields.is_empty() {
            return Err(Error::Other(format!("{provider} has no account sign-in. Use an API key.")));
        }
        let flow: Flow = serde_path_to_error::deserialize(Value::Object(fields))
            .map_err(|error| pi_files::Error::invalid(&self.path, format!("in \"{provider}\", {error}")))?;
        Ok(Flow { origin: (provider.into(), self.path.clone()), ..flow })
    }

    /// Runs the provider's flow, and returns the fields to store.
    pub async fn sign_in(
        &self,
        provider: &Provider,
        http: &Http,
        ui: &dyn LoginUi,
    ) -> Result<JsonObject, Error> {
        let mut flow = self.get(provider)?;
        flow.client_id()?;
        if flow.dialect == Dialect::Chatgpt {
            flow.parameters
                .insert("ext_agent_host_id".into(), format!("urn:uuid:{}", self.installation_id()?));
        }
        let domain = if flow.token_url.contains("{domain}") { ask_domain(ui).await? } else { None };
        let in_browser = match (&flow.authorize_url, &flow.device_url) {
            (Some(_), Some(_)) => {
                let options = vec![IN_BROWSER.into(), WITH_CODE.into()];
                let question = LoginQuestion::Select { message: "Sign in with".into(), options };
                ui.ask(question).await.ok_or(Error::Cancelled)? == IN_BROWSER
            }
            (authorize_url, _) => authorize_url.is_some(),
        };
        let mut session = token::Session::new(&flow, http, domain)?;
        let answer = if in_browser {
            browser::run(&mut session, ui).await?
        } else {
            device::run(&mut session, ui).await?
        };
        let mut credential = session.first_credential(answer).await?;
        credential.extend(provider.gateway().map(|gateway| (ISSUER.into(), origin(gateway).into())));
        Ok(credential)
    }

    fn user_flows(&self) -> Result<IndexMap<String, JsonObject>, Error> {
        let file: UserFile = pi_files::read_json(&self.path)?.unwrap_or_default();
        if file.version > FORMAT_VERSION {
            return Err(pi_files::Error::invalid(&self.path, "a newer release wrote it; update pi").into());
        }
        Ok(file.providers)
    }

    /// A random id by which ChatGPT tells this installation's sign-in from the user's others.
    fn installation_id(&self) -> Result<String, Error> {
        Ok(pi_files::update_json(&self.path, Access::Private, |file| {
            file.entry("version").or_insert(FORMAT_VERSION.into());
            let id = file.entry("installationId").or_insert_with(|| uuid::Uuid::new_v4().to_string().into());
            id.as_str().unwrap_or_default().to_owned()
        })?)
    }
}

impl Flow {
    pub fn client_id(&self) -> Result<Option<&str>, Fault> {
        let (provider, path) = &self.origin;
        if self.client_id.is_none() && self.dialect != Dialect::Openrouter {
            return Err(Fault::sign_in(format!(
                "{provider} admits only clients that are registered with it, and pi-wasm does not pose as another. \
                 Put the id of yours in {} as {{\"providers\": {{\"{provider}\": {{\"clientId\": \"…\"}}}}}}, or use an API key.",
                path.display()
            )));
        }
        Ok(self.client_id.as_deref())
    }

    fn lacks(&self, field: &str) -> Fault {
        Fault::fatal(format!(
            "{}: the sign-in of \"{}\" needs \"{field}\".",
            self.origin.1.display(),
            self.origin.0
        ))
    }
}

/// Tries to show a sign-in page. Anything but a web address is ignored.
pub fn open_in_browser(url: &str) {
    if let Ok(url) = endpoint::web_url(url) {
        // The address is always printed too, so a machine without a browser needs no error.
        let _ = open::that_detached(url.as_str());
    }
}

pub(super) fn origin(address: &str) -> String {
    Url::parse(address).map_or_else(|_| address.into(), |url| url.origin().ascii_serialization())
}

fn built_in() -> IndexMap<String, JsonObject> {
    serde_json::from_str(include_str!("flows.json")).expect("a test reads every built-in flow")
}

async fn ask_domain(ui: &dyn LoginUi) -> Result<Option<String>, Error> {
    let question =
        LoginQuestion::Text { message: "GitHub Enterprise domain (leave empty for github.com)".into() };
    let typed = ui.ask(question).await.ok_or(Error::Cancelled)?;
    let Some(typed) = Some(typed.trim().trim_start_matches("https://")).filter(|typed| !typed.is_empty())
    else {
        return Ok(None);
    };
    let domain = Url::parse(&format!("https://{typed}")).ok().and_then(|url| url.domain().map(String::from));
    domain
        .map(Some)
        .ok_or_else(|| Error::Other(format!("\"{typed}\" is not a domain such as company.ghe.com.")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue::BUILTINS;

    #[test]
    fn every_built_in_flow_is_whole_and_belongs_to_a_provider() {
        let folder = tempfile::tempdir().unwrap();
        let flows = Flows::new(folder.path().join("sign-in.json"));
        for provider in flows.providers() {
            let flow = flows.get(&Provider::new(&provider, None, None, None).unwrap()).unwrap();
            assert!(
                flow.device_url.is_some() || (flow.authorize_url.is_some() && flow.redirect_uri.is_some())
            );
            assert!(BUILTINS.iter().any(|builtin| builtin.id == provider), "{provider}");
        }
    }
}
