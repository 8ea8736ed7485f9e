//! Scripts that supply models, ask them, or run child agents.

use crate::*;

pub const MODELS: &str =
    "[{ id: 'one', name: 'One', reasoning: false, input: ['text'], contextWindow: 9000, maxTokens: 99,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }]";

fn with_provider(world: &World, imports: &str, base_url: &str, stream_simple: &str) -> Pi {
    let source = format!(
        "import {{ {imports} }} from '@earendil-works/pi-ai';
        export default (pi) => pi.registerProvider('mine', {{
            baseUrl: '{base_url}', apiKey: 'own-key', api: 'own-api', models: {MODELS}, streamSimple: {stream_simple},
        }});"
    );
    ours(world).extension(world.write("~/probe/a.ts", source)).args(["--grant", "--model", "mine/one"])
}

#[test]
fn a_provider_streams_text_and_tool_calls_from_its_own_code() {
    let world = World::new();
    world.write("notes.txt", "alpha");
    let stream_simple = "(model, { messages }, { apiKey }) => {
        const events = createAssistantMessageEventStream();
        const last = messages.at(-1);
        const toolCall = { type: 'toolCall', id: 'c', name: 'read', arguments: { path: 'notes.txt' } };
        const text = last.role === 'toolResult' && [last.content[0].text, apiKey, getCurrentTools(messages)[0].name].join(' ');
        const [content, stopReason] = text ? [[{ type: 'text', text }], 'stop'] : [[toolCall], 'toolUse'];
        const partial = { role: 'assistant', content, stopReason, api: model.api, provider: 'mine', model: 'one' };
        events.push({ type: 'start', partial });
        events.push({ type: text ? 'text_start' : 'toolcall_start', contentIndex: 0, partial });
        events.push({ type: text ? 'text_delta' : 'toolcall_end', contentIndex: 0, delta: text, toolCall, partial });
        events.push({ type: 'done', reason: stopReason, message: partial });
        return events;
    }";
    let imports = "createAssistantMessageEventStream, getCurrentTools";
    let pi = with_provider(&world, imports, "https://models.invalid", stream_simple);
    assert_eq!(pi.args(["-p", "Go"]).run().success().stdout, "alpha own-key read\n");
}

#[test]
fn a_provider_hands_its_requests_to_a_built_in_wire_format() {
    let world = World::scripted([Reply::text("Relayed.")]);
    let stream_simple = "(model, context, options) =>
        openAICompletionsApi().streamSimple(model, context, { ...options, headers: { 'x-mine': 'yes' } })";
    let pi = with_provider(&world, "openAICompletionsApi", &world.model().base_url(), stream_simple);
    let pi = allowing(pi, &[&format!("net:{}", world.model().server().url())]);
    assert_eq!(pi.args(["-p", "Go"]).run().success().stdout, "Relayed.\n");
    let request = world.model().last();
    let headers = [request.http.header("authorization"), request.http.header("x-mine")];
    assert_eq!((request.prompt().as_str(), headers), ("Go", [Some("Bearer own-key"), Some("yes")]));
}

#[test]
fn each_update_carries_the_message_so_far() {
    let world = World::scripted([Reply::text("One, ").and_text("two.")]);
    let source =
        "export default (pi) => pi.on('message_update', ({ message, assistantMessageEvent: event }, ctx) => {
        if (event.type === 'text_delta') ctx.ui.notify(`${event.delta}|${message.content[0].text}`);
    });";
    let mut rpc = ours(&world).extension(world.write("a.ts", source)).arg("--grant").rpc();
    rpc.submit("Go");
    assert_eq!(rpc.wait_for_notice("two."), "two.|One, two.");
}

#[test]
fn a_child_agent_has_its_own_prompt_tools_and_guards() {
    let world = World::answering(|request| match (request.prompt().as_str(), request.last_result()) {
        ("Probe", None) => Reply::call("probe", json!({})),
        ("Probe", Some(result)) => Reply::text(result),
        (_, None) => Reply::call("secret", json!({})).and_call("bash", json!({"command": "touch made"})),
        (_, Some(_)) => Reply::text(request.tool_results().join("; ")),
    });
    let imports = "import { createAgentSession, DefaultResourceLoader, SessionManager } from '@earendil-works/pi-coding-agent';";
    let body = "const guard = (child) => child.on('tool_call', ({ toolName }) => ({ block: toolName === 'bash', reason: 'No shell' }));
        const resourceLoader = new DefaultResourceLoader({ systemPrompt: 'You are the child.', extensionFactories: [guard] });
        await resourceLoader.reload();
        const secret = { name: 'secret', parameters: { type: 'object' }, execute: async () => ({ content: [{ type: 'text', text: 'Seven' }] }) };
        const { session } = await createAgentSession({ resourceLoader, customTools: [secret], sessionManager: SessionManager.inMemory() });
        const seen = new Set();
        session.subscribe(({ type }) => seen.add(type));
        await session.prompt('Work');
        session.dispose();
        return [session.getLastAssistantText(), seen.has('agent_end')];";
    let script = world.write("~/probe/a.ts", probe_source(imports, body));
    assert_eq!(probed(ours(&world).extension(script).arg("--grant")), json!(["Seven; No shell", true]));
    assert_contains!(world.model().request(1).system(), "You are the child.");
    assert!(!world.model().last().tool_names().contains(&"secret") && !world.exists("made"));
}

