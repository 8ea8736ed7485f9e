//! A part of the screen that an extension draws and takes keys for.

use std::collections::VecDeque;
use std::sync::Arc;

use pi_protocol::theme::Token;
use pi_protocol::ui::{self, ViewInput, ViewPlace};
use serde::Deserialize;

use super::overlay::Overlay;
use crate::context::Context;
use crate::terminal::Canvas;
use crate::text::{Block, Line};

/// How many keys an editor view may lag behind and still pass one back.
const PASSABLE_KEYS: usize = 64;

/// Where a view goes.
pub enum Place {
    Panel,
    Overlay(Overlay),
    Editor,
}

/// An open view.
pub struct View {
    pub extension: String,
    id: u32,
    pub place: Place,
    pub input: Arc<dyn ViewInput>,
    pub content: Block,
    pub is_hidden: bool,
    /// The room it was last told of.
    size: Option<(usize, usize)>,
    pressed: VecDeque<ui::Key>,
}

impl View {
    pub fn new(extension: &str, id: u32, place: ViewPlace, input: Arc<dyn ViewInput>) -> Self {
        let place = match place {
            ViewPlace::Inline => Place::Panel,
            ViewPlace::Overlay(options) => Place::Overlay(Overlay::deserialize(options).unwrap_or_default()),
            ViewPlace::Editor => Place::Editor,
        };
        let (content, pressed) = Default::default();
        Self { extension: extension.into(), id, place, input, content, is_hidden: false, size: None, pressed }
    }

    pub fn is(&self, extension: &str, id: u32) -> bool {
        self.extension == extension && self.id == id
    }

    pub fn takes_keys(&self) -> bool {
        match &self.place {
            Place::Overlay(overlay) => !self.is_hidden && !overlay.non_capturing,
            Place::Panel | Place::Editor => true,
        }
    }

    pub fn is_visible_overlay(&self) -> bool {
        matches!(self.place, Place::Overlay(_)) && !self.is_hidden
    }

    pub fn press(&mut self, key: ui::Key) {
        if matches!(self.place, Place::Editor) && key.name != "paste" {
            self.pressed.push_front(key.clone());
            self.pressed.truncate(PASSABLE_KEYS);
        }
        self.input.key(key);
    }

    /// Whether the user did press a key that the view passes back. Each press counts once.
    pub fn redeem(&mut self, key: &ui::Key) -> Option<ui::Key> {
        self.pressed.remove(self.pressed.iter().position(|pressed| pressed.raw == key.raw)?)
    }

    /// The view's own rows, after telling it of any change in its room.
    fn visible(&mut self, width: usize, height: usize) -> Block {
        if self.size.replace((width, height)) != Some((width, height)) {
            self.input.resize(width as u16, height as u16);
        }
        let Block { lines, cursor } = &self.content;
        let top = cursor.map_or(0, |(_, row)| (row + 1).saturating_sub(height));
        let lines = lines.iter().skip(top).take(height).cloned().collect();
        Block { lines, cursor: cursor.map(|(column, row)| (column, row - top)) }
    }

    fn name_rule(&self, context: &Context, width: usize) -> Line {
        context.rule(
            context.line(format!("extension {}", self.extension), Token::Muted),
            context.fg(Token::BorderMuted),
            width,
        )
    }

    /// The rows for the editor's place. A panel is marked with the extension's name.
    pub fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        let mut block = Block::default();
        if matches!(self.place, Place::Panel) {
            block.push(self.name_rule(context, width));
        }
        block.append(self.visible(width, height.saturating_sub(block.lines.len()).max(1)));
        block
    }

    /// Draws an overlay under its extension's name, and returns where its cursor is.
    pub fn draw_over(
        &mut self,
        canvas: &mut Canvas,
        context: &Context,
        screen: (usize, usize),
    ) -> Option<(usize, usize)> {
        let Place::Overlay(overlay) = &self.place else { return None };
        let overlay = overlay.clone();
        let (width, height) = overlay.room(screen);
        let mut block = Block::from(vec![self.name_rule(context, width)]);
        block.append(self.visible(width, height));
        let (left, top) = overlay.corner((width, block.lines.len()), screen);
        for (row, line) in block.lines.iter().enumerate() {
            canvas.draw(line, left..left + width, top + row);
        }
        block.cursor.map(|(column, row)| (left + column, top + row))
    }
}
