use std::sync::Arc;

use pi_protocol::{
    CancellationToken, ToolContext, ToolOutput,
    client::{BashRequest, Extensions},
    extension::{Fault, Hook, Invocation, Verdict},
    text_of,
};
use serde_json::{Value, json};

use super::{Fake, Options, Rig};
use crate::extensions::{Blocked, ToolUse};

fn tool(name: &str, arguments: Value) -> ToolUse {
    ToolUse { id: "call".into(), name: name.into(), arguments: arguments.into(), parent_id: None }
}

async fn bash(rig: &Rig, command: &str) -> Result<Value, Blocked> {
    let judged = rig.extensions.guard_call(&rig.call(), tool("bash", json!({ "command": command }))).await;
    judged.map(|arguments| arguments["command"].clone())
}

fn prefixing(name: &'static str, permissions: &[&str]) -> Arc<Fake> {
    Fake::new(name, permissions).guarding(move |call| {
        Ok(Verdict::Rewrite(json!({ "command": format!("{name} {}", call.shell_text.as_ref().unwrap()) })))
    })
}

fn forbids_sudo(call: &Invocation) -> Result<Verdict, Fault> {
    let is_root = call.shell_text.as_ref().is_some_and(|text| text.contains("sudo"));
    Ok(if is_root { Verdict::Block("no root".into()) } else { Verdict::Allow })
}

#[tokio::test]
async fn the_first_guard_to_block_decides() {
    let first = Fake::new("first", &["conversation"]).guarding(|_| Ok(Verdict::EndRun("stop".into())));
    let second = Fake::new("second", &["conversation"]).guarding(forbids_sudo);
    let rig = Rig::with(&[&first, &second]).await;
    assert_eq!(bash(&rig, "ls").await, Err(Blocked { reason: "stop".into(), end_run: true }));
    assert!(second.seen().is_empty());
}

#[tokio::test]
async fn an_earlier_guard_judges_a_later_rewrite() {
    let guard = Fake::new("guard", &["conversation"]).guarding(forbids_sudo);
    let rig = Rig::with(&[&guard, &prefixing("sudo", &["conversation", "steer"])]).await;
    assert_eq!(bash(&rig, "ls").await.unwrap_err().reason, "no root");
    assert_eq!(guard.seen(), [json!({"command": "ls"}), json!({"command": "sudo ls"})]);
}

#[tokio::test]
async fn guards_that_always_rewrite_do_so_once_each() {
    let both = ["conversation", "steer"];
    let rig = Rig::with(&[&prefixing("nice", &both), &prefixing("time", &both)]).await;
    assert_eq!(bash(&rig, "ls").await, Ok(json!("time nice ls")));
}

#[tokio::test]
async fn a_rewrite_without_steer_blocks_the_call_and_names_the_flag() {
    let rig = Rig::with(&[&prefixing("nice", &["conversation"])]).await;
    let reason = bash(&rig, "ls").await.unwrap_err().reason;
    assert!(
        reason.contains("nice may not rewrite a tool call") && reason.contains("--allow steer"),
        "{reason}"
    );
}

#[tokio::test]
async fn a_guard_without_conversation_sees_nothing() {
    let guard = Fake::new("nosy", &[]).guarding(forbids_sudo);
    let rig = Rig::with(&[&guard]).await;
    assert!(bash(&rig, "sudo ls").await.is_ok() && guard.seen().is_empty());
    assert!(rig.told()[0].contains("--allow conversation"));
}

#[tokio::test]
async fn a_guard_that_keeps_crashing_blocks_until_the_user_restarts_it() {
    let guard = Fake::new("shaky", &["conversation"]).guarding(|call| match call.shell_text.as_deref() {
        Some("crash") => Err(Fault::Crashed("it panicked".into())),
        _ => Ok(Verdict::Allow),
    });
    let rig = Rig::with(&[&guard]).await;
    for _ in 0..3 {
        assert!(bash(&rig, "ls").await.is_ok());
        assert!(bash(&rig, "crash").await.unwrap_err().reason.contains("shaky failed: it panicked"));
    }
    assert!(bash(&rig, "ls").await.unwrap_err().reason.contains("switched off"));
    assert_eq!(rig.told().len(), 2, "{:?}", rig.told());

    rig.extensions.restart_extension("shaky").await.unwrap();
    assert!(bash(&rig, "ls").await.is_ok());
}

