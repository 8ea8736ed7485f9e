//! Shows how long the current run has taken, and then the sum of the session's runs.

use std::time::SystemTime;

use pi_common::{brief, register_once};
use pi_sdk::prelude::*;

const STATUS: &str = "session-timer";

#[derive(Default)]
struct Timer {
    run: Option<(SystemTime, task::Task)>,
    total: Duration,
}

fn setup(pi: &mut Extension) {
    pi.on(async |_: event::UiStart| {
        if let Some((_, ticker)) = with_state(std::mem::take::<Timer>).run {
            ticker.cancel();
        }
        ui::clear_status(STATUS);
        register_once(listen)
    });
}

fn listen(pi: &mut Extension) {
    // A retry starts the loop again within the same run.
    pi.on(async |_: event::AgentStart| {
        if with_state(|timer: &mut Timer| timer.run.is_none()) {
            let start = time::now();
            let ticker = task::spawn(tick(start));
            with_state(|timer: &mut Timer| timer.run = Some((start, ticker)));
        }
        Ok(())
    });
    pi.on(async |_: event::AgentSettled| {
        let Some((start, ticker)) = with_state(|timer: &mut Timer| timer.run.take()) else { return Ok(()) };
        ticker.cancel();
        let elapsed = time::since(start);
        let total = with_state(|timer: &mut Timer| {
            timer.total += elapsed;
            timer.total
        });
        show(&format!("{} (session {})", brief(elapsed), brief(total)));
        Ok(())
    });
}

async fn tick(start: SystemTime) -> Result<()> {
    loop {
        let elapsed = time::since(start);
        show(&brief(elapsed));
        time::sleep(Duration::from_millis(1000 - u64::from(elapsed.subsec_millis()))).await;
    }
}

fn show(text: &str) {
    ui::set_status(STATUS, Theme::current().fg(Color::Dim, format!("⏱ {text}")));
}

extension!(setup);
