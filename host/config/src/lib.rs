//! What the user configured: folders, settings, project trust, context files, skills, prompt templates,
//! themes and key bindings, all in pi's formats.
//!
//! Which files a package contributes is `pi-install`'s job. Nothing here prints: a problem that the run can
//! outlive is pushed onto the caller's list of [`Diagnostic`]s.
//!
//! ```no_run
//! use pi_config::{Folders, Settings};
//!
//! let folders = Folders::from_env()?;
//! let mut diagnostics = Vec::new();
//! let settings = Settings::load(&folders, None, &mut diagnostics);
//! println!("{:?} {}", settings.default_model, settings.retry.max_retries);
//! # Ok::<(), pi_config::Error>(())
//! ```

pub mod context;
mod folders;
pub mod frontmatter;
pub mod keybindings;
mod problems;
pub mod settings;
pub mod skills;
pub mod templates;
pub mod themes;
pub mod trust;

pub use folders::{Folders, Level};
pub use pi_protocol::Diagnostic;
pub use problems::{Error, warning_about};
pub use settings::Settings;
pub use skills::Skill;
pub use templates::Template;
pub use themes::Themes;
