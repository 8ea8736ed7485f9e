//! Token estimates, and the budget that they are held against.

use pi_protocol::{Block, Content, Message, json};

pub(super) const CHARS_PER_TOKEN: usize = 4;
const CHARS_PER_IMAGE: usize = 4800;

/// The `compaction` settings that divide up the context window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// Room left free for the reply.
    pub reserve_tokens: u64,
    /// About how much of the latest conversation is kept word for word.
    pub keep_recent_tokens: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { reserve_tokens: 16_384, keep_recent_tokens: 20_000 }
    }
}

impl Budget {
    /// If the two parts would fill a window of `context_window` tokens, shrinks each to a quarter of it at most.
    #[must_use]
    pub fn fit(self, context_window: u64) -> Self {
        if context_window == 0 || self.reserve_tokens.saturating_add(self.keep_recent_tokens) < context_window
        {
            return self;
        }
        let quarter = context_window / 4;
        Self {
            reserve_tokens: self.reserve_tokens.min(quarter),
            keep_recent_tokens: self.keep_recent_tokens.min(quarter),
        }
    }

    /// Whether a context of `tokens` leaves less than the reserve free. Never, for a window of unknown size.
    pub fn is_exceeded(self, tokens: u64, context_window: u64) -> bool {
        context_window > 0 && tokens > context_window - self.fit(context_window).reserve_tokens
    }
}

/// A rough size for a message that no provider has counted: four characters a token, as in pi.
pub fn estimate_tokens(message: &Message) -> u64 {
    let chars = match message {
        Message::System(system) => {
            let tools =
                if system.tools_added.is_empty() { 0 } else { length(&json::to_string(&system.tools_added)) };
            content_length(&system.content)
                + system.sections.values().flatten().map(|text| length(text)).sum::<usize>()
                + tools
        }
        Message::User(user) => content_length(&user.content),
        Message::Custom(custom) => content_length(&custom.content),
        Message::Assistant(reply) => blocks_length(&reply.content),
        Message::ToolResult(result) => blocks_length(&result.content),
        Message::BashExecution(run) if run.exclude_from_context == Some(true) => 0,
        Message::BashExecution(run) => length(&run.command) + length(&run.result.output),
        Message::BranchSummary(branch) => length(&branch.summary),
        Message::CompactionSummary(compaction) => length(&compaction.summary),
        Message::Other(_) => 0,
    };
    chars.div_ceil(CHARS_PER_TOKEN) as u64
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn content_length(content: &Content) -> usize {
    match content {
        Content::Text(text) => length(text),
        Content::Blocks(blocks) => blocks_length(blocks),
    }
}

fn blocks_length(blocks: &[Block]) -> usize {
    let block_length = |block: &Block| match block {
        Block::Text(block) => length(&block.text),
        Block::Thinking(block) => length(&block.thinking),
        Block::ToolCall(call) => length(&call.name) + length(&json::to_string(&call.arguments)),
        Block::Image(_) => CHARS_PER_IMAGE,
        Block::Other(_) => 0,
    };
    blocks.iter().map(block_length).sum()
}
