//! The `bash` tool, and the user's own commands.

use std::{fs, os::unix::fs::PermissionsExt, process::Command, sync::Arc};

use pi_protocol::{BashResult, CancellationToken, ToolContext};
use pi_tools::Options;
use serde_json::{Value, json};

use crate::kit::*;

fn command(text: &str) -> Value {
    json!({"command": text})
}

/// A process that has ended but that nobody has waited for counts as gone.
fn is_gone(id: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
    matches!(state.trim_ascii().first(), None | Some(b'Z'))
}

#[tokio::test]
async fn stdout_and_stderr_keep_their_order() {
    assert_eq!(
        Project::new().ok("bash", command("echo a; echo b >&2; echo c; echo d >&2")).await,
        "a\nb\nc\nd\n"
    );
}

#[tokio::test]
async fn a_failure_gives_the_output_and_the_status() {
    let project = Project::new();
    let output = project.run("bash", command("printf no; exit 3")).await;
    assert_eq!((text(&output).as_str(), output.is_error), ("no\n\nIt exited with code 3.", true));
    assert_eq!(output.structured_content.unwrap()["exit_code"], 3);
    project.refuses("bash", command("kill -9 $$"), "code 137").await;
    assert_eq!(project.ok("bash", command("yes | head -1; echo ${PIPESTATUS[0]}")).await, "y\n141\n");
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let project = Project::with(|options| Options { shell_path: Some("/no/such/shell".into()), ..options });
    project.refuses("bash", command("true"), "/no/such/shell").await;
    project.refuses("bash", json!({"command": "true", "timeout": 0}), "more than 0").await;
    project.refuses("bash", command(&"x".repeat((16 << 20) + 1)), "16 MiB").await;
    fs::remove_dir(&project.folder).unwrap();
    project.refuses("bash", command("true"), project.folder.path().to_str().unwrap()).await;
}

#[tokio::test]
async fn the_prefix_path_and_session_variables_apply() {
    let project = Project::with(|options| Options {
        shell_prefix: Some("greeting=hi # comment".into()),
        bin_dir: Some("/first".into()),
        variables: Arc::new(|| vec![("PI_MODEL".into(), "m".into())]),
        ..options
    });
    assert_eq!(project.ok("bash", command("echo $greeting $PI_MODEL ${PATH%%:*}")).await, "hi m /first\n");
}

#[tokio::test]
async fn a_very_long_command_runs_and_input_is_empty() {
    let script = format!("cat; wc -c <<'END'\n{}\nEND", "x".repeat(199_999));
    assert_eq!(Project::new().ok("bash", command(&script)).await.trim(), "200000");
}

#[tokio::test]
async fn a_background_child_does_not_hold_up_the_call_and_can_go_on_writing() {
    for meanwhile in [":", "echo tick"] {
        let project = Project::new();
        let child = format!(
            "until [ -e go ] || [ ! -d $PWD ]; do {meanwhile}; sleep 0.04; done; head -c 1000000 /dev/zero && touch done"
        );
        assert!(project.ok("bash", command(&format!("({child}) & echo ok"))).await.contains("ok"));
        project.write("go", "");
        eventually("the child has written", || project.path("done").exists()).await;
    }
}

#[tokio::test]
async fn a_timeout_gives_the_output_so_far() {
    let project = Project::new();
    // On a busy machine the shell may need longer than the first timeout just to start.
    for timeout in [0.5, 5.0, 60.0] {
        let output = project
            .run("bash", json!({"command": "trap '' TERM; sleep 600 & echo $!; wait", "timeout": timeout}))
            .await;
        assert!(output.is_error && text(&output).contains("timed out"));
        if let Some((child, _)) = text(&output).split_once('\n') {
            return eventually("the child is gone", || is_gone(child)).await;
        }
    }
    panic!("no output came back");
}

#[tokio::test]
async fn an_abort_kills_everything_the_command_started() {
    let project = Project::new();
    // With job control on, a child has a process group of its own. Only Linux can list those.
    let job_control = if cfg!(target_os = "linux") { "set -m" } else { ":" };
    let script =
        format!("trap '' TERM; sleep 600 & first=$!; {job_control}; sleep 600 & echo $first $!; wait");
    let cancel = CancellationToken::new();
    let mut context = ToolContext::unwatched("call", cancel.clone());
    context.progress = Arc::new(move |so_far| {
        if text(&so_far).ends_with('\n') {
            cancel.cancel();
        }
    });
    let output = text(&project.run_in(context, "bash", command(&script)).await);
    let (children, reason) = output.split_once('\n').unwrap();
    assert_eq!(reason.trim(), "It was aborted.");
    eventually("the children are gone", || children.split(' ').all(is_gone)).await;
    assert_eq!(project.ok("bash", command("true")).await, "(no output)");
}

#[tokio::test]
async fn long_output_gives_its_end_and_a_private_file_with_all_of_it() {
    let output = Project::new().run("bash", command("seq 500000")).await;
    let details = output.details.as_ref().unwrap();
    let path = details["fullOutputPath"].as_str().unwrap();
    assert!(text(&output).starts_with("498001\n"));
    assert!(
        text(&output).ends_with(&format!("500000\n\n[The last 2000 of 500000 lines. Full output: {path}]"))
    );
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(fs::read_to_string(path).unwrap().lines().eq((1..=500_000).map(|n| n.to_string())));
    fs::remove_file(path).unwrap();
}

#[tokio::test]
async fn odd_bytes_become_valid_text_and_a_split_character_stays_whole() {
    let script = r"printf '\x00\xff\xe6\x97'; sleep 0.2; printf '\xa5\xe6'";
    assert_eq!(Project::new().ok("bash", command(script)).await, "\u{fffd}\u{fffd}日\u{fffd}");
}

#[tokio::test]
async fn a_users_command_streams_plain_text_and_can_be_cancelled() {
    let project = Project::new();
    let cancel = CancellationToken::new();
    let mut streamed = String::new();
    let on_chunk = |chunk: &str| {
        streamed += chunk;
        if streamed.ends_with('\n') {
            cancel.cancel();
        }
    };
    let script =
        r"printf 'a\e[3'; sleep 0.2; printf '1m\xe6\x97'; sleep 0.2; printf '\xa5\e[0m\r\n'; sleep 600";
    let result = project.toolbox.run_command(script, &cancel, on_chunk).await.unwrap();
    assert_eq!(result, BashResult { output: "a日\n".into(), cancelled: true, ..BashResult::default() });
    assert_eq!(streamed, result.output);

    let failed = project.toolbox.run_command("exit 2", &CancellationToken::new(), |_| ()).await.unwrap();
    assert_eq!(failed, BashResult { exit_code: Some(2), ..BashResult::default() });
}
