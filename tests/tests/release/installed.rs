//! The binary as a new user has it: alone in a folder, with an empty home and no Node or Rust.
//!
//! With `PI_TEST_BINARY`, these check the `pi` of an archive or of `cargo install`.

use std::fs;
use std::os::unix::fs::symlink;

use pi_tests::{
    Model, Pi, Registry, Reply, World, assert_contains, assert_lacks, binary, files_under, json, repository,
};

const SCRIPT: &str = r#"
import { Type } from "typebox";
export default (pi: any) => pi.registerTool({
  name: "shout", label: "Shout", description: "Shouts", parameters: Type.Object({ text: Type.String() }),
  execute: async (_: string, { text }: { text: string }) => ({ content: [{ type: "text", text: text.toUpperCase() }] }),
});"#;

/// A world whose `PATH` has `pi`, `bash` and `cat`, and nothing else.
fn bare_machine() -> World {
    let mut world = World::new();
    fs::remove_dir_all(world.path("~/.pi")).unwrap();
    let programs = world.root().join("bin");
    fs::create_dir(&programs).unwrap();
    // Another process copies it: a file that this one had open for writing could be too busy to run.
    world.program("cp").arg(binary()).arg(programs.join("pi")).run().success();
    for program in ["bash", "cat"] {
        symlink(which::which(program).unwrap(), programs.join(program)).unwrap();
    }
    world.set_env("PATH", programs);
    world
}

fn pi(world: &World, arguments: &[&str]) -> Pi {
    let pi = world.program(world.root().join("bin/pi")).args(arguments);
    // A build for release compiles its components quickly enough to start with no cache, as a user's does.
    if std::env::var_os("PI_TEST_BINARY").is_some() { pi.env_remove("XDG_CACHE_HOME") } else { pi }
}

#[test]
fn it_does_the_main_job_with_a_component_and_a_script_from_npm() {
    let mut world = bare_machine();
    assert!(files_under(&world.home()).is_empty());
    assert_contains!(pi(&world, &["doctor"]).run().exits_with(1).stdout, "No model is set up");

    world.set_model(Model::scripted([
        Reply::call("read", json!({"path": "sum.sh"})),
        Reply::call("edit", json!({"path": "sum.sh", "edits": [{"oldText": "2 - 3", "newText": "2 + 3"}]})),
        Reply::call("bash", json!({"command": "bash sum.sh; type node npm cargo 2>&-; true"})),
        Reply::call("greet", json!({"name": "Ada"})).and_call("shout", json!({"text": "fixed"})),
        Reply::text("Fixed."),
        Reply::text("Still fixed."),
    ]));
    let registry = Registry::start(&world);
    let manifest = json!({"name": "shout", "version": "1.0.0", "pi": {"extensions": ["./index.ts"]}});
    registry.publish([("package.json", &*manifest.to_string()), ("index.ts", SCRIPT)]);
    for source in ["builtin:hello", "npm:shout"] {
        pi(&world, &["install", source]).run().success();
    }

    world.write("sum.sh", "echo $((2 - 3))\n");
    assert_eq!(pi(&world, &["-p", "Fix the sum"]).run().success().stdout, "Fixed.\n");
    assert_eq!(pi(&world, &["-c", "-p", "And now?"]).run().success().stdout, "Still fixed.\n");
    let results = world.model().last().tool_results();
    assert_eq!(Vec::from_iter(results[2..].iter().map(|it| it.trim())), ["5", "Hello, Ada!", "FIXED"]);
    assert_contains!(pi(&world, &["doctor"]).run().success().stdout, "Extension hello");
}

#[test]
fn it_carries_every_bundled_package_and_the_authoring_kit() {
    let world = bare_machine();
    let listed = pi(&world, &["list"]).run().success().stdout;
    let folders = ["packages", "extensions"].map(|name| fs::read_dir(repository().join(name)).unwrap());
    for folder in folders.into_iter().flatten().flatten() {
        let manifest = fs::read_to_string(folder.path().join("package.json")).unwrap_or_default();
        if manifest.contains("\"pi\":") {
            assert_contains!(listed, format!("builtin:{}", folder.file_name().display()));
        }
    }
    pi(&world, &["ext", "new", "demo", "--lang", "rust"]).run().success();
    assert_contains!(world.read("demo/src/lib.rs"), "extension!");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let world = World::new();
    world.write("pi.bash", world.pi(["completions", "bash"]).run().success().stdout);
    let script = r#"source pi.bash; COMP_WORDS=(pi "$@"); COMP_CWORD=$#
        _pi pi "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [("inst", "install"), ("ext insp", "inspect"), ("--thinking x", "xhigh")] {
        let completing = world.program("bash").args(["-c", script, "bash"]).args(typed.split(' '));
        assert_eq!(completing.run().success().stdout.trim(), offered);
    }
}

#[test]
fn the_manual_page_renders_and_covers_the_subcommands() {
    let world = World::new();
    world.write("pi.1", world.pi(["man"]).run().success().stdout);
    let shown = world.program("man").args(["--warnings", "--local-file", "pi.1"]).env("MANWIDTH", "200");
    let shown = shown.run().success();
    assert_lacks!(shown.stderr, "warning");
    for part in ["--max-cost", "pi ext new", "--lang", "pi permissions revoke", "PI_CODING_AGENT_DIR"] {
        assert_contains!(shown.stdout, part);
    }
    assert_lacks!(shown.stdout, "pi-install(1)");
}
