//! The small bundled extensions, through the real binary. Outside services and programs are local stand-ins.

mod compaction;
mod delegate;
mod display;
mod fast_mode;
mod images;
mod questions;
mod skills;
mod terminals;
mod together;
mod web;

use pi_tests::{Pi, Reply, Rpc, Value, World, json, package_files};

/// A run with these packages, and all that they ask for.
fn with(world: &World, packages: &[&str]) -> Pi {
    packages.iter().fold(world.pi(["--grant"]), |pi, name| {
        for (path, content) in package_files(name) {
            world.write(format!("~/packages/{name}/{}", path.display()), content);
        }
        pi.extension(world.path(format!("~/packages/{name}")))
    })
}

/// A model that answers the prompt `TOOL {ARGUMENTS}` with that call, and anything else with "ok".
fn obey(request: &pi_tests::ChatRequest) -> Reply {
    let prompt = request.prompt();
    let call = prompt
        .split_once(' ')
        .and_then(|(tool, rest)| Some((tool, serde_json::from_str::<Value>(rest).ok()?)));
    match call {
        Some((tool, arguments)) if request.last_result().is_none() => Reply::call(tool, arguments),
        _ => Reply::text("ok"),
    }
}

/// Has a model that [`obey`]s call a tool, and returns the result's text.
#[track_caller]
fn call(rpc: &mut Rpc, tool: &str, arguments: Value) -> String {
    let message = format!("{tool} {arguments}");
    rpc.call(json!({"type": "prompt", "message": message, "streamingBehavior": "followUp"}));
    let end = rpc.wait_until(tool, |it| it["type"] == "tool_execution_end" && it["toolName"] == tool);
    rpc.wait_for("agent_settled");
    end["result"]["content"][0]["text"].as_str().unwrap().to_owned()
}
