//! Counts of messages, tokens and cost.

use std::fmt;

use pi_protocol::{SessionStats, Usage};
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};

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
    content: Option<ToolCalls>,
}

#[derive(Deserialize)]
struct CountedBlock<'a> {
    r#type: &'a str,
}

/// How many blocks of a message's content are tool calls.
struct ToolCalls(u64);

impl<'a> Deserialize<'a> for ToolCalls {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json takes a list, or a string without checking its text.
        from.deserialize_bytes(Self(0))
    }
}

impl<'a> Visitor<'a> for ToolCalls {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or a list of blocks")
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut blocks: A) -> Result<Self, A::Error> {
        while let Some(block) = blocks.next_element::<CountedBlock>()? {
            self.0 += u64::from(block.r#type == "toolCall");
        }
        Ok(self)
    }
}

impl Tally {
    /// Counts up to `most` further entries, and returns the totals if that was all of them.
    pub fn catch_up(&mut self, tree: &Tree, most: Index) -> Option<SessionStats> {
        let end = tree.indices().end.min(self.counted.saturating_add(most));
        for index in self.counted..end {
            let line = tree.line(index).ok().flatten().unwrap_or_default();
            match serde_json::from_slice(&line) {
                Ok(entry) => self.count(entry),
                // Decoding it puts a damaged line among the warnings.
                Err(_) => _ = tree.entry(index),
            }
        }
        self.counted = end;
        (end == tree.indices().end).then(|| self.totals.clone())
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
                totals.tool_calls += message.content.as_ref().map_or(0, |calls| calls.0);
            }
            _ => return None,
        }
        message.usage
    }
}
