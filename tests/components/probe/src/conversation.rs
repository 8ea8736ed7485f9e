//! Steps that read or steer the conversation, and that put models to work.

use pi_sdk::agent::{Agent, Event};
use pi_sdk::futures::future::join;
use pi_sdk::prelude::*;
use pi_sdk::steering::{Delivery, ForkPoint, TreeOptions};

use crate::report;
use crate::step::Step;

pub async fn read(step: &Step) -> Result<Value> {
    let (first, second) = (step.text(1), step.text(2));
    Ok(match step.name() {
        "session.state" => json!(session::state()),
        "session.usage" => json!(session::context_usage()),
        "session.stats" => json!(session::stats()),
        "session.branch" => json!(session::branch()?),
        "session.entries" => json!(session::entries()?),
        "session.entry" => json!(session::entry(first)?),
        "session.preview" => json!(session::preview(&step.get::<Vec<_>>(1)?)?),
        "session.messages" => session::messages()?.iter().map(Message::text).collect(),
        "session.system-prompt" => json!(session::system_prompt()?.text),
        "session.append" => json!(session::append("probe", step.get::<Value>(1)?)?),
        "session.last" => json!(session::last::<Value>("probe")?),
        "session.append-usage" => json!(session::append_usage("search", "web", "index", &step.get(1)?)?),
        "session.set-name" => json!(session::set_name(first)?),
        "session.set-label" => json!(session::set_label(first, Some(second))?),
        "session.wait-for-idle" => json!(session::wait_for_idle().await),
        "model.available" => {
            model::list(model::Filter::Available).iter().map(model::Model::full_id).collect()
        }
        "model.find" => json!(model::find(first, second)),
        "model.current" => json!(model::current().map(|model| model.full_id())),
        "model.select" => json!(model::select(first, second).await?),
        "model.thinking" => json!(model::thinking_level()),
        "model.set-thinking" => json!(model::set_thinking_level(first.parse()?)?),
        "model.logins" => json!(model::logins()),
        _ => return step.unknown(),
    })
}

pub async fn steer(step: &Step) -> Result<Value> {
    let text = step.text(1);
    let message = Message::custom("probe-note", text);
    Ok(match step.name() {
        "steer.send" => json!(steering::send(&message, Delivery::Steer)?),
        "steer.wake" => json!(steering::send_and_wake(&message, Delivery::FollowUp)?),
        "steer.with-next-prompt" => json!(steering::send_with_next_prompt(&message)?),
        "steer.prompt" => json!(steering::prompt(text, Delivery::FollowUp)?),
        "steer.prompt-expanded" => json!(steering::prompt_expanded(text, Delivery::FollowUp)?),
        "steer.abort" => json!(steering::abort()?),
        "steer.shut-down" => json!(steering::shut_down()?),
        "steer.reload" => json!(steering::reload()?),
        "steer.compact" => json!(steering::compact(step.optional_text(1)).await?),
        "steer.new-session" => json!(steering::new_session(None).await?),
        "steer.switch-session" => json!(steering::switch_session(text).await?),
        "steer.fork" => json!(steering::fork(text, ForkPoint::At).await?),
        "steer.navigate" => json!(
            steering::navigate_tree(text, &step.get::<Option<TreeOptions>>(2)?.unwrap_or_default()).await?
        ),
        _ => return step.unknown(),
    })
}

pub async fn agents(step: &Step) -> Result<Value> {
    let text = step.text(1);
    Ok(match step.name() {
        "agent.complete" => json!(model::Request::new("Be brief.", text).complete().await?.text()),
        "agent.classify" => {
            let mut models = model::of_type("classifier", model::Filter::Available).into_iter();
            let model = models.find(|model| model.full_id() == text).context("no such classifier")?;
            model::run("classifier", &model, step.get(2)?, Value::Null).await?
        }
        "agent.call-tool" => json!(agent::call_tool(text, step.get::<Value>(2)?).await?),
        "agent.call-built-in" => json!(agent::call_built_in(text, step.get::<Value>(2)?).await?),
        "agent.run" => {
            let child = Agent::spawn(&step.get(2)?).await?;
            let reply = child.prompt(text).await?;
            json!({"text": reply.text(), "state": child.state(), "messages": child.messages()?.len()})
        }
        "agent.interrupted" => {
            let child = Agent::spawn(&agent::Options::default()).await?;
            let interrupt = async {
                ui::confirm("Interrupt the child?", "").await;
                child.abort();
            };
            let (first, ()) = join(child.prompt(text), interrupt).await;
            json!([first?.stop_reason, child.prompt(step.text(2)).await?.text()])
        }
        "agent.steered" => {
            let child = Agent::spawn(&agent::Options { events: true, ..agent::Options::default() }).await?;
            let (reply, steered) = join(child.prompt(text), steer_at_first_tool(&child, step.text(2))).await;
            steered?;
            json!(reply?.text())
        }
        _ => return step.unknown(),
    })
}

async fn steer_at_first_tool(child: &Agent, text: &str) -> Result<()> {
    while let Some(event) = child.next_event().await {
        if let Event::ToolExecutionStart(start) = event {
            child.send(text, Delivery::Steer)?;
            report("steered", json!(start.tool_name));
            break;
        }
    }
    Ok(())
}
