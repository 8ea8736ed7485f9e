//! Node's modules and globals. Each fixture runs in Node too, and must give the same result here.

use crate::*;

const IMPORT: &str = "import run from './fixture.mjs';";

#[track_caller]
fn matches_node(fixture: &str, permissions: &[&str], variables: &[(&str, &str)]) {
    let prepare = |world: &World, pi: Pi| {
        world.write("~/probe/fixture.mjs", fixture);
        variables.iter().fold(pi, |pi, (name, value)| pi.env(name, value))
    };
    let world = World::new();
    let main = world.write("~/probe/main.mjs", format!("{IMPORT} console.log(JSON.stringify(await run()));"));
    let in_node = prepare(&world, world.node([main])).run().success().json_lines().remove(0);

    let world = probing_world();
    let script = world.write("~/probe/main.ts", probe_source(IMPORT, "return run();"));
    let here = probed(prepare(&world, allowing(ours(&world).extension(script), permissions)));
    let cases = in_node.as_object().unwrap();
    let differing: Vec<_> = cases.iter().filter(|(name, result)| here[name] != **result).collect();
    let report =
        differing.iter().map(|(name, result)| format!("{name}:\n  here {}\n  Node {result}\n", here[name]));
    assert!(!cases.is_empty() && differing.is_empty(), "{}", report.collect::<String>());
}

#[test]
fn files_behave_as_in_node() {
    matches_node(include_str!("fixtures/files.mjs"), &["read:.", "write:."], &[]);
}

#[test]
fn programs_behave_as_in_node() {
    matches_node(include_str!("fixtures/programs.mjs"), &["shell"], &[]);
}

#[test]
fn text_timers_and_utilities_behave_as_in_node() {
    matches_node(include_str!("fixtures/language.mjs"), &[], &[("TZ", "America/New_York")]);
}

#[test]
fn requests_behave_as_in_node() {
    let server = Server::start(|request| match request.path.as_str() {
        "/missing" => Response::status(404),
        "/moved" => Response::status(302).header("location", "/echo"),
        "/stall" => Response::status(200).chunk("first").pause(DEADLINE),
        _ => Response::json(json!([
            request.method,
            request.header("content-type"),
            request.header("x-a"),
            request.text()
        ])),
    });
    let (url, net) = (server.url(), format!("net:{}", server.url()));
    matches_node(
        include_str!("fixtures/requests.mjs"),
        &[&net, "net:https://localhost", "env:SERVER"],
        &[("SERVER", &url)],
    );
}

#[test]
fn random_numbers_differ_between_instances() {
    let world = probing_world();
    let script = world.write(
        "a.ts",
        probe_source("", "return [Math.random(), crypto.randomUUID(), performance.now() >= 0];"),
    );
    let [first, second] = [(); 2].map(|()| probed(ours(&world).extension(&script)));
    assert!(first[0] != second[0] && first[1] != second[1] && first[2] == true, "{first} {second}");
}

#[test]
fn what_a_sandbox_lacks_links_and_fails_by_name() {
    let world = probing_world();
    let imports = "import net, { Socket } from 'node:net'; import { Worker } from 'worker_threads'; class Mine extends Socket {}";
    let body = "return [() => net.createServer(), () => new Worker('a'), () => new Mine()]
        .map((use) => { try { use(); } catch (error) { return error.message.split(' ')[0]; } });";
    let script = world.write("a.ts", probe_source(imports, body));
    assert_eq!(
        probed(ours(&world).extension(script)),
        json!(["net.createServer", "worker_threads.Worker", "net.Socket"])
    );
}

#[test]
fn async_stores_follow_their_callers_as_in_node() {
    matches_node(include_str!("fixtures/stores.mjs"), &[], &[]);
}
