//! The device flow (RFC 8628): the user enters a code on any device while we ask whether they have.

use std::time::{Duration, Instant};

use pi_protocol::Failure;
use pi_protocol::auth::{LoginNews, LoginUi};
use serde_json::json;
use url::Url;

use super::Dialect;
use super::endpoint::{Answer, Endpoint, web_url};
use super::token::Session;
use crate::Error;
use crate::codec::fields;
use crate::wire::fault::Fault;

const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const USUAL_LIFETIME: Duration = Duration::from_secs(15 * 60);

pub(super) async fn run(session: &mut Session<'_>, ui: &dyn LoginUi) -> Result<Answer, Error> {
    let flow = session.flow;
    let endpoint = session.endpoint(flow.device_url.as_deref().ok_or_else(|| flow.lacks("deviceUrl"))?)?;
    if flow.dialect == Dialect::Codex {
        return Ok(run_codex(session, &endpoint, ui).await?);
    }
    let mut form = fields(json!({"client_id": session.client_id, "scope": flow.scope}));
    form.extend(flow.parameters.iter().map(|(name, value)| (name.clone(), json!(value))));
    let started = Endpoint::send(endpoint.post().form(&form)).await?.accepted()?;
    let page =
        started.required("verification_uri_complete").or_else(|_| started.required("verification_uri"))?;
    let grant = json!({"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": started.required("device_code")?});
    let mut polling = Polling::start(&started, web_url(page)?, ui)?;
    loop {
        polling.wait().await?;
        if let Some(answer) = polling.judge(session.request(grant.clone()).await)? {
            return Ok(answer);
        }
    }
}

/// OpenAI's polling ends in an authorization code and its verifier, not in tokens.
async fn run_codex(
    session: &mut Session<'_>,
    endpoint: &Endpoint,
    ui: &dyn LoginUi,
) -> Result<Answer, Fault> {
    let beside = |path: &str| endpoint.url.join(path).map_err(|error| Fault::fatal(error.to_string()));
    let started =
        Endpoint::send(endpoint.post().json(&json!({"client_id": session.client_id}))).await?.accepted()?;
    let question = json!({"device_auth_id": started.required("device_auth_id")?, "user_code": started.required("user_code")?});
    let poll = session.endpoint(beside("token")?.as_str())?;
    let mut polling = Polling::start(&started, beside("/codex/device")?, ui)?;
    let approved = loop {
        polling.wait().await?;
        let answer = Endpoint::send(poll.post().json(&question)).await;
        let is_pending = answer.as_ref().is_ok_and(|answer| matches!(answer.status.as_u16(), 403 | 404));
        if !is_pending && let Some(answer) = polling.judge(answer)? {
            break answer;
        }
    };
    let grant = json!({
        "grant_type": "authorization_code",
        "code": approved.required("authorization_code")?,
        "code_verifier": approved.required("code_verifier")?,
        "redirect_uri": beside("/deviceauth/callback")?,
    });
    session.request(grant).await
}

struct Polling {
    interval: Duration,
    began: Instant,
    lifetime: Duration,
}

impl Polling {
    fn start(started: &Answer, page: Url, ui: &dyn LoginUi) -> Result<Self, Fault> {
        ui.tell(LoginNews::DeviceCode {
            user_code: started.required("user_code")?.into(),
            verification_uri: page.into(),
        });
        Ok(Self {
            interval: started.seconds("interval").unwrap_or(USUAL_INTERVAL).max(SHORTEST_INTERVAL),
            began: Instant::now(),
            lifetime: started.seconds("expires_in").unwrap_or(USUAL_LIFETIME),
        })
    }

    async fn wait(&self) -> Result<(), Fault> {
        if self.began.elapsed() > self.lifetime {
            return Err(Fault::fatal("The code expired before it was entered. Sign in again."));
        }
        tokio::time::sleep(self.interval).await;
        Ok(())
    }

    /// The answer, once it is the last. A passing network problem doesn't end the wait.
    fn judge(&mut self, answer: Result<Answer, Fault>) -> Result<Option<Answer>, Fault> {
        match answer.as_ref().ok().and_then(Answer::error) {
            Some(error) if error.ends_with("authorization_pending") => return Ok(None),
            Some("slow_down") => {
                self.interval = self.interval.saturating_add(USUAL_INTERVAL);
                return Ok(None);
            }
            _ => {}
        }
        match answer.and_then(Answer::accepted) {
            Err(Fault { failure: Failure::Retry(_), .. }) => Ok(None),
            other => other.map(Some),
        }
    }
}
