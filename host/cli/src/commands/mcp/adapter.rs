//! Runs one command of the bundled MCP package, installed or not, with no model.

use std::{
    future::pending,
    io::{IsTerminal, Write, stdin, stdout},
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Context;
use pi_bundle::BUNDLE;
use pi_harness::{Conversation, Options, PermissionOptions, SessionChoice, prelude::*};
use pi_protocol::{
    Diagnostic, Severity, text,
    ui::{Answer, Dialog, Mode, Ui, UiUpdate},
};

use crate::{Environment, commands::permissions, environment::report};

pub const SOURCE: &str = "builtin:mcp-adapter";

/// Prints notices, and takes the address that a user pastes.
struct Console;

#[async_trait::async_trait]
impl Ui for Console {
    fn update(&self, _: &str, update: UiUpdate) {
        // The package's warnings repeat what its answer says.
        let UiUpdate::Notify { message, severity: Severity::Info } = update else { return };
        let _ = writeln!(stdout(), "{}", text::plain(&message));
        let page = message.strip_prefix("To sign in").and_then(|rest| rest.lines().last());
        if let Some(page) = page.filter(|_| stdin().is_terminal()) {
            pi_providers::open_in_browser(page);
        }
    }

    async fn ask(&self, dialog: Dialog) -> Option<Answer> {
        report(&Diagnostic::info(format!("{}:", dialog.title)));
        // A read in the runtime's own pool would keep pi from exiting once the browser has answered.
        let (sender, line) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| sender.send(stdin().lines().next()));
        match line.await {
            Ok(Some(Ok(line))) => Some(Answer::Text(line)),
            _ => pending().await,
        }
    }
}

/// The package gets what it requires and `extra`, as if installed. A project's servers still need consent.
pub async fn run(command: &str, extra: &[&str], env: &Environment) -> anyhow::Result<ExitCode> {
    let (settings, resources) = (env.settings(None)?, permissions::only(SOURCE));
    let found = pi_install::resolve(&settings, &BUNDLE, &resources).extensions;
    let package = found.first().context("This pi was built without the MCP package.")?;
    let requests = permissions::inspect(env, &settings, package).await?.requests;
    let required = requests.iter().filter(|it| !it.optional).map(|it| it.permission.to_string());
    let allow = required.chain(extra.iter().map(ToString::to_string)).collect();
    let mut options = Options {
        bundle: &BUNDLE,
        mode: Mode::Rpc,
        // Only the command may connect to a server.
        offline: true,
        resources,
        permissions: PermissionOptions { grant: false, allow },
        ..Options::new(env.folders.clone())
    };
    options.session.choice = SessionChoice::InMemory;
    let conversation = Conversation::open(options).await?;
    let failed = Arc::new(AtomicBool::new(false));
    let failure = failed.clone();
    conversation.subscribe(Arc::new(move |event| {
        if let Event::ExtensionError { error, .. } = event {
            failure.store(true, Ordering::Relaxed);
            report(&Diagnostic::error(error));
        }
    }));
    conversation.start(Arc::new(Console)).await?;
    let finished = tokio::select! {
        finished = conversation.extension_host().run_command(command) => finished,
        _ = tokio::signal::ctrl_c() => false,
    };
    conversation.shutdown().await;
    Ok(if finished && !failed.load(Ordering::Relaxed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
