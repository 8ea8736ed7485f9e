//! Moving between and within sessions.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json, key};

use crate::*;

#[test]
fn a_named_session_is_left_and_resumed() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "alpha");
    terminal.submit("/name first try");
    terminal.wait_for("· first try");
    terminal.submit("/session");
    terminal.wait_for("1 yours, 1 reply");
    terminal.submit("/new");
    terminal.submit("beta");
    assert_lacks!(settle(&terminal, "Heard 1: beta"), "alpha");

    terminal.submit("/resume");
    terminal.wait_for("first try");
    terminal.submit("first");
    assert_contains!(terminal.wait_for("Resumed the session."), "Heard 1: alpha");
    assert_contains!(exchange(&terminal, "gamma"), "Heard 2: gamma");
    assert_eq!(terminal.title(), "pi - first try - project");
}

#[test]
fn the_resume_flag_opens_the_same_picker() {
    let world = echoing();
    for prompt in ["alpha", "beta"] {
        world.pi(["-p", prompt]).run().success();
    }
    let terminal = world.pi(["-r"]).terminal();
    terminal.wait_for("1/2");
    terminal.submit("alph");
    terminal.wait_for("Heard 1: alpha");
    terminal.send(key::UP);
    wait_for_editor(&terminal, "alpha");
}

#[test]
fn the_tree_goes_back_to_a_prompt_and_branches() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "one");
    exchange(&terminal, "two");
    terminal.send(key::ESCAPE.repeat(2));
    terminal.wait_for("Session tree");
    terminal.send(format!("{}{1}{1}", key::UP, key::ENTER));
    assert_lacks!(terminal.wait_for("Moved to that point."), "Heard 2");
    wait_for_editor(&terminal, "two");
    terminal.submit(" again");
    settle(&terminal, "Heard 2: two again");
    terminal.submit("/tree");
    assert_contains!(terminal.wait_for("├ • you: two again"), "└   you: two");
}

#[test]
fn fork_and_clone_make_new_sessions() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "one");
    exchange(&terminal, "two");
    terminal.submit("/clone");
    assert_contains!(terminal.wait_for("a copy of the session."), "Heard 2: two");
    terminal.submit("/fork");
    terminal.wait_for("Fork before which prompt?");
    terminal.send(key::ENTER);
    assert_lacks!(terminal.wait_for("Forked into a new session."), "Heard 2");
    wait_for_editor(&terminal, "two");
    assert_eq!(world.sessions().len(), 3);
}

#[test]
fn an_export_is_imported_again() {
    let world = echoing();
    let terminal = start(&world);
    exchange(&terminal, "keep this");
    terminal.submit("/export page.html");
    terminal.submit("/export \"my copy.jsonl\"");
    terminal.submit("/new");
    terminal.wait_for("Started a new session.");
    assert_contains!(world.read("page.html"), "<html");
    terminal.submit("/import missing.jsonl");
    terminal.wait_for("✗ ");
    terminal.submit("/import my copy.jsonl");
    assert_contains!(terminal.wait_for("Imported the session."), "Heard 1: keep this");
}

#[test]
fn sharing_asks_first() {
    let world = echoing();
    let gh = world
        .write_program("bin/gh", "#!/bin/sh\ntouch \"$HOME/ran\"\necho https://gist.example.com/me/abc123\n");
    let path = format!("{}:{}", gh.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let terminal = open(world.pi([""; 0]).env("PATH", path));
    exchange(&terminal, "one");
    terminal.submit("/share");
    terminal.wait_for("Anyone with the link");
    assert!(!world.exists("~/ran"));
    terminal.send(key::ENTER);
    terminal.wait_for("abc123");
}

#[test]
fn compaction_leaves_a_summary_that_unfolds() {
    let world = World::answering(|request| {
        Reply::text(if request.tool_names().is_empty() { "The gist of it." } else { "An answer." })
    });
    world.settings(json!({"compaction": {"keepRecentTokens": 1}}));
    let terminal = open(world.pi(["one", "two"]));
    terminal.wait_until("two answers", |screen| {
        screen.matches("An answer.").count() == 2 && !screen.contains("escape stops")
    });
    terminal.submit("/compact keep the names");
    assert_lacks!(settle(&terminal, "Compacted"), "The gist of it.");
    assert_contains!(
        world.model().requests().iter().map(|request| request.prompt()).collect::<String>(),
        "keep the names"
    );
    terminal.send(key::ctrl('o'));
    terminal.wait_for("The gist of it.");
}

#[test]
fn sessions_are_found_by_what_was_said_in_them() {
    let world = echoing();
    for prompts in [["alpha", "the green parrot"], ["beta", "a parrot, green"]] {
        world.pi(["-p"]).args(prompts).run().success();
    }
    let terminal = world.pi(["-r"]).terminal();
    terminal.wait_for("1/2");
    let cases = [
        ("Parrot green", [true, true]),
        ("\"green  parrot\"", [true, false]),
        ("re:t, gr+e+n$", [false, true]),
        ("re:(", [false; 2]),
        ("role", [false; 2]),
    ];
    for (query, listed) in cases {
        terminal.send(key::ctrl('u') + query);
        terminal.wait_until(query, |screen| {
            let is_done = screen.lines().any(|row| row.contains(query) && !row.ends_with('…'));
            is_done && ["alpha", "beta"].map(|prompt| screen.contains(prompt)) == listed
        });
    }
}

#[test]
fn a_queued_message_comes_back_when_the_session_changes_and_a_clone_has_the_partial_reply() {
    for (command, news) in [("/new", "Started a new session."), ("/clone", "This is now a copy")] {
        let gate = pi_tests::Gate::new();
        let world = World::scripted([Reply::text("Partial").stall(&gate)]);
        let terminal = start(&world);
        terminal.submit("first");
        terminal.wait_for("Partial");
        terminal.submit("queued");
        terminal.wait_for("Steering: queued");
        terminal.submit(command);
        terminal.wait_for(news);
        wait_for_editor(&terminal, "queued");
        let screen = terminal.wait_until_gone("Steering");
        assert_eq!(screen.contains("Partial"), command == "/clone", "{screen}");
    }
}
