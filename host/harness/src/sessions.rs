//! Reading the session, and swapping it for another.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, atomic::Ordering},
};

use async_trait::async_trait;
use pi_protocol::{
    CancellationToken, CompactionResult, ContextUsage, Diagnostic, Entry, Event, Message, Queued,
    SessionHeader, SessionStats,
    client::{Error, ForkPosition, Moved, Prompting, Result, SessionList, Sessions, TreeOptions},
    extension::Hook,
};
use pi_session::{NewSession, Session, export};
use serde_json::{Value, json};

use crate::{Conversation, ModelOptions, SessionChoice, log::Log, saved_sessions, session_files};

pub(crate) const CANCELLED: Moved = Moved { text: None, cancelled: true };

impl Conversation {
    /// Where its new sessions go, unless it saves none.
    pub(crate) fn session_folder(&self) -> Option<PathBuf> {
        let (settings, options) = (self.config(), &self.options.session);
        (options.choice != SessionChoice::InMemory)
            .then(|| session_files::store(&settings, options).folder(&settings.folders().cwd))
    }

    pub(crate) async fn is_vetoed(&self, hook: Hook, event: Value) -> bool {
        self.shared.extensions.session_hook(hook, || event, &CancellationToken::new()).await.cancel
    }

    /// Ends the current session and carries on in `next`, in its working folder.
    pub(crate) async fn replace_session(&self, next: Session, reason: &str) -> Result<()> {
        self.abort_bash();
        self.abort().await;
        let previous_file = self.state().session_file;
        self.announce("session_shutdown", || json!({"reason": reason, "targetSessionFile": next.path()}))
            .await;

        let mut notices = Vec::from_iter(self.save().err().map(Diagnostic::error));
        let cwd = session_files::working_folder(&next, &self.loaded().cwd, &mut notices);
        *self.log.lock() = Log::new(next);
        notices.extend(self.drop_queue());
        self.with_next_prompt.lock().clear();
        self.failed_compactions.store(0, Ordering::Relaxed);
        if *cwd != *self.loaded().cwd {
            let moved = self.move_to(&self.config().folders().with_cwd(cwd)).await;
            notices.extend(moved.err().map(Diagnostic::error));
        } else {
            self.shared.extensions.renew_scripts().await;
        }
        if self.model().is_none() || self.with_log(|log| log.context().model.is_some()) {
            let scope = self.options.model.scope.clone();
            notices.extend(self.choose_model(&ModelOptions { scope, ..ModelOptions::default() })?);
        }
        if self.with_log(|log| log.context().model.is_none()) {
            self.record_selection();
        }
        self.tell(&Event::SessionChanged);
        self.tell(&Event::StateChanged);
        self.notify(notices);
        if let Some(extensions) = self.own_extensions() {
            extensions
                .announce_session(json!({"reason": reason, "previousSessionFile": previous_file}))
                .await;
        }
        Ok(())
    }

    /// Empties the queue of a session that ends, and returns a warning with each of the user's messages in it.
    fn drop_queue(&self) -> impl Iterator<Item = Diagnostic> + use<> {
        let was_empty = self.queues.texts() == Queued::default();
        let Queued { steering, follow_up } = self.queues.take_back();
        self.queues.clear();
        if !was_empty {
            self.tell(&Event::QueueUpdate(Queued::default()));
        }
        let unsent = steering.into_iter().chain(follow_up);
        unsent.map(|text| Diagnostic::warning(format!("The session changed before this was sent: {text}")))
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        self.config().folders().resolve(&path.to_string_lossy())
    }
}

#[async_trait]
impl Sessions for Conversation {
    fn header(&self) -> SessionHeader {
        self.log.lock().session().header().clone()
    }

    fn messages(&self) -> Vec<Arc<Message>> {
        self.with_log(|log| log.context().messages())
    }

    fn context_entries(&self) -> Vec<Arc<Entry>> {
        self.with_log(|log| log.context().entries.iter().map(|shown| shown.entry.clone()).collect())
    }

    fn branch(&self) -> Vec<Arc<Entry>> {
        self.with_log(|log| log.session().branch())
    }

    fn entries(&self) -> Vec<Arc<Entry>> {
        self.with_log(|log| log.session().entries())
    }

