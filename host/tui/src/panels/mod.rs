//! What takes the editor's place for a while: pickers and dialogs.

mod checklist;
mod dialog;
mod picker;
mod session_search;
mod sessions;
mod tree;

use std::task::{self, Poll};

use pi_protocol::theme::Token;

pub use checklist::{Checked, Checklist, ChecklistItem};
pub use dialog::{DialogPanel, TYPING_PAUSE};
pub use picker::{Picked, Picker, Row, list_rows};
pub use sessions::SessionPicker;
pub use tree::{TreeChoice, TreePicker};

use crate::context::Context;
use crate::editor::Editor;
use crate::input::Input;
use crate::text::{Block, Line};

/// A view that has the keys until it reports an outcome.
pub trait Panel: 'static {
    type Outcome;

    fn input(&mut self, input: &Input, context: &Context) -> Option<Self::Outcome>;

    /// At most `height` rows, where that is possible.
    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block;

    /// Ready when the panel has changed without input, and must be drawn again.
    fn poll_change(&mut self, _waker: &mut task::Context<'_>) -> Poll<()> {
        Poll::Pending
    }

    /// Whether `input` is held back because the panel appeared unasked. Asking may prolong that.
    fn holds_back(&mut self, _input: &Input) -> bool {
        false
    }
}

/// Passes a key or a paste to a one-line field.
pub fn edit_field(field: &mut Editor, input: &Input, context: &Context) {
    match input {
        Input::Key(key, _) if !context.keymap.is(*key, crate::input::Action::NewLine) => {
            _ = field.key(*key, &context.keymap)
        }
        Input::Paste(text) => field.paste(&text.trim().replace('\n', " ")),
        _ => {}
    }
}

/// A title in a rule, the body, hints and a closing rule. `body` is given the columns and rows left over.
fn framed(
    title: Line,
    hints: Line,
    context: &Context,
    (width, height): (usize, usize),
    body: impl FnOnce(usize, usize) -> Block,
) -> Block {
    if height < 6 {
        return body(width, height);
    }
    let border = context.fg(Token::Border);
    let inner = width.saturating_sub(2);
    let mut hints = hints.wrap(inner);
    hints.truncate(height / 6);
    let mut block = Block::from(vec![context.rule(title, border, width)]);
    block.append(body(inner, height - 2 - hints.len()).behind(&Line::spaces(1)));
    block.extend(hints.into_iter().map(|line| line.indented(1)));
    block.push(context.rule(Line::default(), border, width));
    block
}
