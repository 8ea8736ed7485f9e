//! Print and JSON modes: start-up, long runs, streaming and resuming.

use pi_tests::{component, json};

use crate::{
    Lap, Row, fixtures,
    meter::Sample,
    track::{Racer, Track, calls, say, stream, words},
};

pub const ROWS: &[Row] = &[
    Row { name: "`-p hi`", goal: Some(40.0), laps: 21, prepare: |racer| hi(greeting(racer), Vec::new()) },
    Row { name: "`-p hi` with `hello` (pi: bare)", goal: Some(20.0), laps: 11, prepare: with_hello },
    Row { name: "300 `read` turns", goal: Some(20.0), laps: 5, prepare: read_turns },
    Row { name: "100,000 deltas in JSON mode", goal: Some(15.0), laps: 5, prepare: deltas },
    Row { name: "Resume a compacted 50 MB session", goal: Some(20.0), laps: 7, prepare: resume },
    Row { name: "One `tool_call` hook", goal: None, laps: 7, prepare: hook_cost },
];

pub fn greeting(racer: Racer) -> Track {
    Track::new(racer, vec![say("Hello.")])
}

pub fn hi(track: Track, flags: Vec<String>) -> Option<Lap> {
    track.laps([flags, words(["-p", "hi"])].concat(), "Hello.", None)
}

fn with_hello(racer: Racer) -> Option<Lap> {
    hi(greeting(racer), if racer == Racer::Rival { Vec::new() } else { words(["-e", "builtin:hello"]) })
}

fn read_turns(racer: Racer) -> Option<Lap> {
    let turns = (0..300).map(|turn| calls(turn, "read", [json!({"path": "notes.txt"})]));
    let track = Track::new(racer, turns.chain([say("Done.")]).collect());
    track.world.write("notes.txt", "A line of notes, about as long as a line of code.\n".repeat(40));
    track.laps(words(["-p", "Read on"]), "Done.", None)
}

fn deltas(racer: Racer) -> Option<Lap> {
    let track = Track::new(racer, vec![stream((0..100_000).map(|_| json!({"content": "word "})))]);
    track.laps(words(["--mode", "json", "Talk"]), "agent_settled", None)
}

fn resume(racer: Racer) -> Option<Lap> {
    let track = greeting(racer);
    let session = fixtures::session(&track.world, 10_000, 4300, true);
    track.laps(words(["--session", "session.jsonl", "-p", "hi"]), "Hello.", Some(session))
}

/// The difference that a guard makes to 10,000 calls, divided by 10,000.
fn hook_cost(racer: Racer) -> Option<Lap> {
    const TURNS: usize = 10;
    const CALLS: usize = 1000;
    let turns = (0..TURNS).map(|turn| calls(turn, "read", vec![json!({"path": "a"}); CALLS]));
    let track = (racer == Racer::Ours).then(|| Track::new(racer, turns.chain([say("Done.")]).collect()))?;
    track.world.write("a", "a");
    let guard = component("probe-guard");
    Some(Box::new(move || {
        track.agent(["--no-session", "-p", "go"]).run().success();
        let bare = track.sample();
        track.agent(["--no-session", "-p", "go", "--grant"]).extension(&guard).run().success();
        Sample { ms: (track.sample().ms - bare.ms) / (TURNS * CALLS) as f64, ..track.sample() }
    }))
}
