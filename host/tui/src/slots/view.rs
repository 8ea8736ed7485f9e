//! A part of the screen that an extension draws and takes keys for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pi_protocol::theme::Token;
use pi_protocol::ui::{self, Bounds, ViewInput, ViewPlace};
use serde::Deserialize;

use super::overlay::Overlay;
use crate::context::Context;
use crate::input::Input;
use crate::terminal::Canvas;
use crate::text::{Block, Line};

/// How many keys an editor view may lag behind and still pass one back.
const PASSABLE_KEYS: usize = 64;
/// When an editor view has left a letter unread this long, it is drawn at the view's cursor, within the frame.
const LATE: Duration = Duration::from_millis(12);
/// After this long, pi's own editor shows the typing in the view's place. Any sooner, the two would flicker.
const BEHIND: Duration = Duration::from_millis(50);
/// And after this long, for good.
const STUCK: Duration = Duration::from_secs(5);

/// Where a view goes.
pub enum Place {
    Panel,
    Overlay(Overlay),
    Editor,
}

/// An open view.
pub struct View {
    pub extension: String,
    pub id: u32,
    pub place: Place,
    pub input: Arc<dyn ViewInput>,
    pub content: Block,
    pub is_hidden: bool,
    /// The room it was last told of.
    size: Option<(usize, usize)>,
    pressed: VecDeque<ui::Key>,
    /// The keys that an editor view has not dealt with, oldest first.
    unread: VecDeque<(Input, Instant)>,
    /// Where the last frame had its content.
    pub bounds: Option<Bounds>,
}

impl View {
    pub fn new(extension: &str, id: u32, place: ViewPlace, input: Arc<dyn ViewInput>) -> Self {
        let place = match place {
            ViewPlace::Inline => Place::Panel,
            ViewPlace::Overlay(options) => Place::Overlay(Overlay::deserialize(options).unwrap_or_default()),
            ViewPlace::Editor => Place::Editor,
        };
        let (content, is_hidden, size, pressed, unread, bounds) = Default::default();
        Self {
            extension: extension.into(),
            id,
            place,
            input,
            content,
            is_hidden,
            size,
            pressed,
            unread,
            bounds,
        }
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

    pub fn press(&mut self, input: &Input) {
        let key = input.for_extension();
        if matches!(self.place, Place::Editor) {
            self.unread.push_back((input.clone(), Instant::now()));
            if key.name != "paste" {
                self.pressed.push_front(key.clone());
                self.pressed.truncate(PASSABLE_KEYS);
            }
        }
        self.input.key(key);
    }

    pub fn caught_key(&mut self) {
        self.unread.pop_front();
    }

    pub fn unread(&self) -> impl Iterator<Item = &Input> {
        self.unread.iter().map(|(input, _)| input)
    }

    fn late_at(&self) -> Option<Instant> {
        self.unread.front().map(|(_, at)| *at + LATE)
    }

    /// Adds the letters that the view is late for, up to the first key whose effect only it knows.
    fn echo(&self, content: &mut Block, now: Instant) {
        let letter = |input: &Input| if let Input::Key(key, _) = input { key.character() } else { None };
        let Some((column, row)) =
            content.cursor.as_mut().filter(|_| self.late_at().is_some_and(|at| at <= now))
        else {
            return;
        };
        if let Some(line) = content.lines.get_mut(*row) {
            let letters: String = self.unread().map_while(letter).collect();
            line.insert(*column, &letters);
            *column += crate::text::width(&letters);
        }
    }

    fn behind_at(&self) -> Option<Instant> {
        self.unread.front().map(|(_, at)| *at + BEHIND)
    }

    /// The first key doesn't count: it may have opened a dialog that the editor is waiting for.
    fn stuck_at(&self) -> Option<Instant> {
        self.unread.get(1).map(|(_, at)| *at + STUCK)
    }

    pub fn is_behind(&self) -> bool {
        self.behind_at().is_some_and(|at| at <= Instant::now())
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck_at().is_some_and(|at| at <= Instant::now())
    }

    /// The first moment after `drawn` at which it will be late, behind or stuck.
    pub fn next_change(&self, drawn: Instant) -> Option<Instant> {
        [self.late_at(), self.behind_at()].into_iter().flatten().find(|at| *at > drawn).or(self.stuck_at())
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
    /// The row of its bounds is left for the caller to set.
    pub fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        let mut block = Block::default();
        if matches!(self.place, Place::Panel) {
            block.push(self.name_rule(context, width));
        }
        let mut content = self.visible(width, height.saturating_sub(block.lines.len()).max(1));
        self.echo(&mut content, Instant::now());
        self.bounds = Some(Bounds { row: 0, col: 0, width, height: content.lines.len() });
        block.append(content);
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
        self.bounds = Some(Bounds { row: top + 1, col: left, width, height: block.lines.len() - 1 });
        for (row, line) in block.lines.iter().enumerate() {
            canvas.draw(line, left..left + width, top + row);
        }
        block.cursor.map(|(column, row)| (left + column, top + row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Deaf;

    impl ViewInput for Deaf {
        fn key(&self, _: ui::Key) {}
        fn resize(&self, _: u16, _: u16) {}
        fn closed(&self) {}
    }

    #[test]
    fn letters_that_an_editor_is_late_for_show_at_its_cursor() {
        let mut view = View::new("kit", 1, ViewPlace::Editor, Arc::new(Deaf));
        Input::decode("é日\x7fx").iter().for_each(|input| view.press(input));
        let shown = |now| {
            let mut content =
                Block { lines: vec![Line::styled("> ab", Default::default())], cursor: Some((3, 0)) };
            view.echo(&mut content, now);
            (content.lines[0].text(), content.cursor)
        };
        let late = view.late_at().unwrap();
        assert_eq!(shown(late - LATE), ("> ab".into(), Some((3, 0))));
        assert_eq!(shown(late), ("> aé日b".into(), Some((6, 0))));
    }
}
