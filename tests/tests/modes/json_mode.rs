//! JSON mode's streams and exit status.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use pi_tests::{Reply, Value, World};

const DELTAS: usize = 20_000;

fn talkative() -> World {
    World::scripted([(1..DELTAS).fold(Reply::text("word "), |reply, _| reply.and_text("word "))])
}

#[test]
fn a_reader_that_starts_late_loses_nothing() {
    let world = talkative();
    let pi = world
        .pi(["--mode", "json", "hi"])
        .command()
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    world.model().request(0);
    let output = pi.wait_with_output().unwrap();
    let events: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert_eq!(
        events.iter().filter(|event| event["assistantMessageEvent"]["type"] == "text_delta").count(),
        DELTAS
    );
    assert_eq!(events.last().unwrap()["type"], "agent_settled");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let world = talkative();
    let mut command = world.pi(["--mode", "json", "hi"]).command();
    let mut pi = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(pi.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let output = pi.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn a_refusal_is_an_event_and_not_an_exit_status() {
    let world = World::scripted([Reply::error(400, "never")]);
    let events = world.pi(["--mode", "json", "hi"]).run().success().json_lines();
    assert!(
        events
            .iter()
            .any(|event| event["type"] == "message_end" && event["message"]["stopReason"] == "error")
    );
}

#[test]
fn an_extensions_notice_stays_off_stdout() {
    let world = World::scripted([]);
    let output = world.pi(["--mode", "json", "-e", "builtin:hello", "/hello"]).run().success();
    assert_eq!(output.json_lines().len(), 1);
    assert_eq!(output.stderr, "[hello] Hello, world!\n");
}
