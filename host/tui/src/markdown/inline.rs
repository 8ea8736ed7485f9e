//! Emphasis, code, links and formulas within a block.

use std::sync::Arc;

use pi_protocol::theme::Token;
use pulldown_cmark::{Event, Tag, TagEnd};
use ratatui::style::Style;

use super::{Renderer, figure};
use crate::context::Context;
use crate::text::{Line, Span};

/// Collects inline events into lines.
pub struct Inline<'a> {
    context: &'a Context,
    width: usize,
    lines: Vec<Line>,
    line: Line,
    style: Style,
    /// The styles to go back to as elements close.
    outer: Vec<Style>,
    /// The open link's target, and its text so far.
    link: Option<(Arc<str>, String)>,
}

impl<'a> Inline<'a> {
    pub fn new(renderer: &Renderer<'a>) -> Self {
        let Renderer { context, style, width, .. } = *renderer;
        Self {
            context,
            width,
            lines: Vec::new(),
            line: Line::default(),
            style,
            outer: Vec::new(),
            link: None,
        }
    }

    /// Whether an element that began in this text has yet to end.
    pub fn is_nested(&self) -> bool {
        !self.outer.is_empty()
    }

    pub fn add(&mut self, event: Event<'_>) {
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
            Event::InlineMath(source) => self.inline_formula(&source),
            Event::DisplayMath(source) => self.displayed_formula(&source),
            // In a chat, a line break is meant as one.
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::TaskListMarker(done) => {
                self.write(if done { "[x] " } else { "[ ] " }, self.context.fg(Token::MdListBullet));
            }
            _ => {}
        }
    }

    /// Dollar signs are more often prices and shell variables, so only clear LaTeX counts.
    fn inline_formula(&mut self, source: &str) {
        let is_latex = source.contains(['\\', '^']) || source.len() == 1;
        match is_latex.then(|| figure::formula(source, self.width)).flatten().as_deref() {
            Some([row]) => self.write(row, self.style),
            _ => self.add(Event::Text(format!("${source}$").into())),
        }
    }

    fn displayed_formula(&mut self, source: &str) {
        let rows =
            source.contains(['\\', '^', '=']).then(|| figure::formula(source, self.width.saturating_sub(2)));
        let Some(rows) = rows.flatten() else { return self.add(Event::Text(format!("$${source}$$").into())) };
        for row in rows {
            if !self.line.spans.is_empty() {
                self.end_line();
            }
            self.write(&format!("  {row}"), self.style);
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

    pub fn finish(mut self) -> Vec<Line> {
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
