use std::future::poll_fn;
use std::path::Path;

use pi_protocol::SessionSummary;
use pi_protocol::client::{Folders, Result, SessionList};
use pi_protocol::ui::{Answer, Asker, Dialog, DialogKind, Placement, UiUpdate};

use super::*;
use crate::editor::Editor;
use crate::panels::*;
use crate::settings::TreeFilter;
use crate::slots::Slots;

fn snapshot(panel: &mut impl Panel) -> String {
    (1..8).for_each(|size| _ = panel.render(&context(), size, size));
    wide_and_narrow(|width| panel.render(&context(), width, 20).lines)
}

fn press<P: Panel>(panel: &mut P, names: &str) -> Option<P::Outcome> {
    keys(names).iter().fold(None, |_, key| panel.input(key, &context()))
}

#[test]
fn a_picker_filters_and_chooses() {
    let row = |(id, provider)| {
        Row { help: format!("About {id}"), ..Row::new(id, provider) }.ticked(id == "large-2")
    };
    let mut picker = Picker::new(
        "Model",
        [("large-2", "acme"), ("small-1", "acme"), ("local-7b", "home")].map(row).into(),
    );
    insta::assert_snapshot!(snapshot(&mut picker));
    assert_eq!(press(&mut picker, "hm space l7 enter"), Some(Picked::Chose(2)));
    assert_eq!(press(&mut picker, "zzz enter"), None);
}

#[test]
fn a_checklist_switches_groups_and_reorders() {
    let item = |(group, label): (&str, &str)| ChecklistItem {
        group: group.into(),
        label: label.into(),
        ..ChecklistItem::default()
    };
    let items = [("kit", "one"), ("kit", "two"), ("other", "three")].map(item);
    let mut checklist = Checklist::new("Resources", items.into(), &[crate::input::Action::MoveDown]);
    press(&mut checklist, "ctrl+p alt+down");
    insta::assert_snapshot!(snapshot(&mut checklist));
    assert_eq!((press(&mut checklist, "escape"), checklist.checked()), (Some(Checked::Done), vec![1, 0]));
    assert_eq!(press(&mut checklist, "ctrl+c"), Some(Checked::Cancelled));
}

fn typed(bytes: &str) -> crate::input::Input {
    crate::input::Input::decode(bytes).remove(0)
}

fn dialog(asker: Asker) -> DialogPanel {
    let title = "Let kit do this?\n╔══╗ read files under ~/notes, to index them".into();
    let kind = DialogKind::Select { options: vec!["No".into(), "Yes, always".into()] };
    DialogPanel::unasked(Dialog { asker, title, kind, timeout: None, blocked_kind: None }, false)
}

#[tokio::test]
async fn the_hosts_dialog_has_its_own_frame_and_waits_for_a_pause() {
    let mut dialog = dialog(Asker::Host);
    assert!(dialog.holds_back(&typed("\r")));
    dialog.render(&context(), 80, 20);
    while !shown(&dialog.render(&context(), 80, 20).lines, 80).contains("enter chooses") {
        poll_fn(|waker| dialog.poll_change(waker)).await;
    }
    insta::assert_snapshot!(snapshot(&mut dialog));
    assert!(!dialog.holds_back(&typed("\r")));
    assert_eq!(press(&mut dialog, "down enter"), Some(Some(Answer::Text("Yes, always".into()))));
}

#[test]
fn an_extensions_dialog_is_named_and_notices_blind_typing() {
    let mut dialog = dialog(Asker::Extension("kit".into()));
    insta::assert_snapshot!(snapshot(&mut dialog));
    assert!(!dialog.holds_back(&typed("\r")));
    assert!(dialog.holds_back(&typed("s")));
    assert!(dialog.holds_back(&typed("\r")));
}

#[test]
fn the_hosts_dialog_loses_no_letter_at_any_width_and_keeps_a_quotation_indented() {
    let title = "Let kit do this?\n  run git with any .git or .pi among them, and nothing else at all";
    let kind = DialogKind::Select { options: vec!["No".into()] };
    let question =
        Dialog { asker: Asker::Host, title: title.into(), kind, timeout: None, blocked_kind: None };
    for width in 40..70 {
        let rows = DialogPanel::unasked(question.clone(), false).render(&context(), width, 20).lines;
        let quoted = rows.iter().map(|row| row.text()).filter(|row| row.starts_with("║   "));
        let quoted = quoted.collect::<String>().replace(['║', ' '], "");
        assert_eq!(quoted, title.lines().last().unwrap().replace(' ', ""), "at {width} columns");
    }
}

