//! A list to filter and choose from, which all the other pickers build on.

use pi_protocol::theme::Token;

use super::{Panel, edit_field, framed};
use crate::context::Context;
use crate::editor::Editor;
use crate::fuzzy;
use crate::input::{Action, Input};
use crate::text::{self, Block, Line};

const USUAL_ROWS: usize = 12;

/// One choice.
#[derive(Clone, Default)]
pub struct Row {
    /// Drawn before the label and never searched: a tick, or a tree's lines.
    pub lead: String,
    pub label: String,
    pub tone: Option<Token>,
    /// Beside the label, in a column.
    pub detail: String,
    /// At the right edge, and never searched.
    pub note: String,
    /// Below the list while the row is selected.
    pub help: String,
}

impl Row {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), ..Self::default() }
    }

    pub fn ticked(self, is_ticked: bool) -> Self {
        Self { lead: if is_ticked { "✓ " } else { "  " }.into(), ..self }
    }

    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// What the user did. Indices are those of the rows given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Picked {
    Chose(usize),
    Moved(usize),
    /// Pressed the key of one of the picker's extra actions.
    Acted(Action, Option<usize>),
    Cancelled,
}

/// A titled list with a filter field.
#[derive(Default)]
pub struct Picker {
    pub title: String,
    /// Shown when there are no rows at all.
    pub when_empty: String,
    /// Keeps the order of the rows, and matches whole words rather than scattered letters.
    pub keeps_order: bool,
    /// Shown in the empty field by an owner that does the filtering itself, through [`Self::show`].
    pub own_filter: Option<&'static str>,
    /// More matches may come.
    pub is_searching: bool,
    pub confirm_hint: Option<&'static str>,
    /// Keys besides the usual ones; the first `hinted` get a hint.
    actions: Vec<Action>,
    hinted: usize,
    rows: Vec<Row>,
    shown: Vec<usize>,
    cursor: usize,
    filter: Editor,
    /// The most rows drawn so far. Shrinking would move the field while the user types in it.
    tallest: usize,
}

impl Picker {
    pub fn new(title: impl Into<String>, rows: Vec<Row>) -> Self {
        let mut picker = Self { title: title.into(), when_empty: "Nothing here.".into(), ..Self::default() };
        picker.set_rows(rows);
        picker
    }

    pub fn with_actions(self, hinted: &[Action], others: &[Action]) -> Self {
        Self { actions: [hinted, others].concat(), hinted: hinted.len(), ..self }
    }

    pub fn with_query(mut self, query: &str) -> Self {
        self.filter = Editor::with_text(query);
        self.refilter();
        self
    }

    pub fn starting_at(mut self, row: Option<usize>) -> Self {
        self.select(row.unwrap_or(0));
        self
    }

    /// Replaces the rows, keeping the filter and the cursor's place.
    pub fn set_rows(&mut self, rows: Vec<Row>) {
        self.rows = rows;
        self.refilter();
    }

    pub fn select(&mut self, row: usize) {
        self.cursor = self.shown.iter().position(|shown| *shown == row).unwrap_or(self.cursor);
    }

    pub fn selected(&self) -> Option<usize> {
        self.shown.get(self.cursor).copied()
    }

    /// The rows that pass the filter.
    pub fn shown(&self) -> &[usize] {
        &self.shown
    }

    pub fn query(&self) -> &str {
        self.filter.text()
    }

    /// Lists just these rows.
    pub fn show(&mut self, rows: Vec<usize>) {
        self.cursor = self.cursor.min(rows.len().saturating_sub(1));
        self.shown = rows;
    }

    fn refilter(&mut self) {
        if self.own_filter.is_some() {
            return self.show((0..self.rows.len()).collect());
        }
        let texts = self.rows.iter().map(|row| format!("{} {}", row.label, row.detail));
        let query = self.filter.text();
        self.show(if self.keeps_order { fuzzy::containing(query, texts) } else { fuzzy::rank(query, texts) });
    }

