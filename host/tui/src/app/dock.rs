//! Everything below the transcript: queue, widgets, the editor or a panel, and the footer.

use pi_protocol::theme::Token;
use pi_protocol::ui::Placement;

use super::App;
use crate::editor::Editor;
use crate::footer::thinking_token;
use crate::input::Action;
use crate::text::{Block, Line, format};

const QUEUE_ROWS: usize = 4;

impl App {
    /// At most `height` rows. What takes the keys gets its room first.
    pub(super) fn dock(&mut self, width: usize, height: usize) -> Block {
        let context = self.context.clone();
        let mut footer = self.slots.footer(self.footer.render(&context, width), &context, width);
        footer.truncate(if height < 8 { 0 } else { height / 4 });
        let room = height - footer.len();
        let mut main = self.main_part(width, room);
        main.clip(room);

        let mut spare = (room - main.lines.len()).min(height / 2);
        let mut fit = |mut lines: Vec<Line>| {
            lines.truncate(spare);
            spare -= lines.len();
            lines
        };
        let queue = fit(self.queue_lines(width));
        // Nothing of an extension's may sit against a question, where it could pass for a part of it.
        let is_asking = self.panels.iter().any(|open| open.question.is_some());
        let mut widgets = |side| {
            if is_asking { Vec::new() } else { fit(self.slots.widgets(side, &context, width, height)) }
        };
        let (above, below) = (widgets(Placement::AboveEditor), widgets(Placement::BelowEditor));

        let mut dock = Block::from(fit(vec![Line::default()]));
        dock.extend(queue.into_iter().chain(above));
        dock.append(main);
        self.drawn.main_end = dock.lines.len();
        dock.extend(below.into_iter().chain(footer));
        dock
    }

    fn main_part(&mut self, width: usize, height: usize) -> Block {
        let context = self.context.clone();
        let status = self.work.render(&self.slots, &context);
        if let Some(open) = self.panels.last_mut() {
            let news = self.flash.as_ref().filter(|_| open.question.is_none() && height > 8);
            let mut block = Block::from(Vec::from_iter(
                news.map(|(text, _)| context.line(text, Token::Accent).indented(1)),
            ));
            block.append(open.panel.render(&context, width, height - block.lines.len()));
            return block;
        }
        if let Some(search) = &mut self.viewport.search {
            let rule = |label| context.rule(label, context.fg(Token::Border), width);
            let mut block = Block::from(vec![rule(status)]);
            block.append(search.render(&context, width));
            block.push(rule(Line::default()));
            return block;
        }
        if let Some(view) = self.slots.docked() {
            let typing = view.unread().filter(|input| view.is_behind() && input.is_typing(&context.keymap));
            let preview = self.editor.preview(typing, &context.keymap);
            if let Some(preview) = preview {
                let news = context.line(format!("waiting for {}", view.extension), Token::Warning);
                return self.previewing(preview, news, width, height);
            }
            let mut block = Block::from(Vec::from_iter((status.width() > 0).then(|| status.indented(1))));
            block.append(view.render(&context, width, height.saturating_sub(1)));
            return block;
        }
        match self.editor.preview(self.filter.previewed(), &context.keymap) {
            Some(preview) => self.previewing(preview, status, width, height),
            None => self.editor_part(status, width, height),
        }
    }

    /// The editor as it will be once an extension has dealt with the latest keys.
    fn previewing(&mut self, preview: Editor, status: Line, width: usize, height: usize) -> Block {
        let editor = std::mem::replace(&mut self.editor, preview);
        let block = self.editor_part(status, width, height);
        self.editor = editor;
        block
    }

    fn editor_part(&mut self, status: Line, width: usize, height: usize) -> Block {
        let context = self.context.clone();
        let padding = context.settings.editor_padding.min(width / 8);
        let rows = (height * 3 / 10).max(5).min(height.saturating_sub(2));
        let text = self.editor.render(&context, width - 2 * padding, rows).behind(&Line::spaces(padding));
        if height < 3 {
            return text;
        }
        let is_shell = self.editor.text().starts_with('!');
        let border = context.fg(if is_shell {
            Token::BashMode
        } else {
            thinking_token(self.footer.state.thinking_level)
        });
        let (above, below) = self.editor.hidden_rows();
        let more = |arrow, rows| {
            if rows > 0 { context.line(format!("{arrow} {rows} more"), Token::Dim) } else { Line::default() }
        };
        let news = match &self.flash {
            Some((message, _)) => context.line(message, Token::Accent),
            None if !self.viewport.is_following() => {
                context.hints([(Action::Bottom, "goes back to the end")])
            }
            None if self.editor.text().starts_with("!!") => {
                context.line("shell, hidden from the model", Token::BashMode)
            }
            None if is_shell => context.line("shell", Token::BashMode),
            None => more('↓', below),
        };
        let mut block = Block::from(vec![context.rule(
            if status.width() > 0 { status } else { more('↑', above) },
            border,
            width,
        )]);
        block.append(text);
        block.push(context.rule(news, border, width));
        if let Some(popup) = &self.completer.popup {
            block.extend(popup.render(&context, width, height.saturating_sub(block.lines.len())));
        }
        block
    }

    fn queue_lines(&self, width: usize) -> Vec<Line> {
        let context = &self.context;
        let steering = self.queued.steering.iter().map(|text| ("Steering", text));
        let waiting: Vec<_> =
            steering.chain(self.queued.follow_up.iter().map(|text| ("Follow-up", text))).collect();
        let line = |(kind, text): &(&str, &String)| {
            context
                .line(format!(" {kind}: "), Token::Accent)
                .with(format::excerpt(text), context.fg(Token::Muted))
                .truncated(width)
        };
        let mut lines: Vec<_> = waiting.iter().take(QUEUE_ROWS).map(line).collect();
        if !waiting.is_empty() {
            let rest = if waiting.len() > QUEUE_ROWS {
                format!(" {} more · ", waiting.len() - QUEUE_ROWS)
            } else {
                " ".into()
            };
            lines.push(
                context.line(rest, Token::Dim).then(context.hints([(Action::Dequeue, "takes them back")])),
            );
        }
        lines
    }
}
