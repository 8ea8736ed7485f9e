//! `pi doctor`: opens a conversation as any run would, and reports what it finds. It asks no model.

use std::{
    io::{Write, stdout},
    process::ExitCode,
    sync::Arc,
};

use parking_lot::Mutex;
use pi_harness::{Conversation, Options, SessionChoice, prelude::*};
use pi_protocol::{Diagnostic, Severity, VERSION, text};

use crate::Environment;

pub async fn run(environment: &Environment) -> anyhow::Result<ExitCode> {
    let mut findings = vec![Diagnostic::info(format!(
        "pi {VERSION}, with its files in {}",
        environment.folders.agent.display()
    ))];
    findings.extend(examine(environment).await.unwrap_or_else(|error| vec![Diagnostic::error(error)]));
    findings.extend([("bash", "the bash tool"), ("git", "installing from git")].map(|(program, job)| {
        match which::which(program) {
            Ok(path) => Diagnostic::info(format!("{program} is {}", path.display())),
            Err(_) => Diagnostic::warning(format!("{program} is not on PATH. Install it for {job}.")),
        }
    }));
    findings.push(if pi_sandbox::can_confine() {
        Diagnostic::info("Landlock confines the programs that extensions run")
    } else {
        Diagnostic::warning("This system has no Landlock, so an exec: permission gives full access.")
    });

    for Diagnostic { severity, message } in &findings {
        let label = match severity {
            Severity::Info => "ok",
            Severity::Warning => "warning",
            Severity::Error => "error",
        };
        writeln!(stdout(), "{label:8}{}", text::plain(message).replace('\n', "\n        "))?;
    }
    Ok(u8::from(findings.iter().any(|finding| finding.severity == Severity::Error)).into())
}

async fn examine(environment: &Environment) -> Result<Vec<Diagnostic>> {
    let mut options =
        Options { bundle: &pi_bundle::BUNDLE, offline: true, ..Options::new(environment.folders.clone()) };
    options.session.choice = SessionChoice::InMemory;
    let conversation = Conversation::open(options).await?;
    let notices = Arc::new(Mutex::new(Vec::new()));
    let heard = notices.clone();
    conversation.subscribe(Arc::new(move |event| {
        if let Event::Notice(notice) = event {
            heard.lock().push(notice.clone());
        }
    }));
    let started = conversation.start_without_ui().await;

    let mut findings = std::mem::take(&mut *notices.lock());
    findings.extend(started.err().map(Diagnostic::error));
    let ready = conversation.accounts().into_iter().filter(|account| account.ready);
    findings.extend(ready.map(|account| Diagnostic::info(format!("{} has credentials", account.provider))));
    findings.push(match conversation.require_model() {
        Ok(model) => Diagnostic::info(format!("The model is {}", model.key())),
        Err(error) => Diagnostic::error(error),
    });
    for extension in conversation.extensions() {
        findings.push(Diagnostic::info(format!(
            "Extension {} ({}): {}",
            extension.name, extension.source, extension.state
        )));
    }
    conversation.shutdown().await;
    Ok(findings)
}
