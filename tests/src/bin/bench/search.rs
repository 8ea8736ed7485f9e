//! The `grep` and `find` tools against the programs whose libraries they use. Ours includes the whole run of `pi`.

use pi_tests::{Value, json};

use crate::{
    Lap, Row, fixtures,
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
];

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
