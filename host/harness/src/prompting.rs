//! From a prompt to a run: what may start when, and what waits.

use std::sync::Arc;

use async_trait::async_trait;
use pi_config::{skills, templates};
use pi_protocol::{
    BashResult, CancellationToken, Content, CustomMessage, Event, Message, Queued, State,
    client::{BashRequest, Disposition, Error, InputSource, Listener, Prompt, Prompting, Queue, Result},
    extension::{DeliverAs, Delivery},
};

use crate::{Conversation, turns};

/// What the conversation is busy with. Every decision to start or queue is made under its lock.
#[derive(Default)]
pub(crate) struct Activity {
    pub phase: Phase,
    pub run: Option<CancellationToken>,
    /// A compaction or branch summary.
    pub summary: Option<CancellationToken>,
    /// Whether `summary` is held by a reload, which no client can see and so none can wait for.
    pub is_reloading: bool,
    /// Runs that have ended and are still telling everyone so.
    pub settling: u32,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Opening,
    Started,
    Ended,
}

impl Activity {
    fn is_busy(&self) -> bool {
        self.run.is_some() || self.summary.is_some()
    }
}

/// Marks the conversation as writing a summary, until dropped.
pub(crate) struct Summarising<'a> {
    conversation: &'a Conversation,
    pub cancel: CancellationToken,
}

impl Drop for Summarising<'_> {
    fn drop(&mut self) {
        self.conversation
            .activity
            .send_modify(|activity| (activity.summary, activity.is_reloading) = (None, false));
        if !self.conversation.queues.is_empty() && !self.cancel.is_cancelled() {
            self.conversation.start_or_queue(None, None);
        }
    }
}

impl Conversation {
    /// Waits until the agent is idle and no extension has work that it should be kept open for.
    pub async fn finish_work(&self) {
        loop {
            self.wait_until(|activity| !activity.is_busy() && activity.settling == 0).await;
            let had_work = match self.own_extensions() {
                Some(extensions) => extensions.work_done().await,
                None => false,
            };
            if !had_work && !self.activity.borrow().is_busy() {
                return;
            }
        }
    }

    pub(crate) async fn wait_until(&self, condition: impl FnMut(&Activity) -> bool) {
        let _ = self.activity.subscribe().wait_for(condition).await;
    }

    /// The guards are all in place only between a good start and the end.
    pub(crate) async fn until_started(&self) -> Result<()> {
        self.wait_until(|activity| activity.phase != Phase::Opening).await;
        let is_started = self.activity.borrow().phase == Phase::Started;
        is_started.then_some(()).ok_or(Error::new("The conversation has ended, or did not start."))
    }

    /// Claims the conversation for a summary, which `cancel` stops.
    pub(crate) fn begin_summary(&self, cancel: CancellationToken) -> Result<Summarising<'_>> {
        let claimed = self.activity.send_if_modified(|activity| {
            let is_free = activity.summary.is_none();
            activity.summary.get_or_insert(cancel.clone());
            is_free
        });
        claimed
            .then(|| Summarising { conversation: self, cancel })
            .ok_or(Error::new("A summary is being written. Wait for it to end."))
    }

    /// Starts a run if the conversation is idle, and else queues `message`. `None` if it can do neither.
    fn start_or_queue(&self, message: Option<Arc<Message>>, when_busy: Option<Queue>) -> Option<Disposition> {
        let mut outcome = None;
        self.activity.send_modify(|activity| {
            if activity.phase == Phase::Ended {
                return;
            }
            if !activity.is_busy() {
                let cancel = activity.run.insert(CancellationToken::new()).clone();
                tokio::spawn(turns::run(self.me(), message, cancel));
                outcome = Some(Disposition::Started);
            } else if let Some((queue, message)) = when_busy.zip(message) {
                self.queues.push(queue, message);
                outcome = Some(Disposition::Queued);
            }
        });
        outcome
    }

    /// Delivers an extension's message.
    pub(crate) fn deliver_custom(&self, message: CustomMessage, delivery: Delivery) {
        let message = Arc::new(Message::Custom(message));
        let queue = match delivery.deliver_as {
            Some(DeliverAs::NextTurn) => return self.with_next_prompt.lock().push(message),
            Some(DeliverAs::FollowUp) => Queue::FollowUp,
            Some(DeliverAs::Steer) | None => Queue::Steer,
        };
        if delivery.trigger_turn.unwrap_or_else(|| self.activity.borrow().run.is_some()) {
            self.start_or_queue(Some(message), Some(queue));
        } else {
            self.add_between_turns(message);
        }
    }

    /// Adds a message to the history now, or after the turn that is running.
    pub(crate) fn add_between_turns(&self, message: Arc<Message>) {
        self.after_turn.lock().push(message);
        if self.activity.borrow().run.is_none() {
            self.add_held_messages();
        }
    }

    pub(crate) fn add_held_messages(&self) {
        let held = std::mem::take(&mut *self.after_turn.lock());
        held.into_iter().for_each(|message| self.append_message(message));
    }

    /// Passes a prompt through the input hooks and expands it. `None` if an extension dealt with it.
    async fn compose(&self, mut prompt: Prompt) -> Result<Option<Arc<Message>>> {
        if let Some((extensions, child)) = self.run_hooks() {
            let is_busy = self.activity.borrow().is_busy();
            let Some(changed) = extensions.input(child.as_ref(), prompt, is_busy).await else {
                return Ok(None);
            };
            prompt = changed;
        }
        // The terminal and the command line prepare an image as they read it.
        if prompt.source != InputSource::Interactive {
            prompt.images =
                prompt.images.iter().map(|image| self.prepare_encoded(image)).collect::<Result<_>>()?;
        }
        if !prompt.verbatim && prompt.text.starts_with('/') {
            let resources = self.loaded();
            let expanded = skills::expand(&prompt.text, &resources.skills)
                .or_else(|| templates::expand(&prompt.text, &resources.templates));
            prompt.text = expanded.transpose().map_err(Error::new)?.unwrap_or(prompt.text);
        }
        Ok(Some(Arc::new(Message::user(Content::with_images(prompt.text, prompt.images)))))
    }

    fn tell_queue(&self) {
        self.tell(&Event::QueueUpdate(self.queues.texts()));
    }
}

