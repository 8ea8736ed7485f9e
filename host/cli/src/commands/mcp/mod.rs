//! `pi mcp`. It edits `mcp.json` itself, and leaves whatever talks to a server to the bundled package.

mod adapter;
mod edit;

use std::{process::ExitCode, time::Duration};

use anyhow::Context;

use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add or replace a server
    Add(Box<edit::AddArgs>),
    /// Remove a server, and keep its sign-in
    Remove(edit::Target),
    /// Connect to every enabled server, and show its state and tools
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Sign in to a server in the browser
    Login {
        #[command(flatten)]
        target: edit::Target,
        /// Give up after this many seconds
        #[arg(long, default_value_t = 300, value_name = "SECONDS")]
        timeout: u64,
    },
    /// Delete a server's sign-in
    Logout(edit::Target),
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::Add(args) => edit::add(*args, env),
        Action::Remove(target) => edit::remove(&target, env),
        Action::List { json } => {
            adapter::run(if json { "/mcp check --json" } else { "/mcp check" }, &[], env).await
        }
        Action::Login { target, timeout } => {
            target.check_defined(env)?;
            let command = format!("/mcp-auth {}", target.server);
            // The server says where to sign in, and that may be any public address.
            let login = adapter::run(&command, &["net:*"], env);
            let outcome = tokio::time::timeout(Duration::from_secs(timeout), login).await.ok();
            outcome.with_context(|| {
                format!("The sign-in took over {timeout} seconds. Try again, or raise --timeout.")
            })?
        }
        Action::Logout(target) => {
            target.check_defined(env)?;
            adapter::run(&format!("/mcp logout {}", target.server), &[], env).await
        }
    }
}
