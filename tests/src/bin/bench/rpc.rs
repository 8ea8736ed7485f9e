//! RPC mode. The client is bare pipes and parses nothing, since a round trip takes only microseconds.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    time::{Instant, SystemTime},
};

use crate::{Lap, Row, meter::Sample, printing::greeting, track::Racer};

pub const ROWS: &[Row] = &[
    Row { name: "RPC: launch to first reply", goal: Some(10.0), laps: 11, prepare: |racer| ask(racer, 0) },
    Row { name: "RPC: one round trip", goal: Some(10.0), laps: 5, prepare: |racer| ask(racer, 2000) },
];

/// Times the first reply, or else the mean of `round_trips` more.
fn ask(racer: Racer, round_trips: u32) -> Option<Lap> {
    let track = greeting(racer);
    Some(Box::new(move || {
        let program = match racer {
            Racer::Floor => track.floor("echo").arg("/dev/null"),
            Racer::Rival | Racer::Ours => track.agent(["--no-session", "--mode", "rpc"]),
        };
        let mut child =
            program.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a child");
        let mut input = child.stdin.take().expect("its input");
        let mut output = BufReader::new(child.stdout.take().expect("its output"));
        let mut line = String::new();
        let mut round_trip = || {
            input.write_all(b"{\"id\":\"1\",\"type\":\"get_state\"}\n").expect("an open pipe");
            line.clear();
            output.read_line(&mut line).expect("a reply");
            assert!(line.contains("get_state") && !line.contains("\"success\":false"), "{line}");
        };

        round_trip();
        let (answered, clock) = (SystemTime::now(), Instant::now());
        (0..round_trips).for_each(|_| round_trip());
        let each = clock.elapsed().checked_div(round_trips);
        drop(input);
        assert!(child.wait().expect("its end").success());
        let sample = track.sample();
        each.map_or(sample.until(answered), |each| Sample { ms: each.as_secs_f64() * 1e3, ..sample })
    }))
}
