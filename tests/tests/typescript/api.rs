//! The reach of `pi` and `ctx`, held against pi's.

use std::collections::BTreeSet;

use crate::*;

fn done() -> World {
    World::answering(|_| Reply::text("Done."))
}

/// Every name that the script has told of in a notice.
fn names_told(rpc: Rpc) -> BTreeSet<String> {
    let seen = rpc.seen().iter().filter_map(|record| record["message"].as_str()?.strip_prefix("Has "));
    seen.flat_map(str::split_whitespace).map(str::to_owned).collect()
}

#[test]
fn every_member_and_every_field_of_an_event_is_there() {
    let world = || {
        let world = World::answering(|request| match (request.prompt().as_str(), request.last_result()) {
            ("Probe", None) => Reply::call("probe", json!({})),
            _ => Reply::text("Done."),
        });
        world.settings(json!({"compaction": {"keepRecentTokens": 1}}));
        world
    };
    let [in_pi, here] = in_each(include_str!("fixtures/members.mjs"), world, |_, pi| {
        let mut rpc = pi.rpc();
        rpc.prompt("Probe");
        rpc.prompt("Again");
        rpc.call(json!({"type": "bash", "command": "true"}));
        rpc.call(json!({"type": "compact"}));
        rpc.submit("/tour");
        let dialog = rpc.wait_for_ui("confirm");
        rpc.answer(&dialog, json!({"confirmed": true}));
        rpc.wait_for_notice("Toured");
        names_told(rpc)
    });
    assert!(in_pi.contains("session_before_tree.preparation") && in_pi.contains("ui.custom"), "{in_pi:?}");
    assert_eq!(Vec::from_iter(in_pi.difference(&here)), [""; 0]);
}

#[test]
fn a_virtual_model_routes_each_request_and_keeps_its_state() {
    let source = "export default (pi) => pi.registerVirtualModel({ provider: 'router', id: 'auto', name: 'Auto',
        route({ reason, state = 0, messages }, ctx) {
            ctx.ui.notify(`Routed ${reason} ${state} ${messages.at(-1).content[0].text}`);
            return { model: ctx.modelRegistry.getAll().find(({ id }) => id === 'main'), thinkingLevel: 'off', state: state + 1 };
        } });";
    let seen = same_in_both(source, done, |world, pi| {
        let mut rpc = pi.args(["--model", "router/auto"]).rpc();
        let routed = ["One", "Two"].map(|prompt| {
            rpc.submit(prompt);
            let notice = rpc.wait_for_notice("Routed");
            rpc.wait_for("agent_settled");
            notice
        });
        json!([routed, world.model().requests().len()])
    });
    assert_eq!(seen, json!([["Routed user 0 One", "Routed user 1 Two"], 2]));
}

#[test]
fn a_tool_fronts_for_tools_that_the_model_is_not_offered() {
    let source = "export default (pi) => {
        const parameters = { type: 'object', properties: {} };
        const said = (text) => ({ content: [{ type: 'text', text }], details: {} });
        const updated = Promise.withResolvers();
        pi.registerTool({ name: 'inner', label: 'Inner', description: 'Inner', parameters, exposure: 'codemode', namespace: { name: 'deep' },
            execute: async (_, given, signal, onUpdate) => (onUpdate(said('half')), said(`${await updated.promise} and whole`)) });
        pi.registerTool({ name: 'front', label: 'Front', description: 'Front', parameters,
            prepareLoadout: ({ callable, getNamespace }) => ({
                descriptions: { front: `Runs ${callable.flatMap(({ name }) => getNamespace(name) ? [`${getNamespace(name).name}.${name}`] : [])}` },
                hiddenDeclarations: ['write'],
            }),
            directCallError: (name, { getExposure }) => `${name} is ${getExposure(name)}`,
            async execute(_, given, signal, onUpdate, ctx) {
                const inner = ctx.tools.find(({ name }) => name === 'inner');
                return (await ctx.executeTool(inner.name, {}, { onUpdate: ({ content }) => updated.resolve(content[0].text) })).result;
            } });
    };";
    let world = || {
        World::scripted([Reply::call("inner", json!({})).and_call("front", json!({})), Reply::text("Done.")])
    };
    let seen = same_in_both(source, world, |world, pi| {
        pi.args(["-p", "Go"]).run().success();
        let request = world.model().last();
        json!([request.tool_names(), request.http.text().contains("Runs deep.inner"), request.tool_results()])
    });
    assert_eq!(
        seen,
        json!([["read", "bash", "edit", "front"], true, ["inner is codemode", "half and whole"]])
    );
}

