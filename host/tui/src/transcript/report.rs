//! The start screen and the answers of commands.

use pi_protocol::client::Resources;
use pi_protocol::theme::Token;

use crate::context::Context;
use crate::input::Action;
use crate::markdown;
use crate::settings::Startup;
use crate::text::{self, Line, format};

/// A command's answer.
pub enum Report {
    /// Sections of names and values, each under a title.
    Fields(Vec<(String, Vec<(String, String)>)>),
    Markdown(String),
}

impl Report {
    pub fn render(&self, context: &Context, width: usize) -> Vec<Line> {
        match self {
            Self::Markdown(source) => markdown::render(source, context.fg(Token::Text), context, width),
            Self::Fields(sections) => {
                let section = |(title, rows): &(String, Vec<_>)| {
                    [
                        Line::styled(title, context.bold(Token::Accent)).wrap(width),
                        fields(rows, context, width),
                    ]
                    .concat()
                };
                sections.iter().map(section).collect::<Vec<_>>().join(&Line::default())
            }
        }
    }
}

/// Names and values in two columns.
fn fields(rows: &[(String, String)], context: &Context, width: usize) -> Vec<Line> {
    let column = rows.iter().map(|(name, _)| text::width(name) + 2).max().unwrap_or(0).min(width / 2);
    let row = |(name, value): &(String, String)| {
        let name = context.line(name, Token::Muted);
        let value = text::paragraph(value, context.fg(Token::Text), width - column);
        match name.width() < column {
            true => text::hang(value, &name.padded(column)),
            false => [name.wrap(width), text::hang(value, &Line::spaces(column))].concat(),
        }
    };
    rows.iter().flat_map(row).collect()
}

/// The start screen.
#[derive(Default)]
pub struct Welcome {
    pub resources: Resources,
    pub scoped_models: Vec<String>,
    pub verbose: bool,
    /// An extension's replacement for the name and hints.
    pub header: Option<Vec<String>>,
}

impl Welcome {
    pub fn render(&self, expanded: bool, context: &Context, width: usize) -> Vec<Line> {
        let startup = if self.verbose { Startup::Everything } else { context.settings.startup };
        let mut lines = match &self.header {
            Some(header) => context.extension_lines(header),
            None if startup == Startup::Nothing => Vec::new(),
            None => heading(context, width),
        };
        let loaded = self.loaded(expanded || self.verbose, context);
        if startup == Startup::Everything && !loaded.is_empty() {
            lines.push(Line::default());
            lines.extend(fields(&loaded, context, width));
        }
        lines
    }

    fn loaded(&self, in_full: bool, context: &Context) -> Vec<(String, String)> {
        const FOLDED_NAMES: usize = 12;
        let Resources { context_files, skills, prompts, extensions } = &self.resources;
        let files: Vec<_> = context_files.iter().map(|path| format::short_path(path, &context.cwd)).collect();
        let prompts: Vec<_> = prompts.iter().map(|name| format!("/{name}")).collect();
        let list = |names: &[String]| match names.split_at_checked(FOLDED_NAMES) {
            Some((first, rest)) if !in_full && !rest.is_empty() => {
                format!("{} and {} more", first.join(", "), rest.len())
            }
            _ => names.join(", "),
        };
        [
            ("Context", &files),
            ("Skills", skills),
            ("Prompts", &prompts),
            ("Extensions", extensions),
            ("Models", &self.scoped_models),
        ]
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(title, names)| (title.into(), list(names)))
        .collect()
    }
}

fn heading(context: &Context, width: usize) -> Vec<Line> {
    let name = Line::styled("pi", context.bold(Token::Accent))
        .with(format!(" {}", pi_protocol::VERSION), context.fg(Token::Dim));
    let mut hints = Line::default();
    for (sign, what) in [("/", "commands"), ("@", "files"), ("!", "shell"), ("/hotkeys", "keys")] {
        hints = hints
            .with(sign, context.fg(Token::Muted))
            .with(format!("\u{a0}{what} · "), context.fg(Token::Dim));
    }
    let keys = context.hints([(Action::SelectModel, "model"), (Action::Exit, "quits")]);
    [name.wrap(width), hints.then(keys).wrap(width)].concat()
}
