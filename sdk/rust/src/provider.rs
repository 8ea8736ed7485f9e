//! Sources of models: a row of configuration for a wire format that pi speaks, or code of your own.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::bindings::host;
use crate::bindings::wit::manifest::{self, Offer};
use crate::extension::{Handler, handler};
use crate::json::{encode, parse};
use crate::model::{Model, Request};
use crate::{Extension, Message, Part, Role, StopReason, Usage, call, time};

impl Extension {
    /// Adds a provider. Its `base_url` needs `net:`; changing one that exists needs `steer` and `credential:`.
    pub fn provider(&mut self, id: &str, config: Config) -> &mut Provider {
        self.providers.push_mut(Provider { id: id.to_owned(), config, ..Provider::default() })
    }
}

shapes! {
    /// A provider, as in `models.json`.
    pub struct Config {
        pub name: String,
        pub base_url: String,
        /// The wire format, such as `openai-completions`.
        pub api: String,
        pub api_key: Option<String>,
        pub headers: BTreeMap<String, String>,
        pub models: Vec<Model>,
        /// Further origins that its credential may be sent to.
        pub origins: Vec<String>,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }

    /// What a sign-in leaves in `auth.json`.
    pub struct Credential {
        /// The key that requests carry.
        pub access: String,
        pub refresh: String,
        /// Milliseconds since 1970.
        pub expires: u64,
        #[serde(flatten)]
        pub rest: Map<String, Value>,
    }
}

/// A provider that has been added, for the parts that are code.
#[derive(Default)]
pub struct Provider {
    pub(crate) id: String,
    config: Config,
    sign_in_name: Option<String>,
    pub(crate) generate: Option<Handler<String, ()>>,
    pub(crate) run: Option<Handler<String, ()>>,
    pub(crate) list_models: Option<Handler<(), String>>,
    pub(crate) sign_in: Option<Handler<(), String>>,
    pub(crate) refresh: Option<Handler<String, String>>,
    pub(crate) api_key: Option<Handler<String, String>>,
}

impl Provider {
    /// Answers requests itself. An error ends the reply, and what was written so far is kept.
    pub fn generate(
        &mut self,
        answer: impl AsyncFn(Request, &mut ReplyWriter) -> Result<()> + 'static,
    ) -> &mut Self {
        self.generate = Some(handler(async move |request: String| {
            let request: Request = parse(&request)?;
            let mut reply = ReplyWriter::new(request.model.clone().unwrap_or_default());
            let outcome = answer(request, &mut reply).await;
            reply.finish(outcome);
            Ok(())
        }));
        self
    }

    /// Answers for those of its models whose `type` is `classifier` or `image`. The handler takes the model and the
    /// context that [`model::run`](crate::model::run) was given, and returns the result.
    pub fn run(&mut self, answer: impl AsyncFn(Model, Value) -> Result<Value> + 'static) -> &mut Self {
        self.run = Some(handler(async move |request: String| {
            let mut request: Value = parse(&request)?;
            let result =
                answer(serde_json::from_value(request["model"].take())?, request["context"].take()).await?;
            emit(json!({"type": "done", "result": result}));
            Ok(())
        }));
        self
    }

    /// Finds its current models, when pi refreshes its list.
    pub fn list_models(&mut self, list: impl AsyncFn() -> Result<Vec<Model>> + 'static) -> &mut Self {
        self.list_models = Some(handler(async move |()| Ok(encode(&list().await?))));
        self
    }

    /// Appears in `/login` under this name. Ask questions with [`ui`](crate::ui), and use [`show_url`] and its kin.
    pub fn sign_in(
        &mut self,
        name: &str,
        sign_in: impl AsyncFn() -> Result<Credential> + 'static,
    ) -> &mut Self {
        self.sign_in_name = Some(name.to_owned());
        self.sign_in = Some(handler(async move |()| Ok(encode(&sign_in().await?))));
        if self.api_key.is_none() {
            self.api_key(async |credential| Ok(credential.access));
        }
        self
    }

    /// Exchanges an expired credential for a fresh one.
    pub fn refresh(
        &mut self,
        refresh: impl AsyncFn(Credential) -> Result<Credential> + 'static,
    ) -> &mut Self {
        self.refresh = Some(handler(async move |old: String| Ok(encode(&refresh(parse(&old)?).await?))));
        self
    }

    /// Works out the key that requests carry, where that is not [`Credential::access`].
    pub fn api_key(&mut self, key: impl AsyncFn(Credential) -> Result<String> + 'static) -> &mut Self {
        self.api_key = Some(handler(async move |credential: String| key(parse(&credential)?).await));
        self
    }

    pub(crate) fn offer(&self) -> Offer {
        Offer::Provider(manifest::Provider {
            id: self.id.clone(),
            config: encode(&self.config),
            generates: self.generate.is_some(),
            lists_models: self.list_models.is_some(),
            sign_in: self.sign_in_name.clone(),
        })
    }
}

fn emit(event: Value) {
    if let Some(call) = call::id() {
        host::calls::emit(call, &event.to_string());
    }
}

/// During a sign-in, sends the user to a page.
pub fn show_url(url: &str, instructions: Option<&str>) {
    emit(json!({"type": "auth_url", "url": url, "instructions": instructions}));
}

