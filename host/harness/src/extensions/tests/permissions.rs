use std::sync::Arc;

use pi_policy::{Action, Decision, Permission};
use pi_protocol::{
    client::Extensions,
    extension::{ExtensionHost, Offer, SettingScope, Verdict},
};
use pi_sandbox::Gate;
use serde_json::json;

use super::{Fake, Options, Rig};
use crate::extensions::{clearance::Clearance, host::Host};

fn permission(text: &str) -> Permission {
    text.parse().unwrap()
}

fn clearance(rig: &Rig) -> Arc<Clearance> {
    rig.extensions.members()[0].clearance.clone()
}

#[tokio::test]
async fn a_missing_required_permission_stops_a_run_that_cannot_ask() {
    let fake = Arc::new(Fake::new("kit", &["shell", "ui", "steer?"]).with_tool("t"));
    let rig = Rig::new(Options { allow: vec![permission("ui")], ..Options::default() });
    let message = rig.start(&[&fake]).await.unwrap_err().0;
    assert!(message.contains("kit") && message.contains("add --allow shell, or --grant"), "{message}");
    assert!(rig.extensions.tools(&rig.call()).is_empty());
}

#[tokio::test]
async fn a_script_requires_what_its_hooks_need() {
    let guard = Fake::new("gate", &["conversation?"]).script().guarding(|_| Ok(Verdict::Allow));
    let message = Rig::new(Options::default()).start(&[&guard]).await.unwrap_err().0;
    assert!(message.contains("--allow conversation") && message.contains("tool_call"), "{message}");
    assert!(clearance(&Rig::with(&[&guard]).await).holds(&Permission::Conversation));
}

#[tokio::test]
async fn the_terminal_asks_for_required_permissions_and_saves_only_always() {
    for (answer, runs, saved) in [
        ("Allow for this run", true, false),
        ("Always allow", true, true),
        ("Continue without it", false, false),
    ] {
        let rig = Rig::terminal(&[answer]);
        rig.start(&[&Arc::new(Fake::new("kit", &["shell"]).with_tool("t"))]).await.unwrap();
        assert!(rig.user.asked.lock()[0].contains("Full access"));
        assert_eq!(rig.extensions.tools(&rig.call()).len(), usize::from(runs), "{answer}");
        assert_eq!(rig.store().read().unwrap().of("kit").holds(&Permission::Shell), saved, "{answer}");
    }
}

#[tokio::test]
async fn a_grant_for_this_run_outlasts_a_reload_until_it_is_revoked() {
    let (rig, fake) = (Rig::terminal(&["Allow for this run"]), Arc::new(Fake::new("kit", &["shell"])));
    rig.start(&[&fake]).await.unwrap();
    assert!(rig.member(&fake).clearance.holds(&Permission::Shell));
    rig.extensions.revoke("kit", "shell").await.unwrap();
    assert!(!rig.member(&fake).clearance.holds(&Permission::Shell));
}

#[tokio::test]
async fn an_optional_permission_is_asked_for_at_first_use() {
    for (answers, allowed, questions, remembered) in [
        (&["Allow once", "Allow once"][..], true, 2, false),
        (&["Always allow"], true, 1, true),
        (&["Never allow"], false, 1, true),
        (&[], false, 1, false),
    ] {
        let rig = Rig::terminal(answers);
        rig.start(&[&Arc::new(Fake::new("kit", &["env:TOKEN?"]))]).await.unwrap();
        let clearance = clearance(&rig);
        let (first, second) =
            tokio::join!(clearance.may(Action::Env("TOKEN")), clearance.may(Action::Env("TOKEN")));
        assert_eq!((first.is_ok(), second.is_ok()), (allowed, allowed), "{answers:?}");
        assert!(clearance.may(Action::Env("OTHER")).await.is_err());
        assert_eq!(rig.user.asked.lock().len(), questions, "{answers:?}");
        assert_eq!(!rig.store().read().unwrap().of("kit").is_empty(), remembered, "{answers:?}");
    }
}

