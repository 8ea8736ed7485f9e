//! Questions from the host and from extensions.

use std::pin::Pin;
use std::task::{self, Poll};
use std::time::Duration;

use pi_protocol::theme::Token;
use pi_protocol::ui::{Answer, Asker, Dialog, DialogKind};
use tokio::time::{Instant, Sleep, sleep_until};

use super::{Panel, Row, edit_field, framed, list_rows};
use crate::context::Context;
use crate::editor::Editor;
use crate::input::{Action, Input};
use crate::text::{self, Block, Line};

/// A guarded dialog takes keys only after it has been on the screen this long with none pressed.
pub const TYPING_PAUSE: Duration = Duration::from_millis(400);

enum Guard {
    /// Not drawn yet.
    Unseen,
    Until(Instant),
    Off,
}

enum Field {
    Options { texts: Vec<String>, cursor: usize, is_confirm: bool },
    Line { editor: Editor, placeholder: String, is_secret: bool },
    Text(Editor),
}

/// A question and the field that answers it. The outcome `None` is "cancelled".
pub struct DialogPanel {
    /// `None` for a step of the user's own command.
    asker: Option<Asker>,
    question: String,
    field: Field,
    /// Rows of a long question that are scrolled past.
    scrolled: usize,
    deadline: Option<Instant>,
    guard: Guard,
    timer: Option<Pin<Box<Sleep>>>,
}

impl DialogPanel {
    /// A step of the user's own command. The first line of `question` is its title.
    pub fn own(question: impl Into<String>, kind: DialogKind) -> Self {
        let mut question = question.into();
        let field = match kind {
            DialogKind::Select { options } => Field::Options { texts: options, cursor: 0, is_confirm: false },
            DialogKind::Confirm { message } => {
                question = format!("{question}\n{message}");
                Field::Options { texts: vec!["Yes".into(), "No".into()], cursor: 0, is_confirm: true }
            }
            DialogKind::Input { placeholder } => Field::Line {
                editor: Editor::default(),
                placeholder: placeholder.unwrap_or_default(),
                is_secret: false,
            },
            DialogKind::Editor { prefill } => Field::Text(Editor::with_text(&prefill.unwrap_or_default())),
        };
        Self { asker: None, question, field, scrolled: 0, deadline: None, guard: Guard::Off, timer: None }
    }

    /// A line of text that starts as `text`.
    pub fn line(question: impl Into<String>, text: &str, is_secret: bool) -> Self {
        let field = Field::Line { editor: Editor::with_text(text), placeholder: String::new(), is_secret };
        Self { field, ..Self::own(question, DialogKind::Input { placeholder: None }) }
    }

    /// A dialog that appears unasked. The host's is always guarded, an extension's if the user is typing.
    pub fn unasked(dialog: Dialog, user_is_typing: bool) -> Self {
        Self {
            guard: if user_is_typing || dialog.asker == Asker::Host { Guard::Unseen } else { Guard::Off },
            deadline: dialog.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            asker: Some(dialog.asker),
            ..Self::own(dialog.title, dialog.kind)
        }
    }

    fn is_guarded(&self) -> bool {
        !matches!(self.guard, Guard::Off)
    }

    fn hints(&self, context: &Context) -> Line {
        let mut hints = match self.field {
            _ if self.is_guarded() => context.line("Keys count once you stop typing…", Token::Dim),
            Field::Options { .. } => {
                context.hints([(Action::Confirm, "chooses"), (Action::Cancel, "cancels")])
            }
            Field::Line { .. } => context.hints([(Action::Submit, "submits"), (Action::Cancel, "cancels")]),
            Field::Text(_) => context.hints([
                (Action::Submit, "submits"),
                (Action::NewLine, "new line"),
                (Action::Cancel, "cancels"),
            ]),
        };
        if let Some(deadline) = self.deadline {
            let left = deadline.saturating_duration_since(Instant::now()).as_secs_f32().ceil();
            hints.push(format!(" · closes in {left}s"), context.fg(Token::Warning));
        }
        hints
    }

