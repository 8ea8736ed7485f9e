//! A run is passes, a pass is turns, and a turn is one reply with its tool results.
//!
//! A pass ends when the model has nothing to answer or a request fails. A retry, a recovery by the host or a
//! late message starts another.

use std::sync::Arc;

use futures::{StreamExt, future::BoxFuture};
use pi_protocol::{CancellationToken, Event, Failure, Message, Reply, StreamEvent, client::Queue};

use crate::{
    Host,
    calls::{Results, run_calls},
};

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The model has nothing more to do.
    Completed,
    /// It was cancelled.
    Aborted,
    /// The last request failed.
    Failed(Failure),
}

/// Adds `prompts` to the history and works until nothing is left to do, or `cancel` fires. With no
/// prompts it starts from the queues.
pub fn run<'a>(
    host: &'a dyn Host,
    prompts: Vec<Arc<Message>>,
    cancel: &'a CancellationToken,
) -> BoxFuture<'a, Outcome> {
    Box::pin(async move { Run { host, cancel, retries: 0 }.passes(prompts).await })
}

struct Run<'a> {
    host: &'a dyn Host,
    cancel: &'a CancellationToken,
    /// Since the last good reply.
    retries: u32,
}

/// A turn's reply as it was recorded, and why it failed.
struct Answered {
    message: Arc<Message>,
    failure: Option<Failure>,
}

impl Answered {
    fn error(&self) -> Option<&str> {
        self.message.as_assistant()?.error_message.as_deref()
    }
}

impl Run<'_> {
    async fn passes(&mut self, mut prompts: Vec<Arc<Message>>) -> Outcome {
        let (host, cancel) = (self.host, self.cancel);
        let mut answering = !prompts.is_empty();
        loop {
            let mut messages = Vec::new();
            host.emit(Event::AgentStart).await;
            let last = self.turns(std::mem::take(&mut prompts), answering, &mut messages).await;
            answering = true;
            let retry = host.retry_policy().next(self.retries, last.failure, last.error());
            let retry = retry.filter(|_| !cancel.is_cancelled());
            host.emit(Event::AgentEnd { messages, will_retry: retry.is_some() }).await;

            if let Some(retry) = retry {
                self.retries = retry.attempt;
                host.emit(Event::AutoRetryStart(retry.clone())).await;
                if host.wait_to_retry(&retry, cancel).await {
                    continue;
                }
                self.end_retries(Some("Retry cancelled")).await;
            }
            self.end_retries(last.error()).await;

            if !cancel.is_cancelled() && host.before_stop(last.failure, cancel).await {
                continue;
            }
            if cancel.is_cancelled() {
                return Outcome::Aborted;
            }
            if host.queues().is_empty() {
                return last.failure.map_or(Outcome::Completed, Outcome::Failed);
            }
            answering = false;
        }
    }

    /// Runs one pass, adding what it records to `messages`, and returns its last reply. While the model is
    /// `answering` a prompt or tool results, follow-ups wait.
    async fn turns(
        &mut self,
        mut prompts: Vec<Arc<Message>>,
        mut answering: bool,
        messages: &mut Vec<Arc<Message>>,
    ) -> Answered {
        let (host, cancel) = (self.host, self.cancel);
        let mut prepared = host.prepare_turn(cancel).await;
        loop {
            host.emit(Event::TurnStart).await;
            for message in prepared.into_iter().chain(prompts.drain(..)).chain(self.due(answering)) {
                if let Some(waiting) = host.queues().mark_delivered(&message) {
                    host.emit(Event::QueueUpdate(waiting)).await;
                }
                messages.push(deliver(host, message).await);
            }

            let answered = self.ask_model().await;
            let reply = answered.message.as_assistant().filter(|reply| !reply.is_unfinished());
            let results = match reply {
                Some(reply) => {
                    self.end_retries(None).await;
                    run_calls(host, reply, cancel).await
                }
                None => Results::default(),
            };
            messages.extend([&answered.message].into_iter().chain(&results.messages).cloned());
            answering = host.after_turn(&answered.message, &results.messages).await || results.need_answer;
            host.emit(Event::TurnEnd { message: answered.message.clone(), tool_results: results.messages })
                .await;

            let is_done = || !answering && self.due(answering).is_empty();
            if reply.is_none() || is_done() {
                return answered;
            }
            prepared = host.prepare_turn(cancel).await;
            // A compaction takes long enough for the user to take the queued text back.
            if is_done() {
                return answered;
            }
        }
    }

    async fn ask_model(&self) -> Answered {
        let host = self.host;
        let mut stream = host.request(self.cancel).await;
        let mut started = false;
        let reply = loop {
            match stream.next().await {
                Some(StreamEvent::Start(partial)) => {
                    started = true;
                    host.emit(Event::MessageStart { message: Arc::new(Message::Assistant(*partial)) }).await;
                }
                Some(StreamEvent::Delta(delta, usage)) => host.stream(&Event::MessageUpdate { usage, delta }),
                Some(StreamEvent::End(reply)) => break host.retry_policy().refuse_long_wait(*reply),
                None => {
                    break Reply::failed(
                        Default::default(),
                        Failure::Final,
                        "The provider ended without a reply.",
                    );
                }
            }
        };
        let message = Arc::new(Message::Assistant(reply.message));
        if !started {
            host.emit(Event::MessageStart { message: message.clone() }).await;
        }
        Answered { message: conclude(host, message).await, failure: reply.failure }
    }

    /// The queued messages that the next turn takes. An aborted run takes none, so the user can have them back.
    fn due(&self, answering: bool) -> Vec<Arc<Message>> {
        if self.cancel.is_cancelled() {
            return Vec::new();
        }
        let steering = self.host.queues().due(Queue::Steer);
        if answering || !steering.is_empty() { steering } else { self.host.queues().due(Queue::FollowUp) }
    }

    async fn end_retries(&mut self, error: Option<&str>) {
        if self.retries > 0 {
            let (attempt, final_error) = (std::mem::take(&mut self.retries), error.map(String::from));
            self.host.emit(Event::AutoRetryEnd { success: error.is_none(), attempt, final_error }).await;
        }
    }
}

/// Records a message that doesn't stream.
pub(crate) async fn deliver(host: &dyn Host, message: Arc<Message>) -> Arc<Message> {
    host.emit(Event::MessageStart { message: message.clone() }).await;
    conclude(host, message).await
}

/// Records first: whoever has seen `message_end` may rely on the message being saved.
async fn conclude(host: &dyn Host, message: Arc<Message>) -> Arc<Message> {
    let message = host.record(message).await;
    host.emit(Event::MessageEnd { message: message.clone() }).await;
    message
}
