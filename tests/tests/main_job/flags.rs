//! The flags that choose a model, a prompt, tools and a session.

use pi_tests::{Model, Reply, World, assert_contains, assert_lacks, json};

fn world() -> World {
    World::answering(|_| Reply::text("ok"))
}

#[test]
fn the_version_names_the_pi_release_it_follows() {
    assert!(World::new().pi(["--version"]).run().success().stdout.starts_with("1.11.0+wasm."));
}

#[test]
fn help_works_with_broken_settings_and_for_subcommands() {
    let world = World::new();
    world.write("~/.pi/agent/settings.json", "{\"theme\": ");
    assert_contains!(world.pi(["--help"]).run().success().stdout, "--append-system-prompt");
    assert_contains!(world.pi(["install", "--help"]).run().success().stdout, "--grant");
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "settings.json");
}

#[test]
fn unknown_flags_are_refused_by_name() {
    let world = world();
    assert_contains!(world.pi(["-p", "hi", "--nonesuch"]).run().exits_with(1).stderr, "--nonesuch");
    assert_contains!(world.pi(["-p", "hi", "-z"]).run().exits_with(1).stderr, "-z");
    assert!(world.model().requests().is_empty());
}

#[test]
fn model_thinking_and_key_come_from_the_flags() {
    let world = world();
    let flags = [
        "--provider",
        Model::PROVIDER,
        "--model",
        Model::OTHER_ID,
        "--thinking",
        "high",
        "--api-key",
        "mine",
    ];
    world.pi(flags).args(["-p", "hi"]).run().success();
    assert_eq!(world.model().last().model(), Model::OTHER_ID);
    assert_eq!(world.model().last().body()["reasoning_effort"], "high");
    assert_eq!(world.model().server().requests()[0].header("authorization"), Some("Bearer mine"));

    world.pi(["-c", "-p", "again"]).run().success();
    assert_eq!(world.model().last().model(), Model::OTHER_ID);
    assert_eq!(world.model().last().body()["reasoning_effort"], "high");
}

#[test]
fn the_system_prompt_is_replaced_and_added_to() {
    let world = world();
    world.write("~/.pi/agent/AGENTS.md", "global rule");
    world.write("CLAUDE.md", "project rule");
    world.write("extra.md", "from a file");
    world
        .pi(["-p", "hi", "--system-prompt", "Be a poet.", "--append-system-prompt", "extra.md"])
        .run()
        .success();
    let system = world.model().last().system();
    assert!(system.starts_with("Be a poet."), "{system}");
    for part in ["from a file", "global rule", "project rule"] {
        assert_contains!(system, part);
    }

    world.write("~/.pi/agent/SYSTEM.md", "Be a chef.");
    world.pi(["-p", "hi", "-nc"]).run().success();
    assert!(world.model().last().system().starts_with("Be a chef."));
    assert_lacks!(world.model().last().system(), "project rule");
}

#[test]
fn tool_flags_choose_what_is_offered() {
    let world = world();
    let cases: [(&[&str], &[&str]); 7] = [
        (&[], &["read", "bash", "edit", "write", "greet"]),
        (&["--tools", "read,grep,find,ls"], &["read", "grep", "find", "ls"]),
        (&["-t", "gre*"], &["grep", "greet"]),
        (&["-t", "-write,+ls"], &["read", "bash", "edit", "greet", "ls"]),
        (&["-xt", "bash,gr*"], &["read", "edit", "write"]),
        (&["-nbt"], &["greet"]),
        (&["-nt"], &[]),
    ];
    for (flags, offered) in cases {
        world.pi(["-p", "hi", "-e", "builtin:hello"]).args(flags).run().success();
        assert_eq!(world.model().last().tool_names(), offered, "{flags:?}");
    }
    assert_contains!(world.pi(["-p", "hi", "-t", "read,+ls"]).run().exits_with(1).stderr, "not both");
}

#[test]
fn sessions_are_named_found_by_id_and_forked() {
    let world = world();
    world.pi(["-p", "unsaved", "--no-session"]).run().success();
    assert!(world.sessions().is_empty());

    world.pi(["-p", "one", "--session-id", "alpha-1", "--name", "First"]).run().success();
    world.pi(["-p", "two", "--session-id", "alpha-1"]).run().success();
    world.pi(["-p", "three", "--session", "alp"]).run().success();
    assert!(world.session_entries().iter().any(|entry| entry["name"] == "First"));

    world.pi(["-p", "four", "--fork", "alpha-1", "--session-id", "beta"]).run().success();
    assert_eq!(world.model().last().texts("user"), ["one", "two", "three", "four"]);
    world.pi(["-p", "five", "--session", "alpha-1"]).run().success();
    assert_eq!(world.model().last().texts("user"), ["one", "two", "three", "five"]);
    assert_contains!(world.pi(["-p", "hi", "--session", "gamma"]).run().exits_with(1).stderr, "gamma");
}

#[test]
fn a_session_file_continues_in_its_own_folder() {
    let world = World::scripted([
        Reply::text("ok"),
        Reply::call("bash", json!({"command": "pwd"})),
        Reply::text("ok"),
    ]);
    world.write("inner/file", "");
    world.pi(["-p", "one", "--session-dir", "../kept"]).cwd("inner").run().success();
    let file = std::fs::read_dir(world.path("kept")).unwrap().next().unwrap().unwrap().path();
    world.pi(["-p", "two", "--session"]).arg(file).run().success();
    assert!(world.model().last().tool_results()[0].ends_with("/inner\n"));
}

#[test]
fn completions_and_the_manual_page_know_the_flags() {
    let world = World::new();
    assert_contains!(world.pi(["completions", "bash"]).run().success().stdout, "--session-dir");
    assert_contains!(world.pi(["man"]).run().success().stdout, r"\-\-session\-dir");
}

#[test]
fn the_terminal_ends_with_the_reason_when_the_start_fails() {
    let world = world();
    let mut terminal = world.pi(["--model", "nonesuch"]).terminal();
    assert_eq!(terminal.wait_for_exit(), Some(1));
    assert_contains!(terminal.text(), "nonesuch");
}
