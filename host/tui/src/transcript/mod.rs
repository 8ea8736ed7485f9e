//! The conversation as rows. Items are laid out only when they come into view, so the cost of a frame
//! doesn't depend on how many there are.

mod content;
mod cost;
mod diff;
mod feed;
mod item;
mod report;
mod tool;

use std::rc::Rc;

use pi_protocol::ui::Renderable;
use pi_protocol::{Diagnostic, Severity};

pub use content::Content;
pub use report::{Report, Welcome};
pub use tool::{ShellRun, subject_of};

use crate::context::Context;
use crate::text::Line;
use item::Item;

/// A row of the transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub item: usize,
    pub row: usize,
}

/// An item that an extension is asked to draw.
pub struct RenderRequest {
    pub ticket: Ticket,
    pub renderable: Renderable,
    pub columns: usize,
    pub expanded: bool,
}

/// Names an item, and stops doing so when the transcript is replaced.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticket {
    generation: u64,
    item: usize,
}

/// Everything said and done so far.
pub struct Transcript {
    items: Vec<Item>,
    generation: u64,
    context: Rc<Context>,
    width: usize,
    /// Goes up when every layout is out of date.
    epoch: u64,
    live: feed::Live,
    cache: cost::Cache,
    /// Items laid out afresh, which an extension may want to draw.
    fresh: Vec<usize>,
}

impl Transcript {
    pub fn new(context: Rc<Context>) -> Self {
        let (live, cache) = Default::default();
        Self { items: Vec::new(), generation: 0, context, width: 0, epoch: 0, live, cache, fresh: Vec::new() }
    }

    /// Sets what later layouts go by.
    pub fn configure(&mut self, context: &Rc<Context>, width: usize) {
        if !Rc::ptr_eq(context, &self.context) || width != self.width {
            if context.expanded != self.context.expanded {
                self.items.iter_mut().for_each(|item| item.flipped = false);
            }
            (self.context, self.width) = (context.clone(), width);
            self.invalidate();
        }
    }

    pub fn invalidate(&mut self) {
        self.epoch += 1;
    }

    pub fn clear(&mut self) {
        *self =
            Self { generation: self.generation + 1, width: self.width, ..Self::new(self.context.clone()) };
    }

    pub fn push(&mut self, content: Content) -> Ticket {
        self.items.push(Item::new(content));
        self.ticket(self.items.len() - 1)
    }

    pub fn ticket(&self, item: usize) -> Ticket {
        Ticket { generation: self.generation, item }
    }

    /// The item, to change it.
    pub fn edit(&mut self, ticket: Ticket) -> Option<&mut Content> {
        self.item(ticket).map(Item::edit)
    }

    fn item(&mut self, ticket: Ticket) -> Option<&mut Item> {
        self.items.get_mut(ticket.item).filter(|_| ticket.generation == self.generation)
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// The errors that it shows, oldest first.
    pub fn errors(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.items.iter().filter_map(|item| match &item.content {
            Content::Notice(Diagnostic { severity: Severity::Error, message }, _) => Some(message.as_str()),
            _ => None,
        })
    }

    pub fn is_prompt(&self, item: usize) -> bool {
        matches!(self.items[item].content, Content::Prompt(_))
    }

    /// Whether the item's source holds `word`, which is in lower case. Needs no layout.
    pub fn mentions(&self, item: usize, word: &str) -> bool {
        self.items[item].mentions(word)
    }

    /// Folds or unfolds one item, and says whether it is of a kind that does.
    pub fn flip(&mut self, item: usize) -> bool {
        let Some(item) = self.items.get_mut(item).filter(|item| item.content.folds()) else { return false };
        item.flipped = !item.flipped;
        item.edit();
        true
    }

    fn padding(&self) -> usize {
        if self.width < 10 { 0 } else { self.context.settings.output_padding }
    }

    fn inner_width(&self) -> usize {
        self.width - 2 * self.padding()
    }

    /// The rows of an item, counting the blank one above it.
    pub fn height(&mut self, index: usize) -> usize {
        let width = self.inner_width();
        let Some(item) = self.items.get_mut(index) else { return 0 };
        if item.lay_out(&self.context, width, self.epoch) {
            self.fresh.push(index);
        }
        item.lines().len() + usize::from(!item.lines().is_empty())
    }

    pub fn row(&mut self, at: Position) -> Line {
        if at.row == 0 || at.row >= self.height(at.item) {
            return Line::default();
        }
        self.items[at.item].lines()[at.row - 1].clone().indented(self.padding())
    }

    /// Whether the row will stay as it is, so that it can go to the scrollback.
    pub fn is_settled(&self, at: Position) -> bool {
        self.items[at.item].is_settled(at.row)
    }

    /// Just past the last row.
    pub fn end(&self) -> Position {
        Position { item: self.items.len(), row: 0 }
    }

    /// The positions of at most `count` rows, starting at `from`.
    pub fn positions(&mut self, from: Position, count: usize) -> Vec<Position> {
        let mut positions = Vec::new();
        for item in from.item..self.items.len() {
            if positions.len() == count {
                break;
            }
            let rows = if item == from.item { from.row } else { 0 }..self.height(item);
            positions.extend(rows.take(count - positions.len()).map(|row| Position { item, row }));
        }
        positions
    }

    /// The position `count` rows above `from`, or the first.
    pub fn above(&mut self, from: Position, mut count: usize) -> Position {
        let Position { mut item, mut row } = from.min(self.end());
        row = row.min(self.height(item));
        while count > row && item > 0 {
            count -= row;
            item -= 1;
            row = self.height(item);
        }
        Position { item, row: row.saturating_sub(count) }
    }

    /// The position `count` rows below `from`, or the end.
    pub fn below(&mut self, from: Position, count: usize) -> Position {
        self.positions(from, count + 1).get(count).copied().unwrap_or(self.end())
    }

    /// The newly drawn items that `is_wanted` accepts. Each has one request out at a time.
    pub fn render_requests(&mut self, is_wanted: impl Fn(&Renderable) -> bool) -> Vec<RenderRequest> {
        let columns = self.inner_width();
        let mut requests = Vec::new();
        for index in std::mem::take(&mut self.fresh) {
            let ticket = self.ticket(index);
            let item = &mut self.items[index];
            let expanded = item.is_expanded(&self.context);
            let wanted = item.request_rendering(&is_wanted);
            requests.extend(wanted.map(|renderable| RenderRequest { ticket, renderable, columns, expanded }));
        }
        requests
    }

    /// Takes an extension's answer to a request.
    pub fn rendered(&mut self, ticket: Ticket, lines: Option<Vec<String>>) {
        if let Some(item) = self.item(ticket) {
            item.accept_rendering(lines);
        }
    }
}
