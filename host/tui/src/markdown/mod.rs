//! Markdown as styled lines, whole or as it streams in.

mod blocks;
mod figure;
mod highlight;
mod inline;
mod table;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use ratatui::style::Style;

pub use blocks::Renderer;
pub use highlight::Highlighter;
pub use inline::is_web_address;

use blocks::is_diagram;

use crate::context::Context;
use crate::text::Line;

/// A growing paragraph, list or table is laid out again at each update only up to this size.
const LONG_BLOCK_BYTES: usize = 8 << 10;

/// Renders a whole document.
pub fn render(source: &str, style: Style, context: &Context, width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    Stream::default().update(
        &crate::text::plain(source),
        true,
        &Renderer::new(context, style, width),
        &mut lines,
    );
    lines
}

/// How far a growing document has been rendered for good. An update costs only its last block, and in a
/// code block only the new lines.
#[derive(Default)]
pub struct Stream {
    /// Bytes of the source behind the settled lines.
    consumed: usize,
    settled: usize,
    fence: Option<OpenFence>,
    sequel: Option<Box<Sequel>>,
}

/// What has come since a long block was last laid out. It shows as a document of its own until the block has
/// grown by a share of its size, so the work stays in proportion to the text.
struct Sequel {
    /// Where it starts in the source, and in the lines.
    start: usize,
    row: usize,
    stream: Stream,
    lines: Vec<Line>,
}

/// A code block whose closing fence has not arrived.
struct OpenFence {
    marker: String,
    highlighter: Highlighter,
}

impl OpenFence {
    /// The fence characters of a line that holds nothing else.
    fn run_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        let run = line.trim_start_matches(' ');
        let only_fence = run.trim_end().chars().all(|character| self.marker.starts_with(character));
        (line.len() - run.len() < 4 && only_fence).then(|| run.trim_end())
    }
}

impl Stream {
    /// How many lines will not change any more.
    pub fn settled(&self) -> usize {
        self.settled
    }

    /// Brings `lines` up to date with `source`, which has only grown since the last call.
    pub fn update(&mut self, source: &str, finished: bool, renderer: &Renderer<'_>, lines: &mut Vec<Line>) {
        let consumed = self.consumed;
        let is_fresh = |sequel: &Sequel| source.len() - sequel.start < (sequel.start - consumed) / 8;
        self.sequel.take_if(|sequel| finished || !is_fresh(sequel));
        if self.sequel.is_none() {
            let unsettled = &source[self.consumed..];
            let is_long = !finished && unsettled.len() > LONG_BLOCK_BYTES;
            // A line that is nearly whole stays in one piece.
            let last_line = unsettled.rsplit('\n').next().map_or(0, str::len);
            let end = source.len() - if is_long && last_line < LONG_BLOCK_BYTES / 16 { last_line } else { 0 };
            self.lay_out(&source[..end], finished, renderer, lines);
            if is_long && self.fence.is_none() && end - self.consumed > LONG_BLOCK_BYTES / 2 {
                let (stream, own_lines) = Default::default();
                self.sequel =
                    Some(Box::new(Sequel { start: end, row: lines.len(), stream, lines: own_lines }));
            } else if end < source.len() {
                self.lay_out(source, finished, renderer, lines);
            }
        }
        if let Some(sequel) = &mut self.sequel {
            sequel.stream.update(&source[sequel.start..], false, renderer, &mut sequel.lines);
            lines.truncate(sequel.row);
            lines.extend(sequel.lines.iter().cloned());
        }
    }

    fn lay_out(&mut self, source: &str, finished: bool, renderer: &Renderer<'_>, lines: &mut Vec<Line>) {
        lines.truncate(self.settled);
        loop {
            self.continue_fence(source, finished, renderer, lines);
            if self.fence.is_some() {
                break;
            }
            self.render_blocks(source, finished, renderer, lines);
            if self.fence.is_none() {
                break;
            }
        }
    }

    fn continue_fence(
        &mut self,
        source: &str,
        finished: bool,
        renderer: &Renderer<'_>,
        lines: &mut Vec<Line>,
    ) {
        for line in source[self.consumed..].split_inclusive('\n') {
            let Some(fence) = &mut self.fence else { return };
            let run = fence.run_in(line);
            if !line.ends_with('\n') && !finished {
                if run.is_none() {
                    lines.extend(renderer.code_line(&mut fence.highlighter.clone(), line));
                }
                return;
            }
            if run.is_some_and(|run| run.len() >= fence.marker.len()) {
                self.fence = None;
            } else {
                lines.extend(renderer.code_line(&mut fence.highlighter, line));
            }
            self.consumed += line.len();
            self.settled = lines.len();
        }
    }

    fn render_blocks(
        &mut self,
        source: &str,
        finished: bool,
        renderer: &Renderer<'_>,
        lines: &mut Vec<Line>,
    ) {
        let base = self.consumed;
        let rest = &source[base..];
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_MATH;
        let mut events = Parser::new_ext(rest, options).into_offset_iter();
        while let Some((first, range)) = events.next() {
            let line_start = rest[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
            // Until its first line is whole, a block may yet turn out to belong to the one before.
            let first_line = rest[range.start..].split_once('\n').map(|(line, _)| line);
            if first_line.is_some() {
                (self.consumed, self.settled) = (base + line_start, lines.len());
            }
            if !lines.is_empty() {
                lines.push(Line::default());
            }
            if let (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), Some(opener)) =
                (&first, first_line)
                && !finished
                && !is_diagram(info)
                && range.start == line_start
                && range.end == rest.len()
            {
                let marker = opener.chars().take_while(|character| opener.starts_with(*character)).collect();
                self.fence = Some(OpenFence { marker, highlighter: Highlighter::for_language(info) });
                lines.extend(renderer.code_label(info));
                (self.consumed, self.settled) = (self.consumed + opener.len() + 1, lines.len());
                return;
            }
            let is_growing = !finished && range.end >= rest.trim_end().len();
            lines.extend(Renderer { is_growing, ..*renderer }.block(
                first,
                &mut events.by_ref().map(|(event, _)| event),
                0,
            ));
        }
    }
}