#[test]
fn a_turns_end_shows_the_context_that_its_entries_would_leave() {
    let source = "export default (pi) => {
        pi.on('turn_end', () => ({ entries: [{ type: 'custom_message', customType: 'note', content: 'Noted', display: false }] }));
        pi.on('turn_end', ({ context }, ctx) => ctx.ui.notify(`Roles ${context.contextMessages.map(({ role }) => role)} ${context.canContinue}`));
    };";
    let seen = same_in_both(source, done, |_, pi| {
        let mut rpc = pi.rpc();
        rpc.submit("Go");
        json!(rpc.wait_for_notice("Roles"))
    });
    assert_contains!(seen.to_string(), "user,assistant,custom true");
}

#[test]
fn a_users_command_runs_on_a_scripts_operations() {
    let source = "export default (pi) => pi.on('user_bash', () => ({ operations: { async exec(command, cwd, { onData }) {
        const bytes = Buffer.from(`Far € ${command}`);
        onData(bytes.subarray(0, 5));
        onData(bytes.subarray(5));
        return { exitCode: 3 };
    } } }));";
    let seen = same_in_both(source, done, |_, pi| {
        let result = pi.rpc().call(json!({"type": "bash", "command": "away"}));
        json!([result["output"], result["exitCode"]])
    });
    assert_eq!(seen, json!(["Far € away", 3]));
}

#[test]
fn mcp_servers_come_and_go() {
    let source = "export default (pi) => {
        const config = { url: process.env.SERVER, enabled: false };
        pi.on('mcp_servers_change', ({ servers }, ctx) => ctx.ui.notify(`Servers [${servers.map(({ name }) => name)}] ${pi.getMcpServers().length}`));
        pi.registerCommand('add', { handler: async () => pi.registerMcpServer('docs', config) });
        pi.registerCommand('remove', { handler: async () => pi.unregisterMcpServer('docs') });
    };";
    let server = Server::start(|_| Response::status(404));
    let world = done();
    let pi = ours(&world).extension(world.write("a.ts", source)).env("SERVER", server.url());
    let mut rpc = allowing(pi, &["env:SERVER", &format!("net:{}", server.url())]).rpc();
    for (command, notice) in [("/add", "Servers [docs] 1"), ("/remove", "Servers [] 0")] {
        rpc.submit(command);
        assert_eq!(rpc.wait_for_notice("Servers"), notice);
    }
}

#[test]
fn a_new_sessions_setup_writes_messages_by_role() {
    let source = "export default (pi) => pi.registerCommand('seed', { handler: (_, ctx) => ctx.newSession({
        async setup(session) {
            const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0,
                cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } };
            const said = (text) => ({ content: [{ type: 'text', text }], timestamp: 1 });
            session.appendMessage({ role: 'user', ...said('Question') });
            session.appendMessage({ role: 'assistant', ...said('Answer'), api: 'a', provider: 'p', model: 'm', usage, stopReason: 'stop' });
        },
        withSession: async (ctx) => ctx.ui.notify('Seeded'),
    }) });";
    let seen = same_in_both(source, done, |_, pi| {
        let mut rpc = pi.rpc();
        rpc.submit("/seed");
        rpc.wait_for_notice("Seeded");
        let session = rpc.call(json!({"type": "get_messages"}));
        let messages = session["messages"].as_array().unwrap().iter().filter(|it| it["role"] != "system");
        messages.map(|message| json!([message["role"], message["content"][0]["text"]])).collect()
    });
    assert_eq!(seen, json!([["user", "Question"], ["assistant", "Answer"]]));
}

#[test]
fn built_in_tools_describe_their_structured_results() {
    let imports = "import { createBashToolDefinition, createReadToolDefinition } from '@earendil-works/pi-coding-agent';";
    let body = "const schemas = [createBashToolDefinition, createReadToolDefinition].map((create) => create(ctx.cwd).outputSchema);
        return JSON.parse(JSON.stringify(schemas, (key, value) => key === 'description' ? undefined : value));";
    let seen = same_in_both(&probe_source(imports, body), probing_world, |_, pi| probed(pi));
    assert_eq!(seen[0]["properties"]["exit_code"]["type"], "number");
}

#[test]
fn what_pi_ai_lacks_links_and_fails_by_name() {
    let imports = "import { createModels } from '@earendil-works/pi-ai'; import { loginAnthropic } from '@earendil-works/pi-ai/oauth';";
    let body = "return [createModels, loginAnthropic].map((use) => { try { use(); } catch ({ message }) { return message.split(' ')[0]; } });";
    let world = probing_world();
    let script = world.write("a.ts", probe_source(imports, body));
    assert_eq!(
        probed(ours(&world).extension(script)),
        json!(["pi-ai.createModels", "pi-ai/oauth.loginAnthropic"])
    );
}
