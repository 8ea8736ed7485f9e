//! Moving between and within sessions, and getting them out.

use std::path::PathBuf;
use std::sync::Arc;

use pi_protocol::client::{Client, Error, ForkPosition, Moved, Result, TreeOptions};
use pi_protocol::ui::{Answer, DialogKind};
use pi_protocol::{Message, SessionStats};

use crate::app::App;
use crate::app::hosting::After;
use crate::app::work::Job;
use crate::editor::Draft;
use crate::panels::{DialogPanel, Picker, Row, SessionPicker, TreeChoice, TreePicker};
use crate::text::format;
use crate::transcript::{Content, Report};

const SUMMARISING: &str = "Summarising the branch";

/// What to do with the branch that `/tree` leaves.
#[derive(Clone, Copy)]
enum Leaving {
    Plainly,
    WithSummary,
    WithFocus,
}

impl App {
    /// Moves to another session, or within this one to the entry `target`. What was queued for the place that
    /// is left, and the prompt that the move stops before, come back to the editor.
    fn go<F: Future<Output = Result<Moved>> + Send + 'static>(
        &mut self,
        news: &'static str,
        target: Option<String>,
        work: impl FnOnce(Arc<dyn Client>) -> F + Send + 'static,
    ) {
        self.take_queue_back();
        self.in_turn(
            |client| async move {
                let entry = target.and_then(|id| client.entries().into_iter().find(|entry| entry.id == id));
                let prompt = entry.and_then(|entry| Draft::of_prompt(entry.message()?));
                work(client).await.map(|moved| (moved, prompt))
            },
            move |app, outcome| {
                app.work.job.take_if(|job| job.label == SUMMARISING);
                app.on_success(outcome, |app, (moved, prompt)| {
                    app.inform(if moved.cancelled { "Cancelled. The session is unchanged." } else { news });
                    if let Some(text) = moved.text {
                        app.editor.prepend([prompt.unwrap_or(text.into())]);
                        app.tell_editor_view();
                    }
                });
            },
        );
    }

    pub(in crate::app) fn new_session(&mut self, _: &str) {
        self.go("Started a new session.", None, |client| async move { client.new_session(None).await });
    }

    pub(in crate::app) fn resume(&mut self, _: &str) {
        self.open(
            SessionPicker::new(self.client.session_list(), self.client.state().session_file),
            |app, _, chosen| {
                if let Some(path) = chosen {
                    app.go("Resumed the session.", None, |client| async move {
                        client.switch_session(&path).await
                    });
                }
                After::Close
            },
        );
    }

    pub(super) fn name_session(&mut self, name: &str) {
        if name.is_empty() {
            let dialog = DialogPanel::line(
                "Name this session",
                self.footer.state.session_name.as_deref().unwrap_or_default(),
                false,
            );
            return self.ask(dialog, |app, answer| match answer {
                Answer::Text(name) if !name.trim().is_empty() => app.name_session(name.trim()),
                _ => {}
            });
        }
        let name = name.to_owned();
        self.request(
            |client| async move { client.set_session_name(&name).await },
            |app, ()| app.flash("Named the session"),
        );
    }

    pub(super) fn describe_session(&mut self, _: &str) {
        self.spawn_blocking(
            |client| client.stats(),
            |app, stats| {
                let report = session_report(&stats, app.footer.state.session_name.as_deref());
                app.transcript.push(Content::Report(report));
            },
        );
    }

    pub(in crate::app) fn fork(&mut self, _: &str) {
        self.spawn_blocking(
            |client| client.branch(),
            |app, entries| {
                let prompt = |entry: &Arc<pi_protocol::Entry>| match &**entry.message()? {
                    Message::User(user) => {
                        Some((entry.id.clone(), Row::new(format::excerpt(&user.content.text()), "")))
                    }
                    _ => None,
                };
                let (ids, rows): (Vec<_>, Vec<_>) = entries.iter().filter_map(prompt).unzip();
                let mut picker =
                    Picker::new("Fork before which prompt?", rows).starting_at(ids.len().checked_sub(1));
                (picker.keeps_order, picker.when_empty) = (true, "There is no prompt to fork at yet.".into());
                app.pick(picker, move |app, row| {
                    let id = ids[row].clone();
                    app.go("Forked into a new session.", Some(id.clone()), |client| async move {
                        client.fork(&id, ForkPosition::Before).await
                    });
                });
            },
        );
    }

    pub(super) fn clone_session(&mut self, _: &str) {
        self.go("This is now a copy of the session.", None, |client| async move {
            // A reply that is under way belongs in the copy too.
            client.abort().await;
            let leaf = client.leaf_id().ok_or_else(|| Error::new("There is nothing to clone yet."))?;
            client.fork(&leaf, ForkPosition::At).await
        });
    }

    pub(in crate::app) fn open_tree(&mut self, _: &str) {
        self.spawn_blocking(
            |client| (client.entries(), client.leaf_id()),
            |app, (entries, leaf)| {
                let tree = TreePicker::new(
                    &entries,
                    leaf.as_deref(),
                    app.context.settings.tree_filter,
                    app.context.cwd.clone(),
                );
                app.open(tree, move |app, _, choice| {
                    let after = if matches!(choice, TreeChoice::Label(..) | TreeChoice::Copy(_)) {
                        After::Stay
                    } else {
                        After::Close
                    };
                    match choice {
                        TreeChoice::Label(id, label) => {
                            app.on_success(app.client.set_label(&id, label), |_, ()| {})
                        }
                        TreeChoice::Copy(text) => app.copy(text),
                        TreeChoice::GoTo(id) if Some(&id) == leaf.as_ref() => {
                            app.flash("You are already there")
                        }
                        TreeChoice::GoTo(id) => app.leave_branch(id),
                        TreeChoice::Cancelled => {}
                    }
                    after
                });
            },
        );
    }

    fn leave_branch(&mut self, target: String) {
        if self.context.settings.skip_summary_prompt {
            return self.navigate(target, TreeOptions::default());
        }
        let options = [
            ("No summary", Leaving::Plainly),
            ("Summarise it", Leaving::WithSummary),
            ("Summarise it, with a focus", Leaving::WithFocus),
        ];
        let options = options.map(|(text, leaving)| (text.into(), leaving)).into();
        self.choose("Take along a summary of the branch you leave?", options, move |app, leaving| {
            let target = target.clone();
            let summary = |custom_instructions| TreeOptions {
                summarize: true,
                custom_instructions,
                ..TreeOptions::default()
            };
            match leaving {
                Leaving::Plainly => app.navigate(target, TreeOptions::default()),
                Leaving::WithSummary => app.navigate(target, summary(None)),
                Leaving::WithFocus => app.ask(
                    DialogPanel::line("What should the summary focus on?", "", false),
                    move |app, answer| {
                        if let Answer::Text(focus) = answer {
                            app.navigate(target.clone(), summary(Some(focus)));
                        }
                    },
                ),
            }
        });
    }

    fn navigate(&mut self, target: String, options: TreeOptions) {
        self.work.job = options.summarize.then_some(Job { label: SUMMARISING, abort: None });
        self.go("Moved to that point.", Some(target.clone()), |client| async move {
            client.abort().await;
            client.navigate_tree(&target, options).await
        });
    }

    pub(super) fn compact(&mut self, instructions: &str) {
        let instructions = Some(instructions.to_owned()).filter(|text| !text.is_empty());
        let before = self.work.compactions;
        self.spawn(
            |client| async move { client.compact(instructions).await },
            move |app, result| {
                // A compaction that got as far as starting has reported its own end.
                result.err().filter(|_| app.work.compactions == before).inspect(|error| app.complain(error));
            },
        );
    }

    fn typed_path(&self, argument: &str) -> Option<PathBuf> {
        let path = Some(argument.trim_matches(['"', '\''])).filter(|path| !path.is_empty())?;
        Some(pi_files::resolve(path, &self.context.cwd, &std::env::home_dir().unwrap_or_default()))
    }

    pub(super) fn import(&mut self, argument: &str) {
        match self.typed_path(argument) {
            Some(path) => {
                self.go(
                    "Imported the session.",
                    None,
                    |client| async move { client.import_session(&path).await },
                )
            }
            None => self.complain("Name the file to import: /import session.jsonl"),
        }
    }

    pub(super) fn export(&mut self, argument: &str) {
        let path = self.typed_path(argument);
        self.request(
            |client| async move { client.export(path).await },
            |app, path| app.inform(format!("Exported to {}", format::short_path(&path, &app.context.cwd))),
        );
    }

    pub(super) fn share(&mut self, _: &str) {
        let message = "Anyone with the link can read all of it: prompts, file contents and command output, with any secrets in them.";
        let dialog = DialogPanel::own(
            "Upload this session as a secret gist?",
            DialogKind::Confirm { message: message.into() },
        );
        self.ask(dialog, |app, answer| {
            if answer == Answer::Confirmed(true) {
                app.run_job(
                    "Uploading",
                    |client| async move { client.share().await },
                    |app, address| _ = app.transcript.push(Content::Link(address)),
                );
            }
        });
    }

    pub(in crate::app) fn copy_last_reply(&mut self, _: &str) {
        match self.client.last_assistant_text() {
            Some(text) => self.copy(text),
            None => self.flash("There is no reply to copy yet"),
        }
    }
}

fn session_report(stats: &SessionStats, name: Option<&str>) -> Report {
    let SessionStats { user_messages, assistant_messages, tool_calls, tokens, .. } = stats;
    let file = stats.session_file.as_deref().map_or("not saved".into(), format::home_path);
    let replies = if *assistant_messages == 1 { "reply" } else { "replies" };
    let calls = format::count(*tool_calls as usize, "tool call");
    let fields = [
        ("Name", name.unwrap_or("none").to_owned()),
        ("Id", stats.session_id.clone()),
        ("File", file),
        ("Messages", format!("{user_messages} yours, {assistant_messages} {replies}, {calls}")),
        (
            "Tokens",
            format!(
                "{} in, {} out, {} cache reads, {} cache writes",
                tokens.input, tokens.output, tokens.cache_read, tokens.cache_write
            ),
        ),
        ("Cost", format!("${:.4}", stats.cost)),
    ];
    Report::Fields(vec![("Session".into(), fields.map(|(name, value)| (name.into(), value)).into())])
}
