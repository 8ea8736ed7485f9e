//! `models.json`, `--model`, `--models` and `--list-models`.

use pi_tests::{Reply, World, assert_contains, assert_lacks, json};

use crate::{MODELS, set_providers};

fn shop() -> World {
    let world = World::answering(|_| Reply::text("hi"));
    let provider = |models| json!({"api": "openai-completions", "baseUrl": world.model().base_url(), "apiKey": "k", "models": models});
    let thinker = |id: &str| json!({"id": id, "reasoning": true});
    let north = json!([thinker("owl-2"), thinker("owl-2-20260101"), thinker("owl-1"), thinker("wren:7b"), {"id": "twin", "name": "Big Heron"}]);
    let south = json!([{"id": "twin", "contextWindow": 1_048_576, "maxTokens": 900.0, "input": ["text", "image"]}, {"id": "openai/gpt-5"}]);
    set_providers(&world, json!({"north": provider(north), "south": provider(south)}));
    world.write_json("~/.pi/agent/settings.json", json!({}));
    world
}

#[test]
fn a_pattern_picks_a_model_and_a_thinking_level() {
    let world = shop();
    let cases = [
        ("north/owl-1", "owl-1", "medium"),
        ("OWL", "owl-2", "medium"),
        ("owl-1:low", "owl-1", "low"),
        ("wren:7b", "wren:7b", "medium"),
        ("wren:7b:high", "wren:7b", "high"),
        ("heron", "twin", ""),
        ("openai/gpt-5", "openai/gpt-5", ""),
    ];
    for (pattern, id, effort) in cases {
        world.pi(["--model", pattern, "-p", "hi"]).run().success();
        let request = world.model().last();
        assert_eq!(
            (request.model(), request.body()["reasoning_effort"].as_str().unwrap_or_default()),
            (id, effort)
        );
    }
}

#[test]
fn a_pattern_that_decides_nothing_is_explained() {
    let world = shop();
    let refused = |arguments: &[&str]| world.pi(arguments).args(["-p", "hi"]).run().exits_with(1).stderr;
    assert_contains!(refused(&["--model", "twin"]), "north/twin, south/twin");
    assert_contains!(refused(&["--model", "no-such-bird"]), "--list-models");
    assert_contains!(refused(&["--provider", "nroth", "--model", "owl"]), "Did you mean \"north\"");
    assert!(world.model().requests().is_empty());
}

#[test]
fn without_any_credentials_a_loose_name_points_to_the_models_maker() {
    let stderr = World::new().pi(["--model", "sonnet", "-p", "hi"]).run().exits_with(1).stderr;
    assert_contains!(stderr, "anthropic");
    assert_lacks!(stderr, "openrouter");
}

#[test]
fn an_unlisted_id_on_a_known_provider_is_sent_with_a_warning() {
    let world = shop();
    assert_contains!(world.pi(["--model", "north/owl-3", "-p", "hi"]).run().success().stderr, "owl-3");
    assert_eq!(world.model().last().model(), "owl-3");
}

#[test]
fn models_takes_globs_and_starts_on_the_first_match() {
    let world = shop();
    let output = world.pi(["--models", "nothing*,north/owl-[1]:low,south/*", "-p", "hi"]).run().success();
    assert_contains!(output.stderr, "nothing*");
    assert_eq!(world.model().last().model(), "owl-1");
    assert_eq!(world.model().last().body()["reasoning_effort"], "low");
}

#[test]
fn the_list_is_pis_table() {
    let world = shop();
    for arguments in [&["--offline", "--list-models"][..], &["--offline", "--list-models", "sth twn"]] {
        let ours = world.pi(arguments).run().success().stdout;
        assert_contains!(ours, "1.0M");
        assert_eq!(ours, world.reference_pi(arguments).run().success().stdout);
    }
}

#[test]
fn a_key_in_a_variable_makes_its_providers_models_available() {
    let world = World::new();
    assert_contains!(world.pi(["--list-models"]).run().success().stdout, "pi auth login");
    let listed =
        world.pi(["--list-models"]).env("GROQ_API_KEY", "k").env("OPENAI_API_KEY", "").run().success().stdout;
    assert!(
        listed.lines().count() > 1 && listed.lines().skip(1).all(|line| line.starts_with("groq ")),
        "{listed}"
    );
}

#[test]
fn a_built_in_provider_can_be_sent_through_a_proxy_and_its_models_changed() {
    let world = World::answering(|_| Reply::text("hi"));
    let changes = json!({"maxTokens": 77, "samplingParams": {"top_k": 3}, "headers": {"x-model": "$TEAM"}});
    let groq = json!({"baseUrl": world.model().base_url(), "headers": {"x-team": "t-${TEAM}"}, "modelOverrides": {"openai/gpt-oss-120b": changes}});
    set_providers(&world, json!({"groq": groq}));
    world.pi(["--provider", "groq", "-p", "hi"]).env("GROQ_API_KEY", "k").env("TEAM", "blue").run().success();
    let request = &world.model().server().requests()[0];
    assert_eq!([request.header("x-team"), request.header("x-model")], [Some("t-blue"), Some("blue")]);
    let body = request.json();
    assert_eq!(
        json!([body["model"], body["max_completion_tokens"], body["top_k"]]),
        json!(["openai/gpt-oss-120b", 77, 3])
    );
}

#[test]
fn models_json_reads_the_same_with_comments_crlf_and_utf16() {
    let world = World::answering(|_| Reply::text("hi"));
    let text =
        format!("\u{feff}// mine\r\n{{\"providers\": {{\"scripted\": {},}},}}\r\n", world.model().provider());
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        world.write(MODELS, bytes);
        world.pi(["-p", "hi"]).run().success();
    }
}

#[test]
fn one_bad_provider_is_named_and_the_others_work() {
    let world = World::answering(|_| Reply::text("hi"));
    let wrong = json!({"api": "openai-completions", "baseUrl": world.model().base_url(), "apiKey": "sk-private", "models": [{"id": "m", "contextWindow": "big"}]});
    set_providers(
        &world,
        json!({"scripted": world.model().provider(), "wrong": wrong, "bare": {"models": [{"id": "m"}]}}),
    );
    let stderr = world.pi(["-p", "hi"]).run().success().stderr;
    for part in ["models.json", "\"wrong\"", "contextWindow", "\"bare\"", "\"api\""] {
        assert_contains!(stderr, part);
    }
    assert_lacks!(stderr, "sk-private");

    world.write(MODELS, "{\"providers\": ");
    assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "models.json");
}

#[test]
fn a_saved_default_that_is_newer_than_the_catalogue_is_still_used() {
    let world = World::answering(|_| Reply::text("hi"));
    set_providers(&world, json!({"groq": {"baseUrl": world.model().base_url(), "apiKey": "k"}}));
    world.settings(json!({"defaultProvider": "groq", "defaultModel": "openai/gpt-oss-900b"}));
    world.pi(["-p", "hi"]).run().success();
    assert_eq!(world.model().last().model(), "openai/gpt-oss-900b");
}
