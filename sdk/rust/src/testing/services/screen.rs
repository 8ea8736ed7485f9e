//! Fakes of the interfaces in `ui.wit`.

use super::{Outcome, done, note, scene, unavailable};
use crate::bindings::wit;
use crate::env::{self, Mode};

pub mod ui {
    use wit::ui::{Dialog, Placement, Severity, Size};

    use super::*;
    use crate::testing::Answer;

    pub fn notify(message: &str, _: Severity) {
        scene().notices.push(message.to_owned());
    }

    pub fn set_status(key: &str, text: Option<&str>) {
        match text {
            Some(text) => scene().statuses.insert(key.to_owned(), text.to_owned()),
            None => scene().statuses.remove(key),
        };
    }

    pub fn set_widget(key: &str, lines: Option<&[String]>, _: Placement) {
        match lines {
            Some(lines) => scene().widgets.insert(key.to_owned(), lines.to_vec()),
            None => scene().widgets.remove(key),
        };
    }

    pub fn set_header(lines: Option<&[String]>) -> Outcome {
        set_widget("header", lines, Placement::AboveEditor);
        Ok(())
    }

    pub fn set_footer(lines: Option<&[String]>) -> Outcome {
        set_widget("footer", lines, Placement::BelowEditor);
        Ok(())
    }

    pub fn footer_data() -> String {
        serde_json::json!({"statuses": scene().statuses}).to_string()
    }

    pub fn set_title(title: &str) {
        note(format!("set-title {title}"));
    }

    pub fn set_working(change: &str) {
        note(format!("set-working {change}"));
    }

    async fn ask(dialog: Dialog, body: &[String]) -> Answer {
        if !env::has_ui() {
            return Answer::Cancel;
        }
        scene().dialogs.push([&[dialog.title], body].concat().join("\n"));
        let answer = scene().answers.pop_front().unwrap_or(Answer::Cancel);
        if answer == Answer::Ignore {
            crate::bindings::host::clock::sleep(dialog.timeout_ms.unwrap_or(u64::MAX)).await;
        }
        answer
    }

    pub async fn select(dialog: Dialog, options: Vec<String>) -> Option<String> {
        let Answer::Choose(index) = ask(dialog, &options).await else { return None };
        Some(options[index].clone())
    }

    pub async fn confirm(dialog: Dialog, message: String) -> bool {
        ask(dialog, &[message]).await == Answer::Yes
    }

    pub async fn input(dialog: Dialog, placeholder: Option<String>) -> Option<String> {
        let Answer::Text(text) = ask(dialog, placeholder.as_slice()).await else { return None };
        Some(text)
    }

    pub async fn edit(dialog: Dialog, text: String) -> Option<String> {
        input(dialog, Some(text)).await
    }

    pub fn editor_text() -> Outcome<String> {
        Ok(scene().editor_text.clone())
    }

    pub fn set_editor_text(text: &str) {
        scene().editor_text = text.to_owned();
    }

    pub fn paste(text: &str) {
        scene().editor_text += text;
    }

    pub fn terminal_size() -> Option<Size> {
        let (width, height) = scene().size.map_or((80, 24), |size| (size.width as u32, size.height as u32));
        (env::info().mode == Mode::Tui).then_some(Size { width, height })
    }

    /// There is no theme, so styled text comes out plain.
    pub fn theme(_: Option<&str>) -> Option<String> {
        None
    }

    pub fn themes() -> String {
        "[]".to_owned()
    }

    pub fn set_theme(name: &str) -> Outcome {
        done(format!("set-theme {name}"))
    }

    pub fn keybindings() -> String {
        "{}".to_owned()
    }

    pub fn tools_expanded() -> bool {
        scene().actions.iter().rev().find_map(|action| action.strip_prefix("set-tools-expanded "))
            == Some("true")
    }

    pub fn set_tools_expanded(expanded: bool) {
        note(format!("set-tools-expanded {expanded}"));
    }

    pub fn redraw(tool_call_id: Option<&str>) {
        note(format!("redraw {}", tool_call_id.unwrap_or("all")));
    }
}

pub mod views {
    use std::cell::Cell;

    use wit::types::Key;
    use wit::views::{Position, ViewEvent};

    use super::*;

    pub struct View {
        untold_size: Cell<Option<wit::ui::Size>>,
    }

    pub fn open(_: &Position) -> Outcome<View> {
        let size = ui::terminal_size().ok_or_else(|| unavailable("views in this mode"))?;
        Ok(View { untold_size: Cell::new(Some(size)) })
    }

    impl View {
        pub async fn next(&self) -> ViewEvent {
            match self.untold_size.take() {
                Some(size) => ViewEvent::Resize(size),
                None => scene().keys.pop_front().map_or(ViewEvent::Closed, ViewEvent::Key),
            }
        }

        pub fn draw(&self, lines: &[String]) {
            scene().frames.push(lines.to_vec());
        }

        pub fn set_hidden(&self, hidden: bool) {
            note(format!("set-hidden {hidden}"));
        }

        pub fn set_focused(&self, focused: bool) {
            note(format!("set-focused {focused}"));
        }

        pub fn bounds(&self) -> Option<String> {
            None
        }

        pub async fn next_mouse(&self) -> Option<String> {
            None
        }

        pub fn set_text(&self, text: &str) {
            ui::set_editor_text(text);
        }

        pub fn submit(&self, text: &str) -> Outcome {
            scene().sent.push(crate::Message::user(text));
            Ok(())
        }

        pub fn pass(&self, key: &Key) {
            note(format!("pass {}", key.name));
        }
    }
}
