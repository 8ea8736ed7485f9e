//! `ui`: notices, slots and dialogs.

use std::time::Duration;

use pi_policy::Action;
use pi_protocol::{
    JsonObject, Severity,
    extension::Query,
    json,
    theme::{Theme, Token},
    ui::{Answer, Asker, BlockedKind, Dialog, DialogKind, Indicator, Mode, Placement, UiUpdate},
};
use serde::{Deserialize, Deserializer};

use super::{Access, Error, Imports, Result, WithStore, context};
use crate::{
    bindings::{types::ErrorKind, ui},
    convert::{self, clip, clip_lines},
    limits,
    run::{Slot, Wait},
};

/// Notices and pastes stay on the screen, so each counts as a message of this size: a hundred a second.
const LASTING_BYTES: usize = 100 << 10;

/// The argument of `set-working`. The outer option is absence, the inner one `null`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkingChange {
    #[serde(deserialize_with = "present")]
    message: Option<Option<String>>,
    #[serde(deserialize_with = "present")]
    visible: Option<Option<bool>>,
    #[serde(deserialize_with = "present")]
    indicator: Option<Option<Indicator>>,
    #[serde(deserialize_with = "present")]
    hidden_thinking_label: Option<Option<String>>,
    blocked_kind: Option<BlockedKind>,
}

fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl Imports {
    /// Keeps count of the statuses and widgets, and says whether this change should be passed on.
    fn claim_slot(&mut self, kind: &'static str, key: &str, is_set: bool) -> bool {
        let slot = (kind, key.to_owned());
        if !is_set {
            return self.slots.remove(&slot);
        }
        if self.slots.len() >= limits::NAMED_ITEMS && !self.slots.contains(&slot) {
            self.note_failure("ui", Err(Error::too_many("statuses and widgets", limits::NAMED_ITEMS)));
            return false;
        }
        self.slots.insert(slot);
        true
    }

    fn change_working(&mut self, change: WorkingChange) {
        self.next_blocked_kind = change.blocked_kind.or(self.next_blocked_kind);
        let updates = [
            ("message", change.message.map(UiUpdate::WorkingMessage)),
            ("visible", change.visible.map(|visible| UiUpdate::WorkingVisible(visible.unwrap_or(true)))),
            ("indicator", change.indicator.map(UiUpdate::WorkingIndicator)),
            ("thinking label", change.hidden_thinking_label.map(UiUpdate::HiddenThinkingLabel)),
        ];
        for (name, update) in updates {
            if let Some(update) = update {
                self.context.draw(Slot::Single(name), update);
            }
        }
    }
}

impl ui::Host for Imports {
    async fn notify(&mut self, message: String, severity: ui::Severity) {
        let severity = match severity {
            ui::Severity::Info => Severity::Info,
            ui::Severity::Warning => Severity::Warning,
            ui::Severity::Error => Severity::Error,
        };
        let message = clip(message);
        self.context.pace(LASTING_BYTES + message.len()).await;
        self.context.show(UiUpdate::Notify { message, severity });
    }

    async fn set_status(&mut self, key: String, text: Option<String>) {
        let key = clip(key);
        if self.claim_slot("status", &key, text.is_some()) {
            self.context.draw(Slot::Status(key.clone()), UiUpdate::Status { key, text: text.map(clip) });
        }
    }

    async fn set_widget(&mut self, key: String, content: Option<Vec<String>>, placement: ui::Placement) {
        let placement = match placement {
            ui::Placement::AboveEditor => Placement::AboveEditor,
            ui::Placement::BelowEditor => Placement::BelowEditor,
        };
        let key = clip(key);
        if self.claim_slot("widget", &key, content.is_some()) {
            let lines = content.map(clip_lines);
            self.context.draw(Slot::Widget(key.clone()), UiUpdate::Widget { key, lines, placement });
        }
    }

    async fn set_header(&mut self, content: Option<Vec<String>>) -> Result<()> {
        self.context.authorize(&Action::Ui("replace the header")).await?;
        self.context.draw(Slot::Single("header"), UiUpdate::Header(content.map(clip_lines)));
        Ok(())
    }

    async fn set_footer(&mut self, content: Option<Vec<String>>) -> Result<()> {
        self.context.authorize(&Action::Ui("replace the footer")).await?;
        self.context.draw(Slot::Single("footer"), UiUpdate::Footer(content.map(clip_lines)));
        Ok(())
    }

    async fn footer_data(&mut self) -> String {
        self.query(Query::FooterData)
    }

    async fn set_title(&mut self, title: String) {
        self.context.draw(Slot::Single("title"), UiUpdate::Title(clip(title)));
    }

    async fn set_working(&mut self, change: String) {
        let outcome = convert::parse(&clip(change), "change").map(|change| self.change_working(change));
        self.note_failure("ui.set-working", outcome);
    }

