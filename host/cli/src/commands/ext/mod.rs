//! `pi ext`: tools for people who write or examine extensions. Each subcommand is a module.

mod build;
mod call;
mod dev;
mod inspect;
mod language;
mod log;
mod new;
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
    /// Start an extension from a template
    New(new::Args),
    /// Build an extension with its language's toolchain
    Build(build::Args),
    /// Open pi with an extension, and rebuild and reload it on each save
    Dev(dev::Args),
    /// Show what an extension offers and asks for, without granting it anything
    Inspect(inspect::Args),
    /// Run one of an extension's tools, with no model
    Call(call::Args),
    /// Show what extensions used, were refused and printed
    Log(log::Args),
    /// Pack a package as an npm tarball
    Pack(pack::Args),
}

impl Args {
    /// Whether the command opens the terminal interface.
    pub fn draws(&self) -> bool {
        matches!(self.action, Action::Dev(_))
    }
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::New(args) => new::run(&args, env),
        Action::Build(args) => build::run(&args, env).await,
        Action::Dev(args) => dev::run(args, env).await,
        Action::Inspect(args) => inspect::run(args, env).await,
        Action::Call(args) => call::run(args, env).await,
        Action::Log(args) => log::run(&args, env),
        Action::Pack(args) => pack::run(&args, env),
    }
}
