//! From flags to a conversation, and from there to a front end.

use std::{
    io::{Write, stdout},
    path::Path,
    process::ExitCode,
    sync::Arc,
};

use anyhow::ensure;
use clap::{Arg, ArgAction, CommandFactory};
use pi_harness::{
    Conversation, ModelOptions, Options, PermissionOptions, PromptOptions, ResourceFlags, SessionChoice,
    SessionOptions, SpendingLimit, ToolOptions, prelude::*,
};
use pi_protocol::{Diagnostic, VERSION, extension::FlagKind, ui::Mode};
use pi_session::{Session, export};

use crate::{
    Environment,
    args::Args,
    argv::ExtensionFlag,
    environment::{check, report},
    inputs::Inputs,
    modes,
};

/// `opened` sees the conversation before the front end does.
pub async fn run(
    args: Args,
    flags: Vec<ExtensionFlag>,
    environment: &Environment,
    opened: impl FnOnce(&Arc<Conversation>),
) -> anyhow::Result<ExitCode> {
    if args.version {
        writeln!(stdout(), "{VERSION}")?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(session) = &args.export {
        return export_session(session, args.messages.first(), environment);
    }
    let mode = args.mode();
    let mut options = options(&args, &flags, environment);
    if args.help {
        return help(options).await;
    }
    if args.session.resume {
        let Some(session) = modes::terminal::pick_session(&options, environment).await? else {
            return Ok(ExitCode::SUCCESS);
        };
        options.session.choice = SessionChoice::Open(session);
    }
    ensure!(
        mode != Mode::Rpc || !args.messages.iter().any(|it| it.starts_with('@')),
        "RPC mode takes no @file. Send it in a prompt command."
    );

    let conversation = Conversation::open(options).await?;
    if let Some(search) = &args.model.list_models {
        return list_models(&conversation, search).await;
    }
    opened(&conversation);
    if mode == Mode::Rpc {
        return modes::rpc::run(conversation).await;
    }
    let inputs = Inputs::read(args.messages, flags, &conversation, environment)?;
    match mode {
        Mode::Tui => modes::terminal::run(conversation, args.terminal, inputs).await,
        _ => modes::print::run(conversation, mode, inputs).await,
    }
}

fn options(args: &Args, flags: &[ExtensionFlag], environment: &Environment) -> Options {
    let Args { model, session, tools, resources, .. } = args;
    let choice = if session.no_session || args.help || model.list_models.is_some() {
        SessionChoice::InMemory
    } else if let Some(source) = &session.fork {
        SessionChoice::Fork(source.clone())
    } else if let Some(name) = &session.session {
        SessionChoice::Open(name.clone())
    } else if session.continue_latest {
        SessionChoice::Latest
    } else {
        SessionChoice::New
    };
    Options {
        folders: environment.folders.clone(),
        bundle: &pi_bundle::BUNDLE,
        mode: args.mode(),
        offline: environment.offline || args.help,
        trust: args.trust(),
        model: ModelOptions {
            pattern: model.model.clone(),
            provider: model.provider.clone(),
            thinking: model.thinking,
            scope: model.models.clone(),
            api_key: model.api_key.clone(),
            is_shown_first: args.mode() == Mode::Tui && args.messages.is_empty(),
        },
        session: SessionOptions {
            choice,
            id: session.session_id.clone(),
            folder: session.session_dir.clone(),
            name: session.name.clone(),
        },
        tools: ToolOptions {
            only: tools.tools.clone().or(tools.no_tools.then(Vec::new)),
            exclude: tools.exclude_tools.clone(),
            no_built_in: tools.no_builtin_tools,
            custom: Vec::new(),
        },
        resources: ResourceFlags {
            extensions: resources.extension.clone(),
            skills: resources.skill.clone(),
            prompts: resources.prompt_template.clone(),
            themes: resources.theme.clone(),
            no_extensions: resources.no_extensions,
            no_skills: resources.no_skills,
            no_prompts: resources.no_prompt_templates,
            no_themes: resources.no_themes,
        },
        skip_extensions: pi_bundle::BUNDLE
            .find("mcp")
            .filter(|_| resources.no_mcp)
            .map(|it| format!("builtin:{}", it.name))
            .into_iter()
            .collect(),
        permissions: PermissionOptions { grant: resources.grant, allow: resources.allow.clone() },
        extension_flags: flags.iter().map(|flag| (flag.name.clone(), flag.value.clone())).collect(),
        prompt: PromptOptions {
            replace: args.system_prompt.clone(),
            append: args.append_system_prompt.clone(),
            no_context_files: resources.no_context_files,
        },
        spending_limit: SpendingLimit { per_run: model.max_cost, per_day: model.max_daily_cost },
        progress: Arc::new(|line| report(&Diagnostic::info(line))),
    }
}

/// Help is shown even when the configuration is broken.
async fn help(options: Options) -> anyhow::Result<ExitCode> {
    let mut command = Args::command().next_help_heading("Flags of extensions");
    match Conversation::open(options).await {
        Ok(conversation) => {
            for flag in conversation.extension_host().flags() {
                if command.get_arguments().all(|known| known.get_long() != Some(&flag.name)) {
                    let action = if matches!(flag.kind, FlagKind::Text(_)) {
                        ArgAction::Set
                    } else {
                        ArgAction::SetTrue
                    };
                    let arg = Arg::new(format!("--{}", flag.name))
                        .long(flag.name)
                        .value_name("VALUE")
                        .action(action);
                    command = command.arg(arg.help(flag.description));
                }
            }
        }
        Err(error) => report(&Diagnostic::warning(error)),
    }
    command.print_help()?;
    Ok(ExitCode::SUCCESS)
}

/// Extensions add providers, so they start first.
async fn list_models(conversation: &Conversation, search: &str) -> anyhow::Result<ExitCode> {
    conversation.subscribe(Arc::new(|event| {
        if let Event::Notice(notice) = event {
            report(notice);
        }
    }));
    conversation.start_without_ui().await?;
    conversation.extension_host().refresh_models().await;
    let listed = crate::commands::models::list(conversation.registry(), search);
    conversation.shutdown().await;
    listed
}

fn export_session(
    source: &Path,
    target: Option<&String>,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let session = Session::view(&environment.folders.resolve(&source.to_string_lossy()))?;
    let target = target.cloned().unwrap_or_else(|| export::default_name(&session));
    export::write(&session, &environment.folders.resolve(&target))?;
    check(session.take_warnings())?;
    writeln!(stdout(), "Exported to: {target}")?;
    Ok(ExitCode::SUCCESS)
}
