//! The tools of one working folder.

use std::{path::PathBuf, sync::Arc};

use anstream::adapter::StripBytes;
use pi_protocol::{BashResult, CancellationToken, Tool};

use crate::{
    ImageLimits, Result,
    bash::Bash,
    builtin::offer,
    edit::Edit,
    ls::Ls,
    read::Read,
    search::{Find, Grep},
    shell::{Capture, Ending, Running},
    write::Write,
};

/// Every built-in tool, in the order of [`Toolbox::tools`].
pub const NAMES: [&str; 7] = ["read", "bash", "edit", "write", "grep", "find", "ls"];

/// Gives the variables that describe the session, such as `PI_MODEL`, as they are when a command starts.
pub type Variables = Arc<dyn Fn() -> Vec<(String, String)> + Send + Sync>;

/// Where and how the tools work.
#[derive(Clone)]
pub struct Options {
    /// The absolute folder that commands and relative paths start from.
    pub cwd: PathBuf,
    /// The `shellPath` setting.
    pub shell_path: Option<PathBuf>,
    /// The `shellCommandPrefix` setting: lines that run before every command.
    pub shell_prefix: Option<String>,
    /// A folder to put first on the `PATH` of commands.
    pub bin_dir: Option<PathBuf>,
    /// Says how large an image `read` may return, which depends on the model.
    pub images: Arc<dyn Fn() -> ImageLimits + Send + Sync>,
    /// Added to the environment of the `bash` tool's commands.
    pub variables: Variables,
}

impl Options {
    /// The defaults, for `cwd`.
    pub fn new(cwd: impl Into<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            shell_path: None,
            shell_prefix: None,
            bin_dir: None,
            images: Arc::new(ImageLimits::default),
            variables: Arc::new(Vec::new),
        }
    }
}

/// The built-in tools, and the shell that the user's own commands share with them.
#[derive(Clone)]
pub struct Toolbox {
    options: Arc<Options>,
}

impl Toolbox {
    /// Touches nothing until a tool is called.
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options) }
    }

    /// All seven.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let options = &self.options;
        vec![
            offer(Read, options),
            offer(Bash, options),
            offer(Edit, options),
            offer(Write, options),
            offer(Grep, options),
            offer(Find, options),
            offer(Ls, options),
        ]
    }

    /// Runs a command of the user's. Its output goes to `on_chunk` as it comes, without escape sequences.
    ///
    /// An error means that it could not start; a command that fails or is cancelled gives a result.
    pub async fn run_command(
        &self,
        command: &str,
        cancel: &CancellationToken,
        mut on_chunk: impl FnMut(&str) + Send,
    ) -> Result<BashResult> {
        let mut output = CommandOutput::default();
        let take_output = |bytes: &[u8]| output.push(bytes, &mut on_chunk);
        let ending =
            Running::start(&self.options, command, Vec::new())?.wait(None, cancel, take_output).await?;
        let exit_code = if let Ending::Exited(code) = ending { Some(code) } else { None };
        Ok(output.finish(exit_code, ending == Ending::Aborted))
    }
}

/// What a command of the user's prints, wherever it runs.
#[derive(Default)]
pub struct CommandOutput {
    capture: Capture,
    escapes: StripBytes,
}

impl CommandOutput {
    /// Takes more of it, and passes its text to `on_chunk` without escape sequences.
    pub fn push(&mut self, bytes: &[u8], mut on_chunk: impl FnMut(&str)) {
        let plain: Vec<_> =
            self.escapes.strip_next(bytes).flatten().copied().filter(|&byte| byte != b'\r').collect();
        match self.capture.push(&plain) {
            "" => {}
            text => on_chunk(text),
        }
    }

    /// Keeps its end, with all of it in a file if that cuts it.
    pub fn finish(mut self, exit_code: Option<i32>, cancelled: bool) -> BashResult {
        self.capture.finish();
        let tail = self.capture.tail();
        BashResult {
            output: tail.content,
            exit_code,
            cancelled,
            truncated: tail.truncated,
            full_output_path: self.capture.full_output_path(),
            full_output_error: self.capture.full_output_error(),
        }
    }
}
