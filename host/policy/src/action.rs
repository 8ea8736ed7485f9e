//! What an extension tries to do, and the answer that it gets.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;

use url::Url;

use crate::name::NamePattern;
use crate::origin::OriginPattern;
use crate::path::PathPattern;
use crate::permission::Permission;
use crate::wording::{printable, quote};

/// One use of a permission. Paths are absolute, with their links already followed.
///
/// The text of the first four completes "NAME may not …", such as "send a message".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action<'a> {
    /// Read the conversation.
    Conversation(&'a str),
    /// Change the conversation.
    Steer(&'a str),
    /// Take over part of the screen or keyboard.
    Ui(&'a str),
    /// Call a model, tool or child agent.
    Agents(&'a str),
    /// Read, list or inspect a path.
    Read(&'a Path),
    /// Create, change or remove a path.
    Write(&'a Path),
    /// Rename a path, or rename something to it. Unlike a write, this moves all that is below it.
    Move(&'a Path),
    /// Send a request. Decide again at each redirect.
    Net(&'a Url),
    /// Connect to an address that the host of a permitted URL resolved to.
    Connect(&'a Url, IpAddr),
    /// Read a variable.
    Env(&'a str),
    /// Have a provider's key attached.
    Credential(&'a str),
    /// Run a program with arguments.
    Exec(&'a str, &'a [String]),
    /// Run shell text.
    Shell,
}

impl Action<'_> {
    /// The narrowest permission that allows this, if any could.
    pub fn permission(&self) -> Option<Permission> {
        let permission = match *self {
            Self::Conversation(_) => Permission::Conversation,
            Self::Steer(_) => Permission::Steer,
            Self::Ui(_) => Permission::Ui,
            Self::Agents(_) => Permission::Agents,
            Self::Read(path) => Permission::Read(PathPattern::exactly(path)),
            Self::Write(path) | Self::Move(path) => Permission::Write(PathPattern::exactly(path)),
            Self::Net(url) | Self::Connect(url, _) => Permission::Net(OriginPattern::of(url)?),
            Self::Env(name) => Permission::Env(NamePattern::exactly(name)),
            Self::Credential(provider) => Permission::Credential(NamePattern::exactly(provider)),
            Self::Exec(program, _) => Permission::Exec(NamePattern::exactly(program)),
            Self::Shell => Permission::Shell,
        };
        // A name that can't be written down can't be shown to the user or kept in the grants file.
        permission.to_string().parse().ok()
    }
}

impl fmt::Display for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match *self {
            Self::Conversation(what) | Self::Steer(what) | Self::Ui(what) | Self::Agents(what) => {
                what.to_owned()
            }
            Self::Read(path) => format!("read {}", path.display()),
            Self::Write(path) => format!("write {}", path.display()),
            Self::Move(path) => format!("move or replace {}", path.display()),
            // The rest of a URL, like the arguments of a program, may hold a secret.
            Self::Net(url) => format!("reach {}", origin(url)),
            Self::Connect(url, address) => format!("reach {} at the address {address}", origin(url)),
            Self::Env(name) => format!("read the variable {name}"),
            Self::Credential(provider) => format!("use the login for {provider}"),
            Self::Exec(program, _) => format!("run {program}"),
            Self::Shell => "run a shell command".to_owned(),
        };
        f.write_str(&printable(&text))
    }
}

fn origin(url: &Url) -> String {
    OriginPattern::of(url).map_or_else(|| format!("a {}: address", url.scheme()), |origin| origin.to_string())
}

/// The answer to an [`Action`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Go ahead.
    Allow,
    /// Ask the user for [`Refusal::permission`]. With a no, or nobody to ask, this is the refusal.
    Ask(Refusal),
    /// Don't, and don't ask.
    Deny(Refusal),
}

impl Decision {
    /// The refusal, where nobody can be asked.
    pub fn refusal(self) -> Option<Refusal> {
        match self {
            Self::Allow => None,
            Self::Ask(refusal) | Self::Deny(refusal) => Some(refusal),
        }
    }
}

/// The extension that a policy is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject {
    /// Its name.
    pub name: String,
    /// Its source, as `-e` and `pi permissions` take it.
    pub source: String,
    /// Whether it was named with `-e`, so that `--grant` and `--allow` apply to it.
    pub tried: bool,
}

impl Subject {
    /// An extension named with `-e`.
    pub fn tried(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self { name: name.into(), source: source.into(), tried: true }
    }

    /// An extension from the settings or an extensions folder.
    pub fn installed(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self { tried: false, ..Self::tried(name, source) }
    }

    /// The sentence that tells the user how to grant `permissions`.
    pub fn how_to_allow<'a>(&self, permissions: impl IntoIterator<Item = &'a Permission>) -> String {
        let words: Vec<_> = permissions.into_iter().map(Permission::quoted).collect();
        let flags = format!("--allow {}", words.join(" --allow "));
        if self.tried {
            return format!("To allow it, add {flags}");
        }
        let (source, words) = (quote(&self.source), words.join(" "));
        format!(
            "To allow it, run `pi permissions grant {source} {words}`, or for one run add -e {source} {flags}"
        )
    }
}

/// Why an action is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// No grant covers it.
    NotGranted,
    /// A wide grant covers it, but only one that names it opens it.
    Protected,
    /// `net:*` covers the origin, but the address is not public.
    PrivateAddress,
    /// No grant can allow it.
    Forbidden,
}

/// A refused action. Its text names the extension, the action and the flag that would allow it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// Who tried.
    pub subject: Box<Subject>,
    /// What it tried, completing "NAME may not …".
    pub action: String,
    /// What would allow it, unless nothing can.
    pub permission: Option<Box<Permission>>,
    /// Why not.
    pub cause: Cause,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.cause {
            Cause::NotGranted => "permission denied",
            Cause::Protected => "permission denied, as a protected path needs a grant that names it",
            Cause::PrivateAddress => "permission denied, as a private address needs a grant that names it",
            Cause::Forbidden => "permission denied, and no grant allows this",
        };
        write!(f, "Extension {} may not {}: {why}", printable(&self.subject.name), self.action)?;
        match &self.permission {
            Some(permission) => write!(f, ". {}", self.subject.how_to_allow([&**permission])),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Refusal {}
