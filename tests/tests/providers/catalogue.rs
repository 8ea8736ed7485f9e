//! The built-in models beside those of the real pi.

use std::collections::BTreeMap;

use pi_tests::{Pi, Value, World, json, tool_path};

use crate::{AUTH, apis};

/// The models that have credentials.
pub fn models(pi: Pi) -> Vec<Value> {
    let mut rpc = pi.rpc();
    let models = rpc.call(json!({"type": "get_available_models"}))["models"].as_array().unwrap().clone();
    rpc.close().success();
    models
}

/// What matters of each available model, by provider and id.
fn available(pi: Pi) -> BTreeMap<String, Value> {
    let described = models(pi).into_iter().map(|model| {
        let rates = ["input", "output", "cacheRead", "cacheWrite"].map(|rate| model["cost"][rate].as_f64());
        let facts = ["api", "reasoning", "input", "contextWindow", "maxTokens"].map(|key| &model[key]);
        // These two work out their address at each request.
        let has_address = model["provider"] != "amazon-bedrock" && model["provider"] != "google-vertex";
        (
            format!("{}/{}", model["provider"], model["id"]),
            json!([facts, rates, has_address.then(|| &model["baseUrl"])]),
        )
    });
    described.collect()
}

/// A world with a made-up credential for each of pi's providers.
pub fn signed_in_everywhere() -> World {
    let world = World::new();
    let data =
        std::fs::read_dir(tool_path("node_modules/@earendil-works/pi-ai/dist/providers/data")).unwrap();
    let providers = data.map(|file| file.unwrap().file_name().to_str().unwrap().replace(".json", ""));
    let variables = json!({"CLOUDFLARE_ACCOUNT_ID": "a", "CLOUDFLARE_GATEWAY_ID": "g"});
    let credential = |provider: &str| match provider {
        "openai-codex" | "google-ai-ultra" => {
            json!({"type": "oauth", "access": apis::key(), "refresh": "r", "expires": 1e15})
        }
        _ => json!({"type": "api_key", "key": "k", "env": variables}),
    };
    world.write_json(AUTH, providers.map(|provider| (provider.clone(), credential(&provider))).collect());
    world
}

#[test]
fn every_model_of_every_provider_of_pi_is_listed_with_its_api_limits_and_prices() {
    let world = signed_in_everywhere();
    let (ours, theirs) = (available(world.pi(["--offline"])), available(world.reference_pi(["--offline"])));
    assert!(theirs.len() > 1700, "pi lists only {}", theirs.len());
    for (model, facts) in &theirs {
        assert_eq!(ours.get(model), Some(facts), "{model}");
    }
}
