//! An extension's own streaming and sign-in, as the provider registry calls them.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use futures::{
    FutureExt, StreamExt,
    channel::mpsc,
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use pi_protocol::{
    AssistantMessage, Delta, Failure, JsonObject, Message, Model, ModelClient, ModelRequest, Reply,
    StopReason, StreamEvent, SystemMessage, Usage,
    auth::{LoginNews, LoginUi},
    extension::{Call, Fault, Progress, ProviderRequest},
    json,
};
use pi_providers::{ExtensionLogin, sort_failure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Extensions, member::Member};
use crate::preview::as_sent;

#[derive(Clone)]
pub(super) struct ProviderCode {
    extensions: Weak<Extensions>,
    member: Arc<Member>,
    id: String,
}

/// The events that are no [`Delta`].
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Milestone {
    Start,
    Done { message: AssistantMessage },
    Error { error: AssistantMessage },
}

impl ProviderCode {
    pub fn new(extensions: Weak<Extensions>, member: Arc<Member>, id: String) -> Self {
        Self { extensions, member, id }
    }

    async fn ask(&self, call: Call, request: ProviderRequest) -> Result<Value, String> {
        let answer = async { self.member.guest()?.provider(call, &self.id, request).await };
        answer.await.map_err(|fault| match fault {
            Fault::Error(message) => message,
            other => format!("Extension {}: {other}", self.member.name),
        })
    }

    async fn credential(&self, call: Call, request: ProviderRequest) -> Result<JsonObject, String> {
        match self.ask(call, request).await? {
            Value::Object(credential) => Ok(credential),
            _ => Err(format!("Extension {} gave a credential that is not an object.", self.member.name)),
        }
    }

    /// The request in the shape of pi's `stream(model, context, options)`.
    async fn describe(&self, request: &ModelRequest) -> Result<String, String> {
        let system = SystemMessage::replay(&request.messages);
        let messages: Vec<_> = request.messages.iter().filter(is_sent).filter_map(as_sent).collect();
        let mut options = json!({ "reasoning": request.thinking, "maxTokens": request.max_tokens, "sessionId": request.session_id });
        if let Some(extensions) = self.extensions.upgrade()
            && let Some(key) = extensions.key_for_script(&self.member, &self.id).await?
        {
            options["apiKey"] = key.into();
        }
        let context =
            json!({ "systemPrompt": system.text(), "messages": messages, "tools": system.tools_added });
        Ok(json::to_string(&json!({ "model": request.model, "context": context, "options": options })))
    }

    async fn generate(self, request: ModelRequest, events: mpsc::UnboundedSender<StreamEvent>) -> Reply {
        let last = Arc::new(Mutex::new(None));
        let (pending, ending) = (AssistantMessage::pending(&request.model), last.clone());
        let start = Mutex::new(Some(StreamEvent::Start(pending.clone().into())));
        let progress = move |news| {
            let Progress::Event(event) = news else { return };
            match (Delta::deserialize(&event), Milestone::deserialize(&event)) {
                (Ok(delta), _) => {
                    let next =
                        start.lock().take().into_iter().chain([StreamEvent::Delta(delta, Usage::default())]);
                    next.for_each(|event| drop(events.unbounded_send(event)));
                }
                (_, Ok(Milestone::Done { message })) => *ending.lock() = Some(Ok(message)),
                (_, Ok(Milestone::Error { error })) => *ending.lock() = Some(Err(error)),
                (_, Ok(Milestone::Start) | Err(_)) => {}
            }
        };
        let call = Call { progress: Some(Arc::new(progress)), ..self.member.stage.call(&request.cancel) };
        let asked = async { self.ask(call, ProviderRequest::Generate(self.describe(&request).await?)).await };
        let outcome = request.cancel.run_until_cancelled(asked).await;
        let ending = last.lock().take();
        match (outcome, ending) {
            (None, _) => Reply::aborted(pending),
            (_, Some(Ok(message))) if !message.is_unfinished() => {
                Reply { message: finished(message, &pending, &request.model), failure: None }
            }
            (_, Some(Ok(message) | Err(message))) => {
                let why = message.error_message.clone().unwrap_or_else(|| "The provider failed.".into());
                Reply::failed(finished(message, &pending, &request.model), sort_failure(&why), why)
            }
            (Some(Err(why)), None) => Reply::failed(pending, sort_failure(&why), why),
            (Some(Ok(_)), None) => {
                let why =
                    format!("Extension {} ended the reply with no done or error event.", self.member.name);
                Reply::failed(pending, Failure::Final, why)
            }
        }
    }
}

/// The system prompt travels apart from the messages, and a reply that failed is left out.
fn is_sent(message: &&Arc<Message>) -> bool {
    !matches!(***message, Message::System(_))
        && !message.as_assistant().is_some_and(|reply| reply.is_unfinished())
}

/// Fills in what the host knows better: whose reply it is, and what it cost.
fn finished(message: AssistantMessage, pending: &AssistantMessage, model: &Model) -> AssistantMessage {
    let AssistantMessage { api, provider, model: id, timestamp, .. } = pending.clone();
    let usage = if message.usage.cost.total > 0.0 {
        message.usage
    } else {
        pi_providers::price(model, message.usage)
    };
    let stop_reason = match message.stop_reason {
        StopReason::Stop | StopReason::Pending if message.tool_calls().next().is_some() => {
            StopReason::ToolUse
        }
        StopReason::Pending => StopReason::Stop,
        given => given,
    };
    AssistantMessage { api, provider, model: id, timestamp, usage, stop_reason, ..message }
}

impl ModelClient for ProviderCode {
    fn stream(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent> {
        let (sender, events) = mpsc::unbounded();
        let (code, end) = (self.clone(), sender.clone());
        // The end goes through the channel too, so that it follows the last delta.
        let running = async move {
            let reply = code.generate(request, sender).await;
            drop(end.unbounded_send(StreamEvent::End(reply.into())));
            end.close_channel();
        };
        stream::select(events.map(Some), running.into_stream().map(|()| None))
            .filter_map(std::future::ready)
            .boxed()
    }
}

#[async_trait]
impl ExtensionLogin for ProviderCode {
    async fn login(&self, ui: Arc<dyn LoginUi>) -> Result<JsonObject, String> {
        let progress = move |news| {
            if let Progress::Event(event) = news
                && let Ok(news) = LoginNews::deserialize(event)
            {
                ui.tell(news);
            }
        };
        let call = Call { progress: Some(Arc::new(progress)), ..self.member.stage.lasting_call() };
        let credential = self.credential(call, ProviderRequest::SignIn).await?;
        self.extensions.upgrade().inspect(|extensions| extensions.claim_login(&self.member, &self.id));
        Ok(credential)
    }

    async fn refresh(&self, credential: JsonObject) -> Result<JsonObject, String> {
        self.credential(self.member.stage.lasting_call(), ProviderRequest::Refresh(credential.into())).await
    }

    async fn api_key(&self, credential: JsonObject) -> Result<String, String> {
        match self.ask(self.member.stage.lasting_call(), ProviderRequest::ApiKey(credential.into())).await? {
            Value::String(key) => Ok(key),
            _ => Err(format!("Extension {} gave a key that is not text.", self.member.name)),
        }
    }
}
