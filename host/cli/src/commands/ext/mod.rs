//! `pi ext`: tools for people who write or examine extensions. Each subcommand is a module.

mod call;
mod inspect;
mod log;
mod pack;

use std::process::ExitCode;

use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show what an extension offers and asks for, without granting it anything
    Inspect(inspect::Args),
    /// Run one of an extension's tools, with no model
    Call(call::Args),
    /// Show what extensions used, were refused and printed
    Log(log::Args),
    /// Pack a package as an npm tarball
    Pack(pack::Args),
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::Inspect(args) => inspect::run(args, env).await,
        Action::Call(args) => call::run(args, env).await,
        Action::Log(args) => log::run(&args, env),
        Action::Pack(args) => pack::run(&args, env),
    }
}
