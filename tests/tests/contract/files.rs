//! `read:` and `write:`.

use std::os::unix::fs::symlink;

use pi_tests::{assert_contains, json};

use crate::probe::{Probe, chatty, with_probe};

#[test]
fn reading_needs_a_grant_and_gives_no_right_to_write() {
    let world = chatty();
    let file = world.write("notes/a.txt", "alpha");
    Probe::start(&world, &[]).needs(json!(["fs.read", file]), "read:");

    let mut probe = Probe::start(&world, &["read:notes"]);
    assert_eq!(probe.ok(json!(["fs.read", "notes/a.txt"])), "alpha");
    assert_eq!(probe.ok(json!(["fs.read-at", file, 1, 3])), "lph");
    assert_eq!(probe.ok(json!(["fs.list", "notes"])), json!(["a.txt"]));
    assert_eq!(probe.ok(json!(["env.ambient", file]))["file"], "alpha", "std::fs works within the grant");
    probe.fails(json!(["fs.read", "notes/missing"]), "NotFound");
    for change in ["write", "append", "remove", "remove-tree"] {
        probe.needs(json!([format!("fs.{change}"), file, "x"]), "write:");
    }
    probe.needs(json!(["fs.set-mode", file, 0o777]), "write:");
    probe.needs(json!(["fs.rename", file, "notes/b.txt"]), "write:");
    assert_eq!(world.read(file), "alpha");
}

#[test]
fn every_change_works_inside_a_granted_tree_that_does_not_exist_yet() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["write:~/out"]);
    probe.ok(json!([
        "in-turn",
        ["fs.write", "~/out/deep/a.txt", "alpha"],
        ["fs.append", "~/out/deep/a.txt", "bet"],
        ["fs.write-at", "~/out/deep/a.txt", "A", 0],
        ["fs.rename", "~/out/deep/a.txt", "~/out/b.txt"],
        ["fs.set-mode", "~/out/b.txt", 0o600],
        ["fs.set-modified", "~/out/b.txt", 86_400_000],
        ["fs.link", "~/out/link", "b.txt"],
        ["fs.create-folder", "~/out/deep/er"],
        ["fs.remove-tree", "~/out/deep"],
    ]));
    assert_eq!(world.read("~/out/b.txt"), "Alphabet");
    assert_eq!(
        probe.ok(json!(["fs.stat", "~/out/link"])),
        json!({"size": 8, "mode": 0o600, "modified": 86_400_000})
    );
    assert_eq!(probe.ok(json!(["fs.is-link", "~/out/link"])), true);
    assert_eq!(probe.ok(json!(["fs.read-link", "~/out/link"])), "b.txt");
    assert_eq!(probe.ok(json!(["fs.real-path", "~/out/link"])), json!(world.path("~/out/b.txt")));
    probe.fails(json!(["fs.create-new", "~/out/b.txt", "x"]), "Failed");
    probe.ok(json!(["fs.remove", "~/out/link"]));
    assert_eq!(probe.ok(json!(["fs.list", "~/out"])), json!(["b.txt"]));
}

#[test]
fn a_grant_on_one_file_is_enough_to_create_and_edit_it() {
    let world = chatty();
    let mut probe = Probe::start(&world, &["write:$AGENT/mine.json"]);
    probe.ok(json!(["fs.set-key", "~/.pi/agent/mine.json", "enabled", true]));
    assert_eq!(world.read_json("~/.pi/agent/mine.json"), json!({"enabled": true}));
    probe.fails(json!(["fs.write", "~/.pi/agent/other.json", "{}"]), "Denied");
}

