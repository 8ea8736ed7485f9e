//! Prompts, streaming, tools and the queue.

use pi_tests::{Gate, Reply, World, assert_contains, assert_lacks, json, key};

use crate::*;

#[test]
fn a_reply_streams_in_and_the_footer_counts_it() {
    let gate = Gate::new();
    let reply = Reply::thinking("Pondering.")
        .and_text("# Plan\n\nFirst **half**")
        .stall(&gate)
        .and_text(", second half.");
    let world = World::scripted([reply.usage(12_800, 2_000)]);
    world.write(".git/HEAD", "ref: refs/heads/trunk\n");
    world.write("AGENTS.md", "Be brief.");
    let terminal = start(&world);
    assert_contains!(terminal.wait_for("AGENTS.md"), "(trunk)");

    terminal.submit("Make a plan");
    assert_contains!(terminal.wait_for("First half"), "Working");
    gate.open();
    settle(&terminal, "First half, second half.");
    terminal.wait_for("$0.017 ↑13k ↓2.0k");
    terminal.wait_for("context 12% of 128k");

    terminal.send(key::ctrl('t'));
    assert_lacks!(terminal.wait_for("Thinking…"), "Pondering.");
}

#[test]
fn tool_output_is_live_folded_and_unfolds() {
    let command = "seq -f 'row %g.' 9; until [ -e go ]; do sleep 0.05; done";
    let edit = json!({"path": "a.txt", "edits": [{"oldText": "beta", "newText": "gamma"}]});
    let world = World::scripted([
        Reply::call("bash", json!({"command": command})),
        Reply::call("edit", edit),
        Reply::text("Done."),
    ]);
    world.write("a.txt", "alpha\nbeta\n");
    let terminal = start(&world);
    terminal.submit("Go");
    let running = terminal.wait_for("row 9.");
    assert_contains!(running, "○ $ seq");
    assert_contains!(running, "4 earlier lines");
    assert_lacks!(running, "row 1.");

    world.write("go", "");
    let done = settle(&terminal, "Done.");
    assert_contains!(done, "✓ $ seq");
    assert_contains!(done, "-2 beta\n   +2 gamma");
    terminal.send(key::ctrl('o'));
    terminal.wait_for("row 1.");
}

#[test]
fn messages_queue_visibly_and_are_sent_in_turn() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("One").stall(&gate), Reply::text("Two"), Reply::text("Three")]);
    let terminal = start(&world);
    terminal.submit("first");
    gate.wait_until_reached();
    terminal.send(format!("later{}", key::ALT_ENTER));
    terminal.submit("sooner");
    terminal.wait_for(" Steering: sooner\n Follow-up: later");
    gate.open();
    assert_lacks!(settle(&terminal, "Three"), "Steering");
    assert_eq!(world.model().last().texts("user"), ["first", "sooner", "later"]);
}

#[test]
fn escape_stops_the_run_and_gives_queued_text_back() {
    let gate = Gate::new();
    let world = World::scripted([Reply::text("Partial").stall(&gate)]);
    let terminal = start(&world);
    terminal.submit("first");
    terminal.wait_for("Partial");
    terminal.submit("queued");
    terminal.wait_for("Steering: queued");
    terminal.send(format!("typing{}", key::ESCAPE));
    settle(&terminal, "Stopped.");
    wait_for_editor(&terminal, "queued\n\ntyping");
    assert_eq!(world.model().requests().len(), 1);
}

#[test]
fn a_failure_is_shown_and_its_retry_can_be_stopped() {
    let world = World::scripted([Reply::error(503, "The server is overloaded")]);
    world.settings(json!({"retry": {"baseDelayMs": 50_000}}));
    let terminal = start(&world);
    terminal.submit("Hello");
    assert_contains!(terminal.wait_for("Retry 1 of 3"), "The server is overloaded");
    terminal.send(key::ESCAPE);
    terminal.wait_until_gone("escape stops");
}

#[test]
fn one_bang_shows_the_model_the_output_and_two_do_not() {
    let world = echoing();
    let terminal = start(&world);
    terminal.submit("!echo shown-$((6 * 7))");
    settle(&terminal, "shown-42");
    terminal.submit("!!echo hidden-$((6 * 7)); exit 3");
    assert_contains!(settle(&terminal, "hidden-42"), "exit 3");
    terminal.submit("!echo waiting-$((6 * 7)); sleep 600");
    terminal.wait_for("waiting-42");
    terminal.send(key::ESCAPE);
    settle(&terminal, "stopped");
    exchange(&terminal, "And?");
    let sent = world.model().last().texts("user").concat();
    assert_contains!(sent, "shown-42");
    assert_lacks!(sent, "hidden");
}

#[test]
fn a_command_never_takes_the_users_keys() {
    let world = World::scripted([
        Reply::call("bash", json!({"command": "cat; read x </dev/tty"})),
        Reply::text("Done."),
    ]);
    let terminal = start(&world);
    terminal.submit("Go");
    terminal.send("still mine");
    settle(&terminal, "Done.");
    wait_for_editor(&terminal, "still mine");
}

#[test]
fn prompts_on_the_command_line_are_sent_in_order() {
    let world = echoing();
    assert_contains!(settle(&open(world.pi(["one", "two"])), "Heard 2: two"), "Heard 1: one");
}
