//! The open session, with its context kept up to date so that a turn doesn't rebuild it.

use std::sync::Arc;

use pi_protocol::{
    Entry, EntryBody, Event, Message,
    client::{Error, Result},
};
use pi_session::{Context, ContextEntry, Session};

use crate::Conversation;

pub(crate) struct Log {
    session: Session,
    context: Option<Context>,
}

impl Log {
    pub fn new(session: Session) -> Self {
        Self { session, context: None }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// For changes that may alter the context.
    pub fn session_mut(&mut self) -> &mut Session {
        self.context = None;
        &mut self.session
    }

    pub fn context(&mut self) -> &Context {
        self.context.get_or_insert_with(|| self.session.context())
    }

    fn append(&mut self, body: EntryBody) -> Arc<Entry> {
        let entry = self.session.append(body);
        let messages = match &entry.body {
            EntryBody::Message { message } => Some(vec![message.clone()]),
            EntryBody::Usage(_) | EntryBody::Custom { .. } => Some(Vec::new()),
            _ => None,
        };
        match (&mut self.context, messages) {
            (Some(context), Some(messages)) => {
                context.entries.push(ContextEntry { entry: entry.clone(), messages })
            }
            _ => self.context = None,
        }
        entry
    }
}

impl Conversation {
    /// Makes sure that all of the session is on disk. An error means that some of it will be lost at exit.
    pub fn save(&self) -> Result<()> {
        self.log.lock().session.flush().map_err(Error::new)
    }

    /// Works on the session, then passes on what it has to tell the user.
    pub(crate) fn with_log<T>(&self, work: impl FnOnce(&mut Log) -> T) -> T {
        let mut log = self.log.lock();
        let outcome = work(&mut log);
        let warnings = log.session.take_warnings();
        drop(log);
        self.notify(warnings);
        outcome
    }

    pub(crate) fn append(&self, body: impl Into<EntryBody>) -> Arc<Entry> {
        self.with_log(|log| log.append(body.into()))
    }

    /// Appends an entry that no other event announces.
    pub(crate) fn append_and_tell(&self, body: EntryBody) {
        self.tell(&Event::EntryAppended { entry: self.append(body) });
    }

    /// Adds a message outside any turn.
    pub(crate) fn append_message(&self, message: Arc<Message>) {
        self.append(message.clone());
        if let Message::Custom(_) = *message {
            self.tell(&Event::MessageStart { message: message.clone() });
            self.tell(&Event::MessageEnd { message });
        }
    }
}
