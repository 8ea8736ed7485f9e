//! Cost limits for a run and for a day.

use pi_tests::{Reply, World, assert_contains, json};

/// Every request costs a dollar, and the model works until it is told to stop.
fn tireless() -> World {
    let world = World::answering(|request| {
        let reply =
            if request.prompt() == "stop" { Reply::text("Stopped.") } else { Reply::call("ls", json!({})) };
        reply.usage(1_000_000, 0)
    });
    world.settings(json!({"compaction": {"enabled": false}, "defaultTools": ["ls"]}));
    world
}

#[test]
fn a_run_stops_before_the_next_request_and_can_be_continued() {
    let world = tireless();
    let output = world.pi(["-p", "work", "--max-cost", "2.5"]).run().exits_with(1);
    assert_contains!(output.stderr, "$3.0000 of $2.5");
    assert_eq!(world.model().requests().len(), 3);

    assert_eq!(world.pi(["-c", "-p", "stop", "--max-cost", "2.5"]).run().success().stdout, "Stopped.\n");
    assert_eq!(world.model().last().tool_results().len(), 3);
}

#[test]
fn the_daily_limit_counts_other_processes_and_a_flag_lifts_it() {
    let mut world = tireless();
    world.keep_clear_of_midnight();
    world.pi(["-p", "stop", "stop"]).run().success();
    world.settings(json!({"spendingLimit": {"perDay": 3}}));
    assert_contains!(world.pi(["-p", "work"]).run().exits_with(1).stderr, "daily spending limit");
    assert_eq!(world.model().requests().len(), 3);
    world.pi(["-p", "stop", "--max-daily-cost", "4"]).run().success();
}
