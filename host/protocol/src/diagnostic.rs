//! Problems that libraries hand to a front end instead of printing them.

use serde::{Deserialize, Serialize};

/// How serious a notice is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    #[default]
    Info,
    /// Something was skipped or worked around.
    Warning,
    /// Something failed.
    Error,
}

/// A sentence or two for the user, naming the file, the cause and the next step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// What to show.
    pub message: String,
}

impl Diagnostic {
    /// Something worth knowing.
    pub fn info(message: impl ToString) -> Self {
        Self { severity: Severity::Info, message: message.to_string() }
    }

    /// Something was skipped or worked around.
    pub fn warning(message: impl ToString) -> Self {
        Self { severity: Severity::Warning, message: message.to_string() }
    }

    /// Something failed.
    pub fn error(message: impl ToString) -> Self {
        Self { severity: Severity::Error, message: message.to_string() }
    }
}
