//! compaction. The scripted model's window is 128,000 tokens: 85% is 108,800, and pi's own threshold is 111,616.

use pi_tests::{Gate, Model, Reply, Rpc, Value, World, assert_contains, assert_lacks, json};

use crate::with;

const ASKED: &str = "The context is nearly full";

fn handoff(status: &str) -> Reply {
    let secrets = "sk-0123456789abcdefghij DB_PASSWORD=hunter2hunter2 https://me:letmein@example.com";
    Reply::text(format!("## Objective\nShip it with {secrets}\n## Next action\nTest\n## Status\n`{status}`"))
}

/// A world whose second turn brings the context to `tokens`, and goes on with these replies.
fn world(tokens: u64, replies: impl IntoIterator<Item = Reply>) -> World {
    let start = [
        Reply::call("read", json!({"path": "old.txt"})),
        Reply::text("A long thought. ".repeat(100))
            .and_call("bash", json!({"command": "true"}))
            .usage(tokens, 0),
    ];
    let world = World::scripted(start.into_iter().chain(replies));
    world.write("old.txt", "Old content");
    world.settings(json!({"compaction": {"keepRecentTokens": 200}}));
    world
}

fn summaries(world: &World) -> Vec<String> {
    let entries = world.session_entries().into_iter().filter(|entry| entry["type"] == "compaction");
    entries.map(|entry: Value| entry["summary"].as_str().unwrap().to_owned()).collect()
}

fn print(world: &World) -> String {
    with(world, &["compaction"]).args(["-p", "Ship it"]).run().success().stdout
}

fn after_one_run(world: &World) -> Rpc {
    let mut rpc = with(world, &["compaction"]).rpc();
    rpc.prompt("Ship it");
    rpc
}

#[test]
fn the_handoff_becomes_the_summary_and_print_mode_waits_for_the_rest() {
    // Below pi's own threshold, and above it.
    for tokens in [109_000, 115_000] {
        let world = world(tokens, [handoff("continue").usage(tokens, 0), Reply::text("Shipped.")]);
        assert_eq!(print(&world), "Shipped.\n");
        assert_contains!(world.model().request(2).prompt(), ASKED);
        let expected = "## Objective\nShip it with [redacted] DB_PASSWORD=[redacted] https://me:[redacted]@example.com\n\
            ## Next action\nTest\n## Status\n`continue`\n\n## Files read\n- old.txt";
        assert_eq!(summaries(&world), [expected]);
        let resumed = world.model().last().http.text();
        assert_contains!(resumed, "A long thought.");
        for gone in ["Old content", ASKED, "hunter2"] {
            assert_lacks!(resumed, gone);
        }
    }
}

#[test]
fn only_continue_resumes() {
    for status in ["done", "ask-user"] {
        let world = world(109_000, [handoff(status), Reply::text("Welcome back.")]);
        let mut rpc = after_one_run(&world);
        rpc.wait_for("compaction_end");
        rpc.prompt("Hello again");
        assert_eq!(world.model().request(3).prompt(), "Hello again");
        assert_eq!(summaries(&world).len(), 1);
    }
}

#[test]
fn an_unusable_handoff_gives_way_to_a_summarising_call_and_that_to_pis_own() {
    let world_of = |replies: Vec<Reply>| world(109_000, [Reply::text("Sure!")].into_iter().chain(replies));
    let world = world_of(vec![handoff("continue"), Reply::text("Shipped.")]);
    assert_eq!(print(&world), "Shipped.\n");
    assert_contains!(world.model().request(3).prompt(), "[result of read] Old content");
    assert_contains!(summaries(&world)[0], "## Objective");

    let world =
        world_of(vec![Reply::error(400, "No"), Reply::text("Plain summary"), Reply::text("Shipped.")]);
    assert_eq!(print(&world), "Shipped.\n");
    assert_contains!(summaries(&world)[0], "Plain summary");
}

#[test]
fn a_manual_compaction_writes_the_same_form_and_does_not_resume() {
    let world = world(1_000, [Reply::text("Paused."), handoff("continue"), Reply::text("Welcome back.")]);
    let mut rpc = after_one_run(&world);
    let result = rpc.call(json!({"type": "compact", "customInstructions": "the parser"}));
    assert_contains!(result.to_string(), "## Objective");
    assert_contains!(world.model().last().prompt(), "focus on this: the parser");
    rpc.prompt("Hello again");
    assert_eq!(world.model().request(4).prompt(), "Hello again");
}

#[test]
fn it_obeys_the_setting() {
    let world = world(109_000, [Reply::text("Shipped.")]);
    world.settings(json!({"compaction": {"enabled": false}}));
    assert_eq!(print(&world), "Shipped.\n");
    assert_lacks!(world.model().last().http.text(), ASKED);
}

#[test]
fn an_aborted_handoff_compacts_nothing_and_is_not_asked_for_in_the_next_request() {
    let gate = Gate::new();
    let world = world(109_000, [Reply::text("## Obj").stall(&gate), Reply::text("As you wish.")]);
    let mut rpc = with(&world, &["compaction"]).rpc();
    rpc.submit("Ship it");
    gate.wait_until_reached();
    rpc.call(json!({"type": "abort"}));
    rpc.wait_for("agent_settled");
    rpc.prompt("Do this instead");
    assert_lacks!(world.model().last().http.text(), ASKED);
    assert_eq!(summaries(&world), [""; 0]);
}

#[test]
fn a_model_that_works_on_instead_is_interrupted_and_then_resumed() {
    let mut world = world(0, []);
    world.set_model(Model::answering(|request| {
        let text = request.http.text();
        let work =
            || Reply::text("A long thought. ".repeat(100)).and_call("bash", json!({"command": "true"}));
        if request.system().contains("You are given the transcript") {
            handoff("continue")
        } else if text.contains("The context was compacted. Go on") {
            Reply::text("Shipped.")
        } else {
            work().usage(if request.tool_results().is_empty() { 10 } else { 109_000 }, 0)
        }
    }));
    assert_eq!(print(&world), "Shipped.\n");
    assert_eq!(summaries(&world).len(), 1);
}

#[test]
fn the_terminal_shows_the_work_going_on() {
    let world = world(115_000, [handoff("continue").usage(115_000, 0), Reply::text("Shipped.")]);
    let terminal = with(&world, &["compaction"]).arg("Ship it").terminal();
    terminal.wait_for("Shipped.");
    assert_lacks!(terminal.text_with_scrollback(), ASKED);
    assert_eq!(summaries(&world).len(), 1);
}
