//! What a compaction or a branch summary is given to summarise.

use pi_protocol::{Compaction, EntryBody, Message};
use pi_session::{
    Session,
    compaction::{Budget, Plan, plan, plan_branch, transcript_pieces},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use crate::kit::*;

fn plan_keeping(session: &Session, keep_recent_tokens: u64) -> Option<Plan> {
    plan(&session.context(), Budget { keep_recent_tokens, ..Budget::default() })
}

#[test]
fn whole_turns_are_summarised_when_the_cut_falls_between_them() {
    let session = in_memory([user("q1"), reply("a1"), user("q2"), reply("a2")]);
    let plan = plan_keeping(&session, 2).unwrap();
    assert_eq!(
        (texts(&plan.history), plan.turn_prefix.len(), plan.tokens_before),
        (vec!["q1".into(), "a1".into()], 0, 4)
    );
    assert_eq!(plan.first_kept_entry_id, session.entries()[2].id);
    assert_eq!(plan_keeping(&session, 100), None);
}

#[test]
fn a_long_turn_is_split_before_a_reply() {
    let session = in_memory([
        user("q1"),
        user("q2"),
        call("edit", "a"),
        result("r"),
        call("read", "b"),
        result(&"x".repeat(400)),
    ]);
    let plan = plan_keeping(&session, 10).unwrap();
    assert_eq!(texts(&plan.history), ["q1"]);
    assert_eq!(texts(&plan.turn_prefix), ["q2", "edit", "r"]);
    assert_eq!(plan.files.appendix(), "\n\n<modified-files>\na\n</modified-files>");
}

#[test]
fn a_second_compaction_takes_over_the_summary_and_files_of_the_first() {
    let mut session = in_memory([user("old")]);
    let first_kept_entry_id = session.append(call("write", "a")).id.clone();
    session.append(result("r"));
    let details = Some(json!({"readFiles": ["a", "b"], "modifiedFiles": ["c"]}));
    session.append(EntryBody::Compaction(Compaction {
        summary: "s".into(),
        first_kept_entry_id,
        details,
        ..Compaction::default()
    }));
    assert_eq!(plan_keeping(&session, 1), None);

    session.append(user("new"));
    let plan = plan_keeping(&session, 1).unwrap();
    assert_eq!(texts(&plan.history), ["write", "r"]);
    assert_eq!(plan.previous_summary.as_deref(), Some("s"));
    assert_eq!(plan.files.details(), json!({"readFiles": ["b"], "modifiedFiles": ["a", "c"]}));
}

#[test]
fn a_prompt_that_overflowed_by_itself_is_summarised_too() {
    let mut session = in_memory([user(&"x".repeat(400))]);
    assert_eq!(plan_keeping(&session, 10), None);
    let refused = session.append(reply(""));
    session.append(EntryBody::ContextEdit { target_id: refused.id.clone(), replacement: None });
    assert_eq!(plan_keeping(&session, 10).unwrap().turn_prefix.len(), 1);
}

#[test]
fn the_size_is_the_last_report_plus_an_estimate_until_a_compaction() {
    let mut session = in_memory([user("q")]);
    let kept = session.append(reply_using("a", 500));
    session.append(user("12345678"));
    assert_eq!((session.context().tokens(), session.context().usage(1004).percent), (502, Some(50.0)));

    session.append(compaction("s", &kept.id));
    assert_eq!((session.context().tokens(), session.context().usage(1000).tokens), (4, None));
    session.append(reply_using("b", 20));
    assert_eq!(session.context().usage(1000).tokens, Some(20));
}

#[test]
fn the_budget_shrinks_to_fit_a_small_window() {
    let usual = Budget::default();
    assert_eq!(usual.fit(200_000), usual);
    assert_eq!(usual.fit(8192), Budget { reserve_tokens: 2048, keep_recent_tokens: 2048 });
    assert_eq!([6144, 6145].map(|tokens| usual.is_exceeded(tokens, 8192)), [false, true]);
    assert!(!usual.is_exceeded(1, 0));
}

#[test]
fn leaving_a_branch_summarises_what_is_not_shared() {
    let mut session = in_memory([]);
    let [shared, target] = [user("shared"), user("target")].map(|message| session.append(message));
    session.set_leaf(Some(&shared.id)).unwrap();
    for message in [user("left"), call("read", "a"), result("r")] {
        session.append(message);
    }
    let plan = plan_branch(&session, Some(&target.id)).unwrap();
    assert_eq!(texts(&plan.messages), ["left", "read"]);
    assert_eq!((plan.common_ancestor_id, plan.entries.len()), (Some(shared.id.clone()), 3));
    assert_eq!(plan.files.details(), json!({"readFiles": ["a"], "modifiedFiles": []}));
    assert_eq!(plan_branch(&session, None).unwrap().entries.len(), 4);
}

#[test]
fn a_transcript_labels_who_said_what() {
    assert_eq!(
        transcript_pieces(&[user("q"), call("read", "a"), result("r"), reply("done")], 1000),
        ["[User]: q\n\n[Tool call]: read {\"path\":\"a\"}\n\n[Tool result]: r\n\n[Assistant]: done"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_cut_and_no_piece_parts_a_call_from_its_result(
        steps in prop::collection::vec((0..4_u8, 0..900_usize), 1..15),
        tokens in 100..900_u64,
    ) {
        let session = in_memory(steps.iter().flat_map(|&(kind, length)| match (kind, "日".repeat(length)) {
            (0, text) => vec![user(&text)],
            (1, text) => vec![reply(&text)],
            (2, text) => vec![call("read", "a"), result(&format!("{text}."))],
            (_, text) => vec![call("read", "a"), user("between"), result(&format!("{text}."))],
        }));
        if let Some(plan) = plan_keeping(&session, tokens) {
            let summarised = [plan.history, plan.turn_prefix].concat();
            let calls = summarised.iter().filter_map(|message| message.as_assistant()?.tool_calls().next());
            let results = summarised.iter().filter(|message| matches!(***message, Message::ToolResult(_)));
            prop_assert_eq!(calls.count(), results.count());
        }
        for piece in transcript_pieces(&session.context().messages(), tokens) {
            prop_assert!(piece.len() as u64 <= tokens * 4);
            prop_assert_eq!(piece.matches("[Tool call]").count(), piece.matches("[Tool result]").count());
        }
    }
}
