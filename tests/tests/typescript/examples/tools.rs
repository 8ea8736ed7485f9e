//! Examples that add or replace tools.

use super::*;

#[test]
fn hello_greets() {
    example("hello.ts").calling("hello", json!({"name": "Ada"})).shows("Hello, Ada!", tool_results);
}

#[test]
fn dynamic_tools_registers_at_start_and_from_a_command() {
    let calls =
        || Reply::call("echo_session", json!({"message": "a"})).and_call("shout", json!({"message": "b"}));
    example("dynamic-tools.ts").replying(move || [calls(), Reply::text("Done.")]).shows(
        "[shout] b",
        |world, pi| {
            let mut rpc = pi.rpc();
            notice(&mut rpc, "/add-echo-tool shout", "shout");
            rpc.prompt("Go");
            json!(world.model().last().tool_results())
        },
    );
}

#[test]
fn structured_output_ends_the_run() {
    let answer = json!({"headline": "Short", "summary": "All well", "actionItems": ["rest"]});
    example("structured-output.ts").calling("structured_output", answer).shows("actionItems", |world, pi| {
        pi.args(["-p", "Go"]).run().success();
        let entries = world.session_entries();
        let result =
            &entries.iter().rfind(|entry| entry["message"]["role"] == "toolResult").unwrap()["message"];
        json!([world.model().requests().len(), result["content"], result["details"]])
    });
}

#[test]
fn tool_override_replaces_read() {
    let calls =
        || Reply::call("read", json!({"path": "notes.txt"})).and_call("read", json!({"path": ".env"}));
    let play =
        example("tool-override.ts").allowing(&["read:."]).replying(move || [calls(), Reply::text("Done.")]);
    play.shows("alpha", |world, pi| {
        world.write("notes.txt", "alpha");
        tool_results(world, pi)
    });
}

#[test]
fn minimal_mode_hands_calls_to_the_built_in_tools() {
    example("minimal-mode.ts")
        .calling("bash", json!({"command": "echo built-in"}))
        .shows("built-in", tool_results);
}

#[test]
fn bash_spawn_hook_changes_the_command_and_its_variables() {
    let call = json!({"command": "echo $PI_SPAWN_HOOK $FROM_PROFILE"});
    example("bash-spawn-hook.ts").calling("bash", call).shows("1 sourced", |world, pi| {
        world.write("~/.profile", "FROM_PROFILE=sourced\n");
        tool_results(world, pi)
    });
}

#[test]
fn truncated_tool_cuts_a_programs_output() {
    let play = example("truncated-tool.ts").allowing(&["shell"]).calling("rg", json!({"pattern": "x"}));
    play.shows("showing 2000 of 2500 lines", |world, pi| {
        let folder = world.write_program("bin/rg", "#!/bin/sh\nseq 2500\n").parent().unwrap().to_owned();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let results = tool_results(world, pi.env("PATH", path));
        // The rest names a temporary file.
        json!(results[0].as_str().unwrap().split("Full output").next())
    });
}
