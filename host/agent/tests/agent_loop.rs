//! The loop against a host of plain values.

use std::{collections::VecDeque, sync::Arc};

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use parking_lot::Mutex;
use pi_agent::{CheckedTool, Host, Outcome, Queues, RetryPolicy, Verdict, run};
use pi_protocol::{
    AssistantMessage, Block, CancellationToken, Content, Event, Failure, Message, Reply, RetryNotice,
    StreamEvent, Tool, ToolCall, ToolContext, ToolDefinition, ToolOutput, ToolSpec, client::Queue, text_of,
};
use serde_json::{Value, json};

/// Aborts the run, or answers with its argument, as its argument says.
struct Echo(ToolDefinition);

#[async_trait]
impl Tool for Echo {
    fn definition(&self) -> &ToolDefinition {
        &self.0
    }

    async fn run(&self, arguments: Value, context: ToolContext) -> ToolOutput {
        if arguments["say"] == "abort" {
            context.cancel.cancel();
        }
        ToolOutput {
            terminate: arguments["say"] == "last",
            ..ToolOutput::text(arguments["say"].as_str().unwrap())
        }
    }
}

#[derive(Default)]
struct Fake {
    replies: Mutex<VecDeque<Reply>>,
    history: Mutex<Vec<String>>,
    queues: Queues,
}

#[async_trait]
impl Host for Fake {
    async fn emit(&self, _event: Event) {}

    fn stream(&self, _update: &Event) {}

    async fn record(&self, message: Arc<Message>) -> Arc<Message> {
        self.history.lock().push(match &*message {
            Message::Assistant(reply) => format!("model:{:?}", reply.stop_reason),
            Message::ToolResult(result) => format!("result:{}", text_of(&result.content)),
            other => format!("user:{}", other.user_content().unwrap().text()),
        });
        message
    }

    async fn request(&self, cancel: &CancellationToken) -> BoxStream<'static, StreamEvent> {
        let reply = if cancel.is_cancelled() {
            Reply::aborted(Default::default())
        } else {
            self.replies.lock().pop_front().unwrap()
        };
        futures::stream::iter([StreamEvent::End(Box::new(reply))]).boxed()
    }

    fn tools(&self) -> Vec<Arc<CheckedTool>> {
        vec![CheckedTool::new(Arc::new(Echo(ToolSpec::new("echo", "", json!({"type": "object"})).into())))]
    }

    fn queues(&self) -> &Queues {
        &self.queues
    }

    fn retry_policy(&self) -> RetryPolicy {
        RetryPolicy { max_retries: 1, ..RetryPolicy::default() }
    }

    async fn before_call(&self, call: &ToolCall, _cancel: &CancellationToken) -> Verdict {
        match call.arguments["say"].as_str() {
            Some("rude") => Verdict::Block("blocked".into()),
            Some("worse") => Verdict::EndRun("ended".into()),
            _ => Verdict::Run(call.arguments.clone()),
        }
    }

    async fn wait_to_retry(&self, _retry: &RetryNotice, _cancel: &CancellationToken) -> bool {
        true
    }
}

impl Fake {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self { replies: Mutex::new(replies.into_iter().collect()), ..Self::default() }
    }

    async fn run(&self) -> (Outcome, String) {
        let outcome = run(self, vec![user("go")], &CancellationToken::new()).await;
        (outcome, self.history.lock()[1..].join(", "))
    }
}

fn user(text: &str) -> Arc<Message> {
    Arc::new(Message::user(Content::Text(text.into())))
}

fn calls(words: &[&str]) -> Reply {
    let call =
        |word| ToolCall { name: "echo".into(), arguments: json!({"say": word}), ..ToolCall::default() };
    let content = words.iter().map(call).map(Block::ToolCall).collect();
    Reply { message: AssistantMessage { content, ..AssistantMessage::default() }, failure: None }
}

fn busy() -> Reply {
    Reply::failed(Default::default(), Failure::Retry(None), "busy")
}

#[tokio::test]
async fn abort_gives_every_pending_call_a_result_and_leaves_the_queue() {
    let host = Fake::new([calls(&["abort", "late"])]);
    host.queues.push(Queue::FollowUp, user("waiting"));
    let history = "model:Stop, result:abort, result:Operation aborted, model:Aborted";
    assert_eq!(host.run().await, (Outcome::Aborted, history.into()));
    assert_eq!(host.queues.texts().follow_up, ["waiting"]);
}

#[tokio::test]
async fn a_blocked_call_is_answered_and_the_run_goes_on() {
    let host = Fake::new([calls(&["rude", "fine"]), calls(&[])]);
    assert_eq!(
        host.run().await,
        (Outcome::Completed, "model:Stop, result:blocked, result:fine, model:Stop".into())
    );
}

#[tokio::test]
async fn a_guard_that_ends_the_run_stops_the_calls_before_it_too() {
    let (outcome, history) = Fake::new([calls(&["fine", "worse"])]).run().await;
    assert_eq!(outcome, Outcome::Aborted);
    assert!(history.starts_with("model:Stop, result:Operation aborted, result:ended"), "{history}");
}

#[tokio::test]
async fn follow_ups_wait_until_the_model_has_nothing_to_answer() {
    let host = Fake::new([calls(&["a"]), calls(&[]), calls(&["last"])]);
    host.queues.push(Queue::FollowUp, user("later"));
    host.queues.push(Queue::Steer, user("now"));
    let history = "user:now, model:Stop, result:a, model:Stop, user:later, model:Stop, result:last";
    assert_eq!(host.run().await, (Outcome::Completed, history.into()));
}

#[tokio::test]
async fn a_good_reply_renews_the_retries() {
    let (outcome, history) = Fake::new([busy(), calls(&["a"]), busy(), busy()]).run().await;
    assert_eq!(outcome, Outcome::Failed(Failure::Retry(None)));
    assert_eq!(history, "model:Error, model:Stop, result:a, model:Error, model:Error");
}
