//! Drawing rows of the transcript.

use anyhow::Result;
use serde_json::Value;

pub use crate::bindings::wit::manifest::RowKind;
use crate::bindings::wit::manifest::{Offer, Renderer};
use crate::extension::handler;
use crate::json::parse;
use crate::{Entry, Extension, Message, ToolOutput};

impl Extension {
    /// Draws the rows of a tool or a `customType`, as styled lines. `None` leaves a row to pi.
    ///
    /// Drawing another extension's rows, or `*` for every tool, needs `ui` and `conversation`.
    pub fn render(
        &mut self,
        kind: RowKind,
        name: &str,
        draw: impl Fn(Row) -> Result<Option<Vec<String>>> + 'static,
    ) {
        let rows = Renderer { kind, name: name.to_owned() };
        self.offers.push(Offer::Renderer(rows.clone()));
        let draw =
            async move |(row, width): (String, u32)| draw(Row { width: width as usize, ..parse(&row)? });
        self.renderers.push((rows, handler(draw)));
    }
}

shapes! {
    /// A row to draw. Which fields are set depends on its [`RowKind`].
    pub struct Row {
        /// The room it has, in cells.
        pub width: usize,
        pub expanded: bool,
        pub tool_call_id: String,
        pub tool_name: String,
        pub args: Value,
        pub result: Option<ToolOutput>,
        pub is_partial: bool,
        pub is_error: bool,
        pub message: Option<Message>,
        pub entry: Option<Entry>,
    }
}
