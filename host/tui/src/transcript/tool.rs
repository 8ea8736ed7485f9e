//! Tool calls and `!` commands, each a panel with a heading and folded output.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use pi_protocol::theme::Token;
use pi_protocol::ui::Renderable;
use pi_protocol::{BashResult, Block, ToolCall, ToolOutput, ToolResultMessage, text_of};
use serde_json::Value;

use super::content::{fold_hint, on};
use super::diff;
use crate::context::Context;
use crate::markdown::Highlighter;
use crate::picture;
use crate::text::{self, Line, format};

/// Below this width, a heading has no note.
const NARROW: usize = 40;
const FOLDED_TAIL: usize = 5;
const FOLDED_HEAD: usize = 10;
const FOLDED_DIFF: usize = 40;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Running,
    Succeeded,
    Failed,
}

/// A call, from its first streamed bytes to its result.
pub struct ToolRun {
    id: String,
    name: String,
    pub arguments: Arc<Value>,
    /// The arguments' JSON while it streams.
    pub incoming: Option<String>,
    pub output: Option<Arc<ToolOutput>>,
    duration: Option<Duration>,
    status: Status,
}

impl ToolRun {
    pub fn incoming(id: &str, name: &str) -> Self {
        let (arguments, incoming) = (Arc::default(), Some(String::new()));
        Self {
            id: id.into(),
            name: name.into(),
            arguments,
            incoming,
            output: None,
            duration: None,
            status: Status::Running,
        }
    }

    pub fn of_call(call: &ToolCall) -> Self {
        Self {
            arguments: Arc::new(call.arguments.clone()),
            incoming: None,
            ..Self::incoming(&call.id, &call.name)
        }
    }

    pub fn finish(&mut self, output: Arc<ToolOutput>, is_error: bool, duration_ms: Option<u64>) {
        self.output = Some(match output.is_error == is_error {
            true => output,
            false => Arc::new(ToolOutput { is_error, ..(*output).clone() }),
        });
        self.duration = duration_ms.map(Duration::from_millis);
        self.status = if is_error { Status::Failed } else { Status::Succeeded };
    }

    pub fn finish_with(&mut self, result: &ToolResultMessage) {
        let ToolResultMessage { content, details, is_error, duration_ms, .. } = result.clone();
        self.finish(
            Arc::new(ToolOutput { content, details, is_error, ..ToolOutput::default() }),
            is_error,
            duration_ms,
        );
    }

    /// Marks a call that will get no result.
    pub fn abandon(&mut self) {
        if !self.is_finished() {
            self.finish(Arc::new(ToolOutput::error("Did not finish.")), true, None);
        }
    }

    pub fn is_finished(&self) -> bool {
        self.status != Status::Running
    }

    pub fn source(&self) -> String {
        let output = self.output.as_ref().map(|output| text_of(&output.content)).unwrap_or_default();
        format!("{} {} {output} {}", self.name, self.arguments, self.diff().unwrap_or_default())
    }

