//! `kill -9` at seeded moments of a run.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use pi_tests::{Reply, Value, World, json};
use proptest::{
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};

const KILLS: usize = 60;

#[test]
fn every_message_that_was_reported_survives_and_the_next_start_works() {
    let world = World::answering(|request| match request.prompt().as_str() {
        "stop" => Reply::text("Stopped."),
        _ => Reply::text("Reading ").and_text("on.").and_call("read", json!({"path": "a"})),
    });
    world.write("a", "alpha");
    let mut random = TestRunner::deterministic();
    for kill in 0..KILLS {
        let file = format!("{}.jsonl", kill % 10);
        let mut command = world.pi(["--mode", "json", "--session", &file, "work"]).command();
        let mut pi = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(pi.stdout.take().unwrap()).lines().map_while(Result::ok);
        let mut reported: Vec<_> =
            lines.by_ref().take((1..40usize).new_tree(&mut random).unwrap().current()).collect();
        pi.kill().unwrap();
        pi.wait().unwrap();
        reported.extend(lines);

        assert_eq!(world.pi(["-p", "--session", &file, "stop"]).run().success().stdout, "Stopped.\n");
        let parse = |line: &str| serde_json::from_str::<Value>(line).ok();
        let saved: Vec<_> =
            world.read(&file).lines().filter_map(parse).map(|mut entry| entry["message"].take()).collect();
        for event in
            reported.iter().filter_map(|line| parse(line)).filter(|event| event["type"] == "message_end")
        {
            assert!(saved.contains(&event["message"]), "kill {kill} lost {event}");
        }
    }
}
