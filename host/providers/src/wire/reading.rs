//! Reads a response's frames through a decoder, and ends the stream with the whole reply.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use pi_protocol::{
    AssistantMessage, CancellationToken, Failure, Model, Reply, RequestHooks, StopReason, StreamEvent, json,
};
use serde::Deserialize;

use super::assembler::Assembler;
use super::fault::{Fault, without_images};
use super::frames::Frames;
use crate::codec::Decoder;

/// Frames that have arrived are decoded together, up to this many before the caller gets a turn.
const BATCH: usize = 128;
/// A connection is reused only if its body was read to the end, which follows the last event closely.
const WAIT_FOR_END: Duration = Duration::from_millis(50);

/// What is needed to report a failure of one request.
#[derive(Default)]
pub(crate) struct Report {
    pub secrets: Vec<String>,
    pub sent_images: bool,
    /// The provider, once it has a credential that it may refuse.
    pub sign_in_hint: Option<String>,
}

impl Report {
    pub fn failed(&self, message: AssistantMessage, fault: Fault) -> Reply {
        let Fault { failure, message: mut why } = fault.cleaned(&self.secrets);
        let failure = match failure {
            Failure::Image if !self.sent_images => without_images(&why),
            // That is all that Cerebras says of a prompt that is too long.
            Failure::Final if message.provider == "cerebras" && why == "400 (no body)" => Failure::Overflow,
            failure => failure,
        };
        if let Some(provider) = self.sign_in_hint.as_ref().filter(|_| failure == Failure::SignIn) {
            why = format!("{why}\nCheck the key, or sign in again with `pi auth login {provider}`.");
        }
        Reply::failed(message, failure, why)
    }
}

pub(crate) struct Reading {
    frames: Frames,
    decoder: Box<dyn Decoder>,
    assembler: Assembler,
    report: Report,
    cancel: CancellationToken,
    hooks: Option<Arc<dyn RequestHooks>>,
}

impl Reading {
    pub fn new(
        frames: Frames,
        decoder: Box<dyn Decoder>,
        model: Arc<Model>,
        report: Report,
        cancel: CancellationToken,
    ) -> Self {
        Self { frames, decoder, assembler: Assembler::new(model), report, cancel, hooks: None }
    }

    /// Shows each frame to `hooks`.
    pub fn watched_by(self, hooks: Option<Arc<dyn RequestHooks>>) -> Self {
        Self { hooks, ..self }
    }

    pub fn into_events(self) -> BoxStream<'static, StreamEvent> {
        let start = StreamEvent::Start(Box::new(self.assembler.message.clone()));
        let batches = stream::unfold(Some(Box::new(self)), |reading| async {
            let mut reading = reading?;
            let end = reading.read_batch().await;
            let mut events = std::mem::take(&mut reading.assembler.events);
            let more = end.is_none().then_some(reading);
            events.extend(end.map(|reply| StreamEvent::End(Box::new(reply))));
            Some((stream::iter(events), more))
        });
        stream::iter([start]).chain(batches.flatten()).boxed()
    }

    /// Returns the reply once it has ended.
    async fn read_batch(&mut self) -> Option<Reply> {
        let Some(mut next) = self.cancel.run_until_cancelled(self.frames.next()).await else {
            return Some(Reply::aborted(self.take_message()));
        };
        let mut count = 0;
        let outcome = loop {
            match next {
                Some(Ok(frame)) => {
                    if let Err(fault) = self.decode(&frame) {
                        break Err(fault);
                    }
                }
                // Only the usage can be missing from a reply that has its stop reason.
                Some(Err(fault)) if self.assembler.message.stop_reason == StopReason::Pending => {
                    break Err(fault);
                }
                Some(Err(_)) | None => break self.finish(),
            }
            if self.assembler.done {
                let _ = tokio::time::timeout(WAIT_FOR_END, self.frames.next()).await;
                break self.finish();
            }
            count += 1;
            if count == BATCH {
                return None;
            }
            next = self.frames.next().now_or_never()?;
        };
        let message = self.take_message();
        Some(match outcome {
            Ok(()) => Reply { message, failure: None },
            Err(fault) => self.report.failed(message, fault),
        })
    }

    /// Every block that began also ends, even in a reply that failed.
    fn take_message(&mut self) -> AssistantMessage {
        self.assembler.close_all();
        std::mem::take(&mut self.assembler.message)
    }

    fn decode(&mut self, frame: &str) -> Result<(), Fault> {
        if frame.trim_ascii() == "[DONE]" {
            self.assembler.done = true;
            return Ok(());
        }
        json::check_value_count(frame.as_bytes())
            .map_err(|error| Fault::fatal(format!("An event from the provider was refused: {error}.")))?;
        if let Some(hooks) = &self.hooks {
            hooks.frame(frame);
        }
        self.decoder.frame(frame, &mut self.assembler)?;
        self.assembler.check_size()
    }

    fn finish(&mut self) -> Result<(), Fault> {
        self.decoder.end(&mut self.assembler);
        self.assembler.finish()
    }
}

/// Parses a frame into a type that borrows from it, or from `spare` if half a surrogate pair in it has
/// to be mended first.
pub(crate) fn parse<'a, T: Deserialize<'a>>(frame: &'a str, spare: &'a mut Vec<u8>) -> Result<T, Fault> {
    serde_json::from_str(frame).or_else(|_| {
        *spare = json::mend_surrogates(frame.as_bytes()).into_owned();
        serde_json::from_slice(spare)
            .map_err(|error| Fault::retry(format!("The provider's reply is unreadable ({error}): {frame}")))
    })
}
