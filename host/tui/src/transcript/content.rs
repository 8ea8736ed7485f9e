//! The kinds of item, and how the simple ones look.

use std::borrow::Cow;
use std::sync::Arc;

use pi_protocol::theme::Token;
use pi_protocol::ui::Renderable;
use pi_protocol::{Block, Diagnostic, Entry, Message, Severity};
use ratatui::style::Style;

use super::cost::Cost;
use super::tool::ToolRun;
use super::{Report, ShellRun, Welcome};
use crate::context::Context;
use crate::input::Action;
use crate::text::{self, Line};
use crate::{markdown, picture};

/// What an item shows.
pub enum Content {
    Welcome(Box<Welcome>),
    Prompt(Arc<Message>),
    Prose(Prose),
    Tool(Box<ToolRun>),
    Shell(Box<ShellRun>),
    /// A block of a saved reply, with its result if it is a call. It is copied out only when needed.
    Saved {
        reply: Arc<Message>,
        block: usize,
        result: Option<Arc<Message>>,
    },
    /// A summary of earlier messages.
    Summary {
        title: String,
        text: String,
    },
    /// An extension's message.
    Custom(Arc<Message>),
    /// An extension's entry, which shows only if the extension draws it.
    Entry(Arc<Entry>),
    /// Something to tell the user, and the extension that it is from.
    Notice(Diagnostic, Option<String>),
    /// Shown only if its `notices` setting is on.
    Cost(Cost),
    /// An address to open.
    Link(String),
    Report(Report),
}

/// Markdown from the model.
pub struct Prose {
    /// Free of escape sequences.
    pub text: String,
    pub is_thinking: bool,
    pub is_finished: bool,
}

impl Prose {
    pub fn is_hidden(&self, context: &Context) -> bool {
        self.is_thinking && context.settings.hide_thinking
    }

    pub fn style(&self, context: &Context) -> Style {
        if self.is_thinking { context.fg(Token::ThinkingText).italic() } else { context.fg(Token::Text) }
    }
}

impl Content {
    /// A finished block of a reply.
    pub fn of_block(block: &Block) -> Self {
        let prose = |text, is_thinking| {
            Self::Prose(Prose { text: text::plain(text).into(), is_thinking, is_finished: true })
        };
        match block {
            Block::Thinking(block) => prose(&block.thinking, true),
            Block::ToolCall(call) => Self::Tool(Box::new(ToolRun::of_call(call))),
            _ => prose(block.as_text().unwrap_or_default(), false),
        }
    }

    pub(super) fn unpack(&mut self) {
        if let Some(content) = self.unpacked() {
            *self = content;
        }
    }

    fn unpacked(&self) -> Option<Self> {
        let Self::Saved { reply, block, result } = self else { return None };
        let mut content = Self::of_block(&reply.as_assistant()?.content[*block]);
        if let Self::Tool(run) = &mut content {
            match result.as_deref() {
                Some(Message::ToolResult(result)) => run.finish_with(result),
                _ => run.abandon(),
            }
        }
        Some(content)
    }

    pub fn folds(&self) -> bool {
        matches!(self, Self::Tool(_) | Self::Shell(_) | Self::Summary { .. })
    }

    pub fn is_finished(&self) -> bool {
        match self {
            Self::Prose(prose) => prose.is_finished,
            Self::Tool(run) => run.is_finished(),
            Self::Shell(run) => run.result.is_some(),
            _ => true,
        }
    }

    /// The text behind the bulky kinds, for a search to rule them out by.
    pub(super) fn source(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Prose(prose) => Some(prose.text.as_str().into()),
            Self::Prompt(message) => Some(message.user_content()?.text().into_owned().into()),
            Self::Tool(run) => Some(run.source().into()),
            Self::Saved { .. } => Some(self.unpacked()?.source()?.into_owned().into()),
            _ => None,
        }
    }

    pub(super) fn renderable(&self) -> Option<Renderable> {
        let markdown =
            |text: &str, message_type| Some(Renderable::Markdown { text: text.into(), message_type });
        match self {
            Self::Tool(run) => run.renderable(),
            Self::Custom(message) => Some(Renderable::Message(message.clone())),
            Self::Entry(entry) => Some(Renderable::Entry(entry.clone())),
            Self::Prompt(message) => markdown(&message.user_content()?.text(), "user"),
            Self::Prose(prose) if prose.is_finished => {
                markdown(&prose.text, if prose.is_thinking { "assistant-thinking" } else { "assistant" })
            }
            _ => None,
        }
    }

    /// The rows, made from an extension's `custom` lines where it gave some.
    pub(super) fn render(
        &self,
        custom: Option<&[String]>,
        expanded: bool,
        context: &Context,
        width: usize,
    ) -> Vec<Line> {
        let drawn = || custom.map(|lines| context.extension_lines(lines));
        let rewritten = || custom.map(|lines| lines.join("\n"));
        match self {
            Self::Welcome(welcome) => welcome.render(expanded, context, width),
            Self::Prompt(message) => prompt(message, rewritten(), expanded, context, width),
            Self::Prose(prose) if prose.text.trim().is_empty() => Vec::new(),
            Self::Prose(prose) if prose.is_hidden(context) => text::from_ansi(
                context.hidden_thinking_label.as_deref().unwrap_or("Thinking…"),
                prose.style(context),
            ),
            Self::Prose(prose) => markdown::render(
                rewritten().as_ref().unwrap_or(&prose.text),
                prose.style(context),
                context,
                width,
            ),
            Self::Tool(run) => run.render(drawn(), expanded, context, width),
            Self::Shell(run) => run.render(expanded, context, width),
            Self::Summary { title, text } => labelled(title, text, expanded, context, width),
            Self::Custom(message) => drawn().unwrap_or_else(|| match &**message {
                Message::Custom(custom) => {
                    labelled(&custom.custom_type, &custom.content.text(), true, context, width)
                }
                _ => Vec::new(),
            }),
            Self::Entry(_) | Self::Saved { .. } => drawn().unwrap_or_default(),
            Self::Notice(notice, extension) => render_notice(notice, extension.as_deref(), context, width),
            Self::Cost(cost) => match cost.notice(&context.settings) {
                Some(notice) => render_notice(&Diagnostic::warning(notice), None, context, width),
                None => Vec::new(),
            },
            Self::Link(address) => {
                let mut line = Line::styled(address, context.fg(Token::MdLink).underlined());
                line.spans[0].link = markdown::is_web_address(address).then(|| address.as_str().into());
                line.wrap(width)
            }
            Self::Report(report) => report.render(context, width),
        }
    }
}

