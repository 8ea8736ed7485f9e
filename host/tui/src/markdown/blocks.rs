//! Paragraphs, headings, lists, quotes and code.

use pi_protocol::theme::Token;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;

use super::inline::Inline;
use super::{Highlighter, figure, table};
use crate::context::Context;
use crate::text::{self, Line};

/// Deeper lists and quotes are flattened, which bounds the recursion.
const MAX_DEPTH: usize = 16;

pub type Events<'a, 'source> = &'a mut dyn Iterator<Item = Event<'source>>;

#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub context: &'a Context,
    pub style: Style,
    pub width: usize,
    /// The block is still streaming, so a diagram in it is not whole yet.
    pub is_growing: bool,
}

impl<'a> Renderer<'a> {
    pub fn new(context: &'a Context, style: Style, width: usize) -> Self {
        Self { context, style, width, is_growing: false }
    }
}

pub fn is_diagram(info: &str) -> bool {
    info == "mermaid"
}

fn starts_block(event: &Event<'_>) -> bool {
    use Tag::*;
    matches!(
        event,
        Event::Rule
            | Event::Start(
                Paragraph | Heading { .. } | BlockQuote(_) | CodeBlock(_) | HtmlBlock | List(_) | Table(_)
            )
    )
}

impl Renderer<'_> {
    /// Renders the block that `first` opens, and consumes its events.
    pub fn block(&self, first: Event<'_>, events: Events<'_, '_>, depth: usize) -> Vec<Line> {
        let context = self.context;
        match first {
            Event::Rule => vec![context.line("─".repeat(self.width.min(80)), Token::MdHr)],
            Event::Start(Tag::Heading { level, .. }) => {
                let style = self.style.patch(context.bold(Token::MdHeading));
                let style = if level == HeadingLevel::H1 { style.underlined() } else { style };
                self.wrap(Self { style, ..*self }.inline(events))
            }
            Event::Start(Tag::CodeBlock(kind)) => self.code(&kind, events),
            Event::Start(Tag::Table(alignments)) => table::render(self, &alignments, events),
            Event::Start(Tag::List(start)) if depth < MAX_DEPTH => self.list(start, events, depth),
            Event::Start(Tag::BlockQuote(_)) if depth < MAX_DEPTH => {
                let bar = context.line("│ ", Token::MdQuoteBorder);
                let inner = Self { style: context.fg(Token::MdQuote).italic(), ..self.narrowed(bar.width()) };
                inner.children(events, depth + 1).0.into_iter().map(|line| line.behind(&bar)).collect()
            }
            _ => self.wrap(self.inline(events)),
        }
    }

    fn narrowed(&self, columns: usize) -> Self {
        Self { width: self.width.saturating_sub(columns), ..*self }
    }

    fn wrap(&self, lines: Vec<Line>) -> Vec<Line> {
        lines.into_iter().flat_map(|line| line.wrap(self.width)).collect()
    }

    /// The content of a quote or list item, and whether it is set loosely, in paragraphs.
    fn children(&self, events: Events<'_, '_>, depth: usize) -> (Vec<Line>, bool) {
        let (mut lines, mut loose) = (Vec::new(), false);
        let mut bare = Inline::new(self);
        while let Some(event) = events.next() {
            if matches!(event, Event::End(TagEnd::Item | TagEnd::BlockQuote(_))) {
                break;
            } else if starts_block(&event) {
                lines.extend(self.wrap(std::mem::replace(&mut bare, Inline::new(self)).finish()));
                loose |= event == Event::Start(Tag::Paragraph);
                if loose && !lines.is_empty() {
                    lines.push(Line::default());
                }
                lines.extend(self.block(event, events, depth));
            } else {
                bare.add(event);
            }
        }
        lines.extend(self.wrap(bare.finish()));
        (lines, loose)
    }

    fn list(&self, mut number: Option<u64>, events: Events<'_, '_>, depth: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        while let Some(Event::Start(Tag::Item)) = events.next() {
            let bullet = number.map_or(["• ", "◦ "][depth % 2].into(), |number| format!("{number}. "));
            let bullet = self.context.line(bullet, Token::MdListBullet);
            number = number.map(|number| number + 1);
            let (mut item, loose) = self.narrowed(bullet.width()).children(events, depth + 1);
            if loose && !lines.is_empty() {
                lines.push(Line::default());
            }
            item.resize(item.len().max(1), Line::default());
            lines.extend(text::hang(item, &bullet));
        }
        lines
    }

    fn code(&self, kind: &CodeBlockKind<'_>, events: Events<'_, '_>) -> Vec<Line> {
        let info = match kind {
            CodeBlockKind::Fenced(info) => info,
            CodeBlockKind::Indented => "",
        };
        let mut code = String::new();
        while let Some(Event::Text(text)) = events.next() {
            code.push_str(&text);
        }
        if is_diagram(info)
            && self.context.settings.draws_diagrams
            && !self.is_growing
            && let Some(rows) = figure::diagram(&code, self.width)
        {
            return rows.into_iter().map(|row| Line::styled(row, self.style)).collect();
        }
        let mut highlighter = Highlighter::for_language(info);
        let rows = code.lines().flat_map(|line| self.code_line(&mut highlighter, line));
        self.code_label(info).into_iter().chain(rows).collect()
    }

    pub fn code_label(&self, info: &str) -> Option<Line> {
        let label = Line::styled(info, self.context.fg(Token::Dim).italic()).truncated(self.width);
        (!info.is_empty()).then(|| label.on(self.context.color(Token::ToolPendingBg)))
    }

    pub fn code_line(&self, highlighter: &mut Highlighter, line: &str) -> Vec<Line> {
        let context = self.context;
        let indent = Line::styled(context.settings.code_indent.as_str(), Style::new());
        let line = highlighter.line(line.trim_end_matches('\n'), Token::MdCodeBlock, context);
        let rows =
            line.on(context.color(Token::ToolPendingBg)).wrap(self.width.saturating_sub(indent.width()));
        rows.into_iter().map(|row| row.behind(&indent)).collect()
    }

    /// The text up to the end of the enclosing element, not yet wrapped.
    pub fn inline(&self, events: Events<'_, '_>) -> Vec<Line> {
        let mut inline = Inline::new(self);
        for event in events {
            if matches!(event, Event::End(_)) && !inline.is_nested() {
                break;
            }
            inline.add(event);
        }
        inline.finish()
    }
}
