//! Hands a conversation to the terminal interface.

use std::{
    io::{IsTerminal, stdin, stdout},
    process::ExitCode,
    sync::Arc,
};

use anyhow::ensure;
use pi_harness::{Conversation, Options, saved_sessions};

use crate::{Environment, args::TerminalArgs, inputs::Inputs};

pub async fn run(
    conversation: Arc<Conversation>,
    args: TerminalArgs,
    inputs: Inputs,
) -> anyhow::Result<ExitCode> {
    let prompts = inputs.prompts(&conversation);
    let options = pi_tui::Options {
        images: prompts.first().map(|first| first.images.clone()).unwrap_or_default(),
        prompts: prompts.into_iter().map(|prompt| prompt.text).collect(),
        mode: args.tui_mode.and_then(|mode| mode.parse().ok()),
        theme: args.use_theme,
        verbose: args.verbose,
        changelog: include_str!("../../../../CHANGELOG.md"),
        news: conversation.package_news().unwrap_or_else(|error| vec![error.0]),
    };
    let status = pi_tui::run(conversation.clone(), options).await;
    pi_tools::kill_running_commands();
    conversation.save()?;
    Ok(status?)
}

/// The file of the session that the user picks.
pub async fn pick_session(options: &Options, environment: &Environment) -> anyhow::Result<Option<String>> {
    ensure!(
        stdin().is_terminal() && stdout().is_terminal(),
        "--resume needs a terminal. Use --continue or --session ID."
    );
    let settings = environment.settings(options.trust)?;
    let picked = pi_tui::pick_session(saved_sessions(&settings, &options.session), &look(&settings)).await?;
    Ok(picked.map(|path| path.to_string_lossy().into_owned()))
}

/// The user's theme and keys, for a picker that comes without a conversation.
pub fn look(settings: &pi_config::Settings) -> pi_tui::Look {
    let ignored = &mut Vec::new();
    let files = pi_install::resolve(settings, &pi_bundle::BUNDLE, &Default::default()).themes;
    let appearance = pi_protocol::theme::Appearance::Dark;
    pi_tui::Look {
        theme: pi_config::Themes::load(&files, ignored).select(
            settings.theme.as_deref(),
            appearance,
            ignored,
        ),
        keybindings: pi_config::keybindings::load(settings.folders(), ignored).into_iter().collect(),
        settings: settings.json().clone(),
    }
}
