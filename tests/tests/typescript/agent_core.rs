//! `pi-agent-core`, whose agents live in the script.

use crate::*;

/// The user's agent calls `probe`. The script's own calls three tools, and repeats their results.
fn world() -> World {
    World::answering(|request| match (request.prompt().as_str(), request.last_result()) {
        ("Probe", None) => Reply::call("probe", json!({})),
        ("Probe", Some(result)) => Reply::text(result),
        ("Add", None) => Reply::call("add", json!({"a": 2, "b": "3"}))
            .and_call("add", json!({"a": 0, "b": 0}))
            .and_call("add", json!({"a": -1, "b": 0})),
        ("Add", Some(_)) => Reply::text(request.tool_results().join("; ")),
        (prompt, _) => Reply::text(format!("{prompt} with {}", request.system())),
    })
}

const IMPORTS: &str = "import { Agent, agentLoop } from '@earendil-works/pi-agent-core';
    import { contentText, Type } from '@earendil-works/pi-ai';
    const add = {
        name: 'add', label: 'Add', description: 'Adds', parameters: Type.Object({ a: Type.Number(), b: Type.Number() }),
        async execute(_, { a, b }, signal, onUpdate) {
            if (a < 0) throw new Error('Too small');
            onUpdate({ content: [], details: {} });
            return { content: [{ type: 'text', text: String(a + b) }], details: {} };
        },
    };
    const texts = (messages) => messages.map(({ role, content }) => `${role}: ${contentText(content)}`);";

#[track_caller]
fn result_of(body: &str) -> Value {
    let body = format!("const streamFn = (...request) => ctx.modelRegistry.streamSimple(...request); {body}");
    same_in_both(&probe_source(IMPORTS, &body), world, |_, pi| probed(pi))
}

#[test]
fn an_agent_runs_its_own_tools_guards_and_queues() {
    let seen = result_of(
        "const agent = new Agent({
            initialState: { systemPrompt: 'sums', model: ctx.model, tools: [add] }, streamFn, toolExecution: 'sequential',
            beforeToolCall: async ({ args }) => ({ block: args.a === 0, reason: 'No zeros' }),
            afterToolCall: async ({ result, isError }) => isError ? undefined : { content: [{ type: 'text', text: `=${result.content[0].text}` }] },
        });
        const events = [];
        agent.subscribe(({ type }) => { if (type !== events.at(-1)) events.push(type); });
        agent.followUp({ role: 'user', content: 'Again', timestamp: 0 });
        const running = agent.prompt('Add');
        const busy = [agent.state.isStreaming, await agent.prompt('Twice').then(() => 'taken', () => 'refused')];
        await running;
        const transcript = texts(agent.state.messages);
        agent.reset();
        return { transcript, events, busy, left: texts(agent.state.messages) };",
    );
    assert_contains!(seen["transcript"].to_string(), "assistant: =5; No zeros; Too small");
    assert_contains!(seen["transcript"].to_string(), "assistant: Again with sums");
}

#[test]
fn an_agent_that_fails_or_is_aborted_ends_with_a_failed_reply() {
    let seen = result_of(
        "const initialState = { model: ctx.model };
        const failing = new Agent({ initialState, streamFn: () => { throw new Error('No line'); } });
        await failing.prompt('Go');
        const aborted = new Agent({ initialState, streamFn });
        aborted.subscribe(({ type }) => { if (type === 'turn_start') aborted.abort(); });
        await aborted.prompt('Go');
        const failed = ({ state }) => ['error', 'aborted'].includes(state.messages.at(-1).stopReason);
        return [failing.state.errorMessage, failed(failing), failed(aborted), aborted.state.isStreaming];",
    );
    assert_eq!(seen, json!(["No line", true, true, false]));
}

#[test]
fn the_bare_loop_declares_its_tools_and_stops_when_told() {
    let seen = result_of(
        "const config = { model: ctx.model, convertToLlm: (messages) => messages, finishTurn: () => ({ action: 'end' }) };
        const prompt = { role: 'user', content: 'Add', timestamp: 0 };
        return texts(await agentLoop([prompt], { messages: [], tools: [add] }, config, undefined, streamFn).result());",
    );
    assert_eq!(seen.as_array().unwrap()[3..], ["toolResult: 5", "toolResult: 0", "toolResult: Too small"]);
}
