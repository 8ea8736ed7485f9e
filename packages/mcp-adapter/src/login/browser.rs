//! The authorization code flow, with PKCE. It can be finished by another pi process than began it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::*;
use pi_sdk::prelude::*;
use sha2::{Digest, Sha256};
use url::Url;

use super::discovery::secure;
use super::{Client, Login, write_private};

/// A sign-in that waits for the browser.
#[derive(Serialize, Deserialize)]
struct Attempt {
    client: Client,
    issuer: String,
    redirect_uri: String,
    verifier: String,
    state: String,
}

impl Login {
    pub(super) fn attempt_file(&self) -> PathBuf {
        self.file.with_extension("attempt.json")
    }

    /// Returns the page for the user, and the listener that the browser comes back to.
    pub async fn begin(&self) -> Result<(String, oauth::Callback)> {
        let authority = self.discover().await?;
        let (callback, redirect_uri) = self.listen()?;
        let client = match self.configured_client(&authority)? {
            Some(client) => client,
            None => self.register(&authority, &redirect_uri).await?,
        };
        let (verifier, state) = (random_text()?, random_text()?);
        let mut page = secure(&authority.authorization_endpoint)?;
        page.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &client.client_id)
            .append_pair("redirect_uri", &redirect_uri)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256")
            .append_pair("state", &state)
            .append_pair("resource", self.resource.as_str())
            .extend_pairs(authority.scope.map(|scope| ("scope", scope)));
        let attempt = Attempt { client, issuer: authority.issuer, redirect_uri, verifier, state };
        write_private(&self.attempt_file(), &attempt)?;
        Ok((page.into(), callback))
    }

    fn listen(&self) -> Result<(oauth::Callback, String)> {
        let Some(configured) = &self.options.redirect_uri else {
            let callback = oauth::Callback::listen(self.options.callback_port, "/callback")?;
            let url = callback.url();
            return Ok((callback, url));
        };
        let mut url = secure(configured)?;
        let callback = oauth::Callback::listen(url.port().or(self.options.callback_port), url.path())?;
        if url.port().is_some() || url.scheme() == "https" {
            return Ok((callback, configured.clone()));
        }
        url.set_port(Url::parse(&callback.url())?.port())
            .map_err(|()| anyhow!("{configured} has no host"))?;
        Ok((callback, url.into()))
    }

    /// Trades the parameters of the browser's redirect for tokens.
    pub async fn finish(&self, redirect: &BTreeMap<String, String>) -> Result<()> {
        let attempt: Attempt = config::read(self.attempt_file())?.context("no sign-in is under way")?;
        ensure!(redirect.get("state") == Some(&attempt.state), "that address is not from this sign-in");
        ensure!(redirect.get("iss").is_none_or(|it| *it == attempt.issuer), "another issuer answered");
        fs::remove(self.attempt_file())?;
        if let Some(error) = redirect.get("error") {
            bail!("the sign-in was refused: {}", redirect.get("error_description").unwrap_or(error));
        }
        let form = [
            ("grant_type", "authorization_code"),
            ("code", redirect.get("code").context("that address has no code")?),
            ("code_verifier", &attempt.verifier),
            ("redirect_uri", &attempt.redirect_uri),
        ];
        let response = self.ask_for_token(&attempt.client, &form).await?;
        self.store(attempt.client, response, None).await.map(drop)
    }
}

fn random_text() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random bytes: {error}"))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
