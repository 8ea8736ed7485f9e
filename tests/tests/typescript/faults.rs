//! Scripts that throw, hang, exit or print.

use crate::*;

fn with_script(world: &World, source: &str) -> Pi {
    ours(world).arg("--grant").extension(world.write("faulty.ts", source))
}

#[test]
fn a_failure_to_load_names_the_line_as_written() {
    for (source, expected) in [
        ("interface A {\n  b: string;\n}\n\nthrow new Error('no start');", ["no start", "faulty.ts:5:"]),
        ("const a: number = 1;\nconst b = ;", ["Unexpected token", "faulty.ts:2:11"]),
        ("import a from 'absent';\nexport default a;", ["Cannot find module 'absent'", "faulty.ts"]),
        ("export const a = 1;", ["must export a function", "faulty.ts"]),
    ] {
        let world = World::scripted([]);
        let stderr = with_script(&world, source).args(["-p", "Go"]).run().exits_with(1).stderr;
        expected.iter().for_each(|part| assert_contains!(stderr, part));
    }
}

#[test]
fn a_guard_that_throws_blocks_the_call_and_the_run_goes_on() {
    let world =
        World::scripted([Reply::call("bash", json!({"command": "touch made"})), Reply::text("Done.")]);
    let source = "export default (pi) => pi.on('tool_call', () => { throw new Error('confused'); });";
    assert_eq!(with_script(&world, source).args(["-p", "Go"]).run().success().stdout, "Done.\n");
    assert_contains!(world.model().last().tool_results()[0], "confused");
    assert!(!world.exists("made"));
}

#[test]
fn a_failing_handler_leaves_the_next_ones_change_in_place() {
    let world = World::scripted([Reply::text("Done.")]);
    let source = "export default (pi) => {
        pi.on('input', () => { throw new Error('confused'); });
        pi.on('input', ({ text }) => ({ action: 'transform', text: `${text} on` }));
    };";
    assert_contains!(with_script(&world, source).args(["-p", "Go"]).run().success().stderr, "confused");
    assert_eq!(world.model().last().prompt(), "Go on");
}

#[test]
fn stray_errors_are_reported_and_timers_do_not_keep_pi_open() {
    let gate = Gate::new();
    let world = World::scripted([Reply::empty().stall(&gate).and_text("Done.")]);
    let source = "export default (pi) => pi.on('agent_start', () => {
        setInterval(() => { throw new Error('from a timer'); }, 1);
        Promise.reject(new Error('never awaited'));
    });";
    let mut running = with_script(&world, source).args(["-p", "Go"]).spawn();
    running.close_stdin();
    running.wait_for_stderr("never awaited");
    running.wait_for_stderr("from a timer");
    gate.open();
    let output = running.wait().success();
    assert_eq!((output.stdout.as_str(), output.stderr.matches("from a timer").count()), ("Done.\n", 1));
}

#[test]
fn exiting_or_looping_ends_only_the_extension() {
    for fault in
        ["process.exit(3)", "for (;;);", "for (const all = []; ; ) all.push(new Uint8Array(1 << 26).fill(1))"]
    {
        let world = World::scripted([Reply::text("Done.")]);
        let source = format!("export default (pi) => pi.on('before_agent_start', () => {{ {fault} }});");
        let output = with_script(&world, &source).args(["-p", "Go"]).run().success();
        assert_eq!(output.stdout, "Done.\n");
        assert_contains!(output.stderr, "faulty");
    }
}

#[test]
fn runaway_recursion_is_an_ordinary_error() {
    let world = probing_world();
    let body = "const depth = (n) => n ? 1 + depth(n - 1) : 0;
        try { depth(-1); } catch (error) { return [error.name, depth(1000)]; }";
    assert_eq!(probed(with_script(&world, &probe_source("", body))), json!(["RangeError", 1000]));
}

#[test]
fn console_goes_to_the_log() {
    let world = probing_world();
    let body = "console.log('chatter', { a: 1 }); process.stdout.write('more\\n'); return 5;";
    assert_eq!(probed(with_script(&world, &probe_source("", body))), 5);
    assert_contains!(world.pi(["ext", "log"]).run().success().stdout, "chatter { a: 1 }");
}

#[test]
fn aborting_reaches_a_tools_signal() {
    let world = probing_world();
    let body = "ctx.ui.notify('waiting');
        await new Promise((resolve) => signal.addEventListener('abort', resolve));
        ctx.ui.notify('stopped');";
    let mut rpc = with_script(&world, &probe_source("", body)).rpc();
    rpc.submit("Probe");
    rpc.wait_for_notice("waiting");
    rpc.call(json!({"type": "abort"}));
    rpc.wait_for_notice("stopped");
}
