//! `pi ext call`.

use std::{
    io::{Write, stdin, stdout},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, bail};
use pi_harness::{Conversation, Options, PermissionOptions, SessionChoice, extensions::Core, prelude::*};
use pi_protocol::{
    Block, CancellationToken, Diagnostic, ToolContext,
    extension::Call,
    json, text,
    ui::{Ui, UiUpdate},
};
use serde_json::{Value, json};

use crate::{
    Environment,
    commands::permissions::{self, GrantFlags},
    environment,
};

#[derive(clap::Args)]
pub struct Args {
    /// Anything that -e takes
    source: String,
    /// The tool's name
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(default_value = "{}")]
    arguments: String,
    /// Print the whole result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    permissions: GrantFlags,
}

/// Shows notices on stderr, and cancels dialogs.
struct Notices;

impl Ui for Notices {
    fn update(&self, extension: &str, update: UiUpdate) {
        if let UiUpdate::Notify { message, severity } = update {
            environment::report(&Diagnostic { severity, message: format!("{extension}: {message}") });
        }
    }
}

pub async fn run(args: Args, env: &Environment) -> anyhow::Result<ExitCode> {
    let typed =
        if args.arguments == "-" { std::io::read_to_string(stdin())? } else { args.arguments.clone() };
    let arguments: Value = json::from_slice(typed.as_bytes()).context("The arguments are not JSON")?;
    let GrantFlags { grant, allow } = &args.permissions;
    let mut options = Options {
        bundle: &pi_bundle::BUNDLE,
        offline: env.offline,
        resources: permissions::only(&args.source),
        permissions: PermissionOptions {
            grant: *grant,
            allow: allow.iter().map(ToString::to_string).collect(),
        },
        ..Options::new(env.folders.clone())
    };
    options.session.choice = SessionChoice::InMemory;
    let conversation = Conversation::open(options).await?;
    conversation.subscribe(Arc::new(|event| match event {
        Event::Notice(notice) => environment::report(notice),
        Event::ExtensionError { event, error, .. } => {
            environment::report(&Diagnostic::error(format!("{event}: {error}")))
        }
        _ => {}
    }));
    let outcome = tokio::select! {
        outcome = call(&conversation, &args, arguments) => outcome,
        _ = tokio::signal::ctrl_c() => Ok(ToolOutput::error("The call was cancelled.")),
    };
    conversation.shutdown().await;
    let output = outcome?;
    print(&output, args.json)?;
    Ok(if output.is_error { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn call(conversation: &Conversation, args: &Args, arguments: Value) -> anyhow::Result<ToolOutput> {
    conversation.start(Arc::new(Notices)).await?;
    let offered = conversation.extension_host().tools(&Call::new(conversation.cwd()));
    let names: Vec<_> = offered.iter().map(|offered| offered.tool.definition().spec.name.clone()).collect();
    if !names.contains(&args.tool) {
        let known = if names.is_empty() { "none".into() } else { names.join(", ") };
        bail!("{} has no tool named {}. Its tools: {known}.", args.source, args.tool);
    }
    conversation.set_active_tools(&names);
    let context = ToolContext::unwatched("call", CancellationToken::new());
    Ok(conversation.call_tool(&args.tool, arguments, None, context).await)
}

fn print(output: &ToolOutput, as_json: bool) -> std::io::Result<()> {
    if as_json {
        let mut whole = json!(output);
        whole["isError"] = output.is_error.into();
        return writeln!(stdout(), "{}", json::to_string(&whole));
    }
    output.content.iter().try_for_each(|block| match block {
        Block::Image(image) => writeln!(stdout(), "[{} image]", text::plain(&image.mime_type)),
        other => writeln!(stdout(), "{}", text::plain(other.as_text().unwrap_or_default())),
    })
}
