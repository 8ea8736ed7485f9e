//! Examples that stop something.

use super::*;

#[test]
fn permission_gate_blocks_when_nobody_can_be_asked() {
    let play = example("permission-gate.ts").calling("bash", json!({"command": "rm -rf build"}));
    play.shows("Dangerous command blocked", tool_results);
}

#[test]
fn permission_gate_lets_the_user_decide() {
    let call = || Reply::call("bash", json!({"command": "rm -rf build; echo removed"}));
    example("permission-gate.ts").replying(move || [call(), call(), Reply::text("Done.")]).shows(
        "Blocked by user",
        |world, pi| {
            let mut rpc = pi.rpc();
            rpc.submit("Go");
            let dialogs =
                ["No", "Yes"].map(|choice| ui_request(&mut rpc, "select", Some(json!({"value": choice}))));
            rpc.wait_for("agent_settled");
            json!([dialogs, world.model().last().tool_results()])
        },
    );
}

#[test]
fn protected_paths_keeps_a_file_unwritten() {
    let play = example("protected-paths.ts").calling("write", json!({"path": ".env", "content": "A=1"}));
    play.shows("is protected", |world, pi| json!([tool_results(world, pi), world.exists(".env")]));
}

#[test]
fn confirm_destructive_cancels_a_new_session() {
    example("confirm-destructive.ts").shows(r#""cancelled":true"#, |_, pi| {
        let mut rpc = pi.rpc();
        rpc.send(json!({"type": "new_session"}));
        let dialog = ui_request(&mut rpc, "confirm", Some(json!({"confirmed": false})));
        let response = rpc.wait_until("the response", |record| record["command"] == "new_session");
        json!([dialog, response["data"]])
    });
}

#[test]
fn plan_mode_takes_its_flag_and_blocks_changes() {
    let play = example("plan-mode/index.ts").calling("bash", json!({"command": "touch made"}));
    play.shows("Plan mode", |world, pi| {
        let results = tool_results(world, pi.arg("--plan"));
        json!([results, world.model().last().tool_names(), world.exists("made")])
    });
}
