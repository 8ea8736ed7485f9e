//! Keeps the provider's copy of the prompt from expiring between two requests, where that costs less than losing it.
//!
//! A warming request is the last real one again, with room for one token.

use std::{
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use futures::{StreamExt, stream::BoxStream};
use pi_protocol::{
    CancellationToken, Message, Model, ModelRequest, StreamEvent, ThinkingLevel, Usage, client::Sessions,
};

use crate::{
    Conversation,
    extensions::{WarmingAction, WarmingDecision},
};

/// The least time that is left to a cache entry when it is renewed.
const MARGIN: Duration = Duration::from_secs(10);
/// With less than this left, as after a suspend, the request would pay for writing the entry anew.
const TOO_LATE: Duration = Duration::from_secs(2);
/// Dollars that a warming request must be expected to save.
const LEAST_SAVING: f64 = 0.05;
/// The chance that an idle user writes again in time.
const IDLE_CHANCE: f64 = 0.15;
/// How long after the real request warming ends, in a run and outside one.
const LONGEST_IN_A_RUN: Duration = Duration::from_secs(60 * 60);
const LONGEST_IDLE: Duration = Duration::from_secs(30 * 60);

/// The `cacheWarming` setting.
#[derive(PartialEq)]
enum Mode {
    Off,
    Streaming,
    Idle,
}

struct Warmer {
    conversation: Weak<Conversation>,
    request: ModelRequest,
    /// The conversation's messages when the request was made, before any hook changed them.
    history: Vec<Arc<Message>>,
    began: SystemTime,
    lifetime: Duration,
}

impl Conversation {
    /// Streams the reply to a run's request, and then keeps its prompt cached until the next one.
    pub(crate) fn ask_and_keep_warm(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent> {
        let stop = CancellationToken::new();
        *self.warming.lock() = Some(stop.clone().drop_guard());
        let lifetime =
            lifetime(&request.model).filter(|_| can_repeat(&request) && self.warming_mode() != Mode::Off);
        let Some(lifetime) = lifetime else { return self.ask(request) };
        let mut warmer = Some(Warmer {
            conversation: self.weak(),
            request: ModelRequest { max_tokens: Some(1), cancel: stop.clone(), ..request.clone() },
            history: self.messages(),
            began: SystemTime::now(),
            lifetime,
        });
        let start_warming = move |event: &StreamEvent| {
            if let StreamEvent::End(reply) = event
                && let Some(warmer) = warmer.take().filter(|_| !reply.message.is_unfinished())
            {
                tokio::spawn(stop.clone().run_until_cancelled_owned(warmer.run(reply.message.usage)));
            }
        };
        self.ask(request).inspect(start_warming).boxed()
    }

    fn warming_mode(&self) -> Mode {
        match self.config().json()["cacheWarming"].as_str() {
            Some("off") => Mode::Off,
            Some("idle") => Mode::Idle,
            _ => Mode::Streaming,
        }
    }
}

impl Warmer {
    /// Returns once there is no more to gain. `usage` is that of the real request.
    async fn run(self, usage: Usage) -> Option<()> {
        let period = self.lifetime.mul_f64(0.9).min(self.lifetime - MARGIN);
        let mut renewed = self.began;
        loop {
            tokio::time::sleep(period.saturating_sub(renewed.elapsed().ok()?)).await;
            let conversation = self.conversation.upgrade()?;
            let proposed = decide(&self.request.model, usage, self.chance_of_use(&conversation)?);
            let action = match conversation.own_extensions() {
                Some(extensions) => extensions.decide_warming(proposed).await,
                None => proposed.action,
            };
            if action == WarmingAction::Stop || renewed.elapsed().ok()? + TOO_LATE > self.lifetime {
                return None;
            }
            renewed = SystemTime::now();
            let last = conversation.ask(self.request.clone()).fold(None, async |_, event| Some(event)).await;
            let Some(StreamEvent::End(reply)) = last else { return None };
            conversation.record_usage("cache_warm", &reply.message, None);
            if reply.message.is_unfinished() {
                return None;
            }
        }
    }

    /// How likely the cached prompt is to be used again. `None` once it won't be, or must not be kept.
    fn chance_of_use(&self, conversation: &Conversation) -> Option<f64> {
        let is_selected = |model: Arc<Model>| model.is_virtual() || model.key() == self.request.model.key();
        let is_current = conversation.model().is_some_and(is_selected)
            && conversation.messages().starts_with(&self.history);
        let (chance, longest) =
            match (conversation.warming_mode(), conversation.activity.borrow().run.is_some()) {
                (Mode::Off, _) | (Mode::Streaming, false) => return None,
                (_, true) => (1.0, LONGEST_IN_A_RUN),
                (Mode::Idle, false) => (IDLE_CHANCE, LONGEST_IDLE),
            };
        (is_current && self.began.elapsed().ok()? < longest).then_some(chance)
    }
}

/// How long the provider keeps a prompt, from the model's `promptCache`.
fn lifetime(model: &Model) -> Option<Duration> {
    let is_long = || std::env::var_os("PI_CACHE_RETENTION").is_some_and(|value| value == "long");
    let seconds = match model.extra.get("promptCache") {
        Some(tiers) => tiers[if is_long() { "long" } else { "short" }].as_u64()?,
        None if model.provider != "anthropic" => return None,
        None if is_long() => 3600,
        None => 300,
    };
    Some(Duration::from_secs(seconds))
        .filter(|lifetime| (MARGIN.as_secs() + 1..=86_400).contains(&lifetime.as_secs()))
}

/// Claude's thinking budget comes on top of the cap on a reply, so such a request would be neither short nor cheap.
fn can_repeat(request: &ModelRequest) -> bool {
    let Model { api, compat, .. } = &*request.model;
    request.thinking == ThinkingLevel::Off
        || !(api.starts_with("anthropic") || api.starts_with("bedrock"))
        || compat.get("forceAdaptiveThinking").is_some_and(|is_adaptive| is_adaptive == true)
}

fn decide(model: &Model, usage: Usage, continuation_probability: f64) -> WarmingDecision {
    let tokens = usage.input.saturating_add(usage.cache_read).saturating_add(usage.cache_write);
    let price = |usage| pi_providers::price(model, usage).cost.total;
    let hit = Usage { cache_read: tokens, ..Usage::default() };
    let miss = if model.cost.cache_write > 0.0 {
        Usage { cache_write: tokens, ..Usage::default() }
    } else {
        Usage { input: tokens, ..Usage::default() }
    };
    let (warm_cost, miss_cost) = (price(Usage { output: 1, ..hit }), (price(miss) - price(hit)).max(0.0));
    let pays = continuation_probability * miss_cost - warm_cost >= LEAST_SAVING;
    let action = if pays { WarmingAction::Warm } else { WarmingAction::Stop };
    WarmingDecision { action, warm_cost, miss_cost, continuation_probability }
}
