//! What every command starts from: the folders, and a place to report problems.

use std::{
    env,
    ffi::OsStr,
    io::{Write, stderr},
    path::Path,
};

use anyhow::bail;
use pi_config::{Folders, Settings};
use pi_protocol::{Diagnostic, Severity, text};

/// The process's surroundings.
pub struct Environment {
    /// Home, agent, cache and working folders.
    pub folders: Folders,
    /// Whether `--offline` or `PI_OFFLINE` forbids requests that the user did not ask for.
    pub offline: bool,
}

impl Environment {
    /// Reads the environment, and marks it for child processes. Call it before any thread starts.
    pub fn set_up(agent_dir: Option<&Path>, offline_flag: bool) -> anyhow::Result<Self> {
        let is_on = |value: String| ["1", "true", "yes"].iter().any(|on| value.eq_ignore_ascii_case(on));
        let offline = offline_flag || env::var("PI_OFFLINE").is_ok_and(is_on);
        let mut folders = Folders::from_env()?;
        export("AI_AGENT", "pi");
        export("PI_CODING_AGENT", "true");
        if offline {
            export("PI_OFFLINE", "1");
        }
        if let Some(agent_dir) = agent_dir {
            folders.agent = pi_files::resolve(agent_dir, &folders.cwd, &folders.home);
            export("PI_CODING_AGENT_DIR", &folders.agent);
        }
        Ok(Self { folders, offline })
    }

    /// Loads the settings, printing warnings. Settings that don't parse are an error.
    pub fn settings(&self, approve: Option<bool>) -> anyhow::Result<Settings> {
        let mut diagnostics = Vec::new();
        let settings = Settings::load(&self.folders, approve, &mut diagnostics);
        check(diagnostics)?;
        Ok(settings)
    }
}

#[expect(unsafe_code, reason = "changing the environment is sound only while there is one thread")]
fn export(name: &str, value: impl AsRef<OsStr>) {
    // SAFETY: `main` sets up the environment before it builds the runtime.
    unsafe { env::set_var(name, value) };
}

/// Prints one problem on stderr.
pub fn report(diagnostic: &Diagnostic) {
    let label = match diagnostic.severity {
        Severity::Info => "",
        Severity::Warning => "Warning: ",
        Severity::Error => "Error: ",
    };
    let _ = stderr().write_all(format!("{label}{}\n", text::plain(&diagnostic.message)).as_bytes());
}

/// Prints the problems, up to the first error, which it returns.
pub fn check(diagnostics: impl IntoIterator<Item = Diagnostic>) -> anyhow::Result<()> {
    for diagnostic in diagnostics {
        if diagnostic.severity == Severity::Error {
            bail!(diagnostic.message);
        }
        report(&diagnostic);
    }
    Ok(())
}