    pub fn renderable(&self) -> Option<Renderable> {
        self.incoming.is_none().then(|| Renderable::Tool {
            call_id: self.id.clone(),
            name: self.name.clone(),
            args: self.arguments.clone(),
            output: self.output.clone(),
            partial: !self.is_finished(),
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    fn diff(&self) -> Option<&str> {
        self.output.as_ref()?.details.as_ref()?.get("diff")?.as_str().filter(|_| self.name == "edit")
    }

    pub fn render(
        &self,
        custom: Option<Vec<Line>>,
        expanded: bool,
        context: &Context,
        width: usize,
    ) -> Vec<Line> {
        let mut lines = custom.unwrap_or_else(|| self.panel(expanded, context, width));
        let images = self.output.iter().flat_map(|output| &output.content).filter_map(Block::as_image);
        lines.extend(
            images
                .flat_map(|image| picture::lines(image, context, width.saturating_sub(2)))
                .map(|line| line.indented(2)),
        );
        on(lines, self.status.background(), context)
    }

    fn panel(&self, expanded: bool, context: &Context, width: usize) -> Vec<Line> {
        let body = Body { context, expanded, width: width.saturating_sub(2) };
        let (note, rows) = match &self.incoming {
            Some(json) => (context.line(format!("{} bytes", json.len()), Token::Dim), body.incoming(json)),
            None => self.outcome(&body),
        };
        let arguments = self.incoming.as_deref().map(leading_arguments);
        let subject = subject_of(&self.name, arguments.as_ref().unwrap_or(&self.arguments), &context.cwd);
        let (name, style) = match self.name.as_str() {
            "bash" => ("$", context.bold(Token::ToolTitle)),
            name => (name, context.fg(Token::Accent)),
        };
        let lead = self.status.sign(context).with(format!("{name} "), context.bold(Token::ToolTitle));
        body.under(lead, &subject, style, note, rows)
    }

    /// A few words for the heading's right edge, and the rows below it.
    fn outcome(&self, body: &Body<'_>) -> (Line, Vec<Line>) {
        let context = body.context;
        let output = self.output.as_ref().map(|output| text_of(&output.content)).unwrap_or_default();
        let argument = |name| self.arguments.get(name).and_then(Value::as_str).unwrap_or_default();
        let line_count = |text: &str| context.line(format::count(text.lines().count(), "line"), Token::Dim);
        let took = self.duration.filter(|duration| duration.as_secs() > 0).map(format::duration);
        let took = context.line(took.unwrap_or_default(), Token::Dim);
        match (self.name.as_str(), self.diff()) {
            ("bash", _) => (took, body.tail(&output)),
            _ if self.status == Status::Failed => (took, body.head(&output, "", Token::Error)),
            (_, Some(changes)) => {
                let (shown, hint) = body.first_lines(changes, FOLDED_DIFF);
                let mut rows = diff::render(&text::plain(shown), argument("path"), context, body.width);
                rows.extend(hint);
                (diff::totals(changes, context), rows)
            }
            ("write", _) => (
                line_count(argument("content")),
                body.head(argument("content"), argument("path"), Token::ToolOutput),
            ),
            ("read", _) if self.status == Status::Running => (took, Vec::new()),
            ("read", _) if !body.expanded => (line_count(&output), Vec::new()),
            ("read", _) => (line_count(&output), body.head(&output, argument("path"), Token::ToolOutput)),
            _ => (took, body.head(&output, "", Token::ToolOutput)),
        }
    }
}

impl Status {
    fn sign(self, context: &Context) -> Line {
        match self {
            Self::Running => context.line("○ ", Token::Warning),
            Self::Succeeded => context.line("✓ ", Token::Success),
            Self::Failed => context.line("✗ ", Token::Error),
        }
    }

    fn background(self) -> Token {
        match self {
            Self::Running => Token::ToolPendingBg,
            Self::Succeeded => Token::ToolSuccessBg,
            Self::Failed => Token::ToolErrorBg,
        }
    }
}

/// What a call is about: its command, path or pattern, or else its arguments.
pub fn subject_of(tool: &str, arguments: &Value, cwd: &Path) -> String {
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let number = |name| arguments.get(name).and_then(Value::as_u64);
    let path = text("path").map(|path| format::short_path(Path::new(path), cwd));
    match (tool, text("command").or(text("pattern")), path) {
        ("read", _, Some(path)) => match (number("offset"), number("limit")) {
            (None, None) => path,
            (Some(first), None) => format!("{path}:{first}-"),
            (first, Some(limit)) => format!(
                "{path}:{}-{}",
                first.unwrap_or(1),
                limit.saturating_add(first.unwrap_or(1)).saturating_sub(1)
            ),
        },
        ("write" | "edit" | "ls", _, Some(path)) => path,
        ("grep" | "find", Some(pattern), Some(path)) => format!("{pattern} in {path}"),
        ("bash" | "grep" | "find", Some(subject), _) => subject.into(),
        _ => {
            let pairs =
                arguments.as_object().into_iter().flatten().map(|(name, value)| format!("{name}={value}"));
            pairs.collect::<Vec<_>>().join(" ")
        }
    }
}

/// The arguments at the start of JSON that is still arriving, where closing it makes them whole.
fn leading_arguments(json: &str) -> Value {
    let start = &json[..json.floor_char_boundary(400)];
    let first_member = start.find("\",").map_or(start, |end| &start[..end]);
    let closed = |ending| serde_json::from_str(&format!("{first_member}{ending}")).ok();
    ["\"}", "}", ""].into_iter().find_map(closed).unwrap_or_default()
}

/// Lays out what goes below a heading.
struct Body<'a> {
    context: &'a Context,
    expanded: bool,
    width: usize,
}

impl Body<'_> {
    /// The heading with `rows` below it.
    fn under(
        &self,
        lead: Line,
        subject: &str,
        style: ratatui::style::Style,
        note: Line,
        rows: Vec<Line>,
    ) -> Vec<Line> {
        let width = self.width + 2;
        let note = if width < NARROW { Line::default() } else { note };
        let room = width.saturating_sub(lead.width() + note.width() + 2 * usize::from(note.width() > 0));
        let (shown, hint) = self.first_lines(subject, FOLDED_TAIL);
        let mut heading = text::paragraph(shown, style, room);
        heading.extend(hint);
        heading.resize(heading.len().max(1), Line::default());
        let mut lines = text::hang(heading, &lead);
        if note.width() > 0 {
            lines[0] = std::mem::take(&mut lines[0]).padded(width - note.width()).then(note);
        }
        lines.extend(rows.into_iter().map(|row| row.indented(2)));
        lines
    }

    /// While folded, about the first `rows` rows of `text`, and a hint for the rest.
    fn first_lines<'a>(&self, text: &'a str, rows: usize) -> (&'a str, Option<Line>) {
        let by_lines = text.match_indices('\n').nth(rows - 1).map_or(text.len(), |(end, _)| end + 1);
        let end = text.floor_char_boundary(by_lines.min(rows * self.width.max(80)));
        if self.expanded || end == text.len() {
            return (text, None);
        }
        (&text[..end], Some(fold_hint(text[end..].lines().count(), "more", self.context)))
    }

