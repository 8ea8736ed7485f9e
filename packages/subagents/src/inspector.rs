//! `/subagents-fleet`: the children, and the live transcript of one.

use std::pin::pin;
use std::rc::Rc;

use pi_sdk::futures::future::{Either, select};
use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;
use pi_sdk::view::Key;

use crate::child::{Child, Status};
use crate::{fleet, report};

const HELP: &str = "↑↓ select · J/K scroll · x detail · s steer · D stop · Esc close";
const MAX_LISTED: usize = 6;
const PAGE: usize = 10;

/// What the bottom line is doing.
#[derive(Default)]
enum Prompt {
    #[default]
    Help,
    Steering(String),
    ConfirmingStop,
    Notice(String),
}

#[derive(Default)]
struct Inspector {
    selected: usize,
    /// How many lines back from the transcript's end.
    scroll: usize,
    detail: bool,
    prompt: Prompt,
}

pub async fn open(view: &view::View) -> Result<()> {
    let selected = fleet::children().iter().position(|child| child.is_active()).unwrap_or(0);
    let mut inspector = Inspector { selected, ..Inspector::default() };
    loop {
        let children = fleet::children();
        view.draw(&inspector.draw(&children, view.size()));
        match select(pin!(view.next()), pin!(fleet::next_change())).await {
            Either::Left((view::Event::Closed, _)) => return Ok(()),
            Either::Left((view::Event::Key(key), _)) if !inspector.press(&key, &children) => return Ok(()),
            _ => {}
        }
    }
}

impl Inspector {
    /// Returns whether to stay open.
    fn press(&mut self, key: &Key, children: &[Rc<Child>]) -> bool {
        let name = key.text().unwrap_or(&key.name);
        let Some(child) = children.get(self.selected) else { return !matches!(name, "escape" | "ctrl+c") };
        match (std::mem::take(&mut self.prompt), name) {
            (Prompt::Steering(text), _) => self.prompt = edit_steering(text, key, child),
            (Prompt::ConfirmingStop, "y") => child.halt(Status::Stopped),
            (Prompt::ConfirmingStop, _) => {}
            (_, "escape" | "ctrl+c") => return false,
            (_, "up" | "k") => (self.selected, self.scroll) = (self.selected.saturating_sub(1), 0),
            (_, "down" | "j") => {
                (self.selected, self.scroll) = ((self.selected + 1).min(children.len() - 1), 0)
            }
            (_, "K") => self.scroll += 1,
            (_, "J") => self.scroll = self.scroll.saturating_sub(1),
            (_, "pageUp") => self.scroll += PAGE,
            (_, "pageDown") => self.scroll = self.scroll.saturating_sub(PAGE),
            (_, "x" | "ctrl+o") => self.detail ^= true,
            (_, "s") => self.prompt = Prompt::Steering(String::new()),
            (_, "D") => self.prompt = Prompt::ConfirmingStop,
            _ => {}
        }
        true
    }

    fn draw(&mut self, children: &[Rc<Child>], size: ui::Size) -> Vec<String> {
        let theme = Theme::current();
        let mut lines = vec![theme.bold("Subagent fleet")];
        let Some(child) = children.get(self.selected) else {
            lines.push(theme.fg(Color::Dim, "No subagent has run in this session. Esc closes."));
            return lines;
        };
        let listed = children.iter().enumerate().skip((self.selected + 1).saturating_sub(MAX_LISTED));
        lines.extend(listed.take(MAX_LISTED).map(|(index, child)| match index == self.selected {
            true => theme.fg(Color::Accent, format!("→ {}", report::row(child))),
            false => format!("  {}", report::row(child)),
        }));
        lines.push(theme.fg(Color::Border, "─".repeat(size.width)));

        let room = (size.height * 2 / 3).saturating_sub(lines.len() + 1).max(3);
        let transcript = text::wrap(&report::transcript(child, self.detail).join("\n"), size.width);
        self.scroll = self.scroll.min(transcript.len().saturating_sub(room));
        let end = transcript.len() - self.scroll;
        lines.extend_from_slice(&transcript[end.saturating_sub(room)..end]);
        lines.push(match &self.prompt {
            Prompt::Help => theme.fg(Color::Dim, HELP),
            Prompt::Steering(text) => {
                format!("Steer: {}{}", text::plain(text).replace('\n', " "), view::CURSOR)
            }
            Prompt::ConfirmingStop => theme.fg(Color::Warning, format!("Stop {} for good? y/n", child.id)),
            Prompt::Notice(text) => theme.fg(Color::Muted, text),
        });
        lines
    }
}

fn edit_steering(mut text: String, key: &Key, child: &Child) -> Prompt {
    match key.name.as_str() {
        "escape" => return Prompt::Help,
        "enter" if !text.trim().is_empty() => {
            let sent = child.steer(&text, Delivery::Steer);
            return Prompt::Notice(sent.map_or_else(|error| error.to_string(), |()| "Sent.".into()));
        }
        "backspace" => drop(text.pop()),
        _ => text.extend(key.text()),
    }
    Prompt::Steering(text)
}
