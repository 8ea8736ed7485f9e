//! One conversation in each wire API's own format: the model thinks, reads two files, and answers.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pi_tests::{Request, Response, Server, Value, World, json};

use crate::set_providers;

pub const ANSWER: &str = "né日😀";
pub const THOUGHT: &str = "Two files to read.";
/// In base64, as Google wants it.
pub const SIGNATURE: &str = "c2lnbmVkIQ==";
const ARGUMENTS: [&str; 2] = [r#"{"path":"a.txt"}"#, r#"{"path":"b.txt"}"#];
const CALL_IDS: [&str; 2] = ["callalpha", "callbravo"];

#[derive(Clone, Copy)]
pub struct Api {
    pub name: &'static str,
    pub model: &'static str,
    /// Where a request goes, below the base URL.
    pub path: &'static str,
    pub key_header: &'static str,
    /// Each reports 100 prompt tokens, 40 of them cached, and 7 in the reply.
    pub calls: fn() -> Vec<u8>,
    pub answer: fn() -> Vec<u8>,
}

const fn responses(name: &'static str, path: &'static str, key_header: &'static str) -> Api {
    Api { name, model: "m", path, key_header, calls: responses_calls, answer: responses_answer }
}

const fn gemini(name: &'static str, path: &'static str) -> Api {
    Api {
        name,
        model: "gemini-3-pro",
        path,
        key_header: "x-goog-api-key",
        calls: gemini_calls,
        answer: gemini_answer,
    }
}

const BEARER: &str = "authorization";
pub const COMPLETIONS: Api = Api {
    name: "openai-completions",
    model: "m",
    path: "/chat/completions",
    key_header: BEARER,
    calls: completions_calls,
    answer: completions_answer,
};
pub const RESPONSES: Api = responses("openai-responses", "/responses", BEARER);
pub const AZURE: Api = responses("azure-openai-responses", "/responses", "api-key");
pub const CODEX: Api = responses("openai-codex-responses", "/codex/responses", BEARER);
pub const ANTHROPIC: Api = Api {
    name: "anthropic-messages",
    model: "m",
    path: "/v1/messages",
    key_header: "x-api-key",
    calls: anthropic_calls,
    answer: anthropic_answer,
};
pub const GEMINI: Api = gemini("google-generative-ai", "/models/gemini-3-pro:streamGenerateContent");
pub const VERTEX: Api =
    gemini("google-vertex", "/v1/publishers/google/models/gemini-3-pro:streamGenerateContent");
pub const INTERACTIONS: Api = Api {
    name: "google-interactions",
    model: "m",
    path: "/interactions:createPerUserQuota",
    key_header: BEARER,
    calls: interactions_calls,
    answer: interactions_answer,
};
pub const BEDROCK: Api = Api {
    name: "bedrock-converse-stream",
    model: "anthropic.claude-sonnet-4-5-v1:0",
    path: "/model/anthropic.claude-sonnet-4-5-v1%3A0/converse-stream",
    key_header: BEARER,
    calls: bedrock_calls,
    answer: bedrock_answer,
};
pub const MISTRAL: Api =
    Api { name: "mistral-conversations", path: "/v1/chat/completions", calls: mistral_calls, ..COMPLETIONS };
pub const GATEWAY: Api = Api {
    name: "pi-messages",
    path: "/messages",
    calls: gateway_calls,
    answer: gateway_answer,
    ..COMPLETIONS
};
pub const ALL: [Api; 11] = [
    COMPLETIONS,
    RESPONSES,
    AZURE,
    CODEX,
    ANTHROPIC,
    GEMINI,
    VERTEX,
    INTERACTIONS,
    BEDROCK,
    MISTRAL,
    GATEWAY,
];

/// A key in the shape of a ChatGPT token, which the Codex API needs and the others take as any key.
pub fn key() -> String {
    let claims = json!({"https://api.openai.com/auth": {"chatgpt_account_id": "account-1"}});
    format!("head.{}.tail", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

impl Api {
    /// The calls, or the answer once the request holds their results.
    pub fn body_for(&self, request: &Request) -> Vec<u8> {
        if request.text().contains("first file") { (self.answer)() } else { (self.calls)() }
    }

    pub fn head(&self) -> Response {
        if self.name == BEDROCK.name {
            Response::status(200).header("content-type", "application/vnd.amazon.eventstream")
        } else {
            Response::sse()
        }
    }

    pub fn serve(self) -> Server {
        Server::start(move |request| self.head().chunk(self.body_for(request)))
    }

    pub fn serve_answers(self) -> Server {
        Server::start(move |_| self.head().chunk((self.answer)()))
    }

    pub fn provider(&self, server: &Server) -> Value {
        let cost = json!({"input": 1000, "output": 2000, "cacheRead": 100, "cacheWrite": 0});
        let model = json!({"id": self.model, "reasoning": true, "input": ["text", "image"], "cost": cost});
        let needs_header = self.name == INTERACTIONS.name;
        json!({"api": self.name, "baseUrl": server.url(), "apiKey": key(), "authHeader": needs_header, "models": [model]})
    }

    /// A world with the two files, whose default model is at `server`.
    pub fn world(&self, server: &Server) -> World {
        let world = World::new();
        world.write("a.txt", "first file");
        world.write("b.txt", "second file");
        set_providers(&world, json!({"stand-in": self.provider(server)}));
        world.settings(
            json!({"defaultProvider": "stand-in", "defaultModel": self.model, "retry": {"baseDelayMs": 1}}),
        );
        world
    }
}

pub fn sse(events: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let frame = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(frame).collect::<String>().into_bytes()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat(deltas: Vec<Value>, reason: &str) -> Vec<u8> {
    let chunks =
        deltas.into_iter().map(|delta| json!({"id": "r", "choices": [{"index": 0, "delta": delta}]}));
    let usage =
        json!({"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 40}});
    let last =
        json!({"id": "r", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage});
    [sse(chunks.chain([last])), b"data: [DONE]\n\n".into()].concat()
}

fn chat_call(index: usize, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": CALL_IDS[index], "function": {"name": "read", "arguments": arguments}}]})
}

fn completions_calls() -> Vec<u8> {
    let detail = |text: &str, signature: Option<&str>| json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]});
    let rest = |index: usize| json!({"tool_calls": [{"index": index, "function": {"arguments": halves(ARGUMENTS[index])[1]}}]});
    let [thought, more] = halves(THOUGHT);
    let starts = [0, 1].map(|index| chat_call(index, halves(ARGUMENTS[index])[0]));
    chat(
        [[detail(thought, None), detail(more, Some(SIGNATURE))], starts, [rest(0), rest(1)]].concat(),
        "tool_calls",
    )
}

fn completions_answer() -> Vec<u8> {
    chat(halves(ANSWER).map(|text| json!({"content": text})).into(), "stop")
}

fn mistral_calls() -> Vec<u8> {
    let thinking = json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": THOUGHT}], "signature": SIGNATURE}]});
    chat(vec![thinking, chat_call(0, ARGUMENTS[0]), chat_call(1, ARGUMENTS[1])], "tool_calls")
}

fn response(items: Vec<(Value, &str, &str, Value)>) -> Vec<u8> {
    let mut events = vec![json!({"type": "response.created", "response": {"id": "r"}})];
    for (index, (begun, kind, text, done)) in items.into_iter().enumerate() {
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        events.extend(halves(text).map(
            |delta| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": delta}),
        ));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": done}));
    }
    let usage =
        json!({"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 40}});
    events.push(
        json!({"type": "response.completed", "response": {"id": "r", "status": "completed", "usage": usage}}),
    );
    sse(events)
}

fn responses_calls() -> Vec<u8> {
    let summary = json!([{"type": "summary_text", "text": THOUGHT}]);
    let reasoning =
        json!({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE});
    let call = |index: usize| {
        let item = |arguments| json!({"type": "function_call", "id": format!("fc_{index}"), "call_id": CALL_IDS[index], "name": "read", "arguments": arguments});
        (item(""), "function_call_arguments", ARGUMENTS[index], item(ARGUMENTS[index]))
    };
    response(vec![
        (json!({"type": "reasoning", "id": "rs_1"}), "reasoning_summary_text", THOUGHT, reasoning),
        call(0),
        call(1),
    ])
}

fn responses_answer() -> Vec<u8> {
    let item = |content| json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": "final_answer", "content": content});
    response(vec![(
        item(json!([])),
        "output_text",
        ANSWER,
        item(json!([{"type": "output_text", "text": ANSWER}])),
    )])
}

pub fn message(blocks: Vec<(Value, Vec<Value>)>, reason: &str) -> Vec<u8> {
    let usage = json!({"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"id": "r", "model": "m", "content": [], "usage": usage}}),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.extend([json!({"type": "ping"}), json!({"type": "content_block_stop", "index": index})]);
    }
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}}),
    );
    events.push(json!({"type": "message_stop"}));
    sse(events)
}

fn anthropic_calls() -> Vec<u8> {
    let thinking = vec![
        json!({"type": "thinking_delta", "thinking": THOUGHT}),
        json!({"type": "signature_delta", "signature": SIGNATURE}),
    ];
    let call = |index: usize| {
        let deltas =
            halves(ARGUMENTS[index]).map(|part| json!({"type": "input_json_delta", "partial_json": part}));
        (json!({"type": "tool_use", "id": CALL_IDS[index], "name": "read", "input": {}}), deltas.into())
    };
    message(
        vec![(json!({"type": "thinking", "thinking": "", "signature": ""}), thinking), call(0), call(1)],
        "tool_use",
    )
}

fn anthropic_answer() -> Vec<u8> {
    let deltas = halves(ANSWER).map(|text| json!({"type": "text_delta", "text": text}));
    message(vec![(json!({"type": "text", "text": ""}), deltas.into())], "end_turn")
}

fn candidates(parts: Vec<Value>) -> Vec<u8> {
    let mut chunks = Vec::from_iter(
        parts.iter().map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})),
    );
    let last = chunks.last_mut().unwrap();
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 4, "thoughtsTokenCount": 3});
    sse(chunks)
}