    /// The start of `text`, highlighted as the file at `path`.
    fn head(&self, text: &str, path: &str, token: Token) -> Vec<Line> {
        let (shown, hint) = self.first_lines(text.trim_end(), FOLDED_HEAD);
        let mut highlighter = Highlighter::for_path(path);
        let shown = text::plain(shown);
        shown
            .lines()
            .flat_map(|line| highlighter.line(line, token, self.context).wrap(self.width))
            .chain(hint)
            .collect()
    }

    /// The end of a command's output.
    fn tail(&self, text: &str) -> Vec<Line> {
        let text = text.trim_end();
        let by_lines = text.rmatch_indices('\n').nth(FOLDED_TAIL - 1).map_or(0, |(newline, _)| newline + 1);
        let by_size = text.ceil_char_boundary(text.len().saturating_sub(FOLDED_TAIL * self.width.max(80)));
        let start = if self.expanded { 0 } else { by_lines.max(by_size) };
        let hint = (start > 0).then(|| fold_hint(text[..start].lines().count(), "earlier", self.context));
        // A progress bar redraws its line after a carriage return; the last state is the one that counts.
        let last_state = |line| str::rsplit(line, '\r').find(|state| !state.is_empty()).unwrap_or_default();
        let rows = text[start..]
            .lines()
            .flat_map(|line| self.context.line(last_state(line), Token::ToolOutput).wrap(self.width));
        hint.into_iter().chain(rows).collect()
    }

    /// The last whole lines of a string in JSON that is still arriving.
    fn incoming(&self, json: &str) -> Vec<Line> {
        let end = &json[json.ceil_char_boundary(json.len().saturating_sub(2_000))..];
        let pieces: Vec<_> = end.split("\\n").skip(1).collect();
        let decoded =
            pieces.iter().filter_map(|piece| serde_json::from_str::<String>(&format!("\"{piece}\"")).ok());
        let mut rows: Vec<_> =
            decoded.rev().take(FOLDED_TAIL).map(|line| self.context.line(line, Token::ToolOutput)).collect();
        rows.reverse();
        rows
    }
}

/// A command that the user ran with `!` or `!!`.
pub struct ShellRun {
    pub command: String,
    pub is_private: bool,
    /// The end of the output, while it runs.
    pub output: String,
    pub result: Option<BashResult>,
}

impl ShellRun {
    pub fn append(&mut self, output: &str) {
        const KEPT_BYTES: usize = 64 << 10;
        self.output.push_str(output);
        if self.output.len() > 2 * KEPT_BYTES {
            self.output.drain(..self.output.ceil_char_boundary(self.output.len() - KEPT_BYTES));
        }
    }

    pub fn render(&self, expanded: bool, context: &Context, width: usize) -> Vec<Line> {
        let body = Body { context, expanded, width: width.saturating_sub(2) };
        let (status, note) = match &self.result {
            None => (Status::Running, String::new()),
            Some(BashResult { cancelled: true, .. }) => (Status::Failed, "stopped".into()),
            Some(BashResult { exit_code: Some(code), .. }) if *code != 0 => {
                (Status::Failed, format!("exit {code}"))
            }
            Some(_) => (Status::Succeeded, String::new()),
        };
        let output = self.result.as_ref().map_or(&self.output, |result| &result.output);
        // The user asked for this output, so a screenful of it shows without unfolding.
        let is_short = output.len() < 4_000 && output.lines().count() <= 20;
        let mut rows = Body { expanded: expanded || is_short, ..body }.tail(output);
        if let Some(path) = self
            .result
            .as_ref()
            .filter(|result| result.truncated)
            .and_then(|result| result.full_output_path.as_ref())
        {
            rows.extend(context.line(format!("All of the output is in {path}"), Token::Dim).wrap(body.width));
        }
        let style = context.bold(if self.is_private { Token::Muted } else { Token::BashMode });
        let lead = status.sign(context).with(if self.is_private { "!! " } else { "! " }, style);
        on(
            body.under(lead, &self.command, style, context.line(note, Token::Error), rows),
            Token::ToolPendingBg,
            context,
        )
    }
}
