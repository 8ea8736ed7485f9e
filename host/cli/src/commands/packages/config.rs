//! `pi config`.

use std::io::{IsTerminal, stdout};
use std::process::ExitCode;

use anyhow::bail;
use pi_bundle::BUNDLE;
use pi_config::{Level, Settings};
use pi_install::Resource;
use pi_protocol::{Origin, Scope};

use super::{LevelFlag, TrustFlags, is_attended, say};
use crate::Environment;
use crate::environment::report;
use crate::modes::terminal::look;

#[derive(clap::Args)]
pub struct Args {
    /// Switch a resource on, by the name that `pi config` shows or by its path
    #[arg(long, value_name = "NAME")]
    enable: Vec<String>,
    /// Switch a resource off
    #[arg(long, value_name = "NAME")]
    disable: Vec<String>,
    #[command(flatten)]
    level: LevelFlag,
    #[command(flatten)]
    trust: TrustFlags,
}

pub async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let level = args.level.level();
    let mut settings = args.trust.settings_of_both_levels(environment, level)?;
    let mut diagnostics = Vec::new();
    // The user's own choices are shown without the project's on top, or a tick would not mean what gets saved.
    let in_view = match level {
        Level::User => Settings::load(&environment.folders, Some(false), &mut Vec::new()),
        Level::Project => settings.clone(),
    };
    let mut resources = pi_install::inventory(&in_view, &BUNDLE, &mut diagnostics);
    resources.sort_by_cached_key(group);
    diagnostics.iter().for_each(report);

    let mut wanted: Vec<bool> = resources.iter().map(|resource| resource.enabled).collect();
    if !args.enable.is_empty() || !args.disable.is_empty() {
        for (names, enabled) in [(&args.enable, true), (&args.disable, false)] {
            for name in names {
                wanted[find(&resources, name, environment)?] = enabled;
            }
        }
    } else if resources.is_empty() {
        say("There are no extensions, skills, prompt templates or themes to switch.")?;
    } else if is_attended() && stdout().is_terminal() {
        wanted = pick(&resources, &settings, level).await?.unwrap_or(wanted);
    } else {
        print(&resources)?;
    }
    for (resource, enabled) in
        resources.iter().zip(wanted).filter(|(resource, enabled)| resource.enabled != *enabled)
    {
        pi_install::set_enabled(&mut settings, &BUNDLE, resource, level, enabled)?;
        say(format!("{} {}", if enabled { "Enabled" } else { "Disabled" }, label(resource)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn group(resource: &Resource) -> String {
    match (resource.source_info.origin, resource.source_info.scope) {
        (Origin::Package, _) => resource.source_info.source.clone(),
        (Origin::TopLevel, Scope::Project) => "The project's files".into(),
        (Origin::TopLevel, Scope::User | Scope::Temporary) => "Your files".into(),
    }
}

/// Such as `skills/review`.
fn label(resource: &Resource) -> String {
    format!("{}/{}", resource.kind.key(), resource.name())
}

fn find(resources: &[Resource], name: &str, environment: &Environment) -> anyhow::Result<usize> {
    let path = environment.folders.resolve(name);
    let matches: Vec<usize> = (0..resources.len())
        .filter(|&index| label(&resources[index]) == name || resources[index].path == path)
        .collect();
    match matches[..] {
        [index] => Ok(index),
        [] => bail!("Nothing is named {name}. `pi config` shows the names; add -l for the project's."),
        _ => {
            let paths: Vec<_> =
                matches.iter().map(|&index| resources[index].path.to_string_lossy()).collect();
            bail!("Several resources are named {name}. Give one of these paths: {}", paths.join(", "))
        }
    }
}

fn print(resources: &[Resource]) -> std::io::Result<()> {
    for members in resources.chunk_by(|a, b| group(a) == group(b)) {
        say(group(&members[0]))?;
        for resource in members {
            say(format!("  [{}] {}", if resource.enabled { 'x' } else { ' ' }, label(resource)))?;
        }
    }
    Ok(())
}

async fn pick(
    resources: &[Resource],
    settings: &Settings,
    level: Level,
) -> anyhow::Result<Option<Vec<bool>>> {
    let title = format!("What loads, in {}", settings.folders().settings_file(level).display());
    let items = resources.iter().map(|it| pi_tui::ChecklistItem {
        group: group(it),
        label: label(it),
        detail: it.source_info.path.clone(),
        checked: it.enabled,
    });
    Ok(pi_tui::checklist(&title, items.collect(), &look(settings)).await?)
}
