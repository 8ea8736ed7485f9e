//! `mcp-adapter` and `pi mcp`.

mod added;
mod cli;
mod configuration;
mod local;
mod real;
mod remote;

use pi_tests::{Reply, Value, World, json, tool_path};

const USER_FILE: &str = "~/.pi/agent/mcp.json";

/// A world with the package, whose model calls `mcp` with each prompt as the arguments.
fn world() -> World {
    let world = World::answering(|request| match request.roles().last() {
        Some(&"tool") => Reply::text(request.last_result().unwrap_or_default()),
        _ => match serde_json::from_str(&request.prompt()) {
            Ok(arguments) => Reply::call("mcp", arguments),
            Err(_) => Reply::text("Hello."),
        },
    });
    crate::install(&world, "mcp-adapter");
    world
}

fn configure(world: &World, servers: Value) {
    world.write_json(USER_FILE, json!({"mcpServers": servers}));
}

/// What the model reads after one call, in a pi of its own.
fn ask(world: &World, arguments: Value) -> String {
    world.pi(["-p", &arguments.to_string()]).run().success().stdout
}

/// What the model reads after one call in a running pi.
fn ask_in(rpc: &mut pi_tests::Rpc, world: &World, arguments: Value) -> String {
    rpc.prompt(&arguments.to_string());
    world.model().last().last_result().expect("a result")
}

/// The entry of a server that has bad habits, with further keys.
fn awkward(world: &World, more: Value) -> Value {
    let script = world.write("~/awkward.mjs", include_str!("awkward.mjs"));
    let mut entry = json!({"command": tool_path("node/bin/node"), "args": [script, world.path("~/log")]});
    entry.as_object_mut().expect("an entry").extend(more.as_object().cloned().expect("keys"));
    entry
}

/// The process ids of that server that received `method`.
fn receivers(world: &World, method: &str) -> Vec<String> {
    let log = if world.exists("~/log") { world.read("~/log") } else { String::new() };
    log.lines().filter_map(|line| line.strip_suffix(method)).map(|pid| pid.trim().to_owned()).collect()
}

/// Starts the servers on the official SDK, and returns their origin.
fn official(world: &World) -> (pi_tests::Running, String) {
    let script = world.write("~/official.mjs", include_str!("official.mjs"));
    let server = world.node([script, tool_path("package.json")]).spawn();
    server.wait_for_stdout(" is ready");
    let origin = server.stdout().split(' ').next().expect("an origin").to_owned();
    (server, origin)
}

/// Opens a page and follows its redirects, as a browser does.
fn browse(world: &World, url: &str) {
    world
        .node(["-e", "fetch(process.argv[1]).then((page) => process.exit(page.ok ? 0 : 1))", url])
        .run()
        .success();
}

fn page_in(text: &str) -> String {
    text.lines()
        .find(|line| line.starts_with("http"))
        .unwrap_or_else(|| panic!("no page in {text}"))
        .to_owned()
}