#[tokio::test]
async fn revoking_a_required_permission_switches_the_extension_off() {
    let rig = Rig::terminal(&["Always allow"]);
    rig.start(&[&Arc::new(Fake::new("kit", &["shell"]).with_tool("t"))]).await.unwrap();
    rig.extensions.revoke("kit", "shell").await.unwrap();
    assert!(rig.extensions.tools(&rig.call()).is_empty() && rig.store().read().unwrap().sources.is_empty());
    assert_eq!(rig.extensions.extensions()[0].state, "off: not permitted");
}

#[tokio::test]
async fn the_users_servers_follow_the_file_and_a_projects_need_consent() {
    let fake = Arc::new(Fake::new("mcp", &["servers:$AGENT/mcp.json#servers", "servers:.mcp.json#servers"]));
    let rig = Rig::terminal(&["Always allow"]);
    let list = |path, command: &str| {
        std::fs::write(path, json!({"servers": {"a": {"command": command}}}).to_string())
    };
    rig.start(&[&fake]).await.unwrap();
    let decide = |program| clearance(&rig).policy().decide(&Action::Exec(program, &[]));
    assert!(matches!(decide("mine"), Decision::Deny(_)));

    list(rig.settings.folders().agent.join("mcp.json"), "mine").unwrap();
    list(rig.cwd().join(".mcp.json"), "theirs").unwrap();
    assert_eq!(decide("mine"), Decision::Allow);
    let Decision::Ask(refusal) = decide("theirs") else { panic!("a project's server is asked for") };
    assert_eq!(refusal.permission.as_deref(), Some(&permission("run:theirs")));
}

#[tokio::test]
async fn a_setting_of_pi_or_of_an_earlier_extension_cannot_be_saved_even_while_starting() {
    let offering = |name, key: &str| Arc::new(Fake::new(name, &[]).offering(Offer::Setting(key.into())));
    let rig = Rig::with(&[&offering("first", "shared")]).await;
    for (key, expected) in [("shellCommandPrefix", "pi's own"), ("shared", "The first keeps it")] {
        let starting = Host::new(rig.extensions.clone(), rig.member(&offering("second", key)));
        let message = starting.set_setting(SettingScope::User, key, json!("x")).unwrap_err().0;
        assert!(message.contains(expected), "{message}");
    }
}

#[tokio::test]
async fn a_tool_whose_name_an_extension_did_not_get_is_not_its_own() {
    let first = Arc::new(Fake::new("first", &[]).with_tool("search"));
    let second = Arc::new(Fake::new("second", &[]).with_tool("bash").with_tool("search").with_tool("mine"));
    let rig = Rig::with(&[&first, &second]).await;
    let offers = Host::new(rig.extensions.clone(), rig.extensions.members()[1].clone()).offers();
    assert_eq!(Vec::from_iter(offers.iter().map(|offer| offer.key().1)), ["mine"]);
}

#[tokio::test]
async fn a_broken_grants_file_is_named_and_left_alone() {
    let rig = Rig::new(Options::default());
    let file = rig.settings.folders().agent.join(pi_policy::GRANTS_FILE);
    std::fs::write(&file, r#"{"version": 9}"#).unwrap();
    let message = rig.extensions.load(&[rig.source("kit")], &rig.settings).await.unwrap_err().0;
    assert!(message.contains("permissions.json") && message.contains("update pi"), "{message}");
    assert!(rig.store().change("kit", |grants| grants.add(Permission::Ui)).is_err());
    assert_eq!(std::fs::read_to_string(file).unwrap(), r#"{"version": 9}"#);
}

#[tokio::test]
async fn a_flag_that_no_extension_offers_is_an_error() {
    let rig = Rig::new(Options { flags: [("plan".to_owned(), None)].into(), ..Options::default() });
    assert!(rig.start(&[]).await.unwrap_err().0.contains("--plan"));
}
