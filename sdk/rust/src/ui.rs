//! Notices, slots and dialogs. In a mode that lacks a slot, setting it does nothing; with no UI, dialogs answer
//! "cancelled" at once. Style text with a [`Theme`](crate::theme::Theme).

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

pub use crate::bindings::wit::ui::Placement;
use crate::bindings::wit::ui::Severity;
use crate::bindings::{host, wit};
use crate::json::promised;
use crate::{call, time};

/// Shows a notice. With no UI it goes to standard error.
pub fn notify(message: impl AsRef<str>) {
    host::ui::notify(message.as_ref(), Severity::Info);
}

/// Shows a warning.
pub fn warn(message: impl AsRef<str>) {
    host::ui::notify(message.as_ref(), Severity::Warning);
}

/// Shows an error.
pub fn error(message: impl AsRef<str>) {
    host::ui::notify(message.as_ref(), Severity::Error);
}

/// Sets a short text in the footer.
pub fn set_status(key: &str, text: impl AsRef<str>) {
    host::ui::set_status(key, Some(text.as_ref()));
}

/// Removes a status.
pub fn clear_status(key: &str) {
    host::ui::set_status(key, None);
}

/// Sets a block of lines beside the editor.
pub fn set_widget(key: &str, lines: &[String], placement: Placement) {
    host::ui::set_widget(key, Some(lines), placement);
}

/// Removes a widget.
pub fn clear_widget(key: &str) {
    host::ui::set_widget(key, None, Placement::AboveEditor);
}

/// Replaces the header, or restores pi's. Needs `ui`.
pub fn set_header(lines: Option<&[String]>) -> Result<()> {
    Ok(host::ui::set_header(lines)?)
}

/// Replaces the footer, or restores pi's. Needs `ui`.
pub fn set_footer(lines: Option<&[String]>) -> Result<()> {
    Ok(host::ui::set_footer(lines)?)
}

shapes! {
    /// What pi's footer shows.
    pub struct FooterData {
        pub git_branch: Option<String>,
        pub statuses: BTreeMap<String, String>,
        pub available_provider_count: usize,
    }
}

/// What a footer of your own may want to show.
pub fn footer_data() -> FooterData {
    promised(&host::ui::footer_data())
}

/// Sets the terminal's title.
pub fn set_title(title: &str) {
    host::ui::set_title(title);
}

/// Replaces the message shown while the agent works, or restores pi's.
pub fn set_working_message(message: Option<&str>) {
    host::ui::set_working(&json!({"message": message}).to_string());
}

/// Shows or hides the line that says the agent is working.
pub fn set_working_visible(visible: bool) {
    host::ui::set_working(&json!({"visible": visible}).to_string());
}

/// Replaces the spinner's frames and pace, or restores pi's.
pub fn set_working_indicator(animation: Option<(&[&str], Duration)>) {
    let indicator =
        animation.map(|(frames, pace)| json!({"frames": frames, "intervalMs": time::milliseconds(pace)}));
    host::ui::set_working(&json!({"indicator": indicator}).to_string());
}

/// Replaces the label that stands for hidden thinking, or restores pi's.
pub fn set_hidden_thinking_label(label: Option<&str>) {
    host::ui::set_working(&json!({"hiddenThinkingLabel": label}).to_string());
}

/// A dialog's title, and how long it waits. A string converts into one that waits for ever.
#[derive(Clone, Debug)]
pub struct Dialog {
    title: String,
    timeout: Option<Duration>,
}

impl Dialog {
    /// A dialog that counts down and then cancels itself. `None` waits for ever.
    pub fn timed(title: impl Into<String>, timeout: impl Into<Option<Duration>>) -> Self {
        Self { title: title.into(), timeout: timeout.into() }
    }

    fn lower(self) -> wit::ui::Dialog {
        wit::ui::Dialog {
            title: self.title,
            call: call::id(),
            timeout_ms: self.timeout.map(time::milliseconds),
        }
    }
}

impl<T: Into<String>> From<T> for Dialog {
    fn from(title: T) -> Self {
        Self::timed(title, None)
    }
}

/// Asks the user to choose, and returns the index of the option. `None` if cancelled.
pub async fn select(dialog: impl Into<Dialog>, options: &[impl AsRef<str>]) -> Option<usize> {
    let labels = options.iter().map(|option| option.as_ref().to_owned()).collect();
    let choice = host::ui::select(dialog.into().lower(), labels).await?;
    options.iter().position(|option| option.as_ref() == choice)
}

/// Asks a question. Cancelling answers no.
pub async fn confirm(dialog: impl Into<Dialog>, message: impl Into<String>) -> bool {
    host::ui::confirm(dialog.into().lower(), message.into()).await
}

/// Asks for one line. `None` if cancelled.
pub async fn input(dialog: impl Into<Dialog>, placeholder: Option<&str>) -> Option<String> {
    host::ui::input(dialog.into().lower(), placeholder.map(str::to_owned)).await
}

/// Lets the user edit any number of lines. `None` if cancelled.
pub async fn edit(dialog: impl Into<Dialog>, text: impl Into<String>) -> Option<String> {
    host::ui::edit(dialog.into().lower(), text.into()).await
}

/// The prompt being typed. Needs `ui`.
pub fn editor_text() -> Result<String> {
    Ok(host::ui::editor_text()?)
}

/// Replaces the prompt being typed. The user still has to send it.
pub fn set_editor_text(text: &str) {
    host::ui::set_editor_text(text);
}

/// Inserts text at the cursor, as a paste would.
pub fn paste(text: &str) {
    host::ui::paste(text);
}

/// A size in cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    pub(crate) fn lift(size: wit::ui::Size) -> Self {
        Self { width: size.width as usize, height: size.height as usize }
    }
}

/// The terminal's size, if there is one. [`Resize`](crate::event::Resize) tells of a change.
pub fn terminal_size() -> Option<Size> {
    host::ui::terminal_size().map(Size::lift)
}

/// The keys of an action of `keybindings.json`, defaults included. `None` if the action is unknown.
pub fn keys_of(action: &str) -> Option<Vec<String>> {
    Some(match promised::<Value>(&host::ui::keybindings()).get(action)? {
        Value::String(key) => vec![key.clone()],
        keys => keys.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect(),
    })
}

/// Whether tool rows show their whole output.
pub fn tools_expanded() -> bool {
    host::ui::tools_expanded()
}

/// Expands or collapses all tool rows.
pub fn set_tools_expanded(expanded: bool) {
    host::ui::set_tools_expanded(expanded);
}

/// Has the row of one tool call drawn again, or all of the extension's rows.
pub fn redraw(tool_call_id: Option<&str>) {
    host::ui::redraw(tool_call_id);
}
