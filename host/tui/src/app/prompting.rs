//! Sending what the user wrote, and stopping what it started.

use pi_protocol::client::{BashRequest, CommandSource, Prompt, Queue};
use pi_protocol::{BashResult, Queued};

use super::App;
use crate::editor::Draft;
use crate::transcript::{Content, ShellRun};

impl App {
    /// Starts the extensions, and then sends the command line's prompts.
    pub(super) fn start(&mut self) {
        let bridge = self.bridge.clone();
        self.in_turn(
            |client| async move { client.start(bridge).await },
            |app, result| {
                app.refresh_all();
                app.recount();
                // Items that extensions draw were laid out before there were any.
                app.transcript.invalidate();
                let had_command = app.end_start();
                match result {
                    Err(error) => app.exit = Some(Err(std::io::Error::other(error))),
                    Ok(()) if app.footer.state.model.is_some() => app.send_initial_prompts(),
                    Ok(()) if had_command => {}
                    Ok(()) => app.first_run(),
                }
            },
        );
    }

    pub(super) fn send_initial_prompts(&mut self) {
        if self.options.prompts.is_empty() {
            return;
        }
        let prompt = Prompt {
            images: std::mem::take(&mut self.options.images),
            when_busy: Some(Queue::FollowUp),
            ..self.options.prompts.remove(0).into()
        };
        self.spawn(
            |client| async move {
                client.prompt(prompt).await?;
                client.idle().await;
                Ok(())
            },
            |app, result| app.on_success(result, |app, ()| app.send_initial_prompts()),
        );
    }

    pub(super) fn submit_editor(&mut self, queue: Queue) {
        if self.changed_unseen() {
            self.flash("An extension has just changed the text, so it was not sent");
        } else if !self.editor.text().trim().is_empty() {
            let draft = self.editor.take();
            self.tell_editor_view();
            self.submit(draft, queue);
        }
    }

    pub(super) fn submit(&mut self, draft: Draft, queue: Queue) {
        let mut trimmed = draft.clone();
        trimmed.text = draft.text.trim().into();
        let text = trimmed.expanded();
        if text.is_empty() {
            return;
        }
        self.editor.remember(trimmed);
        self.viewport.follow();
        self.update_mirror();
        self.authorise(&text.clone(), move |app| app.send(text, draft, queue));
    }

    fn send(&mut self, text: String, draft: Draft, queue: Queue) {
        let typed = draft.text.trim_start();
        // What starts a pasted text is no command.
        if let Some(command) = text.strip_prefix('!').filter(|_| typed.starts_with('!')) {
            return self.run_shell(command, draft);
        }
        let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        let name = name.strip_prefix('/').filter(|_| typed.starts_with('/'));
        if let Some(command) = name.and_then(super::commands::find) {
            let argument = argument.trim().to_owned();
            let run = move |app: &mut App| (command.run)(app, &argument);
            return if command.needs_extensions() { self.once_started(run) } else { run(self) };
        }
        let name = name.map(String::from);
        let prompt = Prompt { images: draft.images(), when_busy: Some(queue), ..text.into() };
        if !prompt.images.is_empty() && self.work.is_busy() {
            self.sent_with_images.push(draft.clone());
        }
        self.in_turn(
            |client| async move {
                let commands = if name.is_some() { client.commands() } else { Vec::new() };
                let is_extensions = commands.iter().any(|command| {
                    Some(&command.name) == name.as_ref() && command.source == CommandSource::Extension
                });
                let mut sent = tokio::spawn(async move { client.prompt(prompt).await });
                // An extension's command may run for minutes, and must not hold up what is typed after it.
                if is_extensions { Err(sent) } else { Ok((&mut sent).await) }
            },
            |app, outcome| {
                let finish = |app: &mut App, result| {
                    if let Ok(Err(error)) = result {
                        app.complain(error);
                        app.editor.restore(draft);
                        app.tell_editor_view();
                    }
                };
                match outcome {
                    Ok(result) => finish(app, result),
                    Err(sent) => _ = app.spawn(|_| sent, finish),
                }
            },
        );
    }

    fn run_shell(&mut self, line: &str, draft: Draft) {
        let (is_private, command) =
            (line.starts_with('!'), line.strip_prefix('!').unwrap_or(line).trim().to_owned());
        if command.is_empty() || self.work.shell.is_some() {
            self.flash(if command.is_empty() {
                "Type a command after the !"
            } else {
                "A command is still running"
            });
            return self.editor.restore(draft);
        }
        let run = ShellRun { command: command.clone(), is_private, output: String::new(), result: None };
        let ticket = self.transcript.push(Content::Shell(Box::new(run)));
        self.work.shell = Some(ticket);
        let request = BashRequest { command, exclude_from_context: Some(is_private), id: None };
        self.spawn(
            |client| async move { client.bash(request).await },
            move |app, result| {
                app.work.shell = None;
                app.refresh_state();
                if let Some(Content::Shell(run)) = app.transcript.edit(ticket) {
                    let failed = |error: pi_protocol::client::Error| BashResult {
                        output: error.0,
                        cancelled: true,
                        ..BashResult::default()
                    };
                    run.result = Some(result.unwrap_or_else(failed));
                }
            },
        );
    }

    /// Stops the most recent thing that is going on, and says whether there was one.
    pub(super) fn interrupt(&mut self) -> bool {
        if let Some(abort) = self.work.job.take_if(|job| job.abort.is_some()).and_then(|job| job.abort) {
            abort.abort();
            self.inform("Cancelled.");
        } else if self.work.shell.is_some() {
            self.client.abort_bash();
        } else if self.work.is_busy() || self.client.state().is_streaming {
            self.options.prompts.clear();
            self.take_queue_back();
            self.spawn(|client| async move { client.abort().await }, |_, ()| {});
        } else {
            return false;
        }
        true
    }

    pub(super) fn take_queue_back(&mut self) {
        let Queued { steering, follow_up } = self.client.clear_queue();
        let mut with_images = std::mem::take(&mut self.sent_with_images);
        let mut draft_of = |text: String| {
            let sent = with_images.iter().position(|draft| draft.expanded().trim() == text);
            sent.map_or_else(|| text.into(), |index| with_images.remove(index))
        };
        let drafts: Vec<Draft> = steering.into_iter().chain(follow_up).map(&mut draft_of).collect();
        if !drafts.is_empty() {
            self.editor.prepend(drafts);
            self.tell_editor_view();
        }
    }
}
