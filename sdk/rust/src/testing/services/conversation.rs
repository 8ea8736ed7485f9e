//! Fakes of the interfaces in `conversation.wit`.

use serde_json::{Value, json};

use super::{Outcome, done, note, scene, stub};
use crate::bindings::wit;
use crate::json::{encode, promised};
use crate::{Entry, ErrorKind, HostError, Message, Role, StopReason};

pub mod session {
    use wit::session::Selection;

    use super::*;

    pub fn state() -> String {
        json!({"sessionId": "test", "leafId": scene().entries.last().map(|entry| &entry.id), "isIdle": true})
            .to_string()
    }

    pub fn context_usage() -> Option<String> {
        scene().context_usage.as_ref().map(encode)
    }

    pub fn stats() -> String {
        encode(&scene().stats)
    }

    pub fn entries(selection: &Selection) -> String {
        let entries = &scene().entries;
        let position = |id: &String| entries.iter().position(|entry| entry.id == *id);
        encode(
            &match selection {
                Selection::All | Selection::Branch(None) => Some(&entries[..]),
                Selection::Branch(Some(id)) => position(id).map(|index| &entries[..=index]),
                Selection::Entry(id) => position(id).map(|index| &entries[index..=index]),
            }
            .unwrap_or_default(),
        )
    }

    pub fn messages() -> Outcome<String> {
        Ok(encode(&scene().entries.iter().flat_map(|entry| &entry.message).collect::<Vec<_>>()))
    }

    /// Only messages count here.
    pub fn preview(entries: &str) -> Outcome<String> {
        let all = [scene().entries.clone(), promised(entries)].concat();
        let messages: Vec<_> = all.iter().flat_map(|entry| &entry.message).collect();
        let can_continue = messages.last().is_some_and(|last| last.role != Role::Assistant);
        Ok(json!({"contextMessages": messages, "llmMessages": messages, "canContinue": can_continue})
            .to_string())
    }

    pub fn system_prompt() -> Outcome<String> {
        Ok("{}".to_owned())
    }

    pub fn append_entry(custom_type: &str, data: Option<&str>) -> Outcome {
        let entries = &mut scene().entries;
        let entry = Entry::custom(custom_type, data.map(promised::<Value>));
        entries.push(Entry { id: format!("entry-{}", entries.len() + 1), ..entry });
        Ok(())
    }

    pub fn append_usage(usage: &str) -> Outcome {
        done(format!("append-usage {usage}"))
    }

    pub fn set_name(name: &str) -> Outcome {
        done(format!("set-name {name}"))
    }

    pub fn set_label(entry_id: &str, label: Option<&str>) -> Outcome {
        done(format!("set-label {entry_id} {}", label.unwrap_or_default()))
    }

    pub async fn wait_for_idle() {}
}

pub mod steering {
    use super::*;

    pub fn send_message(message: &str, options: &str) -> Outcome {
        scene().sent.push(Message { role: Role::Custom, ..promised(message) });
        done(format!("send-message {options}"))
    }

