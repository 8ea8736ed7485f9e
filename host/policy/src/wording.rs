//! The sentence that a user approves for each permission.

use crate::configured::{ConfigSource, Configured, ConfiguredKind};
use crate::name::NamePattern;
use crate::path::PathPattern;
use crate::permission::Permission;

/// What a program started under `exec:` really gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confinement {
    /// System folders and the extension's file grants, with no network.
    Offline,
    /// The same files and the whole network, because the extension has a `net:` permission.
    Online,
    /// Everything: this system can't confine programs.
    Unavailable,
}

impl Confinement {
    /// What the programs of an extension with `permissions` get.
    pub fn of<'a>(system_can_confine: bool, permissions: impl IntoIterator<Item = &'a Permission>) -> Self {
        let networked = |permission| matches!(permission, &Permission::Net(_) | &Permission::Configured(_));
        match (system_can_confine, permissions.into_iter().any(networked)) {
            (false, _) => Self::Unavailable,
            (true, true) => Self::Online,
            (true, false) => Self::Offline,
        }
    }
}

impl Permission {
    /// What granting this lets an extension do, in one plain sentence that is safe to print.
    pub fn sentence(&self, confinement: Confinement) -> String {
        let sentence = match self {
            Self::Conversation => {
                "Read your messages, tool calls and their results, and block calls".to_owned()
            }
            Self::Steer => "Change what the model and its tools are told, send messages as you, and switch \
                            model or session"
                .to_owned(),
            Self::Ui => {
                "Replace the header, footer, editor and tool displays, and see what you type".to_owned()
            }
            Self::Agents => {
                "Call models at your cost, and run child agents and tools, bash included".to_owned()
            }
            Self::Shell => "Full access: run any command as you".to_owned(),
            Self::Read(path) => format!("Read {}", place(path)),
            Self::Write(path) => format!("Read and change {}", place(path)),
            Self::Net(origin) if origin.to_string() == "*" => {
                "Send requests to any public address".to_owned()
            }
            Self::Net(origin) => format!("Send requests to {origin}"),
            Self::Env(name) => match name.prefix() {
                Some("") => "Read every environment variable, API keys included".to_owned(),
                Some(prefix) => format!("Read the environment variables that start with {prefix}"),
                None => format!("Read the environment variable {name}"),
            },
            Self::Credential(provider) => {
                format!("Use your {provider} login for requests to that provider, without seeing the key")
            }
            Self::Exec(program) => program_sentence(program, confinement),
            Self::Run(command) => format!("Full access: run `{command}` as you"),
            Self::Configured(configured) => configured_sentence(configured),
        };
        printable(&sentence)
    }
}

fn place(path: &PathPattern) -> String {
    let text = path.to_string();
    match text.strip_prefix("./") {
        Some(inside) => format!("{inside} in the project"),
        None if path.is_whole_project() => "the project's files".to_owned(),
        None if text == "/" => "all your files, apart from protected ones".to_owned(),
        None if text == "$AGENT/auth.json" => "your keys and logins for every provider".to_owned(),
        None if text == "$AGENT" => "pi's agent folder".to_owned(),
        None => text
            .strip_prefix("$AGENT/")
            .map_or(text.clone(), |inside| format!("{inside} in pi's agent folder")),
    }
}

fn program_sentence(program: &NamePattern, confinement: Confinement) -> String {
    let program = if program.prefix().is_some() { "any program".to_owned() } else { program.to_string() };
    let files = "system folders and the files granted here, with any .git or .pi among them";
    match confinement {
        Confinement::Offline => format!("Run {program}, which gets {files}"),
        Confinement::Online => format!("Run {program}, which gets the whole network, {files}"),
        Confinement::Unavailable => {
            format!("Full access: run {program} as you, as this system can't confine it")
        }
    }
}

fn configured_sentence(Configured { kind, source, keys }: &Configured) -> String {
    let listed = match source {
        ConfigSource::Settings => format!("you list under {keys} in your settings"),
        ConfigSource::Environment => format!("you list in the variable {keys}"),
        ConfigSource::Extensions => "other extensions add, with your permission".to_owned(),
        ConfigSource::Flag(flag) => format!("you list under {keys} in the file given to --{flag}"),
        ConfigSource::File(path) => format!("you list under {keys} in {}", place(path)),
    };
    match kind {
        ConfiguredKind::Urls => format!("Send requests to the addresses that {listed}"),
        ConfiguredKind::Servers => format!("Full access: run and reach the servers that {listed}"),
    }
}

/// Spells out control and direction characters, so that a name can't redraw the question that it is in.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text` as one word of a shell command.
pub(crate) fn quote(text: &str) -> String {
    let text = printable(text);
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}
