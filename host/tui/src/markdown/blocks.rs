//! Paragraphs, headings, lists, quotes and code.

use std::sync::Arc;

use pi_protocol::theme::Token;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Tag, TagEnd};
use ratatui::style::Style;

use super::{Highlighter, table};
use crate::context::Context;
use crate::text::{self, Line, Span};

/// Deeper lists and quotes are flattened, which bounds the recursion.
const MAX_DEPTH: usize = 16;

pub type Events<'a, 'source> = &'a mut dyn Iterator<Item = Event<'source>>;

#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub context: &'a Context,
    pub style: Style,
    pub width: usize,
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
        let mut highlighter = Highlighter::for_language(info);
        let rows = code.lines().flat_map(|line| self.code_line(&mut highlighter, line));
        self.code_label(info).into_iter().chain(rows).collect()
    }

    pub fn code_label(&self, info: &str) -> Option<Line> {
        let label =
            Line::styled(info, self.context.fg(Token::MdCodeBlockBorder).italic()).truncated(self.width);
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
            if matches!(event, Event::End(_)) && inline.outer.is_empty() {
                break;
            }
            inline.add(event);
        }
        inline.finish()
    }
}

/// Collects inline events into lines.
struct Inline<'a> {
    context: &'a Context,
    lines: Vec<Line>,
    line: Line,
    style: Style,
    /// The styles to go back to as elements close.
    outer: Vec<Style>,
    /// The open link's target, and its text so far.
    link: Option<(Arc<str>, String)>,
}

impl<'a> Inline<'a> {
    fn new(renderer: &Renderer<'a>) -> Self {
        let Renderer { context, style, .. } = *renderer;
        Self { context, lines: Vec::new(), line: Line::default(), style, outer: Vec::new(), link: None }
    }

    fn add(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            Event::Code(code) => self.write(&code, self.style.patch(self.context.fg(Token::MdCode))),
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => self.end_line(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for (index, part) in text.split('\n').enumerate() {
                    if index > 0 {
                        self.end_line();
                    }
                    self.write(part, self.style);
                }
            }
            // In a chat, a line break is meant as one.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(done) => {
                self.write(if done { "[x] " } else { "[ ] " }, self.context.fg(Token::MdListBullet));
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        self.outer.push(self.style);
        self.style = match tag {
            Tag::Emphasis => self.style.italic(),
            Tag::Strong => self.style.bold(),
            Tag::Strikethrough => self.style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.link = Some((dest_url.replace(char::is_control, "").into(), String::new()));
                self.style.patch(self.context.fg(Token::MdLink)).underlined()
            }
            _ => self.style,
        };
    }

    fn close(&mut self, tag: TagEnd) {
        self.style = self.outer.pop().unwrap_or(self.style);
        if matches!(tag, TagEnd::Link | TagEnd::Image)
            && let Some((target, label)) = self.link.take()
            && *target != label
            && (self.context.settings.show_link_urls
                || !self.context.capabilities.hyperlinks
                || !is_web_address(&target))
        {
            self.write(&format!(" ({target})"), self.context.fg(Token::MdLinkUrl));
        }
    }

    fn write(&mut self, text: &str, style: Style) {
        if text.is_empty() {
            return;
        }
        let mut span = Span::new(text, style);
        if let Some((target, label)) = &mut self.link {
            label.push_str(text);
            span.link = is_web_address(target).then(|| target.clone());
        }
        self.line.spans.push(span);
    }

    fn end_line(&mut self) {
        self.lines.push(std::mem::take(&mut self.line));
    }

    fn finish(mut self) -> Vec<Line> {
        if !self.line.spans.is_empty() {
            self.end_line();
        }
        self.lines
    }
}

/// Only these become clickable: another scheme could start a program.
pub fn is_web_address(target: &str) -> bool {
    (target.starts_with("https://") || target.starts_with("http://")) && !target.contains(char::is_control)
}
