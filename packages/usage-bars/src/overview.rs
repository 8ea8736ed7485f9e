//! `/usage`: every account, in a view or as text.

use std::pin::pin;

use pi_sdk::futures::future::{Either, join_all, select};
use pi_sdk::futures::stream::{self, FuturesUnordered, StreamExt};
use pi_sdk::prelude::*;

use crate::services::{self, Account};
use crate::{cache, draw, footer};

pub async fn show() -> Result<()> {
    let accounts = services::accounts();
    if accounts.is_empty() {
        ui::notify("None of your logins reports usage. Sign in to a subscription with /login.");
    } else if let Ok(view) = view::View::panel() {
        browse(&view, &accounts).await?;
    } else {
        join_all(accounts.iter().map(cache::refresh))
            .await
            .into_iter()
            .try_for_each(|record| record.map(drop))?;
        let lines: Vec<_> = accounts.iter().flat_map(|account| section(&Theme::default(), account)).collect();
        ui::notify(lines.join("\n"));
    }
    footer::redraw();
    Ok(())
}

fn section(theme: &Theme, account: &Account) -> Vec<String> {
    let is_active = model::current().is_some_and(|model| model.provider == account.provider());
    draw::section(theme, &account.name(), &cache::read(account), is_active)
}

async fn browse(view: &view::View, accounts: &[Account]) -> Result<()> {
    let mut answers =
        accounts.iter().map(cache::refresh).collect::<FuturesUnordered<_>>().chain(stream::pending());
    let (mut filter, mut selected) = (String::new(), 0_usize);
    loop {
        let is_match = |account: &&Account| {
            format!("{} {}", account.name(), account.provider())
                .to_lowercase()
                .contains(&filter.to_lowercase())
        };
        let matching: Vec<_> = accounts.iter().filter(is_match).collect();
        selected = selected.min(matching.len().saturating_sub(1));
        view.draw(&frame(&matching, selected, &filter, view.size()));

        match select(answers.next(), pin!(view.next())).await {
            Either::Left((answer, _)) => drop(answer.transpose()?),
            Either::Right((view::Event::Closed, _)) => return Ok(()),
            Either::Right((view::Event::Key(key), _)) => match key.name.as_str() {
                "enter" | "escape" | "ctrl+c" => return Ok(()),
                "up" => selected = selected.saturating_sub(1),
                "down" => selected += 1,
                "backspace" => drop(filter.pop()),
                _ => filter.extend(key.text().map(|typed| text::plain(typed).replace('\n', " "))),
            },
            Either::Right(_) => {}
        }
    }
}

fn frame(accounts: &[&Account], selected: usize, filter: &str, size: ui::Size) -> Vec<String> {
    let theme = Theme::current();
    let (mut body, mut selection_end) = (Vec::new(), 0);
    for (index, account) in accounts.iter().enumerate() {
        for (row, line) in section(&theme, account).into_iter().enumerate() {
            let mark =
                if index == selected && row == 0 { theme.fg(Color::Accent, "→") } else { " ".into() };
            body.push(format!("{mark} {line}"));
        }
        if index == selected {
            selection_end = body.len();
        }
    }
    let room = (size.height * 2 / 3).max(5);
    let mut lines = vec![format!("{} {filter}{}", theme.bold("Usage"), view::CURSOR)];
    lines.extend(body.into_iter().skip(selection_end.saturating_sub(room)).take(room));
    lines.push(theme.fg(Color::Dim, "Type to filter · ↑↓ move · Esc closes"));
    lines
}
