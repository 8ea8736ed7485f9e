//! `pi install`, `remove`, `list`, `update` and `config`.

mod config;
mod install;
mod list;

use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::process::ExitCode;

use pi_bundle::BUNDLE;
use pi_config::{Level, Settings, trust};
use pi_install::{Installer, Network};
use pi_protocol::{Diagnostic, text};
use pi_providers::http::{Http, HttpOptions};

use crate::Environment;
use crate::environment::report;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install a package from npm, git, a folder or the bundle
    Install(install::InstallArgs),
    /// Remove a package, with its files and grants
    #[command(visible_alias = "uninstall")]
    Remove(install::RemoveArgs),
    /// Update packages
    Update(install::UpdateArgs),
    /// List installed packages, and the bundled ones that can be installed
    List(list::Args),
    /// Switch single extensions, skills, prompt templates and themes on or off
    Config(config::Args),
}

impl Command {
    pub async fn run(self, environment: &Environment) -> anyhow::Result<ExitCode> {
        match self {
            Self::Install(args) => install::install(args, environment).await,
            Self::Remove(args) => install::remove(args, environment),
            Self::Update(args) => install::update(args, environment).await,
            Self::List(args) => list::run(args, environment),
            Self::Config(args) => config::run(args, environment).await,
        }
    }
}

/// An installer that reports its progress on stderr.
pub fn installer(environment: &Environment, settings: &Settings) -> Installer {
    let http = Http::new(HttpOptions {
        proxy: settings.http_proxy.clone(),
        idle_timeout: settings.http_idle_timeout(),
    });
    let http = Box::new(move || http.builder().map_err(|error| error.to_string()));
    let network = Network { http, offline: environment.offline, attended: is_attended() };
    Installer::new(&BUNDLE, network, Box::new(|line| report(&Diagnostic::info(line))))
}

#[derive(clap::Args)]
struct TrustFlags {
    /// Trust the project's .pi folder for this command
    #[arg(short, long, conflicts_with = "no_approve")]
    approve: bool,
    /// Ignore the project's .pi folder for this command (-na)
    #[arg(long)]
    no_approve: bool,
}

impl TrustFlags {
    /// The settings for a command that changes those of `level`. On a terminal, it asks before touching a project.
    fn settings(&self, environment: &Environment, level: Level) -> anyhow::Result<Settings> {
        let settings = environment.settings((self.approve || self.no_approve).then_some(self.approve))?;
        if level == Level::Project && settings.trust().needs_asking() && is_attended() {
            let folder = environment.folders.cwd.to_string_lossy();
            write!(stderr(), "Trust {}, and let its .pi folder configure pi? [y/N] ", text::plain(&folder))?;
            let mut answer = String::new();
            stdin().read_line(&mut answer)?;
            if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                trust::save(&environment.folders, true)?;
                return environment.settings(None);
            }
        }
        settings.check_writable(level)?;
        Ok(settings)
    }

    /// The settings for a command that covers the project too, which says so if it can't.
    fn settings_of_both_levels(&self, environment: &Environment, level: Level) -> anyhow::Result<Settings> {
        let settings = self.settings(environment, level)?;
        settings.trust().skipped_notice().iter().for_each(report);
        Ok(settings)
    }
}

#[derive(clap::Args)]
struct LevelFlag {
    /// Use the project's .pi/settings.json instead of your own settings
    #[arg(short, long)]
    local: bool,
}

impl LevelFlag {
    fn level(&self) -> Level {
        if self.local { Level::Project } else { Level::User }
    }
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::User => "user",
        Level::Project => "project",
    }
}

fn is_attended() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// Prints a line that may quote a package.
fn say(line: impl AsRef<str>) -> std::io::Result<()> {
    writeln!(stdout(), "{}", text::plain(line.as_ref()))
}
