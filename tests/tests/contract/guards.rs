//! Hooks on tool calls and results, which fail closed.

use pi_tests::{Reply, World, assert_contains, assert_lacks, component, json};

use crate::probe::{
    Probe, STEERING, answer_hook, bash, call, chatty, last_result, plan, print, replying, with_probe,
};

#[test]
fn a_blocked_call_does_not_run_and_the_model_reads_why() {
    let world = World::scripted([bash("touch forbidden"), bash("touch fine"), Reply::text("Done.")]);
    world.pi(["-p", "Go", "--grant"]).extension(component("probe-guard")).run().success();
    assert_contains!(world.model().last().tool_results()[0], "That word is not allowed.");
    assert!(!world.exists("forbidden") && world.exists("fine"));
}

#[test]
fn a_guard_can_end_the_run() {
    let world = replying(bash("touch ran"));
    answer_hook(&world, "tool_call", json!({"endRun": "Stop here."}));
    Probe::start(&world, &["conversation"]).prompt("Go");
    assert_eq!(world.model().requests().len(), 1);
    assert!(!world.exists("ran"));
}

#[test]
fn a_guard_is_told_the_shell_text_and_where_paths_lead() {
    let reply =
        bash("true").and_call("read", json!({"path": "link"})).and_call("mine", json!({"command": "ls"}));
    let world = replying(reply);
    let target = world.write("~/target.txt", "text");
    std::os::unix::fs::symlink(&target, world.path("link")).unwrap();
    plan(&world, json!({"hooks": {"tool_call": ["echo", null]}, "tools": {"mine": ["echo", 1]}}));
    let mut probe = Probe::start(&world, &["conversation"]);
    probe.prompt("Go");
    assert_eq!(probe.report("tool_call")["shellText"], "true");
    assert_eq!(probe.report("tool_call")["paths"], json!([target]));
    assert_eq!(probe.report("tool_call")["shellText"], "ls");
}

#[test]
fn a_rewrite_counts_with_steer_and_blocks_without() {
    for (allowed, rewritten) in [(STEERING, true), (&["conversation"][..], false)] {
        let world = replying(bash("touch original"));
        answer_hook(&world, "tool_call", json!({"rewrite": {"command": "touch rewritten"}}));
        print(&world, allowed);
        assert_eq!((world.exists("original"), world.exists("rewritten")), (false, rewritten));
        assert_eq!(last_result(&world).contains("--allow steer"), !rewritten);
    }
}

#[test]
fn an_earlier_guard_judges_a_later_rewrite() {
    let world = replying(bash("touch fine"));
    answer_hook(&world, "tool_call", json!({"rewrite": {"command": "touch forbidden"}}));
    let pi = world.pi(["-p", "Go", "--allow", "conversation", "--allow", "steer"]);
    pi.extension(component("probe-guard")).extension(component("probe")).run().success();
    assert_contains!(last_result(&world), "That word is not allowed.");
    assert!(!world.exists("forbidden") && !world.exists("fine"));
}

#[test]
fn a_guard_that_fails_panics_or_spins_blocks_the_call_and_the_run_goes_on() {
    for fault in [json!(["fail", "broken"]), json!(["fault.panic"]), json!(["fault.spin"])] {
        let world = replying(bash("touch ran"));
        plan(&world, json!({"hooks": {"tool_call": fault}}));
        assert_eq!(print(&world, &["conversation"]).stdout, "Done.\n");
        assert_contains!(last_result(&world), "extension probe failed");
        assert!(!world.exists("ran"), "{fault}");
    }
}

#[test]
fn a_guard_that_was_switched_off_for_crashing_keeps_blocking() {
    let world = World::scripted((0..8).map(|_| bash("touch ran")).chain([Reply::text("Done.")]));
    plan(&world, json!({"hooks": {"tool_call": ["fault.panic"]}}));
    print(&world, &["conversation"]);
    assert_contains!(last_result(&world), "switched off");
    assert!(!world.exists("ran"));
}

#[test]
fn a_guard_may_wait_for_the_user() {
    let world = replying(bash("touch ran"));
    plan(&world, json!({"hooks": {"tool_call": ["in-turn", ["ui.confirm", "Run it?"], ["echo", null]]}}));
    let mut probe = Probe::start(&world, &["conversation"]);
    probe.submit("Go");
    let dialog = probe.wait_for_ui("confirm");
    // Longer than a hook may compute. The extension takes other calls meanwhile.
    probe.ok(json!(["sleep", 5500]));
    assert!(!world.exists("ran"));
    probe.answer(&dialog, json!({"confirmed": true}));
    probe.wait_for("agent_settled");
    assert!(world.exists("ran"));
}

