//! The `bash` tool.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pi_protocol::{ToolContext, ToolOutput};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{
    Options, Result,
    builtin::{Builtin, Description},
    error::refuse,
    files,
    shell::{Capture, Ending, Running},
    truncate::{Truncation, format_size},
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub struct Bash;

#[derive(Deserialize)]
pub struct Arguments {
    command: String,
    timeout: Option<f64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Details<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    truncation: Option<&'a Truncation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_output_error: Option<String>,
}

#[derive(Serialize)]
struct Structured<'a> {
    output: &'a str,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    full_output_error: Option<String>,
    exit_code: i32,
    wall_time_seconds: f64,
}

impl Builtin for Bash {
    type Arguments = Arguments;

    fn describe() -> Description {
        Description {
            name: "bash",
            summary: "Run a shell command",
            text: "Run a bash command in the working folder, with no input and no terminal. Returns stdout and \
                   stderr together. Of long output it returns the last 2000 lines or 50KB, and the path of a file \
                   that has it all.",
            guidelines: &["Commands can read this session's id, file and model from the PI_* variables."],
            required: &["command"],
            properties: json!({
                "command": {"type": "string", "description": "What to run"},
                "timeout": {"type": "number", "description": "Seconds after which it is killed; no limit if left out"},
            }),
        }
    }

    async fn call(
        &self,
        arguments: Arguments,
        options: &Options,
        context: ToolContext,
    ) -> Result<ToolOutput> {
        let timeout = match arguments.timeout {
            Some(..=0.0) => refuse!("The timeout must be more than 0 seconds. Leave it out for no limit."),
            seconds => seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        // A reply often writes a file and runs it in one go.
        drop(files::TURNS.read().await);
        let started = Instant::now();
        let running = Running::start(options, &arguments.command, (options.variables)())?;
        (context.progress)(ToolOutput::default());
        let (capture, changed) = (Mutex::new(Capture::default()), Notify::new());
        let take_output = |bytes: &[u8]| {
            capture.lock().push(bytes);
            changed.notify_one();
        };
        let ending = tokio::select! {
            biased;
            never = report_progress(&capture, &changed, &context) => match never {},
            ending = running.wait(timeout, &context.cancel, take_output) => ending?,
        };
        let mut capture = capture.into_inner();
        capture.finish();
        Ok(result(&capture, ending, arguments.timeout.unwrap_or_default(), started.elapsed()))
    }
}

async fn report_progress(capture: &Mutex<Capture>, changed: &Notify, context: &ToolContext) -> Infallible {
    loop {
        changed.notified().await;
        (context.progress)(progress(&capture.lock()));
        tokio::time::sleep(PROGRESS_INTERVAL).await;
    }
}

fn progress(capture: &Capture) -> ToolOutput {
    let tail = capture.tail();
    ToolOutput { details: Some(details(capture, &tail)), ..ToolOutput::text(tail.content) }
}

fn details(capture: &Capture, tail: &Truncation) -> Value {
    json!(Details {
        truncation: tail.truncated.then_some(tail),
        full_output_path: capture.full_output_path(),
        full_output_error: capture.full_output_error(),
    })
}

fn result(capture: &Capture, ending: Ending, timeout: f64, took: Duration) -> ToolOutput {
    let tail = capture.tail();
    let output = match (tail.content.as_str(), ending) {
        ("", Ending::Exited(_)) => Some("(no output)".into()),
        ("", _) => None,
        (output, _) => Some(output.into()),
    };
    let failure = match ending {
        Ending::Exited(0) => None,
        Ending::Exited(code) => Some(format!("It exited with code {code}.")),
        Ending::TimedOut => Some(format!("It timed out after {timeout} s and was killed.")),
        Ending::Aborted => Some("It was aborted.".into()),
    };
    let is_error = failure.is_some();
    let paragraphs = [output, tail.truncated.then(|| truncation_note(capture, &tail)), failure];
    let text = paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    let details = tail.truncated.then(|| details(capture, &tail));
    let Ending::Exited(exit_code) = ending else {
        let stopped = ToolOutput::error(text);
        return ToolOutput { details: details.or(stopped.details), ..stopped };
    };
    let (output, truncated) = capture.held();
    let structured = Structured {
        output,
        truncated,
        full_output_path: capture.full_output_path().filter(|_| truncated),
        full_output_error: capture.full_output_error().filter(|_| truncated),
        exit_code,
        wall_time_seconds: (took.as_secs_f64() * 10.0).round() / 10.0,
    };
    ToolOutput { details, structured_content: Some(json!(structured)), is_error, ..ToolOutput::text(text) }
}

fn truncation_note(capture: &Capture, tail: &Truncation) -> String {
    let shown = if tail.last_line_partial {
        format!(
            "The last {} of {}",
            format_size(tail.output_bytes as u64),
            format_size(tail.total_bytes as u64)
        )
    } else {
        format!("The last {} of {} lines", tail.output_lines, tail.total_lines)
    };
    match capture.full_output_path() {
        Some(path) => format!("[{shown}. Full output: {path}]"),
        None => format!(
            "[{shown}. The rest could not be saved: {}]",
            capture.full_output_error().unwrap_or_default()
        ),
    }
}
