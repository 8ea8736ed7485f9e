//! The text being written, in which markers stand for large pastes and images.

use std::ops::Range;
use std::sync::Arc;

use pi_protocol::{Block, Image, Message};

use crate::text::{format, plain};

const IMAGE_MARKER: &str = "[image #";

/// What a marker stands for.
pub enum Attachment {
    Text(String),
    Image(Image),
}

/// Text with its attachments. A clone shares them, so it costs no more than the visible text.
#[derive(Clone, Default)]
pub struct Draft {
    pub text: String,
    attachments: Vec<Arc<(String, Attachment)>>,
}

impl From<String> for Draft {
    fn from(text: String) -> Self {
        Self { text, attachments: Vec::new() }
    }
}

impl Draft {
    /// A prompt as it was written, with a marker for each of its images. `None` for any other message.
    pub fn of_prompt(message: &Message) -> Option<Self> {
        let Message::User(user) = message else { return None };
        let (mut draft, text) = (Self::default(), user.content.text());
        let mut rest = &*text;
        for block in &*user.content.blocks() {
            let Block::Image(image) = block else { continue };
            // An image from the command line, or from pi, never had a marker.
            let marked = rest.split_once(IMAGE_MARKER).and_then(|(before, number)| {
                Some((before, number.trim_start_matches(|it: char| it.is_ascii_digit()).strip_prefix(']')?))
            });
            let (before, gap, after) = marked.map_or((rest, " ", ""), |(before, after)| (before, "", after));
            let marker = draft.attach(Attachment::Image(image.clone()));
            draft.text += &format!("{}{gap}{marker}", plain(before));
            rest = after;
        }
        draft.text += &plain(rest);
        Some(draft)
    }

    pub fn has_images(&self) -> bool {
        self.markers().any(|(_, attachment)| matches!(attachment, Attachment::Image(_)))
    }

    /// Keeps `attachment` and returns the marker to insert for it.
    pub fn attach(&mut self, attachment: Attachment) -> String {
        let number = self.attachments.len() + 1;
        let marker = match &attachment {
            Attachment::Image(_) => format!("{IMAGE_MARKER}{number}]"),
            Attachment::Text(text) => match text.lines().count() {
                1 => format!("[paste #{number}: {}]", format::count(text.chars().count(), "character")),
                lines => format!("[paste #{number}: {lines} lines]"),
            },
        };
        self.attachments.push(Arc::new((marker.clone(), attachment)));
        marker
    }

    /// The markers in the text, in order.
    pub fn markers(&self) -> impl Iterator<Item = (Range<usize>, &Attachment)> {
        self.text.match_indices('[').filter_map(|(start, _)| {
            let (marker, attachment) =
                &**self.attachments.iter().find(|kept| self.text[start..].starts_with(&kept.0))?;
            Some((start..start + marker.len(), attachment))
        })
    }

    /// The text with each paste in its marker's place.
    pub fn expanded(&self) -> String {
        self.expand(|marker, _| marker.into())
    }

    /// The expanded text of `other`, whose images this draft now holds too.
    pub fn adopt(&mut self, other: &Self) -> String {
        other.expand(|_, image| self.attach(Attachment::Image(image.clone())))
    }

    fn expand(&self, mut mark_image: impl FnMut(&str, &Image) -> String) -> String {
        let (mut expanded, mut copied) = (String::new(), 0);
        for (range, attachment) in self.markers() {
            expanded.push_str(&self.text[copied..range.start]);
            copied = range.end;
            match attachment {
                Attachment::Text(text) => expanded.push_str(text),
                Attachment::Image(image) => expanded.push_str(&mark_image(&self.text[range], image)),
            }
        }
        expanded + &self.text[copied..]
    }

    /// The images whose markers are still there.
    pub fn images(&self) -> Vec<Image> {
        let image = |(_, attachment): (_, &Attachment)| match attachment {
            Attachment::Image(image) => Some(image.clone()),
            Attachment::Text(_) => None,
        };
        self.markers().filter_map(image).collect()
    }
}
