//! Examples that change what the model is sent.

use super::*;

/// The system prompt from `marker` on; what comes before is each program's own.
fn system_from(world: &World, marker: &str) -> Value {
    json!(world.model().last().system().split_once(marker).map(|(_, rest)| rest))
}

#[test]
fn pirate_extends_the_system_prompt_once_switched_on() {
    example("pirate.ts").shows("pirate speak", |world, pi| {
        let mut rpc = pi.rpc();
        notice(&mut rpc, "/pirate", "enabled");
        rpc.prompt("Go");
        system_from(world, "PIRATE MODE")
    });
}

#[test]
fn claude_rules_lists_the_projects_rules() {
    example("claude-rules.ts").allowing(&["read:."]).shows("rules/deep/b.md", |world, pi| {
        world.write(".claude/rules/a.md", "A");
        world.write(".claude/rules/deep/b.md", "B");
        pi.args(["-p", "Go"]).run().success();
        system_from(world, "## Project Rules")
    });
}

#[test]
fn prompt_customizer_adds_a_section() {
    example("prompt-customizer.ts").shows("read in chunks", |world, pi| {
        pi.args(["-p", "Go"]).run().success();
        json!(
            world
                .model()
                .last()
                .system()
                .lines()
                .filter(|line| line.starts_with("- For large files"))
                .collect::<Vec<_>>()
        )
    });
}

#[test]
fn input_transform_rewrites_one_prompt_and_answers_another() {
    example("input-transform.ts").shows("Respond briefly", |world, pi| {
        let mut rpc = pi.rpc();
        let pong = notice(&mut rpc, "ping", "pong");
        rpc.prompt("?quick why");
        json!([pong, world.model().last().texts("user")])
    });
}

#[test]
fn inline_bash_expands_a_command() {
    example("inline-bash.ts").allowing(&["exec:bash"]).shows("It is 42", |world, pi| {
        pi.args(["-p", "It is !{echo $((6 * 7))}"]).run().success();
        json!(world.model().last().prompt())
    });
}

#[test]
fn send_user_message_starts_a_run() {
    example("send-user-message.ts").shows("Why", |world, pi| {
        let mut rpc = pi.rpc();
        rpc.submit("/ask Why");
        rpc.wait_for("agent_settled");
        json!(world.model().last().texts("user"))
    });
}

#[test]
fn dynamic_resources_adds_a_skill_and_a_template() {
    example("dynamic-resources/index.ts").shows("skill:dynamic", |_, pi| {
        let listing = pi.rpc().call(json!({"type": "get_commands"}));
        let added =
            listing["commands"].as_array().unwrap().iter().filter(|command| command["source"] != "extension");
        added.map(|command| json!([command["name"], command["description"]])).collect()
    });
}
