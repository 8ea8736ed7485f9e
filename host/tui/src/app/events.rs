//! What the conversation reports, and the state that is read from it.

use std::rc::Rc;

use pi_protocol::{Diagnostic, EntryBody, Event, Message as Said};

use super::App;
use super::bridge::Message;
use crate::editor::Draft;
use crate::footer::Routed;
use crate::transcript::{Content, Welcome};

impl App {
    pub(super) fn on_message(&mut self, message: Message) {
        match message {
            Message::Event(event) => self.on_event(*event),
            Message::Update(extension, update) => self.on_ui_update(&extension, update),
            Message::Ask(id, question, reply) => self.put_question(id, question, reply),
            Message::Withdraw(id) => self.panels.retain(|open| open.question != Some(id)),
            Message::Login(news) => self.on_login_news(news),
            Message::ThemeFileChanged => self.reload_theme_file(),
        }
    }

    fn on_event(&mut self, event: Event) {
        self.transcript.apply(&event);
        self.work.apply(&event);
        self.status.apply(&event);
        match event {
            Event::MessageEnd { message } => {
                if let Said::Assistant(reply) = &*message {
                    self.footer.stats.add_usage(&reply.usage);
                    self.footer.routed = Routed::of(reply).or(self.footer.routed.take());
                }
            }
            Event::AgentSettled { .. } => {
                self.sent_with_images.retain(|_| self.queued != Default::default());
                self.recount();
            }
            Event::MessageUpdate { .. } => self.drawn.expect_held_deltas(),
            Event::TurnEnd { .. } | Event::SessionInfoChanged { .. } | Event::ThinkingLevelChanged { .. } => {
                self.refresh_state()
            }
            Event::EntryAppended { entry } => {
                if let EntryBody::Usage(record) = &entry.body {
                    self.footer.stats.add_usage(&record.usage);
                }
            }
            Event::QueueUpdate(queued) => self.queued = queued,
            Event::CompactionEnd { error_message, aborted, .. } => {
                match error_message {
                    _ if aborted => {
                        self.notify(Diagnostic::warning("Compaction stopped. The history is unchanged."))
                    }
                    Some(error) => self.complain(error),
                    None => {}
                }
                self.recount();
            }
            Event::BashExecutionUpdate { delta, .. } => {
                if let Some(Content::Shell(run)) =
                    self.work.shell.and_then(|ticket| self.transcript.edit(ticket))
                {
                    run.append(&delta);
                }
            }
            Event::ExtensionError { extension_path, event, error } => {
                self.complain(format!("{extension_path} failed in {event}: {error}"))
            }
            Event::Notice(notice) => self.notify(notice),
            Event::SessionChanged => {
                self.load_session();
                self.reprint();
                self.recount();
            }
            Event::StateChanged => self.refresh_all(),
            Event::ShutdownRequested => self.quit(),
            _ => {}
        }
    }

    /// Starts the transcript afresh from the current branch.
    pub(super) fn load_session(&mut self) {
        Rc::make_mut(&mut self.context).cwd = self.client.cwd();
        self.viewport = Default::default();
        self.footer.stats = Default::default();
        self.transcript.clear();
        self.transcript.push(Content::Welcome(Box::new(Welcome {
            verbose: self.options.verbose,
            ..Welcome::default()
        })));
        let entries = self.client.context_entries();
        self.transcript.load(&entries);
        self.footer.routed =
            entries.iter().rev().find_map(|entry| Routed::of(entry.message()?.as_assistant()?));
        let prompts = entries.iter().rev().filter_map(|entry| Draft::of_prompt(entry.message()?));
        let recent: Vec<_> = prompts.take(crate::editor::HISTORY_LENGTH).collect();
        recent.into_iter().rev().for_each(|draft| self.editor.remember(draft));
        self.refresh_all();
    }

    pub(super) fn refresh_state(&mut self) {
        self.footer.state = self.client.state();
        self.footer.usage = self.client.context_usage();
    }

    /// Reads again everything that a reload or a change of settings may have changed.
    pub(super) fn refresh_all(&mut self) {
        self.refresh_state();
        self.refresh_settings();
        let resources = self.client.resources();
        self.completer.has_extensions = !resources.extensions.is_empty();
        let scoped_models =
            self.client.scoped_models().iter().map(|scoped| scoped.model.id.clone()).collect();
        let header = self.slots.header.get().cloned();
        if let Some(Content::Welcome(welcome)) = self.transcript.edit(self.transcript.ticket(0)) {
            **welcome = Welcome { resources, scoped_models, header, verbose: welcome.verbose };
        }
    }

    /// Takes the totals from the session, which also counts summaries and child agents.
    pub(super) fn recount(&mut self) {
        self.refresh_state();
        self.spawn_blocking(
            |client| client.stats(),
            |app, stats| {
                if stats.session_id == app.footer.state.session_id {
                    app.footer.stats = stats;
                }
            },
        );
    }
}