fn gemini_calls() -> Vec<u8> {
    let call = |index: usize| json!({"id": CALL_IDS[index], "name": "read", "args": ARGUMENTS[index].parse::<Value>().unwrap()});
    let signed = json!({"functionCall": call(0), "thoughtSignature": SIGNATURE});
    candidates(vec![json!({"text": THOUGHT, "thought": true}), signed, json!({"functionCall": call(1)})])
}

fn gemini_answer() -> Vec<u8> {
    candidates(halves(ANSWER).map(|text| json!({"text": text})).into())
}

pub fn interaction(steps: Vec<(Value, Vec<Value>)>, status: &str) -> Vec<u8> {
    let mut events = Vec::new();
    for (index, (step, deltas)) in steps.into_iter().enumerate() {
        events.push(json!({"event_type": "step.start", "index": index, "step": step}));
        events.extend(
            deltas.iter().map(|delta| json!({"event_type": "step.delta", "index": index, "delta": delta})),
        );
        events.push(json!({"event_type": "step.stop", "index": index}));
    }
    let usage = json!({"total_input_tokens": 100, "total_cached_tokens": 40, "total_output_tokens": 4, "total_thought_tokens": 3});
    events.push(json!({"event_type": "interaction.completed", "interaction": {"id": "r", "status": status, "usage": usage}}));
    sse(events)
}

