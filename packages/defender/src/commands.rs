//! The `/defender:` commands.

use std::collections::BTreeMap;

use pi_sdk::env::Scope;
use pi_sdk::prelude::*;

use crate::config::{self, Config, File, Mode};
use crate::rules::paths::BUILT_IN;
use crate::shell::Access;
use crate::state::{self, Counts};
use crate::{rules, selector};

pub fn register(pi: &mut Extension) {
    pi.command("defender:default-mode", "Save the mode that defender starts in", default_mode).choices(&[
        "strict",
        "patterns",
        "off",
        "interactive",
    ]);
    pi.command("defender:strict", "Switch strict mode for this session", strict).choices(&["on", "off"]);
    pi.command("defender:status", "Show defender's mode and counts", status);
    pi.command("defender:patterns", "List the rules in force", patterns);
    pi.command("defender:reload", "Read defender's files again", async |_| {
        ui::notify(format!("Reloaded {} rules.", rule_list(&state::reload()).len()));
        Ok(())
    });
    pi.command("defender:globalize-whitelist", "Add this project's whitelist to the global one", globalize);
}

async fn default_mode(arguments: String) -> Result<()> {
    const USAGE: &str = "Usage: /defender:default-mode [strict|patterns|off|interactive] [--local]";
    let (flags, names): (Vec<_>, Vec<_>) = arguments.split_whitespace().partition(|word| *word == "--local");
    let scope = if flags.is_empty() { Scope::User } else { Scope::Project };
    match names[..] {
        [] if env::has_ui() => select_mode().await,
        [name] => {
            set_mode(Mode::ALL.into_iter().find(|mode| mode.name() == name).context(USAGE)?, &[scope]).await
        }
        _ => bail!(USAGE),
    }
}

/// Opens the selector, and applies the choice.
pub async fn select_mode() -> Result<()> {
    match selector::choose().await {
        Some((mode, scopes)) => set_mode(mode, &scopes).await,
        None => Ok(()),
    }
}

async fn set_mode(mode: Mode, scopes: &[Scope]) -> Result<()> {
    let mut notice = format!("Mode: {}.", mode.name());
    for &scope in scopes {
        config::save_mode(scope, mode).await?;
        notice += &format!(" Saved in {}.", config::path(scope, "defender.yaml").display());
    }
    if mode != Mode::Interactive {
        state::with(|state| state.mode = Some(mode));
    }
    ui::notify(notice);
    Ok(())
}

async fn strict(argument: String) -> Result<()> {
    let is_on = match argument.trim() {
        "on" => true,
        "off" => false,
        "" => state::mode() != Mode::Strict,
        _ => bail!("Usage: /defender:strict [on|off]"),
    };
    state::with(|state| state.aborted = false);
    set_mode(if is_on { Mode::Strict } else { Mode::Patterns }, &[]).await
}

async fn status(_: String) -> Result<()> {
    let config = state::config();
    let Counts { allowed, asked, blocked } = state::with(|state| state.counts);
    let mut lines = vec![
        format!("Mode: {}", state::mode().name()),
        format!("Calls: {allowed} allowed, {asked} asked about, {blocked} blocked"),
    ];
    lines.extend(by_source(&config).iter().map(|(source, rules)| format!("{source}: {} rules", rules.len())));
    lines.extend(config.problems.iter().cloned());
    ui::notify(lines.join("\n"));
    Ok(())
}

async fn patterns(_: String) -> Result<()> {
    let sections = by_source(&state::config()).into_iter();
    let sections: Vec<_> =
        sections.map(|(source, rules)| format!("{source}\n  {}", rules.join("\n  "))).collect();
    ui::notify(sections.join("\n"));
    Ok(())
}

fn by_source(config: &Config) -> BTreeMap<String, Vec<String>> {
    let mut sources = BTreeMap::<_, Vec<_>>::new();
    for (source, rule) in rule_list(config) {
        sources.entry(source.to_owned()).or_default().push(rule);
    }
    sources
}

/// Each rule's source and description.
fn rule_list(config: &Config) -> Vec<(&str, String)> {
    let built_in = rules::SUMMARY.iter().map(|rule| (BUILT_IN, format!("ask: {rule}")));
    let patterns =
        config.patterns.iter().map(|rule| (&*rule.pattern.source, format!("ask: {}", rule.pattern.text)));
    let whitelist = config.whitelist.iter().map(|it| (&*it.source, format!("whitelist: {}", it.text)));
    let paths = config.paths.rules.iter().map(|rule| {
        let kind = match rule.forbids {
            Access::Read => "zero access",
            Access::Write => "read only",
            Access::Delete => "no delete",
        };
        (&*rule.source, format!("{kind}: {}", rule.pattern))
    });
    built_in.chain(patterns).chain(whitelist).chain(paths).collect()
}

async fn globalize(_: String) -> Result<()> {
    ensure!(env::info().project_trusted, "Trust this project before you make its whitelist global.");
    let mut patterns = Vec::new();
    for name in ["patterns.yaml", "defender.yaml"] {
        patterns.extend(File::read(&config::path(Scope::Project, name))?.strict_mode_white_list);
    }
    ensure!(!patterns.is_empty(), "This project has no whitelist.");
    let added = config::add_to_whitelist(Scope::User, &patterns).await?;
    state::reload();
    ui::notify(format!("Added {added} of {} patterns to the global whitelist.", patterns.len()));
    Ok(())
}