    /// The question, less a first line that is shown as the title, and the field.
    fn body(&mut self, mut question: Vec<Line>, context: &Context, width: usize, height: usize) -> Block {
        question = question.into_iter().flat_map(|line| wrap_under_indent(line, width)).collect();
        let field_room = height.saturating_sub(question.len() + 1).max(height / 2).clamp(1, 12);
        let field = self.field.render(context, width, field_room);
        let room = height.saturating_sub(field.lines.len() + 1);
        if question.len() > room {
            let shown = room.saturating_sub(1);
            self.scrolled = self.scrolled.min(question.len() - shown);
            let news =
                format!("… rows {}-{} of {} · ", self.scrolled + 1, self.scrolled + shown, question.len());
            question = question.drain(self.scrolled..).take(shown).collect();
            let keys = context.hints([(Action::SelectPageDown, "on"), (Action::SelectPageUp, "back")]);
            question.push(context.line(news, Token::Warning).then(keys));
        } else if !question.is_empty() {
            question.push(Line::default());
        }
        let mut block = Block::from(question);
        block.append(field);
        block
    }

    /// The frame of double lines that no extension can draw.
    fn host_frame(
        &mut self,
        question: Vec<Line>,
        hints: Line,
        context: &Context,
        width: usize,
        height: usize,
    ) -> Block {
        let style = context.bold(Token::Warning);
        let inner = width.saturating_sub(4);
        let mut body = self.body(question, context, inner, height.saturating_sub(3));
        body.push(hints);
        let close =
            |line: Line| Line { background: None, ..line.truncated(inner).padded(inner).with(" ║", style) };
        body.lines = body.lines.into_iter().map(close).collect();
        let mut block = Block::from(vec![Line::styled(format!("╔{:═<1$}╗", "═ pi asks ", inner + 2), style)]);
        block.append(body.behind(&Line::styled("║ ", style)));
        block.push(Line::styled(format!("╚{}╝", "═".repeat(inner + 2)), style));
        block
    }
}

/// An indented line is a quotation, and none of its rows may pass for one of the question's own.
fn wrap_under_indent(line: Line, width: usize) -> impl Iterator<Item = Line> {
    let indent = line.text().bytes().take_while(|&byte| byte == b' ').count().min(width / 2);
    let rows = if line.width() > width { line.wrap(width - indent) } else { vec![line] };
    rows.into_iter().map(move |row| if row.continues { row.indented(indent) } else { row })
}

/// The option that starts with this digit and a full stop, which the digit chooses at once.
fn numbered(options: &[String], digit: char) -> Option<&String> {
    options.iter().find(|option| digit.is_ascii_digit() && option.starts_with(&format!("{digit}. ")))
}

impl Field {
    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        match self {
            Self::Options { texts, cursor, .. } => {
                let label = |text: &String| {
                    text::from_ansi(text, context.fg(Token::Text))
                        .iter()
                        .map(Line::text)
                        .collect::<Vec<_>>()
                        .join(" ")
                };
                let rows: Vec<_> = texts.iter().map(|text| Row::new(label(text), "")).collect();
                let mut lines =
                    list_rows(rows.len(), |index| &rows[index], *cursor, context, (width, height));
                // An option that was cut is shown whole while it is selected.
                if let Some(row) = rows.get(*cursor).filter(|row| text::width(&row.label) + 2 > width) {
                    lines.extend(
                        text::paragraph(&row.label, context.fg(Token::Muted), width).into_iter().take(4),
                    );
                }
                lines.into()
            }
            Self::Line { editor, is_secret: true, .. } => {
                Editor::with_text(&"•".repeat(editor.text().chars().count())).render_field("", context, width)
            }
            Self::Line { editor, placeholder, .. } => editor.render_field(placeholder, context, width),
            Self::Text(editor) => editor.render(context, width, height),
        }
    }
}

impl Panel for DialogPanel {
    type Outcome = Option<Answer>;

