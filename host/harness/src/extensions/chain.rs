//! The order of the hooks that don't fail closed, and when their answers count.

use std::ops::ControlFlow;

use pi_policy::Action;
use pi_protocol::{
    extension::{Call, Fault, Hook},
    json,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Extensions, guards::permitted, member::Member, needs};

/// What an answer did to the state that a chain of hooks passes along.
pub(super) enum Effect {
    /// Nothing that the next hook would see.
    None,
    /// The next hook sees a new event.
    Changed,
    /// No further hook is asked.
    Final,
}

/// One kind of hook: what it is shown, and how the answers of several extensions combine.
pub(super) trait Chain: Send + Sync {
    type Answer: DeserializeOwned + Send;

    /// The event for the next hook, as JSON text.
    fn event(&self) -> String;

    /// What taking `answer` would do, completing "NAME may not …". `None` if that is nothing, and needs no `steer`.
    fn steers(&self, answer: &Self::Answer) -> Option<&'static str>;

    /// Takes an answer, or says what is wrong with it.
    fn take(&mut self, answer: Self::Answer) -> Result<Effect, String>;
}

impl Extensions {
    /// Whether any extension offers `hook`.
    pub(super) fn has_hook(&self, hook: Hook) -> bool {
        !self.index().hooks(hook).is_empty()
    }

    /// Asks each extension in load order. One that fails is reported and skipped. The event is serialised once,
    /// and again only after an answer has changed it.
    pub(super) async fn run_chain(&self, call: &Call, hook: Hook, chain: &mut impl Chain) {
        let index = self.index();
        let mut event = None;
        // Every extension sees a child's requests, but only the script that made it follows its run.
        let is_on_run = matches!(
            hook,
            Hook::Input
                | Hook::BeforeAgentStart
                | Hook::Context
                | Hook::ContextWithSystem
                | Hook::MessageEnd
                | Hook::TurnEnd
                | Hook::AgentBeforeSettle
        );
        let only = call.agent.as_ref().filter(|_| is_on_run).map(|agent| self.script_behind(agent));
        for member in permitted(&index, hook).await {
            if only.as_ref().is_some_and(|script| script.as_ref() != Some(&member.name)) {
                continue;
            }
            let text = event.take().unwrap_or_else(|| chain.event());
            match consult(member, call, hook, &text, chain).await {
                ControlFlow::Break(()) => return,
                ControlFlow::Continue(changed) => event = (!changed).then_some(text),
            }
        }
    }
}

/// `call`, made on behalf of `child` if there is one.
pub(super) fn on_behalf(child: Option<&Call>, call: Call) -> Call {
    match child {
        Some(child) => Call { cancel: call.cancel, ..child.clone() },
        None => call,
    }
}

/// Asks one extension, and says whether its answer changed the event.
async fn consult<C: Chain>(
    member: &Member,
    call: &Call,
    hook: Hook,
    event: &str,
    chain: &mut C,
) -> ControlFlow<(), bool> {
    let Some(answer) = member.answer_or_report::<C::Answer>(call, hook, event).await else {
        return ControlFlow::Continue(false);
    };
    let Some(what) = chain.steers(&answer) else { return ControlFlow::Continue(false) };
    if member.may(Action::Steer(what)).await.is_err() {
        return ControlFlow::Continue(false);
    }
    match chain.take(answer) {
        Ok(Effect::Final) => ControlFlow::Break(()),
        Ok(effect) => ControlFlow::Continue(matches!(effect, Effect::Changed)),
        Err(problem) => {
            member.failed(hook.name(), &Fault::Error(problem));
            ControlFlow::Continue(false)
        }
    }
}

impl Member {
    /// Whether it has what `hook` needs in order to be called, after asking the user if it may.
    pub async fn may_hook(&self, hook: Hook) -> bool {
        for permission in needs::of_hook(hook).iter().filter(|permission| !self.clearance.holds(permission)) {
            if self.clearance.obtain(permission, &format!("use the {} hook", hook.name())).await.is_err() {
                return false;
            }
        }
        true
    }

    /// Asks one of its hooks. An answer of the wrong shape is a failure.
    pub async fn answer<T: DeserializeOwned>(
        &self,
        call: &Call,
        hook: Hook,
        event: &str,
    ) -> Result<Option<T>, Fault> {
        let answer = self.listener()?.hook(call.clone(), hook, event).await?;
        let parsed = answer.filter(|answer| !answer.is_null()).map(serde_json::from_value).transpose();
        parsed.map_err(|error| Fault::Error(format!("its answer is malformed: {error}")))
    }

    /// Like [`Self::answer`], where a failure is reported and counts as no answer.
    pub async fn answer_or_report<T: DeserializeOwned>(
        &self,
        call: &Call,
        hook: Hook,
        event: &str,
    ) -> Option<T> {
        self.answer(call, hook, event).await.inspect_err(|fault| self.failed(hook.name(), fault)).ok()?
    }
}

/// `event` as JSON text, with the keys of `overrides` set in it.
pub(super) fn event_with(event: &Value, overrides: Value) -> String {
    let mut event = event.clone();
    if let (Value::Object(event), Value::Object(overrides)) = (&mut event, overrides) {
        event.extend(overrides);
    }
    json::to_string(&event)
}
