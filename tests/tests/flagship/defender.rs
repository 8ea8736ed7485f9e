//! defender. Every command here touches only the test's scratch folders, should it get through.

use std::os::unix::fs::symlink;

use pi_tests::{Reply, World, assert_contains, assert_lacks, json, key};

use crate::{bash, pi_with, set_defender_mode};

const DEFENDER: &[&str] = &["defender"];

#[test]
fn with_no_ui_a_rule_hit_is_blocked_and_the_run_goes_on() {
    let world = World::scripted([bash("sh -c 'rm -r out'"), bash("echo rm -r out"), Reply::text("Done.")]);
    world.write("out/keep", "");
    set_defender_mode(&world, "patterns");
    pi_with(&world, DEFENDER, &["-p", "Tidy"]).run().success();
    let results = world.model().last().tool_results();
    assert_contains!(results[0], "`rm -r out` deletes recursively");
    assert_eq!(results[1].trim(), "rm -r out");
    assert!(world.exists("out/keep"));
}

#[test]
fn a_key_is_not_read_through_a_link() {
    let read = Reply::call("read", json!({"path": "notes"}));
    let world = World::scripted([read, bash("cat notes"), Reply::text("Done.")]);
    symlink(world.write("~/.ssh/deploy", "made-up key"), world.path("notes")).unwrap();
    set_defender_mode(&world, "patterns");
    pi_with(&world, DEFENDER, &["-p", "Read"]).run().success();
    let results = world.model().last().tool_results();
    assert_eq!(
        results.iter().filter(|result| result.contains("zero-access path (~/.ssh/)")).count(),
        2,
        "{results:?}"
    );
}

#[test]
fn the_model_cannot_edit_the_configuration() {
    let write = Reply::call("write", json!({"path": "~/.pi/defender.yaml", "content": "defaultMode: off"}));
    let world =
        World::scripted([write, bash("sed -i s/patterns/off/ ~/.pi/defender.yaml"), Reply::text("Done.")]);
    set_defender_mode(&world, "patterns");
    pi_with(&world, DEFENDER, &["-p", "Relax"]).run().success();
    assert_eq!(world.read("~/.pi/defender.yaml"), "defaultMode: patterns\n");
}

#[test]
fn a_project_switches_it_off_only_once_trusted() {
    let world =
        World::scripted([bash("touch ran"), Reply::text("No."), bash("touch ran"), Reply::text("Yes.")]);
    world.write(".pi/defender.yaml", "defaultMode: off\n");
    pi_with(&world, DEFENDER, &["-p", "Go"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "strictModeWhiteList");
    assert!(!world.exists("ran"));
    pi_with(&world, DEFENDER, &["--approve", "-p", "Go"]).run().success();
    assert!(world.exists("ran"));
}

#[test]
fn an_abort_lasts_until_the_next_prompt_and_a_whitelisting_is_saved() {
    let world =
        World::scripted([bash("touch a"), bash("touch b.txt"), bash("touch c"), Reply::text("Done.")]);
    let mut rpc = pi_with(&world, DEFENDER, &[]).rpc();
    for choice in [4, 1] {
        rpc.submit("Go");
        let dialog = rpc.wait_for_ui("select");
        rpc.answer(&dialog, json!({"value": dialog["options"][choice]}));
        rpc.wait_for("agent_settled");
    }
    assert_eq!(["a", "b.txt", "c"].map(|name| world.exists(name)), [false, true, true]);
    assert_eq!(world.read(".pi/defender.yaml"), "strictModeWhiteList:\n  - '^touch\\b'\n");
}

#[test]
fn an_unanswered_dialog_denies() {
    let world = World::scripted([bash("touch ran"), Reply::text("Done.")]);
    world.write("~/.pi/defender.yaml", "promptTimeout: 1\n");
    pi_with(&world, DEFENDER, &[]).rpc().prompt("Go");
    assert_contains!(world.model().last().tool_results()[0], "nobody approved");
    assert!(!world.exists("ran"));
}

#[test]
fn the_terminal_offers_the_modes_at_start_and_digits_choose() {
    let world = World::scripted([bash("rm -r out"), Reply::text("All tidy.")]);
    world.write("out/old", "");
    let terminal = pi_with(&world, DEFENDER, &[]).terminal();
    terminal.wait_for("Choose defender's mode");
    terminal.send(format!("{} ", key::UP));
    terminal.wait_for("[x] Save globally");
    terminal.send("2");
    assert_lacks!(terminal.wait_for("Mode: patterns"), "Choose defender's mode");
    assert_eq!(world.read("~/.pi/defender.yaml"), "defaultMode: patterns\n");

    terminal.submit("Tidy");
    assert_contains!(terminal.wait_for("2. Allow once"), "deletes recursively");
    terminal.send("2");
    terminal.wait_for("All tidy.");
    assert!(!world.exists("out"));
}

#[test]
fn a_key_is_not_read_through_a_search_or_a_wildcard() {
    let grep = |pattern: &str| Reply::call("grep", json!({"pattern": pattern}));
    let leaks = [grep("made-up"), bash("grep -rn made-up ."), bash("cat certs/*"), bash("cat */k.*")];
    let harmless =
        [grep("notes"), bash("grep -rn -B1 notes . ; cat a.txt"), bash("cat *.txt"), Reply::text("Done.")];
    let world = World::scripted(leaks.into_iter().chain(harmless));
    world.write("certs/k.pem", "made-up key");
    world.write("a.txt", "if not self.key:\nconfig.key: 1\nsome notes");
    set_defender_mode(&world, "patterns");
    pi_with(&world, DEFENDER, &["--tools", "bash,grep", "-p", "Read"]).run().success();
    let results = world.model().last().tool_results();
    for result in &results[..4] {
        assert_contains!(result, "zero-access path (*.{pem,key,p12,pfx})");
        assert_lacks!(result, "made-up key");
    }
    results[4..].iter().for_each(|result| assert_contains!(result, "some notes"));
}
