//! Questions from children. They all go to the main agent, since a child that has children is busy waiting.

use std::pin::pin;

use pi_sdk::futures::channel::oneshot;
use pi_sdk::futures::future::{Either, select};
use pi_sdk::prelude::*;
use pi_sdk::steering::Delivery;

use crate::fleet;

pub const ASK: &str = "contact_supervisor";
pub const ANSWER: &str = "subagent_supervisor";

const MESSAGE: &str = "subagent-question";
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Ask the agent that gave you your task, and wait for its answer. A progress_update gets no answer.
#[derive(Deserialize, JsonSchema)]
struct Ask {
    reason: Reason,
    message: String,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Reason {
    NeedDecision,
    InterviewRequest,
    ProgressUpdate,
}

/// List or answer the questions that subagents are waiting on.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Answer {
    action: Action,
    /// The question's id. It may be left out when only one is open.
    reply_to: Option<String>,
    message: Option<String>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Pending,
    Reply,
}

struct Question {
    id: String,
    text: String,
    reply: oneshot::Sender<String>,
}

#[derive(Default)]
struct Questions {
    asked: u64,
    open: Vec<Question>,
}

pub fn register(pi: &mut Extension) {
    pi.tool(ASK, ask).inactive();
    pi.tool(ANSWER, answer);
}

/// Gives access to the questions whose children still wait.
fn with_open<R>(access: impl FnOnce(&mut Questions) -> R) -> R {
    with_state(|questions: &mut Questions| {
        questions.open.retain(|question| !question.reply.is_canceled());
        access(questions)
    })
}

pub fn pending() -> Vec<String> {
    with_open(|questions| questions.open.iter().map(|question| question.text.clone()).collect())
}

pub fn has_questions() -> bool {
    with_open(|questions| !questions.open.is_empty())
}

async fn ask(Ask { reason, message }: Ask) -> Result<String> {
    let caller = call::agent().context("Only a subagent has a supervisor.")?;
    let who = fleet::child_for(&caller.id)
        .map_or(caller.name, |child| format!("{} ({})", child.job.agent, child.id));
    if reason == Reason::ProgressUpdate {
        steering::send(
            &Message::custom(MESSAGE, format!("Subagent {who} reports: {message}")),
            Delivery::Steer,
        )?;
        return Ok("Sent. Carry on.".into());
    }
    let (reply, replied) = oneshot::channel();
    let text = with_open(|questions| {
        questions.asked += 1;
        let id = format!("q{}", questions.asked);
        let text = format!("Subagent {who} asks: {message}\nIt waits for {ANSWER} with replyTo \"{id}\".");
        questions.open.push(Question { id, text: text.clone(), reply });
        text
    });
    steering::send_and_wake(&Message::custom(MESSAGE, text), Delivery::Steer)?;
    fleet::changed();
    Ok(match select(replied, pin!(time::timeout(PATIENCE, nobody_is_left()))).await {
        Either::Left((Ok(answer), _)) => answer,
        _ => "No answer came. Take the safest course, and name the open question in your result.".into(),
    })
}

/// With no user, nothing will make a parent answer once it has ended its turn.
async fn nobody_is_left() {
    loop {
        time::sleep(Duration::from_secs(2)).await;
        let parent = session::state();
        if !env::has_ui() && parent.is_idle && !parent.has_pending_messages {
            return;
        }
    }
}

async fn answer(Answer { action, reply_to, message }: Answer) -> Result<String> {
    if !has_questions() {
        return Ok("No subagent is waiting for an answer.".into());
    }
    if action == Action::Pending {
        return Ok(pending().join("\n\n"));
    }
    let message = message.context("Give the answer as `message`.")?;
    let question = with_open(|Questions { open, .. }| {
        let is_meant =
            |question: &Question| reply_to.as_ref().map_or(open.len() == 1, |id| *id == question.id);
        open.iter().position(is_meant).map(|index| open.remove(index))
    });
    let question = question.with_context(|| format!("Say which question:\n\n{}", pending().join("\n\n")))?;
    question.reply.send(message).map_err(|_| anyhow!("That subagent has stopped waiting."))?;
    Ok(format!("Answered {}.", question.id))
}
