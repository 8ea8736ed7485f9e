//! What must hold for every wire API.

use std::sync::atomic::{AtomicUsize, Ordering};

use pi_tests::{Gate, Response, Server, Value, assert_contains, assert_lacks, json};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::apis::{self, ALL, ANSWER, Api, SIGNATURE, THOUGHT};
use crate::{saved_replies, set_providers};

/// Runs the conversation, and returns what was saved of each reply.
fn converse(api: Api, server: &Server) -> Vec<Value> {
    let world = api.world(server);
    assert_eq!(world.pi(["-p", "Read both"]).run().success().stdout, format!("{ANSWER}\n"), "{}", api.name);
    let essence = |reply: &Value| json!([reply["content"], reply["usage"], reply["stopReason"]]);
    saved_replies(&world).iter().filter(|reply| reply["stopReason"] != "error").map(essence).collect()
}

#[test]
fn a_tool_round_trip_sends_reasoning_back_and_counts_its_cost() {
    for api in ALL {
        let server = api.serve();
        let replies = converse(api, &server);
        let [first, second] = &server.requests()[..] else { panic!("{} needs two requests", api.name) };

        assert_eq!(first.path, api.path);
        assert_contains!(first.header(api.key_header).unwrap_or(api.name), apis::key());
        assert!(first.header("user-agent").unwrap().starts_with("pi-wasm/"));
        for sent_back in [THOUGHT, SIGNATURE, "first file", "second file", "callalpha", "callbravo"] {
            assert_contains!(second.text(), sent_back);
        }

        assert_eq!(replies[0][0][0]["thinking"], THOUGHT, "{}", api.name);
        assert_eq!([&replies[0][2], &replies[1][2]], ["toolUse", "stop"]);
        let usage = &replies[1][1];
        assert_eq!(
            [&usage["input"], &usage["cacheRead"], &usage["output"], &usage["totalTokens"]],
            [60, 40, 7, 107]
        );
        assert!((usage["cost"]["total"].as_f64().unwrap() - 0.078).abs() < 1e-9, "{}: {usage}", api.name);
    }
}