    async fn editor_text(&mut self) -> Result<String> {
        self.context.authorize(&Action::Ui("read the prompt being typed")).await?;
        Ok(self.context.host().ui().map(|ui| ui.editor_text()).unwrap_or_default())
    }

    async fn set_editor_text(&mut self, text: String) {
        self.context.pace(LASTING_BYTES + text.len()).await;
        self.context.show(UiUpdate::EditorText(clip(text)));
    }

    async fn paste(&mut self, text: String) {
        self.context.pace(LASTING_BYTES + text.len()).await;
        self.context.show(UiUpdate::Paste(clip(text)));
    }

    async fn terminal_size(&mut self) -> Option<ui::Size> {
        let host = self.context.host();
        let (width, height) = host.ui().filter(|_| host.surroundings().mode == Mode::Tui)?.size();
        Some(ui::Size { width: width.into(), height: height.into() })
    }

    async fn theme(&mut self, name: Option<String>) -> Option<String> {
        self.context.host().theme(name.as_deref()).map(|theme| theme_json(&theme))
    }

    async fn themes(&mut self) -> String {
        self.query(Query::Themes)
    }

    async fn set_theme(&mut self, name: String) -> Result<()> {
        self.context.authorize(&Action::Ui("change the theme")).await?;
        if self.context.host().theme(Some(&name)).is_none() {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no theme {name:?}")));
        }
        self.context.draw(Slot::Single("theme"), UiUpdate::Theme(name));
        Ok(())
    }

    async fn keybindings(&mut self) -> String {
        self.query(Query::Keybindings)
    }

    async fn tools_expanded(&mut self) -> bool {
        self.context.host().ui().is_some_and(|ui| ui.tools_expanded())
    }

    async fn set_tools_expanded(&mut self, expanded: bool) {
        self.context.draw(Slot::Single("tools expanded"), UiUpdate::ToolsExpanded(expanded));
    }

    async fn redraw(&mut self, tool_call_id: Option<String>) {
        self.context.pace(tool_call_id.as_ref().map_or(0, String::len)).await;
        self.context.draw(Slot::Redraw(tool_call_id.clone()), UiUpdate::Invalidate { tool_call_id });
    }
}

fn theme_json(theme: &Theme) -> String {
    let codes = |background: bool| -> JsonObject {
        let tokens = Token::ALL.iter().filter(|token| token.is_background() == background);
        tokens.map(|&token| (token.name().to_owned(), theme.escape(token).into())).collect()
    };
    json::to_string(&serde_json::json!({ "name": theme.name, "fg": codes(false), "bg": codes(true) }))
}

impl<T> ui::HostWithStore<T> for WithStore {
    async fn select(store: &Access<T>, dialog: ui::Dialog, options: Vec<String>) -> Option<String> {
        text(ask(store, dialog, DialogKind::Select { options: clip_lines(options) }).await)
    }

    async fn confirm(store: &Access<T>, dialog: ui::Dialog, message: String) -> bool {
        ask(store, dialog, DialogKind::Confirm { message: clip(message) }).await
            == Some(Answer::Confirmed(true))
    }

    async fn input(store: &Access<T>, dialog: ui::Dialog, placeholder: Option<String>) -> Option<String> {
        text(ask(store, dialog, DialogKind::Input { placeholder: placeholder.map(clip) }).await)
    }

    async fn edit(store: &Access<T>, dialog: ui::Dialog, prefill: String) -> Option<String> {
        let prefill = Some(clip(prefill)).filter(|text| !text.is_empty());
        text(ask(store, dialog, DialogKind::Editor { prefill }).await)
    }
}

async fn ask<T>(store: &Access<T>, dialog: ui::Dialog, kind: DialogKind) -> Option<Answer> {
    let context = context(store);
    let blocked_kind = super::with(store, |imports| imports.next_blocked_kind.take());
    let _turn = context.take_turn().ok()?;
    let call = dialog.call.and_then(|id| context.calls.get(id));
    let cancel = call.as_ref().map(|call| call.cancel.clone()).unwrap_or_default();
    let dialog = Dialog {
        asker: Asker::Extension(context.link.setup.name.clone()),
        title: clip(dialog.title),
        kind,
        blocked_kind,
        timeout: dialog.timeout_ms.filter(|&milliseconds| milliseconds > 0).map(Duration::from_millis),
    };
    context.flush_screen();
    let answer = cancel.run_until_cancelled(context.host().ask(call.as_ref(), dialog));
    context.waiting(Wait::User, answer).await.flatten()
}

fn text(answer: Option<Answer>) -> Option<String> {
    match answer? {
        Answer::Text(text) => Some(text),
        Answer::Confirmed(_) => None,
    }
}
