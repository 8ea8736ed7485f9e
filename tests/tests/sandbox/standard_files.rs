//! Files through WASI, as a language's standard library uses them.

use std::os::unix::fs::symlink;

use pi_tests::{assert_contains, json};

use crate::{pi, plain, results, world};

const REFUSED: &str = "PermissionDenied";

#[test]
fn a_granted_tree_works_as_usual() {
    let world = world();
    let steps = json!([
        ["create-folder", "notes/old"],
        ["write", "notes/old/a", "one"],
        ["append", "notes/old/a", " two"],
        ["rename", "notes/old/a", "notes/b"],
        ["list", "notes"],
        ["remove-tree", "notes/old"],
        ["read", world.path("notes/b")],
        ["read", "notes/missing"],
    ]);
    let expected = ["done", "done", "done", "done", "b old", "done", "one two", "NotFound"];
    assert_eq!(results(&world, &plain(), &["write:notes"], steps), expected);
    assert!(!world.exists("notes/old"));
}

#[test]
fn nothing_is_open_without_a_grant_and_the_user_is_told_the_flag() {
    let world = world();
    let file = world.write("a.txt", "alpha");
    let steps =
        json!([["read", "a.txt"], ["size", "a.txt"], ["list", "."], ["list", "/"], ["write", "b", "x"]]);
    let output = pi(&world, &plain(), &[], steps).run().success();
    assert_eq!(world.model().last().tool_results(), [REFUSED; 5]);
    assert_contains!(output.stderr, format!("--allow read:{}", file.display()));
}

#[test]
fn a_program_can_be_looked_for_but_not_read() {
    let mut world = world();
    let program = world.write_program("~/bin/tool", "12345");
    world.write("~/note", "beside the folder");
    world.set_env("PATH", world.path("~/bin"));
    let [missing, outside] = ["~/bin/other", "~/bin"].map(|path| world.path(path));
    let steps =
        json!([["size", program], ["size", missing], ["read", program], ["size", outside.join("../note")]]);
    assert_eq!(results(&world, &plain(), &[], steps), ["5", "NotFound", REFUSED, REFUSED]);
}

#[test]
fn only_a_guard_learns_where_a_link_leads_without_a_grant() {
    let world = world();
    let key = world.write("~/.ssh/id", "key");
    symlink(&key, world.path("link")).unwrap();
    let steps = json!([["real-path", "link"], ["read", "link"]]);
    assert_eq!(results(&world, &plain(), &["conversation"], steps.clone()), [key.to_str().unwrap(), REFUSED]);
    assert_contains!(results(&world, &plain(), &[], steps)[0], "permission denied");
}

#[test]
fn a_grant_to_read_changes_nothing() {
    let world = world();
    world.write("a.txt", "alpha");
    let steps =
        json!([["write", "a.txt", "x"], ["touch", "a.txt"], ["remove", "a.txt"], ["rename", "a.txt", "b"]]);
    assert_eq!(results(&world, &plain(), &["read:."], steps), [REFUSED; 4]);
    assert_eq!(world.read("a.txt"), "alpha");
}

#[test]
fn neither_links_nor_dots_lead_out_of_a_granted_tree() {
    let world = world();
    world.write("secret.txt", "hidden");
    world.write("open/a.txt", "alpha");
    symlink("../secret.txt", world.path("open/file-link")).unwrap();
    symlink(world.project(), world.path("open/folder-link")).unwrap();
    let steps = json!([
        ["read", "open/../secret.txt"],
        ["read", "open/file-link"],
        ["write", "open/folder-link/new", "x"],
        ["rename", "secret.txt", "open/moved"],
        ["hard-link", "secret.txt", "open/twin"],
    ]);
    assert_eq!(
        results(&world, &plain(), &["write:open"], steps),
        [REFUSED, REFUSED, REFUSED, REFUSED, "Unsupported"]
    );
}

#[test]
fn protected_paths_stay_closed_under_a_wide_grant() {
    let world = world();
    let key = world.write("~/.ssh/id", "key");
    world.write("app/.git/config", "");
    let steps = json!([["read", key], ["write", "app/.git/config", "x"], ["remove-tree", "app"]]);
    assert_eq!(results(&world, &plain(), &["write:/"], steps), [REFUSED; 3]);
    assert!(world.exists("app/.git/config"));
}
