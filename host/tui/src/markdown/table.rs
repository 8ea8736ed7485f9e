//! Tables, fitted to the width.

use pi_protocol::theme::Token;
use pulldown_cmark::{Alignment, Event, Tag};

use super::blocks::{Events, Renderer};
use crate::text::Line;

/// When columns would have to be narrower than this, each row is listed instead.
const NARROWEST_COLUMN: usize = 6;

type Cell = Vec<Line>;

pub fn render(renderer: &Renderer<'_>, alignments: &[Alignment], events: Events<'_, '_>) -> Vec<Line> {
    let mut rows: Vec<Vec<Cell>> = Vec::new();
    while let Some(Event::Start(tag)) = events.next() {
        let style = if tag == Tag::TableHead { renderer.style.bold() } else { renderer.style };
        let mut row = Vec::new();
        while let Some(Event::Start(Tag::TableCell)) = events.next() {
            row.push(Renderer { style, ..*renderer }.inline(events));
        }
        row.resize(alignments.len(), Cell::new());
        rows.push(row);
    }
    let natural =
        |column: usize| rows.iter().flat_map(|row| &row[column]).map(Line::width).max().unwrap_or(0).max(1);
    let natural: Vec<_> = (0..alignments.len()).map(natural).collect();
    match fit(&natural, renderer.width.saturating_sub(3 * natural.len() + 1)) {
        Some(widths) => grid(renderer, rows, &widths, alignments),
        None => list(renderer, rows),
    }
}

/// Column widths within `room`. The widest columns give way first.
fn fit(natural: &[usize], room: usize) -> Option<Vec<usize>> {
    let capped = |cap: usize| natural.iter().map(move |width| cap.min(*width));
    let cap = (NARROWEST_COLUMN..=room.max(NARROWEST_COLUMN))
        .rev()
        .find(|cap| capped(*cap).sum::<usize>() <= room)?;
    Some(capped(cap).collect())
}

fn grid(
    renderer: &Renderer<'_>,
    rows: Vec<Vec<Cell>>,
    widths: &[usize],
    alignments: &[Alignment],
) -> Vec<Line> {
    let border = renderer.context.fg(Token::BorderMuted);
    let rule = |left, middle, right| {
        let columns: Vec<_> = widths.iter().map(|width| "─".repeat(width + 2)).collect();
        Line::styled(format!("{left}{}{right}", columns.join(middle)), border)
    };
    let wrap = |(cell, width): (Cell, &usize)| cell.into_iter().flat_map(|line| line.wrap(*width)).collect();
    let rows: Vec<Vec<Cell>> =
        rows.into_iter().map(|row| row.into_iter().zip(widths).map(wrap).collect()).collect();
    let has_tall_rows = rows.iter().flatten().any(|cell| cell.len() > 1);
    let mut lines = vec![rule('╭', "┬", '╮')];
    for (index, row) in rows.iter().enumerate() {
        if index == 1 || index > 1 && has_tall_rows {
            lines.push(rule('├', "┼", '┤'));
        }
        for depth in 0..row.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            let mut line = Line::styled("│", border);
            for ((cell, width), alignment) in row.iter().zip(widths).zip(alignments) {
                let content = cell.get(depth).cloned().unwrap_or_default();
                let spare = width.saturating_sub(content.width());
                let before = match alignment {
                    Alignment::Right => spare,
                    Alignment::Center => spare / 2,
                    Alignment::Left | Alignment::None => 0,
                };
                line = line.then(Line::spaces(before + 1).then(content).padded(width + 2)).with("│", border);
            }
            lines.push(line);
        }
    }
    lines.push(rule('╰', "┴", '╯'));
    lines
}

/// Each row as `heading: value` lines.
fn list(renderer: &Renderer<'_>, rows: Vec<Vec<Cell>>) -> Vec<Line> {
    let join =
        |cell: &Cell| cell.iter().cloned().reduce(|a, b| a.then(Line::spaces(1)).then(b)).unwrap_or_default();
    let Some((head, body)) = rows.split_first() else { return Vec::new() };
    if body.is_empty() {
        return head.iter().flat_map(|heading| join(heading).wrap(renderer.width)).collect();
    }
    let field =
        |(heading, cell)| join(heading).with(": ", renderer.style).then(join(cell)).wrap(renderer.width);
    let records: Vec<Vec<Line>> =
        body.iter().map(|row| head.iter().zip(row).flat_map(field).collect()).collect();
    records.join(&Line::default())
}