#[test]
fn a_digit_chooses_a_numbered_option_and_a_long_question_scrolls() {
    let question: String = (1..=30).map(|number| format!("row {number}\n")).collect();
    let options = vec!["1. Deny".into(), "2. Allow".into()];
    let mut dialog = DialogPanel::own(question, DialogKind::Select { options });
    press(&mut dialog, "pageDown");
    insta::assert_snapshot!(shown(&dialog.render(&context(), 60, 12).lines, 60));
    assert_eq!(press(&mut dialog, "2"), Some(Some(Answer::Text("2. Allow".into()))));
}

#[test]
fn a_secret_is_never_shown() {
    let mut dialog = DialogPanel::line("API key", "", true);
    press(&mut dialog, "sk-123");
    insta::assert_snapshot!(snapshot(&mut dialog));
    assert_eq!(press(&mut dialog, "enter"), Some(Some(Answer::Text("sk-123".into()))));
}

#[test]
fn the_tree_puts_the_active_branch_first() {
    let entries = [
        entry(0, None, user("Start")),
        entry(1, Some(0), said("Which way?")),
        entry(2, Some(1), user("Left")),
        entry(3, Some(2), said("A dead end.")),
        entry(4, Some(1), user("Right")),
        entry(5, Some(4), said("There.")),
    ];
    let mut tree = TreePicker::new(&entries, Some("5"), TreeFilter::Default, "/project".into());
    assert_eq!(
        press(&mut tree, "up shift+l good enter"),
        Some(TreeChoice::Label("4".into(), Some("good".into())))
    );
    insta::assert_snapshot!(snapshot(&mut tree));
    assert_eq!(press(&mut tree, "ctrl+left down enter"), Some(TreeChoice::GoTo("2".into())));
    assert_eq!(press(&mut tree, "ctrl+l enter"), Some(TreeChoice::GoTo("4".into())));
}

struct Saved(parking_lot::Mutex<Vec<SessionSummary>>);

impl SessionList for Saved {
    fn list(&self, _: Folders) -> Vec<SessionSummary> {
        self.0.lock().clone()
    }

    fn dialogue(&self, _: &Path) -> String {
        String::new()
    }

    fn rename(&self, path: &Path, name: &str) -> Result<()> {
        self.0
            .lock()
            .iter_mut()
            .filter(|session| session.path == path)
            .for_each(|session| session.name = Some(name.into()));
        Ok(())
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.0.lock().retain(|session| session.path != path);
        Ok(())
    }
}

#[tokio::test]
async fn sessions_are_threaded_renamed_and_deleted() {
    let session = |(path, prompt, parent): (&str, &str, Option<&str>)| SessionSummary {
        path: path.into(),
        first_message: prompt.into(),
        parent_session: parent.map(String::from),
        modified: pi_protocol::now_ms() - 9_000_000,
        bytes: 5_000,
        ..SessionSummary::default()
    };
    let sessions =
        [("/c", "Try another way", Some("/a")), ("/b", "Scratch", None), ("/a", "Fix the parser", None)];
    let mut picker =
        SessionPicker::new(Arc::new(Saved(Vec::from(sessions.map(session)).into())), Some("/c".into()));
    for step in ["ctrl+d enter", "ctrl+r parser enter"] {
        poll_fn(|waker| picker.poll_change(waker)).await;
        press(&mut picker, step);
    }
    poll_fn(|waker| picker.poll_change(waker)).await;
    insta::assert_snapshot!(snapshot(&mut picker));
    assert_eq!(press(&mut picker, "enter"), Some(Some("/a".into())));
}

#[test]
fn the_editor_wraps_and_scrolls_to_its_cursor() {
    let mut editor =
        Editor::with_text("one\ntwo\n漢字 and a line that is too long for a narrow terminal\tend ");
    editor.paste(&"x\n".repeat(50));
    insta::assert_snapshot!(wide_and_narrow(|width| editor.render(&context(), width, 3).lines));
}

#[test]
fn slots_are_named_clipped_and_inert() {
    let mut slots = Slots::default();
    let widget = |key: &str, line: String| UiUpdate::Widget {
        key: key.into(),
        lines: Some(vec![line]),
        placement: Placement::AboveEditor,
    };
    slots.apply("todo", widget("a", "\x1b[32m2 left\x1b[0m\x1b]2;title\x07\x1b[2J".into()));
    slots.apply("wide", widget("b", "w".repeat(89)));
    slots.apply("todo", UiUpdate::Status { key: "a".into(), text: Some("on\ntrack".into()) });
    slots.apply("gone", UiUpdate::Footer(Some(vec!["never seen".into()])));
    slots.apply("gone", UiUpdate::Reset);
    insta::assert_snapshot!(wide_and_narrow(|width| slots.footer(
        slots.widgets(Placement::AboveEditor, &context(), width, 9),
        &context(),
        width
    )));
}
