//! Parts of the screen that take keys. Only the terminal UI has them, so keep a fallback in dialogs or text.
//!
//! ```no_run
//! # use pi_sdk::prelude::*;
//! # async fn show() -> Result<()> {
//! let view = view::View::panel()?;
//! loop {
//!     view.draw(&["Press Escape.".to_owned()]);
//!     match view.next().await {
//!         view::Event::Key(key) if key.name == "escape" => return Ok(()),
//!         view::Event::Closed => return Ok(()),
//!         _ => {}
//!     }
//! }
//! # }
//! ```

use std::cell::Cell;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::bindings::host;
pub use crate::bindings::wit::types::Key;
use crate::bindings::wit::views::{Position, ViewEvent};
use crate::pull::Pull;
use crate::ui::{self, Size};

/// Put this in a line to place the cursor there.
pub const CURSOR: &str = "\x1b_pi:c\x07";

/// Something that a view has to react to.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The room that it has. This comes first, and again at each change.
    Resize(Size),
    /// A key press or a paste.
    Key(Key),
    /// For an editor: pi has replaced the prompt's text.
    Text(String),
    /// pi has taken the view away.
    Closed,
}

/// The cells that a view takes, counted from the screen's top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Bounds {
    pub row: u32,
    pub col: u32,
    pub width: u32,
    pub height: u32,
}

/// What the mouse did. `x` and `y` count from the view's corner, and a drag may take them outside it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the names say it")]
pub struct Mouse {
    /// `press`, `drag`, `release`, `click` or `wheel`.
    #[serde(rename = "type")]
    pub kind: String,
    /// `left`, `middle`, `right` or `none`.
    pub button: String,
    pub x: i32,
    pub y: i32,
    pub shift: bool,
    pub alt: bool,
    pub ctrl: bool,
    /// Rows, negative upward.
    pub wheel_delta: Option<i32>,
    pub click_count: Option<u32>,
}

impl Key {
    /// The text that it types or pastes, if it is that kind of key.
    pub fn text(&self) -> Option<&str> {
        let pasted = self.raw.strip_prefix("\x1b[200~").and_then(|rest| rest.strip_suffix("\x1b[201~"));
        pasted.or((self.name == "paste" || !self.raw.contains(char::is_control)).then_some(&self.raw))
    }
}

/// An open view. Dropping it closes it. Opening one fails as `Unavailable` outside the terminal UI.
pub struct View {
    view: Pull<host::views::View, ViewEvent>,
    mouse: Pull<host::views::View, Option<String>>,
    size: Cell<Size>,
}

impl View {
    /// Opens a view where dialogs appear.
    pub fn panel() -> Result<Self> {
        Self::open(&Position::Panel)
    }

    /// Opens a view above the transcript, placed by such keys as `width`, `maxHeight` and `anchor`.
    pub fn overlay(layout: Value) -> Result<Self> {
        Self::open(&Position::Overlay(layout.to_string()))
    }

    /// Opens a view in place of the prompt editor. Needs `ui`.
    pub fn editor() -> Result<Self> {
        Self::open(&Position::Editor)
    }

    fn open(position: &Position) -> Result<Self> {
        let view = Pull::new(host::views::open(position)?);
        let size = Cell::new(ui::terminal_size().unwrap_or(Size { width: 80, height: 24 }));
        Ok(Self { mouse: view.beside(), view, size })
    }

    /// Waits for the next event. Dropping the future, as a timeout does, loses none.
    pub async fn next(&self) -> Event {
        match self.view.next(async |view| view.next().await).await {
            ViewEvent::Resize(size) => {
                self.size.set(Size::lift(size));
                Event::Resize(self.size())
            }
            ViewEvent::Key(key) => Event::Key(key),
            ViewEvent::Text(text) => Event::Text(text),
            ViewEvent::Closed => Event::Closed,
        }
    }

    /// Waits for the mouse, or gives `None` once the view is closed. The first call turns mouse events on.
    pub async fn next_mouse(&self) -> Option<Mouse> {
        serde_json::from_str(&self.mouse.next(async |view| view.next_mouse().await).await?).ok()
    }

    /// Where it was last drawn, unless it is hidden or covered.
    pub fn bounds(&self) -> Option<Bounds> {
        serde_json::from_str(&self.view.bounds()?).ok()
    }

    /// Gives an overlay the keys and brings it to the front, or makes it leave the keys to others.
    pub fn set_focused(&self, focused: bool) {
        self.view.set_focused(focused);
    }

    /// The room that it has, as of the last [`Event::Resize`].
    pub fn size(&self) -> Size {
        self.size.get()
    }

    /// Replaces what it shows.
    pub fn draw(&self, lines: &[String]) {
        self.view.draw(lines);
    }

    /// Hides an overlay, or shows it again.
    pub fn set_hidden(&self, hidden: bool) {
        self.view.set_hidden(hidden);
    }

    /// For an editor: tells pi the prompt's text as it is now.
    pub fn set_text(&self, text: &str) {
        self.view.set_text(text);
    }

    /// For an editor: sends a prompt as the user's. Needs `steer`.
    pub fn submit(&self, text: &str) -> Result<()> {
        Ok(self.view.submit(text)?)
    }

    /// For an editor: has pi act on a key that the user pressed.
    pub fn pass(&self, key: &Key) {
        self.view.pass(key);
    }
}
