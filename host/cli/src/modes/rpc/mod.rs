//! RPC mode: commands on stdin; responses, events and extension UI on stdout.

mod command;
mod input;
mod tree;
mod ui;

use std::{process::ExitCode, sync::Arc, time::Duration};

use pi_harness::{Conversation, prelude::*};
use pi_protocol::{CancellationToken, json};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use self::{input::Request, ui::RemoteUi};
use super::{output::JsonLines, signals};

/// How long commands that were stopped by the shutdown get to answer.
const LAST_RESPONSES: Duration = Duration::from_secs(2);

pub async fn run(conversation: Arc<Conversation>) -> anyhow::Result<ExitCode> {
    let signal = signals::watch()?;
    let output = JsonLines::start();
    let ui = Arc::new(RemoteUi::new(output.clone()));
    let asked_to_end = CancellationToken::new();
    conversation.subscribe(Arc::new({
        let (output, asked_to_end) = (output.clone(), asked_to_end.clone());
        move |event| match event {
            Event::ShutdownRequested => asked_to_end.cancel(),
            event => output.event(event),
        }
    }));

    let running = TaskTracker::new();
    let requests = input::read_stdin(ui.clone());
    let serving = async {
        conversation.start(ui).await?;
        serve(&conversation, requests, &output, &running).await;
        Ok(ExitCode::SUCCESS)
    };
    let ending = async {
        asked_to_end.cancelled().await;
        running.close();
        running.wait().await;
        conversation.idle().await;
    };
    let status = tokio::select! {
        status = serving => status,
        status = signal => Ok(status.into()),
        () = ending => Ok(ExitCode::SUCCESS),
        () = output.closed.cancelled() => Ok(ExitCode::SUCCESS),
    };
    conversation.shutdown().await;
    running.close();
    let _ = tokio::time::timeout(LAST_RESPONSES, running.wait()).await;
    output.flush();
    conversation.save()?;
    if output.has_failed() { Ok(ExitCode::FAILURE) } else { status }
}

/// Starts the commands in order. One that has to wait lets later ones pass.
async fn serve(
    conversation: &Arc<Conversation>,
    mut requests: mpsc::UnboundedReceiver<Request>,
    output: &Arc<JsonLines>,
    running: &TaskTracker,
) {
    while let Some(Request { id, name, command }) = requests.recv().await {
        let (conversation, output) = (conversation.clone(), output.clone());
        let mut answering = Box::pin(async move {
            let outcome = match command {
                Ok(command) => command.run(&conversation, id.as_ref()).await,
                Err(problem) => Err(Error(problem)),
            };
            output.send_with(|line| encode_response(line, id, &name, outcome));
        });
        if futures::poll!(&mut answering).is_pending() {
            running.spawn(answering);
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "response")]
struct Response<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Value>,
    command: &'a str,
    success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

/// `data` is JSON already, and may be as large as the session, so it is spliced in and not parsed again.
fn encode_response(line: &mut Vec<u8>, id: Option<Value>, command: &str, outcome: Result<Option<String>>) {
    let error = outcome.as_ref().err().map(|error| &*error.0);
    json::append(line, &Response { id, command, success: error.is_none(), error });
    if let Ok(Some(data)) = outcome {
        line.pop();
        for part in [",\"data\":", &data, "}"] {
            line.extend_from_slice(part.as_bytes());
        }
    }
}
