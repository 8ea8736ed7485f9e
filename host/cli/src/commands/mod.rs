//! The subcommands, which work without a conversation.

mod auth;
mod doctor;
mod ext;
mod manual;
mod mcp;
pub mod models;
pub mod packages;
pub mod permissions;

use std::process::ExitCode;

use crate::Environment;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Packages(packages::Command),
    /// Sign in to a provider, sign out, or check a credential
    Auth(auth::Args),
    /// List, grant and revoke the permissions of extensions
    Permissions(permissions::Args),
    /// Inspect, try, build and pack extensions
    Ext(ext::Args),
    /// Check the configuration, credentials, extensions and sandbox
    Doctor,
    /// Add, remove, check and sign in to MCP servers
    Mcp(mcp::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

impl Command {
    /// Whether it opens the terminal interface.
    pub fn draws(&self) -> bool {
        matches!(self, Self::Ext(args) if args.draws())
    }

    pub async fn run(self, environment: &Environment) -> anyhow::Result<ExitCode> {
        match self {
            Self::Packages(command) => command.run(environment).await,
            Self::Auth(args) => auth::run(args, environment).await,
            Self::Permissions(args) => permissions::run(args, environment).await,
            Self::Ext(args) => ext::run(args, environment).await,
            Self::Doctor => doctor::run(environment).await,
            Self::Mcp(args) => mcp::run(args, environment).await,
            Self::Completions { shell } => manual::completions(shell),
            Self::Man => manual::page(),
        }
    }
}
