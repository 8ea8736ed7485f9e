//! Keys while an extension that should deal with them is slow or dead.

use std::time::{Duration, Instant};

use pi_tests::{Gate, assert_contains, assert_lacks, eventually, key};

use crate::*;

fn add_hooks(terminal: &Terminal, hooks: Value) {
    run(terminal, json!(["in-turn", ["registry.add", {"hooks": hooks}], ["echo", "added"]]));
    terminal.wait_for(r#"{"ok":"added"}"#);
}

#[test]
fn hooks_that_hang_hold_up_no_key() {
    let world = echoing();
    let terminal = with_probe(&world, &["ui"], "fullscreen");
    add_hooks(
        &terminal,
        json!({"terminal_input": ["sleep", 3_600_000], "autocomplete": ["sleep", 3_600_000]}),
    );
    terminal.send("every key in order");
    wait_for_editor(&terminal, "every key in order");
    terminal.send(key::ENTER);
    settle(&terminal, "Heard 1: every key in order");
}

#[test]
fn a_letter_is_drawn_before_its_filter_has_answered() {
    let world = echoing();
    let terminal = with_probe(&world, &["ui"], "fullscreen");
    add_hooks(&terminal, json!({"terminal_input": ["in-turn", ["sleep", 20], ["echo", {"data": "Ω"}]]}));
    let drawn_and_replaced = || {
        let raw = terminal.raw();
        let frames: Vec<_> = raw
            .split("\x1b[?2026l")
            .map(|frame| (frame.matches('§').count(), frame.matches('Ω').count()))
            .collect();
        frames.windows(2).any(|pair| pair[1].0 < pair[0].0 && pair[1].1 > pair[0].1)
    };
    // On a busy machine an answer may be too late to count, or there before the frame.
    eventually("a letter that was drawn and then replaced", || {
        terminal.send("§");
        let pressed = Instant::now();
        eventually("the answer", || drawn_and_replaced() || pressed.elapsed() > Duration::from_millis(300));
        drawn_and_replaced()
    });
}

#[test]
fn typing_shows_while_an_editor_is_stuck_and_is_kept_when_it_goes() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Hm").stall(&gate), Reply::text("Done.")]);
    let terminal = with_probe(&world, &["ui"], "fullscreen");
    terminal.submit("Go");
    terminal.wait_for("Hm");
    run(&terminal, json!(["view.stuck"]));
    terminal.wait_for("stuck editor");
    terminal.send(format!("{}not losx{}t", key::ESCAPE, key::BACKSPACE));
    wait_for_editor(&terminal, "not lost");
    terminal.send(key::ESCAPE);
    settle(&terminal, "Stopped.");
    assert_lacks!(terminal.wait_for("stopped answering"), "stuck editor");
    terminal.send(key::ENTER);
    assert_contains!(settle(&terminal, "Done."), "› not lost");
}

#[test]
fn a_command_typed_before_the_extensions_have_started_waits_for_them_with_its_keys() {
    let world = echoing();
    let terminal = open(world.pi([""; 0]).extension(component("probe")));
    terminal.send("/tools\rprobe");
    terminal.wait_until("the probe's tool, filtered", |screen| {
        screen.contains("› probe") && screen.contains("[x] probe")
    });
}
