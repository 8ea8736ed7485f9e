//! Consent at install and update.

use pi_tests::{Registry, World, assert_contains, json};

use crate::*;

/// A package whose one script asks for these permissions.
fn asking(version: &str, permissions: &[&str]) -> Vec<(&'static str, String)> {
    let requests: Vec<_> =
        permissions.iter().map(|it| json!({"permission": it, "reason": format!("To use {it}")})).collect();
    let mut files = package(json!({"name": "kit", "version": version, "pi": {"permissions": requests}}));
    files.push(("extensions/kit.js", "export default function () {}".into()));
    files
}

/// For each listed package, whether it holds the permission.
fn holders(world: &World, permission: &str) -> Vec<bool> {
    let listing: Value =
        serde_json::from_str(&world.pi(["list", "--json"]).arg("--approve").run().success().stdout).unwrap();
    listing["packages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|package| package["grants"].as_array().unwrap().contains(&json!(permission)))
        .collect()
}

#[test]
fn without_a_terminal_permissions_need_the_grant_flag() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(asking("1.0.0", &["conversation"]));
    let refused = world.pi(["install", "npm:kit"]).run().failure();
    assert_contains!(refused.stdout + &refused.stderr, "To use conversation");
    assert_contains!(refused.stderr, "--grant");
    assert!(!world.exists(NODE_MODULES) && listed_packages(&world).is_null());

    world.pi(["install", "npm:kit", "--grant"]).run().success();
    assert_eq!(holders(&world, "conversation"), [true]);
    world.pi(["remove", "npm:kit"]).run().success();
    world.pi(["install", "npm:kit"]).run().failure();
}

#[test]
fn a_terminal_is_asked() {
    let world = world();
    write_all(&world, "kit", asking("1.0.0", &["conversation"]));
    for (answer, status) in [("n", 1), ("y", 0)] {
        let mut terminal = world.pi(["install", "./kit"]).terminal();
        terminal.wait_for("[y/N]");
        terminal.submit(answer);
        assert_eq!(terminal.wait_for_exit(), Some(status));
        assert_eq!(listed_packages(&world).is_array(), status == 0);
    }
}

#[test]
fn an_update_that_asks_for_more_waits_for_a_yes() {
    let world = world();
    let registry = Registry::start(&world);
    let installed = || world.read(format!("{NODE_MODULES}/kit/prompts/version.md"));
    registry.publish(asking("1.0.0", &["conversation"]));
    world.pi(["install", "npm:kit", "--grant"]).run().success();
    registry.publish(asking("1.1.0", &["conversation"]));
    world.pi(["update", "--extensions"]).run().success();

    registry.publish(asking("2.0.0", &["conversation", "shell"]));
    world.pi(["update", "--extensions"]).run().failure();
    assert_eq!((installed(), holders(&world, "shell")), ("kit 1.1.0".into(), vec![false]));
    world.pi(["update", "--extensions", "--grant"]).run().success();
    assert_eq!(installed(), "kit 2.0.0");
}

#[test]
fn a_projects_copy_of_a_package_inherits_no_grants() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(asking("1.0.0", &["shell"]));
    world.pi(["install", "npm:kit", "--grant"]).run().success();
    write_all(&world, ".pi/npm/node_modules/kit", asking("1.0.0", &["shell"]));
    world.write_json(".pi/settings.json", json!({"packages": ["npm:kit"]}));
    assert_eq!(holders(&world, "shell"), [true, false]);
}
