//! Fullscreen mode: a window on the transcript that scrolls, selects and searches.

use std::time::{Duration, Instant};

use pi_protocol::theme::Token;
use ratatui::style::Style;

use super::Search;
use super::selection::Selection;
use crate::context::Context;
use crate::input::{Action, Button, Modifiers, Mouse, MouseKind};
use crate::settings::Scrollbar;
use crate::terminal::Canvas;
use crate::text::Line;
use crate::transcript::{Position, Transcript};

/// Clicks on one cell within this time count up.
pub const DOUBLE_CLICK: Duration = Duration::from_millis(400);
const FAST_WHEEL: Duration = Duration::from_millis(30);

/// What releasing the button amounts to.
pub enum Click {
    Selected,
    /// A plain click on this item.
    Item(usize),
}

/// The part of the transcript on the screen.
#[derive(Default)]
pub struct Viewport {
    /// The first row; `None` follows the end.
    top: Option<Position>,
    rows: Vec<Position>,
    size: (usize, usize),
    pub search: Option<Search>,
    selection: Option<Selection>,
    press: Option<Press>,
    last_wheel: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Press {
    at: Instant,
    cell: (usize, usize),
    count: usize,
    point: super::selection::Point,
    on_scrollbar: bool,
}

impl Viewport {
    pub fn follow(&mut self) {
        self.top = None;
    }

    pub fn is_following(&self) -> bool {
        self.top.is_none()
    }

    fn first_row(&self, transcript: &mut Transcript) -> Position {
        self.top.unwrap_or_else(|| transcript.above(transcript.end(), self.size.1))
    }

    fn scroll_by(&mut self, transcript: &mut Transcript, rows: isize) {
        let top = self.first_row(transcript);
        let distance = rows.unsigned_abs();
        let top = if rows < 0 { transcript.above(top, distance) } else { transcript.below(top, distance) };
        self.scroll_to(transcript, top);
    }

    /// Reaching the end follows it again.
    fn scroll_to(&mut self, transcript: &mut Transcript, top: Position) {
        self.top = Some(top).filter(|top| transcript.positions(*top, self.size.1 + 1).len() > self.size.1);
    }

    /// Scrolls back to the start of the last item, if that doesn't fit.
    pub fn show_last_from_its_start(&mut self, transcript: &mut Transcript) {
        let start = Position { item: transcript.len().saturating_sub(1), row: 0 };
        self.scroll_to(transcript, start);
    }

    /// Applies one of the scrolling actions.
    pub fn scroll(&mut self, transcript: &mut Transcript, action: Action) {
        let page = self.size.1.saturating_sub(2).max(1) as isize;
        let top = self.first_row(transcript);
        let start_of = |item| Position { item, row: 0 };
        match action {
            Action::PageUp => self.scroll_by(transcript, -page),
            Action::PageDown => self.scroll_by(transcript, page),
            Action::HalfPageUp => self.scroll_by(transcript, -(page + 1) / 2),
            Action::HalfPageDown => self.scroll_by(transcript, (page + 1) / 2),
            Action::LineUp => self.scroll_by(transcript, -1),
            Action::LineDown => self.scroll_by(transcript, 1),
            Action::PreviousPrompt => {
                let prompt =
                    (0..transcript.len()).rfind(|item| start_of(*item) < top && transcript.is_prompt(*item));
                self.scroll_to(transcript, start_of(prompt.unwrap_or(0)));
            }
            Action::NextPrompt => {
                let prompt = (top.item + 1..transcript.len()).find(|item| transcript.is_prompt(*item));
                self.scroll_to(transcript, prompt.map_or(transcript.end(), start_of));
            }
            Action::Top => self.scroll_to(transcript, Position::default()),
            _ => self.follow(),
        }
    }

    /// Goes to the next match, from the current one or, for a new query, from the bottom of the screen.
    pub fn find(&mut self, transcript: &mut Transcript, upward: bool, is_new: bool) {
        let Some(search) = &mut self.search else { return };
        let bottom = self.rows.last().copied().unwrap_or_default();
        let from = search.current.unwrap_or(bottom);
        search.find(transcript, Position { row: from.row + usize::from(is_new), ..from }, upward);
        if let Some(found) = search.current.filter(|found| !self.rows.contains(found)) {
            let top = transcript.above(found, self.size.1 / 2);
            self.scroll_to(transcript, top);
        }
    }

    /// Ends the selection and returns its text.
    pub fn take_selection(&mut self, transcript: &mut Transcript) -> Option<String> {
        let text = self.selected_text(transcript);
        self.selection = None;
        text
    }

    pub fn selected_text(&self, transcript: &mut Transcript) -> Option<String> {
        self.selection.map(|selection| selection.text(transcript)).filter(|text| !text.is_empty())
    }

    pub fn clear_selection(&mut self) {
        self.selection = None;
    }

    /// Folds or unfolds an item, keeping its heading in view.
    pub fn flip(&mut self, transcript: &mut Transcript, item: usize) {
        let top = self.first_row(transcript).min(Position { item, row: 0 });
        if transcript.flip(item) {
            self.scroll_to(transcript, top);
        }
    }

