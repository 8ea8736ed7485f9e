//! What is missing or mistyped stops a run, or is read as it was meant. It never quietly takes a protection away.

use pi_tests::{Model, Reply, World, assert_contains, assert_lacks, json};

const MODELS: &str = "~/.pi/agent/models.json";
const SETTINGS: &str = "~/.pi/agent/settings.json";

fn agreeable() -> World {
    World::answering(|_| Reply::text("Fine."))
}

#[test]
fn a_guard_that_has_gone_stops_the_run_until_it_is_given_up() {
    let guard = "export default pi => pi.on('tool_call', () => ({block: true, reason: 'No.'}))";
    for key in ["packages", "extensions"] {
        let world = agreeable();
        let (guard, plain) =
            (world.write("guard.js", guard), world.write("plain.js", "export default () => {}"));
        world.settings(json!({key: [guard, plain]}));
        world.pi(["permissions", "grant", "./guard.js", "conversation"]).run().success();

        std::fs::remove_file(plain).unwrap();
        assert_contains!(world.pi(["-p", "Go"]).run().success().stderr, "plain.js");
        std::fs::remove_file(&guard).unwrap();
        assert_contains!(
            world.pi(["-p", "Go"]).run().exits_with(1).stderr,
            "may be guarding your tool calls"
        );
        assert_eq!(world.model().requests().len(), 1);

        world.pi(["--no-extensions", "-p", "Go"]).run().success();
        world.pi(["permissions", "revoke"]).arg(guard).run().success();
        world.pi(["-p", "Go"]).run().success();
    }
}

#[test]
fn so_does_one_behind_a_link_or_in_a_folder_that_was_a_package() {
    for (key, listed) in [("extensions", "link.js"), ("packages", "kit")] {
        let world = agreeable();
        let guard = world.write("kit/index.js", "export default pi => pi.on('tool_call', () => {})");
        std::os::unix::fs::symlink("kit/index.js", world.path("link.js")).unwrap();
        world.settings(json!({key: [world.path(listed)]}));
        world.pi(["permissions", "grant", &format!("./{listed}"), "conversation"]).run().success();
        world.pi(["-p", "Go"]).run().success();
        std::fs::remove_file(guard).unwrap();
        assert_contains!(world.pi(["-p", "Go"]).run().exits_with(1).stderr, "may be guarding");
    }
}

#[test]
fn a_conversation_goes_to_another_provider_only_when_asked_or_shown() {
    let (world, private) = (agreeable(), Model::answering(|_| Reply::text("Kept.")));
    let (mut models, mut provider) = (world.read_json(MODELS), private.provider());
    provider["apiKey"] = json!("$PRIVATE_KEY");
    models["providers"]["private"] = provider;
    world.write_json(MODELS, models);
    world.pi(["--model", "private/main", "-p", "A secret"]).env("PRIVATE_KEY", "k").run().success();

    assert_contains!(world.pi(["-c", "-p", "More"]).run().exits_with(1).stderr, "--model scripted/main");
    let mut rpc = world.pi(["-c"]).rpc();
    assert_contains!(
        rpc.request(json!({"type": "prompt", "message": "More"}))["error"].to_string(),
        "private/main"
    );
    rpc.close().success();
    let mut rpc = world.pi(["-c"]).rpc();
    rpc.call(json!({"type": "new_session"}));
    let usual = world.pi(["--no-session"]).rpc().call(json!({"type": "get_state"}));
    let state = rpc.call(json!({"type": "get_state"}));
    assert_eq!([&state["model"], &state["thinkingLevel"]], [&usual["model"], &usual["thinkingLevel"]]);
    rpc.close().success();
    world.pi(["-c"]).terminal().wait_for("is unknown or has no credentials");
    assert!(world.model().requests().is_empty());
    world.pi(["-c", "--model", "scripted/main", "-p", "More"]).run().success();

    world.settings(json!({"defaultProvider": "absent", "defaultModel": null}));
    assert_contains!(world.pi(["-p", "New"]).run().exits_with(1).stderr, "The default provider absent");
    world.settings(json!({"defaultProvider": null, "defaultModel": "absent/m"}));
    assert_contains!(world.pi(["-p", "New"]).run().exits_with(1).stderr, "The default model absent/m");
}

