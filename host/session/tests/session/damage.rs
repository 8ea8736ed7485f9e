//! Files that a crash, a disk or an editor has damaged.

use std::{fs, path::Path};

use pi_session::{Error, Session};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use crate::kit::*;

fn assert_reports(session: &Session, path: &Path, lines: &str) {
    let warnings = warnings(session);
    assert!(
        matches!(&warnings[..], [only] if only.starts_with(&format!("{}: {lines} damaged", path.display()))),
        "{warnings:?}"
    );
}

#[test]
fn after_a_cut_last_line_new_entries_start_on_a_fresh_line() {
    let (_folder, path) = file(&[&line("a", None), &line("b", Some("a"))]);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..whole.len() - 30]).unwrap();
    for text in ["c", "d"] {
        let mut session = open(&path);
        session.append(user(text));
        assert_reports(&session, &path, "line 3 is");
    }
    assert_eq!(context(&open(&path)), ["a", "c", "d"]);
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 5);
}

#[test]
fn the_turns_before_a_damaged_line_stay_in_the_context() {
    let whole = line("b", Some("a"));
    let kinds_of_damage =
        [&whole[..20], &whole[..whole.len() - 9], &whole[..whole.len() - 1], &"\0".repeat(90), "null", "{}"];
    for damaged in kinds_of_damage {
        let (_folder, path) = file(&[&line("a", None), damaged, &line("c", Some("b"))]);
        let session = open(&path);
        assert_eq!(context(&session), ["a", "c"], "{damaged}");
        assert_eq!(session.entry("c").unwrap().parent_id.as_deref(), Some("a"));
        assert_reports(&session, &path, "line 3 is");
    }
}

#[test]
fn a_message_with_wrong_fields_is_not_dropped_in_silence() {
    let misshapen = line("b", Some("a")).replace(r#""content":"b""#, r#""content":7"#);
    let (_folder, path) = file(&[&line("a", None), &misshapen]);
    let session = open(&path);
    assert_reports(&session, &path, "line 3 is");
}

#[test]
fn a_figure_that_is_not_a_number_does_not_cost_a_reply() {
    let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "b"}], "usage": {"cost": {"total": null}}});
    let entry = json!({"type": "message", "id": "b", "parentId": "a", "message": reply});
    let (_folder, path) = file(&[&line("a", None), &entry.to_string()]);
    assert_eq!(context(&open(&path)), ["a", "b"]);
}

#[test]
fn an_entry_straight_after_a_run_of_zeros_is_kept() {
    let (_folder, path) = file(&[&line("a", None), &format!("\0\0\0{}", line("c", Some("b")))]);
    let session = open(&path);
    assert_eq!(context(&session), ["a", "c"]);
    assert_reports(&session, &path, "line 3 is");
}

#[test]
fn damage_in_a_compacted_part_is_reported_and_a_lost_first_kept_entry_keeps_the_rest() {
    let compaction =
        json!({"type": "compaction", "id": "z", "parentId": "d", "summary": "s", "firstKeptEntryId": "c"});
    let lines =
        [&line("a", None)[..60], &line("b", Some("a")), "\0", &line("d", Some("c")), &compaction.to_string()];
    let (_folder, path) = file(&lines);
    let session = open(&path);
    assert_reports(&session, &path, "lines 2, 4 are");
    assert_eq!(context(&session), ["s", "d"]);
}

#[test]
fn a_broken_header_is_an_error_and_the_file_is_untouched() {
    for header in [&HEADER[..40], &line("a", None), "[]"] {
        let content = format!("{header}\n{}", line("b", None));
        let (_folder, path) = raw_file(&content);
        assert!(
            matches!(Session::open(&path, Path::new("/p")), Err(Error::NoHeader(named)) if named == path)
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
    }
}

#[test]
fn a_damaged_copy_of_an_entry_does_not_cut_off_the_history() {
    let (_folder, path) =
        file(&[&line("a", None), &line("b", Some("a")), r#"{"type":"message","id":"b","parentId":null,!}"#]);
    open(&path).append(user("c"));
    assert_eq!(context(&open(&path)), ["a", "b", "c"]);
}

#[test]
fn a_line_over_the_limit_is_passed_over() {
    use std::os::unix::fs::FileExt;
    let (_folder, path) = file(&[&line("a", None)]);
    let after_a_hole = format!("\n{}\n", line("c", Some("b")));
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .write_all_at(after_a_hole.as_bytes(), 129 << 20)
        .unwrap();
    let session = open(&path);
    assert_eq!(context(&session), ["a", "c"]);
    assert_reports(&session, &path, "line 3 is");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cutting_any_lines_anywhere_loses_only_those(cuts in prop::collection::vec(prop::option::of(1..130_usize), 6)) {
        let names = ["a", "b", "c", "d", "e", "f"];
        let mut lines = Vec::new();
        let mut intact = Vec::new();
        for (index, cut) in cuts.iter().enumerate() {
            let mut line = line(names[index], index.checked_sub(1).map(|before| names[before]));
            match cut {
                Some(cut) => line.truncate(line.len().saturating_sub(*cut).max(1)),
                None => intact.push(names[index]),
            }
            lines.push(line);
        }
        let (_folder, path) = file(&[&lines.join("\n")]);
        let session = open(&path);
        prop_assert_eq!(context(&session), intact.clone());
        prop_assert_eq!(warnings(&session).len(), usize::from(intact.len() < names.len()));
    }
}