#[test]
fn built_in_tools_run_on_a_scripts_own_operations() {
    let world = probing_world();
    let imports = "import { createBashTool, createEditTool, createFindTool, createLsTool, createReadTool } from '@earendil-works/pi-coding-agent';";
    let body = "let remote = 'one\\ntwo';
        const operations = {
            access: async () => {}, readFile: async () => Buffer.from(remote), writeFile: async (_, text) => { remote = text; },
            exists: () => true, readdir: () => ['b', 'a'], stat: (path) => ({ isDirectory: () => path === '/far/b' }),
            glob: (pattern, cwd) => [`${cwd}/b/${pattern}`],
            exec: async (command, cwd, { onData }) => (onData(Buffer.from(`${command} in ${cwd}`)), { exitCode: 0 }),
        };
        const run = async (create, given) => (await create('/far', { operations }).execute('id', given)).content[0].text;
        await run(createEditTool, { path: 'a', edits: [{ oldText: 'two', newText: 'three' }] });
        return [await run(createReadTool, { path: 'a', offset: 2 }), await run(createBashTool, { command: 'ls' }),
            await run(createLsTool, {}), await run(createFindTool, { pattern: 'c.txt' })];";
    let script = world.write("~/probe/a.ts", probe_source(imports, body));
    assert_eq!(probed(ours(&world).extension(script)), json!(["three", "ls in /far", "a\nb/", "b/c.txt"]));
}

#[test]
fn a_provider_names_its_default_model() {
    let world = World::scripted([Reply::text("Done.")]);
    let base_url = world.model().base_url();
    let source = format!(
        "const [one] = {MODELS};
        export default (pi) => pi.registerProvider('mine', {{ baseUrl: '{base_url}', apiKey: 'k', api: 'openai-completions',
            models: [one, {{ ...one, id: 'two' }}, {{ ...one, id: 'three' }}], getDefaultModelId: () => 'two' }});"
    );
    let pi = ours(&world).extension(world.write("~/probe/a.ts", source));
    let pi = allowing(pi, &[&format!("net:{}", world.model().server().url())]);
    pi.args(["--grant", "--provider", "mine", "-p", "Go"]).run().success();
    assert_eq!(world.model().last().body()["model"], "two");
}

#[test]
fn a_childs_hooks_shape_its_run_and_no_other() {
    let world = || {
        World::answering(|request| match (request.prompt().as_str(), request.last_result()) {
            ("Probe", None) => Reply::call("probe", json!({})),
            ("Probe", Some(result)) => Reply::text(result),
            (prompt, _) => Reply::text(format!("{prompt}, {}, {}", request.system(), request.body()["user"])),
        })
    };
    let imports = "import { createAgentSession, DefaultResourceLoader, getAgentDir, SessionManager } from '@earendil-works/pi-coding-agent';
        const said = (message, more) => ({ ...message, content: [{ type: 'text', text: message.content[0].text + more }] });";
    let body = "const turns = [];
        const hooks = (child) => {
            child.on('input', ({ text }) => ({ action: 'transform', text: `${text} hard` }));
            child.on('before_agent_start', () => ({ systemPrompt: 'be brief' }));
            child.on('context', ({ messages }) => ({ messages: messages.map((message) => said(message, ' now')) }));
            child.on('before_provider_request', ({ payload }) => ({ ...payload, user: 'Ann' }));
            child.on('message_end', ({ message }) => message.role === 'assistant' ? { message: said(message, '!') } : undefined);
            child.on('turn_end', ({ turnIndex }) => void turns.push(turnIndex));
        };
        const resourceLoader = new DefaultResourceLoader({ cwd: ctx.cwd, agentDir: getAgentDir(), extensionFactories: [hooks] });
        await resourceLoader.reload();
        const { session } = await createAgentSession({ model: ctx.model, resourceLoader, sessionManager: SessionManager.inMemory() });
        await session.prompt('Work');
        return [session.getLastAssistantText(), turns];";
    let seen = same_in_both(&probe_source(imports, body), world, |_, pi| probed(pi));
    assert_eq!(seen, json!(["Work hard now, be brief, \"Ann\"!", [0]]));
}
