//! What a terminal sends, and the cleaning of text that is sent to it. The input is the bytes.

use std::time::Duration;

use pi_protocol::text::{coloured, plain};

use crate::input::{Decoder, Input};

/// Gives the input to each parser.
pub fn check(input: &[u8]) {
    let whole = decode([input]);
    assert_eq!(decode(input.chunks(1 + input.len() % 5)), whole, "it matters where the bytes were cut");
    for unit in &whole {
        if let Input::Paste(_) = unit {
            let handed_back = Input::decode(&unit.for_extension().raw);
            assert!(matches!(handed_back[..], [Input::Paste(_)]), "a paste turned into keys");
        }
    }
    cleaning(&String::from_utf8_lossy(input));
}

fn decode<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<Input> {
    let mut decoder = Decoder::new(Duration::ZERO);
    let mut inputs: Vec<_> = pieces.into_iter().flat_map(|piece| decoder.feed(piece)).collect();
    inputs.extend(decoder.flush());
    assert_eq!(decoder.patience(), None);
    inputs
}

/// No control character is left, but for line feeds, tabs and, in coloured text, whole colour sequences.
fn cleaning(text: &str) {
    let is_clean = |text: &str| text.chars().all(|it| !it.is_control() || it == '\n' || it == '\t');
    assert!(is_clean(&plain(text)));
    assert!(!is_clean(text) || plain(text) == text);

    let coloured = coloured(text);
    let mut stretches = coloured.split("\x1b[");
    assert!(stretches.next().is_some_and(is_clean));
    for stretch in stretches {
        let rest = stretch.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';' || it == ':');
        assert!(rest.strip_prefix('m').is_some_and(is_clean));
    }
}
