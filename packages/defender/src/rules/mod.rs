//! What counts as dangerous.

mod operands;
pub mod paths;
mod programs;
mod sql;

pub use programs::SUMMARY;

use crate::config::Config;
use crate::shell::{Command, Finding, Script};

/// The folders and files that a script searches, with all that is below them.
pub fn searched(script: &Script) -> Vec<std::path::PathBuf> {
    script
        .commands
        .iter()
        .flat_map(operands::files)
        .filter(|file| file.is_searched)
        .map(|file| file.path)
        .collect()
}

/// Every reason to ask about a script, without repeats.
pub fn check(script: &Script, config: &Config, cwd: &std::path::Path) -> Vec<Finding> {
    let mut findings = script.doubts.clone();
    let unchecked = |file| Finding::new(file, "has a mistake, so your rules in it can't be checked");
    findings.extend(config.broken_file.as_deref().map(unchecked));
    for command in &script.commands {
        findings.extend(programs::danger(command).map(|reason| Finding::new(command.text(), reason)));
    }
    for file in script.commands.iter().flat_map(operands::files).chain(script.files.iter().cloned()) {
        findings.extend(programs::device_write(&file).or_else(|| config.paths.check(&file, cwd)));
    }
    for text in script.commands.iter().map(Command::text).chain(script.pipelines.iter().cloned()) {
        for rule in config.patterns.iter().filter(|rule| rule.pattern.matches(&text)) {
            findings.push(Finding { auto_reject: rule.auto_reject, ..Finding::new(&text, &rule.reason) });
        }
    }
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| seen.insert((finding.part.clone(), finding.reason.clone())));
    findings
}
