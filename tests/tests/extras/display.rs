//! session-timer, tps-tracker and ui-moto.

use pi_tests::{Gate, Reply, World, assert_contains, assert_lacks};

use crate::with;

#[test]
fn the_timer_ticks_during_a_run_and_then_shows_the_sum() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Working").stall(&gate)]);
    let terminal = with(&world, &["session-timer"]).terminal();
    terminal.wait_for("main");
    terminal.submit("hi");
    let screen = terminal.wait_until("a tick", |screen| screen.contains('⏱') && !screen.contains(" 0s"));
    assert_lacks!(screen, "(session");
    gate.open();
    terminal.wait_for("s (session ");
}

#[test]
fn the_rate_is_estimated_while_streaming_and_exact_at_the_end() {
    let gate = Gate::new();
    let pace = std::time::Duration::from_millis(100);
    let reply = (0..30).fold(Reply::thinking("Hm"), |reply, _| reply.pause(pace).and_text("word "));
    let world = World::scripted([reply.stall(&gate).usage(10, 77), Reply::text("Again").raw_usage(None)]);
    let terminal = with(&world, &["tps-tracker"]).terminal();
    terminal.wait_for("main");
    terminal.submit("hi");
    terminal.wait_until("an estimate", |screen| {
        screen.lines().any(|it| it.contains('~') && it.contains("tok/s"))
    });
    gate.open();
    terminal.wait_for("tok/s: 77 tokens in ");
    terminal.submit("more");
    terminal.wait_for("N/A tok/s: the provider reported no usage");
}

#[test]
fn the_header_follows_the_model_and_the_width_in_cells() {
    let world = World::scripted([]);
    world.write("漢字/a.txt", "");
    let terminal =
        with(&world, &["ui-moto"]).env("COLORTERM", "truecolor").cwd("漢字").terminal_sized(60, 20);
    // The label takes 18 cells, and the margins 2.
    let rule = |side: usize| format!(" {0} PI / main / 漢字 {0}", "─".repeat(side));
    terminal.wait_for(&rule(20));
    assert_contains!(terminal.raw(), "38;2;30;80;200");
    terminal.resize(80, 20);
    terminal.wait_for(&rule(30));
    terminal.submit("/model scripted/other");
    terminal.wait_for("─ PI / other / 漢字 ─");
}

#[test]
fn the_header_obeys_no_color() {
    let world = World::scripted([]);
    let terminal = with(&world, &["ui-moto"]).env("COLORTERM", "truecolor").env("NO_COLOR", "1").terminal();
    terminal.wait_for("─ PI / main / ");
    assert_lacks!(terminal.raw(), "38;2;");
}

#[test]
fn with_no_ui_they_add_nothing() {
    let world = World::scripted([Reply::text("ok")]);
    let output =
        with(&world, &["session-timer", "tps-tracker", "ui-moto"]).args(["-p", "hi"]).run().success();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("ok\n", ""));
}
