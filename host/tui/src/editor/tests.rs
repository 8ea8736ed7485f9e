use super::*;

/// Presses named keys, and types any word that is no key's name.
fn press(editor: &mut Editor, keys: &str) -> String {
    let keymap = Keymap::default();
    for word in keys.split(' ') {
        let typed = || word.chars().map(|character| crate::input::Code::Char(character).into()).collect();
        for key in Key::parse(word).map_or_else(typed, |key| vec![key]) {
            assert!(editor.key(key, &keymap), "{key}");
        }
    }
    format!("{}|{}", editor.before_cursor(), &editor.text()[editor.cursor..])
}

#[test]
fn readline_keys_move_cut_and_yank() {
    let cases = [
        ("one two.three", "alt+b alt+b", "one two|.three"),
        ("one two", "ctrl+a alt+f ctrl+k", "one|"),
        ("one two three", "ctrl+w ctrl+w ctrl+a ctrl+y", "two three|one "),
        ("a b", "ctrl+w left ctrl+u ctrl+y alt+y", "b| "),
        ("a\nb", "ctrl+u ctrl+u", "a|"),
        ("a-b-c", "home ctrl+] - ctrl+] - delete", "a-b|c"),
        ("long line\nx\nlong line", "left up up", "long lin|e\nx\nlong line"),
        ("", "one space two ctrl+-", "one|"),
        ("ae\u{301}👨‍👩‍👧", "backspace backspace", "a|"),
    ];
    for (text, keys, expected) in cases {
        assert_eq!(press(&mut Editor::with_text(text), keys), expected, "{keys}");
    }
}

#[test]
fn history_gives_the_draft_back() {
    let mut editor = Editor::with_text("draft");
    editor.remember("first".to_owned().into());
    editor.remember("second".to_owned().into());
    assert_eq!(press(&mut editor, "up up up"), "first|");
    assert_eq!(press(&mut editor, "down down"), "draft|");
}

#[test]
fn a_large_paste_is_one_character_that_expands_once() {
    let pasted = "[paste #1: 11 lines]\n".repeat(11);
    let mut editor = Editor::with_text("see ");
    editor.paste(&pasted);
    assert_eq!(press(&mut editor, "left"), "see |[paste #1: 11 lines]");
    assert_eq!(press(&mut editor, "end backspace"), "see |");
    press(&mut editor, "ctrl+-");
    assert_eq!(editor.take().expanded(), format!("see {pasted}"));
}
