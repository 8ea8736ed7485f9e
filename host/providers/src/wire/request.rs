//! Writes a request's address, headers and body, without its credentials.

use indexmap::IndexMap;
use pi_protocol::{Message, ModelRequest, SystemMessage, ToolSpec};
use url::Url;

use super::fault::Fault;
use super::history::opening_reply;
use super::prefix::{Encoded, Prefixes};
use crate::Options;
use crate::auth::{Access, base_url, wire_id};
use crate::codec::{Api, Call, Compat, Constraints, Decoder, Retention, Strictness};

pub(crate) struct Prepared {
    pub api: Api,
    pub url: Url,
    /// In the form that hooks take: `None` removes one.
    pub headers: IndexMap<String, Option<String>>,
    pub body: Vec<u8>,
    pub decoder: Box<dyn Decoder>,
    pub has_images: bool,
    /// Whether it has a strict schema that its tool can do without.
    pub can_relax: bool,
}

pub(crate) fn prepare(
    request: &ModelRequest,
    access: &Access,
    options: &Options,
    prefixes: &Prefixes,
    strict_from: Strictness,
) -> Result<Prepared, Fault> {
    let model = &*request.model;
    let in_model =
        |problem: String| Fault::fatal(format!("The model {} can't be used: {problem}", model.key()));
    let system = SystemMessage::replay(&request.messages);
    let retention = match request.session_id {
        None => Retention::None,
        Some(_) if access.variables.get("PI_CACHE_RETENTION").is_some_and(|value| value == "long") => {
            Retention::Long
        }
        Some(_) => Retention::Short,
    };
    let mut call = Call {
        api: Api::named(&model.api).map_err(in_model)?,
        compat: Compat::of(model).map_err(in_model)?,
        system: system.text(),
        tools: system.tools_added,
        constraints: Constraints::default(),
        base_url: base_url(model, access)?,
        wire_id: wire_id(model, access),
        model,
        request,
        access,
        retention,
        options,
    };
    call.constraints = Constraints::of(&call, strict_from)?;
    let codec = call.api.codec(&call);
    let history = prefixes.encode(&request.messages, &request.model, &call.constraints.text_inputs, &*codec);
    let draft = codec.draft(room_for_reply(&call, &history))?;
    let has_images = history.size.has_images;
    let url = Url::parse(&draft.url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let headers = draft.headers.into_iter().chain(provider_headers(&call, has_images));
    Ok(Prepared {
        api: call.api,
        url: url.ok_or_else(|| {
            in_model("its baseUrl must be a URL that starts with http:// or https://.".into())
        })?,
        headers: headers.map(|(name, value)| (name.to_owned(), Some(value))).collect(),
        body: history.into_body(&draft.fields, draft.history_key, draft.leading.as_ref()),
        decoder: codec.decoder(),
        has_images,
        can_relax: call.constraints.can_relax,
    })
}

/// What some providers want whichever API a model speaks.
fn provider_headers(call: &Call, has_images: bool) -> Vec<(&'static str, String)> {
    let mut headers = Vec::new();
    if call.model.provider == "github-copilot" {
        // Copilot counts only the requests that a person started.
        let by_user = call.request.messages.last().is_none_or(|last| matches!(**last, Message::User(_)));
        headers.push(("x-initiator", if by_user { "user" } else { "agent" }.into()));
        headers.push(("openai-intent", "conversation-edits".into()));
        headers.extend(has_images.then(|| ("copilot-vision-request", "true".into())));
    }
    if call.is_served_by("nvidia", "integrate.api.nvidia.com") {
        // Otherwise a slow start is answered with 202 and an address to poll.
        headers.push(("nvcf-poll-seconds", "3600".into()));
    }
    if call.is_served_by("opencode", "opencode.ai") {
        headers.extend(call.session_id().map(|id| ("x-opencode-session", id.into())));
    }
    headers
}

/// Many servers refuse a request whose prompt and reply limit together pass the window.
fn room_for_reply(call: &Call, history: &Encoded) -> u64 {
    let tokens = |characters: usize| (characters as u64 * 2).div_ceil(7);
    let used = match last_reported_tokens(call.request) {
        Some(reported) => reported.saturating_add(tokens(history.since_reply.characters)),
        None => {
            let declared = |tool: &ToolSpec| tool.description.len() + tool.parameters.to_string().len();
            let tools: usize = call.tools.iter().map(|tool| declared(tool)).sum();
            tokens(call.system.len() + tools + history.size.characters)
        }
    };
    let window = call.model.context_window;
    let free = window.saturating_sub(used);
    // Gateways count with tokenizers of their own, so a share is kept back while there is plenty.
    let (least_margin, share) = (4096.min(window / 8), used / 100 * 15);
    let room =
        free.saturating_sub(least_margin.max(share)).max(free.saturating_sub(least_margin).min(32_768));
    // An estimate must not starve the reply: a prompt that really is too long gets an overflow error.
    room.max(least_margin).max(1)
}

/// The size of the context at the last reply, unless a summary has replaced what came before it since.
fn last_reported_tokens(request: &ModelRequest) -> Option<u64> {
    let reply = request.messages.iter().rev().find_map(|message| opening_reply(message))?;
    let is_newer_summary = |message: &Message| matches!(message, Message::CompactionSummary(summary) if summary.timestamp > reply.timestamp);
    let is_current = !request.messages.iter().any(|message| is_newer_summary(message));
    Some(reply.usage.context_tokens()).filter(|&tokens| tokens > 0 && is_current)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pi_protocol::{CancellationToken, Model};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn request(api: &str, context_window: u64, messages: Vec<Arc<Message>>) -> ModelRequest {
        let (id, provider, base_url) = ("m".into(), "p".into(), "http://127.0.0.1".into());
        let model = Model {
            id,
            provider,
            base_url,
            api: api.into(),
            context_window,
            max_tokens: 16_000,
            ..Model::default()
        };
        ModelRequest {
            session_id: Some("s".into()),
            ..ModelRequest::new(Arc::new(model), messages, CancellationToken::new())
        }
    }

    fn body(request: &ModelRequest, prefixes: &Prefixes) -> Value {
        let prepared =
            prepare(request, &Access::default(), &Options::default(), prefixes, Strictness::Prefer).unwrap();
        serde_json::from_slice(&prepared.body).unwrap()
    }

    fn message(json: Value) -> Arc<Message> {
        Arc::new(serde_json::from_value(json).unwrap())
    }

    fn any_message() -> impl Strategy<Value = Arc<Message>> {
        let call =
            "[ab.]?".prop_map(|id| json!({"type": "toolCall", "id": id, "name": "t", "arguments": {}}));
        let text = "[x ]?".prop_map(|text| json!({"type": "text", "text": text}));
        let blocks = prop::collection::vec(prop_oneof![call, text], 0..3);
        prop_oneof![
            "[y ]?".prop_map(|text| json!({"role": "user", "content": text})),
            "[ab.]?".prop_map(|id| json!({"role": "toolResult", "toolCallId": id, "content": []})),
            (blocks, "stop|stop|error").prop_map(
                |(content, end)| json!({"role": "assistant", "content": content, "stopReason": end})
            ),
        ]
        .prop_map(message)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn reused_bytes_equal_a_fresh_encoding_as_a_history_grows_and_branches(
            api in prop::sample::select(Api::NAMES.map(|(_, name)| name).to_vec()),
            steps in prop::collection::vec((any_message(), prop::bool::weighted(0.1)), 0..25),
        ) {
            let prefixes = Prefixes::default();
            let mut request = request(api, 100_000, Vec::new());
            for (message, branches) in steps {
                if branches {
                    request.messages.truncate(request.messages.len() / 2);
                }
                prop_assert_eq!(body(&request, &prefixes), body(&request, &Prefixes::default()));
                request.messages.push(message);
            }
        }
    }

    #[test]
    fn the_reply_limit_shrinks_to_the_room_left_but_never_to_nothing() {
        let limit = |window, used: u64| {
            let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "x"}], "usage": {"totalTokens": used}});
            let request = request("openai-completions", window, vec![message(reply)]);
            body(&request, &Prefixes::default())["max_completion_tokens"].as_u64().unwrap()
        };
        assert_eq!(
            [limit(100_000, 1000), limit(100_000, 90_000), limit(8192, 5000), limit(8192, 9000)],
            [16_000, 5904, 2168, 1024]
        );
    }
}
