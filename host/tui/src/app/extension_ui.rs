//! What extensions do beyond filling slots: questions, the editor, renderers and the key filter.

use std::rc::Rc;
use std::time::Duration;

use pi_protocol::Diagnostic;
use pi_protocol::auth::LoginQuestion;
use pi_protocol::client::Queue;
use pi_protocol::ui::{Answer, DialogKind, UiUpdate, ViewPlace};
use tokio::sync::oneshot;

use super::App;
use super::bridge::Question;
use super::hosting::{After, Open};
use crate::input::Input;
use crate::panels::DialogPanel;
use crate::slots::{Place, View};
use crate::transcript::{Content, RenderRequest};

/// How long extensions get to filter a key. One that overruns sees no more keys until it has answered.
const FILTER_DEADLINE: Duration = Duration::from_millis(50);

impl App {
    pub(super) fn on_ui_update(&mut self, extension: &str, update: UiUpdate) {
        let changes_transcript =
            matches!(update, UiUpdate::Header(_) | UiUpdate::HiddenThinkingLabel(_) | UiUpdate::Reset);
        if matches!(update, UiUpdate::Reset) {
            self.transcript.invalidate();
        }
        match self.slots.apply(extension, update) {
            Some(UiUpdate::Notify { message, severity }) => {
                self.transcript
                    .push(Content::Notice(Diagnostic { severity, message }, Some(extension.into())));
            }
            Some(UiUpdate::EditorText(text)) => {
                self.note_foreign_edit();
                self.set_editor_text(&text);
            }
            Some(UiUpdate::Paste(text)) => {
                self.note_foreign_edit();
                self.editor.paste(&text);
                self.tell_editor_view();
            }
            Some(UiUpdate::ToolsExpanded(expanded)) => self.set_expanded(expanded),
            Some(UiUpdate::Theme(name)) => {
                self.options.theme = Some(name);
                self.select_theme().into_iter().for_each(|problem| self.notify(problem));
            }
            Some(UiUpdate::Invalidate { tool_call_id: Some(id) }) => self.transcript.invalidate_call(&id),
            Some(UiUpdate::Invalidate { tool_call_id: None }) => self.transcript.invalidate(),
            Some(UiUpdate::OpenView { id, place, input }) => {
                if place == ViewPlace::Editor {
                    input.text(self.editor.draft().expanded());
                }
                self.slots.views.push(View::new(extension, id, place, input));
            }
            Some(update) => self.on_editor_view(extension, update),
            None if changes_transcript => self.show_transcript_slots(),
            None => {}
        }
    }

    fn show_transcript_slots(&mut self) {
        let label = self.slots.thinking_label.get();
        if label != self.context.hidden_thinking_label.as_ref() {
            Rc::make_mut(&mut self.context).hidden_thinking_label = label.cloned();
        }
        if let Some(Content::Welcome(welcome)) = self.transcript.edit(self.transcript.ticket(0)) {
            welcome.header = self.slots.header.get().cloned();
        }
    }

    /// What only a view in the editor's place may do.
    fn on_editor_view(&mut self, extension: &str, update: UiUpdate) {
        let (UiUpdate::ViewText { id, .. } | UiUpdate::ViewSubmit { id, .. } | UiUpdate::ViewPass { id, .. }) =
            update
        else {
            return;
        };
        let Some(view) = self.slots.view(extension, id).filter(|view| matches!(view.place, Place::Editor))
        else {
            return;
        };
        self.authorship.is_foreign = true;
        match update {
            UiUpdate::ViewText { text, .. } => self.editor.set_text(&text),
            UiUpdate::ViewSubmit { text, .. } => {
                self.editor.take();
                self.submit(text.into(), Queue::Steer);
            }
            UiUpdate::ViewPass { key, .. } => {
                if let Some([input @ Input::Key(key, _)]) =
                    view.redeem(&key).map(|key| Input::decode(&key.raw)).as_deref()
                    && (!self.sends(input) || self.may_steer(extension))
                {
                    self.app_key(*key);
                }
            }
            _ => {}
        }
    }

    pub(super) fn set_editor_text(&mut self, text: &str) {
        self.editor.set_text(text);
        self.tell_editor_view();
    }

    /// Passes a change of the prompt's text on to an extension's editor.
    pub(super) fn tell_editor_view(&mut self) {
        self.completer.close();
        for view in self.slots.views.iter().filter(|view| matches!(view.place, Place::Editor)) {
            view.input.text(self.editor.draft().expanded());
        }
    }

    pub(super) fn put_question(
        &mut self,
        id: u64,
        question: Question,
        reply: oneshot::Sender<Option<Answer>>,
    ) {
        let is_elsewhere = !self.editor.text().is_empty() || !self.panels.is_empty();
        let dialog = match question {
            Question::Dialog(dialog) => {
                DialogPanel::unasked(dialog, is_elsewhere && self.keys.pressed_lately())
            }
            Question::Login(LoginQuestion::Text { message }) => DialogPanel::line(message, "", false),
            Question::Login(LoginQuestion::Secret { message }) => DialogPanel::line(message, "", true),
            Question::Login(LoginQuestion::Select { message, options }) => {
                DialogPanel::own(message, DialogKind::Select { options })
            }
        };
        let mut reply = Some(reply);
        let answer = move |_: &mut App, _: &mut DialogPanel, answer| {
            reply.take().map(|reply| reply.send(answer));
            After::Close
        };
        self.panels.push(Open { question: Some(id), panel: Box::new((dialog, answer)) });
    }

    /// Has extensions draw the items that were just laid out. The usual drawing shows meanwhile.
    pub(super) fn ask_renderers(&mut self) {
        for request in self.transcript.render_requests(|renderable| self.client.has_renderer(renderable)) {
            let RenderRequest { ticket, renderable, columns, expanded } = request;
            self.spawn(
                |client| async move { client.render(renderable, columns as u16, expanded).await },
                move |app, lines| app.transcript.rendered(ticket, lines),
            );
        }
    }

    /// Shows a key to extensions. Later keys wait in line, to keep their order.
    pub(super) fn filter(&mut self, input: Input) {
        self.keys.waiting = Some(Default::default());
        let (client, key) = (self.client.clone(), input.for_extension());
        let mut answer = tokio::spawn(async move { client.filter_key(key).await });
        self.spawn(
            |_| async move { tokio::time::timeout(FILTER_DEADLINE, &mut answer).await.map_err(|_| answer) },
            |app, outcome| {
                let waiting = app.keys.waiting.take().unwrap_or_default();
                match outcome {
                    Ok(Ok(None)) => {}
                    Ok(Ok(Some(key))) if key.raw != input.for_extension().raw => {
                        app.route_replacement(&key.raw)
                    }
                    Ok(_) => app.route(input),
                    Err(answer) => {
                        app.keys.filter_is_late = true;
                        app.spawn(|_| answer, |app, _| app.keys.filter_is_late = false);
                        app.route(input);
                    }
                }
                waiting.into_iter().for_each(|input| app.dispatch(input));
                app.draw();
            },
        );
    }

    /// Acts on the keys that an extension put in place of one. Only the user's own key sends a prompt.
    fn route_replacement(&mut self, raw: &str) {
        for input in Input::decode(raw) {
            if !self.sends(&input) {
                self.route(input);
            }
        }
        self.authorship.is_foreign = true;
    }
}
