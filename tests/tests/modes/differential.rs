//! The same scripted conversations through pi and through us, compared field by field.
//!
//! Ids, times and paths are replaced by stable names. Wording that is our own (prompts, tool descriptions,
//! error messages) and sizes that depend on it are replaced by a mark, so their presence still counts.

use std::collections::HashMap;

use pi_tests::{Gate, Model, Reply, Rpc, Value, World, json};

const VARYING: [&str; 15] = [
    "tokensBefore",
    "timestamp",
    "labelTimestamp",
    "durationMs",
    "wall_time_seconds",
    "baseUrl",
    "cwd",
    "sessionFile",
    "parentSession",
    "path",
    "error",
    "errorMessage",
    "finalError",
    "estimatedTokensAfter",
    "sections",
];
const IDS: [&str; 10] = [
    "id",
    "parentId",
    "leafId",
    "entryId",
    "targetId",
    "sessionId",
    "firstKeptEntryId",
    "toolCallId",
    "fromId",
    "responseId",
];

#[derive(Default)]
struct Normaliser(HashMap<String, usize>);

impl Normaliser {
    fn apply(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => {
                fields.sort_keys();
                for (key, field) in fields {
                    match (key.as_str(), &mut *field) {
                        (key, _) if VARYING.contains(&key) => *field = "*".into(),
                        (key, Value::String(id)) if IDS.contains(&key) => {
                            let next = self.0.len();
                            *id = format!("#{}", self.0.entry(id.clone()).or_insert(next));
                        }
                        // Each program has its own words between the parts of a summary.
                        ("summary", Value::String(text)) => {
                            *text = text.lines().next().unwrap_or_default().into()
                        }
                        ("toolsAdded", Value::Array(tools)) => {
                            tools.iter_mut().for_each(|it| *it = it["name"].take())
                        }
                        _ => self.apply(field),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Everything that one program wrote: its records, then its session files, oldest first.
fn transcript(world: &World, stdout: Vec<Value>) -> Vec<String> {
    let files = world.sessions().into_iter().map(|file| world.read(file)).collect::<String>();
    let saved = files.lines().map(|line| serde_json::from_str(line).unwrap());
    let mut normaliser = Normaliser::default();
    let normalise = |mut record: Value| {
        if record["type"] == "message_update" {
            // pi writes the usage as it is by the time the event is sent, which may be many chunks later.
            record["usage"] = "*".into();
        }
        normaliser.apply(&mut record);
        record.to_string()
    };
    // How often a running command reports depends on timing.
    stdout
        .into_iter()
        .chain(saved)
        .filter(|it| it["type"] != "tool_execution_update")
        .map(normalise)
        .collect()
}

fn assert_same(theirs: &[String], ours: &[String]) {
    if let Some(at) = (0..theirs.len().max(ours.len())).find(|&at| theirs.get(at) != ours.get(at)) {
        let from =
            |records: &[String]| records.iter().skip(at).take(3).cloned().collect::<Vec<_>>().join("\n");
        panic!("record {at} differs\npi:\n{}\n\nours:\n{}", from(theirs), from(ours));
    }
}

fn world_with(replies: Vec<Reply>) -> World {
    let world = World::scripted(replies);
    world.settings(json!({"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 10}}));
    world.write("a.txt", "alpha\n");
    world
}

fn compare_rpc(replies: impl Fn(&Gate) -> Vec<Reply>, drive: impl Fn(&mut Rpc, &Gate, &World)) {
    let [theirs, ours] = [true, false].map(|is_reference| {
        let gate = Gate::new();
        let world = world_with(replies(&gate));
        let mut pi = if is_reference { world.reference_pi(["-ne"]) } else { world.pi(["-ne"]) }.rpc();
        drive(&mut pi, &gate, &world);
        transcript(&world, pi.close().success().json_lines())
    });
    assert_same(&theirs, &ours);
}

fn ask(pi: &mut Rpc, commands: &[&str]) {
    commands.iter().for_each(|command| drop(pi.request(json!({"type": command}))));
}

fn wait_for_text(pi: &mut Rpc) {
    pi.wait_until("a text delta", |event| event["assistantMessageEvent"]["type"] == "text_delta");
}

#[test]
fn tools_and_thinking_in_json_mode() {
    let [theirs, ours] = [true, false].map(|is_reference| {
        let world = world_with(vec![
            Reply::thinking("Let me ")
                .and_thinking("look.")
                .and_text("Reading.")
                .and_call("read", json!({"path": "a.txt"})),
            Reply::call("bash", json!({"command": "echo hi"})),
            Reply::text("Do").and_text("ne."),
            Reply::error(400, "refused"),
        ]);
        let arguments = ["--mode", "json", "first", "second"];
        let pi = if is_reference { world.reference_pi(arguments) } else { world.pi(arguments) };
        transcript(&world, pi.run().success().json_lines())
    });
    assert_same(&theirs, &ours);
}

#[test]
fn steering_and_follow_ups() {
    let replies = |gate: &Gate| {
        let first = Reply::text("Working").stall(gate).and_call("read", json!({"path": "a.txt"}));
        vec![first, Reply::text("Steered."), Reply::text("Steered again."), Reply::text("Followed.")]
    };
    compare_rpc(replies, |pi, gate, _| {
        pi.call(json!({"type": "prompt", "message": "go"}));
        wait_for_text(pi);
        pi.request(json!({"type": "prompt", "message": "refused while busy"}));
        pi.call(json!({"type": "follow_up", "message": "afterwards"}));
        pi.call(json!({"type": "steer", "message": "left"}));
        pi.call(json!({"type": "prompt", "message": "right", "streamingBehavior": "steer"}));
        ask(pi, &["get_state"]);
        gate.open();
        pi.wait_for("agent_settled");
        ask(pi, &["get_messages", "get_last_assistant_text", "get_session_stats"]);
    });
}

#[test]
fn abort_and_carry_on() {
    compare_rpc(
        |gate| vec![Reply::text("Half").stall(gate), Reply::text("Whole.")],
        |pi, _, _| {
            pi.call(json!({"type": "prompt", "message": "go"}));
            wait_for_text(pi);
            pi.call(json!({"type": "steer", "message": "never sent"}));
            ask(pi, &["clear_queue", "abort", "get_state"]);
            pi.wait_for("agent_settled");
            pi.prompt("again");
        },
    );
}

#[test]
fn retries_that_succeed_and_that_run_out() {
    let busy = || Reply::error(503, "overloaded");
    compare_rpc(
        |_| vec![busy(), busy(), Reply::text("At last."), busy(), busy(), busy(), busy()],
        |pi, _, _| {
            pi.prompt("one");
            pi.prompt("two");
            ask(pi, &["get_messages"]);
        },
    );
}

#[test]
fn manual_compaction() {
    compare_rpc(
        |_| ["One.", "Two.", "The summary.", "Three."].map(Reply::text).into(),
        |pi, _, _| {
            ask(pi, &["compact"]);
            pi.prompt("a first prompt that will be summarised");
            pi.prompt("a second prompt that is long enough to be kept as it is");
            ask(pi, &["compact", "get_messages", "get_session_stats"]);
            pi.prompt("third");
        },
    );
}

#[test]
fn compaction_on_overflow() {
    let overflow = || Reply::error(400, "This model's maximum context length is 100 tokens");
    compare_rpc(
        |_| {
            vec![
                Reply::text("One."),
                overflow(),
                Reply::text("The summary."),
                Reply::text("More."),
                Reply::text("Two."),
            ]
        },
        |pi, _, _| {
            pi.prompt("a first prompt that will be summarised");
            pi.prompt("a second prompt that is long enough to be kept as it is");
        },
    );
}

#[test]
fn fork_clone_switch_and_new() {
    compare_rpc(
        |_| ["One.", "Two.", "Forked.", "Cloned.", "New."].map(Reply::text).into(),
        |pi, _, _| {
            pi.call(json!({"type": "set_session_name", "name": "Named"}));
            pi.prompt("first");
            pi.prompt("second");
            let original = pi.call(json!({"type": "get_state"}))["sessionFile"].take();
            let second = pi.call(json!({"type": "get_fork_messages"}))["messages"][1]["entryId"].take();
            pi.call(json!({"type": "get_entries", "since": second}));
            pi.request(json!({"type": "get_entries", "since": "nonesuch"}));
            pi.call(json!({"type": "fork", "entryId": second}));
            pi.prompt("instead");
            ask(pi, &["clone", "get_tree"]);
            pi.prompt("more");
            ask(pi, &["new_session", "get_state"]);
            pi.prompt("fresh");
            pi.call(json!({"type": "switch_session", "sessionPath": original}));
            ask(pi, &["get_state", "get_entries", "export_html"]);
        },
    );
}

#[test]
fn models_settings_and_the_shell() {
    compare_rpc(
        |_| vec![Reply::text("Seen.")],
        |pi, _, world| {
            ask(
                pi,
                &[
                    "get_available_models",
                    "get_available_thinking_levels",
                    "cycle_thinking_level",
                    "cycle_model",
                ],
            );
            pi.call(json!({"type": "set_thinking_level", "level": "max"}));
            ask(pi, &["get_available_thinking_levels", "cycle_thinking_level"]);
            pi.request(json!({"type": "set_model", "provider": "none", "modelId": "none"}));
            pi.call(json!({"type": "set_model", "provider": Model::PROVIDER, "modelId": Model::ID}));
            for command in
                ["set_steering_mode", "set_follow_up_mode", "set_auto_compaction", "set_auto_retry"]
            {
                pi.call(json!({"type": command, "mode": "all", "enabled": false}));
            }
            pi.call(json!({"type": "bash", "command": "echo shown; exit 3"}));
            pi.call(json!({"type": "bash", "command": "echo hidden", "excludeFromContext": true}));
            ask(pi, &["abort_bash", "abort_retry", "abort", "get_commands", "get_state", "nonesuch"]);
            pi.prompt("what ran?");
            assert_eq!(world.model().last().texts("user").len(), 2);
        },
    );
}

#[test]
fn each_continues_the_others_session() {
    let read = || Reply::call("read", json!({"path": "a.txt"}));
    let world = world_with(vec![read(), Reply::text("1"), read(), Reply::text("2"), Reply::text("3")]);
    world.pi(["-p", "ours"]).run().success();
    world.reference_pi(["-c", "-p", "theirs"]).run().success();
    assert_eq!(world.model().last().texts("user"), ["ours", "theirs"]);
    world.pi(["-c", "-p", "ours again"]).run().success();
    assert_eq!(world.model().last().tool_results(), ["alpha\n", "alpha\n"]);
    assert_eq!(world.model().last().tool_names(), world.model().request(0).tool_names());
    assert_eq!(world.sessions().len(), 1);
}
