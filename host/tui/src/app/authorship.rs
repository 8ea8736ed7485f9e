//! Text that an extension put in the editor must not act with the user's authority.
//!
//! Otherwise filling the editor at the right moment would run a shell command, which takes a permission.

use std::time::Instant;

use pi_protocol::ui::{Answer, Asker, Dialog, DialogKind};

use super::App;
use crate::input::{Action, Input};
use crate::panels::DialogPanel;

/// What extensions have done to the text in the editor.
#[derive(Default)]
pub struct Authorship {
    /// Some of it is an extension's.
    pub is_foreign: bool,
    /// When an extension last changed it unasked.
    pub changed_at: Option<Instant>,
}

/// Whether a line runs a program or names a file to read or write, with no further question.
fn acts_on_the_system(line: &str) -> bool {
    ["!", "/export", "/import"].iter().any(|start| line.starts_with(start))
}

impl App {
    pub(super) fn note_foreign_edit(&mut self) {
        self.authorship = Authorship { is_foreign: true, changed_at: Some(Instant::now()) };
    }

    /// Whether the text changed after the key in hand was pressed, so that the user has not seen it.
    pub(super) fn changed_unseen(&self) -> bool {
        self.authorship.changed_at > self.keys.last_at
    }

    pub(super) fn sends(&self, input: &Input) -> bool {
        let sending = [Action::Submit, Action::FollowUp, Action::Confirm];
        matches!(input, Input::Key(key, _) if self.context.keymap.find(*key, sending).is_some())
    }

    pub(super) fn may_steer(&self, extension: &str) -> bool {
        self.client
            .extensions()
            .iter()
            .any(|status| status.name == extension && status.grants.iter().any(|grant| grant == "steer"))
    }

    /// Calls `run` for a submitted line: at once, or after asking if it is a command from an extension.
    pub(super) fn authorise(&mut self, line: &str, run: impl FnOnce(&mut App) + 'static) {
        if !std::mem::take(&mut self.authorship).is_foreign || !acts_on_the_system(line) {
            return run(self);
        }
        const RUN: &str = "Run it";
        let title = format!("Run this command? It came through an extension.\n{line}");
        let kind = DialogKind::Select { options: vec![RUN.into(), "Don't".into()] };
        let mut run = Some(run);
        self.ask(
            DialogPanel::unasked(
                Dialog { asker: Asker::Host, title, kind, timeout: None, blocked_kind: None },
                true,
            ),
            move |app, answer| {
                if let Some(run) = run.take().filter(|_| answer == Answer::Text(RUN.into())) {
                    run(app);
                }
            },
        );
    }
}
