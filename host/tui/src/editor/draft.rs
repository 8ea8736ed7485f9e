//! The text being written, in which markers stand for large pastes and images.

use std::ops::Range;
use std::sync::Arc;

use pi_protocol::Image;

use crate::text::format;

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
    /// Keeps `attachment` and returns the marker to insert for it.
    pub fn attach(&mut self, attachment: Attachment) -> String {
        let number = self.attachments.len() + 1;
        let marker = match &attachment {
            Attachment::Image(_) => format!("[image #{number}]"),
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
