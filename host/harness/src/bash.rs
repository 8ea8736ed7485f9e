//! The user's own shell commands: `!` in the terminal and `bash` over RPC.

use std::sync::Arc;

use pi_protocol::{
    BashExecution, BashResult, Event, Message,
    client::{BashRequest, Error, Result},
    now_ms,
};

use crate::{Conversation, extensions::UserBash};

impl Conversation {
    pub(crate) async fn run_user_command(&self, request: BashRequest) -> Result<BashResult> {
        let cancel = self.stop_bash.lock().child_token();
        self.until_started().await?;
        let verdict = self.shared.extensions.user_bash(&request, &cancel).await;
        let BashRequest { command, exclude_from_context, id } = request;
        let result = match verdict.map_err(|blocked| Error(blocked.reason))? {
            UserBash::Done(result) => result,
            UserBash::Run(allowed) => {
                let report = |chunk: &str| {
                    self.tell(&Event::BashExecutionUpdate { id: id.clone(), delta: chunk.into() })
                };
                self.toolbox().run_command(&allowed, &cancel, report).await.map_err(Error::new)?
            }
        };
        let execution =
            BashExecution { command, result: result.clone(), timestamp: now_ms(), exclude_from_context };
        self.add_between_turns(Arc::new(Message::BashExecution(execution)));
        Ok(result)
    }
}
