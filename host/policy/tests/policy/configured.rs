use pi_policy::{Action, Permission};
use serde_json::{Value, json};

use crate::{permission, policy};

fn resolve(text: &str, document: &Value) -> Vec<String> {
    let Permission::Configured(configured) = permission(text) else { panic!("{text} follows nothing") };
    let variables = |name: &str| (name == "HOST").then(|| "mcp.example.com".to_owned());
    configured.resolve(document, &variables).iter().map(ToString::to_string).collect()
}

#[test]
fn urls_come_from_strings_and_entries_and_never_give_a_program() {
    let settings = json!({"url": "http://a:1/v1; http://b:2", "llama": {"servers": [
        {"url": "http://c:3", "command": "sh"}, {"url": "not a URL"}, 7]}});
    assert_eq!(resolve("urls:settings#url", &settings), ["net:http://a:1", "net:http://b:2"]);
    assert_eq!(resolve("urls:settings#llama.servers", &settings), ["net:http://c:3"]);
    assert!(resolve("urls:settings#absent.key", &settings).is_empty());
}

#[test]
fn servers_give_their_origins_commands_and_variables() {
    let file = json!({"mcpServers": {
        "web": {"url": "https://${HOST}/mcp", "bearerTokenEnv": "TOKEN"},
        "files": {"command": "serve", "args": ["$env:ROOT/a"], "env": {"MODE": "ro"}}}});
    assert_eq!(
        resolve("servers:.mcp.json#mcpServers", &file),
        [
            "net:https://mcp.example.com",
            "env:HOST",
            "env:TOKEN",
            "run:'MODE=ro' serve '$env:ROOT/a'",
            "env:ROOT"
        ]
    );
}

#[test]
fn a_configured_command_runs_only_as_written() {
    let policy = policy(&["run:MODE=ro serve '--root=${ROOT}/a' ~/b"]);
    for (args, allowed) in [
        (&["--root=/x/a", "/home/ada/b"][..], true),
        (&["--eval=/x/a", "/home/ada/b"], false),
        (&["--root=/x/a"], false),
        (&["--root=/x/a", "/home/ada/b", "more"], false),
    ] {
        let args: Vec<_> = args.iter().map(ToString::to_string).collect();
        assert_eq!(policy.allows(&Action::Exec("serve", &args)), allowed, "{args:?}");
        assert_eq!(policy.runs_unconfined("serve", &args), allowed);
    }
}
