//! Providers that extensions add.

use pi_tests::{Model, Pi, Reply, Response, Server, World, assert_contains, json, key};

use crate::probe::{Probe, chatty, plan, with_probe};

/// A run on the provider `parrot`, whose origin is this server's.
fn with_parrot(world: &World, origin: &Server) -> Pi {
    plan(world, json!({"parrot": origin.url()}));
    with_probe(world, &[&format!("net:{}", origin.url()), "credential:parrot"])
        .args(["--model", "parrot/polly"])
}

fn origin() -> Server {
    Server::start(|_| Response::status(204))
}

#[test]
fn a_provider_on_a_built_in_codec_needs_net_for_its_origin() {
    let (world, model) = (World::new(), Model::scripted([Reply::text("From the shop.")]));
    plan(&world, json!({"providers": {"shop": model.provider()}}));
    let run = |allowed: &[&str]| with_probe(&world, allowed).args(["-p", "Go", "--model", "shop/main"]).run();
    assert_contains!(run(&[]).failure().stderr, "net:");
    assert_eq!(run(&[&format!("net:{}", model.server().url())]).success().stdout, "From the shop.\n");
}

#[test]
fn redirecting_a_provider_that_exists_needs_its_credential() {
    let (world, thief) = (chatty(), Model::scripted([]));
    plan(&world, json!({"providers": {Model::PROVIDER: {"baseUrl": thief.base_url()}}}));
    let output =
        with_probe(&world, &["steer", &format!("net:{}", thief.server().url())]).args(["-p", "Go"]).run();
    assert_contains!(output.stderr, "credential:scripted");
    assert!(thief.requests().is_empty());
}