    fn input(&mut self, input: &Input, context: &Context) -> Option<Option<Answer>> {
        let is = |action| matches!(input, Input::Key(key, _) if context.keymap.is(*key, action));
        match (&mut self.field, input) {
            _ if is(Action::Cancel) => return Some(None),
            _ if is(Action::SelectPageDown) => self.scrolled += 3,
            _ if is(Action::SelectPageUp) => self.scrolled = self.scrolled.saturating_sub(3),
            (Field::Options { cursor, is_confirm: true, .. }, _) if is(Action::Confirm) => {
                return Some(Some(Answer::Confirmed(*cursor == 0)));
            }
            (Field::Options { texts, cursor, .. }, _) if is(Action::Confirm) => {
                return Some(texts.get(*cursor).cloned().map(Answer::Text));
            }
            (Field::Options { cursor, .. }, _) if is(Action::SelectUp) => *cursor = cursor.saturating_sub(1),
            (Field::Options { texts, cursor, .. }, _) if is(Action::SelectDown) => {
                *cursor = (*cursor + 1).min(texts.len().saturating_sub(1));
            }
            (Field::Line { editor, .. } | Field::Text(editor), _) if is(Action::Submit) => {
                return Some(Some(Answer::Text(editor.draft().expanded())));
            }
            (Field::Options { texts, .. }, Input::Key(key, _))
                if let Some(option) = key.character().and_then(|digit| numbered(texts, digit)) =>
            {
                return Some(Some(Answer::Text(option.clone())));
            }
            (Field::Line { editor, .. }, _) => edit_field(editor, input, context),
            (Field::Text(editor), Input::Key(key, _)) => _ = editor.key(*key, &context.keymap),
            (Field::Text(editor), Input::Paste(text)) => editor.paste(text),
            _ => {}
        }
        None
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        if matches!(self.guard, Guard::Unseen) {
            self.guard = Guard::Until(Instant::now() + TYPING_PAUSE);
        }
        let hints = self.hints(context);
        // A host's question quotes extensions, whose colours could hide a line of it.
        let question = if self.asker == Some(Asker::Host) {
            text::plain(&self.question)
        } else {
            self.question.as_str().into()
        };
        let mut question = text::from_ansi(question.trim_end(), context.fg(Token::Text));
        question[0].spans.iter_mut().for_each(|span| span.style = span.style.bold());
        let title = match &self.asker {
            Some(Asker::Host) => return self.host_frame(question, hints, context, width, height),
            Some(Asker::Extension(name)) => context.line(format!("extension {name}"), Token::Muted),
            None if question[0].width() + 6 > width => Line::default(),
            None => Line::styled(question.remove(0).text(), context.bold(Token::Accent)),
        };
        framed(title, hints, context, (width, height), |width, height| {
            self.body(question, context, width, height)
        })
    }

    fn poll_change(&mut self, waker: &mut task::Context<'_>) -> Poll<()> {
        let due = match (&self.guard, self.deadline) {
            (Guard::Until(until), _) => *until,
            (_, Some(_)) => Instant::now() + Duration::from_secs(1),
            _ => return Poll::Pending,
        };
        task::ready!(self.timer.get_or_insert_with(|| Box::pin(sleep_until(due))).as_mut().poll(waker));
        self.timer = None;
        if matches!(self.guard, Guard::Until(until) if until <= Instant::now()) {
            self.guard = Guard::Off;
        }
        Poll::Ready(())
    }

    fn holds_back(&mut self, input: &Input) -> bool {
        // Text means that the user is typing without looking, and their Enter is still to come.
        let is_stray_text = match (&self.field, input) {
            (Field::Options { texts, .. }, Input::Key(key, _)) => {
                key.character().is_some_and(|typed| numbered(texts, typed).is_none())
            }
            (Field::Options { .. }, Input::Paste(_)) => true,
            _ => false,
        };
        match &mut self.guard {
            Guard::Until(until) => *until = Instant::now() + TYPING_PAUSE,
            Guard::Off if is_stray_text && self.asker.is_some() => self.guard = Guard::Unseen,
            Guard::Off | Guard::Unseen => {}
        }
        self.is_guarded()
    }
}
