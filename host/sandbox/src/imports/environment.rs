//! `environment`: facts about the run, variables, flags, settings and the log.

use std::{env, path::Path};

use pi_policy::{Action, Decision, Permission, Policy};
use pi_protocol::{
    extension::{Offer, Query, SettingScope},
    json,
    ui::Mode,
};

use super::{Error, Imports, Result, secrets::public_json};
use crate::{
    bindings::environment::{self, Facts, Level, RunMode, Scope},
    convert,
};

/// The variables that an extension may read without asking.
pub(crate) fn readable_variables(policy: &Policy) -> Vec<(String, String)> {
    let text = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    text.filter(|(name, _)| policy.allows(&Action::Env(name))).collect()
}

impl Imports {
    /// Asks for a permission as a use of it would.
    async fn request_permission(&mut self, permission: &Permission, text: &str) -> Result<()> {
        let (context, argument) = (&self.context, text.split_once(':').map_or("", |(_, argument)| argument));
        let path = || super::real_path(&super::files::absolute(context, argument));
        match permission {
            Permission::Conversation => {
                context.authorize(&Action::Conversation("read the conversation")).await
            }
            Permission::Steer => context.authorize(&Action::Steer("change the conversation")).await,
            Permission::Ui => context.authorize(&Action::Ui("take over parts of the screen")).await,
            Permission::Agents => context.authorize(&Action::Agents("use models and tools")).await,
            Permission::Shell => context.authorize(&Action::Shell).await,
            Permission::Read(_) => context.authorize(&Action::Read(&path())).await,
            Permission::Write(_) => context.authorize(&Action::Write(&path())).await,
            Permission::Env(_) => context.authorize(&Action::Env(argument)).await,
            Permission::Credential(_) => context.authorize(&Action::Credential(argument)).await,
            Permission::Exec(_) => context.authorize(&Action::Exec(argument, &[])).await,
            Permission::Net(_) => context.authorize(&Action::Net(&super::http::parse_url(argument)?)).await,
            Permission::Run(_) | Permission::Configured(_) => Err(Error::invalid("this can't be asked for")),
        }
    }
}

impl environment::Host for Imports {
    async fn info(&mut self) -> Facts {
        let (link, run) = (&self.context.link, self.context.host().surroundings());
        let (places, folders) = (&link.sandbox.places, &link.setup.folders);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Facts {
            mode: match run.mode {
                Mode::Tui => RunMode::Tui,
                Mode::Rpc => RunMode::Rpc,
                Mode::Json => RunMode::Json,
                Mode::Print => RunMode::Print,
            },
            offline: run.offline,
            project_trusted: run.project_trusted,
            cwd: text(&run.cwd),
            home: text(&places.home),
            agent_folder: text(&places.agent),
            package_folder: folders.package.as_deref().map(text),
            data_folder: text(&folders.data),
            temp_folder: text(&folders.temp),
            version: pi_protocol::VERSION.to_owned(),
            os: env::consts::OS.to_owned(),
            arch: env::consts::ARCH.to_owned(),
            pid: std::process::id(),
        }
    }

    async fn variable(&mut self, name: String) -> Result<Option<String>> {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Ok(None);
        }
        let (action, value) = (Action::Env(&name), env::var(&name).ok());
        // Libraries probe for many variables as they load, and the user is not asked about those that are unset.
        if value.is_some() || !matches!(self.context.policy().decide(&action), Decision::Ask(_)) {
            self.context.authorize(&action).await?;
        }
        Ok(value)
    }

    async fn variables(&mut self) -> Vec<(String, String)> {
        readable_variables(&self.context.policy())
    }

    async fn flag(&mut self, name: String) -> Option<String> {
        self.context.host().flag(&name).as_ref().map(json::to_string)
    }

    async fn settings(&mut self) -> String {
        public_json(&self.context.host().query(Query::Settings))
    }

    async fn set_setting(&mut self, scope: Scope, key: String, value: Option<String>) -> Result<()> {
        if !self
            .context
            .host()
            .offers()
            .iter()
            .any(|offer| matches!(offer, Offer::Setting(own) if *own == key))
        {
            return Err(Error::denied(format!("the setting {key:?} is not one that the extension offered")));
        }
        let scope = match scope {
            Scope::User => SettingScope::User,
            Scope::Project => SettingScope::Project,
        };
        // A larger value could make the whole file too large to load.
        let value = convert::parse_optional(value.map(convert::clip), "setting, or one above 1 MiB")?;
        Ok(self.context.host().set_setting(scope, &key, value.unwrap_or_default())?)
    }

    async fn is_granted(&mut self, permission: String) -> bool {
        permission.parse().is_ok_and(|permission| self.context.policy().holds(&permission))
    }

    async fn request(&mut self, permission: String) -> bool {
        let Ok(parsed) = permission.parse() else { return false };
        self.context.policy().holds(&parsed) || self.request_permission(&parsed, &permission).await.is_ok()
    }

    async fn log(&mut self, level: Level, message: String) {
        let prefix = match level {
            Level::Debug => "debug: ",
            Level::Info => "",
            Level::Warning => "warning: ",
            Level::Error => "error: ",
        };
        self.context.output.log(&format!("{prefix}{message}"));
    }
}
