//! What extensions, and the host on their behalf, ask of a front end.
//!
//! Text may hold colour escapes. A front end passes it through [`crate::text`] before it draws.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Entry, Message, Severity, ToolOutput, theme::Theme};

/// Marks the cursor in a line of [`UiUpdate::DrawView`].
pub const CURSOR_MARKER: &str = "\x1b_pi:c\x07";

/// The kind of front end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The terminal interface: dialogs, slots and views.
    Tui,
    /// Dialogs and some slots, drawn by another program.
    Rpc,
    /// Events on stdout, and no UI.
    Json,
    /// The final text on stdout, and no UI.
    #[default]
    Print,
}

impl Mode {
    /// Whether someone can answer a dialog.
    pub fn has_ui(self) -> bool {
        matches!(self, Self::Tui | Self::Rpc)
    }
}

/// A front end. The defaults are those of one that has no UI.
#[async_trait]
pub trait Ui: Send + Sync {
    /// Applies an extension's update. It never waits for drawing.
    fn update(&self, _extension: &str, _update: UiUpdate) {}

    /// Shows a dialog and waits; `None` is "cancelled". Dropping the future closes the dialog, which is how
    /// the host applies timeouts. The host shows one dialog at a time.
    async fn ask(&self, _dialog: Dialog) -> Option<Answer> {
        None
    }

    /// Columns and rows.
    fn size(&self) -> (u16, u16) {
        (80, 24)
    }

    /// What is in the editor.
    fn editor_text(&self) -> String {
        String::new()
    }

    /// Whether tool output is unfolded.
    fn tools_expanded(&self) -> bool {
        false
    }

    /// The theme in use, reduced to the colours that the terminal shows.
    fn theme(&self) -> Option<Theme> {
        None
    }

    /// The git branch of the working folder.
    fn git_branch(&self) -> Option<String> {
        None
    }

    /// The keys of every action, with the defaults filled in.
    fn keybindings(&self) -> Vec<(String, Vec<String>)> {
        Vec::new()
    }
}

/// A change to one of an extension's slots. `None` gives the slot back.
#[derive(Clone)]
#[expect(missing_docs, reason = "the variants say it")]
pub enum UiUpdate {
    Notify {
        message: String,
        severity: Severity,
    },
    Status {
        key: String,
        text: Option<String>,
    },
    Widget {
        key: String,
        lines: Option<Vec<String>>,
        placement: Placement,
    },
    Header(Option<Vec<String>>),
    Footer(Option<Vec<String>>),
    WorkingMessage(Option<String>),
    WorkingVisible(bool),
    WorkingIndicator(Option<Indicator>),
    HiddenThinkingLabel(Option<String>),
    Title(String),
    EditorText(String),
    Paste(String),
    ToolsExpanded(bool),
    /// Shows a view that takes the keys. Its `id` is unique within the extension.
    OpenView {
        id: u32,
        place: ViewPlace,
        input: Arc<dyn ViewInput>,
    },
    /// Replaces what a view shows.
    DrawView {
        id: u32,
        lines: Vec<String>,
    },
    CloseView {
        id: u32,
    },
    /// Hides an overlay, or shows it again.
    HideView {
        id: u32,
        hidden: bool,
    },
    /// Gives an overlay the keys and brings it to the front, or takes the keys from it.
    FocusView {
        id: u32,
        focused: bool,
    },
    /// A view has dealt with the oldest key that it was given, and asks for its next event.
    ViewCaughtKey {
        id: u32,
    },
    /// An editor view's text as it is now.
    ViewText {
        id: u32,
        text: String,
    },
    /// An editor view sends this as if the user had typed it.
    ViewSubmit {
        id: u32,
        text: String,
    },
    /// An editor view leaves a key to the front end, which acts only on keys that the user did press.
    ViewPass {
        id: u32,
        key: Key,
    },
    /// Switches to the theme of this name, for this run.
    Theme(String),
    /// What its renderers returned is out of date, for one tool call or for everything.
    Invalidate {
        tool_call_id: Option<String>,
    },
    /// The extension stopped: empty all its slots and close its views.
    Reset,
}

/// Where a widget goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Placement {
    /// Between the transcript and the editor.
    #[default]
    AboveEditor,
    /// Between the editor and the footer.
    BelowEditor,
}

