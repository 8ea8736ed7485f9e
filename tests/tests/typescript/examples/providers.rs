//! Examples that add a provider or watch one.

use super::*;

#[test]
fn provider_payload_logs_the_request_and_the_response() {
    example("provider-payload.ts").allowing(&["write:.pi"]).shows("[true,true]", |world, pi| {
        world.write(".pi/provider-payload.log", "");
        pi.args(["-p", "Go"]).run().success();
        let log = world.read(".pi/provider-payload.log");
        json!([log.contains(r#""model": "main""#), log.contains("[200] {")])
    });
}

#[test]
fn gitlab_duo_offers_its_models() {
    example("custom-provider-gitlab-duo/index.ts").shows("gitlab-duo", |_, pi| {
        let listing = pi.env("GITLAB_TOKEN", "token").rpc().call(json!({"type": "get_available_models"}));
        let models =
            listing["models"].as_array().unwrap().iter().filter(|model| model["provider"] == "gitlab-duo");
        models.map(|model| json!([model["provider"], model["id"], model["contextWindow"]])).collect()
    });
}

#[test]
fn debug_provider_keeps_the_events_as_the_provider_sent_them() {
    example("debug-provider.ts").shows("Done.", |world, pi| {
        let mut rpc = pi.rpc();
        notice(&mut rpc, "/debug-provider on", "capture enabled");
        rpc.prompt("Go");
        rpc.close().success();
        let entries = world.session_entries();
        let entry = entries.iter().find(|entry| entry["customType"] == "debug-provider-events").unwrap();
        entry["data"]["events"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["choices"][0]["delta"].clone())
            .collect()
    });
}
