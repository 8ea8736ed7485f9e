//! Print and JSON modes: run the prompts, then exit.

use std::{
    io::{IsTerminal, Write, stdout},
    process::ExitCode,
    sync::Arc,
};

use anyhow::bail;
use parking_lot::Mutex;
use pi_harness::{Conversation, prelude::*};
use pi_protocol::{
    Diagnostic, Message, Severity, StopReason, text,
    ui::{Mode, Ui, UiUpdate},
};

use super::{output::JsonLines, signals};
use crate::{environment::report, inputs::Inputs};

pub async fn run(conversation: Arc<Conversation>, mode: Mode, inputs: Inputs) -> anyhow::Result<ExitCode> {
    let signal = signals::watch()?;
    let output = JsonLines::start();
    let console = Arc::new(Console::default());
    if mode == Mode::Json {
        output.send(&conversation.header());
        let output = output.clone();
        conversation.subscribe(Arc::new(move |event| output.event(event)));
    } else {
        let console = console.clone();
        conversation.subscribe(Arc::new(move |event| console.event(event)));
    }

    let status = tokio::select! {
        done = converse(&conversation, &console, inputs) => done.map(|()| ExitCode::SUCCESS),
        status = signal => Ok(status.into()),
        () = output.closed.cancelled() => Ok(ExitCode::SUCCESS),
    };
    conversation.shutdown().await;
    output.flush();
    let status = status?;
    conversation.save()?;
    Ok(if output.has_failed() { ExitCode::FAILURE } else { status })
}

async fn converse(conversation: &Conversation, console: &Arc<Console>, inputs: Inputs) -> anyhow::Result<()> {
    conversation.start(console.clone()).await?;
    let prompts = inputs.prompts(conversation);
    if prompts.is_empty() && conversation.mode() == Mode::Print {
        conversation.require_model()?;
        bail!("There is no prompt. Try pi -p \"your question\", or run pi in a terminal.");
    }
    for prompt in prompts {
        *console.in_command.lock() = conversation.mode() == Mode::Print && prompt.text.starts_with('/');
        let accepted = conversation.prompt(prompt).await;
        *console.in_command.lock() = false;
        accepted?;
        conversation.finish_work().await;
        if let Some(failed) =
            console.last_reply().as_deref().and_then(Message::as_assistant).filter(|it| it.is_unfinished())
        {
            bail!("{}", failed.error_message.as_deref().unwrap_or("The request failed."));
        }
    }
    let last_reply = console.last_reply();
    if let Some(reply) = last_reply.as_deref().and_then(Message::as_assistant) {
        print_text(&reply.text())?;
        if reply.stop_reason == StopReason::Length {
            bail!("The reply is cut short: the model reached its output limit.");
        }
    }
    if *console.command_failed.lock() {
        bail!("The command failed.");
    }
    Ok(())
}

fn print_text(text: &str) -> std::io::Result<()> {
    let mut stdout = stdout().lock();
    match text {
        "" => Ok(()),
        _ if stdout.is_terminal() => writeln!(stdout, "{}", text::plain(text)),
        _ => writeln!(stdout, "{text}"),
    }
}

/// Sends notices to stderr and remembers the answer.
#[derive(Default)]
struct Console {
    last_reply: Mutex<Option<Arc<Message>>>,
    /// While a `/command` runs, what it tells the user is the answer and belongs on stdout.
    in_command: Mutex<bool>,
    command_failed: Mutex<bool>,
}

impl Console {
    fn last_reply(&self) -> Option<Arc<Message>> {
        self.last_reply.lock().clone()
    }

    fn event(&self, event: &Event) {
        match event {
            Event::MessageEnd { message } => match &**message {
                Message::Assistant(_) => *self.last_reply.lock() = Some(message.clone()),
                Message::Custom(custom) if custom.display && *self.in_command.lock() => {
                    let _ = print_text(&text::plain(&custom.content.text()));
                }
                _ => {}
            },
            Event::Notice(notice) => report(notice),
            Event::CompactionEnd { error_message: Some(error), .. } => report(&Diagnostic::warning(error)),
            Event::ExtensionError { extension_path, event, error } => {
                *self.command_failed.lock() |= *self.in_command.lock() && event.starts_with("command");
                report(&Diagnostic::warning(format!("{extension_path} ({event}): {error}")));
            }
            _ => {}
        }
    }
}

impl Ui for Console {
    fn update(&self, extension: &str, update: UiUpdate) {
        match update {
            UiUpdate::Notify { message, severity: Severity::Info } if *self.in_command.lock() => {
                let _ = print_text(&text::plain(&message));
            }
            UiUpdate::Notify { message, severity } => {
                report(&Diagnostic { severity, message: format!("[{extension}] {message}") });
            }
            _ => {}
        }
    }
}
