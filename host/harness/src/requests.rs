//! The one way out to a model. Every request passes the spending limit and is paid for here.

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use pi_agent::RetryPolicy;
use pi_config::{Settings, settings::SpendingLimit};
use pi_protocol::{
    AssistantMessage, CancellationToken, Diagnostic, EntryBody, Failure, Model, ModelClient, ModelRequest,
    Reply, RetryNotice, StreamEvent, UsageRecord,
};
use pi_providers::HttpOptions;

use crate::{Conversation, spending::unreported_cost};

/// How the settings have providers reach the network.
pub fn provider_options(settings: &Settings) -> pi_providers::Options {
    let retry = settings.retry.provider;
    pi_providers::Options {
        http: HttpOptions { proxy: settings.http_proxy.clone(), idle_timeout: settings.http_idle_timeout() },
        max_retries: retry.max_retries,
        max_retry_delay: max_server_delay(settings),
        thinking_budgets: settings.thinking_budgets.iter().map(|(&level, &tokens)| (level, tokens)).collect(),
    }
}

fn max_server_delay(settings: &Settings) -> Option<Duration> {
    Some(Duration::from_millis(settings.retry.provider.max_retry_delay_ms)).filter(|limit| !limit.is_zero())
}

/// Sleeps out a retry's delay. `false` if it was cancelled.
pub(crate) async fn wait(retry: &RetryNotice, cancel: &CancellationToken) -> bool {
    cancel.run_until_cancelled(tokio::time::sleep(Duration::from_millis(retry.delay_ms))).await.is_some()
}

/// The stream of a request that was never sent, because it was cancelled or else for `why`.
pub(crate) fn unsent(
    model: &Model,
    cancel: &CancellationToken,
    why: impl ToString,
) -> BoxStream<'static, StreamEvent> {
    let message = AssistantMessage::pending(model);
    let reply = if cancel.is_cancelled() {
        Reply::aborted(message)
    } else {
        Reply::failed(message, Failure::Final, why.to_string())
    };
    stream::iter([StreamEvent::End(Box::new(reply))]).boxed()
}

/// What a request with retries is doing.
pub(crate) enum Retrying {
    Waiting(RetryNotice),
    AskingAgain,
}

impl Conversation {
    pub(crate) fn retries(&self) -> RetryPolicy {
        let settings = self.config();
        RetryPolicy {
            max_retries: if settings.retry.enabled { settings.retry.max_retries } else { 0 },
            base_delay: Duration::from_millis(settings.retry.base_delay_ms),
            max_delay: Duration::from_millis(settings.retry.max_agent_delay_ms),
            max_server_delay: max_server_delay(&settings),
        }
    }

    /// Streams one reply.
    pub(crate) fn ask(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent> {
        if request.cancel.is_cancelled() {
            return unsent(&request.model, &request.cancel, "");
        }
        if let Err(why) = self.check_limit(&request.model) {
            return unsent(&request.model, &request.cancel, why);
        }
        if request.model.is_virtual() {
            let me = self.me();
            let routed = async move {
                let (model, cancel) = (request.model.clone(), request.cancel.clone());
                me.route_direct(request)
                    .await
                    .map_or_else(|why| unsent(&model, &cancel, why), |real| me.ask(real))
            };
            return stream::once(routed).flatten().boxed();
        }
        let (me, thinking) = (self.me(), request.thinking);
        let (model, prompt) = (request.model.clone(), request.messages.clone());
        let stream = self.shared.registry.stream(request).map(move |mut event| {
            if let StreamEvent::End(reply) = &mut event {
                reply.message.thinking_level = Some(thinking);
                me.pay(&reply.message);
                me.spend(unreported_cost(&model, &prompt, &reply.message));
            }
            event
        });
        stream.boxed()
    }

    /// Waits for a whole reply, asking again as the settings allow.
    pub(crate) async fn ask_until_answered(
        &self,
        request: ModelRequest,
        report: impl Fn(Retrying) + Send,
    ) -> Reply {
        let policy = self.retries();
        let mut retries = 0;
        loop {
            let mut stream = self.ask(request.clone());
            let reply = loop {
                match stream.next().await {
                    Some(StreamEvent::End(reply)) => break policy.refuse_long_wait(*reply),
                    Some(_) => {}
                    None => break Reply::aborted(AssistantMessage::pending(&request.model)),
                }
            };
            let Some(retry) = policy.next(retries, reply.failure, reply.message.error_message.as_deref())
            else {
                return reply;
            };
            retries = retry.attempt;
            report(Retrying::Waiting(retry.clone()));
            if !wait(&retry, &request.cancel).await {
                return Reply::aborted(reply.message);
            }
            report(Retrying::AskingAgain);
        }
    }

    /// Counts a reply that is no part of this session's messages in its totals.
    pub(crate) fn record_usage(&self, kind: &str, reply: &AssistantMessage, note: Option<String>) {
        if reply.usage.context_tokens() > 0 || reply.usage.cost.total > 0.0 {
            let (provider, model) = (reply.provider.clone(), reply.model.clone());
            let record = UsageRecord { kind: kind.into(), provider, model, usage: reply.usage, note };
            self.append_and_tell(EntryBody::Usage(record));
        }
    }

    pub(crate) fn pay(&self, reply: &AssistantMessage) {
        self.spend(reply.usage.cost.total);
        let name = self.parent.as_ref().map(|parent| parent.identity.name.clone());
        let parent_of = |child: &Self| child.parent.as_ref()?.conversation.upgrade();
        for ancestor in std::iter::successors(parent_of(self), |child: &Arc<Self>| parent_of(child)) {
            ancestor.record_usage("child_agent", reply, name.clone());
        }
    }

    fn spend(&self, dollars: f64) {
        self.notify(self.shared.spending.add(dollars).err().map(Diagnostic::warning));
    }

    /// Says why the spending limit allows no request to `model`, if that is so.
    fn check_limit(&self, model: &Model) -> Result<(), String> {
        let limit = self.spending_limit();
        if limit.per_run.or(limit.per_day).is_some() && !self.shared.registry.knows_price(model) {
            return Err(format!(
                "The spending limit can't be kept, as the price of {} is unknown. Give the model a \"cost\" in \
                 models.json (zeros, if it is free), or choose another.",
                model.key()
            ));
        }
        self.shared.spending.check(limit)
    }

    pub(crate) fn spending_limit(&self) -> SpendingLimit {
        let (given, saved) = (self.options.spending_limit, self.config().spending_limit);
        SpendingLimit { per_run: given.per_run.or(saved.per_run), per_day: given.per_day.or(saved.per_day) }
    }
}
