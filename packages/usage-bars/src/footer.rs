//! The active provider's bars in the footer, kept up to date in the background.

use std::collections::BTreeSet;

use pi_sdk::prelude::*;

use crate::services::{self, Account};
use crate::usage::{SESSION, Usage, WEEK};
use crate::{cache, draw};

const KEY: &str = "usage-bars";

/// How often countdowns move. The cache decides which ticks make a request.
const TICK: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Footer {
    is_started: bool,
    /// The providers that are being asked.
    asking: BTreeSet<String>,
    shown: Option<String>,
    announced: Option<Usage>,
}

pub fn start() -> Result<()> {
    if with_state(|footer: &mut Footer| std::mem::replace(&mut footer.is_started, true)) {
        return Ok(());
    }
    task::spawn(async {
        loop {
            update()?;
            time::sleep(TICK).await;
        }
    });
    registry::add(|pi| {
        pi.on(async |_: event::ModelSelect| update());
        pi.on(async |_: event::AgentSettled| update());
        pi.on(async |_: event::Resize| update());
        pi.on(async |_: event::ThemeChange| update());
    })
}

fn active_account() -> Option<Account> {
    let provider = model::current()?.provider;
    services::accounts().into_iter().find(|account| account.provider() == provider)
}

/// Shows what is known at once, and again when the service has answered.
fn update() -> Result<()> {
    let Some(account) = redraw().filter(|_| !env::info().offline) else { return Ok(()) };
    if with_state(|footer: &mut Footer| footer.asking.insert(account.provider().to_owned())) {
        task::spawn(async move {
            if let Err(error) = cache::refresh(&account).await {
                env::log(env::Level::Warning, format!("{error:#}"));
            }
            with_state(|footer: &mut Footer| footer.asking.remove(account.provider()));
            redraw();
            Ok(())
        });
    }
    Ok(())
}

/// Draws the account that is active now, whichever one has just answered, and returns it.
pub fn redraw() -> Option<Account> {
    let account = active_account();
    let record = account.as_ref().map(cache::read).unwrap_or_default();
    let width = ui::terminal_size().map_or(usize::MAX, |size| size.width);
    let line =
        account.as_ref().and_then(|account| draw::status(&Theme::current(), &account.name(), &record, width));
    with_state(|footer: &mut Footer| {
        match &line {
            _ if line == footer.shown => {}
            Some(line) => ui::set_status(KEY, line),
            None => ui::clear_status(KEY),
        }
        record.usage.iter().filter(|_| record.usage != footer.announced).for_each(announce);
        (footer.shown, footer.announced) = (line, record.usage);
    });
    account
}

fn announce(usage: &Usage) {
    let [session, weekly] =
        [SESSION, WEEK].map(|label| usage.limits.iter().find(|limit| limit.label == label));
    let [session_reset, weekly_reset] = [session, weekly].map(|limit| limit?.resets_at.map(draw::countdown));
    let [session, weekly] = [session, weekly].map(|limit| Some(limit?.percent));
    bus::emit(
        "usage:update",
        json!({"session": session, "weekly": weekly, "sessionResetsIn": session_reset, "weeklyResetsIn": weekly_reset}),
    );
}
