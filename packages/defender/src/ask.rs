//! The dialogs about a command, and what the model is told of the answer.

use std::fmt::Write;

use pi_sdk::env::Scope;
use pi_sdk::prelude::*;

use crate::config::{self, Config, Pattern};
use crate::shell::{Command, Finding};
use crate::state;

/// A dialog's own countdown ends this much after defender's, so that a timeout is never taken for Escape.
const MARGIN: Duration = Duration::from_millis(250);
const MAX_FINDINGS_SHOWN: usize = 8;
const MAX_PART_CELLS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Allow,
    Whitelist,
    AllowAlike,
    Deny,
    Abort,
    TimedOut,
}

/// Asks about a command that broke a rule.
pub async fn about_findings(command: &str, findings: &[Finding], config: &Config) -> Verdict {
    let mut faults = String::new();
    for Finding { part, reason, .. } in findings.iter().take(MAX_FINDINGS_SHOWN) {
        let _ = write!(
            faults,
            "\n- `{}` {reason}",
            text::truncate(&visible(part).replace('\n', " "), MAX_PART_CELLS)
        );
    }
    if config.timeout.is_none() && findings.iter().any(|finding| finding.auto_reject) {
        return Verdict::block(format!("Blocked by defender: the user's rules forbid this command.{faults}"));
    }
    if !env::has_ui() {
        return Verdict::block(format!(
            "Blocked by defender: this command needs approval, and there is no UI to ask in.{faults}\n\
             The user can run it themselves, or approve it in an interactive pi."
        ));
    }
    let choices = [
        (Choice::Deny, "Deny".into()),
        (Choice::Allow, "Allow once".into()),
        (Choice::Abort, "Deny and abort".into()),
    ];
    verdict(choose(command, &faults, &choices, config).await, &faults)
}

/// Asks, in strict mode, about commands that are not on the whitelist.
pub async fn about_unlisted(command: &str, unlisted: &[&Command], config: &Config) -> Verdict {
    let mut patterns: Vec<_> = unlisted.iter().map(|command| pattern_for(command)).collect();
    patterns.sort();
    patterns.dedup();
    let list = patterns.join(", ");
    if !env::has_ui() {
        return Verdict::block(format!(
            "Blocked by defender: strict mode needs approval for this command, and there is no UI to ask in. \
             The user can add {list} to strictModeWhiteList, or set `defaultMode: patterns`, in ~/.pi/defender.yaml."
        ));
    }
    let choices = [
        (Choice::Allow, "Approve".into()),
        (Choice::Whitelist, format!("Approve and whitelist {}", visible(&list))),
        (Choice::AllowAlike, "Approve the like until my next prompt".into()),
        (Choice::Deny, "Deny".into()),
        (Choice::Abort, "Deny and abort".into()),
    ];
    let choice = choose(command, "\nStrict mode: it is not on the whitelist.", &choices, config).await;
    let compiled = patterns.iter().flat_map(|pattern| Pattern::new(pattern, "this session"));
    match choice {
        Choice::TimedOut if config.auto_approve => return Verdict::Allow,
        Choice::AllowAlike => state::with(|state| state.approved_for_now.extend(compiled)),
        Choice::Whitelist => {
            state::with(|state| state.approved.extend(compiled));
            if let Err(error) = config::add_to_whitelist(Scope::Project, &patterns).await {
                ui::warn(format!("Whitelisted for this session only: {error:#}"));
            }
        }
        _ => {}
    }
    verdict(choice, "")
}

async fn choose(command: &str, why: &str, choices: &[(Choice, String)], config: &Config) -> Choice {
    state::with(|state| state.counts.asked += 1);
    state::expire_answers_at_each_prompt();
    let who = call::agent().map_or_else(String::new, |agent| format!(" for {}", agent.name));
    let title = format!("Run this command{who}?\n\n{}\n{why}", visible(command));
    let labels: Vec<_> = (1..).zip(choices).map(|(digit, (_, label))| format!("{digit}. {label}")).collect();
    let answer = ui::select(ui::Dialog::timed(title, config.timeout.map(|limit| limit + MARGIN)), &labels);
    let answer = match config.timeout {
        Some(limit) => time::timeout(limit, answer).await,
        None => Ok(answer.await),
    };
    answer.map_or(Choice::TimedOut, |index| index.map_or(Choice::Deny, |index| choices[index].0))
}

fn verdict(choice: Choice, faults: &str) -> Verdict {
    match choice {
        Choice::Allow | Choice::Whitelist | Choice::AllowAlike => Verdict::Allow,
        Choice::Deny => Verdict::block(format!(
            "Blocked by defender: the user denied this command. Don't get the same effect another way.{faults}"
        )),
        Choice::TimedOut => {
            Verdict::block(format!("Blocked by defender: nobody approved this command in time.{faults}"))
        }
        Choice::Abort => {
            state::with(|state| state.aborted = true);
            Verdict::EndRun(format!("Blocked by defender: the user denied this command and aborted.{faults}"))
        }
    }
}

/// Spells out the characters that could hide or reorder part of a command on the screen.
fn visible(text: &str) -> String {
    let show = |character: char| match character {
        '\n' | '\t' => character.to_string(),
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => character.escape_unicode().to_string(),
        _ if character.is_control() => character.escape_default().to_string(),
        _ => character.to_string(),
    };
    text.chars().map(show).collect()
}

/// A pattern for the program and its subcommand, and for `npm run` the script too.
fn pattern_for(command: &Command) -> String {
    let is_name = |text: &&str| {
        text.starts_with(char::is_alphabetic)
            && text.chars().all(|it| it.is_alphanumeric() || "-_:".contains(it))
    };
    let mut names = command.arguments.iter().map(|word| word.text.as_str()).take_while(is_name);
    let mut words = vec![command.program.as_str()];
    words.extend(names.next());
    if matches!(words[..], ["npm" | "pnpm" | "yarn" | "bun" | "uv", "run"]) {
        words.extend(names.next());
    }
    // `^git\b`, from `git -C app status`, would approve every subcommand.
    if matches!(
        words[..],
        ["git" | "docker" | "kubectl" | "npm" | "cargo" | "bash" | "sh"] | ["npm" | "pnpm" | "yarn", "run"]
    ) {
        words.truncate(1);
        words.extend(command.arguments.iter().map(|word| word.text.as_str()));
    }
    let mut pattern = String::from("^");
    for character in words.join(" ").chars() {
        match character {
            '\n' => pattern += r"\n",
            _ if r"\^$.|?*+()[]{}".contains(character) => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    let boundary = if pattern.ends_with(|last: char| last.is_ascii_alphanumeric()) { r"\b" } else { "( |$)" };
    pattern + boundary
}