#[async_trait]
impl Prompting for Conversation {
    fn subscribe(&self, listener: Listener) {
        Arc::make_mut(&mut self.listeners.write()).push(listener);
    }

    fn state(&self) -> State {
        let (settings, queued) = (self.config(), self.queues.texts());
        let (is_streaming, is_compacting) = {
            let activity = self.activity.borrow();
            (activity.run.is_some(), activity.summary.is_some())
        };
        let (model, thinking_level) = (self.model(), self.selection.lock().thinking);
        self.with_log(|log| State {
            model,
            thinking_level,
            is_streaming,
            is_compacting,
            steering_mode: settings.steering_mode,
            follow_up_mode: settings.follow_up_mode,
            session_file: log.session().path().map(Into::into),
            session_id: log.session().header().id.clone(),
            session_name: log.session().name().map(Into::into),
            auto_compaction_enabled: settings.compaction.enabled,
            message_count: log.context().entries.iter().map(|entry| entry.messages.len()).sum(),
            pending_message_count: queued.steering.len() + queued.follow_up.len(),
        })
    }

    async fn prompt(&self, prompt: Prompt) -> Result<Disposition> {
        let (when_busy, from_user) = (prompt.when_busy, prompt.source != InputSource::Extension);
        // An extension may prompt from its start handler, which the start itself is waiting for.
        if from_user {
            self.wait_until(|activity| !activity.is_reloading).await;
            self.until_started().await?;
        }
        if let Some(extensions) = self.own_extensions()
            && !prompt.verbatim
            && extensions.run_command(&prompt.text).await
        {
            return Ok(Disposition::Handled);
        }
        let Some(message) = self.compose(prompt).await? else { return Ok(Disposition::Handled) };
        self.require_model()?;
        if from_user && self.parent.is_none() && !self.activity.borrow().is_busy() {
            self.shared.spending.begin_run();
        }
        // An extension that saw no run can't know of a compaction or reload, so its prompt waits for that.
        let waits = !from_user && self.activity.borrow().run.is_none();
        let when_busy = when_busy.or(waits.then_some(Queue::FollowUp));
        let disposition = self.start_or_queue(Some(message), when_busy).ok_or(Error::new(
            "The agent is busy. Wait for it, or queue the message with streamingBehavior \"steer\" or \"followUp\".",
        ))?;
        if disposition == Disposition::Queued {
            self.tell_queue();
        }
        Ok(disposition)
    }

    async fn enqueue(&self, prompt: Prompt, queue: Queue) -> Result<Disposition> {
        let name = prompt.text.strip_prefix('/').and_then(|command| command.split_whitespace().next());
        if let Some(name) =
            name.filter(|&name| self.shared.extensions.commands().iter().any(|it| it.name == name))
        {
            return Err(Error(format!(
                "/{name} is an extension command, which can't be queued. Send it as a prompt."
            )));
        }
        let Some(message) = self.compose(Prompt { when_busy: Some(queue), ..prompt }).await? else {
            return Ok(Disposition::Handled);
        };
        self.queues.push(queue, message);
        self.tell_queue();
        Ok(Disposition::Queued)
    }

    fn clear_queue(&self) -> Queued {
        let texts = self.queues.take_back();
        self.tell_queue();
        texts
    }

    async fn abort(&self) {
        // A run that starts while this waits is not the one that was meant.
        let stop = |token: &Option<CancellationToken>| token.iter().for_each(CancellationToken::cancel);
        stop(&self.activity.borrow().run);
        stop(&self.activity.borrow().summary);
        self.wait_until(|activity| !activity.run.iter().chain(&activity.summary).any(|it| it.is_cancelled()))
            .await;
    }

    fn abort_retry(&self) {
        self.stop_retry.lock().cancel();
    }

    async fn idle(&self) {
        self.wait_until(|activity| !activity.is_busy()).await;
    }

    async fn bash(&self, request: BashRequest) -> Result<BashResult> {
        self.run_user_command(request).await
    }

    fn abort_bash(&self) {
        std::mem::take(&mut *self.stop_bash.lock()).cancel();
    }
}