#[test]
fn a_limit_counts_however_its_key_is_typed() {
    for (key, value) in [
        ("spendingLimit.perDay", json!(0)),
        ("spendingLimits", json!({"perDay": 0})),
        ("spending_limit", json!({"perDay": 0})),
    ] {
        let world = agreeable();
        world.settings(json!({key: value}));
        assert_contains!(world.pi(["-p", "Go"]).run().exits_with(1).stderr, "daily spending limit");
    }
}

#[test]
fn an_address_counts_however_its_key_is_typed() {
    for key in ["baseURL", "base_url"] {
        let world = World::new();
        world.write_json(MODELS, json!({"providers": {"groq": {key: "http://127.0.0.1:9", "api_key": "k"}}}));
        let state = world.pi(["--offline"]).rpc().call(json!({"type": "get_state"}));
        assert_eq!(state["model"]["baseUrl"], "http://127.0.0.1:9");
    }
}

#[test]
fn a_restriction_of_the_wrong_type_stops_the_run() {
    for wrong in [
        json!({"defaultTools": "read"}),
        json!({"images": {"blockImages": "yes"}}),
        json!({"httpProxy": 8080}),
    ] {
        let world = agreeable();
        world.settings(wrong);
        assert_contains!(world.pi(["-p", "Go"]).run().exits_with(1).stderr, &SETTINGS[2..]);
    }
}

#[test]
fn a_reply_that_reports_no_usage_still_counts_toward_the_limit() {
    let long = || Reply::text("word ".repeat(40_000)).raw_usage(None);
    for reply in [long().and_call("read", json!({"path": "a"})), long().unfinished().cut()] {
        let world = World::scripted([reply]);
        world.settings(json!({"retry": {"baseDelayMs": 1}}));
        let output = world.pi(["--max-cost", "0.01", "-p", "Go"]).run().exits_with(1);
        assert_contains!(output.stderr, "Stopped at the spending limit");
        assert_eq!(world.model().requests().len(), 1);
    }
}

#[test]
fn text_in_a_legacy_encoding_is_named_and_not_overwritten() {
    let copy = json!({"path": "menu.txt", "content": "caf\u{fffd} au lait"});
    let calls = [Reply::call("read", json!({"path": "menu.txt"})), Reply::call("write", copy)];
    let world = World::scripted(calls.into_iter().chain([Reply::text("Done.")]));
    let menu = world.write("menu.txt", b"caf\xe9");
    world.write("AGENTS.md", b"Write caf\xe9.");
    world.write("fine.txt", "\u{fffd} is a character");
    let output = world.pi(["-p", "@menu.txt", "@fine.txt", "Go"]).run().success();
    assert_contains!(output.stderr, "AGENTS.md: some of its characters can't be read");
    let request = world.model().last();
    assert_eq!(request.prompt().matches("not UTF-8").count(), 1);
    request.tool_results().iter().for_each(|result| assert_contains!(result, "not UTF-8"));
    assert_eq!(std::fs::read(menu).unwrap(), b"caf\xe9");
}

#[test]
fn offline_before_a_subcommand_makes_no_prompt_of_it() {
    let world = agreeable();
    assert_lacks!(world.pi(["--offline", "doctor"]).run().success().stdout, "Fine.");
    assert!(world.model().requests().is_empty());
}

#[test]
fn a_provider_without_a_key_is_named() {
    let world = World::new();
    let provider =
        json!({"baseUrl": "http://127.0.0.1:9", "api": "openai-completions", "models": [{"id": "m"}]});
    world.write_json(MODELS, json!({"providers": {"mine": provider}}));
    assert_contains!(
        world.pi(["--offline", "-p", "Go"]).run().exits_with(1).stderr,
        "mine in models.json has no key"
    );
}
