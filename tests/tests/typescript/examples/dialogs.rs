//! Examples that talk to the user over RPC.

use super::*;

#[test]
fn rpc_demo_uses_slots_and_dialogs() {
    example("rpc-demo.ts").shows("You entered: forty", |_, pi| {
        let mut rpc = pi.rpc();
        let mut seen =
            ["setTitle", "setWidget", "setStatus"].map(|slot| ui_request(&mut rpc, slot, None)).to_vec();
        for (command, dialog) in [("/rpc-input", "input"), ("/rpc-editor", "editor")] {
            rpc.submit(command);
            seen.push(ui_request(&mut rpc, dialog, Some(json!({"value": "forty\ntwo"}))));
            seen.push(ui_request(&mut rpc, "notify", None));
        }
        rpc.submit("/rpc-prefill");
        seen.push(ui_request(&mut rpc, "set_editor_text", None));
        seen.into()
    });
}

#[test]
fn timed_confirm_passes_its_timeout_and_dismisses_by_signal() {
    example("timed-confirm.ts").shows(r#""timeout":10000"#, |_, pi| {
        let mut rpc = pi.rpc();
        rpc.submit("/timed-select");
        let dialog = ui_request(&mut rpc, "select", None);
        json!([dialog, notice(&mut rpc, "/timed-signal", "Dialog timed out")])
    });
}

#[test]
fn event_bus_hears_itself_once() {
    example("event-bus.ts").shows("/emit command: second", |_, pi| {
        let mut rpc = pi.rpc();
        let mut next = |command: &str| notice(&mut rpc, command, "/emit command");
        json!([next("/emit first"), next("/emit second")])
    });
}

#[test]
fn model_status_follows_the_model() {
    example("model-status.ts").shows("scripted/other", |_, pi| {
        let mut rpc = pi.rpc();
        rpc.call(json!({"type": "set_model", "provider": Model::PROVIDER, "modelId": Model::OTHER_ID}));
        json!([ui_request(&mut rpc, "notify", None), ui_request(&mut rpc, "setStatus", None)])
    });
}

#[test]
fn widget_placement_fills_both_places() {
    example("widget-placement.ts").shows("belowEditor", |_, pi| {
        let mut rpc = pi.rpc();
        json!([ui_request(&mut rpc, "setWidget", None), ui_request(&mut rpc, "setWidget", None)])
    });
}
