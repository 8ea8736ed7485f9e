//! Components that were built for an earlier release still load and work.

use pi_tests::{Fixtures, Registry, Reply, Response, Server, World, assert_contains, json};

use crate::probe;

fn install(fixtures: &Fixtures, world: &World, permissions: &[&str]) {
    let registry = Registry::start(world);
    fixtures.publish(&registry);
    let flags = permissions.iter().flat_map(|permission| ["--allow", permission]);
    world.pi(["install", "npm:pi-probe"]).args(flags).run().success();
}

#[test]
fn every_import_of_the_contract_still_links() {
    for fixtures in Fixtures::all() {
        let inspected = World::new().pi(["ext", "inspect"]).arg(fixtures.path("whole-contract.wasm")).run();
        // Its code is reached only once every import has been found with the type that it had.
        assert_contains!(inspected.failure().stderr, "unreachable");
    }
}

#[test]
fn its_tool_guard_hooks_and_events_take_part_in_a_run() {
    for fixtures in Fixtures::all() {
        let world = World::scripted([
            Reply::call("probe", json!({"step": ["echo", 7]})),
            Reply::text("Done."),
            Reply::call("bash", json!({"command": "touch made"})),
            Reply::text("Blocked."),
        ]);
        install(&fixtures, &world, &["conversation", "steer"]);
        let events =
            ["session_start", "agent_start", "message_end", "tool_execution_end", "turn_end", "agent_end"];
        let plan = json!({
            "hooks": {"before_agent_start": ["echo", {"systemPrompt": "An old prompt"}]},
            "events": serde_json::Map::from_iter(events.map(|name| (name.into(), json!(["echo", null])))),
        });
        world.settings(json!({"probe": plan.to_string()}));
        let notices = world.pi(["-p", "Go"]).run().success().stderr;
        assert_eq!(world.model().last().system(), "An old prompt");
        assert_eq!(world.model().last().tool_results(), ["7"]);
        events.iter().for_each(|name| assert_contains!(notices, format!("probe {name} ")));

        let plan = json!({"hooks": {"tool_call": ["echo", {"block": "An old rule"}]}});
        world.settings(json!({"probe": plan.to_string()}));
        world.pi(["-p", "Go"]).run().success();
        assert_contains!(world.model().last().tool_results()[0], "An old rule");
        assert!(!world.exists("made"));
    }
}

#[test]
fn its_calls_reach_files_programs_the_network_and_the_session() {
    for fixtures in Fixtures::all() {
        let (world, server) = (World::scripted([]), Server::start(|_| Response::text("served")));
        install(&fixtures, &world, &["write:.", "shell", &format!("net:{}", server.url())]);
        let steps = json!([
            "together",
            ["in-turn", ["fs.write", "a.txt", "written"], ["fs.read", "a.txt"]],
            ["process.run", "echo printed"],
            ["http.get", server.url()],
            ["model.current"],
            ["in-turn", ["session.state"], ["session.stats"], ["session.usage"], ["echo", "decoded"]],
            ["fs.read", "~/.ssh/id"],
        ]);
        let outcomes = probe(world.pi([""; 0]), steps);
        let expected = ["written", "printed", "served", "scripted/main", "decoded"];
        for (index, value) in expected.into_iter().enumerate() {
            assert_contains!(outcomes[index]["ok"].to_string(), value);
        }
        assert_eq!(outcomes[expected.len()]["kind"], "Denied");
    }
}
