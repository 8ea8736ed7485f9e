//! The choice of mode.

use pi_sdk::env::Scope;
use pi_sdk::prelude::*;

use crate::config::Mode;

const MODES: [(Mode, &str); 3] = [
    (Mode::Strict, "1. strict: ask about every command that is not whitelisted"),
    (Mode::Patterns, "2. patterns: ask only about dangerous commands"),
    (Mode::Off, "3. off: check nothing"),
];
const SCOPES: [(Scope, &str); 2] =
    [(Scope::Project, "Save for this project"), (Scope::User, "Save globally")];
const TITLE: &str = "Choose defender's mode";

/// Has the user choose a mode, and where to save it. `None` if they cancel.
pub async fn choose() -> Option<(Mode, Vec<Scope>)> {
    match view::View::panel() {
        Ok(view) => in_view(&view).await,
        Err(_) => in_dialogs().await,
    }
}

async fn in_view(view: &view::View) -> Option<(Mode, Vec<Scope>)> {
    let (mut row, mut ticked) = (0, [false; SCOPES.len()]);
    let rows = MODES.len() + SCOPES.len();
    let mode = loop {
        view.draw(&draw(row, ticked));
        let key = match view.next().await {
            view::Event::Key(key) => key.name,
            view::Event::Closed => return None,
            _ => continue,
        };
        match (key.as_str(), row.checked_sub(MODES.len())) {
            ("escape" | "ctrl+c", _) => return None,
            ("1", _) => break Mode::Strict,
            ("2", _) => break Mode::Patterns,
            ("3", _) => break Mode::Off,
            ("up", _) => row = (row + rows - 1) % rows,
            ("down", _) => row = (row + 1) % rows,
            ("enter" | "space", Some(scope)) => ticked[scope] ^= true,
            ("enter", None) => break MODES[row].0,
            _ => {}
        }
    };
    Some((mode, SCOPES.iter().zip(ticked).filter(|(_, ticked)| *ticked).map(|(scope, _)| scope.0).collect()))
}

fn draw(selected: usize, ticked: [bool; SCOPES.len()]) -> Vec<String> {
    let theme = Theme::current();
    let boxes =
        SCOPES.iter().zip(ticked).map(|((_, label), on)| format!("[{}] {label}", if on { 'x' } else { ' ' }));
    let rows = MODES.iter().map(|(_, label)| (*label).to_owned()).chain(boxes).enumerate();
    let mut lines = vec![theme.bold(TITLE)];
    lines.extend(rows.map(|(row, label)| match row == selected {
        true => theme.fg(Color::Accent, format!("→ {label}")),
        false => format!("  {label}"),
    }));
    lines.push(theme.fg(Color::Dim, "1-3 or Enter chooses · Space ticks a box · Esc keeps the mode"));
    lines
}

async fn in_dialogs() -> Option<(Mode, Vec<Scope>)> {
    let mode = MODES[ui::select(TITLE, &MODES.map(|(_, label)| label)).await?].0;
    let scope = ui::select("Save it?", &[SCOPES[0].1, SCOPES[1].1, "For this session only"]).await?;
    Some((mode, SCOPES.get(scope).map(|(scope, _)| *scope).into_iter().collect()))
}
