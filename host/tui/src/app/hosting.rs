//! The stack of open panels, each with the code that acts on its outcome.

use std::task::{self, Poll};

use pi_protocol::ui::{Answer, DialogKind};

use super::App;
use crate::context::Context;
use crate::input::Input;
use crate::panels::{DialogPanel, Panel, Picked, Picker};
use crate::text::Block;

/// Whether a panel stays open after an outcome.
#[derive(Clone, Copy, PartialEq)]
pub enum After {
    Stay,
    Close,
}

/// A panel and its handler, without their types.
pub trait Hosted {
    fn input(&mut self, app: &mut App, input: &Input) -> After;
    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block;
    fn poll_change(&mut self, waker: &mut task::Context<'_>) -> Poll<()>;
    fn holds_back(&mut self, input: &Input) -> bool;
}

impl<P: Panel, F: FnMut(&mut App, &mut P, P::Outcome) -> After> Hosted for (P, F) {
    fn input(&mut self, app: &mut App, input: &Input) -> After {
        let (panel, handler) = self;
        panel.input(input, &app.context).map_or(After::Stay, |outcome| handler(app, panel, outcome))
    }

    fn render(&mut self, context: &Context, width: usize, height: usize) -> Block {
        self.0.render(context, width, height)
    }

    fn poll_change(&mut self, waker: &mut task::Context<'_>) -> Poll<()> {
        self.0.poll_change(waker)
    }

    fn holds_back(&mut self, input: &Input) -> bool {
        self.0.holds_back(input)
    }
}

pub struct Open {
    /// The question that it puts, if another thread asked one.
    pub question: Option<u64>,
    pub panel: Box<dyn Hosted>,
}

pub fn poll_change(panels: &mut [Open], waker: &mut task::Context<'_>) -> Poll<()> {
    panels.last_mut().map_or(Poll::Pending, |open| open.panel.poll_change(waker))
}

impl App {
    pub(super) fn open<P: Panel>(
        &mut self,
        panel: P,
        handler: impl FnMut(&mut App, &mut P, P::Outcome) -> After + 'static,
    ) {
        let open = Open { question: None, panel: Box::new((panel, handler)) };
        // A question stays on top: it may be a permission prompt, and the user is about to answer it.
        let place = self.panels.iter().position(|open| open.question.is_some()).unwrap_or(self.panels.len());
        self.panels.insert(place, open);
    }

    /// Opens a list that closes on the first choice.
    pub(super) fn pick(&mut self, picker: Picker, mut then: impl FnMut(&mut App, usize) + 'static) {
        self.open(picker, move |app, _, picked| match picked {
            Picked::Chose(row) => {
                then(app, row);
                After::Close
            }
            Picked::Cancelled => After::Close,
            Picked::Moved(_) | Picked::Acted(..) => After::Stay,
        });
    }

    /// Opens a dialog, and calls `then` unless it is cancelled.
    pub(super) fn ask(&mut self, dialog: DialogPanel, mut then: impl FnMut(&mut App, Answer) + 'static) {
        self.open(dialog, move |app, _, answer| {
            answer.into_iter().for_each(|answer| then(app, answer));
            After::Close
        });
    }

    /// Asks the user to choose one of a few `options`, each with what it stands for.
    pub(super) fn choose<T: Clone + 'static>(
        &mut self,
        question: impl Into<String>,
        options: Vec<(String, T)>,
        mut then: impl FnMut(&mut App, T) + 'static,
    ) {
        let kind = DialogKind::Select { options: options.iter().map(|(text, _)| text.clone()).collect() };
        self.ask(DialogPanel::own(question, kind), move |app, answer| {
            let chosen = options.iter().find(|(text, _)| answer == Answer::Text(text.clone()));
            chosen.into_iter().for_each(|(_, value)| then(app, value.clone()));
        });
    }

    /// Gives input to the top panel.
    pub(super) fn panel_input(&mut self, input: &Input) {
        let Some(mut open) = self.panels.pop() else { return };
        let place = self.panels.len();
        if open.panel.holds_back(input) {
            // The user was writing a prompt, and that typing belongs to it.
            if place == 0 && self.slots.focused().is_none() {
                self.editor.type_in([input].into_iter(), &self.context.keymap);
            }
        } else if open.panel.input(self, input) == After::Close {
            return;
        }
        self.panels.insert(place, open);
    }
}
