//! Branches, the context they give, labels, names and statistics.

use std::path::Path;

use pi_protocol::{EntryBody, ThinkingLevel};
use pi_session::{Context, Session};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::json;
use tempfile::TempDir;

use crate::kit::*;

#[test]
fn moving_the_leaf_starts_a_branch_and_keeps_the_other() {
    let folder = TempDir::new().unwrap();
    let mut session = saved_in(folder.path());
    let [first, _, left] = ["a", "b", "c"].map(|text| session.append(user(text)));
    session.set_leaf(Some(&first.id)).unwrap();
    let right = session.append(user("d"));
    assert!(session.set_leaf(Some("nothing")).is_err());

    let mut reopened = open(session.path().unwrap());
    assert_eq!(reopened.entries(), session.entries());
    assert_eq!(context(&reopened), ["a", "d"]);
    assert_eq!(reopened.entries_since(&left.id).unwrap(), [right]);
    assert_eq!(reopened.branch_to(&left.id).unwrap().len(), 3);
    reopened.set_leaf(None).unwrap();
    assert_eq!(reopened.append(user("e")).parent_id, None);
}

#[test]
fn a_compaction_gives_the_prompt_its_summary_and_the_kept_entries() {
    let system =
        |section: &str| message(json!({"role": "system", "content": "", "sections": {section: section}}));
    let mut session = in_memory([system("one"), user("old")]);
    let kept = session.append(user("kept"));
    session.append(system("two"));
    session.append(compaction("first summary", &kept.id));
    session.append(user("new"));
    assert_eq!(context(&session), ["one\n\ntwo", "first summary", "kept", "new"]);

    session.append(compaction("second summary", &kept.id));
    assert_eq!(context(&session), ["one\n\ntwo", "second summary", "kept", "new"]);
    assert_eq!(Context::of_branch(session.branch()).messages(), session.context().messages());

    session.append(compaction("keeps nothing", ""));
    assert_eq!(context(&session), ["one\n\ntwo", "keeps nothing"]);
}

#[test]
fn the_latest_context_edit_on_the_branch_wins() {
    let mut session = in_memory([]);
    let [question, answer] = [user("q"), reply("a")].map(|message| session.append(message));
    for (target, replacement) in
        [(&question, None), (&answer, None), (&answer, Some(json!({"content": "b"})))]
    {
        session.append(EntryBody::ContextEdit { target_id: target.id.clone(), replacement });
    }
    assert_eq!(context(&session), ["b"]);
    session.set_leaf(Some(&answer.id)).unwrap();
    assert_eq!(context(&session), ["q", "a"]);
}

#[test]
fn settings_names_labels_and_extension_state_from_before_a_compaction_survive_a_resume() {
    let folder = TempDir::new().unwrap();
    let mut session = saved_in(folder.path());
    session.append(EntryBody::ThinkingLevelChange { thinking_level: ThinkingLevel::High });
    session.set_name(" two\r\nlines ");
    let state = session.append(EntryBody::Custom { custom_type: "x".into(), data: Some(json!({"n": 1})) });
    let [question, answer] = [user("q"), reply("a")].map(|message| session.append(message));
    for (entry, label) in [(&question, Some("gone")), (&answer, Some("stays")), (&question, None)] {
        session.set_label(&entry.id, label.map(Into::into)).unwrap();
    }
    session.append(compaction("summary", ""));

    let reopened = open(session.path().unwrap());
    let labels: Vec<_> = reopened.labels().into_iter().map(|(id, label)| (id, label.text)).collect();
    assert_eq!(labels, [(answer.id.clone(), "stays".into())]);
    assert_eq!(reopened.name(), Some("two lines"));
    assert!(reopened.entries().contains(&state));
    assert_eq!(reopened.context().thinking_level, Some(ThinkingLevel::High));
    assert_eq!(reopened.context().model, Some(("p".into(), "m".into())));
}

#[test]
fn statistics_count_every_branch_once() {
    let folder = TempDir::new().unwrap();
    let mut session = saved_in(folder.path());
    for message in [user("q"), call("read", "a"), result("r"), reply_using("a", 7)] {
        session.append(message);
    }
    assert_eq!(session.stats().tokens.total, 7);
    session.set_leaf(None).unwrap();
    session.append(reply_using("b", 3));

    let stats = session.stats();
    let counts = [
        stats.user_messages,
        stats.assistant_messages,
        stats.tool_calls,
        stats.tool_results,
        stats.total_messages,
    ];
    assert_eq!((counts, stats.tokens.input, stats.cost), ([1, 3, 1, 1, 5], 10, 0.5));
    assert_eq!(open(session.path().unwrap()).stats(), stats);
}