    pub fn send_user_message(content: &str, options: &str) -> Outcome {
        scene().sent.push(promised(&format!(r#"{{"role": "user", "content": {content}}}"#)));
        done(format!("send-user-message {options}"))
    }

    pub fn abort() -> Outcome {
        done("abort".into())
    }

    pub fn shut_down() -> Outcome {
        done("shut-down".into())
    }

    pub fn reload() -> Outcome {
        done("reload".into())
    }

    pub async fn compact(_: Option<String>) -> Outcome<String> {
        done("compact".into()).map(|()| "{}".to_owned())
    }

    pub async fn new_session(_: Option<String>) -> Outcome<bool> {
        done("new-session".into()).map(|()| true)
    }

    pub async fn switch_session(path: String) -> Outcome<bool> {
        done(format!("switch-session {path}")).map(|()| true)
    }

    pub async fn fork(entry_id: String, _: String) -> Outcome<bool> {
        done(format!("fork {entry_id}")).map(|()| true)
    }

    pub async fn navigate_tree(entry_id: String, _: String) -> Outcome<bool> {
        done(format!("navigate-tree {entry_id}")).map(|()| true)
    }
}

pub mod models {
    use super::*;

    pub fn catalogue(_: wit::models::Filter) -> String {
        encode(&scene().models)
    }

    pub fn of_type(kind: &str, _: wit::models::Filter) -> String {
        let is_of_kind = |model: &&crate::model::Model| model.rest.get("type").is_some_and(|it| it == kind);
        encode(&scene().models.iter().filter(is_of_kind).collect::<Vec<_>>())
    }

    pub fn find(provider: &str, id: &str) -> Option<String> {
        scene().models.iter().find(|model| model.provider == provider && model.id == id).map(encode)
    }

    pub fn current() -> Option<String> {
        scene().model.as_ref().map(encode)
    }

    pub async fn select(provider: String, id: String) -> Outcome {
        let missing = || HostError::new(ErrorKind::NotFound, format!("there is no model {provider}/{id}"));
        let model = find(&provider, &id).ok_or_else(missing)?;
        scene().model = Some(promised(&model));
        Ok(())
    }

    pub fn thinking_level() -> String {
        scene().thinking_level.to_string()
    }

    pub fn set_thinking_level(level: &str) -> Outcome {
        scene().thinking_level = level.parse()?;
        Ok(())
    }

    pub fn logins() -> String {
        encode(&scene().logins)
    }
}

pub mod agents {
    use std::cell::{Cell, RefCell};

    use wit::types::ToolOutput;

    use super::*;

    /// As with a real model, a failure is a reply.
    fn reply_to(prompt: &str) -> Outcome<Message> {
        let answer = stub(scene().stubs.prompt.clone(), "on_prompt")?;
        let (text, stop_reason, error_message) = match answer(prompt) {
            Ok(text) => (text, StopReason::Stop, None),
            Err(error) => (String::new(), StopReason::Error, Some(format!("{error:#}"))),
        };
        Ok(Message {
            role: Role::Assistant,
            stop_reason: Some(stop_reason),
            error_message,
            ..Message::user(text)
        })
    }

    pub struct Reply(Cell<Option<Message>>);

    impl Reply {
        pub async fn next(&self) -> Option<String> {
            Some(json!({"type": "done", "message": self.0.take()?}).to_string())
        }
    }

    pub fn generate(_: Option<u64>, request: &str) -> Outcome<Reply> {
        let request: crate::model::Request = promised(request);
        let prompt = request.context.messages.last().map(Message::text).unwrap_or_default();
        Ok(Reply(Cell::new(Some(reply_to(&prompt)?))))
    }

    /// The stub for prompts is given the request, and answers with the result, both as JSON.
    pub async fn run_model(_: Option<u64>, request: String) -> Outcome<String> {
        let answer = stub(scene().stubs.prompt.clone(), "on_prompt")?;
        Ok(answer(&request)?)
    }

    pub async fn call_tool(_: Option<u64>, name: String, arguments: String) -> Outcome<ToolOutput> {
        let answer = stub(scene().stubs.tool.clone(), "on_tool")?;
        Ok(answer(&name, promised(&arguments))?.lower())
    }

    pub async fn call_built_in(
        call: Option<u64>,
        name: String,
        arguments: String,
        _: String,
    ) -> Outcome<ToolOutput> {
        call_tool(call, name, arguments).await
    }

    /// A child that answers at once, and has no events.
    pub struct Agent {
        id: String,
        messages: RefCell<Vec<Message>>,
    }

    pub async fn spawn(_: Option<u64>, options: String) -> Outcome<Agent> {
        note(format!("spawn {options}"));
        Ok(Agent { id: format!("child-{}", scene().actions.len()), messages: RefCell::default() })
    }

    impl Agent {
        pub fn state(&self) -> String {
            json!({"id": self.id, "isIdle": true}).to_string()
        }

        pub async fn prompt(&self, text: String) -> Outcome<String> {
            let reply = reply_to(&text)?;
            self.messages.borrow_mut().extend([Message::user(text), reply.clone()]);
            Ok(encode(&reply))
        }

        pub fn send(&self, text: &str, _: wit::agents::Delivery) -> Outcome {
            done(format!("send {} {text}", self.id))
        }

        pub fn abort(&self) {
            note(format!("abort {}", self.id));
        }

        pub async fn next_event(&self) -> Option<String> {
            None
        }

        pub fn messages(&self) -> String {
            encode(&self.messages)
        }
    }
}
