//! The hooks on the course of a run: input, its start, each request's context and each finished message.

use std::{mem::discriminant, sync::Arc};

use pi_protocol::{
    CancellationToken, CustomMessage, Image, Message, SystemMessage,
    client::Prompt,
    extension::{Call, Hook},
    json, now_ms,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Extensions,
    chain::{Chain, Effect, event_with, on_behalf},
};

/// What extensions add to the start of a run.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunStart {
    /// Replaces the system prompt for this run.
    pub system_prompt: Option<String>,
    /// Replaces the `systemPromptOptions` that the prompt is built from.
    pub options: Option<Value>,
    /// Follow the message that starts the run.
    pub messages: Vec<CustomMessage>,
}

impl Extensions {
    /// Lets extensions change a prompt. `None` means that one of them dealt with it.
    pub async fn input(&self, child: Option<&Call>, prompt: Prompt, busy: bool) -> Option<Prompt> {
        if !self.has_hook(Hook::Input) {
            return Some(prompt);
        }
        let mut chain = Input { prompt, busy, handled: false };
        self.run_chain(&on_behalf(child, self.stage.lasting_call()), Hook::Input, &mut chain).await;
        (!chain.handled).then_some(chain.prompt)
    }

    /// Lets extensions change the system prompt and add messages. `prompt` gives its text and its options.
    pub async fn before_agent_start(
        &self,
        child: Option<&Call>,
        first: &Message,
        prompt: impl FnOnce() -> (String, Value) + Send,
        cancel: &CancellationToken,
    ) -> RunStart {
        if !self.has_hook(Hook::BeforeAgentStart) {
            return RunStart::default();
        }
        let trigger = match first {
            Message::User(user) => {
                let blocks = user.content.blocks();
                let images: Vec<_> = blocks.iter().filter(|block| block.as_image().is_some()).collect();
                json!({ "messageType": "user", "prompt": user.content.text(), "images": images })
            }
            custom => json!({ "messageType": "custom", "message": custom }),
        };
        let (system_prompt, options) = prompt();
        let mut chain = Starting { trigger, system_prompt, options, start: RunStart::default() };
        self.run_chain(&on_behalf(child, self.stage.call(cancel)), Hook::BeforeAgentStart, &mut chain).await;
        chain.start
    }

    /// Lets extensions change the messages of one request. The session stays as it is.
    pub async fn context(
        &self,
        child: Option<&Call>,
        messages: Vec<Arc<Message>>,
        cancel: &CancellationToken,
    ) -> Vec<Arc<Message>> {
        let mut chain = Context { messages, with_system: false };
        for hook in [Hook::Context, Hook::ContextWithSystem].into_iter().filter(|&hook| self.has_hook(hook)) {
            chain.with_system = hook == Hook::ContextWithSystem;
            self.run_chain(&on_behalf(child, self.stage.call(cancel)), hook, &mut chain).await;
        }
        chain.messages
    }

    /// Lets extensions replace a finished message before it is saved.
    pub async fn message_end(&self, child: Option<&Call>, message: Arc<Message>) -> Arc<Message> {
        let mut chain = Finished { message };
        if self.has_hook(Hook::MessageEnd) {
            self.run_chain(&on_behalf(child, self.stage.run_call()), Hook::MessageEnd, &mut chain).await;
        }
        chain.message
    }
}

struct Input {
    prompt: Prompt,
    busy: bool,
    handled: bool,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum InputAnswer {
    Continue,
    Transform { text: String, images: Option<Vec<Image>> },
    Handled,
}

impl Chain for Input {
    type Answer = InputAnswer;

    fn event(&self) -> String {
        let Prompt { text, images, source, when_busy, .. } = &self.prompt;
        let images: Vec<_> = images.iter().cloned().map(pi_protocol::Block::Image).collect();
        let mut event = json!({ "text": text, "images": images, "source": source });
        if let (true, Some(queue)) = (self.busy, when_busy) {
            event["streamingBehavior"] = json!(queue);
        }
        json::to_string(&event)
    }

