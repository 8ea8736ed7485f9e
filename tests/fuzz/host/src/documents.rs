//! Edits, front matter, prompt templates and JSON files. The input is a text and two more, divided by `§`.

use pi_config::frontmatter::Document;
use pi_config::templates::{split_arguments, substitute};
use pi_files::Access;
use pi_protocol::{JsonObject, json};
use pi_tools::{EditProblem, Replacement, apply_edits};

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let [first, second, third] = crate::fields(&text);
    edit(first, second, third);
    front_matter(first);
    template(first, second);
    surrogates(first);
    json_file(first, second);
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Line ends aside, an exact match is replaced as `str::replace` would, and a loose one leaves the rest alone.
fn edit(text: &str, old: &str, new: &str) {
    let apply = |new: &str| {
        let edited =
            apply_edits(text.as_bytes(), &[Replacement { old_text: old.into(), new_text: new.into() }]);
        edited.map(|bytes| String::from_utf8(bytes).expect("no character is cut in two"))
    };
    // No field holds this mark.
    if let Ok(marked) = apply("§") {
        let (before, after) = marked.split_once('§').unwrap();
        assert!(text.starts_with(before) && text.ends_with(after) && before.len() + after.len() < text.len());
    }
    let [plain, plain_old, plain_new] = [text, old, new].map(with_line_feeds);
    match (plain.find(&plain_old).filter(|_| !old.is_empty()), apply(new)) {
        (None, _) => {}
        (first, edited) if first != plain.rfind(&plain_old) => {
            assert!(matches!(edited, Err(EditProblem::Ambiguous(..))));
        }
        (_, Err(EditProblem::NoChange)) => assert_eq!(plain_old, plain_new),
        (_, edited) => assert_eq!(with_line_feeds(&edited.unwrap()), plain.replace(&plain_old, &plain_new)),
    }
}

/// Line ends make no difference, and the body is the text's own end.
fn front_matter(text: &str) {
    let plain = with_line_feeds(text);
    let document = Document::parse(&plain);
    assert!(plain.trim_end().ends_with(document.body.trim_end()));
    assert_eq!(Document::parse(&plain.replace('\n', "\r\n")), document);
}

/// Arguments survive quoting, and are never searched for placeholders.
fn template(content: &str, typed: &str) {
    let arguments = split_arguments(typed);
    if !typed.contains('\\') {
        let quoted: Vec<_> =
            arguments.iter().map(|word| format!("\"{}\"", word.replace('"', "\\\""))).collect();
        assert_eq!(split_arguments(&quoted.join(" ")), arguments);
    }
    assert!(content.contains('$') || substitute(content, &arguments).as_deref() == Some(content));
    if !typed.is_empty() {
        let marked = substitute(content, &["§".into()]);
        assert_eq!(substitute(content, &[typed.into()]), marked.map(|text| text.replace('§', typed)));
    }
}

/// Mending moves nothing, is done in one pass, and leaves valid JSON as it is.
fn surrogates(text: &str) {
    let mended = json::mend_surrogates(text.as_bytes());
    assert_eq!(mended.len(), text.len());
    assert_eq!(json::mend_surrogates(&mended), mended);
    assert!(serde_json::from_str::<serde_json::Value>(text).is_err() || mended == text.as_bytes());
}

/// A file that is edited in place reads back as what was wanted, and one that doesn't parse is left alone.
fn json_file(text: &str, wanted: &str) {
    let Ok(wanted) = serde_json::from_str::<JsonObject>(wanted) else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("settings.json");
    std::fs::write(&path, text).unwrap();
    match pi_files::update_json(&path, Access::Usual, |object| object.clone_from(&wanted)) {
        Ok(()) => {
            // As in JavaScript, `1.0` and `1` are one number.
            let evened = |object| serde_json::from_str::<JsonObject>(&json::to_string(&object)).unwrap();
            assert_eq!(evened(pi_files::read_json(&path).unwrap().unwrap_or_default()), evened(wanted));
        }
        Err(_) => assert_eq!(std::fs::read_to_string(&path).unwrap(), text),
    }
}
