//! What extensions have put on the screen. They push lines, so drawing never waits for one.

mod overlay;
mod view;

use std::collections::BTreeMap;

use pi_protocol::theme::Token;
use pi_protocol::ui::{CURSOR_MARKER, Indicator, Placement, UiUpdate};

use ratatui::style::Style;

pub use view::{Place, View};

use crate::context::Context;
use crate::text::{self, Block, Line};

/// No screen shows more of one slot, so no more is kept.
const MAX_ROWS: usize = 500;
const MAX_LINE_BYTES: usize = 32 << 10;
const MAX_FOOTER_ROWS: usize = 20;

/// A slot that one extension holds at a time: the last to set it.
pub struct Single<T>(Vec<(String, T)>);

impl<T> Default for Single<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Single<T> {
    pub fn get(&self) -> Option<&T> {
        self.0.last().map(|(_, value)| value)
    }

    /// An extension that gives the slot back uncovers the one before it.
    fn set(&mut self, extension: &str, value: Option<T>) {
        let place = self.0.iter().position(|(owner, _)| owner == extension);
        match (place, value) {
            (Some(place), Some(value)) => self.0[place].1 = value,
            (Some(place), None) => _ = self.0.remove(place),
            (None, value) => self.0.extend(value.map(|value| (extension.into(), value))),
        }
    }
}

/// Every extension's slots, by its name and then its own key.
#[derive(Default)]
pub struct Slots {
    statuses: BTreeMap<(String, String), String>,
    widgets: BTreeMap<(String, String), (Placement, Vec<Line>)>,
    pub header: Single<Vec<String>>,
    footer: Single<Vec<Line>>,
    pub working_message: Single<String>,
    pub working_hidden: Single<()>,
    pub indicator: Single<Indicator>,
    pub thinking_label: Single<String>,
    pub title: Single<String>,
    /// In the order they opened or took the focus.
    pub views: Vec<View>,
}

/// Reads an extension's lines once, as they arrive, so that a frame only copies them.
fn parse(lines: &[String]) -> Block {
    let mut block = Block::default();
    for line in lines.iter().take(MAX_ROWS) {
        let line = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
        if let Some((before, _)) = line.split_once(CURSOR_MARKER) {
            block.cursor = Some((text::width(&text::plain(before)), block.lines.len()));
        }
        block.extend(text::from_ansi(&line.replace(CURSOR_MARKER, ""), Style::new()));
    }
    block
}

impl Slots {
    /// Stores an update, or hands it back if it is not for a slot.
    pub fn apply(&mut self, extension: &str, update: UiUpdate) -> Option<UiUpdate> {
        let owned = |key| (extension.to_owned(), key);
        match update {
            UiUpdate::Status { key, text: Some(text) } => _ = self.statuses.insert(owned(key), text),
            UiUpdate::Status { key, text: None } => _ = self.statuses.remove(&owned(key)),
            UiUpdate::Widget { key, lines: Some(lines), placement } => {
                _ = self.widgets.insert(owned(key), (placement, parse(&lines).lines))
            }
            UiUpdate::Widget { key, lines: None, .. } => _ = self.widgets.remove(&owned(key)),
            UiUpdate::Header(lines) => {
                self.header.set(extension, lines.map(|lines| lines.into_iter().take(MAX_ROWS).collect()))
            }
            UiUpdate::Footer(lines) => self.footer.set(extension, lines.map(|lines| parse(&lines).lines)),
            UiUpdate::WorkingMessage(message) => self.working_message.set(extension, message),
            UiUpdate::WorkingVisible(visible) => self.working_hidden.set(extension, (!visible).then_some(())),
            UiUpdate::WorkingIndicator(indicator) => self.indicator.set(extension, indicator),
            UiUpdate::HiddenThinkingLabel(label) => self.thinking_label.set(extension, label),
            UiUpdate::Title(title) => self.title.set(extension, Some(title)),
            UiUpdate::DrawView { id, lines } => self.view(extension, id)?.content = parse(&lines),
            UiUpdate::HideView { id, hidden } => self.view(extension, id)?.is_hidden = hidden,
            UiUpdate::FocusView { id, focused } => self.focus(extension, id, focused),
            UiUpdate::ViewCaughtKey { id } => self.view(extension, id)?.caught_key(),
            UiUpdate::CloseView { id } => self.views.retain(|view| !view.is(extension, id)),
            UiUpdate::Reset => self.reset(extension),
            other => return Some(other),
        }
        None
    }

