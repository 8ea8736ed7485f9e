//! Decides each tool call.

use std::collections::BTreeSet;
use std::path::Path;

use pi_sdk::prelude::*;

use crate::config::Mode;
use crate::rules::paths::normalise;
use crate::shell::{self, Access, Command, FileUse, Finding, Script};
use crate::{ask, rules, state};

const ABORTED: &str = "Blocked by defender: the user aborted the run. Wait for their next message.";

pub async fn judge(tool_call: ToolCall) -> Result<Verdict> {
    if state::mode() == Mode::Off {
        return Ok(Verdict::Allow);
    }
    let verdict = match &tool_call.shell_text {
        Some(text) => judge_shell(text, tool_call.from_user).await,
        None => judge_files(&tool_call),
    };
    state::with(|state| match verdict {
        Verdict::Allow => state.counts.allowed += 1,
        _ => state.counts.blocked += 1,
    });
    Ok(verdict)
}

fn judge_files(tool_call: &ToolCall) -> Verdict {
    let access = if ["write", "edit"].contains(&&*tool_call.name) { Access::Write } else { Access::Read };
    if access == Access::Write && state::with(|state| state.aborted) {
        return Verdict::EndRun(ABORTED.into());
    }
    let (config, cwd) = (state::config(), call::cwd());
    // The path as written counts too: a link may have a protected name.
    let written = tool_call.arguments["path"].as_str().map(|path| cwd.join(path));
    let is_searched = tool_call.name == "grep";
    let written = written.or_else(|| is_searched.then(|| cwd.clone()));
    let mut paths = tool_call.paths.iter().cloned().chain(written).peekable();
    if let (Some(file), Some(_)) = (&config.broken_file, paths.peek()) {
        return Verdict::block(format!(
            "Blocked by defender: {file} has a mistake, so its rules can't be checked. \
             Ask the user to fix it and run /defender:reload."
        ));
    }
    match paths
        .find_map(|path| config.paths.check(&FileUse { access, path, is_glob: false, is_searched }, &cwd))
    {
        Some(Finding { part, reason, .. }) => Verdict::block(format!(
            "Blocked by defender: this call {reason}: {part}. Don't try another way to it; tell the user what you need."
        )),
        None => Verdict::Allow,
    }
}

async fn judge_shell(text: &str, from_user: bool) -> Verdict {
    let (config, cwd) = (state::config(), call::cwd());
    let script = shell::read(text, &cwd, &env::info().home);
    let findings = rules::check(&script, &config, &cwd);
    let is_aborted = || !from_user && state::with(|state| state.aborted);
    let is_cleared = || {
        findings.is_empty() && (from_user || state::mode() != Mode::Strict || unlisted(&script).is_empty())
    };
    if !is_aborted() && is_cleared() {
        return Verdict::Allow;
    }

    let asking = state::with(|state| state.asking.clone());
    let _turn = asking.lock().await;
    if is_aborted() {
        Verdict::EndRun(ABORTED.into())
    } else if is_cleared() {
        Verdict::Allow
    } else if findings.is_empty() {
        ask::about_unlisted(text, &unlisted(&script), &config).await
    } else {
        ask::about_findings(text, &findings, &config).await
    }
}

/// Withholds what a search found in a zero-access file. Refusing every search near such a file would refuse most.
pub async fn review(tool_call: ToolCall, output: ToolOutput) -> Result<Option<ToolOutput>> {
    if state::mode() == Mode::Off || tool_call.from_user {
        return Ok(None);
    }
    let (config, cwd) = (state::config(), call::cwd());
    let searched = match &tool_call.shell_text {
        Some(text) => rules::searched(&shell::read(text, &cwd, &env::info().home)),
        None if tool_call.name == "grep" => {
            vec![cwd.join(tool_call.arguments["path"].as_str().unwrap_or("."))]
        }
        None => Vec::new(),
    };
    let is_protected = |path| {
        config.paths.check(&FileUse { access: Access::Read, path, is_glob: false, is_searched: false }, &cwd)
    };
    // A search that names such a file itself was judged before it ran, and the user has allowed it.
    if searched.iter().all(|path| is_protected(path.clone()).is_some()) {
        return Ok(None);
    }
    let text = output.text();
    let files = BTreeSet::from_iter(text.lines().filter_map(|line| Some(line.split_once(':')?.0)));
    // A line of code can look like a name, as `if self.key:` does. Without the grant, only a space tells.
    let is_real = |file: &str| {
        let mut starts =
            searched.iter().flat_map(|path| path.ancestors()).filter(|start| start.starts_with(&cwd));
        let exists = |start: &Path| fs::exists(start.join(file)).unwrap_or(true);
        let is_outside =
            Path::new(file).is_absolute() || searched.iter().any(|path| !normalise(path).starts_with(&cwd));
        if is_outside || !env::request(crate::LISTING) { !file.contains(' ') } else { starts.any(exists) }
    };
    match files.into_iter().find_map(|file| is_protected(cwd.join(file)).filter(|_| is_real(file))) {
        Some(Finding { part, reason, .. }) => {
            bail!("the search {reason}: {part}. Search again with a path or pattern that leaves it out.")
        }
        None => Ok(None),
    }
}

/// The commands that strict mode has to ask about.
fn unlisted(script: &Script) -> Vec<&Command> {
    let config = state::config();
    state::with(|state| {
        let is_listed = |text: String| {
            let mut patterns = config.whitelist.iter().chain(&state.approved).chain(&state.approved_for_now);
            patterns.any(|pattern| pattern.matches(&text))
        };
        script.commands.iter().filter(|command| !command.is_wrapper && !is_listed(command.text())).collect()
    })
}
