//! The `grep` and `find` tools and `@` against the programs whose libraries they use. A tool's time is the whole run of `pi`.

use std::time::Instant;

use pi_tests::{Value, json, key};

use crate::{
    Lap, Row, fixtures,
    meter::Sample,
    track::{Racer, Track, calls, say, words},
};

pub const ROWS: &[Row] = &[
    Row {
        name: "`grep` in 50,000 files (rival: ripgrep)",
        goal: Some(1.0),
        laps: 7,
        prepare: |racer| {
            search(racer, "grep", json!({"pattern": "needle"}), &["rg"], &["--hidden", "needle", "."])
        },
    },
    Row {
        name: "`find` in 50,000 files (rival: fd)",
        goal: Some(1.0),
        laps: 7,
        prepare: |racer| {
            search(
                racer,
                "find",
                json!({"pattern": "needle*"}),
                &["fd", "fdfind"],
                &["--hidden", "--glob", "needle*"],
            )
        },
    },
    Row {
        name: "Terminal: `@` among 50,000 files (rival: fd)",
        goal: Some(1.0),
        laps: 7,
        prepare: completion,
    },
];

/// From typing a name to seeing its file offered, with the folder read afresh. fd only lists the matches.
fn completion(racer: Racer) -> Option<Lap> {
    if racer != Racer::Ours {
        return search(racer, "find", json!({}), &["fd", "fdfind"], &["--hidden", "needle_49000"]);
    }
    let track = Track::new(racer, vec![say("Done.")]);
    fixtures::source_tree(&track.world);
    Some(Box::new(move || {
        let mut terminal = track.agent(["--no-session"]).terminal();
        terminal.wait_for("racing");
        let clock = Instant::now();
        terminal.send("@needle_49000");
        terminal.wait_for("needle_49000.rs");
        let ms = clock.elapsed().as_secs_f64() * 1e3;
        terminal.send(key::ctrl('u') + &key::ctrl('d'));
        terminal.wait_for_exit();
        Sample { ms, ..track.sample() }
    }))
}

/// The rival runs only if it is installed, under one of `programs`.
fn search(
    racer: Racer,
    tool: &'static str,
    arguments: Value,
    programs: &[&str],
    flags: &'static [&str],
) -> Option<Lap> {
    let track = Track::new(racer, vec![calls(0, tool, [arguments]), say("Done.")]);
    fixtures::source_tree(&track.world);
    if racer == Racer::Ours {
        return track.laps(words(["--mode", "json", "--tools", tool, "Search"]), "needle_49000", None);
    }
    if racer == Racer::Floor {
        return Some(Box::new(move || {
            track.floor(tool).arg("src").run().success();
            track.sample()
        }));
    }
    let program = programs.iter().find_map(|name| which::which(name).ok())?;
    Some(Box::new(move || {
        assert!(track.metered(&program).args(flags).run().success().stdout.contains("needle_49000"));
        track.sample()
    }))
}
