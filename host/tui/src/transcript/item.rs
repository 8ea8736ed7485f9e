//! One item's cached layout, and what an extension drew for it.

use pi_protocol::ui::Renderable;

use super::Content;
use crate::context::Context;
use crate::markdown::{Renderer, Stream};
use crate::text::Line;

pub struct Item {
    pub content: Content,
    /// The user folded or unfolded this one against the rest.
    pub flipped: bool,
    layout: Option<Box<Layout>>,
}

#[derive(Default)]
struct Layout {
    lines: Vec<Line>,
    stream: Stream,
    epoch: u64,
    is_current: bool,
    /// An extension's lines.
    custom: Option<Vec<String>>,
    custom_is_current: bool,
    awaits_custom: bool,
}

impl Item {
    pub fn new(content: Content) -> Self {
        Self { content, flipped: false, layout: None }
    }

    pub fn edit(&mut self) -> &mut Content {
        if let Some(layout) = &mut self.layout {
            (layout.is_current, layout.custom_is_current) = (false, false);
        }
        self.content.unpack();
        &mut self.content
    }

    /// Replaces the content with something that is not a continuation of it.
    pub fn replace(&mut self, content: Content) {
        (self.content, self.layout) = (content, None);
    }

    pub fn is_expanded(&self, context: &Context) -> bool {
        context.expanded != self.flipped
    }

    pub fn mentions(&self, word: &str) -> bool {
        let is_custom = self.layout.as_ref().is_some_and(|layout| layout.custom.is_some());
        is_custom || self.content.source().is_none_or(|source| source.to_lowercase().contains(word))
    }

    pub fn lines(&self) -> &[Line] {
        self.layout.as_ref().map_or(&[], |layout| &layout.lines)
    }

    pub fn is_settled(&self, row: usize) -> bool {
        let Some(layout) = &self.layout else { return false };
        !layout.awaits_custom && (self.content.is_finished() || row <= layout.stream.settled())
    }

    /// Brings the layout up to date, and says whether there was anything to do.
    pub fn lay_out(&mut self, context: &Context, width: usize, epoch: u64) -> bool {
        let expanded = self.is_expanded(context);
        let layout = self.layout.get_or_insert_default();
        if layout.epoch != epoch {
            layout.stream = Stream::default();
            (layout.epoch, layout.is_current, layout.custom_is_current) = (epoch, false, false);
        }
        if std::mem::replace(&mut layout.is_current, true) {
            return false;
        }
        self.content.unpack();
        match &self.content {
            Content::Prose(prose) if layout.custom.is_none() && !prose.is_hidden(context) => {
                let renderer = Renderer::new(context, prose.style(context), width);
                layout.stream.update(&prose.text, prose.is_finished, &renderer, &mut layout.lines);
            }
            content => {
                layout.stream = Stream::default();
                layout.lines = content.render(layout.custom.as_deref(), expanded, context, width);
            }
        }
        true
    }

    pub fn request_rendering(&mut self, is_wanted: impl Fn(&Renderable) -> bool) -> Option<Renderable> {
        let layout =
            self.layout.as_mut().filter(|layout| !layout.custom_is_current && !layout.awaits_custom)?;
        let renderable = self.content.renderable().filter(is_wanted);
        layout.custom_is_current = true;
        layout.awaits_custom = renderable.is_some();
        if renderable.is_none() && layout.custom.take().is_some() {
            layout.is_current = false;
        }
        renderable
    }

    pub fn accept_rendering(&mut self, lines: Option<Vec<String>>) {
        if let Some(layout) = &mut self.layout {
            (layout.custom, layout.awaits_custom, layout.is_current) = (lines, false, false);
        }
    }
}