    fn reset(&mut self, extension: &str) {
        self.statuses.retain(|(owner, _), _| owner != extension);
        self.widgets.retain(|(owner, _), _| owner != extension);
        self.views.retain(|view| view.extension != extension);
        self.header.set(extension, None);
        self.footer.set(extension, None);
        self.working_message.set(extension, None);
        self.working_hidden.set(extension, None);
        self.indicator.set(extension, None);
        self.thinking_label.set(extension, None);
        self.title.set(extension, None);
    }

    pub fn view(&mut self, extension: &str, id: u32) -> Option<&mut View> {
        self.views.iter_mut().find(|view| view.is(extension, id))
    }

    fn focus(&mut self, extension: &str, id: u32, is_focused: bool) {
        let Some(index) = self.views.iter().position(|view| view.is(extension, id)) else { return };
        if let Place::Overlay(overlay) = &mut self.views[index].place {
            overlay.non_capturing = !is_focused;
            if is_focused {
                self.views[index..].rotate_left(1);
            }
        }
    }

    /// The topmost view that was drawn on a cell.
    pub fn view_at(&self, (column, row): (usize, usize)) -> Option<&View> {
        let covers = |view: &&View| {
            view.bounds.is_some_and(|bounds| {
                (bounds.col..bounds.col + bounds.width).contains(&column)
                    && (bounds.row..bounds.row + bounds.height).contains(&row)
            })
        };
        self.views.iter().filter(covers).max_by_key(|view| view.is_visible_overlay())
    }

    /// The view that gets the keys: the latest panel or overlay, or else the latest editor.
    pub fn focused(&self) -> Option<usize> {
        let is_modal = |view: &View| view.takes_keys() && !matches!(view.place, Place::Editor);
        self.views.iter().rposition(is_modal).or_else(|| self.views.iter().rposition(View::takes_keys))
    }

    /// The view that is drawn in the editor's place.
    pub fn docked(&mut self) -> Option<&mut View> {
        let panel = self.views.iter().rposition(|view| matches!(view.place, Place::Panel));
        let index =
            panel.or_else(|| self.views.iter().rposition(|view| matches!(view.place, Place::Editor)))?;
        Some(&mut self.views[index])
    }

    /// The widgets at one side of the editor, each marked with its extension's name.
    pub fn widgets(&self, side: Placement, context: &Context, width: usize, height: usize) -> Vec<Line> {
        let mut rows = Vec::new();
        for ((extension, _), (_, lines)) in
            self.widgets.iter().filter(|(_, (placement, _))| *placement == side)
        {
            let mut lines: Vec<_> = lines.iter().take(height.saturating_sub(rows.len())).cloned().collect();
            let name = context.line(extension, Token::Dim);
            match lines.first_mut() {
                Some(first) if first.width() + name.width() + 2 <= width => {
                    *first = std::mem::take(first).spread(name, width)
                }
                Some(_) => lines.insert(0, Line::default().spread(name, width)),
                None => {}
            }
            rows.extend(lines);
        }
        rows
    }

    /// An extension's footer, or else `usual` with a row of statuses.
    pub fn footer(&self, mut usual: Vec<Line>, context: &Context, width: usize) -> Vec<Line> {
        if let Some(lines) = self.footer.get() {
            return lines.iter().take(MAX_FOOTER_ROWS).cloned().collect();
        }
        let status = |((extension, _), status): (&(String, String), &String)| {
            let status = text::from_ansi(&status.replace('\n', " "), context.fg(Token::Muted)).swap_remove(0);
            let names_itself = status.text().to_lowercase().contains(&extension.to_lowercase());
            context
                .line(if names_itself { String::new() } else { format!("{extension}: ") }, Token::Dim)
                .then(status)
        };
        let statuses = self
            .statuses
            .iter()
            .map(status)
            .reduce(|row, next| row.with(" · ", context.fg(Token::Dim)).then(next));
        usual.extend(statuses.into_iter().flat_map(|row| row.wrap(width)).take(3));
        usual
    }
}
