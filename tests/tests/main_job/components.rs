//! A component's tool, however the component arrived.

use pi_tests::{GitRepo, Pi, Registry, Reply, World, component, json, package_files};

fn world() -> World {
    World::scripted([Reply::call("greet", json!({"name": "Ada"})), Reply::text("Greeted.")])
}

fn assert_greets(world: &World, pi: Pi) {
    assert_eq!(pi.args(["-p", "Greet Ada"]).run().success().stdout, "Greeted.\n");
    assert_eq!(world.model().last().tool_results(), ["Hello, Ada!"]);
}

#[test]
fn from_the_binary() {
    let world = world();
    assert_greets(&world, world.pi(["-e", "builtin:hello"]));
}

#[test]
fn from_a_file() {
    let world = world();
    world.write("hello.wasm", std::fs::read(component("hello")).unwrap());
    assert_greets(&world, world.pi(["-e", "./hello.wasm"]));
}

#[test]
fn installed_from_git() {
    let world = world();
    let repository = GitRepo::new(&world, "hello");
    repository.commit(package_files("hello"));
    world.pi(["install", &format!("git:{}", repository.url())]).run().success();
    assert_greets(&world, world.pi(["--offline"]));
}

#[test]
fn installed_from_npm() {
    let world = world();
    let registry = Registry::start(&world);
    registry.publish(package_files("hello"));
    world.pi(["install", "npm:pi-wasm-hello"]).run().success();
    drop(registry);
    assert_greets(&world, world.pi(["--no-session"]));
}

#[test]
fn a_command_answers_on_stdout_with_no_request() {
    let world = World::scripted([]);
    assert_eq!(world.pi(["-e", "builtin:hello", "-p", "/hello Ada"]).run().success().stdout, "Hello, Ada!\n");
    assert!(world.model().requests().is_empty());
}
