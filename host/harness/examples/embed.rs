//! An agent with a tool of its own, on the user's configured model. Arguments name extensions to load.

use std::sync::Arc;

use pi_harness::{Conversation, Options, SessionChoice, prelude::*, tool};
use serde_json::json;

#[tokio::main]
async fn main() -> Result<()> {
    let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let count =
        tool(ToolSpec::new("count_words", "Counts the words of a text.", schema), |arguments| async move {
            ToolOutput::text(
                arguments["text"].as_str().unwrap_or_default().split_whitespace().count().to_string(),
            )
        });

    let mut options = Options::from_env()?;
    options.session.choice = SessionChoice::InMemory;
    options.tools.custom.push(count);
    options.resources.extensions = std::env::args().skip(1).collect();

    let agent = Conversation::open(options).await?;
    agent.subscribe(Arc::new(|event| {
        if let Event::MessageUpdate { delta: Delta::TextDelta { delta, .. }, .. } = event {
            print!("{delta}");
        }
    }));
    agent.start_without_ui().await?;
    agent.prompt("How many words are in 'to be or not to be'?".into()).await?;
    agent.finish_work().await;
    agent.shutdown().await;
    Ok(())
}
