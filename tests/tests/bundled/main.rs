//! The bundled packages `mcp-adapter`, `llama-cpp`, `ketch` and `kiro`, through the real binary.

mod ketch;
mod kiro;
mod llama;
mod mcp;

use pi_tests::{Output, Rpc, Value, World, json, package_files};

/// Installs a package from its published files, with what it requires.
fn install(world: &World, name: &str) -> String {
    let folder = world.root().join("packages").join(name);
    for (path, content) in package_files(name) {
        world.write(folder.join(path), content);
    }
    let source = folder.display().to_string();
    world.pi(["install", &source, "--grant"]).run().success();
    source
}

/// Runs one tool with no model.
fn call_tool(world: &World, source: &str, tool: &str, arguments: Value) -> Output {
    world.pi(["ext", "call", source, tool, &arguments.to_string()]).run()
}

/// Waits for a list, and picks the option that holds `text`.
fn choose(rpc: &mut Rpc, text: &str) {
    let dialog = rpc.wait_for_ui("select");
    let options = dialog["options"].as_array().expect("options");
    let option = options.iter().find(|option| option.as_str().is_some_and(|it| it.contains(text)));
    let option = option.unwrap_or_else(|| panic!("no {text:?} in {dialog}")).clone();
    rpc.answer(&dialog, json!({"value": option}));
}

/// Waits for a question, and answers it.
fn type_in(rpc: &mut Rpc, text: &str) {
    let dialog = rpc.wait_for_ui("input");
    rpc.answer(&dialog, json!({"value": text}));
}

/// Sends a command without waiting for it, since it may ask questions.
fn begin(rpc: &mut Rpc, command: &str) {
    rpc.send(json!({"type": "prompt", "message": command}));
}

fn is_running(pid: &str) -> bool {
    let status =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().expect("ps");
    status.status.success() && !status.stdout.trim_ascii().starts_with(b"Z")
}
