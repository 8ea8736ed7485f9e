//! `pi ext call` and `pi ext pack`, and `pi ext inspect` on a script.

use pi_tests::{World, assert_contains, component, json};

use crate::output;

#[test]
fn a_tool_is_called_with_no_model() {
    let world = World::new();
    assert_eq!(
        output(&world, &["ext", "call", "builtin:hello", "greet", r#"{"name": "Ada"}"#]),
        "Hello, Ada!\n"
    );
    let piped =
        world.pi(["ext", "call", "builtin:hello", "greet", "-", "--json"]).stdin(r#"{"name": "Bo"}"#).run();
    let expected = json!({"content": [{"type": "text", "text": "Hello, Bo!"}], "isError": false});
    assert_eq!(piped.success().json_lines(), [expected]);
    assert!(world.sessions().is_empty());
}

#[test]
fn a_call_that_cannot_be_made_says_why() {
    let world = World::new();
    for (tool, arguments, expected) in [
        ("wave", "{}", "Its tools: greet"),
        ("bash", "{}", "no tool named bash"),
        ("greet", "{", "not JSON"),
        ("greet", "{}", "name"),
    ] {
        let failed = world.pi(["ext", "call", "builtin:hello", tool, arguments]).run().failure();
        assert_contains!(failed.stdout + &failed.stderr, expected);
    }
}

#[test]
fn a_call_has_only_the_permissions_that_it_is_given() {
    let world = World::new();
    world.write("a.txt", "alpha");
    let call = || {
        world.pi(["ext", "call"]).arg(component("probe")).args(["probe", r#"{"step": ["fs.read", "a.txt"]}"#])
    };
    assert_contains!(call().run().failure().stdout, "--allow read:");
    assert_contains!(call().args(["--allow", "read:."]).run().success().stdout, "alpha");
    assert_contains!(
        output(&world, &["ext", "log", "--refused"]),
        "probe refused: Extension probe may not read"
    );
}

#[test]
fn inspecting_a_script_runs_it_with_no_grant() {
    let world = World::new();
    let script = r#"
        import { writeFileSync } from "node:fs";
        export default function (pi) {
            pi.registerCommand("wave", { handler() {} });
            pi.on("tool_call", () => {});
            try { writeFileSync("touched", "x"); } catch {}
        }"#;
    world.write("kit/gate.ts", script);
    output(&world, &["permissions", "grant", "./kit/gate.ts", "write:."]);
    let report = output(&world, &["ext", "inspect", "./kit/gate.ts"]);
    assert_contains!(report, "commands: /wave");
    assert_contains!(report, "To use the tool_call hook");
    assert!(!world.exists("touched"));
}

#[test]
fn packing_prints_the_tarballs_path() {
    let world = World::new();
    world.write_json(
        "kit/package.json",
        json!({"name": "kit", "version": "1.0.0", "pi": {"extensions": ["a.wasm"]}}),
    );
    world.write("kit/a.wasm", std::fs::read(component("hello")).unwrap());
    let packed = world.pi(["ext", "pack", "kit"]).run().success();
    assert_eq!(packed.stdout.trim_end(), world.path("kit-1.0.0.tgz").to_str().unwrap());
    assert!(world.exists("kit-1.0.0.tgz") && packed.stderr.contains("a.wasm"));
}
