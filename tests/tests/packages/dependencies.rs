//! A package's runtime dependencies.

use pi_tests::{GitRepo, Registry, World, assert_contains, json};

use crate::*;

fn publish(registry: &Registry, name: &str, version: &str, mut rest: Value) {
    (rest["name"], rest["version"]) = (json!(name), json!(version));
    registry.publish(package(rest));
}

/// Each dependency of `kit` in the lock, as `folder version`, after checking that the disk agrees.
fn tree(world: &World) -> Vec<String> {
    let lock = world.read_json(LOCK);
    let describe = |(folder, pin): (&String, &Value)| {
        let on_disk = world.read_json(format!("{NODE_MODULES}/kit/{folder}/package.json"));
        assert_eq!(on_disk["version"], pin["version"], "{folder}");
        format!("{} {}", folder.replace("node_modules/", ""), pin["version"].as_str().unwrap())
    };
    lock["packages"]["npm:kit"]["dependencies"].as_object().unwrap().iter().map(describe).collect()
}

#[test]
fn shared_versions_are_hoisted_and_conflicting_ones_nested() {
    let world = world();
    let registry = Registry::start(&world);
    publish(&registry, "@s/util", "1.0.0", json!({}));
    publish(&registry, "@s/util", "2.0.0", json!({}));
    publish(&registry, "a", "1.0.0", json!({"dependencies": {"@s/util": "^1", "b": "*"}}));
    publish(&registry, "b", "1.0.0", json!({"dependencies": {"@s/util": "^2", "a": "latest"}}));
    publish(&registry, "other-os", "1.0.0", json!({"os": ["sunos"]}));
    let manifest = json!({
        "dependencies": {"a": "^1", "@s/util": "2.x", "old": "npm:@s/util@1", "@earendil-works/pi-ai": "*"},
        "optionalDependencies": {"other-os": "1", "unpublished": "1"},
        "devDependencies": {"for-tests": "1"},
        "peerDependencies": {"a-peer": "1"},
    });
    publish(&registry, "kit", "1.0.0", manifest);
    world.pi(["install", "npm:kit"]).run().success();
    assert_eq!(tree(&world), ["@s/util 2.0.0", "a 1.0.0", "a/@s/util 1.0.0", "b 1.0.0", "old 1.0.0"]);
}

#[test]
fn a_restored_package_gets_its_locked_dependencies() {
    let world = world();
    let registry = Registry::start(&world);
    publish(&registry, "a", "1.0.0", json!({}));
    publish(&registry, "kit", "1.0.0", json!({"dependencies": {"a": "^1"}}));
    world.pi(["install", "npm:kit"]).run().success();
    publish(&registry, "a", "1.5.0", json!({}));
    std::fs::remove_dir_all(world.path(NODE_MODULES)).unwrap();
    assert_eq!(sent(&world, "/version", &[]), "kit 1.0.0");
    assert_eq!(tree(&world), ["a 1.0.0"]);
}

#[test]
fn bundled_dependencies_stay_and_git_ones_are_cloned() {
    let world = world();
    let registry = Registry::start(&world);
    let repository = GitRepo::new(&world, "lib");
    repository.commit([("index.js", "// from git")]);
    let dependencies = json!({"inside": "^1", "lib": format!("git+{}#main", repository.url())});
    let mut files = package(json!({"name": "kit", "version": "1.0.0", "dependencies": dependencies}));
    files.push((
        "node_modules/inside/package.json",
        json!({"name": "inside", "version": "1.0.0"}).to_string(),
    ));
    registry.publish(files);
    world.pi(["install", "npm:kit"]).run().success();
    assert_eq!(names_in(&world, &format!("{NODE_MODULES}/kit/node_modules")), ["inside", "lib"]);
    assert_eq!(world.read(format!("{NODE_MODULES}/kit/node_modules/lib/index.js")), "// from git");
}

#[test]
fn a_dependency_that_cannot_be_had_fails_the_install() {
    let world = world();
    let registry = Registry::start(&world);
    for (name, range) in [("unpublished", "1"), ("../../escape", "1"), ("nearby", "file:../nearby")] {
        publish(&registry, "kit", "1.0.0", json!({"dependencies": {name: range}}));
        assert_contains!(world.pi(["install", "npm:kit"]).run().failure().stderr, name);
        assert_eq!(names_in(&world, "~/.pi/agent"), ["models.json", "settings.json"]);
    }
}
