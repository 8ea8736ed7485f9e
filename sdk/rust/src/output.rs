//! Keeping text for the model within bounds. What doesn't fit goes to a file that the model can read.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{env, fs};

/// The most bytes that a result may have.
pub const MAX_BYTES: usize = 50 * 1024;
/// The most lines that a result may have.
pub const MAX_LINES: usize = 2000;

/// Whether text is within both limits.
pub fn fits(text: &str) -> bool {
    text.len() <= MAX_BYTES && text.lines().count() <= MAX_LINES
}

/// The text if it fits, or else its start and a note that names a file with all of it.
pub fn head(text: &str) -> String {
    if fits(text) {
        return text.to_owned();
    }
    let note = spill(text, "start");
    let kept = &text[..text.floor_char_boundary(MAX_BYTES.saturating_sub(note.len() + 2))];
    let end = kept.match_indices('\n').nth(MAX_LINES - 3).map_or(kept.len(), |(at, _)| at);
    format!("{}\n\n{note}", &kept[..end])
}

/// The text if it fits, or else a note that names a file with all of it, and its end.
pub fn tail(text: &str) -> String {
    if fits(text) {
        return text.to_owned();
    }
    let note = spill(text, "end");
    let kept = &text[text.ceil_char_boundary((text.len() + note.len() + 2).saturating_sub(MAX_BYTES))..];
    let start = kept.rmatch_indices('\n').nth(MAX_LINES - 3).map_or(0, |(at, _)| at + 1);
    format!("{note}\n\n{}", &kept[start..])
}

fn spill(text: &str, part: &str) -> String {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let path = env::info().temp_folder.join(format!("output-{:016x}.txt", hasher.finish()));
    let whereabouts = match fs::write(&path, text) {
        Ok(()) => format!("All of it is in {}", path.display()),
        Err(error) => format!("The rest could not be saved: {error}"),
    };
    format!("[This is the {part} of {} lines, {} bytes. {whereabouts}]", text.lines().count(), text.len())
}