/// During a sign-in, shows a code to enter on a page.
pub fn show_device_code(user_code: &str, verification_uri: &str) {
    emit(json!({"type": "device_code", "userCode": user_code, "verificationUri": verification_uri}));
}

/// During a sign-in, says what is happening.
pub fn show_progress(message: &str) {
    emit(json!({"type": "progress", "message": message}));
}

/// Streams a reply to pi. Writing another kind of part ends the one before.
pub struct ReplyWriter {
    message: Message,
    /// Whether the last part can still grow.
    open: bool,
    /// The open tool call's arguments so far.
    arguments: String,
}

impl ReplyWriter {
    fn new(model: Model) -> Self {
        let message = Message {
            role: Role::Assistant,
            provider: model.provider,
            model: model.id,
            timestamp: time::now_ms(),
            rest: Map::from_iter([("api".to_owned(), model.api.into())]),
            ..Message::default()
        };
        Self { message, open: false, arguments: String::new() }
    }

    /// The reply so far.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// Adds text.
    pub fn text(&mut self, delta: &str) {
        if !matches!(self.open_part(), Some(Part::Text { .. })) {
            self.start(Part::text(""), json!({"type": "text_start"}));
        }
        self.grow("text_delta", delta);
    }

    /// Adds thinking.
    pub fn thinking(&mut self, delta: &str) {
        if !matches!(self.open_part(), Some(Part::Thinking { .. })) {
            self.start(
                Part::Thinking { thinking: String::new(), rest: Map::new() },
                json!({"type": "thinking_start"}),
            );
        }
        self.grow("thinking_delta", delta);
    }

    /// Signs the latest thinking, for a provider that wants the signature back.
    pub fn thinking_signature(&mut self, signature: &str) {
        let latest = self.message.content.iter_mut().rfind(|part| matches!(part, Part::Thinking { .. }));
        if let Some(Part::Thinking { rest, .. }) = latest {
            rest.insert("thinkingSignature".into(), signature.into());
        }
    }

    /// Begins a tool call.
    pub fn tool_call(&mut self, id: &str, name: &str) {
        let part =
            Part::ToolCall { id: id.into(), name: name.into(), arguments: json!({}), rest: Map::new() };
        self.start(part, json!({"type": "toolcall_start", "id": id, "toolName": name}));
    }

    /// Adds a piece of JSON to the arguments of the tool call that was just begun.
    pub fn tool_arguments(&mut self, delta: &str) {
        if matches!(self.open_part(), Some(Part::ToolCall { .. })) {
            self.grow("toolcall_delta", delta);
        }
    }

    /// Sets the token counts. pi works out the cost.
    pub fn usage(&mut self, usage: Usage) {
        self.message.usage = Some(usage);
    }

    /// Says why the reply ended, where that is neither a plain stop nor a tool call.
    pub fn stop_reason(&mut self, reason: StopReason) {
        self.message.stop_reason = Some(reason);
    }

    fn open_part(&self) -> Option<&Part> {
        self.message.content.last().filter(|_| self.open)
    }

    fn emit_for_part(&self, mut event: Value) {
        event["contentIndex"] = json!(self.message.content.len() - 1);
        emit(event);
    }

    fn start(&mut self, part: Part, event: Value) {
        self.end_part();
        self.message.content.push(part);
        self.open = true;
        self.emit_for_part(event);
    }

    fn grow(&mut self, kind: &str, delta: &str) {
        match self.message.content.last_mut() {
            Some(Part::Text { text, .. } | Part::Thinking { thinking: text, .. }) => *text += delta,
            _ => self.arguments += delta,
        }
        self.emit_for_part(json!({"type": kind, "delta": delta}));
    }

    fn end_part(&mut self) {
        let Some(part) = self.message.content.last_mut().filter(|_| std::mem::take(&mut self.open)) else {
            return;
        };
        let written = std::mem::take(&mut self.arguments);
        if let Part::ToolCall { arguments, rest, .. } = part
            && !written.trim().is_empty()
        {
            match serde_json::from_str(&written) {
                Ok(parsed) => *arguments = parsed,
                // pi then answers the call with this error instead of running it.
                Err(error) => drop(rest.insert("argumentsError".into(), error.to_string().into())),
            }
        }
        let event = match part {
            Part::Text { text, .. } => json!({"type": "text_end", "content": text}),
            Part::Thinking { thinking, .. } => json!({"type": "thinking_end", "content": thinking}),
            call => json!({"type": "toolcall_end", "toolCall": call}),
        };
        self.emit_for_part(event);
    }

    fn finish(mut self, outcome: Result<()>) {
        self.end_part();
        let mut message = self.message;
        if let Err(error) = outcome {
            message.stop_reason = Some(StopReason::Error);
            message.error_message = Some(format!("{error:#}"));
            return emit(json!({"type": "error", "reason": "error", "error": message}));
        }
        let calls_tools = message.content.iter().any(|part| matches!(part, Part::ToolCall { .. }));
        let usual = if calls_tools { StopReason::ToolUse } else { StopReason::Stop };
        let reason = *message.stop_reason.get_or_insert(usual);
        emit(json!({"type": "done", "reason": reason, "message": message}));
    }
}
