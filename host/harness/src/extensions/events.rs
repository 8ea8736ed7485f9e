//! Delivers events: whole to extensions with `conversation`, and without their text to the others.

use std::sync::{Arc, atomic::Ordering};

use pi_policy::{Action, Permission};
use pi_protocol::{Event, json, now_ms};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Extensions, member::Member, redact};

/// Whether the conversation waits for an event's handlers.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Awaited,
    /// For events that come many times a second.
    Posted,
}

/// An event's payload, which is serialised at most once in each of its two forms.
struct Payload<'a, T> {
    name: &'a str,
    value: &'a T,
    whole: Option<String>,
    redacted: Option<String>,
}

impl<'a, T: Serialize> Payload<'a, T> {
    fn new(name: &'a str, value: &'a T) -> Self {
        Self { name, value, whole: None, redacted: None }
    }

    fn for_member(&mut self, member: &Member) -> &str {
        if !redact::carries_text(self.name) || member.clearance.holds(&Permission::Conversation) {
            self.whole.get_or_insert_with(|| json::to_string(self.value))
        } else {
            self.redacted.get_or_insert_with(|| json::to_string(&redact::without_text(json!(self.value))))
        }
    }
}

impl Extensions {
    /// Passes on an event of the user's conversation. All but updates wait for their handlers, in load order.
    pub async fn observe(&self, event: &Event) {
        let (name, pace) = match event {
            Event::AgentStart => {
                self.turn.store(0, Ordering::Relaxed);
                ("agent_start", Pace::Awaited)
            }
            Event::TurnStart => {
                let turn = self.turn.fetch_add(1, Ordering::Relaxed);
                return self
                    .announce("turn_start", || json!({ "turnIndex": turn, "timestamp": now_ms() }))
                    .await;
            }
            Event::TurnEnd { message, tool_results } => {
                let turn = self.turn.load(Ordering::Relaxed).saturating_sub(1);
                let payload =
                    || json!({ "turnIndex": turn, "message": message, "toolResults": tool_results });
                return self.announce("turn_end", payload).await;
            }
            Event::AgentEnd { .. } => ("agent_end", Pace::Awaited),
            Event::AgentSettled { .. } => ("agent_settled", Pace::Awaited),
            Event::MessageStart { .. } => ("message_start", Pace::Awaited),
            Event::MessageEnd { .. } => ("message_end", Pace::Awaited),
            Event::ToolExecutionStart { .. } => ("tool_execution_start", Pace::Awaited),
            Event::ToolExecutionUpdate { .. } => ("tool_execution_update", Pace::Posted),
            Event::ToolExecutionEnd { .. } => ("tool_execution_end", Pace::Awaited),
            Event::SessionInfoChanged { .. } => ("session_info_changed", Pace::Posted),
            _ => return,
        };
        let index = self.index();
        match (index.subscribers(name), pace) {
            ([], _) => {}
            (members, Pace::Awaited) => self.deliver(members, Payload::new(name, event)).await,
            (members, Pace::Posted) => self.post_to(members, Payload::new(name, event)),
        }
    }

    /// Tells of a session that has opened. An extension that waits for `ui_start` is not even started without a UI.
    pub async fn announce_session(&self, payload: Value) {
        self.announce("session_start", || payload.clone()).await;
        if self.stage.has_ui() {
            self.announce("ui_start", || payload).await;
        }
    }

    /// Delivers an event that is no [`Event`], such as `model_select`, and waits for its handlers.
    pub async fn announce(&self, name: &str, payload: impl FnOnce() -> Value + Send) {
        let index = self.index();
        if let members @ [_, ..] = index.subscribers(name) {
            self.deliver(members, Payload::new(name, &payload())).await;
        }
    }

    /// Queues an event for its subscribers, and returns at once.
    pub fn post<T: Serialize>(&self, name: &str, payload: impl FnOnce() -> T) {
        if let members @ [_, ..] = self.index().subscribers(name) {
            self.post_to(members, Payload::new(name, &payload()));
        }
    }

    /// Queues a message of the event bus, which is JSON text already.
    pub(super) fn post_to_bus(&self, channel: &str, payload: &str) {
        let name = format!("bus:{channel}");
        for guest in self.index().subscribers(&name).iter().filter_map(|member| member.listener().ok()) {
            guest.post_event(self.stage.lasting_call(), &name, payload);
        }
    }

    async fn deliver<T: Serialize + Sync>(&self, members: &[Arc<Member>], mut payload: Payload<'_, T>) {
        let (name, call) = (payload.name, self.stage.run_call());
        for member in members {
            if redact::carries_text(name) {
                member.ask_for_text().await;
            }
            let text = payload.for_member(member);
            if let Err(fault) = async { member.listener()?.event(call.clone(), name, text).await }.await {
                member.failed(name, &fault);
            }
        }
    }

    fn post_to<T: Serialize>(&self, members: &[Arc<Member>], mut payload: Payload<'_, T>) {
        let (name, call) = (payload.name, self.stage.lasting_call());
        for member in members {
            if let Ok(guest) = member.listener() {
                guest.post_event(call.clone(), name, payload.for_member(member));
            }
        }
    }
}

impl Member {
    /// Asks for `conversation`, if it is optional. A refusal is reported, and events still arrive without their text.
    pub(super) async fn ask_for_text(&self) {
        if self.would_ask_for(&Permission::Conversation) {
            let _ = self.may(Action::Conversation("read the conversation")).await;
        }
    }

    /// Whether it declared `permission` as optional, and doesn't hold it.
    fn would_ask_for(&self, permission: &Permission) -> bool {
        let requests = &self.clearance.terms.requests;
        !self.clearance.holds(permission) && requests.iter().any(|request| request.permission == *permission)
    }
}
