//! The text editor behind the prompt and every input field.
//!
//! It moves by graphemes and treats a paste's marker as one character, neither of which
//! `ratatui-textarea` does.

mod draft;
mod motion;
mod view;

use std::collections::VecDeque;
use std::ops::Range;

use pi_protocol::Image;

pub use draft::Draft;

use crate::input::{Action, Input, Key, Keymap};
use crate::text;
use draft::Attachment;

/// A paste with more lines or bytes than these is shown as a marker.
const INLINE_PASTE: (usize, usize) = (10, 1_000);
/// So is any text past this size, which keeps the cost of a key bounded.
const INLINE_TEXT_BYTES: usize = 32 << 10;
const UNDO_STEPS: usize = 200;
pub const HISTORY_LENGTH: usize = 200;

/// What the last key did, where that changes the meaning of the next.
#[derive(Clone, Default, PartialEq)]
enum Last {
    #[default]
    Other,
    Typed,
    Cut,
    Yanked(Range<usize>),
    /// Moved between rows, aiming for this column.
    Vertical(usize),
    /// Waits for the character to jump to.
    Jump(Action),
}

/// Several lines of text with a cursor, undo, a kill ring and history.
#[derive(Default)]
pub struct Editor {
    draft: Draft,
    cursor: usize,
    last: Last,
    undo: VecDeque<(Draft, usize)>,
    cuts: VecDeque<String>,
    history: VecDeque<Draft>,
    /// The entry on show, and the draft that it displaced.
    browsing: Option<(usize, Draft)>,
    /// Columns and rows at the last drawing, which vertical moves go by.
    size: Option<(usize, usize)>,
    top_row: usize,
}

impl Editor {
    pub fn with_text(text: &str) -> Self {
        let mut editor = Self::default();
        editor.show(text);
        editor
    }

    /// The text as shown, with markers.
    pub fn text(&self) -> &str {
        &self.draft.text
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    pub fn before_cursor(&self) -> &str {
        &self.text()[..self.cursor]
    }

    pub fn is_browsing(&self) -> bool {
        self.browsing.is_some()
    }

    /// Replaces the text, in a way that can be undone.
    pub fn set_text(&mut self, text: &str) {
        self.checkpoint();
        self.show(text);
    }

    fn show(&mut self, text: &str) {
        let text = text::plain(text).into_owned();
        self.draft.text =
            if text.len() > INLINE_TEXT_BYTES { self.draft.attach(Attachment::Text(text)) } else { text };
        self.cursor = self.text().len();
        self.last = Last::Other;
    }

    /// Empties the editor and returns what it held.
    pub fn take(&mut self) -> Draft {
        (self.cursor, self.last, self.browsing) = (0, Last::Other, None);
        self.undo.clear();
        std::mem::take(&mut self.draft)
    }

    /// Puts back a draft that could not be sent, ahead of anything typed since.
    pub fn restore(&mut self, draft: Draft) {
        if self.text().is_empty() {
            self.cursor = draft.text.len();
            self.draft = draft;
        } else {
            self.prepend([draft]);
        }
    }

    /// Puts `drafts` ahead of what is there, each as a paragraph of its own.
    pub fn prepend(&mut self, drafts: impl IntoIterator<Item = Draft>) {
        let mut paragraphs: Vec<_> = drafts.into_iter().map(|draft| self.draft.adopt(&draft)).collect();
        paragraphs.extend((!self.text().is_empty()).then(|| self.draft.expanded()));
        self.set_text(&paragraphs.join("\n\n"));
    }

    pub fn remember(&mut self, draft: Draft) {
        let draft = if draft.has_images() { draft } else { draft.expanded().into() };
        if !draft.text.trim().is_empty() {
            self.history.pop_front_if(|latest| latest.text == draft.text);
            self.history.push_front(draft);
            self.history.truncate(HISTORY_LENGTH);
            self.browsing = None;
        }
    }

    pub fn paste(&mut self, text: &str) {
        let text = text::plain(text).into_owned();
        let is_large = text.len() > INLINE_PASTE.1 || text.lines().count() > INLINE_PASTE.0;
        let inserted = if is_large { self.draft.attach(Attachment::Text(text)) } else { text };
        self.replace_before_cursor(0, &inserted);
    }

    pub fn attach_image(&mut self, image: Image) {
        let marker = self.draft.attach(Attachment::Image(image));
        self.replace_before_cursor(0, &marker);
    }

    /// Replaces the last `length` bytes before the cursor.
    pub fn replace_before_cursor(&mut self, length: usize, text: &str) {
        self.checkpoint();
        self.splice(self.cursor - length..self.cursor, text);
        self.last = Last::Other;
    }

    /// Applies those of `inputs` that are typing.
    pub fn type_in<'a>(&mut self, inputs: impl Iterator<Item = &'a Input>, keymap: &Keymap) {
        for input in inputs.filter(|input| input.is_typing(keymap)) {
            match input {
                Input::Key(key, _) => _ = self.key(*key, keymap),
                Input::Paste(text) => self.paste(text),
                _ => {}
            }
        }
    }

