//! One row of lines drawn into cells, and the cells encoded as the terminal's bytes.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use pi_protocol::theme::{self, ColorMode};
use ratatui::buffer::{Buffer, Cell, CellDiffOption, CellWidth};
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};

use super::Capabilities;
use crate::text::Line;

/// A row of cells. Whatever is drawn past its edges is clipped.
pub struct Cells {
    buffer: Buffer,
    links: Vec<(Rect, Arc<str>)>,
}

fn cells(number: usize) -> u16 {
    number.try_into().unwrap_or(u16::MAX)
}

impl Cells {
    pub fn new(width: usize) -> Self {
        Self { buffer: Buffer::empty(Rect::new(0, 0, cells(width), 1)), links: Vec::new() }
    }

    fn strip(&self, columns: Range<usize>) -> Rect {
        Rect::new(cells(columns.start), 0, cells(columns.len()), 1).intersection(self.buffer.area)
    }

    /// Replaces part of the row with `line`.
    pub fn draw(&mut self, line: &Line, columns: Range<usize>) {
        let area = self.strip(columns);
        if area.is_empty() {
            return;
        }
        self.links.retain(|(link, _)| !link.intersects(area));
        // A wide character that is cut in half goes altogether.
        if let Some(before) = area.x.checked_sub(1).filter(|x| self.buffer[(*x, area.y)].cell_width() > 1) {
            self.buffer[(before, area.y)].set_symbol(" ");
        }
        for position in area.positions() {
            self.buffer[position].reset();
            self.buffer[position].bg = line.background.unwrap_or_default();
        }
        let mut x = area.x;
        for span in &line.spans {
            let room = usize::from(area.right() - x);
            let (end, _) = self.buffer.set_stringn(x, area.y, span.text(), room, span.style);
            if let Some(link) = &span.link {
                self.links.push((Rect::new(x, area.y, end - x, 1), link.clone()));
            }
            x = end;
        }
        if let Some(picture) = &line.picture {
            picture.draw(Rect { x, width: area.right() - x, ..area }, &mut self.buffer);
        }
    }

    pub fn restyle(&mut self, columns: Range<usize>, style: Style) {
        self.buffer.set_style(self.strip(columns), style);
    }

    pub fn link_at(&self, column: usize) -> Option<&Arc<str>> {
        let position = Position::new(cells(column), 0);
        self.links.iter().find(|(area, _)| area.contains(position)).map(|(_, link)| link)
    }

    /// The row, which starts and ends in the default style and erases what it doesn't cover.
    pub fn encode(&self, capabilities: Capabilities) -> String {
        let width = usize::from(self.buffer.area.width);
        let row = &self.buffer.content;
        let is_blank = |cell: &Cell| {
            cell.symbol() == " "
                && cell.bg == Color::Reset
                && cell.modifier.is_empty()
                && cell.diff_option == CellDiffOption::None
        };
        let end = row.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
        let mut output = String::new();
        let (mut x, mut pen, mut open_link) = (0, Pen::default(), None);
        while x < end {
            let cell = &row[x];
            let link = self.link_at(x).filter(|_| capabilities.hyperlinks);
            if link != open_link {
                write!(output, "\x1b]8;;{}\x1b\\", link.map_or("", |link| link)).ok();
                open_link = link;
            }
            let is_picture = cell.diff_option != CellDiffOption::None;
            // A picture's cell names its image by an exact colour.
            pen.change(
                cell,
                if is_picture { ColorMode::TrueColor } else { capabilities.colors },
                &mut output,
            );
            if cell.diff_option != CellDiffOption::Skip {
                // A no-break space has done its job, and would only spoil a copy.
                output.push_str(if cell.symbol() == "\u{a0}" { " " } else { cell.symbol() });
            }
            x += usize::from(cell.cell_width().max(1));
            // Terminals disagree on the width of joined emoji, so say where the next cell is.
            if x < width && (is_picture || cell.symbol().chars().nth(1).is_some()) {
                write!(output, "\x1b[{}G", x + 1).ok();
            }
        }
        if open_link.is_some() {
            output.push_str("\x1b]8;;\x1b\\");
        }
        pen.change(&Cell::EMPTY, capabilities.colors, &mut output);
        if x < width {
            output.push_str("\x1b[K");
        }
        output
    }
}

/// The style that the terminal is writing in.
#[derive(Default, PartialEq)]
struct Pen(Color, Color, Modifier);

impl Pen {
    fn change(&mut self, cell: &Cell, depth: ColorMode, output: &mut String) {
        const ATTRIBUTES: [(Modifier, &str); 6] = [
            (Modifier::BOLD, ";1"),
            (Modifier::DIM, ";2"),
            (Modifier::ITALIC, ";3"),
            (Modifier::UNDERLINED, ";4"),
            (Modifier::REVERSED, ";7"),
            (Modifier::CROSSED_OUT, ";9"),
        ];
        let wanted = match depth {
            ColorMode::Plain => Pen(Color::Reset, Color::Reset, cell.modifier),
            _ => Pen(cell.fg, cell.bg, cell.modifier),
        };
        if *self == wanted {
            return;
        }
        output.push_str("\x1b[0");
        output.extend(
            ATTRIBUTES.iter().filter(|(attribute, _)| wanted.2.contains(*attribute)).map(|(_, code)| *code),
        );
        write_color(wanted.0, 30, depth, output);
        write_color(wanted.1, 40, depth, output);
        output.push('m');
        *self = wanted;
    }
}

/// Appends the SGR parameters of a colour; `base` is 30 for the foreground and 40 for the background.
fn write_color(color: Color, base: u8, depth: ColorMode, output: &mut String) {
    use Color::*;
    const BASIC: [Color; 16] = [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ];
    let color = match color {
        Rgb(red, green, blue) => theme::Color::Rgb(red, green, blue),
        Indexed(index) => theme::Color::Indexed(index),
        named => BASIC
            .iter()
            .zip(0..)
            .find(|(basic, _)| **basic == named)
            .map(|(_, index)| theme::Color::Indexed(index))
            .unwrap_or_default(),
    };
    match color.for_mode(depth) {
        theme::Color::Default => Ok(()),
        theme::Color::Indexed(index @ 0..8) => write!(output, ";{}", base + index),
        theme::Color::Indexed(index @ 8..16) => write!(output, ";{}", base + 52 + index),
        theme::Color::Indexed(index) => write!(output, ";{};5;{index}", base + 8),
        theme::Color::Rgb(red, green, blue) => write!(output, ";{};2;{red};{green};{blue}", base + 8),
    }
    .ok();
}
