//! `pi list`.

use std::io::{Write, stdout};
use std::path::PathBuf;
use std::process::ExitCode;

use pi_bundle::BUNDLE;
use pi_config::Level;
use pi_harness::extensions::GrantStore;
use pi_install::Configured;
use pi_policy::Grants;
use serde::Serialize;

use super::{TrustFlags, level_name, say};
use crate::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: TrustFlags,
}

#[derive(Serialize)]
struct Listing {
    packages: Vec<Listed>,
    /// Those that aren't installed.
    bundled: Vec<Bundled>,
}

#[derive(Serialize)]
struct Listed {
    source: String,
    scope: &'static str,
    version: Option<String>,
    commit: Option<String>,
    path: Option<PathBuf>,
    installed: bool,
    filtered: bool,
    grants: Vec<String>,
}

#[derive(Serialize)]
struct Bundled {
    source: String,
    version: &'static str,
    description: &'static str,
}

pub fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let settings = args.trust.settings_of_both_levels(environment, Level::User)?;
    let configured = pi_install::configured(&settings, &BUNDLE);
    let bundled = BUNDLE.packages.iter().map(|package| Bundled {
        source: format!("builtin:{}", package.name),
        version: package.version,
        description: package.description,
    });
    let saved = GrantStore::new(&environment.folders.agent).read()?;
    let listing = Listing {
        bundled: bundled
            .filter(|bundled| configured.iter().all(|package| package.identity != bundled.source))
            .collect(),
        packages: configured
            .iter()
            .map(|package| listed(package.clone(), &saved.of(&package.identity)))
            .collect(),
    };
    if args.json {
        writeln!(stdout(), "{}", serde_json::to_string_pretty(&listing)?)?;
    } else {
        print(&listing)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn listed(package: Configured, grants: &Grants) -> Listed {
    let Configured { text, level, filtered, installed, path, version, commit, .. } = package;
    let grants =
        grants.accepted.iter().chain(grants.added.iter().filter(|added| !grants.accepted.contains(added)));
    let grants = grants.map(ToString::to_string).collect();
    Listed { source: text, scope: level_name(level), version, commit, path, installed, filtered, grants }
}

fn print(listing: &Listing) -> std::io::Result<()> {
    if listing.packages.is_empty() {
        say("No packages are installed.")?;
    }
    for package in &listing.packages {
        let facts = [
            package.version.as_deref(),
            package.commit.as_deref().and_then(|commit| commit.get(..10)),
            Some(package.scope),
            package.filtered.then_some("filtered"),
            (!package.installed).then_some("missing"),
        ];
        say(format!("{}  ({})", package.source, facts.into_iter().flatten().collect::<Vec<_>>().join(", ")))?;
        if let Some(path) = &package.path {
            say(format!("  path: {}", path.display()))?;
        }
        say(format!(
            "  grants: {}",
            if package.grants.is_empty() { "none".into() } else { package.grants.join(", ") }
        ))?;
    }
    if let Some(width) = listing.bundled.iter().map(|package| package.source.len()).max() {
        say("\nBundled, ready for `pi install`:")?;
        for package in &listing.bundled {
            say(format!("  {:width$}  {}", package.source, package.description))?;
        }
    }
    Ok(())
}