/// The animation beside the working message.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Indicator {
    /// Shown in turn. None hides it.
    pub frames: Vec<String>,
    /// Time per frame.
    pub interval_ms: Option<u64>,
}

/// Where a view goes.
#[derive(Debug, Clone, PartialEq)]
pub enum ViewPlace {
    /// In the editor's place, until it closes.
    Inline,
    /// Over the transcript, placed by pi's overlay options (`width`, `maxHeight`, `anchor`, `margin`).
    Overlay(Value),
    /// It is the editor: the front end's own shortcuts keep working.
    Editor,
}

/// A key press.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    /// As in `keybindings.json`: `ctrl+c`, `up`, `a`. A paste is `paste`.
    pub name: String,
    /// The bytes that a terminal sends for it.
    pub raw: String,
}

/// The cells that a view takes, counted from zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Bounds {
    pub row: usize,
    pub col: usize,
    pub width: usize,
    pub height: usize,
}

/// A mouse event as `view.next-mouse` gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the contract says it")]
pub struct MouseEvent {
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub button: &'static str,
    pub x: isize,
    pub y: isize,
    pub screen_x: usize,
    pub screen_y: usize,
    pub width: usize,
    pub height: usize,
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wheel_delta: Option<isize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub click_count: Option<usize>,
}

/// Carries input to an open view. No method waits for the extension.
pub trait ViewInput: Send + Sync {
    /// The user pressed a key.
    fn key(&self, key: Key);
    /// The room it has, sent once it opens and at each change.
    fn resize(&self, columns: u16, rows: u16);
    /// The front end replaced an editor view's text.
    fn text(&self, _text: String) {}
    /// Where it is drawn now; `None` is "not on the screen".
    fn placed(&self, _bounds: Option<Bounds>) {}
    /// Whether it has asked for [`Self::mouse`].
    fn wants_mouse(&self) -> bool {
        false
    }
    /// The user did something with the mouse over it.
    fn mouse(&self, _event: MouseEvent) {}
    /// The front end closed it.
    fn closed(&self);
}

/// A question for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dialog {
    /// Who asks.
    pub asker: Asker,
    /// The question. It may have several lines.
    pub title: String,
    /// What kind of answer it takes.
    pub kind: DialogKind,
    /// When the host will cancel it, for a countdown.
    pub timeout: Option<Duration>,
    /// What the terminal is told that pi waits for, if not what the kind of dialog suggests.
    pub blocked_kind: Option<BlockedKind>,
}

/// What a dialog waits for, in the words of the Program Status Protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BlockedKind {
    /// Leave to go on.
    Permission,
    /// An answer.
    Question,
    /// A sign-in.
    Auth,
}

/// Who a dialog is from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Asker {
    /// The host, about permissions or trust. Drawn in a frame that no extension can draw.
    Host,
    /// An extension, by name.
    Extension(String),
}

/// The four dialogs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants say it")]
pub enum DialogKind {
    /// Answered with the text of an option. The first is preselected.
    Select {
        options: Vec<String>,
    },
    Confirm {
        message: String,
    },
    Input {
        placeholder: Option<String>,
    },
    Editor {
        prefill: Option<String>,
    },
}

/// The answer to a dialog.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// To a select, input or editor.
    Text(String),
    /// To a confirm.
    Confirmed(bool),
}

/// Something in the transcript that an extension may draw.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the variants say it")]
pub enum Renderable {
    /// A call, with its output so far. `partial` is true until it ends.
    Tool { call_id: String, name: String, args: Arc<Value>, output: Option<Arc<ToolOutput>>, partial: bool },
    /// A custom message.
    Message(Arc<Message>),
    /// A custom entry.
    Entry(Arc<Entry>),
    /// The finished text of a `user`, `assistant` or `assistant-thinking` block, for the `markdown` hook.
    /// The lines of the answer are the Markdown to draw instead.
    Markdown { text: Arc<str>, message_type: &'static str },
}

/// A suggestion for the editor.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Completion {
    /// What to insert.
    pub value: String,
    /// What to show.
    pub label: String,
    /// Shown beside it.
    pub description: Option<String>,
}

/// Suggestions that replace the text before the cursor.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Completions {
    /// The text that they replace.
    pub prefix: String,
    /// Best first.
    pub items: Vec<Completion>,
}
