//! `pi permissions`.

use std::os::unix::fs::PermissionsExt;

use pi_tests::{Reply, World, assert_contains, assert_lacks};

use crate::{output, with_guard};

const GRANTS: &str = "~/.pi/agent/permissions.json";

#[test]
fn the_command_that_a_stopped_run_names_lets_it_run() {
    let world = World::scripted([Reply::text("Hi.")]);
    with_guard(&world);
    let stopped = world.pi(["-p", "hi"]).run().failure().stderr;
    let command = stopped.split('`').nth(1).unwrap_or_else(|| panic!("no command in: {stopped}"));
    output(&world, &command.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(output(&world, &["-p", "hi"]), "Hi.\n");
    assert_eq!(world.path(GRANTS).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn grants_are_listed_and_revoked_by_an_extensions_name() {
    let world = World::new();
    with_guard(&world);
    assert_contains!(output(&world, &["permissions"]), "No permissions");
    output(&world, &["permissions", "grant", "gate"]);
    output(&world, &["permissions", "grant", "gate", "read:~/notes"]);
    let listed = output(&world, &["permissions", "list", "gate"]);
    for expected in ["gate.wasm", "conversation", "env:GUARD_NAME", "Read ~/notes"] {
        assert_contains!(listed, expected);
    }

    output(&world, &["permissions", "revoke", "gate", "read:~/notes/"]);
    assert_lacks!(output(&world, &["permissions"]), "notes");
    output(&world, &["permissions", "revoke", "gate"]);
    assert_contains!(output(&world, &["permissions"]), "No permissions");
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let world = World::new();
    output(&world, &["permissions", "grant", "builtin:hello", "ui"]);
    let before = world.read(GRANTS);
    for (arguments, expected) in [
        (["grant", "builtin:hello", "network"], "`network` is not a permission"),
        (["grant", "nobody", "ui"], "nobody is no installed extension"),
        (["revoke", "builtin:hello", "shell"], "shell is not saved"),
        (["revoke", "npm:absent", "ui"], "has no saved permission"),
    ] {
        assert_contains!(world.pi(["permissions"]).args(arguments).run().failure().stderr, expected);
    }
    assert_eq!(world.read(GRANTS), before);
}

#[test]
fn a_file_with_comments_is_read_and_a_broken_one_is_kept() {
    let world = World::new();
    world.write(GRANTS, "\u{feff}{ // mine\r\n\"sources\": {\"npm:a\": {\"added\": [\"ui\",]}}}");
    output(&world, &["permissions", "grant", "npm:a@1.2.3", "steer"]);
    assert_contains!(world.read(GRANTS), "// mine");
    assert_eq!(output(&world, &["permissions"]).matches("npm:a").count(), 1);

    world.write(GRANTS, "{\"sources\": ");
    assert_contains!(
        world.pi(["permissions", "grant", "npm:a", "ui"]).run().failure().stderr,
        "permissions.json"
    );
    assert_eq!(world.read(GRANTS), "{\"sources\": ");
}

#[test]
fn grants_made_at_once_all_land() {
    let world = World::new();
    let granting = |number| world.pi(["permissions", "grant", "npm:a", &format!("env:V{number}")]).spawn();
    for running in (0..6).map(granting).collect::<Vec<_>>() {
        running.wait().success();
    }
    assert_eq!(output(&world, &["permissions"]).matches("env:V").count(), 6);
}

#[test]
fn a_project_cannot_grant() {
    let world = World::scripted([]);
    let guard =
        world.write(".pi/extensions/gate.wasm", std::fs::read(pi_tests::component("probe_guard")).unwrap());
    let grants = pi_tests::json!({"sources": {guard.to_str().unwrap(): {"added": ["conversation"]}}});
    world.write_json(".pi/permissions.json", grants);
    let stopped = world.pi(["--approve", "--grant", "-p", "hi"]).run().failure();
    assert_contains!(stopped.stderr, "needs permission");
    assert_contains!(stopped.stderr, "apply only to extensions named with -e");
}
