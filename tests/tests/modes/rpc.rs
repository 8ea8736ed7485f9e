//! RPC mode where pi is no guide: bad input, and ending.

use pi_tests::{Reply, Signal, World, assert_contains, eventually, json};

#[test]
fn each_bad_line_gets_a_failure_and_the_process_goes_on() {
    let world = World::scripted([]);
    let lines = "null\n{x\n{\"type\":\"nonesuch\"}\n{\"type\":\"prompt\",\"id\":7}\n\n{\"type\":\"get_state\",\"id\":\"a\u{2028}b\"}\r\n";
    let responses = world.pi(["--mode", "rpc"]).stdin(lines).run().success().json_lines();
    let summary: Vec<_> =
        responses.iter().map(|it| json!([it["id"], it["command"], it["success"]])).collect();
    let expected = json!([
        [null, "parse", false],
        [null, "parse", false],
        [null, "nonesuch", false],
        [7, "prompt", false],
        ["a\u{2028}b", "get_state", true],
    ]);
    assert_eq!(json!(summary), expected);
}

#[test]
fn a_line_past_the_limits_is_refused_and_the_next_is_served() {
    let world = World::scripted([]);
    let lines = format!("{}\n{}\n{{\"type\":\"get_state\"}}", "x".repeat(65 << 20), "[".repeat(100_000));
    let responses = world.pi(["--mode", "rpc"]).stdin(lines).run().success().json_lines();
    assert_contains!(responses[0]["error"].to_string(), "64 MiB");
    assert_eq!(json!([responses[1]["success"], responses[2]["success"]]), json!([false, true]));
}

#[test]
fn the_end_of_input_and_sigterm_end_its_children() {
    for by_signal in [false, true] {
        let world =
            World::scripted([Reply::call("bash", json!({"command": "echo $$ > tool; exec sleep 600"}))]);
        let mut pi = world.pi(["--no-session"]).rpc();
        pi.send(json!({"type": "bash", "command": "echo $$ > user; exec sleep 600"}));
        pi.submit("go");
        let pids = ["tool", "user"].map(|file| {
            eventually("the command has started", || world.exists(file) && world.read(file).ends_with('\n'));
            world.read(file)
        });
        if by_signal {
            pi.process().signal(Signal::TERM);
            pi.wait_for("agent_settled");
        }
        pi.close().exits_with(if by_signal { 143 } else { 0 });
        for pid in pids {
            eventually("the command has ended", || !world.exists(format!("/proc/{}/cwd", pid.trim())));
        }
    }
}

#[test]
fn the_tree_of_a_very_deep_session_is_served() {
    const DEPTH: usize = 60_000;
    let world = World::scripted([]);
    let mut file =
        json!({"type": "session", "version": 3, "id": "deep", "timestamp": "t", "cwd": world.project()})
            .to_string();
    for index in 1..=DEPTH {
        let parent = (index > 1).then(|| (index - 1).to_string());
        file += &format!(
            "\n{}",
            json!({"type": "custom", "id": index.to_string(), "parentId": parent, "customType": "x"})
        );
    }
    world.write("deep.jsonl", file + "\n");
    let output = world
        .pi(["--mode", "rpc", "--session", "deep.jsonl"])
        .stdin("{\"type\":\"get_tree\"}\n")
        .run()
        .success();
    assert_eq!(output.stdout.matches("\"customType\"").count(), DEPTH);
}

#[test]
fn a_prompt_with_a_broken_image_is_refused_before_it_enters_the_session() {
    let world = World::scripted([]);
    let mut pi = world.pi(["--offline"]).rpc();
    let images = json!([{"type": "image", "data": "bm90IGFuIGltYWdl", "mimeType": "image/png"}]);
    assert_eq!(pi.request(json!({"type": "prompt", "message": "look", "images": images}))["success"], false);
    assert!(world.sessions().is_empty());
}