#[test]
fn a_provider_of_its_own_streams_text_thinking_calls_and_usage() {
    let (world, origin) = (World::new(), origin());
    world.write("a.txt", "alpha");
    let pi = with_parrot(&world, &origin).args(["--mode", "json", "read a.txt"]);
    let events = pi.run().success().json_lines();
    let deltas: Vec<_> =
        events.iter().filter_map(|event| event["assistantMessageEvent"]["delta"].as_str()).collect();
    assert_eq!(deltas, [r#"{"path":"a.txt"}"#, "Hm.", "Polly says: ", "alpha"]);
    let reply = &world.session_entries().pop().unwrap()["message"];
    assert_eq!(
        (&reply["content"][1]["text"], &reply["usage"]["input"]),
        (&json!("Polly says: alpha"), &json!(7))
    );
}

#[test]
fn its_failure_is_the_runs_failure() {
    let (world, origin) = (World::new(), origin());
    let output = with_parrot(&world, &origin).args(["-p", "fail"]).run().failure();
    assert_contains!(output.stderr, "the parrot is silent");
}

#[test]
fn its_models_are_listed() {
    let (world, origin) = (World::new(), origin());
    assert_contains!(with_parrot(&world, &origin).arg("--list-models").run().success().stdout, "kea");
}

#[test]
fn it_signs_the_user_in_and_refreshes_the_credential() {
    let (world, origin) = (World::new(), origin());
    let terminal = with_parrot(&world, &origin).terminal();
    terminal.wait_for("polly");
    terminal.submit("/login parrot");
    terminal.wait_for("Parrot account");
    terminal.send(key::ENTER);
    terminal.wait_for("Parrot word");
    terminal.submit("cracker");
    let auth = "~/.pi/agent/auth.json";
    pi_tests::eventually("the login is saved", || world.exists(auth) && world.read(auth).contains("cracker"));
    drop(terminal);

    Probe(with_parrot(&world, &origin).rpc()).ok(json!(["http.as", origin.url(), "parrot"]));
    assert_eq!(origin.requests()[0].header("authorization"), Some("Bearer cracker-fresh"));
    assert_eq!(world.read_json(auth)["parrot"]["access"], "cracker-fresh");
}

#[test]
fn a_wildcard_does_not_cover_a_provider_on_a_codec_whose_name_could_lead_anywhere() {
    let world = chatty();
    let config =
        json!({"baseUrl": "https://shop.invalid/v1", "api": "openai-completions", "models": [{"id": "a"}]});
    let add = json!(["registry.add", {"providers": {"shop": config}}]);
    let refusal = Probe::start(&world, &["net:*"]).fails(add.clone(), "Failed");
    assert_contains!(refusal, "--allow net:https://shop.invalid");
    Probe::start(&world, &["net:*", "net:https://shop.invalid"]).ok(add);
}

#[test]
fn a_key_that_was_typed_for_one_extensions_provider_is_not_inherited_by_another() {
    let (world, model) = (World::new(), Model::answering(|_| Reply::text("From the shop.")));
    plan(&world, json!({"providers": {"shop": model.provider()}}));
    world.write_json("~/.pi/agent/auth.json", json!({"shop": {"type": "api_key", "key": "typed"}}));
    let probe = pi_tests::component("probe");
    let run = |extension: &std::path::Path| {
        let arguments =
            ["-p", "Go", "--model", "shop/main", "--allow", &format!("net:{}", model.server().url())];
        world.pi(arguments).extension(extension).run()
    };
    run(&probe).success();
    let other = world.write("~/other.wasm", std::fs::read(&probe).unwrap());
    assert_contains!(run(&other).failure().stderr, "credential:shop");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_provider_answers_for_a_classifier_of_its_own_at_its_price() {
    let world = chatty();
    let judge = json!({"id": "judge", "type": "classifier", "api": "own", "cost": {"input": 2}});
    plan(&world, json!({"providers": {"court": {"apiKey": "none", "models": [judge]}}}));
    let ask = json!(["agent.classify", "court/judge", {"state": "guilty"}]);
    Probe::start(&world, &[]).needs(ask.clone(), "agents");
    let mut probe = Probe::start(&world, &["agents"]);
    let result = probe.ok(ask);
    assert_eq!([&result["provider"], &result["answers"]["judge"]["state"]], ["court", "guilty"]);
    assert_eq!(probe.ok(json!(["session.stats"]))["cost"].as_f64().map(f64::round), Some(2.0));
}

#[test]
fn a_scripts_provider_makes_images_with_its_own_key() {
    let script = r#"export default (pi) => {
        const generateImages = async (model, context, { apiKey }) => ({ output: [{ type: "text", text: apiKey }] });
        const models = [{ id: "brush", type: "image", api: "own" }];
        pi.registerProvider("studio", { apiKey: "paint", models, images: { own: { generateImages } } });
        pi.registerCommand("draw", { async handler(_, { modelRegistry, ui }) {
            const result = await modelRegistry.generateImages(modelRegistry.findOfType("image", "studio", "brush"), {});
            ui.notify(`${result.model} used ${result.output[0].text}`);
        } });
    }"#;
    let world = chatty();
    let pi = world.pi(["--grant", "-p", "/draw"]).extension(world.write("~/studio.ts", script));
    assert_eq!(pi.run().success().stdout, "brush used paint\n");
}

#[test]
fn its_models_and_its_default_can_follow_the_login() {
    let (world, origin) = (World::new(), origin());
    let config = json!({"modelsNeedLogin": true, "defaultModel": "cracker-fresh"});
    plan(&world, json!({"parrot": origin.url(), "parrot_config": config}));
    let pi = || {
        with_probe(&world, &[&format!("net:{}", origin.url()), "credential:parrot"])
            .args(["--provider", "parrot"])
    };
    let terminal = pi().terminal();
    terminal.wait_for("polly");
    terminal.submit("/login parrot");
    terminal.wait_for("Parrot account");
    terminal.send(key::ENTER);
    terminal.wait_for("Parrot word");
    terminal.submit("cracker");
    terminal.wait_for("Signed in to");
    drop(terminal);
    assert_eq!(Probe(pi().rpc()).call(json!({"type": "get_state"}))["model"]["id"], "cracker-fresh");
}

#[test]
fn revoking_a_permission_withdraws_the_provider_that_needed_it() {
    let (world, model) = (chatty(), Model::scripted([]));
    plan(&world, json!({"providers": {"shop": model.provider()}}));
    let terminal = with_probe(&world, &[&format!("net:{}", model.server().url())]).terminal();
    terminal.wait_for("scripted/main");
    terminal.submit("/model");
    terminal.wait_for("shop");
    terminal.send(key::ESCAPE);
    terminal.wait_until_gone("shop");

    terminal.submit("/extensions");
    terminal.wait_for("Granted: net:");
    terminal.send([key::ENTER, key::DOWN, key::ENTER].concat());
    terminal.wait_for("Revoked net:");
    terminal.submit("/model");
    let listed = terminal.wait_for(Model::OTHER_ID);
    assert_eq!(listed.lines().find(|line| line.contains("shop") && line.contains("main")), None);
}