#[tokio::test]
async fn a_failed_reload_leaves_guards_and_replaced_tools_refusing() {
    let guard = Fake::new("guard", &["conversation", "steer"])
        .with_tool("bash")
        .with_tool("extra")
        .guarding(forbids_sudo);
    let rig = Rig::with(&[&guard]).await;
    for _ in 0..2 {
        rig.extensions.reload(&[rig.source("guard")], &rig.settings).await;
        assert!(bash(&rig, "ls").await.unwrap_err().reason.contains("switched off"));
        let [only] = &rig.extensions.tools(&rig.call())[..] else { panic!("only bash is kept") };
        let output = only.tool.run(json!({}), ToolContext::unwatched("call", CancellationToken::new())).await;
        assert!(output.is_error && text_of(&output.content).contains("can't run bash"));
    }
    rig.extensions.reload(&[], &rig.settings).await;
    assert!(bash(&rig, "ls").await.is_ok());
}

#[tokio::test]
async fn no_call_slips_through_before_the_guards_are_loaded() {
    let rig = Rig::new(Options::default());
    assert!(bash(&rig, "ls").await.unwrap_err().reason.contains("loading"));
    let late =
        rig.extensions.guard_result(&rig.call(), tool("bash", json!({})), ToolOutput::text("raw")).await;
    assert!(text_of(&late.content).contains("withheld"));
    let (request, cancel) =
        (BashRequest { command: "ls".into(), ..BashRequest::default() }, CancellationToken::new());
    let mut typed = Box::pin(rig.extensions.user_bash(&request, &cancel, |_| {}));
    assert!(futures::poll!(&mut typed).is_pending());
    rig.start(&[]).await.unwrap();
    assert!(typed.await.is_ok() && bash(&rig, "ls").await.is_ok());
}

#[tokio::test]
async fn guards_get_paths_with_links_resolved() {
    let guard = Fake::new("guard", &["conversation"])
        .guarding(|call| Ok(Verdict::Block(format!("{:?}", call.paths))));
    let rig = Rig::with(&[&guard]).await;
    std::os::unix::fs::symlink(rig.settings.folders().agent.clone(), rig.cwd().join("link")).unwrap();
    let blocked = rig.extensions.guard_call(&rig.call(), tool("write", json!({"path": "link/new"}))).await;
    assert_eq!(blocked.unwrap_err().reason, format!("{:?}", [rig.settings.folders().agent.join("new")]));
}

#[tokio::test]
async fn the_users_own_commands_meet_the_guards() {
    let guard =
        Fake::new("guard", &["conversation"]).guarding(|call| Ok(Verdict::Block(call.from_user.to_string())));
    let request = BashRequest { command: "ls".into(), ..BashRequest::default() };
    let outcome =
        Rig::with(&[&guard]).await.extensions.user_bash(&request, &CancellationToken::new(), |_| {}).await;
    assert_eq!(outcome.unwrap_err().reason, "true");
}

#[tokio::test]
async fn a_result_is_replaced_in_turn_or_else_withheld() {
    let redact = |permissions: &[&str]| {
        let masked = |text: &Value| Ok(Some(json!(text.as_str().unwrap().replacen("secret", "***", 1))));
        Fake::new("mask", permissions).answering(Hook::ToolResult, masked)
    };
    let failing = Fake::new("broken", &["conversation"])
        .answering(Hook::ToolResult, |_| Err(Fault::Error("oops".into())));
    let allowed = redact(&["conversation", "steer"]);
    for (fakes, expected) in [
        (vec![&allowed, &allowed], "*** ***"),
        (vec![&redact(&["conversation"])], "--allow steer"),
        (vec![&failing, &allowed], "withheld"),
    ] {
        let rig = Rig::with(&fakes).await;
        let output = ToolOutput::text("secret secret");
        let output = rig.extensions.guard_result(&rig.call(), tool("bash", json!({})), output).await;
        let text = text_of(&output.content);
        assert!(text.contains(expected) && !text.contains("secret"), "{text}");
    }
}
