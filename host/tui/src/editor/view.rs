//! Drawing the editor.

use pi_protocol::theme::Token;

use super::Editor;
use crate::context::Context;
use crate::text::{self, Block, Line};

impl Editor {
    /// At most `height` rows around the cursor.
    pub fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        let height = height.max(1);
        // One column stays free for the cursor.
        self.size = Some((width.saturating_sub(1), height));
        let (rows, current) = self.rows();
        self.top_row = self
            .top_row
            .min(rows.len().saturating_sub(height))
            .clamp((current + 1).saturating_sub(height), current);
        let markers: Vec<_> = self.draft.markers().map(|(range, _)| range).collect();
        let mut block = Block::default();
        for row in rows.iter().skip(self.top_row).take(height) {
            let (mut line, mut drawn) = (Line::default(), row.start);
            for marker in markers.iter().filter(|marker| marker.start < row.end && row.start < marker.end) {
                let (start, end) = (marker.start.max(row.start), marker.end.min(row.end));
                line.push(&self.text()[drawn..start], context.fg(Token::Text));
                line.push(&self.text()[start..end], context.fg(Token::Accent));
                drawn = end;
            }
            block.push(line.with(&self.text()[drawn..row.end], context.fg(Token::Text)));
        }
        block.cursor =
            Some((text::width(&self.text()[rows[current].start..self.cursor]), current - self.top_row));
        block
    }

    /// How many rows the last drawing left out, above and below.
    pub fn hidden_rows(&self) -> (usize, usize) {
        let height = self.size.map_or(0, |(_, rows)| rows);
        (self.top_row, self.rows().0.len().saturating_sub(self.top_row + height))
    }

    /// One row after a prompt sign, with `placeholder` while it is empty.
    pub fn render_field(&mut self, placeholder: &str, context: &Context, width: usize) -> Block {
        let sign = context.line("› ", Token::Accent);
        let mut block = self.render(context, width.saturating_sub(sign.width()), 1);
        if self.text().is_empty() {
            block.lines = text::from_ansi(placeholder, context.fg(Token::Dim));
            block.lines.truncate(1);
        }
        block.behind(&sign)
    }
}
