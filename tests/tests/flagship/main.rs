//! defender, subagents and usage-bars in the real binary, alone and together.

mod defender;
mod installing;
mod subagents;
mod together;
mod usage_bars;

use pi_tests::{ChatRequest, Pi, Reply, Response, Server, World, json, package_files};

const USAGE_VARIABLES: [&str; 7] = [
    "PI_CLAUDE_USAGE_ENDPOINT",
    "PI_CODEX_USAGE_ENDPOINT",
    "PI_ZAI_USAGE_ENDPOINT",
    "PI_GEMINI_USAGE_ENDPOINT",
    "PI_ANTIGRAVITY_USAGE_ENDPOINT",
    "PI_OPENCODE_GO_USAGE_ENDPOINT",
    "PI_KIRO_USAGE_ENDPOINT",
];

/// pi with these packages, each given with `-e` and granted what it asks for.
fn pi_with(world: &World, packages: &[&str], arguments: &[&str]) -> Pi {
    packages.iter().fold(world.pi(arguments).arg("--grant"), |pi, name| {
        let folder = world.root().join("packages").join(name);
        if !folder.exists() {
            package_files(name)
                .into_iter()
                .for_each(|(path, bytes)| drop(world.write(folder.join(path), bytes)));
        }
        pi.extension(folder)
    })
}

/// Starts a stand-in, and points every usage endpoint at it: `PI_ZAI_USAGE_ENDPOINT` at `/zai`, and so on.
fn usage_server(
    world: &mut World,
    answer: impl Fn(&pi_tests::Request) -> Response + Send + Sync + 'static,
) -> Server {
    let server = Server::start(answer);
    for variable in USAGE_VARIABLES {
        let name = variable.split('_').nth(1).unwrap().to_lowercase();
        world.set_env(variable, format!("{}/{name}", server.url()));
    }
    server
}

fn set_defender_mode(world: &World, mode: &str) {
    world.write("~/.pi/defender.yaml", format!("defaultMode: {mode}\n"));
}

fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

fn is_child(request: &ChatRequest) -> bool {
    request.tool("contact_supervisor").is_some()
}
