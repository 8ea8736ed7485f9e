//! The authorization code flow with PKCE. The code comes back to a port on this machine, or is pasted.

use std::collections::HashMap;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use oauth2::{CsrfToken, PkceCodeChallenge};
use pi_protocol::auth::{LoginNews, LoginQuestion, LoginUi};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::Dialect;
use super::endpoint::{Answer, Endpoint, web_url};
use super::token::Session;
use crate::Error;
use crate::codec::fields;
use crate::wire::fault::Fault;

const MAX_REQUEST_BYTES: u64 = 64 << 10;

/// The query of the address that the browser was sent back to.
type Callback = HashMap<String, String>;

pub(super) async fn run(session: &mut Session<'_>, ui: &dyn LoginUi) -> Result<Answer, Error> {
    let flow = session.flow;
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let state = CsrfToken::new_random().into_secret();
    let mut redirect = flow.redirect_uri.clone().ok_or_else(|| flow.lacks("redirectUri"))?;
    let listener = listen(&mut redirect).await;
    let is_openrouter = flow.dialect == Dialect::Openrouter;
    if is_openrouter {
        // It returns no state, so the secret that identifies our callback goes in the path.
        redirect.set_path(&format!("{}/{state}", redirect.path()));
    }

    let mut query = fields(if is_openrouter {
        json!({"callback_url": redirect})
    } else {
        let nonce = flow
            .scope
            .as_ref()
            .filter(|scope| scope.contains("openid"))
            .map(|_| CsrfToken::new_random().into_secret());
        json!({
            "response_type": "code", "client_id": session.client_id, "redirect_uri": redirect,
            "scope": flow.scope, "resource": flow.resource, "state": state, "nonce": nonce,
        })
    });
    query.extend(fields(json!({"code_challenge": challenge.as_str(), "code_challenge_method": "S256"})));
    let mut url = sign_in_page(session).await?;
    let pairs = query.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
    url.query_pairs_mut().extend_pairs(pairs).extend_pairs(&flow.parameters);
    ui.tell(LoginNews::AuthUrl { url: url.into(), instructions: Some("Sign in with your browser.".into()) });

    let expected = Some(state.as_str()).filter(|_| !is_openrouter);
    let message = "If the browser can't reach this machine, paste its final address or the code".into();
    let mut callback = tokio::select! {
        callback = wait_for_browser(listener, &redirect, expected) => callback,
        pasted = ui.ask(LoginQuestion::Text { message }) => parse_pasted(&pasted.ok_or(Error::Cancelled)?, &state)?,
    };
    if let Some(error) = callback.get("error_description").or(callback.get("error")) {
        return Err(Error::Other(format!("The sign-in was refused: {error}")));
    }
    let code = callback.remove("code").filter(|code| !code.is_empty());
    let code = code.ok_or_else(|| Error::Other("That holds no authorization code.".into()))?;
    if flow.dialect == Dialect::Chatgpt {
        let issued = callback.remove("client_id");
        session.client_id =
            Some(issued.ok_or_else(|| Error::Other("Paste the browser's whole final address.".into()))?);
    }
    let grant = if is_openrouter {
        json!({"code": code, "code_verifier": verifier.secret(), "code_challenge_method": "S256"})
    } else {
        json!({
            "grant_type": "authorization_code", "code": code, "code_verifier": verifier.secret(),
            "redirect_uri": redirect, "state": (flow.dialect == Dialect::Anthropic).then_some(&state),
        })
    };
    Ok(session.request(grant).await?)
}

async fn sign_in_page(session: &Session<'_>) -> Result<Url, Fault> {
    let address = session.flow.authorize_url.as_deref().unwrap_or_default();
    if session.flow.dialect != Dialect::Radius {
        return web_url(address);
    }
    let answer = Endpoint::send(session.endpoint(address)?.get()).await?.accepted()?;
    web_url(answer.required("authorizationEndpoint")?)
}

/// Listens where `redirect` points, filling in its port. If that is elsewhere or taken, pasting still works.
async fn listen(redirect: &mut Url) -> Option<TcpListener> {
    let port = redirect.port().filter(|_| redirect.scheme() == "http")?;
    let host = std::env::var("PI_OAUTH_CALLBACK_HOST").unwrap_or("127.0.0.1".into());
    let listener = TcpListener::bind((host, port)).await.ok()?;
    redirect.set_port(Some(listener.local_addr().ok()?.port())).ok()?;
    Some(listener)
}

async fn wait_for_browser(listener: Option<TcpListener>, redirect: &Url, state: Option<&str>) -> Callback {
    let Some(listener) = listener else { return std::future::pending().await };
    // Browsers open connections that they never use, so none may hold up another.
    let mut visits = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => visits.extend(accepted.ok().map(|(socket, _)| visit(socket, redirect, state))),
            Some(outcome) = visits.next() => {
                if let Some(callback) = outcome {
                    return callback;
                }
            }
        }
    }
}

/// Answers one request, and returns its query if it is our callback.
async fn visit(mut socket: TcpStream, redirect: &Url, state: Option<&str>) -> Option<Callback> {
    let mut lines = BufReader::new((&mut socket).take(MAX_REQUEST_BYTES)).lines();
    let request_line = lines.next_line().await.ok()??;
    // Closing with headers unread would reset the connection before the page is shown.
    while lines.next_line().await.ok()?.is_some_and(|line| !line.is_empty()) {}
    let url = redirect.join(request_line.split(' ').nth(1)?).ok()?;
    let query: Callback = url.query_pairs().into_owned().collect();
    let is_ours = url.path() == redirect.path()
        && state.is_none_or(|state| query.get("state").is_some_and(|given| given == state));
    let (status, page) = if is_ours {
        ("200 OK", "pi has the answer. You can close this page and return to the terminal.")
    } else {
        ("400 Bad Request", "This is not the sign-in that pi is waiting for.")
    };
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
        page.len()
    );
    // The code is good even if the browser has gone.
    let _ = socket.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
    is_ours.then_some(query)
}

/// Reads a whole address, its query, `CODE#STATE` or a bare code.
fn parse_pasted(pasted: &str, state: &str) -> Result<Callback, Error> {
    let (text, fragment) =
        pasted.trim().split_once('#').map_or((pasted.trim(), None), |(text, rest)| (text, Some(rest)));
    let callback: Callback = if text.contains("code=") || text.contains("error=") {
        let query = text.split_once('?').map_or(text, |(_, query)| query);
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
    } else {
        [("code", Some(text)), ("state", fragment)]
            .into_iter()
            .filter_map(|(key, value)| Some((key.into(), value?.into())))
            .collect()
    };
    if callback.get("state").is_some_and(|given| given != state) {
        return Err(Error::Other(
            "That belongs to another sign-in. Start again, and use the newest page.".into(),
        ));
    }
    Ok(callback)
}
