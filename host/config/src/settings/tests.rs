use std::fs;

use pi_protocol::{QueueMode, Severity};
use serde_json::json;
use tempfile::TempDir;

use super::*;

fn load(user: Value, project: Value, approve: Option<bool>) -> (Settings, Vec<Diagnostic>, TempDir) {
    let root = tempfile::tempdir().unwrap();
    let folders = Folders::under(root.path());
    fs::write(folders.settings_file(Level::User), user.to_string()).unwrap();
    fs::write(folders.settings_file(Level::Project), project.to_string()).unwrap();
    let mut diagnostics = Vec::new();
    (Settings::load(&folders, approve, &mut diagnostics), diagnostics, root)
}

#[test]
fn a_trusted_project_merges_over_the_user() {
    let user = json!({"retry": {"maxRetries": 9, "enabled": false}, "defaultTools": ["read"], "mine": 1});
    let project =
        json!({"retry": {"maxRetries": 1}, "defaultTools": ["+grep"], "httpProxy": "http://proxy.invalid"});
    let (settings, diagnostics, _root) = load(user, project, Some(true));
    assert_eq!((settings.retry.max_retries, settings.retry.enabled), (1, false));
    assert_eq!(settings.tools(), ["read", "grep"]);
    assert_eq!((&settings.http_proxy, &settings.json()["mine"]), (&None, &json!(1)));
    assert!(matches!(&diagnostics[..], [only] if only.message.contains("httpProxy")));
}

#[test]
fn saving_a_changed_object_for_the_user_leaves_the_projects_part_behind() {
    let user = json!({"kit": {"order": "name", "waits": {"short": 1}}});
    let project = json!({"kit": {"order": "age", "servers": ["theirs"], "waits": {"long": 9}}});
    let (mut settings, _, _root) = load(user, project, Some(true));
    let mut changed = settings.json()["kit"].clone();
    changed["quiet"] = json!(true);
    settings.set(Level::User, &["kit"], changed).unwrap();
    assert_eq!(settings.user.json["kit"], json!({"order": "name", "waits": {"short": 1}, "quiet": true}));
}

#[test]
fn an_undecided_project_is_neither_read_nor_written() {
    let (mut settings, _, _root) = load(json!({}), json!({"sessionDir": "here"}), None);
    assert_eq!(settings.session_dir, None);
    assert!(settings.trust().needs_asking());
    assert!(matches!(settings.set(Level::Project, &["theme"], json!("dark")), Err(Error::Untrusted(_))));
}

#[test]
fn trusting_the_parent_replaces_a_refusal_of_the_folder() {
    let (settings, _, _root) = load(json!({}), json!({}), None);
    let is_trusted = || Settings::load(settings.folders(), None, &mut Vec::new()).trust().decision;
    crate::trust::save(settings.folders(), false).unwrap();
    assert_eq!(is_trusted(), Some(false));
    crate::trust::choices(settings.folders())[1].save(settings.folders()).unwrap();
    assert_eq!(is_trusted(), Some(true));
}

#[test]
fn a_project_can_only_lower_the_spending_limit() {
    let user = json!({"spendingLimit": {"perRun": 2, "perDay": 10}});
    for (project, expected) in [
        (json!({"perRun": 50, "perDay": 4}), (2.0, 4.0)),
        (json!({"perRun": null}), (2.0, 10.0)),
        (json!(null), (2.0, 10.0)),
    ] {
        let (settings, _, _root) = load(user.clone(), json!({"spendingLimit": project}), Some(true));
        assert_eq!(
            settings.spending_limit,
            SpendingLimit { per_run: Some(expected.0), per_day: Some(expected.1) }
        );
    }
}

#[test]
fn older_spellings_apply() {
    let user = json!({
        "queueMode": "all", "websockets": false, "retry": {"maxDelayMs": 5},
        "skills": {"enableSkillCommands": false, "customDirectories": ["~/s"]},
    });
    let (settings, diagnostics, _root) = load(user, json!({}), None);
    assert_eq!((settings.steering_mode, &settings.json()["transport"]), (QueueMode::All, &json!("sse")));
    assert_eq!((settings.retry.provider.max_retry_delay_ms, settings.skill_commands_enabled()), (5, false));
    assert_eq!(settings.resources(Level::User).entries(ResourceKind::Skills), ["~/s"]);
    assert_eq!(diagnostics, []);
}

#[test]
fn a_wrong_value_costs_only_itself() {
    let user = json!({
        "retry": {"maxRetries": "lots", "baseDelayMs": 7}, "compaction": null,
        "httpIdleTimeoutMs": "disabled", "shellPath": -1, "spendingLimit": {"perrun": 1},
    });
    let (settings, diagnostics, _root) = load(user, json!({}), None);
    assert_eq!((settings.retry.max_retries, settings.retry.base_delay_ms), (3, 7));
    assert_eq!((settings.http_idle_timeout(), settings.shell_path.is_none()), (None, true));
    let severities: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.severity).collect();
    assert_eq!(severities, [Severity::Warning, Severity::Warning, Severity::Error]);
    assert!(diagnostics[0].message.contains("retry.maxRetries"));
}

#[test]
fn a_change_is_checked_saved_and_applied() {
    let (mut settings, _, _root) = load(json!({"mine": 1}), json!({}), None);
    assert!(settings.set(Level::User, &["compaction", "enabled"], json!("maybe")).is_err());
    settings.set(Level::User, &["compaction", "enabled"], json!(false)).unwrap();
    assert!(!settings.compaction.enabled);
    assert_eq!(**settings.json(), json!({"mine": 1, "compaction": {"enabled": false}}));
}

#[test]
fn no_spelling_of_a_setting_is_left_for_an_extension_to_save() {
    for key in [
        "httpProxy",
        "http_proxy",
        "HTTP-PROXY",
        "defaultTool",
        "spendingLimit.perDay",
        "images.block_images",
    ] {
        assert!(super::is_own_key(key), "{key}");
    }
    assert!(!super::is_own_key("kit.proxy"));
}