#[test]
fn a_stream_cut_into_pieces_anywhere_gives_the_same_replies() {
    for api in ALL {
        let whole = converse(api, &api.serve());
        let byte_by_byte = Server::start(move |request| api.head().byte_by_byte(api.body_for(request)));
        assert_eq!(converse(api, &byte_by_byte), whole);

        let config = ProptestConfig {
            cases: 4,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        };
        let outcome = TestRunner::new(config).run(&prop::collection::vec(any::<Index>(), 1..40), |cuts| {
            let server = Server::start(move |request| {
                let body = api.body_for(request);
                let mut ends =
                    Vec::from_iter(cuts.iter().map(|cut| cut.index(body.len())).chain([0, body.len()]));
                ends.sort();
                ends.windows(2).fold(api.head(), |response, piece| response.chunk(&body[piece[0]..piece[1]]))
            });
            prop_assert_eq!(&converse(api, &server), &whole);
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn a_stream_that_stops_early_is_asked_for_again() {
    for api in ALL {
        let count = AtomicUsize::new(0);
        let server = Server::start(move |request| {
            let body = api.body_for(request);
            match count.fetch_add(1, Ordering::Relaxed) {
                0 => api.head().chunk(&body[..body.len() / 2]),
                1 => api.head().chunk(&body[..body.len() / 3]).cut(),
                _ => api.head().chunk(body),
            }
        });
        assert_eq!(converse(api, &server), converse(api, &api.serve()));
        let requests = server.requests();
        assert_eq!(requests[0].body, requests[2].body, "{}", api.name);
    }
}

#[test]
fn an_abort_hangs_up_on_the_server() {
    for api in ALL {
        let gate = Gate::new();
        let stalled = api.head().chunk(&(api.answer)()[..100]).stall(&gate);
        let server = Server::start(move |_| stalled.clone());
        let world = api.world(&server);
        let mut rpc = world.pi(["--no-extensions"]).rpc();
        rpc.submit("hi");
        gate.wait_until_reached();
        rpc.call(json!({"type": "abort"}));
        gate.wait_until_abandoned();
        rpc.close().success();
        assert_eq!(saved_replies(&world)[0]["stopReason"], "aborted", "{}", api.name);
    }
}

#[test]
fn a_refused_key_is_hidden_and_the_user_is_told_to_sign_in() {
    for api in ALL {
        let refusal = Response::json(json!({"error": {"message": format!("Bad key {}", apis::key())}}))
            .with_status(401);
        let server = Server::start(move |_| refusal.clone());
        let world = api.world(&server);
        let output = world.pi(["-p", "hi"]).run().exits_with(1);
        assert_contains!(output.stderr, "pi auth login stand-in");
        assert_lacks!(format!("{output}{:?}", world.session_entries()), apis::key());
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_conversation_goes_on_with_any_other_api() {
    for (from, to) in ALL.into_iter().zip(ALL.into_iter().cycle().skip(3)) {
        let (first, second) = (from.serve(), to.serve_answers());
        let world = from.world(&first);
        set_providers(&world, json!({"stand-in": from.provider(&first), "next": to.provider(&second)}));
        world.pi(["-p", "Read both"]).run().success();
        world.pi(["-c", "--provider", "next", "--model", to.model, "-p", "Again"]).run().success();

        let sent = second.requests()[0].text();
        for kept in ["Read both", "a.txt", "second file", ANSWER] {
            assert_contains!(sent, kept);
        }
        for foreign in [THOUGHT, SIGNATURE, "callalpha|"] {
            assert_lacks!(sent, foreign);
        }
    }
}

#[test]
fn bedrock_reports_throttling_inside_its_stream() {
    let api = apis::BEDROCK;
    let count = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        let (kind, message) = match count.fetch_add(1, Ordering::Relaxed) {
            0 => ("throttlingException", "Too many tokens, please wait."),
            _ => ("validationException", "That model is retired."),
        };
        api.head().chunk(apis::aws_frame("exception", kind, &json!({"message": message})))
    });
    assert_contains!(
        api.world(&server).pi(["-p", "hi"]).run().exits_with(1).stderr,
        "That model is retired."
    );
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn silence_in_a_stream_ends_at_the_idle_timeout() {
    for api in ALL {
        let gate = Gate::new();
        let stalled = api.head().chunk(&(api.answer)()[..100]).stall(&gate);
        let server = Server::start(move |_| stalled.clone());
        let world = api.world(&server);
        world.settings(json!({"httpIdleTimeoutMs": 100, "retry": {"enabled": false}}));
        assert_contains!(world.pi(["-p", "hi"]).run().exits_with(1).stderr, "httpIdleTimeoutMs");
    }
}

#[test]
fn each_request_begins_as_the_one_before_so_that_it_can_be_cached() {
    /// Whether `later` is `earlier` with more at the end of its lists. The cache's markers move along.
    fn extends(earlier: &Value, later: &Value) -> bool {
        match (earlier, later) {
            (Value::Array(items), Value::Array(more)) => {
                let kept = items.iter().filter(|item| item.get("cachePoint").is_none());
                kept.enumerate().all(|(at, item)| more.get(at).is_some_and(|other| extends(item, other)))
            }
            (Value::Object(fields), _) => {
                fields.iter().all(|(key, value)| key == "cache_control" || extends(value, &later[key]))
            }
            _ => earlier == later,
        }
    }
    for api in ALL {
        let server = api.serve();
        let world = api.world(&server);
        world.pi(["-p", "Read both"]).run().success();
        world.pi(["-c", "-p", "Again"]).run().success();
        let bodies = Vec::from_iter(server.requests().iter().map(|request| request.json()));
        assert_eq!(bodies.len(), 3);
        for pair in bodies.windows(2) {
            assert!(extends(&pair[0], &pair[1]), "{}:\n{}\n{}", api.name, pair[0], pair[1]);
        }
    }
}

#[test]
fn encrypted_reasoning_goes_back_as_it_came() {
    let claudes = json!({"type": "redacted_thinking", "data": SIGNATURE});
    let text = json!({"type": "text", "text": ANSWER});
    let bedrocks = json!({"reasoningContent": {"redactedContent": SIGNATURE}});
    let on_bedrock = vec![(None, vec![bedrocks.clone()]), (None, vec![json!({"text": ANSWER})])];
    for (api, reply, block) in [
        (
            apis::ANTHROPIC,
            apis::message(vec![(claudes.clone(), vec![]), (text, vec![])], "end_turn"),
            claudes,
        ),
        (apis::BEDROCK, apis::converse(on_bedrock, "end_turn"), bedrocks),
    ] {
        let server = Server::start(move |_| api.head().chunk(reply.clone()));
        let world = api.world(&server);
        world.pi(["-p", "One"]).run().success();
        world.pi(["-c", "-p", "Two"]).run().success();
        assert_eq!(server.requests()[1].json()["messages"][1]["content"][0], block);
    }
}

#[test]
fn a_prompt_that_is_too_long_is_compacted_and_sent_again() {
    let worded = Response::json(json!({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}));
    let cases = ALL.map(|api| (api, "stand-in", worded.clone().with_status(400)));
    for (api, provider, refusal) in
        cases.into_iter().chain([(apis::COMPLETIONS, "cerebras", Response::status(400))])
    {
        let count = AtomicUsize::new(0);
        let server = Server::start(move |_| match count.fetch_add(1, Ordering::Relaxed) {
            1 => refusal.clone(),
            _ => api.head().chunk((api.answer)()),
        });
        let world = api.world(&server);
        set_providers(&world, json!({provider: api.provider(&server)}));
        world.settings(json!({"defaultProvider": provider, "compaction": {"keepRecentTokens": 1}}));
        world.pi(["--offline", "-p", "One", "Two"]).run().success();
        assert!(world.session_entries().iter().any(|entry| entry["type"] == "compaction"), "{}", api.name);
    }
}
