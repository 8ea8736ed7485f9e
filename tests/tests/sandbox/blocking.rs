//! An extension whose bindings are synchronous.

use pi_tests::{assert_contains, json};

use crate::{plain, results, world};

#[test]
fn it_can_call_its_own_tool_through_its_own_guard() {
    let world = world();
    world.write("a.txt", "alpha");
    // The first step starts it, and with that its guard.
    let steps = json!([["size", "a.txt"], ["call-echo", "fine"], ["call-echo", "forbidden"]]);
    let results = results(&world, &plain(), &["conversation", "agents", "read:."], steps);
    assert_eq!(results[..2], ["5", r#"{"text":"fine"}"#]);
    assert_contains!(results[2], "Not that word.");
}

#[test]
fn it_can_wait_for_the_addresses_of_a_granted_host() {
    let (world, steps) = (world(), json!([["lookup", "localhost"]]));
    assert_contains!(results(&world, &plain(), &["net:localhost"], steps.clone())[0], "127.0.0.1");
    assert_contains!(results(&world, &plain(), &[], steps)[0], "--allow net:https://localhost");
}
