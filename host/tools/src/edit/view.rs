//! Text with its invisible differences evened out, and the way back to the bytes that it came from.

use std::ops::Range;

use memchr::memmem::Finder;
use unicode_normalization::char::decompose_compatible;

#[derive(Default)]
pub struct View {
    pub text: Vec<u8>,
    /// The stretches that differ from the original, in order.
    changes: Vec<Change>,
}

struct Change {
    here: Range<usize>,
    original: Range<usize>,
}

impl View {
    /// Every line end is a line feed.
    pub fn exact(original: &[u8]) -> Self {
        let mut view = Self { text: Vec::with_capacity(original.len()), changes: Vec::new() };
        let mut copied = 0;
        for at in memchr::memchr_iter(b'\r', original) {
            view.text.extend(&original[copied..at]);
            copied = at + line_end_at(original, at).len();
            view.substitute(at..copied, "\n");
        }
        view.text.extend(&original[copied..]);
        view
    }

    /// Also, lines have no spaces at the end, and quotes, dashes, spaces and accents have one form each.
    pub fn loose(original: &[u8]) -> Self {
        let mut view = Self::default();
        let mut start = 0;
        while let Some(length) = memchr::memchr2(b'\r', b'\n', &original[start..]) {
            let end = start + length;
            let line = original[start..end].trim_ascii_end();
            view.add_plainly(line, start);
            if line.len() < length {
                view.substitute(start + line.len()..end, "");
            }
            start = end + line_end_at(original, end).len();
            view.substitute(end..start, "\n");
        }
        view.add_plainly(&original[start..], start);
        view
    }

    fn add_plainly(&mut self, line: &[u8], mut at: usize) {
        if line.is_ascii() {
            return self.text.extend(line);
        }
        let mut plain = String::new();
        for chunk in line.utf8_chunks() {
            for character in chunk.valid().chars() {
                plain.clear();
                decompose_compatible(character, |part| plain.push(plain_form(part)));
                self.substitute(at..at + character.len_utf8(), &plain);
                at += character.len_utf8();
            }
            self.text.extend(chunk.invalid());
            at += chunk.invalid().len();
        }
    }

    fn substitute(&mut self, original: Range<usize>, with: &str) {
        let here = self.text.len()..self.text.len() + with.len();
        self.text.extend(with.as_bytes());
        // One character for another of the same length moves no offset, and no match can end inside it.
        if here.len() != original.len() || with.chars().count() > 1 {
            self.changes.push(Change { here, original });
        }
    }

    /// Where `needle` occurs, overlapping occurrences included, as ranges of the original.
    pub fn find<'a>(&'a self, needle: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let finder = Finder::new(needle);
        let mut from = 0;
        let starts = std::iter::from_fn(move || {
            let start = from + finder.find(self.text.get(from..)?)?;
            from = start + 1;
            Some(start)
        });
        starts.filter_map(|start| self.to_original(start..start + needle.len()))
    }

    /// Spaces that were dropped at either edge stay outside. `None` if an edge is inside a character.
    fn to_original(&self, found: Range<usize>) -> Option<Range<usize>> {
        let before_start = self.changes.partition_point(|change| change.here.end <= found.start);
        let before_end = self.changes.partition_point(|change| change.here.start < found.end);
        if self.changes.get(before_start).is_some_and(|next| next.here.start < found.start) {
            return None;
        }
        let carry_over = |offset: usize, changes_before: usize| match self.changes[..changes_before].last() {
            Some(change) => Some(change.original.end + offset.checked_sub(change.here.end)?),
            None => Some(offset),
        };
        Some(carry_over(found.start, before_start)?..carry_over(found.end, before_end)?)
    }
}

/// The line end that starts at `at`.
fn line_end_at(text: &[u8], at: usize) -> &[u8] {
    &text[at..at + if text[at..].starts_with(b"\r\n") { 2 } else { 1 }]
}

fn plain_form(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => other,
    }
}
