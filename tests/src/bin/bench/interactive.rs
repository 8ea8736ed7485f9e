//! The terminal.

use std::{
    fs, thread,
    time::{Duration, SystemTime},
};

use pi_tests::{Response, Terminal, json, key};

use crate::{
    Lap, Row, fixtures,
    meter::Sample,
    printing::greeting,
    track::{Racer, Track, chunk, say},
};

pub const ROWS: &[Row] = &[
    Row {
        name: "Terminal: launch to first key",
        goal: Some(10.0),
        laps: 11,
        prepare: |racer| first_key(racer, 0),
    },
    Row {
        name: "Terminal: the same, resuming 10,000 messages",
        goal: Some(10.0),
        laps: 3,
        prepare: |racer| first_key(racer, 5000),
    },
    Row { name: "Terminal: `pi -r` among 5,000 sessions", goal: None, laps: 3, prepare: picker },
    Row {
        name: "Terminal: CPU per key, 10 messages",
        goal: None,
        laps: 3,
        prepare: |racer| cpu(racer, 5, typing),
    },
    Row {
        name: "Terminal: CPU per key, 10,000 messages",
        goal: None,
        laps: 1,
        prepare: |racer| cpu(racer, 5000, typing),
    },
    Row {
        name: "Terminal: CPU per streamed delta, 10 messages",
        goal: Some(10.0),
        laps: 3,
        prepare: |racer| cpu(racer, 5, streaming),
    },
    Row {
        name: "Terminal: CPU per streamed delta, 10,000 messages",
        goal: Some(10.0),
        laps: 1,
        prepare: |racer| cpu(racer, 5000, streaming),
    },
    Row {
        name: "Terminal: CPU per idle second",
        goal: None,
        laps: 1,
        prepare: |racer| cpu(racer, 5, idling),
    },
];

const DELTAS: usize = 200;
const SETTLING: Duration = Duration::from_secs(1);

/// Opens the terminal on a session of `turns`, and waits until the editor shows a key.
fn open(track: &Track, turns: usize) -> Terminal {
    fixtures::session(&track.world, turns, 300, false);
    let program = match track.racer {
        Racer::Floor => track.floor("terminal").args([
            "session.jsonl",
            &track.port().to_string(),
            &format!("racing {}", fixtures::LAST_WORDS),
        ]),
        Racer::Rival | Racer::Ours => track.agent(["--session", "session.jsonl"]),
    };
    let terminal = program.terminal();
    terminal.wait_for("racing");
    terminal.send("§");
    terminal.wait_for("§");
    if turns > 0 {
        terminal.wait_for(fixtures::LAST_WORDS);
    }
    terminal
}

fn close(mut terminal: Terminal) {
    terminal.send(key::ctrl('c'));
    terminal.wait_until_gone("§");
    terminal.send(key::ctrl('d'));
    terminal.wait_for_exit();
}

fn first_key(racer: Racer, turns: usize) -> Option<Lap> {
    let track = greeting(racer);
    Some(Box::new(move || {
        let terminal = open(&track, turns);
        let shown = SystemTime::now();
        close(terminal);
        track.sample().until(shown)
    }))
}

/// From launch until the whole list is there.
fn picker(racer: Racer) -> Option<Lap> {
    const SESSIONS: usize = 5000;
    let track = greeting(racer);
    let session = fs::read(fixtures::session(&track.world, 10, 2000, false)).expect("a session");
    for index in 0..SESSIONS {
        track.world.write(format!("saved/all/{index}.jsonl"), &session);
    }
    Some(Box::new(move || {
        if racer == Racer::Floor {
            track.floor("grep").arg("saved").run().success();
            return track.sample();
        }
        let mut terminal = track.agent(["-r", "--session-dir", "saved/all"]).terminal();
        terminal.wait_until("the list", |screen| {
            screen.contains(&format!("1/{SESSIONS}")) && !screen.contains("Loading")
        });
        let shown = SystemTime::now();
        terminal.send(key::ESCAPE);
        terminal.wait_for_exit();
        track.sample().until(shown)
    }))
}

/// The CPU time of `work`, divided by the count of steps that it returns.
fn cpu(racer: Racer, turns: usize, work: fn(&Terminal) -> usize) -> Option<Lap> {
    let paced = |_, _: &_| {
        let deltas = (0..DELTAS).map(
            |index| json!({"content": if index % 20 == 19 { "`code`.\n\n" } else { "some **words** " }}),
        );
        let response =
            deltas.fold(Response::sse(), |it, delta| it.chunk(chunk(delta)).pause(Duration::from_millis(10)));
        response.chunk(say("the-end"))
    };
    let track = Track::answering(racer, paced);
    Some(Box::new(move || {
        let terminal = open(&track, turns);
        thread::sleep(SETTLING);
        let before = cpu_ms(&terminal);
        let steps = work(&terminal);
        let ms = (cpu_ms(&terminal) - before) / steps as f64;
        Sample { started: SystemTime::now(), ms, cpu_ms: f64::NAN, peak_mib: f64::NAN }
    }))
}

fn typing(terminal: &Terminal) -> usize {
    const KEYS: usize = 60;
    for typed in 1..=KEYS {
        terminal.send("z");
        terminal.wait_for(&"z".repeat(typed));
    }
    KEYS
}

fn streaming(terminal: &Terminal) -> usize {
    terminal.submit("Talk");
    terminal.wait_for("the-end");
    DELTAS
}

fn idling(_: &Terminal) -> usize {
    thread::sleep(Duration::from_secs(3));
    3
}

/// The CPU time so far of the agent, which is the meter's child, from Linux's scheduler.
fn cpu_ms(terminal: &Terminal) -> f64 {
    let agent =
        fs::read_to_string(format!("/proc/{0}/task/{0}/children", terminal.id())).expect("the meter's child");
    let threads = fs::read_dir(format!("/proc/{}/task", agent.trim())).expect("its threads");
    let nanoseconds = threads.filter_map(|thread| {
        fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    });
    nanoseconds.sum::<f64>() / 1e6
}
