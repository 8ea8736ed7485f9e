//! Takes a model request from its provider's credentials to a stream of events.

use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use pi_protocol::{AssistantMessage, Failure, Model, ModelClient, ModelRequest, Reply, StreamEvent};

use super::{Provider, Registry};
use crate::auth::{Access, Freshness};
use crate::codec::Strictness;
use crate::wire::fault::Fault;
use crate::wire::reading::{Reading, Report};
use crate::wire::{request, send};

impl ModelClient for Registry {
    fn stream(&self, request: ModelRequest) -> BoxStream<'static, StreamEvent> {
        let provider = self.provider(&request.model.provider);
        let own_client = provider.as_ref().and_then(|provider| {
            let extension = provider.extension.as_ref()?;
            let is_its_api = extension.config.api.as_ref().is_none_or(|api| *api == request.model.api);
            // A codec is used only for a model that is listed with it now, as that is what was permitted.
            let is_outdated = || {
                !self.knows(&provider.id)
                    && provider.model(&request.model.id).is_none_or(|listed| listed.api != request.model.api)
            };
            extension.code.client.clone().filter(|_| is_its_api || is_outdated())
        });
        match own_client {
            Some(client) => client.stream(request),
            None => self.stream_as(request, None),
        }
    }
}

impl Registry {
    /// Sends a request with the caller's own key and headers, to the address in its model. It reads no
    /// credential or variable of the user's.
    pub fn stream_with_key(
        &self,
        request: ModelRequest,
        key: String,
        headers: Vec<(String, String)>,
    ) -> BoxStream<'static, StreamEvent> {
        self.stream_as(request, Some(Access::given(key, headers)))
    }

    fn stream_as(
        &self,
        mut request: ModelRequest,
        access: Option<Access>,
    ) -> BoxStream<'static, StreamEvent> {
        let registry = self.clone();
        let opening = async move {
            let (cancel, unanswered) = (request.cancel.clone(), AssistantMessage::pending(&request.model));
            let mut report = Report::default();
            let reply = match cancel
                .run_until_cancelled(registry.open_stream(&mut request, access, &mut report))
                .await
            {
                Some(Ok(reading)) => return reading.into_events(),
                Some(Err(fault)) => report.failed(unanswered, fault),
                None => Reply::aborted(unanswered),
            };
            stream::iter([StreamEvent::End(Box::new(reply))]).boxed()
        };
        let began = Instant::now();
        let timed = move |mut event| {
            if let StreamEvent::End(reply) = &mut event {
                reply.message.duration_ms = Some(began.elapsed().as_millis() as u64);
            }
            event
        };
        stream::once(opening).flatten().map(timed).boxed()
    }

    async fn open_stream(
        &self,
        request: &mut ModelRequest,
        given: Option<Access>,
        report: &mut Report,
    ) -> Result<Reading, Fault> {
        let shared = &*self.0;
        let mut access = match given {
            Some(access) => access,
            None => {
                let provider = self.provider_of(&request.model)?;
                request.model = at_own_address(&request.model, &provider)?;
                shared.credentials.access(&provider, Some(&request.model), Freshness::Usual).await?
            }
        };
        shared.credentials.cloud.complete(&mut access, &request.model, &shared.http).await?;
        report.secrets = access.secrets();
        report.sign_in_hint = Some(request.model.provider.clone());

        let request = &*request;
        let prepare =
            |strict_from| request::prepare(request, &access, &shared.options, &shared.prefixes, strict_from);
        let mut prepared = prepare(Strictness::Prefer)?;
        report.sent_images = prepared.has_images;
        let mut sent = send::send(&mut prepared, request, &access, &shared.http, &shared.options).await;
        if prepared.can_relax && sent.as_ref().is_err_and(blames_schemas) {
            prepared = prepare(Strictness::Require)?;
            sent = send::send(&mut prepared, request, &access, &shared.http, &shared.options).await;
        }
        let frames = sent?;
        Ok(Reading::new(
            frames,
            prepared.decoder,
            request.model.clone(),
            std::mem::take(report),
            request.cancel.clone(),
        )
        .watched_by(request.hooks.clone()))
    }
}

/// Providers limit the number and size of strict schemas in ways that can't be told beforehand.
fn blames_schemas(fault: &Fault) -> bool {
    let message = fault.message.to_lowercase();
    matches!(fault.failure, Failure::Final)
        && ["schema", "grammar", "strict"].iter().any(|word| message.contains(word))
}

/// The user's key goes only to an address that the provider has now, whatever the caller's copy says.
fn at_own_address(model: &Arc<Model>, provider: &Provider) -> Result<Arc<Model>, Fault> {
    if provider.base_urls().any(|base_url| base_url == model.base_url) {
        return Ok(model.clone());
    }
    let current = provider.model(&model.id).or_else(|| provider.assumed_model(&model.id));
    current.ok_or_else(|| Fault::fatal(format!("The provider \"{}\" has no models any more.", provider.id)))
}
