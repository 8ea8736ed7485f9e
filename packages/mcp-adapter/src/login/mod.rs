//! OAuth for a server at a URL: the stored tokens, and their renewal.

mod browser;
mod discovery;

use std::fmt;
use std::path::PathBuf;

use pi_sdk::prelude::*;
use url::Url;

use crate::catalogue::fingerprint;
use crate::definition::{Grant, OAuth};
use crate::files::Listed;
use crate::variables::expand_required;

const REQUEST_LIMIT: Duration = Duration::from_secs(30);
/// A token is renewed this long before it expires.
const MARGIN_MS: u64 = 30_000;
const ROOM_FOR_TOKENS: usize = 32 << 10;

/// The named server refuses requests until the user signs in.
#[derive(Debug)]
pub struct SignInNeeded(pub String);

impl fmt::Display for SignInNeeded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it needs a sign-in. Run /mcp-auth {0}, or pi mcp login {0}", self.0)
    }
}

/// The sign-in of one server name at one URL.
pub struct Login {
    pub server: String,
    pub resource: Url,
    options: OAuth,
    file: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
struct Client {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint: String,
    /// Whether the secret goes in a header rather than in the form.
    uses_basic: bool,
}

#[derive(Serialize, Deserialize)]
struct Tokens {
    client: Client,
    access: String,
    refresh: Option<String>,
    /// Milliseconds since 1970.
    expires: Option<u64>,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u64>,
}

impl Login {
    pub fn of(server: &Listed) -> Result<Self> {
        let address = &server.definition.address;
        let url = address
            .url
            .as_deref()
            .with_context(|| format!("{} is local, and has no sign-in", server.name))?;
        let resource = Url::parse(&expand_required(url)?).context("its `url` is invalid")?;
        let key = fingerprint(&(&server.name, resource.as_str()));
        let file = env::info().data_folder.join(format!("logins/{key}.json"));
        Ok(Self { server: server.name.clone(), resource, options: address.oauth.clone(), file })
    }

    /// Whether it signs in with no user.
    pub fn is_automatic(&self) -> bool {
        self.options.grant_type == Grant::ClientCredentials
    }

    /// The token to send, if there is one.
    pub async fn token(&self) -> Result<Option<String>> {
        let Some(Tokens { access, expires, .. }) = config::read(&self.file)? else { return Ok(None) };
        if expires.is_none_or(|expires| expires > time::now_ms() + MARGIN_MS) {
            return Ok(Some(access));
        }
        Ok(self.renew(Some(&access)).await?.or(Some(access)))
    }

    /// A token other than `stale`, or `None` if that takes a sign-in.
    pub async fn renew(&self, stale: Option<&str>) -> Result<Option<String>> {
        // A refresh token may work only once, and other pi processes share it.
        fs::create_dir_all(self.file.with_file_name(""))?;
        let _lock = fs::lock(&self.file).await?;
        match config::read(&self.file)? {
            Some(Tokens { access, .. }) if Some(&*access) != stale => Ok(Some(access)),
            Some(Tokens { client, refresh: Some(refresh), .. }) => {
                self.check_room()?;
                let form = [("grant_type", "refresh_token"), ("refresh_token", &refresh)];
                let response = self.ask_for_token(&client, &form).await?;
                if matches!(response.status, 400 | 401) {
                    return Ok(None);
                }
                self.store(client, response, Some(refresh)).await.map(Some)
            }
            _ if self.is_automatic() => {
                let authority = self.discover().await?;
                let client = self.configured_client(&authority)?.context("set its `oauth.clientId`")?;
                let mut form = vec![("grant_type", "client_credentials")];
                form.extend(authority.scope.as_deref().map(|scope| ("scope", scope)));
                let response = self.ask_for_token(&client, &form).await?;
                self.store(client, response, None).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// On a full disk, the refresh token would be spent and its successor lost.
    fn check_room(&self) -> Result<()> {
        let trial = self.file.with_extension("room");
        let written = fs::write(&trial, vec![b' '; ROOM_FOR_TOKENS]);
        fs::optional(fs::remove(&trial))?;
        written.context("a renewed token could not be saved")
    }

    /// Deletes the tokens, and says whether there were any.
    pub fn forget(&self) -> Result<bool> {
        fs::optional(fs::remove(self.attempt_file()))?;
        Ok(fs::optional(fs::remove(&self.file))?.is_some())
    }

    async fn ask_for_token(&self, client: &Client, grant: &[(&str, &str)]) -> Result<http::Response> {
        let mut request = http::post(&client.token_endpoint).header("accept", "application/json");
        let mut form = [grant, &[("resource", self.resource.as_str())]].concat();
        match &client.client_secret {
            Some(secret) if client.uses_basic => {
                request = request.header("authorization", basic(&client.client_id, secret));
            }
            secret => {
                form.push(("client_id", &client.client_id));
                form.extend(secret.as_deref().map(|secret| ("client_secret", secret)));
            }
        }
        request.form(&form).manual_redirects().timeout(REQUEST_LIMIT).send().await
    }

    async fn store(
        &self,
        client: Client,
        response: http::Response,
        refresh: Option<String>,
    ) -> Result<String> {
        let issued: Issued = response.success().await.context("no token was issued")?.json().await?;
        let expires =
            issued.expires_in.map(|seconds| time::now_ms().saturating_add(seconds.saturating_mul(1000)));
        let tokens = Tokens {
            client,
            access: issued.access_token,
            refresh: issued.refresh_token.or(refresh),
            expires,
        };
        write_private(&self.file, &tokens)?;
        Ok(tokens.access)
    }
}

fn write_private(path: &std::path::Path, secrets: &impl Serialize) -> Result<()> {
    config::write(path, secrets)?;
    fs::set_mode(path, 0o600)
}

fn basic(id: &str, secret: &str) -> String {
    use base64::prelude::*;
    let encoded = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", encoded(id), encoded(secret))))
}
