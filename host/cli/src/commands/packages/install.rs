//! `pi install`, `pi remove` and `pi update`.

use std::process::ExitCode;

use anyhow::{Context, anyhow};
use futures::{StreamExt, stream};
use pi_bundle::BUNDLE;
use pi_config::{Level, Settings, Themes, skills, templates};
use pi_install::{Configured, Source, Staged};
use pi_protocol::Diagnostic;

use super::{LevelFlag, TrustFlags, installer, is_attended, say};
use crate::Environment;
use crate::commands::permissions::{self, GrantFlags};
use crate::environment::report;

/// How many packages are checked for an update at once.
const UPDATES_AT_ONCE: usize = 8;
const UPDATING_PI: &str = "pi doesn't replace its own binary. To update it, build or download the newer release and put it \
    in place of this one; the model catalogue comes with it.\nTo update packages, run `pi update --extensions`.";

#[derive(clap::Args)]
pub struct InstallArgs {
    /// npm:NAME[@RANGE], git:HOST/PATH[@REF], a git URL, builtin:NAME, or a file or folder
    source: String,
    #[command(flatten)]
    level: LevelFlag,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    trust: TrustFlags,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// The package, with or without its version
    source: String,
    #[command(flatten)]
    level: LevelFlag,
    #[command(flatten)]
    trust: TrustFlags,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// One package to update. With neither this nor --extensions, pi says how to update itself
    source: Option<String>,
    /// Update every package
    #[arg(long, visible_alias = "all", conflicts_with_all = ["source", "extension"])]
    extensions: bool,
    /// The same as giving SOURCE
    #[arg(long, value_name = "SOURCE", conflicts_with = "source")]
    extension: Option<String>,
    /// Fetch your account's models from OpenRouter, Radius and GitHub Copilot
    #[arg(long, conflicts_with_all = ["source", "extension", "extensions"])]
    models: bool,
    /// pi's flags for updating the program itself
    #[arg(long = "self", alias = "force", hide = true, overrides_with = "itself")]
    itself: bool,
    #[command(flatten)]
    grants: GrantFlags,
    #[command(flatten)]
    trust: TrustFlags,
}

pub async fn install(args: InstallArgs, environment: &Environment) -> anyhow::Result<ExitCode> {
    let level = args.level.level();
    let mut settings = args.trust.settings(environment, level)?;
    let attempt = async {
        let staged = installer(environment, &settings).stage(&settings, &args.source, level).await?;
        show_resources(&staged)?;
        let consent =
            permissions::review(environment, &settings, &staged.contents.extensions, &args.grants).await?;
        let version = staged.version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        staged.commit(&mut settings, &BUNDLE)?;
        consent.save()?;
        anyhow::Ok(version)
    };
    let version = attempt.await.with_context(|| format!("Can't install {}", args.source))?;
    say(format!("Installed {}{version}", args.source))?;
    Ok(ExitCode::SUCCESS)
}

/// Names a package's skills, templates and themes. Its extensions are shown with their permissions.
fn show_resources(staged: &Staged) -> anyhow::Result<()> {
    let contents = &staged.contents;
    let mut diagnostics = contents.diagnostics.clone();
    let skills = skills::load(&contents.skills, &mut diagnostics).into_iter().map(|skill| skill.name);
    let templates =
        templates::load(&contents.prompts, &mut diagnostics).into_iter().map(|it| format!("/{}", it.name));
    let themes = Themes::load(&contents.themes, &mut diagnostics);
    let themes = themes.all().iter().filter(|theme| theme.path.is_some()).map(|theme| theme.name.clone());
    let groups: [(&str, Vec<String>); 3] = [
        ("Skills", skills.collect()),
        ("Prompt templates", templates.collect()),
        ("Themes", themes.collect()),
    ];
    if contents.extensions.is_empty() && groups.iter().all(|(_, names)| names.is_empty()) {
        diagnostics
            .push(Diagnostic::warning("The package adds no extension, skill, prompt template or theme."));
    }
    diagnostics.iter().for_each(report);
    for (title, names) in groups.iter().filter(|(_, names)| !names.is_empty()) {
        say(format!("{title}: {}", names.join(", ")))?;
    }
    Ok(())
}

