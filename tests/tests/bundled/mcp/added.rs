//! Servers that other extensions add.

use pi_tests::{Pi, Value, World, assert_contains, assert_lacks, component, json};

use super::{ask_in, awkward, configure, world};

fn with_probe(world: &World) -> Pi {
    world.pi(["--allow", "shell"]).extension(component("probe"))
}

fn probe(rpc: &mut pi_tests::Rpc, step: Value) {
    rpc.submit(&format!("/probe {step}"));
    rpc.wait_for_notice(r#"probe outcome {"ok""#);
}

#[test]
fn a_server_is_connected_for_as_long_as_an_extension_offers_it() {
    let world = world();
    let mut rpc = with_probe(&world).rpc();
    probe(&mut rpc, json!(["registry.add-server", "odd", awkward(&world, json!({}))]));
    ask_in(&mut rpc, &world, json!({"connect": "odd"}));
    assert_eq!(super::receivers(&world, "initialize").len(), 1);
    probe(&mut rpc, json!(["registry.remove-server", "odd"]));
    assert_contains!(ask_in(&mut rpc, &world, json!({"connect": "odd"})), "no MCP server named odd");
}

#[test]
fn the_users_file_overrides_a_server_that_is_added_at_the_start() {
    let world = world();
    let plan = json!({"start": ["registry.add-server", "odd", awkward(&world, json!({}))]});
    world.settings(json!({"probe": plan.to_string()}));
    configure(&world, json!({"odd": {"disabled": true}}));
    let output = with_probe(&world).args(["-p", r#"{"connect": "odd"}"#]).run().success();
    assert_contains!(output.stdout, "odd is disabled");
    assert_lacks!(output.stderr, "none connects it");
}
