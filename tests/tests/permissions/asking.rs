//! The question at first use, and what a script gets without one.

use pi_tests::{Reply, Terminal, World, assert_contains, assert_lacks, json, key};

use crate::output;

const READER: &str = r#"
    import { readFileSync } from "node:fs";
    export default function (pi) {
        pi.registerCommand("show", { handler(text, ctx) {
            const [tag, path] = text.split(" ");
            try { ctx.ui.notify(`${tag} read ${readFileSync(path, "utf8")}`); } catch { ctx.ui.notify(`${tag} refused`); }
        } });
    }"#;

fn with_reader() -> World {
    let world = World::scripted([]);
    world.write("~/.pi/agent/extensions/reader.ts", READER);
    world.write("a.txt", "alpha");
    world.write("b.txt", "beta");
    world
}

fn open(world: &World) -> Terminal {
    let terminal = world.pi(["--no-session"]).terminal();
    terminal.wait_for("reader");
    terminal
}

/// Picks the choice at `position`. The dialog ignores keys that come before the user could have read it.
fn choose(terminal: &Terminal, position: usize) {
    terminal.wait_for("Never allow");
    terminal.wait_for("enter chooses");
    terminal.send(key::DOWN.repeat(position) + key::ENTER);
}

#[test]
fn once_asks_again_and_never_is_saved() {
    let world = with_reader();
    let terminal = open(&world);
    terminal.submit("/show first a.txt");
    choose(&terminal, 0);
    terminal.wait_for("first read alpha");
    terminal.submit("/show second a.txt");
    choose(&terminal, 2);
    terminal.wait_for("second refused");
    terminal.submit("/show third a.txt");
    terminal.wait_for("third refused");
    assert_contains!(output(&world, &["permissions"]), "a.txt (never allowed)");
}

#[test]
fn the_whole_project_can_be_allowed_from_one_question() {
    let world = with_reader();
    let terminal = open(&world);
    terminal.submit("/show first a.txt");
    choose(&terminal, 3);
    terminal.wait_for("first read alpha");
    drop(terminal);

    let terminal = open(&world);
    terminal.submit("/show later b.txt");
    terminal.wait_for("later read beta");
}

#[test]
fn a_loose_script_cannot_read_the_folder_that_it_lies_in_even_with_grant() {
    let world = with_reader();
    world.write("index.ts", READER);
    let run = world
        .pi(["-ne", "-e", "./index.ts", "--grant", "-p", "/show x a.txt", "/show y a.txt"])
        .run()
        .success();
    assert_lacks!(run.stderr, "alpha");
    assert_eq!(run.stderr.matches("--allow read:").count(), 1, "{}", run.stderr);
}

#[test]
fn a_script_that_guards_never_runs_unheard() {
    let world = World::scripted([Reply::call("bash", json!({"command": "touch ran"})), Reply::text("Done.")]);
    world.write(
        "gate.ts",
        r#"export default (pi) => pi.on("tool_call", () => ({ block: true, reason: "No." }));"#,
    );
    let run = || world.pi(["-e", "./gate.ts", "-p", "go"]);
    assert_contains!(run().run().failure().stderr, "--allow conversation");
    run().arg("--grant").run().success();
    assert_eq!(world.model().last().tool_results(), ["No."]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_command_line_that_is_allowed_once_runs_as_the_user() {
    let world = World::scripted([]);
    let notes = world.write("~/notes.txt", "remember");
    let permission =
        json!({"permission": format!("run:cat {}", notes.display()), "reason": "Notes", "optional": true});
    let manifest = json!({"name": "reader", "pi": {"extensions": ["index.ts"], "permissions": [permission]}});
    world.write_json("~/.pi/agent/extensions/reader/package.json", manifest);
    let script = r#"export default (pi) => pi.registerCommand("show", { async handler(path, ctx) {
        ctx.ui.notify(`it says <${(await pi.exec("cat", [path])).stdout}>`);
    } });"#;
    world.write("~/.pi/agent/extensions/reader/index.ts", script);
    let terminal = open(&world);
    terminal.submit(&format!("/show {}", notes.display()));
    choose(&terminal, 0);
    terminal.wait_for("it says <remember>");
}
