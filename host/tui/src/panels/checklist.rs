//! A list of things to switch on and off.

use super::{Panel, Picked, Picker, Row};
use crate::context::Context;
use crate::input::{Action, Input};
use crate::text::Block;

/// A row of a checklist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChecklistItem {
    /// What it belongs to, such as a package or a provider.
    pub group: String,
    /// Its name.
    pub label: String,
    /// Shown below the list while the row is selected.
    pub detail: String,
    /// Whether it is on.
    pub checked: bool,
}

/// How a checklist ended.
#[derive(Debug, PartialEq)]
pub enum Checked {
    Done,
    /// Done, and to be kept as the default.
    Saved,
    Cancelled,
}

/// Enter or Space switches a row. As in pi, Escape closes the list and keeps the changes.
pub struct Checklist {
    picker: Picker,
    /// Each item, with its index in the list as given.
    items: Vec<(usize, ChecklistItem)>,
}

impl Checklist {
    /// `extra` may hold the actions that save and reorder.
    pub fn new(title: &str, items: Vec<ChecklistItem>, extra: &[Action]) -> Self {
        let actions = [&[Action::EnableAll, Action::ClearAll, Action::ToggleGroup], extra].concat();
        let mut picker = Picker::new(title, Vec::new()).with_actions(&actions, &[Action::Clear]);
        (picker.confirm_hint, picker.keeps_order) = (Some("switches"), true);
        let mut checklist = Self { picker, items: items.into_iter().enumerate().collect() };
        checklist.refresh();
        checklist
    }

    /// The indices, in the list as given, of the checked items in their present order.
    pub fn checked(&self) -> Vec<usize> {
        self.items.iter().filter(|(_, item)| item.checked).map(|(index, _)| *index).collect()
    }

    fn refresh(&mut self) {
        let row = |(_, item): &(usize, ChecklistItem)| Row {
            lead: if item.checked { "[x] " } else { "[ ] " }.into(),
            help: item.detail.clone(),
            ..Row::new(&item.label, &item.group)
        };
        self.picker.set_rows(self.items.iter().map(row).collect());
    }

    fn act(&mut self, action: Action, row: usize) {
        let ChecklistItem { group, checked, .. } = self.items[row].1.clone();
        match action {
            Action::EnableAll | Action::ClearAll => {
                self.picker
                    .shown()
                    .iter()
                    .for_each(|shown| self.items[*shown].1.checked = action == Action::EnableAll);
            }
            Action::ToggleGroup => {
                self.items
                    .iter_mut()
                    .filter(|(_, item)| item.group == group)
                    .for_each(|(_, item)| item.checked = !checked);
            }
            Action::MoveUp | Action::MoveDown => {
                let other = if action == Action::MoveUp {
                    row.saturating_sub(1)
                } else {
                    (row + 1).min(self.items.len() - 1)
                };
                self.items.swap(row, other);
                self.refresh();
                self.picker.select(other);
            }
            _ => self.items[row].1.checked = !checked,
        }
        self.refresh();
    }
}

impl Panel for Checklist {
    type Outcome = Checked;

    fn input(&mut self, input: &Input, context: &Context) -> Option<Checked> {
        let picked = match input {
            Input::Key(key, _) if key.character() == Some(' ') => Picked::Chose(self.picker.selected()?),
            _ => self.picker.input(input, context)?,
        };
        match picked {
            Picked::Cancelled => return Some(Checked::Done),
            Picked::Acted(Action::Clear, _) => return Some(Checked::Cancelled),
            Picked::Acted(Action::SaveModels, _) => return Some(Checked::Saved),
            Picked::Acted(action, row) => self.act(action, row?),
            Picked::Chose(row) => self.act(Action::Confirm, row),
            Picked::Moved(_) => {}
        }
        None
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        self.picker.render(context, width, height)
    }
}
