//! One request to a model, and what its failures mean.

use pi_sdk::Error;
use pi_sdk::model::Request;
use pi_sdk::prelude::*;
use pi_sdk::provider::ReplyWriter;

use crate::frames::Frames;
use crate::reply::Decoder;
use crate::service::Service;
use crate::{models, request, tokens};

const FIRST_TOKEN_LIMIT: Duration = Duration::from_secs(90);
const IDLE_LIMIT: Duration = Duration::from_secs(300);
const CAPACITY_WAIT_SECONDS: [u64; 3] = [5, 10, 20];
const NO_CAPACITY: &str = "INSUFFICIENT_MODEL_CAPACITY";
const KEPT_ERROR_BYTES: usize = 2000;

pub async fn generate(request: Request, reply: &mut ReplyWriter) -> Result<()> {
    let account = models::account().await?;
    let ask = Service::Runtime
        .request("POST", &account.region, "generateAssistantResponse")?
        .header("accept", "application/vnd.amazon.eventstream")
        .json(&request::body(&request, account.profile_arn.as_deref())?)
        .timeout(IDLE_LIMIT);
    let (response, mut chunk) = open(ask).await?;
    let (mut frames, mut decoder) = (Frames::default(), Decoder::default());
    while let Some(bytes) = chunk {
        frames.push(&bytes);
        while let Some(frame) = frames.take()? {
            decoder.take(frame, reply)?;
        }
        chunk = response.chunk().await.map_err(interrupted)?;
    }
    decoder.finish(request.model.map_or(0, |model| model.context_window), reply);
    if frames.is_midway() || reply.message().content.is_empty() {
        return Err(interrupted(anyhow!("the reply ended early")));
    }
    Ok(())
}

/// Returns the response with its first bytes, waiting out a lack of capacity.
async fn open(ask: http::Request) -> Result<(http::Response, Option<Vec<u8>>)> {
    let mut waits = CAPACITY_WAIT_SECONDS.into_iter();
    loop {
        let attempt = async {
            let response = tokens::send(ask.clone()).await?;
            let start = if response.is_success() {
                response.chunk().await?
            } else {
                Some(response.first_bytes(KEPT_ERROR_BYTES).await?)
            };
            Ok::<_, Error>((response, start))
        };
        let (response, start) = time::timeout(FIRST_TOKEN_LIMIT, attempt).await.map_err(interrupted)??;
        if response.is_success() {
            return Ok((response, start));
        }
        let body = String::from_utf8_lossy(&start.unwrap_or_default()).into_owned();
        match waits.next().filter(|_| body.contains(NO_CAPACITY)) {
            Some(seconds) => time::sleep(Duration::from_secs(seconds)).await,
            None => return Err(failure(Some(response.status), &body)),
        }
    }
}

/// The leading status has pi try again.
fn interrupted(cause: Error) -> Error {
    anyhow!("502 Kiro stopped answering: {cause:#}")
}

/// pi decides whether to retry or to compact by a leading status, or else by the wording.
pub fn failure(status: Option<u16>, detail: &str) -> Error {
    match status {
        _ if detail.contains("MONTHLY_REQUEST_COUNT") => anyhow!("This month's Kiro allowance is spent."),
        _ if detail.contains(NO_CAPACITY) => {
            anyhow!("Kiro has no capacity for this model now. Pick another, or try later.")
        }
        _ if status == Some(413) || detail.contains("CONTENT_LENGTH_EXCEEDS_THRESHOLD") => {
            anyhow!("The conversation exceeds the context window of this Kiro model.")
        }
        Some(status @ (401 | 403)) => anyhow!("{status} Kiro refused the login. Run /login kiro. {detail}"),
        Some(status) => anyhow!("{status} from Kiro: {detail}"),
        None => anyhow!("Kiro failed: {detail}"),
    }
}