fn interactions_calls() -> Vec<u8> {
    let summary = json!({"type": "thought_summary", "content": {"type": "text", "text": THOUGHT}});
    let thought = vec![summary, json!({"type": "thought_signature", "signature": SIGNATURE})];
    let call = |index: usize| {
        let deltas =
            halves(ARGUMENTS[index]).map(|part| json!({"type": "arguments_delta", "arguments": part}));
        (json!({"type": "function_call", "id": CALL_IDS[index], "name": "read"}), deltas.into())
    };
    interaction(vec![(json!({"type": "thought"}), thought), call(0), call(1)], "requires_action")
}

fn interactions_answer() -> Vec<u8> {
    let deltas = halves(ANSWER).map(|text| json!({"type": "text", "text": text}));
    interaction(vec![(json!({"type": "model_output"}), deltas.into())], "completed")
}

/// A message of AWS's event stream: lengths, a checksum, string headers, the payload, and another checksum.
pub fn aws_frame(message_type: &str, kind: &str, payload: &Value) -> Vec<u8> {
    let mut headers = Vec::new();
    for (name, value) in [
        (":message-type", message_type),
        (&format!(":{message_type}-type"), kind),
        (":content-type", "application/json"),
    ] {
        headers.extend(
            [&[name.len() as u8], name.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat(),
        );
    }
    let with_checksum = |mut bytes: Vec<u8>| {
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        bytes.extend(checksum.sum().to_be_bytes());
        bytes
    };
    let payload = payload.to_string().into_bytes();
    let lengths =
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    with_checksum([with_checksum(lengths.concat()), headers, payload].concat())
}

pub fn converse(blocks: Vec<(Option<Value>, Vec<Value>)>, reason: &str) -> Vec<u8> {
    let mut events = vec![("messageStart", json!({"role": "assistant"}))];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.extend(
            start.map(|start| ("contentBlockStart", json!({"contentBlockIndex": index, "start": start}))),
        );
        events.extend(
            deltas
                .iter()
                .map(|delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}))),
        );
        events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    events.push(("messageStop", json!({"stopReason": reason})));
    events.push((
        "metadata",
        json!({"usage": {"inputTokens": 60, "cacheReadInputTokens": 40, "outputTokens": 7}}),
    ));
    events.iter().flat_map(|(kind, payload)| aws_frame("event", kind, payload)).collect()
}

