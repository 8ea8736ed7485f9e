//! pi's TypeScript extensions, run unmodified in the sandbox.

mod agent_core;
mod api;
mod completion;
mod examples;
mod faults;
mod models;
mod modules;
mod node;
mod permissions;
mod requests;
mod screen;
mod sign_in;

use pi_tests::*;

/// An extension whose tool `probe` runs `body`, the body of an async function, and answers with its result as JSON.
fn probe_source(imports: &str, body: &str) -> String {
    format!(
        "{imports}
        export default (pi) => pi.registerTool({{
            name: 'probe', label: 'Probe', description: 'Probes', parameters: {{ type: 'object', properties: {{}} }},
            async execute(id, parameters, signal, onUpdate, ctx) {{
                const result = await (async () => {{ {body} }})();
                return {{ content: [{{ type: 'text', text: JSON.stringify(result) }}], details: {{}} }};
            }},
        }});"
    )
}

/// A world whose model answers each prompt by calling `probe`, and then repeats the result.
fn probing_world() -> World {
    World::answering(|request| match request.last_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("probe", json!({})),
    })
}

/// Runs a prompt in a [`probing_world`], and returns what the probe gave.
#[track_caller]
fn probed(pi: Pi) -> Value {
    let output = pi.args(["-p", "Probe"]).run().success();
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("the probe failed: {output}"))
}

fn allowing(pi: Pi, permissions: &[&str]) -> Pi {
    pi.args(permissions.iter().flat_map(|permission| ["--allow", permission]))
}

/// This `pi`, with no arguments yet.
fn ours(world: &World) -> Pi {
    world.pi(["--offline"])
}

/// Asserts that `converse` sees the same in pi and here, with this script and these replies, and returns it.
#[track_caller]
fn same_in_both(source: &str, world: impl Fn() -> World, converse: impl Fn(&World, Pi) -> Value) -> Value {
    let [in_pi, here] = in_each(source, world, converse);
    assert_eq!(here, in_pi);
    here
}

/// What `converse` sees in pi, and what it sees here.
fn in_each<T>(source: &str, world: impl Fn() -> World, converse: impl Fn(&World, Pi) -> T) -> [T; 2] {
    let programs: [fn(&World) -> Pi; 2] =
        [|world| world.reference_pi(["--offline"]), |world| ours(world).arg("--grant")];
    programs.map(|program| {
        let world = world();
        converse(&world, program(&world).extension(world.write("~/probe/a.ts", source)))
    })
}

/// Starts in a terminal, and waits until it takes input.
fn started(world: &World, pi: Pi) -> Terminal {
    let ready =
        "export default (pi) => pi.on('session_start', (_, ctx) => ctx.ui.setWidget('ready', ['is ready']));";
    let terminal = pi.extension(world.write("~/ready.ts", ready)).terminal_sized(100, 50);
    terminal.wait_for("is ready");
    terminal
}
