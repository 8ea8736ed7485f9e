//! The table of permissions, their written form, and an extension's request for one.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::command::CommandLine;
use crate::configured::{Configured, ConfiguredKind};
use crate::name::NamePattern;
use crate::origin::OriginPattern;
use crate::path::PathPattern;

/// Something that a user can let an extension do. It is parsed from, and displayed as, the form that
/// `--allow` takes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Permission {
    /// `conversation`: read messages, tool calls and results; block a call.
    Conversation,
    /// `steer`: rewrite what the model and tools get; send messages; switch model or session.
    Steer,
    /// `ui`: replace parts of the screen; see raw keys.
    Ui,
    /// `agents`: call the model; run child agents and other tools.
    Agents,
    /// `shell`: run anything as the user.
    Shell,
    /// `read:PATH`: read a file or tree.
    Read(PathPattern),
    /// `write:PATH`: read and change a file or tree.
    Write(PathPattern),
    /// `net:ORIGIN`: make HTTP requests.
    Net(OriginPattern),
    /// `env:NAME`: read a variable.
    Env(NamePattern),
    /// `credential:PROVIDER`: have the host attach a provider's key to requests to that provider.
    Credential(NamePattern),
    /// `exec:PROGRAM`: run a program, confined.
    Exec(NamePattern),
    /// `run:COMMAND`: run one exact command line, unconfined.
    Run(CommandLine),
    /// `urls:SOURCE#KEYS` or `servers:SOURCE#KEYS`: whatever the user configured there.
    Configured(Configured),
}

/// Text that is not a permission.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not a permission: {reason}", text.escape_debug())]
pub struct ParseError {
    text: String,
    reason: &'static str,
}

const KNOWN: &str = "use conversation, steer, ui, agents, shell, read:PATH, write:PATH, net:ORIGIN, env:NAME, \
    credential:PROVIDER or exec:PROGRAM";

impl Permission {
    /// Whether holding this makes holding `other` add nothing.
    ///
    /// A tree doesn't cover the paths below it, since naming a protected path opens it.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Shell, Self::Exec(_) | Self::Run(_)) => true,
            (Self::Write(ours), Self::Read(theirs)) => ours == theirs,
            (Self::Net(ours), Self::Net(theirs)) => ours.covers(theirs),
            (Self::Env(ours), Self::Env(theirs))
            | (Self::Credential(ours), Self::Credential(theirs))
            | (Self::Exec(ours), Self::Exec(theirs)) => ours.covers(theirs),
            _ => self == other,
        }
    }

    /// The flag that grants this, quoted for a shell.
    pub fn allow_flag(&self) -> String {
        format!("--allow {}", self.quoted())
    }

    /// The written form as one word of a shell command.
    pub fn quoted(&self) -> String {
        crate::wording::quote(&self.to_string())
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains(char::is_control) && !text.starts_with("run:") {
            return Err("it holds a control character");
        }
        match text.split_once(':') {
            None => match text {
                "conversation" => Ok(Self::Conversation),
                "steer" => Ok(Self::Steer),
                "ui" => Ok(Self::Ui),
                "agents" => Ok(Self::Agents),
                "shell" => Ok(Self::Shell),
                _ => Err(KNOWN),
            },
            Some((_, "")) => Err("nothing follows the colon"),
            Some(("read", path)) => PathPattern::parse(path).map(Self::Read),
            Some(("write", path)) => PathPattern::parse(path).map(Self::Write),
            Some(("net", origin)) => OriginPattern::parse(origin).map(Self::Net),
            Some(("env", name)) => NamePattern::parse(name).map(Self::Env),
            Some(("credential", provider)) => NamePattern::parse(provider).map(Self::Credential),
            Some(("exec", program)) if program != "*" && program.contains('*') => {
                Err("name one program, or use `exec:*` for any")
            }
            Some(("exec", program)) => NamePattern::parse(program).map(Self::Exec),
            Some(("run", command)) => CommandLine::parse(command).map(Self::Run),
            Some(("urls", place)) => Configured::parse(ConfiguredKind::Urls, place).map(Self::Configured),
            Some(("servers", place)) => {
                Configured::parse(ConfiguredKind::Servers, place).map(Self::Configured)
            }
            Some(_) => Err(KNOWN),
        }
    }
}

impl FromStr for Permission {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text).map_err(|reason| ParseError { text: text.to_owned(), reason })
    }
}

impl TryFrom<String> for Permission {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl From<Permission> for String {
    fn from(permission: Permission) -> Self {
        permission.to_string()
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conversation => f.write_str("conversation"),
            Self::Steer => f.write_str("steer"),
            Self::Ui => f.write_str("ui"),
            Self::Agents => f.write_str("agents"),
            Self::Shell => f.write_str("shell"),
            Self::Read(path) => write!(f, "read:{path}"),
            Self::Write(path) => write!(f, "write:{path}"),
            Self::Net(origin) => write!(f, "net:{origin}"),
            Self::Env(name) => write!(f, "env:{name}"),
            Self::Credential(provider) => write!(f, "credential:{provider}"),
            Self::Exec(program) => write!(f, "exec:{program}"),
            Self::Run(command) => write!(f, "run:{command}"),
            Self::Configured(configured) => configured.fmt(f),
        }
    }
}

/// A permission that an extension asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// What it asks for.
    pub permission: Permission,
    /// Why, in the author's words.
    #[serde(default)]
    pub reason: String,
    /// Whether it runs without this, and asks at first use.
    #[serde(default)]
    pub optional: bool,
}

impl Request {
    /// A permission without which the extension doesn't run.
    pub fn required(permission: Permission, reason: impl Into<String>) -> Self {
        Self { permission, reason: reason.into(), optional: false }
    }

    /// A permission that is asked for at first use.
    pub fn optional(permission: Permission, reason: impl Into<String>) -> Self {
        Self { permission, reason: reason.into(), optional: true }
    }
}