    fn leaf_id(&self) -> Option<String> {
        self.log.lock().session().leaf().map(Into::into)
    }

    fn stats(&self) -> SessionStats {
        // In steps, so that counting a long session doesn't hold up a prompt.
        loop {
            if let Some(stats) = self.with_log(|log| log.session().count_on()) {
                return SessionStats { context_usage: self.context_usage(), ..stats };
            }
        }
    }

    fn context_usage(&self) -> Option<ContextUsage> {
        let window = self.sized_model().map(|model| model.context_window).filter(|&window| window > 0)?;
        Some(self.with_log(|log| log.context().usage(window)))
    }

    fn last_assistant_text(&self) -> Option<String> {
        let messages = self.messages();
        let mut texts = messages.iter().rev().filter_map(|message| Some(message.as_assistant()?.text()));
        texts.find(|text| !text.trim().is_empty()).map(|text| text.trim().to_owned())
    }

    async fn set_session_name(&self, name: &str) -> Result<()> {
        if name.trim().is_empty() {
            return Err(Error::new("Session name cannot be empty"));
        }
        self.with_log(|log| log.session_mut().set_name(name));
        self.emit(Event::SessionInfoChanged { name: self.state().session_name }).await;
        Ok(())
    }

    fn set_label(&self, entry_id: &str, label: Option<String>) -> Result<()> {
        self.with_log(|log| log.session_mut().set_label(entry_id, label)).map(drop).map_err(Error::new)
    }

    async fn new_session(&self, parent: Option<String>) -> Result<Moved> {
        if self.is_vetoed(Hook::SessionBeforeSwitch, json!({"reason": "new"})).await {
            return Ok(CANCELLED);
        }
        let next = Session::create(
            &self.loaded().cwd,
            self.session_folder().as_deref(),
            NewSession { id: None, parent },
        );
        self.replace_session(next.map_err(Error::new)?, "new").await?;
        Ok(Moved::default())
    }

    async fn switch_session(&self, path: &Path) -> Result<Moved> {
        let path = self.resolve(path);
        let event = json!({"reason": "resume", "targetSessionFile": path.to_string_lossy()});
        if self.is_vetoed(Hook::SessionBeforeSwitch, event).await {
            return Ok(CANCELLED);
        }
        // The file may be the open one, which the run has yet to finish writing.
        self.abort().await;
        self.replace_session(Session::open(&path, &self.loaded().cwd).map_err(Error::new)?, "resume").await?;
        Ok(Moved::default())
    }

    async fn import_session(&self, path: &Path) -> Result<Moved> {
        let folder = self
            .session_folder()
            .ok_or(Error::new("This run saves no sessions. Start pi without --no-session."))?;
        self.switch_session(&pi_session::import(&self.resolve(path), &folder).map_err(Error::new)?).await
    }

    async fn fork(&self, entry_id: &str, position: ForkPosition) -> Result<Moved> {
        self.fork_at(entry_id, position).await
    }

    async fn navigate_tree(&self, target_id: &str, options: TreeOptions) -> Result<Moved> {
        self.move_leaf(target_id, options).await
    }

    async fn compact(&self, instructions: Option<String>) -> Result<Arc<CompactionResult>> {
        self.compact_on_request(instructions).await
    }

    async fn export(&self, path: Option<PathBuf>) -> Result<PathBuf> {
        let path =
            self.resolve(&path.unwrap_or_else(|| export::default_name(self.log.lock().session()).into()));
        self.with_log(|log| export::write(log.session(), &path)).map_err(Error::new)?;
        Ok(path)
    }

    async fn share(&self) -> Result<String> {
        let folder = tempfile::tempdir().map_err(Error::new)?;
        let page = self.export(Some(folder.path().join("session.html"))).await?;
        let mut gh = tokio::process::Command::new("gh");
        gh.args(["gist", "create", "--public=false"]).arg(page).stdin(Stdio::null()).kill_on_drop(true);
        let output = gh.output().await.map_err(|error| {
            Error(format!("Can't run gh: {error}. Install the GitHub CLI, then sign in with gh auth login."))
        })?;
        if !output.status.success() {
            return Err(Error(format!(
                "gh made no gist: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }

    fn session_list(&self) -> Arc<dyn SessionList> {
        saved_sessions(&self.config(), &self.options.session)
    }
}
