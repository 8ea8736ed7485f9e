//! Programs that were written for pi drive our binary, and one of ours embeds the library.

use std::env;

use pi_tests::{Reply, Value, World, assert_contains, binary, component, json, tool_path};

fn reading_world() -> World {
    let world =
        World::scripted([Reply::call("read", json!({"path": "a.txt"})), Reply::text("It says alpha.")]);
    world.write("a.txt", "alpha");
    world
}

#[test]
fn pis_own_rpc_client() {
    let world = reading_world();
    // The client always starts `node CLI ARGUMENTS`, so this `node` runs its first argument.
    world.write_program("bin/node", "#!/bin/sh\nexec \"$@\"\n");
    world.write(
        "drive.mjs",
        r#"
        const { RpcClient } = await import(process.argv[2]);
        const client = new RpcClient({ cliPath: process.argv[3] });
        await client.start();
        const events = await client.promptAndWait("Read a.txt");
        const text = await client.getLastAssistantText();
        const { toolCalls } = await client.getSessionStats();
        await client.stop();
        console.log(JSON.stringify([events.at(-1).type, text, toolCalls]));
        "#,
    );
    let library = tool_path("node_modules/@earendil-works/pi-coding-agent/dist/index.js");
    let output =
        world.node(["drive.mjs"]).arg(library).arg(binary()).env("PATH", world.path("bin")).run().success();
    assert_eq!(output.json_lines(), [json!(["agent_settled", "It says alpha.", 1])]);
}

#[test]
fn the_acp_adapter() {
    let world = reading_world();
    // With no npm on its path, it makes no check for updates.
    let mut adapter = world
        .node([tool_path("node_modules/.bin/pi-acp")])
        .env("PI_ACP_PI_COMMAND", binary())
        .env("PATH", world.path("bin"))
        .spawn();
    let mut call = |id: u32, method: &str, params: Value| {
        adapter
            .write(format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})));
        adapter.wait_for_stdout(&format!("\"id\":{id},"));
        let lines = adapter.stdout();
        let mut records = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        (records.find(|record| record["id"] == id).unwrap(), lines.clone())
    };
    call(1, "initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
    let (opened, _) = call(2, "session/new", json!({"cwd": world.project(), "mcpServers": []}));
    let prompt = json!({"sessionId": opened["result"]["sessionId"], "prompt": [{"type": "text", "text": "Read a.txt"}]});
    let (answered, updates) = call(3, "session/prompt", prompt);

    assert_eq!(answered["result"]["stopReason"], "end_turn", "{updates}");
    assert_contains!(updates, "tool_call_update");
    assert_contains!(updates, "It says alpha.");
}

#[test]
fn the_embedding_example() {
    let calls = Reply::call("count_words", json!({"text": "to be or not to be"}))
        .and_call("greet", json!({"name": "Ada"}));
    let world = World::scripted([calls, Reply::text("Six.")]);
    // `cargo test --workspace` builds examples beside the program.
    let example =
        binary().with_file_name("examples").join("embed").with_extension(env::consts::EXE_EXTENSION);
    assert_eq!(world.program(example).arg(component("hello")).run().success().stdout, "Six.");
    assert_eq!(world.model().last().tool_results(), ["6", "Hello, Ada!"]);
    assert!(world.sessions().is_empty());
}
