//! `/debug`, `/bug` and the notices of cost.

use pi_tests::{assert_contains, assert_lacks};

use crate::*;

#[test]
fn the_debug_log_holds_the_conversation_and_a_bug_report_does_not() {
    let world = World::scripted([Reply::text("A private answer."), Reply::error(400, "No such luck")]);
    let terminal = open(world.pi(["A private question.", "Again"]));
    settle(&terminal, "No such luck");
    terminal.submit("/debug");
    terminal.wait_for("pi-debug.log. It holds");
    let log = world.read("~/.pi/agent/pi-debug.log");
    for part in ["100x30", "› ", r#""text":"A private answer.""#] {
        assert_contains!(log, part);
    }

    terminal.submit("/bug it refused");
    terminal.wait_for("Nothing was sent");
    let report = world.read("~/.pi/agent/pi-bug.md");
    for part in ["it refused", "Model: scripted/", "No such luck"] {
        assert_contains!(report, part);
    }
    assert_lacks!(report, "private");
    assert_eq!(world.model().requests().len(), 2);
}

#[test]
fn cache_misses_and_summaries_are_told_once_asked_for() {
    let world = World::answering(|request| {
        let cached = if request.prompt() == "hit" { 30_000 } else { 0 };
        let usage = json!({"prompt_tokens": 30_000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}});
        Reply::text(format!("Heard: {}", request.prompt().lines().next().unwrap())).raw_usage(Some(usage))
    });
    world.settings(json!({"compaction": {"keepRecentTokens": 1}, "notices": {"compactionCosts": true}}));
    let terminal = open(world.pi(["first", "hit", "miss"]));
    assert_lacks!(settle(&terminal, "Heard: miss"), "cache missed");
    terminal.submit("/settings");
    terminal.send(format!("cache miss\r{}", pi_tests::key::ESCAPE));
    let screen = terminal.wait_for("The cache missed: 30k tokens");
    assert_eq!(screen.matches("cache missed").count(), 1);
    terminal.submit("/compact");
    terminal.wait_for("That summary took");
}
