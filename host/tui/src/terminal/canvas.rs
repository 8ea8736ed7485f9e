//! What a frame holds, row by row. A row that the last frame had too, at any height, is not encoded again.

use std::ops::Range;
use std::sync::Arc;

use ratatui::style::{Modifier, Style};

use super::Capabilities;
use super::cells::Cells;
use crate::text::Line;

/// Encoded rows, ready for the painter.
#[derive(Default)]
pub struct Frame {
    pub rows: Vec<String>,
    /// How many of the first rows leave for the scrollback and are never drawn again.
    pub retired: usize,
    /// Column and row.
    pub cursor: Option<(usize, usize)>,
    pub show_cursor: bool,
}

#[derive(Clone, PartialEq)]
enum Stroke {
    Line(Line, Range<usize>),
    Style(Style, Range<usize>),
}

/// A screen to draw on. Whatever is drawn past its edges is clipped.
pub struct Canvas {
    width: usize,
    rows: Vec<Vec<Stroke>>,
    /// The rows as they were finished, and for what terminal.
    encoded: Option<(Capabilities, Vec<String>)>,
    earlier: Option<Box<Canvas>>,
}

impl Canvas {
    pub fn new(width: usize, height: usize) -> Self {
        Self { width, rows: vec![Vec::new(); height], encoded: None, earlier: None }
    }

    /// A canvas just high enough for `lines`.
    pub fn of(lines: &[Line], width: usize) -> Self {
        let mut canvas = Self::new(width, lines.len());
        for (row, line) in lines.iter().enumerate() {
            canvas.draw(line, 0..width, row);
        }
        canvas
    }

    /// Names the last frame's canvas.
    pub fn after(self, earlier: Option<Canvas>) -> Self {
        Self { earlier: earlier.filter(|earlier| earlier.width == self.width).map(Box::new), ..self }
    }

    /// Replaces part of a row with `line`.
    pub fn draw(&mut self, line: &Line, columns: Range<usize>, row: usize) {
        if let Some(strokes) = self.rows.get_mut(row) {
            strokes.push(Stroke::Line(line.clone(), columns));
        }
    }

    pub fn restyle(&mut self, columns: Range<usize>, row: usize, style: Style) {
        if let Some(strokes) = self.rows.get_mut(row) {
            strokes.push(Stroke::Style(style, columns));
        }
    }

    pub fn link_at(&self, column: usize, row: usize) -> Option<Arc<str>> {
        self.cells(self.rows.get(row)?).link_at(column).cloned()
    }

    /// The frame with its cursor, which is drawn as a cell unless the terminal's own is to show.
    pub fn finish(
        &mut self,
        cursor: Option<(usize, usize)>,
        show_cursor: bool,
        capabilities: Capabilities,
    ) -> Frame {
        let cursor = cursor
            .filter(|(_, row)| *row < self.rows.len())
            .map(|(column, row)| (column.min(self.width.saturating_sub(1)), row));
        if let Some((column, row)) = cursor.filter(|_| !show_cursor) {
            self.restyle(column..column + 1, row, Style::new().add_modifier(Modifier::REVERSED));
        }
        let earlier = self.earlier.take();
        let encode = |(row, strokes): (usize, &Vec<Stroke>)| {
            let known = earlier.as_ref().and_then(|earlier| earlier.encoding_of(strokes, row, capabilities));
            known.unwrap_or_else(|| self.cells(strokes).encode(capabilities))
        };
        let rows: Vec<_> = self.rows.iter().enumerate().map(encode).collect();
        self.encoded = Some((capabilities, rows.clone()));
        Frame { rows, retired: 0, cursor, show_cursor }
    }

    /// Looks from row `near` down first, which is where a row was before the transcript grew.
    fn encoding_of(&self, strokes: &[Stroke], near: usize, capabilities: Capabilities) -> Option<String> {
        let (_, encoded) = self.encoded.as_ref().filter(|(made_for, _)| *made_for == capabilities)?;
        let count = self.rows.len();
        let row = (near..near + count).map(|row| row % count).find(|row| self.rows[*row] == strokes)?;
        Some(encoded[row].clone())
    }

    fn cells(&self, strokes: &[Stroke]) -> Cells {
        let mut cells = Cells::new(self.width);
        for stroke in strokes {
            match stroke {
                Stroke::Line(line, columns) => cells.draw(line, columns.clone()),
                Stroke::Style(style, columns) => cells.restyle(columns.clone(), *style),
            }
        }
        cells
    }
}
