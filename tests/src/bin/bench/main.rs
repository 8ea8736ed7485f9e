//! Races pi and this program against the same scripted model, in alternation. `cargo xtask bench` runs it.

mod fixtures;
mod floor;
mod growth;
mod interactive;
mod meter;
mod packages;
mod printing;
mod report;
mod rpc;
mod search;
mod track;

use std::env;

use meter::Sample;
use track::Racer;

/// Does the work once.
type Lap = Box<dyn FnMut() -> Sample>;

/// One piece of work.
struct Row {
    name: &'static str,
    /// How many times faster than its rival we mean to be.
    goal: Option<f64>,
    laps: usize,
    /// Sets the work up for a racer, unless that racer has no part in it.
    prepare: fn(Racer) -> Option<Lap>,
}

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.first().map(String::as_str) {
        Some(meter::COMMAND) => meter::run(&arguments[1..]),
        Some(floor::COMMAND) => floor::run(&arguments[1..]),
        Some(growth::COMMAND) => growth::run(&arguments[1..]),
        _ => race(&arguments),
    }
}

fn race(words: &[String]) -> std::io::Result<()> {
    let rows = [printing::ROWS, packages::ROWS, rpc::ROWS, interactive::ROWS, search::ROWS];
    let chosen = rows
        .into_iter()
        .flatten()
        .filter(|row| words.is_empty() || words.iter().any(|word| row.name.contains(word)));
    println!("{}", report::HEADING);
    let mut results = Vec::new();
    for row in chosen {
        let mut racers =
            [Racer::Rival, Racer::Ours, Racer::Floor].map(|racer| ((row.prepare)(racer), Vec::new()));
        for _ in 0..=row.laps {
            for (lap, samples) in &mut racers {
                samples.extend(lap.as_mut().map(|lap| lap()));
            }
        }
        // The first lap fills the caches of the program and of the system.
        let [rival, ours, floor] =
            racers.map(|(_, samples)| report::Summary::of(samples.get(1..).unwrap_or_default()));
        let result = report::Outcome { row, rival, ours: ours.expect("we run every row"), floor };
        println!("{result}");
        results.push(result);
    }
    env::var_os("PI_BENCH_CHART").map_or(Ok(()), |path| std::fs::write(path, report::chart(&results)))
}
