//! Carries out what an extension asks of the conversation, after its import has returned.

use std::sync::Arc;

use pi_protocol::{
    Content, CustomMessage, Event,
    client::{Error, InputSource, Prompt, Queue, Result},
    extension::{DeliverAs, Delivery, Fault, Steering},
    now_ms,
};

use super::{Extensions, member::Member};

/// The most requests that may wait their turn.
const MAX_WAITING: usize = 1024;

impl Extensions {
    pub(super) fn steer(&self, member: &Arc<Member>, request: Steering) -> Result<()> {
        let (core, asker) = (self.stage.core()?, member.clone());
        match request {
            Steering::Message(message, delivery) => {
                self.claim_type(member, &message.custom_type);
                core.send_message(CustomMessage { timestamp: now_ms(), ..message }, delivery);
                Ok(())
            }
            Steering::UserMessage(content, delivery) => self.submit(member, user_prompt(&content, delivery)),
            Steering::Abort => self.later(member, "abort", async move {
                core.abort().await;
                Ok(())
            }),
            Steering::ShutDown => self.later(member, "shutdown", async move {
                asker.commands.zero().await;
                core.idle().await;
                core.publish(Event::ShutdownRequested);
                Ok(())
            }),
            Steering::Reload => self.later(member, "reload", async move {
                asker.commands.zero().await;
                core.idle().await;
                core.reload().await
            }),
        }
    }

    fn submit(&self, member: &Arc<Member>, prompt: Prompt) -> Result<()> {
        let (core, extensions) = (self.stage.core()?, self.me());
        self.later(member, "send_user_message", async move {
            // A command may run for long, and send prompts of its own, so it doesn't hold the queue.
            let is_command = !prompt.verbatim && prompt.text.starts_with('/');
            let _turn = if is_command { None } else { Some(extensions.work.turn.lock().await) };
            core.prompt(prompt).await.map(drop)
        })
    }

    /// Runs `request` in the background. Print mode waits for it, and a failure is the extension's.
    fn later(
        &self,
        member: &Arc<Member>,
        what: &'static str,
        request: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        if self.work.requests.get() >= MAX_WAITING {
            return Err(Error(format!("{MAX_WAITING} requests are waiting already.")));
        }
        let (member, pending) = (member.clone(), self.work.requests.enter());
        tokio::spawn(async move {
            if let Err(Error(reason)) = request.await {
                member.report(what, &Fault::Error(reason));
            }
            drop(pending);
        });
        Ok(())
    }
}

fn user_prompt(content: &Content, delivery: Delivery) -> Prompt {
    Prompt {
        text: content.text().into_owned(),
        images: content.blocks().iter().filter_map(|block| block.as_image().cloned()).collect(),
        when_busy: Some(if delivery.deliver_as == Some(DeliverAs::Steer) {
            Queue::Steer
        } else {
            Queue::FollowUp
        }),
        source: InputSource::Extension,
        verbatim: !delivery.expand_prompt_templates,
    }
}
