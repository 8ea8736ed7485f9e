//! The flags. A field's doc comment is its help.

use std::{
    io::{IsTerminal, stdin, stdout},
    path::PathBuf,
};

use clap::{
    ArgAction, Parser, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use pi_protocol::{ThinkingLevel, ui::Mode};

use crate::commands::Command;

/// A terminal coding agent whose extensions are sandboxed WebAssembly components.
#[derive(Parser)]
#[command(name = "pi", bin_name = "pi", disable_help_subcommand = true)]
#[command(args_conflicts_with_subcommands = true, args_override_self = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Prompts, sent one after another; @FILE attaches a text file or image to the first
    #[arg(value_name = "MESSAGE")]
    pub messages: Vec<String>,

    /// Print the final answer and exit
    #[arg(short, long)]
    pub print: bool,
    /// What to write on stdout
    #[arg(long)]
    pub mode: Option<Output>,
    /// Write a session as HTML, to the path that follows or to this folder, and exit
    #[arg(long, value_name = "SESSION_FILE")]
    pub export: Option<PathBuf>,
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT|FILE", allow_hyphen_values = true)]
    pub system_prompt: Option<String>,
    /// Add to the system prompt; repeatable
    #[arg(long, value_name = "TEXT|FILE", allow_hyphen_values = true)]
    pub append_system_prompt: Vec<String>,
    /// Trust the project's .pi folder for this run
    #[arg(short, long, overrides_with = "no_approve")]
    pub approve: bool,
    /// Skip the project's .pi folder for this run [short: -na]
    #[arg(long)]
    pub no_approve: bool,
    /// Use this folder in place of ~/.pi/agent
    #[arg(long, value_name = "DIR")]
    pub agent_dir: Option<PathBuf>,
    /// Make no request but those to the model
    #[arg(long)]
    pub offline: bool,
    /// Set by the pre-pass: the parser's own help would leave out the flags of extensions.
    #[arg(skip)]
    pub help: bool,
    /// Show the version
    #[arg(short, long)]
    pub version: bool,

    #[command(flatten, next_help_heading = "Model")]
    pub model: ModelArgs,
    #[command(flatten, next_help_heading = "Session")]
    pub session: SessionArgs,
    #[command(flatten, next_help_heading = "Tools")]
    pub tools: ToolArgs,
    #[command(flatten, next_help_heading = "Extensions and resources")]
    pub resources: ResourceArgs,
    #[command(flatten, next_help_heading = "Terminal")]
    pub terminal: TerminalArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Output {
    Text,
    Json,
    Rpc,
}

#[derive(clap::Args)]
pub struct ModelArgs {
    /// An id, provider/id or part of a name, with an optional :THINKING
    #[arg(long, value_name = "PATTERN")]
    pub model: Option<String>,
    /// Look for the model at this provider only
    #[arg(long, value_name = "NAME")]
    pub provider: Option<String>,
    /// How much the model thinks before it answers
    #[arg(long, value_name = "LEVEL", value_parser = thinking_level())]
    pub thinking: Option<ThinkingLevel>,
    /// The models that Ctrl+P cycles through; globs work
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    pub models: Vec<String>,
    /// Use this key for the chosen model, without saving it
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    pub api_key: Option<String>,
    /// Stop before the next request once a run has cost this much
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// The same for all of today's runs together
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub max_daily_cost: Option<f64>,
    /// List the models that have credentials, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "")]
    pub list_models: Option<String>,
}

#[derive(clap::Args)]
pub struct SessionArgs {
    /// Continue this folder's latest session
    #[arg(short, long = "continue")]
    pub continue_latest: bool,
    /// Pick a session to continue
    #[arg(short, long)]
    pub resume: bool,
    /// Continue a session, by file or by the start of its id
    #[arg(long, value_name = "FILE|ID")]
    pub session: Option<String>,
    /// Continue this folder's session with this id, or create it
    #[arg(long, value_name = "ID", conflicts_with_all = ["session", "continue_latest", "resume"])]
    pub session_id: Option<String>,
    /// Copy a session into this folder and continue the copy
    #[arg(long, value_name = "FILE|ID", conflicts_with_all = ["session", "continue_latest", "resume", "no_session"])]
    pub fork: Option<String>,
    /// Keep sessions in this folder
    #[arg(long, value_name = "DIR")]
    pub session_dir: Option<String>,
    /// Save nothing
    #[arg(long)]
    pub no_session: bool,
    /// Name the session
    #[arg(short, long, allow_hyphen_values = true)]
    pub name: Option<String>,
}

#[derive(clap::Args)]
pub struct ToolArgs {
    /// Offer only these tools (* matches anything), or change the default set with +NAME and -NAME.
    /// Built in: read, bash, edit, write (the default set), grep, find, ls
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true, action = ArgAction::Set)]
    pub tools: Option<Vec<String>>,
    /// Never offer these tools [short: -xt]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    pub exclude_tools: Vec<String>,
    /// Offer only the tools of extensions [short: -nbt]
    #[arg(long)]
    pub no_builtin_tools: bool,
    /// Offer no tools [short: -nt]
    #[arg(long)]
    pub no_tools: bool,
}