    pub fn mouse(
        &mut self,
        mouse: Mouse,
        at: Instant,
        transcript: &mut Transcript,
        context: &Context,
    ) -> Option<Click> {
        match mouse.kind {
            MouseKind::WheelUp | MouseKind::WheelDown => {
                let is_fast = self.last_wheel.replace(at).is_some_and(|last| at - last < FAST_WHEEL);
                // macOS speeds the wheel up by itself.
                let automatic = if cfg!(target_os = "macos") { 1 } else { 2 + 2 * usize::from(is_fast) };
                let factor = if mouse.modifiers.has(Modifiers::ALT) { 5 } else { 1 };
                let rows = (context.settings.wheel_lines.unwrap_or(automatic) * factor) as isize;
                self.scroll_by(transcript, if mouse.kind == MouseKind::WheelUp { -rows } else { rows });
            }
            _ if mouse.button != Button::Left => {}
            MouseKind::Press => self.press(mouse, at, transcript, context),
            MouseKind::Drag => self.drag(mouse, transcript),
            MouseKind::Release => {
                let press = self.press.filter(|press| !press.on_scrollbar)?;
                return Some(if self.selection.is_some() {
                    Click::Selected
                } else {
                    Click::Item(press.point.0.item)
                });
            }
        }
        None
    }

    fn press(&mut self, mouse: Mouse, at: Instant, transcript: &mut Transcript, context: &Context) {
        let cell = (mouse.column, mouse.row);
        let earlier = self.press.filter(|press| press.cell == cell && at - press.at < DOUBLE_CLICK);
        let count = earlier.map_or(1, |press| press.count + 1);
        let on_scrollbar = self.has_scrollbar(context) && mouse.column + 1 == self.size.0;
        self.press = self.rows.get(mouse.row).map(|row| Press {
            at,
            cell,
            count,
            point: (*row, mouse.column),
            on_scrollbar,
        });
        self.selection =
            self.press.filter(|_| count > 1 && !on_scrollbar).map(|Press { point, .. }| match count {
                2 => Selection::word(point, &transcript.row(point.0)),
                _ => Selection::row(point.0),
            });
        if on_scrollbar {
            self.drag(mouse, transcript);
        }
    }

    fn drag(&mut self, mouse: Mouse, transcript: &mut Transcript) {
        let Some(press) = self.press else { return };
        if press.on_scrollbar {
            let item = transcript.len() * mouse.row / self.size.1.saturating_sub(1).max(1);
            return self.scroll_to(transcript, Position { item, row: 0 });
        }
        if mouse.row == 0 || mouse.row >= self.size.1 {
            self.scroll_by(transcript, if mouse.row == 0 { -1 } else { 1 });
        }
        if let Some(row) = self.rows.get(mouse.row).or(self.rows.last()) {
            self.selection = Some(Selection { anchor: press.point, head: (*row, mouse.column) });
        }
    }

    fn has_scrollbar(&self, context: &Context) -> bool {
        match context.settings.scrollbar {
            Scrollbar::Auto => !self.is_following(),
            Scrollbar::Always => true,
            Scrollbar::Hidden => false,
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        transcript: &mut Transcript,
        context: &Context,
        size: (usize, usize),
    ) {
        self.size = size;
        if let Some(top) = self.top {
            self.scroll_to(transcript, top);
        }
        let top = self.first_row(transcript);
        self.rows = transcript.positions(top, size.1);
        for (y, at) in self.rows.iter().copied().enumerate() {
            let line = transcript.row(at);
            canvas.draw(&line, 0..size.0, y);
            if let Some(search) = &self.search {
                let marked = context.fg(Token::SearchMatchText).underlined();
                let marked = Style { bg: context.color(Token::SearchMatchBg), ..marked };
                let style = if search.current == Some(at) { marked.reversed().bold() } else { marked };
                for columns in search.matches(&line, &transcript.row(Position { row: at.row + 1, ..at })) {
                    canvas.restyle(columns, y, style);
                }
            }
            if let Some(selection) = &self.selection {
                canvas.restyle(selection.columns(at, &line), y, Style::new().reversed());
            }
        }
        if self.has_scrollbar(context) {
            self.draw_scrollbar(canvas, transcript, context);
        }
    }

    /// Items count as equally high, because most have never been laid out.
    fn draw_scrollbar(&self, canvas: &mut Canvas, transcript: &mut Transcript, context: &Context) {
        let (Some(first), Some(last)) = (self.rows.first(), self.rows.last()) else { return };
        let (width, height) = self.size;
        let mut place = |item: usize, row: usize| {
            let within = row as f64 / transcript.height(item).max(1) as f64;
            (item as f64 + within) / transcript.len() as f64 * height as f64
        };
        let start = (place(first.item, first.row) as usize).min(height - 1);
        let thumb = start..(place(last.item, last.row + 1).round() as usize).max(start + 1);
        for y in 0..height {
            let cell: Line = match thumb.contains(&y) {
                true => context.line("┃", Token::ScrollbarThumb),
                false => context.line("│", Token::ScrollbarTrack),
            };
            canvas.draw(&cell, width - 1..width, y);
        }
    }
}
