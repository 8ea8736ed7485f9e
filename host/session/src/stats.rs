//! Counts of messages, tokens and cost.

use pi_protocol::{SessionStats, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::tree::{Index, Tree};

/// Running totals, so that each entry is counted once.
#[derive(Default)]
pub struct Tally {
    counted: Index,
    totals: SessionStats,
}

/// The parts of an entry that count. Skipping the rest is several times faster than decoding it.
#[derive(Deserialize)]
struct Counted<'a> {
    r#type: &'a str,
    usage: Option<Usage>,
    #[serde(borrow)]
    message: Option<CountedMessage<'a>>,
}

#[derive(Deserialize)]
struct CountedMessage<'a> {
    role: &'a str,
    usage: Option<Usage>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct CountedBlock<'a> {
    r#type: &'a str,
}

impl Tally {
    pub fn catch_up(&mut self, tree: &Tree) -> SessionStats {
        for index in self.counted..tree.indices().end {
            let line = tree.line(index).ok().flatten().unwrap_or_default();
            match serde_json::from_str(&String::from_utf8_lossy(&line)) {
                Ok(entry) => self.count(entry),
                // Decoding it puts a damaged line among the warnings.
                Err(_) => _ = tree.entry(index),
            }
        }
        self.counted = tree.indices().end;
        self.totals.clone()
    }

    fn count(&mut self, entry: Counted) {
        let usage = match (entry.r#type, entry.message) {
            ("message", Some(message)) => self.count_message(&message),
            ("usage" | "compaction" | "branch_summary", _) => entry.usage,
            _ => None,
        };
        if let Some(usage) = usage {
            self.totals.add_usage(&usage);
        }
    }

    fn count_message(&mut self, message: &CountedMessage) -> Option<Usage> {
        let totals = &mut self.totals;
        totals.total_messages += 1;
        match message.role {
            "user" => totals.user_messages += 1,
            "toolResult" => totals.tool_results += 1,
            "assistant" => {
                totals.assistant_messages += 1;
                let blocks: Vec<CountedBlock> = message
                    .content
                    .and_then(|content| serde_json::from_str(content.get()).ok())
                    .unwrap_or_default();
                totals.tool_calls += blocks.iter().filter(|block| block.r#type == "toolCall").count() as u64;
            }
            _ => return None,
        }
        message.usage
    }
}
