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
        let (me, id, extensions) = (self.me(), request.id.clone(), &self.shared.extensions);
        let report =
            move |chunk: &str| me.tell(&Event::BashExecutionUpdate { id: id.clone(), delta: chunk.into() });
        let verdict = extensions.user_bash(&request, &cancel, report.clone()).await;
        let result = match verdict.map_err(|blocked| Error(blocked.reason))? {
            UserBash::Done(result) => result,
            UserBash::Run(allowed) => {
                self.toolbox().run_command(&allowed, &cancel, report).await.map_err(Error::new)?
            }
        };
        let result = extensions.guard_user_output(&request, result).await;
        let BashRequest { command, exclude_from_context, .. } = request;
        let execution =
            BashExecution { command, result: result.clone(), timestamp: now_ms(), exclude_from_context };
        self.add_between_turns(Arc::new(Message::BashExecution(execution)));
        Ok(result)
    }
}
