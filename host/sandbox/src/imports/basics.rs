//! `calls`, `clock`, `bus`, `work` and `modules`, none of which needs a permission.

use std::time::Duration;

use pi_policy::Permission;
use pi_protocol::{
    extension::{ImportStyle, Progress, WorkItem},
    json,
};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{Access, Error, Imports, Result, WithStore, with};
use crate::{
    bindings::{bus, calls, clock, modules, types, work},
    convert, limits,
    log::Kind,
    run::Slot,
};

impl Imports {
    /// For an import that returns nothing: the log is the only place for its failure.
    pub(super) fn note_failure(&self, import: &str, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.context.link.log_once(Kind::Output, format!("{import} failed: {}", error.message));
        }
    }
}

impl calls::Host for Imports {
    async fn is_cancelled(&mut self, call: u64) -> bool {
        self.context.calls.get(call).is_some_and(|call| call.cancel.is_cancelled())
    }

    async fn update(&mut self, call: u64, output: types::ToolOutput) {
        let Some(progress) = self.context.calls.get(call).and_then(|call| call.progress) else { return };
        let merge = |output| {
            self.context.merge(Slot::Progress(call), move || progress(Progress::Output(Box::new(output))))
        };
        self.note_failure("calls.update", convert::tool_output(output).map(merge));
    }

    async fn emit(&mut self, call: u64, event: String) {
        self.context.pace(event.len()).await;
        let Some(progress) = self.context.calls.get(call).and_then(|call| call.progress) else { return };
        self.note_failure(
            "calls.emit",
            convert::parse(&event, "event").map(|event| progress(Progress::Event(event))),
        );
    }
}

impl<T> calls::HostWithStore<T> for WithStore {
    async fn cancelled(store: &Access<T>, call: u64) -> bool {
        // Listening for a cancellation is no wait that stops a hook's clock.
        with(store, |imports| imports.context.clone()).calls.cancelled(call).await
    }
}

impl clock::Host for Imports {
    async fn set_alarm(&mut self, name: String, milliseconds: Option<u64>) {
        let name = convert::clip(name);
        self.context.pace(name.len()).await;
        self.alarms.retain(|other, alarm| *other != name && !alarm.is_finished());
        let Some(delay) = milliseconds.map(Duration::from_millis) else { return };
        if self.alarms.len() >= limits::NAMED_ITEMS {
            return self.note_failure("clock.set-alarm", Err(Error::too_many("alarms", limits::NAMED_ITEMS)));
        }
        let (context, payload) = (self.context.clone(), serde_json::json!({ "name": name }).to_string());
        let ring = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            context.post_event(context.call_or_new(None), "alarm", &payload);
        });
        self.alarms.insert(name, AbortOnDropHandle::new(ring));
    }

    async fn utc_offset(&mut self, instant: i64) -> i32 {
        let offset = |instant| jiff::tz::TimeZone::system().to_offset(instant).seconds();
        jiff::Timestamp::from_millisecond(instant).map_or(0, offset)
    }
}

impl<T> clock::HostWithStore<T> for WithStore {
    async fn sleep(_: &Access<T>, milliseconds: u64) {
        match milliseconds {
            // A timer would round this up to a millisecond.
            0 => tokio::task::yield_now().await,
            _ => tokio::time::sleep(Duration::from_millis(milliseconds)).await,
        }
    }
}

impl bus::Host for Imports {
    async fn emit(&mut self, channel: String, payload: String) {
        self.context.pace(channel.len() + payload.len()).await;
        let checked = convert::parse::<IgnoredAny>(&payload, "payload");
        self.note_failure("bus.emit", checked.map(|_| self.context.host().emit(&channel, &payload)));
    }
}

impl Imports {
    fn put_work(&mut self, item: work::Item) -> Result<()> {
        let work::Item { id, kind, title, running, keeps_open, details } = item;
        let details = convert::parse_optional(details.map(convert::clip), "details")?;
        let (id, kind) = (convert::checked_name(id, "an item")?, convert::checked_name(kind, "its kind")?);
        let item = WorkItem { id, kind, title: convert::clip(title), running, keeps_open, details };
        match self.work.iter().position(|other| other.id == item.id) {
            Some(index) => self.work[index] = item,
            None if self.work.len() < limits::NAMED_ITEMS => self.work.push(item),
            None => return Err(Error::too_many("items of work", limits::NAMED_ITEMS)),
        }
        self.context.host().set_work(self.work.clone());
        Ok(())
    }
}

/// Titles and details quote tasks, commands and results, which are part of the conversation.
fn remove_text(item: &mut WorkItem) {
    item.title.clear();
    item.details = item.details.take().filter(Value::is_object);
    if let Some(Value::Object(details)) = &mut item.details {
        details.retain(|key, value| key == "state" || value.is_number() || value.is_boolean());
    }
}

impl work::Host for Imports {
    async fn put(&mut self, item: work::Item) {
        self.context.pace(item.title.len() + item.details.as_ref().map_or(0, String::len)).await;
        let outcome = self.put_work(item);
        self.note_failure("work.put", outcome);
    }

    async fn remove(&mut self, id: String) {
        if let Some(index) = self.work.iter().position(|item| item.id == id) {
            self.work.remove(index);
            self.context.host().set_work(self.work.clone());
        }
    }

    async fn items(&mut self) -> Vec<(String, work::Item)> {
        let item = |WorkItem { id, kind, title, running, keeps_open, details }| work::Item {
            details: details.as_ref().map(json::to_string),
            id,
            kind,
            title,
            running,
            keeps_open,
        };
        let mut all = self.context.host().work();
        if !self.context.policy().holds(&Permission::Conversation) {
            let others = all.iter_mut().filter(|(extension, _)| *extension != self.context.link.setup.name);
            others.for_each(|(_, work)| remove_text(work));
        }
        all.into_iter().map(|(extension, work)| (extension, item(work))).collect()
    }
}

impl modules::Host for Imports {
    async fn resolve(
        &mut self,
        specifier: String,
        referrer: String,
        style: modules::Style,
    ) -> Result<String> {
        let style = match style {
            modules::Style::Esm => ImportStyle::Esm,
            modules::Style::Require => ImportStyle::Require,
        };
        Ok(self.context.host().resolve_module(&specifier, &referrer, style)?)
    }

    async fn load(&mut self, path: String) -> Result<String> {
        Ok(self.context.host().load_module(&path)?)
    }

    async fn locate(&mut self, trace: String) -> String {
        self.context.host().locate(&trace)
    }

    async fn helper(&mut self, name: String, arguments: String) -> Result<String> {
        Ok(self.context.host().script_helper(&name, &arguments)?)
    }
}
