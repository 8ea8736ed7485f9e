//! `steering`: changing the course of the conversation.

use std::sync::Arc;

use pi_policy::{Action, Permission};
use pi_protocol::{
    CompactionResult, CustomMessage,
    client::{self, Client, ForkPosition},
    extension::Steering,
    json, now_ms,
};
use serde::Deserialize;

use super::{Access, Error, Imports, Result, WithStore, context, files};
use crate::{
    bindings::steering,
    convert::parse,
    run::{Context, Wait},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct ForkOptions {
    position: ForkPosition,
}

impl Imports {
    async fn steer(&mut self, what: &str, bytes: usize, request: Steering) -> Result<()> {
        self.context.authorize(&Action::Steer(what)).await?;
        self.context.pace(bytes).await;
        Ok(self.context.host().steer(request)?)
    }
}

impl steering::Host for Imports {
    async fn send_message(&mut self, message: String, options: String) -> Result<()> {
        let custom = CustomMessage { timestamp: now_ms(), ..parse(&message, "message")? };
        self.steer("send a message", message.len(), Steering::Message(custom, parse(&options, "options")?))
            .await
    }

    async fn send_user_message(&mut self, content: String, options: String) -> Result<()> {
        let request = Steering::UserMessage(parse(&content, "content")?, parse(&options, "options")?);
        self.steer("send a prompt", content.len(), request).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.steer("stop the run", 0, Steering::Abort).await
    }

    async fn shut_down(&mut self) -> Result<()> {
        self.steer("shut pi down", 0, Steering::ShutDown).await
    }

    async fn reload(&mut self) -> Result<()> {
        self.steer("reload pi", 0, Steering::Reload).await
    }
}

/// Has the conversation do something that needs `steer`. It runs as a task of its own, so that it is finished
/// even if the instance ends meanwhile.
pub(super) async fn drive<R, F>(
    context: &Context,
    what: &str,
    act: impl FnOnce(Arc<dyn Client>) -> F,
) -> Result<R>
where
    R: Send + 'static,
    F: Future<Output = client::Result<R>> + Send + 'static,
{
    let _turn = context.take_turn()?;
    context.authorize_as(Wait::Outside, &Action::Steer(what)).await?;
    let client = context.client()?;
    let outcome = context.waiting(Wait::Harness, async { tokio::spawn(act(client)).await }).await;
    Ok(outcome.map_err(|_| Error::cancelled())??)
}

impl<T> steering::HostWithStore<T> for WithStore {
    async fn compact(store: &Access<T>, instructions: Option<String>) -> Result<String> {
        let context = context(store);
        let compact = async |client: Arc<dyn Client>| client.compact(instructions).await;
        let mut result = CompactionResult::clone(&*drive(&context, "compact the context", compact).await?);
        if !context.policy().holds(&Permission::Conversation) {
            (result.summary, result.details) = Default::default();
        }
        Ok(json::to_string(&result))
    }

    async fn new_session(store: &Access<T>, parent_session: Option<String>) -> Result<bool> {
        let start = async |client: Arc<dyn Client>| client.new_session(parent_session).await;
        Ok(!drive(&context(store), "start a new session", start).await?.cancelled)
    }

    async fn switch_session(store: &Access<T>, path: String) -> Result<bool> {
        let context = context(store);
        let path = files::absolute(&context, &path);
        // pi would create a missing file, which would let `steer` write anywhere.
        let switch = |client: Arc<dyn Client>| async move {
            if !path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
                return Err(client::Error(format!("there is no session in {}", path.display())));
            }
            client.switch_session(&path).await
        };
        Ok(!drive(&context, "switch to another session", switch).await?.cancelled)
    }

    async fn fork(store: &Access<T>, entry_id: String, options: String) -> Result<bool> {
        let ForkOptions { position } = parse(&options, "options")?;
        let fork = |client: Arc<dyn Client>| async move { client.fork(&entry_id, position).await };
        Ok(!drive(&context(store), "fork the session", fork).await?.cancelled)
    }

    async fn navigate_tree(store: &Access<T>, entry_id: String, options: String) -> Result<bool> {
        let options = parse(&options, "options")?;
        let navigate =
            |client: Arc<dyn Client>| async move { client.navigate_tree(&entry_id, options).await };
        Ok(!drive(&context(store), "move to another branch", navigate).await?.cancelled)
    }
}
