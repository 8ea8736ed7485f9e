//! Decision and image models, which extensions call. They take one question and give one answer, in pi's shapes.

mod decisions;
mod images;
mod llama;
mod system_one;

use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;
use pi_protocol::{Block, Image, Model, StopReason, Usage};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::auth::{Access, base_url};
use crate::codec::Api;
use crate::wire::fault::Fault;
use crate::wire::frames::{Framing, frames};
use crate::wire::send::{Post, json_headers};
use crate::{Http, Options};
use decisions::Answer;

/// The types of model that don't chat, by pi's names for them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Answers typed questions about a JSON state, with probabilities.
    #[serde(rename = "classifier")]
    Decision,
    /// Makes images.
    #[serde(rename = "image")]
    Image,
}

impl Kind {
    /// The kind with this value of `type`.
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(Value::from(name)).ok()
    }

    pub(crate) fn of(model: &Model) -> Option<Self> {
        Self::named(model.extra.get("type")?.as_str()?)
    }

    pub(crate) fn apis(self) -> &'static [&'static str] {
        match self {
            Self::Decision => &[
                "typesafe-system-one",
                "cloudflare-workers-ai-system-one",
                "openai-decisions",
                "pi-decision",
                "llama-cpp-classify",
            ],
            Self::Image => &["openrouter-images", "openrouter-chat-images", "pi-image"],
        }
    }
}

/// What a decision or image model gave, as pi's `ClassifierResult` or `ImagesResult`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// What it cost. A failed request may have been billed too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    api: String,
    provider: String,
    model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    answers: Option<IndexMap<String, Answer>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Vec<Block>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_id: Option<String>,
    stop_reason: StopReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_message: Option<String>,
    timestamp: i64,
}

impl Outcome {
    /// One with nothing in it yet.
    pub fn new(model: &Model) -> Self {
        let is_image = Kind::of(model) == Some(Kind::Image);
        Self {
            api: model.api.clone(),
            provider: model.provider.clone(),
            model: model.id.clone(),
            answers: (!is_image).then(IndexMap::new),
            output: is_image.then(Vec::new),
            timestamp: pi_protocol::now_ms(),
            ..Self::default()
        }
    }

    /// The same, ended early.
    pub fn stopped(self, stop_reason: StopReason, why: String) -> Self {
        Self { stop_reason, error_message: Some(why), ..self }
    }
}

/// The way to one model.
pub(crate) struct Link<'a> {
    pub model: &'a Model,
    pub access: &'a Access,
    pub http: &'a Http,
    pub options: &'a Options,
}

impl Link<'_> {
    pub async fn run(&self, context: Value, options: Value, outcome: &mut Outcome) -> Result<(), Fault> {
        if Kind::of(self.model) == Some(Kind::Image) {
            let options: Option<_> = given(options, "options")?;
            images::generate(self, given(context, "context")?, options.unwrap_or_default(), outcome).await
        } else {
            decisions::decide(self, given(context, "context")?, &options, outcome).await
        }
    }

    fn url(&self, path: &str) -> Result<String, Fault> {
        // Copilot's chat APIs have no version in their address, and these have.
        let version = if self.model.provider == "github-copilot" { "/v1" } else { "" };
        Ok(format!("{}{version}/{path}", base_url(self.model, self.access)?))
    }

    async fn post<T: DeserializeOwned>(
        &self,
        url: &str,
        more: &[(&str, &str)],
        body: &Value,
    ) -> Result<T, Fault> {
        let url =
            url.parse().map_err(|_| Fault::fatal(format!("{} has no usable baseUrl.", self.model.key())))?;
        let mut headers = Vec::from_iter(more.iter().map(|&(name, value)| (name.into(), value.into())));
        headers.extend(self.access.headers(&self.model.provider, Api::Completions));
        // An image is billed once it is made, even if its answer is lost.
        let retries = if Kind::of(self.model) == Some(Kind::Image) { 0 } else { self.options.max_retries };
        let post =
            Post { url: &url, headers: json_headers(&headers)?, body: body.to_string().into(), retries };
        let response = post.send(self.access, None, self.http, self.options).await?;
        let body = response.bytes_stream().map_err(Fault::from).boxed();
        let document = frames(body, Framing::ServerSentEvents).try_next().await?.unwrap_or_default();
        let answer: Value = pi_protocol::json::from_slice(document.as_bytes()).map_err(unexpected)?;
        if answer["error"].is_object() {
            return Err(Fault::from_event(&answer));
        }
        read(answer)
    }

    fn check_images<'i>(&self, images: impl Iterator<Item = &'i Image>) -> Result<(), Fault> {
        let limit = self.model.extra.get("inputLimits").and_then(|it| it["images"]["maxPerRequest"].as_u64());
        let (count, name) = (images.count() as u64, self.model.key());
        match limit {
            _ if count > 0 && !self.model.sees_images() => {
                Err(Fault::fatal(format!("{name} takes no images.")))
            }
            Some(limit) if count > limit => {
                Err(Fault::fatal(format!("{name} takes at most {limit} images.")))
            }
            _ => Ok(()),
        }
    }

    /// The usage that a gateway reports, at the listed prices if it names no cost.
    fn gateway_usage(&self, usage: Usage) -> Usage {
        if usage.cost.total > 0.0 { usage } else { crate::price(self.model, usage) }
    }
}

fn given<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|error| Fault::fatal(format!("Bad {what}: {error}")))
}

fn read<T: DeserializeOwned>(answer: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(answer).map_err(unexpected)
}

fn unexpected(problem: impl std::fmt::Display) -> Fault {
    Fault::fatal(format!("The provider's answer is not what its API describes: {problem}"))
}