    /// How the editor will look after `inputs`, if there are any.
    pub fn preview<'a>(&self, inputs: impl Iterator<Item = &'a Input>, keymap: &Keymap) -> Option<Self> {
        let mut inputs = inputs.peekable();
        inputs.peek()?;
        let Self { cursor, size, top_row, .. } = *self;
        let (draft, last) = (self.draft.clone(), self.last.clone());
        let mut preview = Self { draft, cursor, last, size, top_row, ..Self::default() };
        preview.type_in(inputs, keymap);
        Some(preview)
    }

    /// Applies a key, and says whether it meant anything to the editor.
    pub fn key(&mut self, key: Key, keymap: &Keymap) -> bool {
        let last = std::mem::take(&mut self.last);
        if let (Last::Jump(direction), Some(target)) = (&last, key.character()) {
            self.jump(target, *direction == Action::JumpForward);
        } else if let Some(action) = keymap.find(key, Action::range(Action::CursorUp, Action::NewLine)) {
            self.apply(action, last);
        } else if let Some(character) = key.character().filter(|character| !character.is_control()) {
            // Typing is undone a word at a time.
            if last != Last::Typed || character == ' ' {
                self.checkpoint();
            }
            self.splice(self.cursor..self.cursor, character.encode_utf8(&mut [0; 4]));
            self.last = Last::Typed;
        } else {
            return false;
        }
        true
    }

    fn apply(&mut self, action: Action, last: Last) {
        let cursor = self.cursor;
        let page = self.size.map_or(1, |(_, rows)| rows as isize);
        match action {
            Action::CursorLeft => self.cursor = self.previous(),
            Action::CursorRight => self.cursor = self.next(),
            Action::WordLeft => self.cursor = self.word_start(),
            Action::WordRight => self.cursor = self.word_end(),
            Action::LineStart => self.cursor = self.line_start(),
            Action::LineEnd => self.cursor = self.line_end(),
            Action::CursorUp if !self.move_rows(-1, &last) => self.recall_earlier(),
            Action::CursorDown if !self.move_rows(1, &last) => self.recall_later(),
            Action::EditorPageUp => _ = self.move_rows(-page, &last),
            Action::EditorPageDown => _ = self.move_rows(page, &last),
            Action::HistoryPrevious => self.recall_earlier(),
            Action::HistoryNext => self.recall_later(),
            Action::JumpForward | Action::JumpBackward => self.last = Last::Jump(action),
            Action::DeleteBackward => self.delete(self.previous()..cursor),
            Action::DeleteForward => self.delete(cursor..self.next()),
            Action::CutWordBackward => self.cut(self.word_start()..cursor, &last),
            Action::CutWordForward => self.cut(cursor..self.word_end(), &last),
            // At the edge of a line, these take the line break.
            Action::CutToLineStart => self.cut(self.line_start().min(self.previous())..cursor, &last),
            Action::CutToLineEnd => self.cut(cursor..self.line_end().max(self.next()), &last),
            Action::Yank => self.yank(cursor..cursor),
            Action::YankPop => {
                if let Last::Yanked(range) = last {
                    self.cuts.rotate_left(1);
                    self.yank(range);
                }
            }
            Action::Undo => {
                if let Some(earlier) = self.undo.pop_back() {
                    (self.draft, self.cursor) = earlier;
                }
            }
            Action::NewLine => self.replace_before_cursor(0, "\n"),
            _ => {}
        }
    }

    fn checkpoint(&mut self) {
        if self.undo.len() == UNDO_STEPS {
            self.undo.pop_front();
        }
        self.undo.push_back((self.draft.clone(), self.cursor));
        self.browsing = None;
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.draft.text.replace_range(range, text);
    }

    fn delete(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.checkpoint();
            self.splice(range, "");
        }
    }

    /// Deletes into the kill ring. Cuts in a row make one entry.
    fn cut(&mut self, range: Range<usize>, last: &Last) {
        let text = self.text()[range.clone()].to_owned();
        match self.cuts.front_mut().filter(|_| *last == Last::Cut) {
            Some(latest) if range.start < self.cursor => latest.insert_str(0, &text),
            Some(latest) => latest.push_str(&text),
            None if text.is_empty() => return,
            None => self.cuts.push_front(text),
        }
        self.cuts.truncate(UNDO_STEPS);
        self.delete(range);
        self.last = Last::Cut;
    }

    fn yank(&mut self, range: Range<usize>) {
        let Some(text) = self.cuts.front().cloned() else { return };
        self.checkpoint();
        self.splice(range.clone(), &text);
        self.last = Last::Yanked(range.start..self.cursor);
    }

    fn recall_earlier(&mut self) {
        let index = self.browsing.as_ref().map_or(0, |(index, _)| index + 1);
        if index < self.history.len() {
            let displaced = self.browsing.take().map_or_else(|| self.draft.clone(), |(_, draft)| draft);
            self.recall(index, displaced);
        }
    }

    fn recall(&mut self, index: usize, displaced: Draft) {
        self.browsing = Some((index, displaced));
        self.draft = self.history[index].clone();
        self.show(&self.draft.text.clone());
    }

    fn recall_later(&mut self) {
        match self.browsing.take() {
            Some((0, displaced)) => (self.cursor, self.draft) = (displaced.text.len(), displaced),
            Some((index, displaced)) => self.recall(index - 1, displaced),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests;