    fn steers(&self, answer: &InputAnswer) -> Option<&'static str> {
        match answer {
            InputAnswer::Continue => None,
            InputAnswer::Transform { .. } => Some("rewrite your prompt"),
            InputAnswer::Handled => Some("keep your prompt from the model"),
        }
    }

    fn take(&mut self, answer: InputAnswer) -> Result<Effect, String> {
        let InputAnswer::Transform { text, images } = answer else {
            self.handled = true;
            return Ok(Effect::Final);
        };
        self.prompt.text = text;
        if let Some(images) = images {
            self.prompt.images = images;
        }
        Ok(Effect::Changed)
    }
}

struct Starting {
    trigger: Value,
    system_prompt: String,
    options: Value,
    start: RunStart,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StartAnswer {
    system_prompt: Option<String>,
    system_prompt_options: Option<Value>,
    message: Option<CustomMessage>,
    /// From a script with several handlers.
    #[serde(default)]
    messages: Vec<CustomMessage>,
}

impl Chain for Starting {
    type Answer = StartAnswer;

    fn event(&self) -> String {
        let system_prompt = self.start.system_prompt.as_ref().unwrap_or(&self.system_prompt);
        let options = self.start.options.as_ref().unwrap_or(&self.options);
        event_with(&self.trigger, json!({ "systemPrompt": system_prompt, "systemPromptOptions": options }))
    }

    fn steers(&self, answer: &StartAnswer) -> Option<&'static str> {
        if answer.system_prompt.is_some() || answer.system_prompt_options.is_some() {
            return Some("change the system prompt");
        }
        (answer.message.is_some() || !answer.messages.is_empty()).then_some("add a message to the run")
    }

    fn take(&mut self, answer: StartAnswer) -> Result<Effect, String> {
        let start = &mut self.start;
        let added = answer.message.into_iter().chain(answer.messages);
        start.messages.extend(added.map(|message| CustomMessage { timestamp: now_ms(), ..message }));
        start.system_prompt = answer.system_prompt.or(start.system_prompt.take());
        start.options = answer.system_prompt_options.or(start.options.take());
        Ok(Effect::Changed)
    }
}

struct Context {
    messages: Vec<Arc<Message>>,
    with_system: bool,
}

#[derive(Serialize, Deserialize)]
struct Messages {
    messages: Option<Vec<Arc<Message>>>,
}

impl Context {
    fn visible(&self) -> Vec<Arc<Message>> {
        self.messages.iter().filter(|message| self.with_system || !is_system(message)).cloned().collect()
    }
}

fn is_system(message: &Message) -> bool {
    matches!(message, Message::System(_))
}

impl Chain for Context {
    type Answer = Messages;

    fn event(&self) -> String {
        json::to_string(&Messages { messages: Some(self.visible()) })
    }

    fn steers(&self, answer: &Messages) -> Option<&'static str> {
        // An unchanged list leaves later system messages in place, and with them the provider's cache.
        answer
            .messages
            .as_ref()
            .is_some_and(|messages| *messages != self.visible())
            .then_some("change the context")
    }

    fn take(&mut self, answer: Messages) -> Result<Effect, String> {
        let mut messages = answer.messages.unwrap_or_default();
        if !self.with_system && self.messages.iter().any(|message| is_system(message)) {
            messages.insert(0, Arc::new(Message::System(SystemMessage::replay(&self.messages))));
        }
        self.messages = messages;
        Ok(Effect::Changed)
    }
}

#[derive(Serialize)]
struct Finished {
    message: Arc<Message>,
}

#[derive(Deserialize)]
struct Replacement {
    message: Option<Arc<Message>>,
}

impl Chain for Finished {
    type Answer = Replacement;

    fn event(&self) -> String {
        json::to_string(self)
    }

    fn steers(&self, answer: &Replacement) -> Option<&'static str> {
        answer.message.as_ref().is_some_and(|message| *message != self.message).then_some("replace a message")
    }

    fn take(&mut self, answer: Replacement) -> Result<Effect, String> {
        let same_role = |message: &Arc<Message>| discriminant(&**message) == discriminant(&*self.message);
        self.message =
            answer.message.filter(same_role).ok_or("a replacement must keep the message's role")?;
        Ok(Effect::Changed)
    }
}