    fn body(&mut self, context: &Context, width: usize, height: usize) -> Block {
        let mut block = Block::default();
        if height > 2 {
            block = self.filter.render_field(
                self.own_filter.unwrap_or("Type to filter"),
                context,
                width.saturating_sub(12),
            );
            let more = if self.is_searching { "…" } else { "" };
            let place = format!("{}/{}{more}", self.shown.len().min(self.cursor + 1), self.shown.len());
            block.lines[0] =
                std::mem::take(&mut block.lines[0]).spread(context.line(place, Token::Dim), width);
        }
        let help = self.selected().map_or("", |row| &self.rows[row].help);
        let mut help = text::paragraph(help, context.fg(Token::Muted), width);
        if !help.is_empty() {
            help.insert(0, Line::default());
        }
        help.truncate(height / 2);
        let room = height.saturating_sub(block.lines.len() + help.len()).max(1);
        let room = if self.keeps_order { room.min(2 * USUAL_ROWS) } else { room.min(USUAL_ROWS) };
        let row_at = |index: usize| &self.rows[self.shown[index]];
        block.extend(list_rows(self.shown.len(), row_at, self.cursor, context, (width, room)));
        if self.shown.is_empty() && !self.is_searching {
            let news = if self.rows.is_empty() { &self.when_empty } else { "Nothing matches." };
            block.extend(text::paragraph(news, context.fg(Token::Muted), width));
        }
        self.tallest = self.tallest.max(block.lines.len() + help.len()).min(height);
        block.lines.resize(self.tallest.saturating_sub(help.len()).max(block.lines.len()), Line::default());
        block.extend(help);
        block
    }
}

/// The window of a list of `count` rows that holds `cursor`.
pub fn list_rows<'a>(
    count: usize,
    row_at: impl Fn(usize) -> &'a Row,
    cursor: usize,
    context: &Context,
    (width, height): (usize, usize),
) -> Vec<Line> {
    let first = cursor.saturating_sub(height / 2).min(count.saturating_sub(height));
    let window = first..count.min(first + height);
    let name_width = |row: &Row| text::width(&row.lead) + text::width(&row.label);
    let column = window.clone().map(&row_at).filter(|row| !row.detail.is_empty()).map(name_width).max();
    let column = (column.unwrap_or(0) + 4).min(width / 2);
    let line = |index| {
        let (row, is_selected) = (row_at(index), index == cursor);
        let style = if is_selected {
            context.bold(Token::Accent)
        } else {
            context.fg(row.tone.unwrap_or(Token::Text))
        };
        let lead =
            context.line(&row.lead, if row.lead.starts_with('✓') { Token::Success } else { Token::Dim });
        let mut line =
            Line::styled(if is_selected { "→ " } else { "  " }, style).then(lead).with(&row.label, style);
        if !row.detail.is_empty() {
            line = line.with("  ", style).padded(column).with(&row.detail, context.fg(Token::Muted));
        }
        line.noted(context.line(&row.note, Token::Dim), width)
            .on(context.color(Token::SelectedBg).filter(|_| is_selected))
    };
    window.map(line).collect()
}

impl Panel for Picker {
    type Outcome = Picked;

    fn input(&mut self, input: &Input, context: &Context) -> Option<Picked> {
        let actions = self.actions.iter().copied().chain(Action::range(Action::SelectUp, Action::Cancel));
        let action = if let Input::Key(key, _) = input { context.keymap.find(*key, actions) } else { None };
        let count = self.shown.len().max(1);
        match action {
            Some(Action::Confirm) => return self.selected().map(Picked::Chose),
            Some(Action::Cancel) => return Some(Picked::Cancelled),
            Some(Action::SelectUp) => self.cursor = (self.cursor + count - 1) % count,
            Some(Action::SelectDown) => self.cursor = (self.cursor + 1) % count,
            Some(Action::SelectPageUp) => self.cursor = self.cursor.saturating_sub(USUAL_ROWS),
            Some(Action::SelectPageDown) => self.cursor = (self.cursor + USUAL_ROWS).min(count - 1),
            Some(action) => return Some(Picked::Acted(action, self.selected())),
            None => {
                let before = self.query().to_owned();
                edit_field(&mut self.filter, input, context);
                if self.query() != before {
                    self.cursor = 0;
                    self.refilter();
                }
            }
        }
        self.selected().map(Picked::Moved)
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        let own = self.actions[..self.hinted].iter().map(|action| (*action, action.hint()));
        let confirm = (Action::Confirm, self.confirm_hint.unwrap_or("chooses"));
        let hints = context.hints([confirm].into_iter().chain(own).chain([(Action::Cancel, "closes")]));
        let title = Line::styled(&self.title, context.bold(Token::Accent));
        framed(title, hints, context, (width, height), |width, height| self.body(context, width, height))
    }
}