#[test]
fn links_and_parent_steps_do_not_lead_out() {
    let world = chatty();
    let outside = world.write("granted-not/secret.txt", "secret");
    world.write("granted/a.txt", "alpha");
    symlink(&outside, world.path("granted/to-file")).unwrap();
    symlink("../granted-not", world.path("granted/to-folder")).unwrap();
    symlink(world.path("new.txt"), world.path("granted/dangling")).unwrap();
    let mut probe = Probe::start(&world, &["write:granted"]);
    let ways_out = [
        "granted-not/secret.txt",
        "granted/../granted-not/secret.txt",
        "granted/to-file",
        "granted/to-folder/secret.txt",
    ];
    for path in ways_out {
        for action in ["fs.read", "fs.stat", "fs.write", "fs.append"] {
            probe.fails(json!([action, path, "changed"]), "Denied");
        }
        assert_eq!(probe.ok(json!(["env.ambient", world.path(path)]))["file"], json!(null));
    }
    probe.fails(json!(["fs.write", "granted/dangling", "x"]), "Denied");
    probe.fails(json!(["fs.list", "granted/to-folder"]), "Denied");
    probe.fails(json!(["fs.link", "granted/mine", outside]), "Denied");
    probe.fails(json!(["fs.rename", "granted/a.txt", "moved.txt"]), "Denied");
    probe.ok(json!(["fs.remove-tree", "granted/to-folder"]));
    assert_eq!(world.read(outside), "secret");
    assert!(!world.exists("new.txt"));
}

#[test]
fn protected_files_stay_closed_under_a_wide_grant() {
    let world = chatty();
    let secrets = ["~/.pi/agent/auth.json", "~/.npmrc", "~/.ssh/id_test"].map(|path| world.write(path, "{}"));
    world.write(".git/config", "");
    symlink(&secrets[0], world.path("innocent.txt")).unwrap();
    let mut probe = Probe::start(&world, &[&format!("write:{}", world.root().display())]);
    probe.ok(json!(["in-turn", ["fs.write", "~/plain.txt", "x"], ["fs.read", ".git/config"]]));
    for path in secrets.iter().chain(&[world.agent().join("models.json"), world.path("innocent.txt")]) {
        probe.fails(json!(["fs.read", path]), "Denied");
        assert_eq!(probe.ok(json!(["env.ambient", path]))["file"], json!(null));
    }
    for path in [
        ".git/hooks/pre-commit",
        ".pi/settings.json",
        "~/.pi/agent/settings.json",
        "~/.pi/agent/extensions/a.ts",
    ] {
        probe.fails(json!(["fs.write", path, "{}"]), "Denied");
    }
    probe.fails(json!(["fs.rename", "~/.ssh", "~/open"]), "Denied");
    probe.fails(json!(["fs.rename", "~/.pi", "~/open"]), "Denied");
    probe.fails(json!(["fs.remove-tree", "~"]), "Denied");
    assert!(secrets.iter().all(|path| path.exists()));
}

#[test]
fn naming_a_protected_path_opens_it_but_never_the_grants_or_the_code_cache() {
    let world = chatty();
    world.write("~/.npmrc", "token");
    let allowed = ["read:~/.npmrc", "write:$AGENT/permissions.json", "write:~/cache/pi-wasm"];
    let pi =
        world.pi(allowed.iter().flat_map(|it| ["--allow", it])).env("XDG_CACHE_HOME", world.path("~/cache"));
    let mut probe = Probe(pi.extension(pi_tests::component("probe")).rpc());
    assert_eq!(probe.ok(json!(["fs.read", "~/.npmrc"])), "token");
    for path in ["~/.pi/agent/permissions.json", "~/cache/pi-wasm/code"] {
        assert_contains!(probe.fails(json!(["fs.write", path, "{}"]), "Denied"), "no grant allows this");
    }
}

#[test]
fn a_lock_holds_across_processes() {
    let world = chatty();
    let start = || Probe(with_probe(&world, &["write:shared"]).rpc());
    world.write("shared/count", "");
    let (mut first, mut second) = (start(), start());
    first.begin(&json!(["fs.locked", "shared/count", ["ui.confirm", "Holding"]]));
    let holding = first.wait_for_ui("confirm");
    second.fails(json!(["timeout", 300, ["fs.locked", "shared/count", ["echo", 1]]]), "TimedOut");
    first.answer(&holding, json!({"confirmed": true}));
    assert_eq!(second.ok(json!(["fs.locked", "shared/count", ["echo", 2]])), 2);
}