fn bedrock_calls() -> Vec<u8> {
    let reasoning = [json!({"text": THOUGHT}), json!({"signature": SIGNATURE})]
        .map(|part| json!({"reasoningContent": part}));
    let call = |index: usize| {
        let deltas = halves(ARGUMENTS[index]).map(|part| json!({"toolUse": {"input": part}}));
        (Some(json!({"toolUse": {"toolUseId": CALL_IDS[index], "name": "read"}})), deltas.into())
    };
    converse(vec![(None, reasoning.into()), call(0), call(1)], "tool_use")
}

fn bedrock_answer() -> Vec<u8> {
    converse(vec![(None, halves(ANSWER).map(|text| json!({"text": text})).into())], "end_turn")
}

/// Each block is its kind, its text, and the fields of the events that start and end it.
fn gateway(blocks: Vec<(&str, &str, Value, Value)>, reason: &str) -> Vec<u8> {
    let mut events = vec![json!({"type": "start"})];
    for (index, (kind, text, start, end)) in blocks.into_iter().enumerate() {
        let [first, second] = halves(text).map(|delta| ("delta", json!({"delta": delta})));
        for (step, mut event) in [("start", start), first, second, ("end", end)] {
            (event["type"], event["contentIndex"]) = (format!("{kind}_{step}").into(), index.into());
            events.push(event);
        }
    }
    let cost = json!({"input": 0.06, "output": 0.014, "cacheRead": 0.004, "cacheWrite": 0.0, "total": 0.078});
    let usage =
        json!({"input": 60, "output": 7, "cacheRead": 40, "cacheWrite": 0, "totalTokens": 107, "cost": cost});
    events.push(json!({"type": "done", "reason": reason, "usage": usage, "responseId": "r", "responseModel": "routed"}));
    sse(events)
}

fn gateway_calls() -> Vec<u8> {
    let call = |index: usize| {
        let arguments: Value = ARGUMENTS[index].parse().unwrap();
        let whole =
            json!({"type": "toolCall", "id": CALL_IDS[index], "name": "read", "arguments": arguments});
        (
            "toolcall",
            ARGUMENTS[index],
            json!({"id": CALL_IDS[index], "toolName": "read"}),
            json!({"toolCall": whole}),
        )
    };
    let thought =
        ("thinking", THOUGHT, json!({}), json!({"content": THOUGHT, "contentSignature": SIGNATURE}));
    gateway(vec![thought, call(0), call(1)], "toolUse")
}

fn gateway_answer() -> Vec<u8> {
    gateway(vec![("text", ANSWER, json!({}), json!({"content": ANSWER}))], "stop")
}
