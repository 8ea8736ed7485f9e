//! What an extension offers and asks for, found out without granting it anything.

use pi_config::Settings;
use pi_install::Extension as Source;
use pi_policy::{Grants, Request};
use pi_protocol::{
    client::{Error, Result},
    extension::Offer,
};
use pi_providers::Registry;

use super::{Extensions, Options, loader::Loader, member::Standing};

/// What an extension offers and asks for.
#[derive(Debug, Clone, PartialEq)]
pub struct Inspection {
    /// Its name.
    pub name: String,
    /// What it adds to pi.
    pub offers: Vec<Offer>,
    /// What it asks for, the required permissions first.
    pub requests: Vec<Request>,
    /// Whether it is a script, which may ask for more at first use.
    pub is_script: bool,
    /// Why a script stopped early, which leaves its offers incomplete.
    pub problem: Option<String>,
}

impl Extensions {
    /// Compiles and describes `source`. A script has no description, so it is run, with no grant.
    pub async fn inspect(options: Options, source: &Source, settings: &Settings) -> Result<Inspection> {
        let (registry, _) = Registry::open(&settings.folders().agent, pi_providers::Options::default());
        Self::new(options, registry).examine(source, settings).await
    }

    async fn examine(&self, source: &Source, settings: &Settings) -> Result<Inspection> {
        self.stage.load_with(settings);
        let loader = Loader::new(self, settings.folders());
        let described = loader.describe(source).await;
        let described =
            described.map_err(|reason| Error(format!("{} can't load: {reason}", source.source_info.path)))?;
        let member = loader.admit(source, described, Grants::default(), &[]);
        let terms = &member.clearance.terms;
        let mut problem = None;
        if terms.is_script {
            member.set_standing(Standing::Starting);
            let started = async { member.guest()?.start().await };
            problem = started.await.err().map(|fault| fault.to_string());
        }
        member.retire().await;

        let mut requests = self.required(&member);
        let is_new = |request: &&Request| requests.iter().all(|known| known.permission != request.permission);
        let optional: Vec<_> = terms.requests.iter().filter(is_new).cloned().collect();
        requests.extend(optional);
        Ok(Inspection {
            name: member.name.clone(),
            offers: member.offers(),
            requests,
            is_script: terms.is_script,
            problem,
        })
    }
}