#[derive(clap::Args)]
pub struct ResourceArgs {
    /// Try an extension or package for this run: a path, npm:NAME, git:URL or builtin:NAME; repeatable
    #[arg(short, long, value_name = "SOURCE")]
    pub extension: Vec<String>,
    /// Give the -e extensions the permissions that they ask for
    #[arg(long)]
    pub grant: bool,
    /// Give the -e extensions one permission, such as read:. or net:https://example.com; repeatable
    #[arg(long, value_name = "PERMISSION")]
    pub allow: Vec<String>,
    /// Load a skill file or folder; repeatable
    #[arg(long, value_name = "PATH")]
    pub skill: Vec<String>,
    /// Load a prompt template file or folder; repeatable
    #[arg(long, value_name = "PATH")]
    pub prompt_template: Vec<String>,
    /// Load a theme file or folder; repeatable
    #[arg(long, value_name = "PATH")]
    pub theme: Vec<String>,
    /// Load only the -e extensions [short: -ne]
    #[arg(long)]
    pub no_extensions: bool,
    /// Leave out the bundled MCP package
    #[arg(long)]
    pub no_mcp: bool,
    /// Load only the --skill skills [short: -ns]
    #[arg(long)]
    pub no_skills: bool,
    /// Load only the --prompt-template templates [short: -np]
    #[arg(long)]
    pub no_prompt_templates: bool,
    /// Load only the --theme themes
    #[arg(long)]
    pub no_themes: bool,
    /// Skip AGENTS.md and CLAUDE.md [short: -nc]
    #[arg(long)]
    pub no_context_files: bool,
}

#[derive(clap::Args)]
pub struct TerminalArgs {
    /// Take over the screen, or keep the terminal's own scrollback
    #[arg(long, value_name = "MODE", value_parser = ["fullscreen", "regular"])]
    pub tui_mode: Option<String>,
    /// Start with this theme, or with LIGHT/DARK themes
    #[arg(long, value_name = "NAME")]
    pub use_theme: Option<String>,
    /// Show the whole start screen, whatever quietStartup says
    #[arg(long)]
    pub verbose: bool,
}

impl Args {
    /// The front end that the flags and the streams call for.
    pub fn mode(&self) -> Mode {
        match self.mode {
            Some(Output::Json) => Mode::Json,
            Some(Output::Rpc) => Mode::Rpc,
            _ if self.print || self.help || self.model.list_models.is_some() => Mode::Print,
            _ if stdin().is_terminal() && stdout().is_terminal() => Mode::Tui,
            _ => Mode::Print,
        }
    }

    /// The decision on project trust that the flags make, if any.
    pub fn trust(&self) -> Option<bool> {
        (self.approve || self.no_approve).then_some(self.approve)
    }
}

/// Lists the levels, so that the help and the completions know them.
fn thinking_level() -> impl TypedValueParser<Value = ThinkingLevel> {
    PossibleValuesParser::new(ThinkingLevel::ALL.map(ThinkingLevel::as_str)).try_map(|name| name.parse())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|&amount| amount >= 0.0)
        .ok_or("expected an amount such as 2.50")
}
