//! The terminal's form: a screen for each question, then a review.

use std::ops::ControlFlow::{self, Break, Continue};

use pi_sdk::prelude::*;

use crate::{OWN_ANSWER, Question};

/// Rows that are left to pi's own footer and frame.
const RESERVED_ROWS: usize = 6;

/// What the user has done on one question's screen.
#[derive(Clone, Default)]
struct Page {
    /// An option, or one past them for the user's own answer.
    cursor: usize,
    draft: String,
    answer: Option<String>,
}

struct Form<'a> {
    questions: &'a [Question],
    pages: Vec<Page>,
    /// A question, or one past them for the review.
    at: usize,
    is_typing: bool,
}

/// The answers, or `None` if the user cancelled.
pub async fn run(questions: &[Question]) -> Result<Option<Vec<String>>> {
    let view = view::View::panel()?;
    let mut form = Form { questions, pages: vec![Page::default(); questions.len()], at: 0, is_typing: false };
    loop {
        match view.next().await {
            view::Event::Closed => return Ok(None),
            view::Event::Key(key) if form.is_typing => form.type_key(&key),
            view::Event::Key(key) => {
                if let Break(answers) = form.press(&key.name) {
                    return Ok(answers);
                }
            }
            view::Event::Resize(_) | view::Event::Text(_) => {}
        }
        view.draw(&form.draw(view.size(), &Theme::current()));
    }
}

impl Form<'_> {
    fn press(&mut self, key: &str) -> ControlFlow<Option<Vec<String>>> {
        match (key, self.questions.get(self.at)) {
            ("escape" | "ctrl+c", _) => return Break(None),
            ("left" | "h" | "shift+tab", _) => self.at = self.at.saturating_sub(1),
            ("enter", None) => return Break(self.pages.iter().map(|page| page.answer.clone()).collect()),
            (_, None) => {}
            (key, Some(question)) => {
                let (page, rows) = (&mut self.pages[self.at], question.options.len() + 1);
                match (key, question.options.get(page.cursor)) {
                    ("up" | "k", _) => page.cursor = (page.cursor + rows - 1) % rows,
                    ("down" | "j", _) => page.cursor = (page.cursor + 1) % rows,
                    ("right" | "l" | "tab", _) if page.answer.is_some() => self.at += 1,
                    ("enter", Some(choice)) => self.answer(choice.label.clone()),
                    ("enter", None) => self.is_typing = true,
                    _ => {}
                }
            }
        }
        Continue(())
    }

    fn type_key(&mut self, key: &view::Key) {
        let draft = &mut self.pages[self.at].draft;
        match key.name.as_str() {
            "escape" | "ctrl+c" => self.is_typing = false,
            "backspace" => drop(draft.pop()),
            "ctrl+u" => draft.clear(),
            "enter" if draft.trim().is_empty() => {}
            "enter" => {
                let answer = draft.trim().to_owned();
                self.answer(answer);
            }
            _ => {
                *draft +=
                    &text::plain(&key.text().unwrap_or_default().replace("\r\n", "\n").replace('\r', "\n"))
            }
        }
    }

    fn answer(&mut self, answer: String) {
        self.pages[self.at].answer = Some(answer);
        self.is_typing = false;
        self.at += 1;
    }

    fn draw(&self, size: ui::Size, theme: &Theme) -> Vec<String> {
        let ((blocks, focus), keys) = match self.questions.get(self.at) {
            None => ((self.review(theme), 0), "enter send · ← back · esc cancel"),
            Some(question) if self.is_typing => (self.page(question, theme), "enter accept · esc back"),
            Some(question) => (self.page(question, theme), "↑↓ choose · enter accept · ←→ move · esc cancel"),
        };
        let blocks: Vec<_> = blocks.iter().map(|block| text::wrap(block, size.width)).collect();
        // On a short screen, scroll just far enough to show the block in focus.
        let room = size.height.saturating_sub(RESERVED_ROWS).max(3);
        let hidden = blocks[..=focus].iter().map(Vec::len).sum::<usize>().saturating_sub(room);
        let lines = blocks.into_iter().flatten().skip(hidden).take(room);
        lines.chain([String::new(), theme.fg(Color::Dim, keys)]).collect()
    }

    /// A question's blocks of text, and which of them has the focus.
    fn page(&self, question: &Question, theme: &Theme) -> (Vec<String>, usize) {
        let page = &self.pages[self.at];
        let topic = question.header.as_ref().map(|it| format!(" · {}", text::plain(it))).unwrap_or_default();
        let title =
            theme.fg(Color::Muted, format!("Question {} of {}{topic}", self.at + 1, self.pages.len()));
        let row = |index: usize, label: &str, note: &str| {
            let label = text::plain(label);
            let label = if index == page.cursor {
                theme.fg(Color::Accent, format!("→ {label}"))
            } else {
                format!("  {label}")
            };
            if note.is_empty() { label } else { format!("{label}\n    {}", theme.fg(Color::Muted, note)) }
        };

        let mut blocks = vec![format!("{title}\n{}\n\n", theme.bold(text::plain(&question.question)))];
        for (index, choice) in question.options.iter().enumerate() {
            blocks.push(row(
                index,
                &choice.label,
                &text::plain(choice.description.as_deref().unwrap_or_default()),
            ));
        }
        let cursor = if self.is_typing { view::CURSOR } else { "" };
        blocks.push(row(question.options.len(), OWN_ANSWER, &format!("{}{cursor}", page.draft)));
        (blocks, page.cursor + 1)
    }

    fn review(&self, theme: &Theme) -> Vec<String> {
        let pairs = self.questions.iter().zip(&self.pages).map(|(question, page)| {
            let answer = text::plain(page.answer.as_deref().unwrap_or_default());
            format!("{}\n  {}", text::plain(&question.question), theme.fg(Color::Accent, answer))
        });
        [theme.bold("Review your answers")].into_iter().chain(pairs).collect()
    }
}
