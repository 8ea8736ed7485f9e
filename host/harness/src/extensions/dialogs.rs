//! The queue of dialogs: one at a time, each with its timeout, and none without a UI.

use pi_protocol::ui::{Answer, Asker, Dialog, DialogKind};

use super::stage::Stage;

#[derive(Default)]
pub(super) struct Dialogs {
    /// Held by the dialog on screen. The lock is fair, so dialogs appear in the order they were asked.
    screen: tokio::sync::Mutex<()>,
}

impl Stage {
    /// Whether a dialog would reach anyone.
    pub fn has_ui(&self) -> bool {
        self.options.mode.has_ui() && self.ui().is_some()
    }

    /// Shows a dialog once those before it have closed. Its timeout starts when it appears.
    pub async fn ask(&self, dialog: Dialog) -> Option<Answer> {
        let ui = self.ui().filter(|_| self.has_ui())?;
        let _screen = self.dialogs.screen.lock().await;
        match dialog.timeout {
            Some(timeout) => tokio::time::timeout(timeout, ui.ask(dialog)).await.ok()?,
            None => ui.ask(dialog).await,
        }
    }

    /// Has the user pick one of `choices`, in a dialog that no extension can imitate.
    pub async fn choose<T>(&self, title: String, choices: Vec<(String, T)>) -> Option<T> {
        let options = choices.iter().map(|(label, _)| label.clone()).collect();
        let dialog = Dialog {
            asker: Asker::Host,
            title,
            kind: DialogKind::Select { options },
            timeout: None,
            blocked_kind: None,
        };
        let Answer::Text(chosen) = self.ask(dialog).await? else { return None };
        choices.into_iter().find(|(label, _)| *label == chosen).map(|(_, choice)| choice)
    }
}
