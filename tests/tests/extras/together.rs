//! Every bundled package at once.

use std::path::Path;

use pi_tests::{Reply, World, assert_contains, component, files_under, json};

fn bundled(world: &World) -> Vec<String> {
    let listing = world.pi(["list"]).run().success().stdout;
    let first_words = listing.lines().filter_map(|line| line.split_whitespace().next());
    first_words.filter(|word| word.starts_with("builtin:")).map(str::to_owned).collect()
}

#[test]
fn all_bundled_packages_install_together_and_a_clash_is_named() {
    let world = World::answering(|_| Reply::text("ok"));
    let sources = bundled(&world);
    assert!(sources.iter().any(|source| source == "builtin:delegate"), "{sources:?}");
    for source in &sources {
        world.pi(["install", source, "--grant"]).run().success();
    }

    // A clash of tools, flags, shortcuts or providers is a warning that names it.
    let output = world.pi(["--offline", "-p", "hi"]).run().success();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("ok\n", ""));
    let request = world.model().last();
    for tool in ["ask_questions", "bg_start", "delegate_run", "session_usage", "web_search"] {
        assert!(request.tool(tool).is_some(), "{tool} is not among {:?}", request.tool_names());
    }

    // Starting an extension would compile it again.
    let cache = world.program("sh").args(["-c", "printf %s \"$XDG_CACHE_HOME\""]).run().success().stdout;
    let descriptions = files_under(&Path::new(&cache).join("pi-wasm/components"));
    for file in descriptions.iter().filter(|file| file.extension() == Some("json".as_ref())) {
        let name = file.file_name().unwrap();
        world.write(world.path("~/cache/pi-wasm/components").join(name), std::fs::read(file).unwrap());
    }
    world.pi(["--offline", "-p", "hi"]).env("XDG_CACHE_HOME", world.path("~/cache")).run().success();
    let mut compiled = files_under(&world.path("~/cache"));
    compiled.retain(|file| file.extension() == Some("cwasm".as_ref()));
    assert!(compiled.is_empty(), "a plain run started an extension: {compiled:?}");

    // Commands that clash are numbered, and a template would be shadowed.
    let commands = world.pi(["--offline"]).rpc().call(json!({"type": "get_commands"}));
    let names: Vec<_> =
        commands["commands"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    let is_clash =
        |name: &&&str| name.ends_with(":1") || names.iter().filter(|other| other == name).count() > 1;
    assert_eq!(names.iter().filter(is_clash).collect::<Vec<_>>(), [&""; 0], "these commands clash");
    assert!(names.contains(&"ps") && names.contains(&"handoff"), "{names:?}");

    let clash = world.pi(["--offline", "-p", "hi"]).extension(component("questions")).run().success();
    assert_contains!(clash.stderr, "ask_questions");
}
