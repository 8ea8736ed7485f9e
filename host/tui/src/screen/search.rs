//! Searching the transcript, whatever the case.

use std::ops::Range;

use pi_protocol::theme::Token;

use crate::context::Context;
use crate::editor::Editor;
use crate::input::Action;
use crate::text::{self, Block, Line};
use crate::transcript::{Position, Transcript};

/// The query, and the row of the current match.
#[derive(Default)]
pub struct Search {
    pub field: Editor,
    pub current: Option<Position>,
}

impl Search {
    /// The columns of each match that starts on `line`; one may run on into `next`, if that continues it.
    pub fn matches(&self, line: &Line, next: &Line) -> Vec<Range<usize>> {
        let query = self.field.text().to_lowercase();
        if query.is_empty() {
            return Vec::new();
        }
        let mut text = line.text().to_lowercase();
        let length = text.len();
        if next.continues {
            let rest = next.text().to_lowercase();
            text.push_str(&rest[text::offset_at_column(&rest, next.margin)..]);
        }
        let columns =
            |start: usize| text::width(&text[..start])..text::width(&text[..length.min(start + query.len())]);
        text.match_indices(&query)
            .filter(|(start, _)| *start < length)
            .map(|(start, _)| columns(start))
            .collect()
    }

    /// Moves to the nearest matching row before or after `from`, going round at the ends.
    pub fn find(&mut self, transcript: &mut Transcript, from: Position, upward: bool) {
        let query = self.field.text().to_lowercase();
        // Only items that hold the query's longest word are worth laying out.
        let word = query.split(|character: char| !character.is_alphanumeric()).max_by_key(|word| word.len());
        let count = transcript.len();
        self.current = None;
        for step in (0..=count).filter(|_| count > 0 && !query.is_empty()) {
            let origin = from.item.min(count - 1);
            let item = if upward { origin + count - step } else { origin + step } % count;
            if !transcript.mentions(item, word.unwrap_or_default()) {
                continue;
            }
            let mut rows: Vec<_> = (0..transcript.height(item)).map(|row| Position { item, row }).collect();
            rows.retain(|at| step > 0 || if upward { *at < from } else { *at > from });
            if upward {
                rows.reverse();
            }
            self.current = rows.into_iter().find(|at| {
                let next = transcript.row(Position { row: at.row + 1, ..*at });
                !self.matches(&transcript.row(*at), &next).is_empty()
            });
            if self.current.is_some() {
                return;
            }
        }
    }

    pub fn render(&mut self, context: &Context, width: usize) -> Block {
        let news = match self.current {
            None if !self.field.text().is_empty() => context.line("no match", Token::Warning),
            _ => context.hints([
                (Action::SearchNext, "older"),
                (Action::SearchPrevious, "newer"),
                (Action::SearchClose, "closes"),
            ]),
        };
        let news = news.truncated(width * 2 / 3);
        let room = width.saturating_sub(news.width() + 2).max(1);
        let mut block = self.field.render_field("Search the transcript", context, room);
        block.lines[0] = std::mem::take(&mut block.lines[0]).spread(news, width);
        block
    }
}
