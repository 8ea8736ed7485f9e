//! One request to a model, made for an extension.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use pi_protocol::{
    AssistantMessage, CancellationToken, Message, Model, ModelRequest, RequestHooks, StopReason, StreamEvent,
    SystemMessage,
    client::{Error, Result},
    extension::{Generation, GenerationContext},
};
use pi_providers::{Kind, Outcome};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Extensions;

/// A question for a decision or image model.
#[derive(Deserialize)]
struct Task {
    #[serde(rename = "type")]
    kind: Kind,
    model: ModelName,
    context: Value,
    #[serde(default)]
    options: Value,
}

#[derive(Deserialize)]
struct ModelName {
    provider: String,
    id: String,
}

impl Extensions {
    /// Asks a decision or image model within the spending limit, and records its cost.
    pub(super) async fn run_model(&self, request: Value, cancel: CancellationToken) -> Result<Value> {
        let Task { kind, model: ModelName { provider, id }, context, options } =
            serde_json::from_value(request)
                .map_err(|error| Error(format!("The request is malformed: {error}")))?;
        let (core, registry) = (self.stage.core()?, &self.providers.registry);
        let is_asked = |(_, model): &(_, Model)| model.provider == provider && model.id == id;
        let offered = self.offered_of_kind(kind).into_iter().find(is_asked);
        let model = offered.as_ref().map(|(_, model)| model.clone());
        let model = model.or_else(|| registry.find_of_kind(kind, &provider, &id));
        let model = model.ok_or_else(|| Error(format!("No model of that type is named {provider}/{id}.")))?;
        let (outcome, usage) = match (core.check_spending(), &offered) {
            (Err(why), _) => return Ok(json!(Outcome::new(&model).stopped(StopReason::Error, why))),
            (Ok(()), Some(offered)) => self.run_offered(offered, context, options, &cancel).await,
            (Ok(()), None) => {
                let outcome = registry.run(&model, context, options, &cancel).await;
                (json!(outcome), outcome.usage.unwrap_or_default())
            }
        };
        core.count_spending(&AssistantMessage { usage, ..AssistantMessage::pending(&model) });
        Ok(outcome)
    }

    /// Streams a reply as pi's assistant message events.
    pub(super) fn generate(
        &self,
        asked: Generation,
        hooks: Option<Arc<dyn RequestHooks>>,
        cancel: CancellationToken,
    ) -> Result<BoxStream<'static, Value>> {
        let Generation { model, context, options } = asked;
        let (core, registry) = (self.stage.core()?, &self.providers.registry);
        let model = match (model, &options.api_key) {
            (Some(model), Some(_)) => Arc::new(model),
            (Some(model), None) => registry
                .find(&model.provider, &model.id)
                .ok_or_else(|| Error(format!("No model is named {}.", model.key())))?,
            (None, Some(_)) => return Err(Error::new("A request with its own key must name its model.")),
            (None, None) => core.state().model.ok_or_else(|| Error::new("No model is selected."))?,
        };
        let request = ModelRequest {
            thinking: model.clamp_thinking(options.reasoning.unwrap_or_default()),
            max_tokens: options.max_tokens,
            hooks,
            ..ModelRequest::new(model, history(context), cancel)
        };
        let events = match options.api_key {
            Some(key) => {
                let headers = options.headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
                core.check_spending().map_err(Error)?;
                let counted =
                    registry.stream_with_key(request, key, headers.collect()).inspect(move |event| {
                        if let StreamEvent::End(reply) = event {
                            core.count_spending(&reply.message);
                        }
                    });
                counted.boxed()
            }
            None => core.stream_model(request),
        };
        Ok(events.map(as_json).boxed())
    }
}

fn history(GenerationContext { system_prompt, mut messages, tools }: GenerationContext) -> Vec<Arc<Message>> {
    if system_prompt.is_some() || !tools.is_empty() {
        let tools_added = tools.into_iter().map(Arc::new).collect();
        let system = SystemMessage { tools_added, ..SystemMessage::new(system_prompt.unwrap_or_default()) };
        messages.insert(0, Arc::new(Message::System(system)));
    }
    messages
}

fn as_json(event: StreamEvent) -> Value {
    match event {
        StreamEvent::Start(partial) => json!({ "type": "start", "partial": Message::Assistant(*partial) }),
        StreamEvent::Delta(delta, _) => json!(delta),
        StreamEvent::End(reply) => {
            let (kind, key) =
                if reply.message.is_unfinished() { ("error", "error") } else { ("done", "message") };
            json!({ "type": kind, "reason": reply.message.stop_reason, key: Message::Assistant(reply.message) })
        }
    }
}
