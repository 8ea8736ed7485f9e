//! One request to a model, made for an extension.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use pi_protocol::{
    CancellationToken, Message, ModelRequest, StreamEvent, SystemMessage,
    client::{Error, Result},
    extension::{Generation, GenerationContext},
};
use serde_json::{Value, json};

use super::Extensions;

impl Extensions {
    /// Streams a reply as pi's assistant message events.
    pub(super) fn generate(
        &self,
        asked: Generation,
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
            ..ModelRequest::new(model, history(context), cancel)
        };
        let events = match options.api_key {
            Some(key) => {
                let headers = options.headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
                registry.stream_with_key(request, key, headers.collect())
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