pub(super) fn on(lines: Vec<Line>, background: Token, context: &Context) -> Vec<Line> {
    lines.into_iter().map(|line| line.on(context.color(background))).collect()
}

/// `… 12 more lines · ctrl+o unfolds`.
pub(super) fn fold_hint(hidden: usize, which: &str, context: &Context) -> Line {
    let count = text::format::count(hidden, &format!("{which} line"));
    context.line(format!("… {count} · "), Token::Dim).then(context.hints([(Action::ExpandTools, "unfolds")]))
}

/// What the user typed, as typed: their `*` and `#` are rarely meant as Markdown.
fn prompt(
    message: &Message,
    rewritten: Option<String>,
    expanded: bool,
    context: &Context,
    width: usize,
) -> Vec<Line> {
    const FOLDED_LINES: usize = 30;
    let Some(content) = message.user_content() else { return Vec::new() };
    let sign = Line::styled("› ", context.bold(Token::Accent));
    let (style, width) = (context.fg(Token::UserMessageText), width.saturating_sub(sign.width()));
    let typed = content.text();
    let typed = skill_command(&typed).filter(|_| !expanded).map_or(Cow::Borrowed(&*typed), Cow::Owned);
    let cut = typed
        .match_indices('\n')
        .nth(FOLDED_LINES - 1)
        .filter(|_| !expanded)
        .map_or(typed.len(), |(end, _)| end + 1);
    let mut lines = match rewritten {
        Some(source) => markdown::render(&source, style, context, width),
        None => text::paragraph(&typed[..cut], style, width),
    };
    if cut < typed.len() {
        lines.push(fold_hint(typed[cut..].lines().count(), "more", context));
    }
    if let pi_protocol::Content::Blocks(blocks) = &*content {
        lines.extend(
            blocks.iter().filter_map(Block::as_image).flat_map(|image| picture::lines(image, context, width)),
        );
    }
    let place = |(index, line): (usize, Line)| {
        if index == 0 { line.behind(&sign) } else { line.indented(sign.width()) }
    };
    // A taller band makes prompts the landmarks of a transcript.
    let edge = || context.color(Token::UserMessageBg).map(|_| Line::default());
    let lines = edge().into_iter().chain(lines.into_iter().enumerate().map(place)).chain(edge());
    on(lines.collect(), Token::UserMessageBg, context)
}

/// The `/skill:name arguments` that a message was expanded from.
fn skill_command(text: &str) -> Option<String> {
    let (name, rest) = text.strip_prefix("<skill name=\"")?.split_once('"')?;
    Some(format!("/skill:{name} {}", rest.split_once("\n</skill>")?.1.trim()))
}

fn labelled(label: &str, text: &str, expanded: bool, context: &Context, width: usize) -> Vec<Line> {
    let heading = Line::styled(label, context.bold(Token::CustomMessageLabel));
    let lines = match expanded {
        true => [
            heading.wrap(width),
            markdown::render(text, context.fg(Token::CustomMessageText), context, width),
        ]
        .concat(),
        false => vec![heading.noted(context.hints([(Action::ExpandTools, "unfolds")]), width)],
    };
    on(lines, Token::CustomMessageBg, context)
}

fn render_notice(notice: &Diagnostic, extension: Option<&str>, context: &Context, width: usize) -> Vec<Line> {
    let (sign, token) = match notice.severity {
        Severity::Info => ("", Token::Muted),
        Severity::Warning => ("! ", Token::Warning),
        Severity::Error => ("✗ ", Token::Error),
    };
    let lead = context.line(sign, token);
    let mut lines = match extension {
        Some(_) => text::from_ansi(&notice.message, context.fg(token)),
        None => text::plain(&notice.message).lines().map(|line| context.line(line, token)).collect(),
    };
    if let (Some(name), Some(first)) = (extension, lines.first_mut()) {
        *first = context.line(format!("[{name}] "), Token::Dim).then(std::mem::take(first));
    }
    text::hang(
        lines.into_iter().flat_map(|line| line.wrap(width.saturating_sub(lead.width()))).collect(),
        &lead,
    )
}
