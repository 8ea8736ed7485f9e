//! Compaction at the threshold and on overflow, and summaries that go wrong.

use parking_lot::Mutex;
use pi_tests::{ChatRequest, Model, Reply, World, assert_contains, assert_lacks, json};

const OVERFLOW: &str = "This model's maximum context length is 8192 tokens";

fn asks_for_summary(request: &ChatRequest) -> bool {
    request.prompt().starts_with("<conversation>")
}

fn set_window(world: &World, tokens: u64) {
    let mut provider = world.model().provider();
    provider["models"][0]["contextWindow"] = tokens.into();
    world.write_json("~/.pi/agent/models.json", json!({"providers": {Model::PROVIDER: provider}}));
}

/// A session of `turns` prompts of 1,000 tokens, on a server that never reports usage. Afterwards a prompt
/// `full` overflows until the history holds a summary, and requests for one get `summaries`, then `SUMMARY`.
fn with_history(turns: usize, summaries: Vec<Reply>) -> World {
    let summaries = Mutex::new(summaries.into_iter());
    let world = World::answering(move |request| {
        if asks_for_summary(request) {
            summaries.lock().next().unwrap_or(Reply::text("SUMMARY"))
        } else if request.prompt() == "full" && !request.texts("user")[0].contains("SUMMARY") {
            Reply::error(400, OVERFLOW)
        } else {
            Reply::text("answer").raw_usage(None)
        }
    });
    world.settings(json!({"retry": {"baseDelayMs": 1}}));
    world
        .pi(["-p"])
        .args((0..turns).map(|turn| format!("turn-{turn} {}", "word ".repeat(800))))
        .run()
        .success();
    world
}

fn compactions(world: &World) -> usize {
    world.session_entries().iter().filter(|entry| entry["type"] == "compaction").count()
}

#[test]
fn an_overflow_compacts_and_answers_the_same_prompt() {
    let world = with_history(3, vec![Reply::error(503, "busy")]);
    assert_eq!(world.pi(["-c", "-p", "full"]).run().success().stdout, "answer\n");
    let request = world.model().last();
    assert_eq!(request.prompt(), "full");
    assert_lacks!(request.body().to_string(), "turn-0");
    assert_eq!(compactions(&world), 1);
}

#[test]
fn a_failed_empty_or_cut_summary_leaves_the_history_as_it_was() {
    let cases = [
        (vec![Reply::error(400, "no summaries here")], "no summaries here"),
        ((0..4).map(|_| Reply::text(" ")).collect(), "Compaction failed"),
        (vec![Reply::text("half a summ").finish("length")], "cut off"),
    ];
    for (summaries, cause) in cases {
        let world = with_history(3, summaries);
        let output = world.pi(["-c", "-p", "full"]).run().exits_with(1);
        assert_contains!(output.stderr, cause);
        assert_contains!(output.stderr, OVERFLOW);
        assert_eq!(compactions(&world), 0);
        world.pi(["-c", "-p", "later"]).run().success();
        assert_contains!(world.model().last().texts("user")[0], "turn-0");
    }
}

#[test]
fn a_second_overflow_is_not_compacted_again() {
    let world = with_history(3, vec![Reply::text("no help"), Reply::text("no help")]);
    assert_contains!(world.pi(["-c", "-p", "full"]).run().exits_with(1).stderr, OVERFLOW);
    assert_eq!(world.model().requests().iter().filter(|request| request.prompt() == "full").count(), 2);
}

#[test]
fn a_small_window_shrinks_the_reserve_and_the_kept_tail() {
    let world = with_history(9, Vec::new());
    set_window(&world, 8192);
    assert_eq!(world.pi(["-c", "-p", "next"]).run().success().stdout, "answer\n");
    assert_contains!(world.model().last().texts("user")[0], "SUMMARY");
    assert!(world.model().last().body().to_string().len() / 4 < 8192);
}

#[test]
fn a_history_of_three_windows_is_summarised_in_pieces_that_fit() {
    let world = with_history(26, Vec::new());
    set_window(&world, 8192);
    world.pi(["-c", "-p", "next"]).run().success();
    let pieces: Vec<_> =
        world.model().requests().into_iter().filter(asks_for_summary).map(|it| it.prompt()).collect();
    assert!(pieces.iter().all(|piece| piece.len() / 4 < 8192));
    for turn in 0..20 {
        assert_contains!(pieces.concat(), format!("turn-{turn} "));
    }
    assert_contains!(pieces[1], "SUMMARY");
}

#[test]
fn after_three_failures_only_the_user_starts_one() {
    let world = with_history(9, (0..3).map(|_| Reply::error(400, "no")).collect());
    set_window(&world, 8192);
    let mut pi = world.pi(["-c"]).rpc();
    (0..4).for_each(|_| drop(pi.prompt("next")));
    assert_eq!(world.model().requests().iter().filter(|request| asks_for_summary(request)).count(), 3);

    pi.call(json!({"type": "compact", "customInstructions": "the database"}));
    assert_contains!(world.model().last().prompt(), "the database");
    assert_eq!(compactions(&world), 1);
}

#[test]
fn a_long_run_compacts_between_turns_and_keeps_calls_with_their_results() {
    let turns = Mutex::new(0..8);
    let world = World::answering(move |request| match asks_for_summary(request) {
        true => Reply::text("SUMMARY"),
        false if turns.lock().next().is_some() => Reply::call("read", json!({"path": "big"})).raw_usage(None),
        false => Reply::text("Done.").raw_usage(None),
    });
    set_window(&world, 8192);
    world.write("big", "word word word\n".repeat(400));
    assert_eq!(world.pi(["-p", "read on"]).run().success().stdout, "Done.\n");
    assert!(compactions(&world) > 0);
    world.model().requests().iter().for_each(|request| request.check_pairing().unwrap());
}