#[test]
fn a_chain_sixty_thousand_deep_loads() {
    let lines: Vec<_> = (0..60_000_u32)
        .map(|n| line(&n.to_string(), n.checked_sub(1).map(|n| n.to_string()).as_deref()))
        .collect();
    let (_folder, path) = file(&[&lines.join("\n")]);
    let session = open(&path);
    assert_eq!(session.context().entries.len(), 60_000);
    assert_eq!(warnings(&session), [""; 0]);
}

#[test]
fn parents_that_form_a_loop_do_not_hang() {
    let (_folder, path) = file(&[&line("a", Some("b")), &line("b", Some("a")), &line("c", Some("c"))]);
    let session = open(&path);
    assert_eq!(ids(&session.branch_to("b").unwrap()), ["a", "b"]);
    assert_eq!(context(&session), ["c"]);
}

#[test]
fn unknown_entries_line_separators_and_half_surrogates_pass_through() {
    let future = r#"{"type":"future","id":"b","parentId":"a","timestamp":"","payload":[1]}"#;
    let odd = line("c", Some("b")).replace(r#""content":"c""#, "\"content\":\"x\u{2028}y\\ud83d\"");
    let (_folder, path) = file(&[&line("a", None), future, &odd]);
    let session = open(&path);
    assert_eq!(context(&session), ["a", "x\u{2028}y\u{fffd}"]);
    assert_eq!(json!(session.entry("b")), serde_json::from_str::<serde_json::Value>(future).unwrap());
    assert_eq!(warnings(&session), [""; 0]);
}

#[test]
fn a_file_saved_again_by_an_editor_reads_the_same() {
    let text = format!("\u{feff}{HEADER}\r\n\r\n{}\r\n{}", line("a", None), line("é", Some("a")));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let (_folder, path) = raw_file(bytes);
        open(&path).append(user("b"));
        let session = open(&path);
        assert_eq!(context(&session), ["a", "é", "b"]);
        assert_eq!(warnings(&session), [""; 0]);
    }
}

#[test]
fn version_one_is_upgraded_when_opened_but_not_when_viewed() {
    let old = [
        json!({"type": "session", "id": "s", "timestamp": "", "cwd": "/p", "provider": "kept"}),
        json!({"type": "message", "timestamp": "", "message": {"role": "user", "content": "old"}}),
        json!({"type": "message", "timestamp": "", "message": {"role": "hookMessage", "content": "hook"}}),
        json!({"type": "compaction", "timestamp": "", "summary": "summary", "firstKeptEntryIndex": 2}),
    ];
    let (_folder, path) = raw_file(old.each_ref().map(|line| format!("{line}\n")).concat());
    assert_eq!(context(&Session::view(&path).unwrap()), ["summary", "hook"]);
    assert_eq!(parsed(&path), old);

    Session::open(&path, Path::new("/elsewhere")).unwrap().append(user("new"));
    let lines = parsed(&path);
    assert_eq!((&lines[0]["version"], &lines[0]["provider"]), (&json!(3), &json!("kept")));
    assert_eq!(lines[2]["message"]["role"], "custom");
    assert_eq!(lines[3]["firstKeptEntryId"], lines[2]["id"]);
    assert_eq!(context(&open(&path)), ["summary", "hook", "new"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_entry_keeps_its_own_history_through_any_branching_and_reopening(
        steps in prop::collection::vec((prop::option::weighted(0.9, any::<Index>()), any::<bool>()), 1..25),
    ) {
        let folder = TempDir::new().unwrap();
        let mut session = saved_in(folder.path());
        let mut histories = vec![(session.append(user("first")).id.clone(), vec!["first".to_owned()])];
        for (number, (parent, reopens)) in steps.into_iter().enumerate() {
            let (parent, history) = parent.map(|index| index.get(&histories).clone()).unzip();
            session.set_leaf(parent.as_deref()).unwrap();
            let history = [history.unwrap_or_default(), vec![number.to_string()]].concat();
            histories.push((session.append(user(&number.to_string())).id.clone(), history.clone()));
            if reopens {
                session = open(session.path().unwrap());
            }
            prop_assert_eq!(context(&session), history);
        }
        for (id, history) in histories {
            session.set_leaf(Some(&id)).unwrap();
            prop_assert_eq!(context(&session), history);
        }
        prop_assert!(warnings(&session).is_empty());
    }
}
