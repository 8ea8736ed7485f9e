//! Judges a command and starts it.

use std::{
    io,
    path::{Path, PathBuf},
    process::Stdio,
};

use pi_policy::{Action, is_ambient_variable};
use pi_protocol::extension::Query;
use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};

use super::confine::{can_confine, confined};
use crate::{
    bindings::process::{Command, Program},
    imports::{Error, Result, files},
    run::{Context, Wait},
};

/// How much of the user's rights a program has.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rights {
    /// All of them, with pi's own environment.
    User,
    /// The extension's own, with a clean environment.
    Granted,
}

/// Starts a command, if it is allowed, as the leader of a new session: it has no terminal, and its descendants
/// can be signalled together.
pub(super) async fn launch(
    context: &Context,
    wait: Wait,
    command: &Command,
) -> Result<Box<dyn ChildWrapper>> {
    let (program, arguments, rights) = authorize(context, wait, &command.program).await?;
    let cwd = files::absolute(context, command.cwd.as_deref().unwrap_or("."));
    let temp = &context.link.setup.folders.temp;
    if rights == Rights::Granted || cwd.starts_with(temp) || cwd.starts_with(&context.link.setup.folders.data)
    {
        // Confinement can only open folders that exist.
        for own in [temp, &context.link.setup.folders.data] {
            let _ = pi_files::create_private_dir(own);
        }
    }
    std::fs::metadata(&cwd).map_err(Error::file("enter", &cwd))?;
    let unable = |error: io::Error| Error::system(&format!("run {program}"), &error);
    // The search uses pi's own PATH, or a command could choose which file a granted name stands for.
    let path = which::which_in(&program, std::env::var_os("PATH"), &cwd);
    let path = path.map_err(|_| unable(rustix::io::Errno::NOENT.into()))?;

    let mut process = CommandWrap::with_new(&path, |process| {
        if rights == Rights::Granted {
            let ambient =
                std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ambient_variable));
            process.env_clear().envs(ambient).env("TMPDIR", temp);
        }
        process
            .arg0(&program)
            .args(&arguments)
            .current_dir(&cwd)
            .env("PWD", &cwd)
            .envs(command.variables.clone());
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    });
    process.wrap(ProcessSession);
    if rights == Rights::Granted && can_confine() {
        confined(&context.policy(), &path, || process.spawn()).map_err(unable)
    } else {
        process.spawn().map_err(unable)
    }
}

async fn authorize(
    context: &Context,
    wait: Wait,
    program: &Program,
) -> Result<(String, Vec<String>, Rights)> {
    match program {
        Program::Shell(text) => {
            context.authorize_as(wait, &Action::Shell).await?;
            Ok((
                shell(context).to_string_lossy().into_owned(),
                vec!["-c".to_owned(), text.clone()],
                Rights::User,
            ))
        }
        Program::Arguments(words) => {
            let (name, arguments) =
                words.split_first().ok_or_else(|| Error::invalid("the command is empty"))?;
            context.authorize_as(wait, &Action::Exec(name, arguments)).await?;
            let rights = if context.policy().runs_unconfined(name, arguments) {
                Rights::User
            } else {
                Rights::Granted
            };
            Ok((name.clone(), arguments.to_vec(), rights))
        }
    }
}

/// The shell that the `bash` tool uses.
fn shell(context: &Context) -> PathBuf {
    match context.host().query(Query::Settings)["shellPath"].as_str() {
        Some(configured) if configured.starts_with('~') => files::absolute(context, configured),
        Some(configured) => configured.into(),
        None => which::which("bash").unwrap_or_else(|_| Path::new("/bin/sh").into()),
    }
}