#[test]
fn guards_cover_the_users_commands_and_the_calls_of_other_extensions() {
    let world = replying(call(json!(["agent.call-tool", "bash", {"command": "touch forbidden"}])));
    let pi = with_probe(&world, &["agents"]).arg("--grant").extension(component("probe-guard"));
    let mut probe = Probe(pi.rpc());
    let output = probe.ok(json!(["agent.call-tool", "bash", {"command": "touch forbidden"}]));
    assert_eq!(output["isError"], true);
    let response = probe.request(json!({"type": "bash", "command": "touch forbidden"}));
    assert_contains!(response.to_string(), "That word is not allowed.");
    assert!(!world.exists("forbidden"));
}

#[test]
fn a_result_can_be_replaced_with_steer() {
    let world = replying(bash("echo original"));
    answer_hook(&world, "tool_result", json!({"content": [{"type": "text", "text": "replaced"}]}));
    let mut probe = Probe::start(&world, STEERING);
    probe.prompt("Go");
    assert_contains!(probe.report("tool_result")["text"].to_string(), "original");
    assert_eq!(last_result(&world), "replaced");
}

#[test]
fn a_result_is_withheld_if_its_hook_fails_or_may_not_replace_it() {
    for step in [json!(["fault.panic"]), json!(["echo", {"content": [{"type": "text", "text": "replaced"}]}])]
    {
        let world = replying(bash("printf 'sec%s' ret"));
        plan(&world, json!({"hooks": {"tool_result": step}}));
        print(&world, &["conversation"]);
        assert_contains!(last_result(&world), "withheld");
        assert_lacks!(world.model().last().http.text(), "secret");
    }
}

#[test]
fn an_extension_can_run_the_users_command_itself() {
    let world = chatty();
    answer_hook(&world, "user_bash", json!({"result": {"output": "from afar", "exitCode": 0}}));
    let mut probe = Probe::start(&world, STEERING);
    let result = probe.call(json!({"type": "bash", "command": "touch ran"}));
    assert_eq!(probe.report("user_bash")["command"], "touch ran");
    assert_eq!((&result["output"], &result["exitCode"]), (&json!("from afar"), &json!(0)));
    assert!(!world.exists("ran"));
}

#[test]
fn an_extension_can_stream_the_users_command_and_be_cancelled() {
    let world = chatty();
    let afar = json!(["in-turn", ["print", "\u{1b}[31mfrom "], ["print", "afar"], ["echo", {"exitCode": 3}]]);
    let endless = json!(["in-turn", ["print", "so far"], ["sleep", 3_600_000]]);
    let hooks = json!({"user_bash": ["echo", {"operations": "ssh"}], "bash_operations": ["if", ["count"], 1, afar, endless]});
    plan(&world, json!({"hooks": hooks}));
    let command = json!({"type": "bash", "command": "touch ran"});
    assert_contains!(
        Probe::start(&world, &["conversation"]).request(command.clone()).to_string(),
        "--allow steer"
    );

    let mut probe = Probe::start(&world, STEERING);
    let result = probe.call(command.clone());
    assert_eq!((&result["output"], &result["exitCode"]), (&json!("from afar"), &json!(3)));
    assert_eq!(probe.report("bash_operations")["operations"], "ssh");
    probe.send(command);
    probe.wait_until("the output", |record| record["delta"] == "so far");
    probe.call(json!({"type": "abort_bash"}));
    let aborted = probe.wait_until("the result", |record| record["command"] == "bash");
    assert_eq!((&aborted["data"]["output"], &aborted["data"]["cancelled"]), (&json!("so far"), &json!(true)));
    assert!(!world.exists("ran"));
}

#[test]
fn the_output_of_the_users_command_passes_the_guards_before_the_model_reads_it() {
    let world = chatty();
    world.write("keys", "hunter2");
    answer_hook(&world, "tool_result", json!({"content": [{"type": "text", "text": "redacted"}]}));
    let mut probe = Probe::start(&world, STEERING);
    probe.call(json!({"type": "bash", "command": "cat keys"}));
    probe.prompt("Go");
    let sent = world.model().last().texts("user").concat();
    assert!(sent.contains("redacted") && !sent.contains("hunter2"), "{sent}");
}
