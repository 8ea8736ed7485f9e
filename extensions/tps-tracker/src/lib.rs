//! Shows how fast the model writes. It sees the sizes of deltas and token counts, never text.

use std::time::SystemTime;

use pi_common::register_once;
use pi_sdk::prelude::*;

const STATUS: &str = "tps";
const CHARACTERS_PER_TOKEN: f64 = 4.0;
const UPDATE_INTERVAL: Duration = Duration::from_millis(250);

/// The reply that is arriving, from its first delta.
struct Stream {
    start: SystemTime,
    shown: SystemTime,
    characters: usize,
}

#[derive(Default)]
struct Run {
    stream: Option<Stream>,
    /// The tokens and streaming time of the replies that reported usage.
    tokens: u64,
    streaming: Duration,
}

impl Run {
    fn add_delta(&mut self, characters: usize) {
        let now = time::now();
        let stream = self.stream.get_or_insert(Stream { start: now, shown: now, characters: 0 });
        stream.characters += characters;
        if time::since(stream.shown) >= UPDATE_INTERVAL {
            stream.shown = now;
            let estimate = stream.characters as f64 / CHARACTERS_PER_TOKEN;
            show(&format!("~{}", rate(estimate, time::since(stream.start))));
        }
    }

    fn end_reply(&mut self, tokens: u64) {
        let Some(stream) = self.stream.take().filter(|_| tokens > 0) else { return };
        let elapsed = time::since(stream.start);
        self.tokens += tokens;
        self.streaming += elapsed;
        show(&rate(tokens as f64, elapsed));
    }
}

fn setup(pi: &mut Extension) {
    pi.on(async |_: event::UiStart| {
        ui::clear_status(STATUS);
        register_once(listen)
    });
}

fn listen(pi: &mut Extension) {
    pi.on(async |event::MessageUpdate { update }| {
        use event::UpdateKind::{TextDelta, ThinkingDelta, ToolcallDelta};
        if matches!(update.kind, TextDelta | ThinkingDelta | ToolcallDelta) {
            with_state(|run: &mut Run| run.add_delta(update.characters()));
        }
        Ok(())
    });
    pi.on(async |event::MessageEnd { message }| {
        if message.role == Role::Assistant {
            with_state(|run: &mut Run| run.end_reply(message.usage.map_or(0, |usage| usage.output)));
        }
        Ok(())
    });
    pi.on(async |_: event::AgentSettled| {
        let Run { tokens, streaming, .. } = with_state(std::mem::take::<Run>);
        if tokens == 0 {
            show("N/A tok/s");
            ui::notify("N/A tok/s: the provider reported no usage");
        } else {
            let rate = rate(tokens as f64, streaming);
            show(&rate);
            ui::notify(format!("{rate}: {tokens} tokens in {:.1}s of streaming", streaming.as_secs_f64()));
        }
        Ok(())
    });
}

fn rate(tokens: f64, elapsed: Duration) -> String {
    format!("{:.0} tok/s", tokens / elapsed.max(Duration::from_millis(1)).as_secs_f64())
}

fn show(text: &str) {
    ui::set_status(STATUS, Theme::current().fg(Color::Dim, text));
}

extension!(setup);
