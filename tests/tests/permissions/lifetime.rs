//! How long an extension's instance and its children last.

use pi_tests::{Reply, Rpc, World, assert_contains, component, json};

const COUNTER: &str = r#"
    let count = 0;
    export default function (pi) {
        pi.registerCommand("count", { handler: (tag, ctx) => ctx.ui.notify(`${tag} ${++count}`) });
        pi.registerCommand("renew", { async handler(_, ctx) { await ctx.newSession(); } });
    }"#;

/// Runs a command to its end.
fn command(rpc: &mut Rpc, text: &str) {
    rpc.call(json!({"type": "prompt", "message": text}));
}

#[test]
fn a_script_starts_afresh_in_a_new_session_unless_it_made_the_switch() {
    let world = World::scripted([]);
    world.write("counter.ts", COUNTER);
    let mut rpc = world.pi(["-e", "./counter.ts", "--grant"]).rpc();
    command(&mut rpc, "/count first");
    command(&mut rpc, "/renew");
    command(&mut rpc, "/count second");
    assert_eq!(rpc.wait_for_notice("second"), "second 2");
    rpc.call(json!({"type": "new_session"}));
    command(&mut rpc, "/count third");
    assert_eq!(rpc.wait_for_notice("third"), "third 1");
}

#[test]
fn an_extension_can_switch_to_a_session_of_another_folder() {
    let world = World::scripted([
        Reply::text("There."),
        Reply::call("read", json!({"path": "a.txt"})),
        Reply::text("Read."),
    ]);
    world.write("~/other/a.txt", "alpha");
    world.pi(["-p", "hi"]).cwd(world.path("~/other")).run().success();
    let step = json!(["steer.switch-session", world.sessions()[0]]);
    let mut rpc = world.pi(["--allow", "steer"]).extension(component("probe")).rpc();
    command(&mut rpc, &format!("/probe {step}"));
    rpc.prompt("Read it");
    assert_eq!(world.model().last().tool_results(), ["alpha"]);
}

#[test]
fn children_of_children_meet_a_limit() {
    let world = World::answering(|request| match request.last_result() {
        Some(result) => Reply::text(result),
        None => Reply::call("probe", json!({"step": ["agent.run", "Pass it on", {}]})),
    });
    let run = world.pi(["--allow", "agents", "-p", "Start"]).extension(component("probe")).run().success();
    assert_contains!(run.stdout, "nest 4 deep");
}

#[test]
fn a_child_resumes_only_a_childs_session() {
    let world = World::scripted([Reply::text("Private.")]);
    world.pi(["-p", "hi"]).run().success();
    let arguments = json!({"step": ["agent.run", "Repeat it", {"resume": world.sessions()[0]}]}).to_string();
    let call =
        world.pi(["ext", "call", "--allow", "agents"]).arg(component("probe")).args(["probe", &arguments]);
    assert_contains!(call.run().failure().stdout, "not the session of a child agent");
}
