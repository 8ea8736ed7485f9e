//! What a script sees of its own model requests, and of those that pi makes to keep a cache warm.

use crate::*;

/// The user's agent calls `probe`. Any other prompt is answered with the `user` field of its request.
fn world() -> World {
    World::answering(|request| match (request.prompt().as_str(), request.last_result()) {
        ("Probe", None) => Reply::call("probe", json!({})),
        ("Probe", Some(result)) => Reply::text(result),
        _ => Reply::text(format!("For {}", request.body()["user"].as_str().unwrap_or("nobody"))),
    })
}

const ASK: &str = "const context = { messages: [{ role: 'user', content: 'Hi', timestamp: 0 }] };
    const ask = async (options) => {
        const { content, errorMessage } = await ctx.modelRegistry.streamSimple(ctx.model, context, options).result();
        return errorMessage ?? content[0].text;
    };";

#[test]
fn callbacks_see_the_request_and_change_its_body() {
    let body = format!(
        "{ASK} const seen = new Set();
        const replaced = await ask({{
            onPayload: async (payload, {{ id }}) => (seen.add(`payload ${{payload.model}} ${{id}}`), {{ ...payload, user: 'Ann' }}),
            onResponse: ({{ status, headers }}) => void seen.add(`response ${{status}} ${{headers['content-type']}}`),
            onProviderStreamEvent: (data) => void seen.add(`event ${{Array.isArray(data.choices)}}`),
        }});
        const inPlace = await ask({{ onPayload(payload) {{ payload.user = 'Bob'; }} }});
        const failed = await ask({{ onPayload() {{ throw new Error('Not this'); }} }});
        return [[...seen], replaced, inPlace, failed, await ask({{}})];"
    );
    let seen = same_in_both(&probe_source("", &body), world, |_, pi| probed(pi));
    let steps = ["payload main main", "response 200 text/event-stream", "event true"];
    assert_eq!(seen, json!([steps, "For Ann", "For Bob", "Not this", "For nobody"]));
}

#[test]
fn changing_a_body_needs_steer_and_reading_it_does_not() {
    let body = format!(
        "{ASK} return [await ask({{ onPayload() {{}} }}), await ask({{ onPayload: (body) => ({{ ...body, user: 'Ann' }}) }})];"
    );
    let world = world();
    let script = world.write("~/probe/a.ts", probe_source("", &body));
    let seen = probed(allowing(ours(&world).extension(script), &["agents"]));
    assert_eq!(seen[0], "For nobody");
    assert_contains!(seen[1].to_string(), "steer");
    assert_eq!(world.model().requests().len(), 3);
}

#[test]
fn a_reply_streams_from_a_proxy() {
    let server = Server::start(|request| {
        let events = [
            json!({"type": "start"}),
            json!({"type": "text_start", "contentIndex": 0}),
            json!({"type": "text_delta", "contentIndex": 0, "delta": format!("{} {:?}", request.path, request.header("authorization"))}),
            json!({"type": "text_end", "contentIndex": 0, "contentSignature": "signed"}),
            json!({"type": "done", "reason": "length", "usage": {"input": 7}}),
        ];
        Response::status(200).chunk(events.map(|event| format!("data: {event}\n\n")).concat())
    });
    let body = format!(
        "const reply = await streamProxy(ctx.model, {{ messages: [] }}, {{ proxyUrl: '{}', authToken: 'token' }}).result();
        return [reply.content, reply.stopReason, reply.usage.input];",
        server.url()
    );
    let source = probe_source("import { streamProxy } from '@earendil-works/pi-agent-core';", &body);
    let (theirs, own) = (world(), world());
    let in_pi = probed(theirs.reference_pi(["--offline"]).extension(theirs.write("~/probe/a.ts", &source)));
    let pi = ours(&own).extension(own.write("~/probe/a.ts", &source));
    assert_eq!(probed(allowing(pi, &[&format!("net:{}", server.url())])), in_pi);
    assert_contains!(in_pi.to_string(), "Bearer token");
}

#[test]
fn a_script_has_the_cache_kept_warm() {
    let world = World::answering(|_| Reply::text("Done."));
    let mut provider = world.model().provider();
    provider["models"][0]["promptCache"] = json!({"short": 11});
    provider["models"][0]["cost"] = json!({"input": 4, "output": 0, "cacheRead": 1, "cacheWrite": 0});
    world.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: provider}}));
    world.settings(json!({"cacheWarming": "idle"}));
    let source = "export default (pi) => pi.on('cache_warming_decision', ({ action, warmCost }, ctx) => {
        ctx.ui.notify(`Proposed ${action} ${typeof warmCost}`);
        return { action: 'warm' };
    });";
    let mut rpc =
        allowing(ours(&world).extension(world.write("a.ts", source)), &["steer"]).arg("--grant").rpc();
    rpc.submit("Go");
    assert_eq!(rpc.wait_for_notice("Proposed"), "Proposed stop number");
    rpc.wait_until("a warming", |record| record["entry"]["kind"] == "cache_warm");
    assert_eq!(world.model().request(1).body()["max_completion_tokens"], 1);
}
