//! Questions and answers of decision models, and the two APIs that need little conversion.

use indexmap::IndexMap;
use pi_protocol::{Image, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Link, Outcome, llama, read, system_one, unexpected};
use crate::codec::{data_url, sparse};
use crate::pricing::Charge;
use crate::wire::fault::Fault;

#[derive(Deserialize)]
pub(super) struct Context {
    pub state: Value,
    #[serde(default)]
    pub images: Vec<Image>,
    pub questions: IndexMap<String, Question>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Question {
    /// Each label, with what it means.
    Choice { instructions: String, criteria: IndexMap<String, Option<String>> },
    /// The levels, lowest first.
    Score { instructions: String, criteria: Vec<String> },
    /// What `true` and `false` mean.
    Bool {
        instructions: String,
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        criteria: IndexMap<String, String>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Answer {
    Choice {
        choice: String,
        probabilities: IndexMap<String, f64>,
        confidence: f64,
    },
    Score {
        score: f64,
        confidence: f64,
    },
    #[serde(alias = "noul", alias = "predicate")]
    Bool {
        #[serde(alias = "noul")]
        probability: f64,
    },
}

/// A service's answers by question id, not yet checked.
pub(super) type Answers = IndexMap<String, Value>;

/// Usage as OpenAI and System One report it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    input_tokens_details: Value,
    #[serde(flatten)]
    charge: Charge,
}

pub(super) async fn decide(
    link: &Link<'_>,
    context: Context,
    options: &Value,
    outcome: &mut Outcome,
) -> Result<(), Fault> {
    link.check_images(context.images.iter())?;
    let mut answers = match link.model.api.as_str() {
        "openai-decisions" => ask_openai(link, &context, outcome).await?,
        "pi-decision" => ask_gateway(link, &context, outcome).await?,
        "llama-cpp-classify" => llama::ask(link, &context, options["temperature"].as_f64()).await?,
        _ => system_one::ask(link, &context, outcome).await?,
    };
    let checked = context.questions.iter().map(|(id, question)| {
        let answer = answers.swap_remove(id).and_then(|answer| read(answer).ok());
        let answer = answer.filter(|answer| question.is_answered_by(answer));
        Ok((id.clone(), answer.ok_or_else(|| unexpected(format!("it has no fitting answer to \"{id}\"")))?))
    });
    outcome.answers = Some(checked.collect::<Result<_, Fault>>()?);
    Ok(())
}

impl Question {
    fn is_answered_by(&self, answer: &Answer) -> bool {
        match (self, answer) {
            (Self::Choice { criteria, .. }, Answer::Choice { choice, .. }) => criteria.contains_key(choice),
            (Self::Score { .. }, Answer::Score { score, .. }) => *score >= 0.0,
            (Self::Bool { .. }, Answer::Bool { probability }) => (0.0..=1.0).contains(probability),
            _ => false,
        }
    }

    fn for_openai(&self, name: &str) -> Value {
        match self {
            Self::Choice { instructions, criteria } => {
                let choices = criteria.iter().map(|(value, meaning)| {
                    sparse!({"value": value, "description": meaning.as_ref().filter(|text| !text.is_empty())})
                });
                json!({"type": "choice", "name": name, "instructions": instructions, "choices": Value::from_iter(choices)})
            }
            Self::Score { instructions, criteria } => {
                let levels = Value::from_iter(criteria.iter().map(|label| json!({"label": label})));
                json!({"type": "score", "name": name, "instructions": instructions, "levels": levels})
            }
            Self::Bool { instructions, criteria } => {
                // A predicate has no field for its criteria.
                let meanings =
                    criteria.iter().map(|(verdict, meaning)| format!("\nAnswer {verdict} for: {meaning}"));
                json!({"type": "predicate", "name": name, "instructions": format!("{instructions}{}", String::from_iter(meanings))})
            }
        }
    }
}

impl Tokens {
    pub fn priced(&self, link: &Link) -> Usage {
        let detail = |name: &str| self.input_tokens_details[name].as_u64().unwrap_or(0);
        let (cache_read, cache_write) = (detail("cached_tokens"), detail("cache_write_tokens"));
        let input = self.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        let usage = Usage { input, output: self.output_tokens, cache_read, cache_write, ..Usage::default() };
        self.charge.applied_to(crate::price(link.model, usage))
    }
}

async fn ask_openai(link: &Link<'_>, context: &Context, outcome: &mut Outcome) -> Result<Answers, Fault> {
    #[derive(Deserialize)]
    struct Response {
        answers: Vec<Value>,
        usage: Option<Tokens>,
    }
    let state = context.state.to_string();
    let input = if context.images.is_empty() {
        json!(state)
    } else {
        let images =
            context.images.iter().map(|it| json!({"type": "input_image", "image_url": data_url(it)}));
        let content = [json!({"type": "input_text", "text": state})].into_iter().chain(images);
        json!([{"role": "user", "content": Value::from_iter(content)}])
    };
    let questions = Value::from_iter(context.questions.iter().map(|(id, question)| question.for_openai(id)));
    let body = json!({"model": link.model.id, "input": input, "questions": questions});
    let response: Response = link.post(&link.url("decisions")?, &[], &body).await?;
    outcome.usage = response.usage.map(|tokens| tokens.priced(link));
    let by_name = response.answers.into_iter().filter_map(|mut answer| {
        let name = answer["name"].as_str()?.to_owned();
        if let Some(listed) = answer["probabilities"].as_array() {
            let pairs =
                listed.iter().filter_map(|it| Some((it["value"].as_str()?, it["probability"].clone())));
            answer["probabilities"] = Value::from_iter(pairs);
        }
        Some((name, answer))
    });
    Ok(by_name.collect())
}

async fn ask_gateway(link: &Link<'_>, context: &Context, outcome: &mut Outcome) -> Result<Answers, Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Response {
        answers: Answers,
        usage: Option<Usage>,
        response_id: Option<String>,
    }
    let images =
        crate::codec::non_empty(context.images.iter().map(|it| json!(pi_protocol::Block::Image(it.clone()))));
    let context = sparse!({"state": context.state, "images": images, "questions": context.questions});
    let body = json!({"model": link.model.id, "context": context});
    let response: Response = link.post(&link.url("decision")?, &[], &body).await?;
    outcome.usage = response.usage.map(|usage| link.gateway_usage(usage));
    outcome.response_id = response.response_id;
    Ok(response.answers)
}
