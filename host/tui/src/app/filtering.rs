//! Extensions that see keys first, without the user waiting for them.
//!
//! Typing is drawn at once, as a preview, and takes effect when they have answered. A key that can't be
//! previewed goes ahead in time for the next frame, answer or no answer.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pi_protocol::ui;

use super::{App, FRAME};
use crate::input::Input;

/// How long typing may stay a preview.
const PREVIEW_DEADLINE: Duration = Duration::from_millis(100);
/// A prompt answer comes within this, so a letter that it drops is never drawn.
const PROMPT_ANSWER: Duration = Duration::from_millis(2);

struct Waiting {
    input: Input,
    at: Instant,
    is_previewed: bool,
}

/// The one key that the extensions are looking at.
struct Question {
    at: Instant,
    /// The key went ahead without the answer, which no longer counts.
    is_overtaken: bool,
}

#[derive(Default)]
pub struct Filter {
    /// Keys that have not taken effect, oldest first.
    waiting: VecDeque<Waiting>,
    question: Option<Question>,
    /// The last answer took more than a frame, so only previewed keys wait for the next.
    is_slow: bool,
    /// When all the waiting keys go ahead.
    pub deadline: Option<Instant>,
}

impl Filter {
    pub fn previewed(&self) -> impl Iterator<Item = &Input> {
        self.waiting.iter().take_while(|key| key.is_previewed).map(|key| &key.input)
    }

    /// When the frame that shows the latest key is to be drawn.
    pub fn frame_time(&self) -> Instant {
        self.waiting.front().map_or_else(Instant::now, |key| key.at + PROMPT_ANSWER)
    }
}

impl App {
    /// Extensions see a key first, unless it is for one of the host's own panels.
    pub(super) fn dispatch(&mut self, input: Input, at: Instant) {
        let is_for_editor = self.viewport.search.is_none() && self.slots.focused().is_none();
        let is_previewed = is_for_editor && input.is_typing(&self.context.keymap);
        let patience = match is_previewed {
            true => PREVIEW_DEADLINE,
            false if self.filter.is_slow => Duration::ZERO,
            false => FRAME,
        };
        self.filter.deadline = self.filter.deadline.into_iter().chain([at + patience]).min();
        self.filter.waiting.push_back(Waiting { input, at, is_previewed });
        self.pass_keys_on();
    }

    /// Acts on every waiting key that has no more reason to wait.
    pub(super) fn pass_keys_on(&mut self) {
        while let Some(first) = self.filter.waiting.front() {
            if self.filter.question.is_none() && self.panels.is_empty() && self.client.wants_keys() {
                self.ask_filters(first.input.for_extension());
            }
            let question = self.filter.question.as_mut().filter(|question| !question.is_overtaken);
            if let Some(question) = question {
                if self.filter.deadline.is_some_and(|deadline| Instant::now() < deadline) {
                    return;
                }
                question.is_overtaken = true;
            }
            self.take_waiting_key().into_iter().for_each(|input| self.deliver(input));
        }
        self.filter.deadline = None;
    }

    fn take_waiting_key(&mut self) -> Option<Input> {
        let Waiting { input, at, .. } = self.filter.waiting.pop_front()?;
        self.keys.last_at = Some(at);
        self.draw_by(Instant::now());
        Some(input)
    }

    fn deliver(&mut self, input: Input) {
        if self.panels.is_empty() { self.route(input) } else { self.panel_input(&input) }
    }

    fn ask_filters(&mut self, key: ui::Key) {
        self.filter.question = Some(Question { at: Instant::now(), is_overtaken: false });
        self.spawn(|client| async move { client.filter_key(key).await }, App::on_filtered);
    }

    fn on_filtered(&mut self, answer: Option<ui::Key>) {
        let Some(question) = self.filter.question.take() else { return };
        self.filter.is_slow = question.at.elapsed() > FRAME;
        if !question.is_overtaken
            && let Some(input) = self.take_waiting_key()
            && let Some(key) = answer
        {
            if key.raw == input.for_extension().raw {
                self.deliver(input);
            } else {
                self.route_replacement(&key.raw);
            }
        }
        self.pass_keys_on();
    }

    /// Acts on the keys that an extension put in place of one. Only the user's own key sends a prompt.
    fn route_replacement(&mut self, raw: &str) {
        for input in Input::decode(raw) {
            if !self.sends(&input) {
                self.route(input);
            }
        }
        self.authorship.is_foreign = true;
    }
}
