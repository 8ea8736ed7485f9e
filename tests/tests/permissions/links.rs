//! Links, which must not carry a grant anywhere else.

use std::os::unix::fs::symlink;

use pi_tests::{Value, World, assert_contains, assert_lacks, json};

use crate::configured::{grant, probe};

#[track_caller]
fn refusal(world: &World, step: Value) -> String {
    probe(world, step).failure().stdout
}

#[test]
fn a_link_cannot_take_the_place_of_a_granted_path() {
    let world = World::new();
    grant(&world, &["write:~/out", "write:~/spare"]);
    world.write("~/spare/a.txt", "alpha");
    assert_contains!(refusal(&world, json!(["fs.link", "~/out", "spare"])), "can't replace");
    probe(&world, json!(["fs.link", "~/spare/link", "a.txt"])).success();
    assert_contains!(refusal(&world, json!(["fs.rename", "~/spare/link", "~/out"])), "can't replace");
    probe(&world, json!(["fs.rename", "~/spare/a.txt", "~/out"])).success();
}

#[test]
fn a_link_is_judged_again_when_it_is_moved() {
    let world = World::new();
    grant(&world, &["write:out"]);
    world.write("out/a/b/keep.txt", "");
    probe(&world, json!(["fs.link", "out/a/b/link", "../../notes.txt"])).success();
    for (source, target) in [("out/a/b/link", "out/link"), ("out/a/b", "out/b")] {
        assert_contains!(refusal(&world, json!(["fs.rename", source, target])), "may not write");
    }
    probe(&world, json!(["fs.rename", "out/a", "out/c"])).success();
    assert_contains!(refusal(&world, json!(["fs.link", "out/link", "x/y/../../z"])), "only at the start");
}

#[test]
fn a_grant_follows_no_link_that_the_extension_could_have_made() {
    let world = World::new();
    let target = world.write("~/elsewhere.txt", "private");
    world.write("~/tool/keep.txt", "");
    symlink(&target, world.path("~/tool/config")).unwrap();
    grant(&world, &["read:~/tool/config"]);
    assert_contains!(probe(&world, json!(["fs.read", "~/tool/config"])).success().stdout, "private");
    grant(&world, &["write:~/tool"]);
    assert_contains!(refusal(&world, json!(["fs.read", "~/tool/config"])), "may not read");
}

#[cfg(target_os = "linux")]
#[test]
fn a_projects_link_opens_nothing_to_a_program() {
    let world = World::new();
    let (inside, outside) = (world.write("real/a.txt", "alpha"), world.write("~/notes/b.txt", "private"));
    symlink(world.path("~/notes"), world.path("docs")).unwrap();
    grant(&world, &["exec:cat", "read:docs", "read:real"]);
    let printed = probe(&world, json!(["process.run", ["cat", inside, outside]])).success().stdout;
    assert_contains!(printed, "alpha");
    assert_lacks!(printed, "private");
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_gets_no_protected_path_that_lies_deeper_in_a_grant() {
    let world = World::new();
    let (keys, notes) = (world.write("~/dotfiles/npm", "private"), world.write("~/dotfiles/notes", "alpha"));
    symlink(&keys, world.path("~/.npmrc")).unwrap();
    world.write("~/.config/autostart/keep", "");
    grant(&world, &["exec:cat", "exec:touch", "read:~/dotfiles", "write:~/.config"]);
    let printed = probe(&world, json!(["process.run", ["cat", notes, keys]])).success().stdout;
    assert_contains!(printed, "alpha");
    assert_lacks!(printed, "private");
    probe(&world, json!(["process.run", ["touch", world.path("~/.config/autostart/new")]])).success();
    assert!(!world.exists("~/.config/autostart/new"));
}

#[test]
fn a_grant_of_the_agent_folder_leaves_installed_code_and_sessions_closed() {
    let world = World::new();
    grant(&world, &["write:$AGENT"]);
    for file in ["npm/a.js", "git/a.js", "bin/rg", "sign-in.json"] {
        assert_contains!(refusal(&world, json!(["fs.append", world.agent().join(file), "x"])), "protected");
    }
    let session = world.write("~/.pi/agent/sessions/a.jsonl", "");
    assert_contains!(refusal(&world, json!(["fs.read", session])), "protected");
}
