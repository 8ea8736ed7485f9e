//! `pi doctor`.

use pi_tests::{Model, World, assert_contains, assert_lacks};

#[test]
fn a_working_set_up_is_described_without_a_request_or_a_key() {
    let world = World::scripted([]);
    world.pi(["install", "builtin:hello"]).run().success();
    let report = world.pi(["doctor"]).run().success().stdout;
    assert_contains!(report, "The model is scripted/main");
    assert_contains!(report, "Extension hello");
    assert_lacks!(report, Model::KEY);
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_broken_file_is_named_and_fails_the_check() {
    let world = World::scripted([]);
    world.write("~/.pi/agent/auth.json", "{\"x\":");
    assert_contains!(world.pi(["doctor"]).run().exits_with(1).stdout, "auth.json");
}
