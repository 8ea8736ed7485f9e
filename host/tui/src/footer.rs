//! The two rows at the bottom: where you are, which model answers, and what it has cost.

use std::path::{Path, PathBuf};

use pi_protocol::theme::Token;
use pi_protocol::{AssistantMessage, ContextUsage, SessionStats, State, ThinkingLevel};

use crate::context::Context;
use crate::text::{Line, format};

/// Below this width, the footer drops words.
const NARROW: usize = 60;

/// What the footer shows.
#[derive(Default)]
pub struct Footer {
    pub state: State,
    pub stats: SessionStats,
    pub usage: Option<ContextUsage>,
    pub branch: Option<String>,
    pub routed: Option<Routed>,
}

/// Who wrote the latest whole reply, which is news when the model is virtual.
pub struct Routed {
    model: String,
    level: Option<ThinkingLevel>,
}

impl Routed {
    pub fn of(reply: &AssistantMessage) -> Option<Self> {
        (!reply.is_unfinished()).then(|| Self { model: reply.model.clone(), level: reply.thinking_level })
    }
}

impl Footer {
    pub fn render(&self, context: &Context, width: usize) -> Vec<Line> {
        let mut place = context.line(format::home_path(&context.cwd), Token::Muted);
        if let Some(branch) = &self.branch {
            place.push(format!(" ({branch})"), context.fg(Token::Dim));
        }
        if let Some(name) = &self.state.session_name {
            place.push(format!(" · {name}"), context.fg(Token::Muted));
        }
        let is_narrow = width < NARROW;
        vec![
            place.spread(self.model(context, is_narrow), width),
            self.spending(context).spread(self.context_use(context, is_narrow), width),
        ]
    }

    fn model(&self, context: &Context, is_narrow: bool) -> Line {
        let Some(model) = &self.state.model else { return context.line("no model: /login", Token::Warning) };
        let provider = if is_narrow { String::new() } else { format!("{}/", model.provider) };
        let line = context.line(provider, Token::Dim).with(&model.id, context.fg(Token::Muted));
        let level = self.state.thinking_level;
        let line = match level {
            _ if !model.reasoning => line,
            ThinkingLevel::Off => line.with(" · thinking off", context.fg(Token::Dim)),
            _ => line
                .with(" · ", context.fg(Token::Dim))
                .with(level.as_str(), context.fg(thinking_token(level))),
        };
        let Some(routed) = self.routed.as_ref().filter(|_| model.is_virtual()) else { return line };
        let level = routed.level.map(|level| format!(" · {}", level.as_str())).unwrap_or_default();
        line.with(format!(" → {}{level}", routed.model), context.fg(Token::Dim))
    }

    fn spending(&self, context: &Context) -> Line {
        let tokens = &self.stats.tokens;
        let counts =
            [("↑", tokens.input), ("↓", tokens.output), ("R", tokens.cache_read), ("W", tokens.cache_write)];
        let spent = counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(sign, count)| format!("{sign}{}", format::tokens(*count)));
        let cost = (self.stats.cost > 0.0).then(|| format!("${:.3}", self.stats.cost));
        let prompts = tokens.input + tokens.cache_read + tokens.cache_write;
        let cached =
            (tokens.cache_read > 0).then(|| format!("{}% cached", tokens.cache_read * 100 / prompts));
        context.line(cost.into_iter().chain(spent).chain(cached).collect::<Vec<_>>().join(" "), Token::Dim)
    }

    fn context_use(&self, context: &Context, is_narrow: bool) -> Line {
        let Some(usage) = &self.usage else { return Line::default() };
        let (share, token) = match usage.percent {
            None => ("?".into(), Token::Dim),
            Some(percent @ 90.0..) => (format!("{percent:.0}%"), Token::Error),
            Some(percent @ 70.0..) => (format!("{percent:.0}%"), Token::Warning),
            Some(percent) => (format!("{percent:.0}%"), Token::Dim),
        };
        if is_narrow {
            return context.line(share, token);
        }
        let manual = if self.state.auto_compaction_enabled { "" } else { ", manual compaction" };
        context.line(format!("context {share} of {}{manual}", format::tokens(usage.context_window)), token)
    }
}

pub fn thinking_token(level: ThinkingLevel) -> Token {
    match level {
        ThinkingLevel::Off => Token::ThinkingOff,
        ThinkingLevel::Minimal => Token::ThinkingMinimal,
        ThinkingLevel::Low => Token::ThinkingLow,
        ThinkingLevel::Medium => Token::ThinkingMedium,
        ThinkingLevel::High => Token::ThinkingHigh,
        ThinkingLevel::Xhigh => Token::ThinkingXhigh,
        ThinkingLevel::Max => Token::ThinkingMax,
    }
}

/// The checked-out branch, read from `HEAD`: running git would cost a process and obey the project's config.
pub fn git_branch(cwd: &Path) -> Option<String> {
    let read = |path: &Path| pi_files::read_text(path).ok().flatten();
    let dot_git = cwd.ancestors().map(|folder| folder.join(".git")).find(|path| path.exists())?;
    // In a worktree or submodule, `.git` is a file that names the real folder.
    let folder: PathBuf = match dot_git.is_dir() {
        true => dot_git,
        false => dot_git.with_file_name(read(&dot_git)?.strip_prefix("gitdir:")?.trim()),
    };
    let head = read(&folder.join("HEAD"))?;
    match head.trim().strip_prefix("ref: refs/heads/") {
        // The reftable format keeps the name elsewhere.
        Some(".invalid") => None,
        Some(branch) => Some(branch.into()),
        None => head.get(..7).map(String::from),
    }
}
