//! Each package from each kind of source.

use pi_tests::{GitRepo, Registry, Response, World, assert_contains, json, package_files};

use crate::usage_server;

/// A package, one of its commands, and part of what that prints.
const PACKAGES: [(&str, &str, &str); 3] = [
    ("defender", "/defender:status", "Mode: strict"),
    ("subagents", "/subagents", "oracle: Challenges a plan"),
    ("usage-bars", "/usage", "None of your logins"),
];

fn all_work_from(source_of: impl Fn(&World, &str) -> (String, Option<Registry>)) {
    let mut world = World::scripted([]);
    let _server = usage_server(&mut world, |_| Response::status(500));
    for (name, command, expected) in PACKAGES {
        let (source, _registry) = source_of(&world, name);
        world.pi(["install", &source, "--grant"]).run().success();
        assert_contains!(world.pi(["-p", command]).run().success().stdout, expected);
    }
    let commands = world.pi(["--no-session"]).rpc().call(json!({"type": "get_commands"})).to_string();
    for template in ["parallel-review", "review-loop", "council"] {
        assert_contains!(commands, template);
    }
    assert_eq!(world.pi(["ext", "log", "--refused", "--json"]).run().success().stdout, "");
}

#[test]
fn from_the_binary() {
    all_work_from(|_, name| (format!("builtin:{name}"), None));
}

#[test]
fn from_npm() {
    all_work_from(|world, name| {
        let registry = Registry::start(world);
        registry.publish(package_files(name));
        (format!("npm:pi-wasm-{name}"), Some(registry))
    });
}

#[test]
fn from_git() {
    all_work_from(|world, name| {
        let repository = GitRepo::new(world, name);
        repository.commit(package_files(name));
        (format!("git:{}", repository.url()), None)
    });
}