pub fn remove(args: RemoveArgs, environment: &Environment) -> anyhow::Result<ExitCode> {
    let level = args.level.level();
    let mut settings = args.trust.settings(environment, level)?;
    let mut attempt = || {
        let matches = pi_install::matching(&settings, &BUNDLE, &args.source)?;
        let package = matches.iter().find(|package| package.level == level).ok_or_else(|| match level {
            Level::User => anyhow!("Only the project's settings list it. Add -l."),
            Level::Project => anyhow!("Only your own settings list it. Leave out -l."),
        })?;
        pi_install::remove(&mut settings, &BUNDLE, package)?;
        // A local or bundled package that the other settings file lists too goes on using its grants.
        if matches.iter().all(|other| other.level == level || other.identity != package.identity) {
            permissions::forget(environment, &package.identity)?;
        }
        anyhow::Ok(())
    };
    attempt().with_context(|| format!("Can't remove {}", args.source))?;
    say(format!("Removed {}", args.source))?;
    Ok(ExitCode::SUCCESS)
}

pub async fn update(args: UpdateArgs, environment: &Environment) -> anyhow::Result<ExitCode> {
    if args.models {
        return crate::commands::auth::update_models(environment).await;
    }
    let source = args.source.or(args.extension).filter(|source| !matches!(source.as_str(), "self" | "pi"));
    if source.is_none() && !args.extensions {
        say(UPDATING_PI)?;
        return Ok(ExitCode::SUCCESS);
    }
    let settings = args.trust.settings_of_both_levels(environment, Level::User)?;
    let packages = match &source {
        Some(source) => pi_install::matching(&settings, &BUNDLE, source)
            .with_context(|| format!("Can't update {source}"))?,
        None => pi_install::configured(&settings, &BUNDLE),
    };
    let installer = installer(environment, &settings);
    // Two gits can't share a terminal for their passwords.
    let at_once = if is_attended() && packages.iter().any(|it| matches!(it.source, Ok(Source::Git(_)))) {
        1
    } else {
        UPDATES_AT_ONCE
    };
    let fetches = stream::iter(&packages).map(|package| installer.stage_update(&settings, package));
    let outcomes: Vec<_> = fetches.buffered(at_once).collect().await;

    let mut status = ExitCode::SUCCESS;
    for (package, outcome) in packages.iter().zip(outcomes) {
        match apply_update(package, outcome, environment, &settings, &args.grants).await {
            Ok(line) => say(line)?,
            Err(error) => {
                report(&Diagnostic::error(format!("Can't update {}: {error:#}", package.text)));
                status = ExitCode::FAILURE;
            }
        }
    }
    if packages.is_empty() {
        say("No packages are installed.")?;
    }
    Ok(status)
}

/// Returns the line that reports it.
async fn apply_update(
    package: &Configured,
    outcome: pi_install::Result<Option<Staged>>,
    environment: &Environment,
    settings: &Settings,
    grants: &GrantFlags,
) -> anyhow::Result<String> {
    let Some(staged) = outcome? else {
        return Ok(format!(
            "{} {}",
            package.text,
            if package.installed { "is up to date" } else { "is missing" }
        ));
    };
    let consent = permissions::review(environment, settings, &staged.contents.extensions, grants).await?;
    let before = package.revision().filter(|_| package.installed).unwrap_or_else(|| "none".into());
    let line =
        format!("Updated {}: {before} -> {}", package.text, staged.version.as_deref().unwrap_or_default());
    staged.commit_files()?;
    consent.save()?;
    Ok(line)
}
