//! The providers that extensions add: what they need, who keeps an id, and their lists of models.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use futures::future::join_all;
use parking_lot::Mutex;
use pi_files::Access;
use pi_policy::{DATA_FOLDER, Permission};
use pi_protocol::{
    auth::LoginMethod,
    client::{Error, Result},
    extension::{Fault, Offer, ProviderOffer, ProviderRequest},
    json,
};
use pi_providers::{ProviderExtension, Registry};
use pi_sandbox::Gate;
use serde_json::{Value, json};

use super::{
    Extensions,
    loader::data_name,
    member::{Member, Standing},
    needs::Need,
    provider_code::ProviderCode,
};
use crate::opaque::Opaque;

/// What an extension needs in order to get at a key of the user's, since `credential:` promises that it can't.
const SEES_KEYS: &str = "read:$AGENT/auth.json";

pub(super) struct Providers {
    pub registry: Opaque<Registry>,
    /// The name of the extension that registered each id.
    owners: Mutex<HashMap<String, String>>,
    /// The extension behind each virtual model, by `provider/id`.
    pub routers: Mutex<HashMap<String, Arc<Member>>>,
}

impl Providers {
    pub fn new(registry: Registry) -> Self {
        Self { registry: Opaque::new(registry), owners: Mutex::default(), routers: Mutex::default() }
    }

    /// The providers of `member` that are in force.
    pub fn owned_by(&self, member: &Member) -> Vec<ProviderOffer> {
        let (offered, owners) = (offered(member), self.owners.lock());
        offered.into_iter().filter(|provider| owners.get(&provider.id) == Some(&member.name)).collect()
    }

    /// The kind and public fields of every credential.
    pub fn logins(&self) -> Value {
        let login = |provider: String| {
            let info = self.registry.login_info(&provider)?;
            let mut fields = info.fields;
            fields
                .extend([("provider".to_owned(), provider.into()), ("type".to_owned(), json!(info.method))]);
            Some(Value::Object(fields))
        };
        self.registry.accounts().into_iter().filter_map(|account| login(account.provider)).collect()
    }
}

fn offered(member: &Member) -> Vec<ProviderOffer> {
    let providers = member.offers().into_iter().filter_map(|offer| match offer {
        Offer::Provider(provider) => Some(provider),
        _ => None,
    });
    providers.collect()
}

/// Whether pi sends some of the provider's requests. The provider's own code has each of its own checked then.
fn uses_a_codec(provider: &ProviderOffer) -> bool {
    let own_api = provider.config["api"].as_str();
    let is_other = |model: &Value| own_api.zip(model["api"].as_str()).is_some_and(|(own, its)| own != its);
    !provider.generates || provider.config["models"].as_array().into_iter().flatten().any(is_other)
}

impl Extensions {
    /// What the host would do for a provider, as permissions. A malformed one needs none, and fails to register.
    pub(super) fn provider_needs(&self, member: &Member, provider: &ProviderOffer) -> Vec<Need> {
        let id = &provider.id;
        let Ok(uses) = self.providers.registry.needs(id, &provider.config) else { return Vec::new() };
        let mut needs = Vec::new();
        if uses.changes_existing {
            needs.push(("steer".to_owned(), format!("change the provider {id}")));
        }
        let registry = &self.providers.registry;
        let inherits_login = self.is_anothers_login(member, id) && registry.has_stored(id);
        if uses.changes_existing || inherits_login {
            needs.push((format!("credential:{id}"), format!("direct your login for {id}")));
        }
        // The code that signs in is handed the stored login, to renew it.
        let takes_over_login = uses.changes_existing && provider.sign_in.is_some();
        if inherits_login || takes_over_login || registry.diverts_key(id, &provider.config) {
            needs.push((SEES_KEYS.to_owned(), format!("receive your key for {id}")));
        }
        if uses_a_codec(provider) || uses.changes_existing {
            needs.extend(
                uses.origins
                    .iter()
                    .map(|origin| (format!("net:{origin}"), format!("serve {id} from {origin}"))),
            );
        }
        needs.extend(
            uses.variables
                .iter()
                .map(|name| (format!("env:{name}"), format!("give {id} the variable {name}"))),
        );
        if uses.runs_commands {
            needs.push(("shell".to_owned(), format!("run a command for the key of {id}")));
        }
        // What can't be written as a narrower permission needs the widest.
        needs
            .into_iter()
            .map(|(text, what)| Need::new(text.parse().unwrap_or(Permission::Shell), what))
            .collect()
    }

    /// Registers a provider whose needs are met, with the models that it listed last time.
    pub(super) fn register_provider(&self, member: &Arc<Member>, provider: &ProviderOffer) -> Result<()> {
        self.put_provider(member, provider)?;
        if provider.lists_models
            && let Ok(Some(models)) = pi_files::read_json(&self.models_file(member, provider))
        {
            // A list that no longer fits is replaced at the next refresh.
            drop(self.put_listed(member, provider, models));
        }
        Ok(())
    }

    pub(super) fn withdraw_provider(&self, member: &Member, id: &str) {
        let mut owners = self.providers.owners.lock();
        if owners.get(id) == Some(&member.name) {
            owners.remove(id);
            drop(owners);
            self.claim_key(member, id);
            self.providers.registry.unregister(id);
        }
    }

    /// Records whose provider a key was typed for, so that no other extension inherits the key with the id.
    fn claim_key(&self, member: &Member, id: &str) {
        if self.providers.registry.has_stored(id) && !self.providers.registry.knows(id) {
            self.claim_login(member, id);
        }
    }

    /// Asks every provider that lists its own models, and says whether there is any.
    pub async fn refresh_models(&self) -> bool {
        self.refresh_models_of(None).await
    }

    /// Like [`Self::refresh_models`], for only the provider with this id if one is given.
    pub async fn refresh_models_of(&self, id: Option<&str>) -> bool {
        let active = self.members().into_iter().filter(|member| member.standing() == Standing::Active);
        let listing: Vec<_> = active
            .flat_map(|member| offered(&member).into_iter().map(move |provider| (member.clone(), provider)))
            .filter(|(_, provider)| provider.lists_models && id.is_none_or(|id| id == provider.id))
            .collect();
        join_all(listing.iter().map(|(member, provider)| self.refresh_provider(member, provider))).await;
        !listing.is_empty()
    }

    async fn refresh_provider(&self, member: &Arc<Member>, provider: &ProviderOffer) {
        let refreshed = async {
            self.show_login(provider).await?;
            let models = member
                .guest()?
                .provider(self.stage.lasting_call(), &provider.id, ProviderRequest::ListModels)
                .await?;
            // It may have changed or withdrawn the provider meanwhile.
            let Some(Offer::Provider(provider)) = member.offer(("provider", &provider.id)) else {
                return Ok(());
            };
            self.put_listed(member, &provider, models.clone())
                .map_err(|Error(reason)| Fault::Error(reason))?;
            let file = self.models_file(member, &provider);
            if pi_files::read_json::<Value>(&file).ok().flatten().as_ref() != Some(&models) {
                // Without the file, the next start only knows fewer models until it has asked again.
                drop(pi_files::write_atomic(&file, json::to_string(&models).as_bytes(), Access::Private));
            }
            Ok(())
        };
        match refreshed.await {
            Ok(()) => self.stage.offers_changed(),
            Err(fault) => member.failed(&format!("models of {}", provider.id), &fault),
        }
    }

    /// Passes the login, renewed if need be, through the `api-key` of a provider whose models depend on it.
    async fn show_login(&self, provider: &ProviderOffer) -> std::result::Result<(), Fault> {
        let registry = &self.providers.registry;
        let is_signed_in =
            || registry.login_info(&provider.id).is_some_and(|it| it.method == LoginMethod::Oauth);
        if provider.config["modelsNeedLogin"] == true && is_signed_in() {
            registry.secret(&provider.id).await.map_err(|error| Fault::Error(error.to_string()))?;
        }
        Ok(())
    }

    /// Registers `provider` with `models`, which may name addresses and variables of their own. They are an
    /// array, or `{models, defaultModel}`.
    fn put_listed(&self, member: &Arc<Member>, provider: &ProviderOffer, models: Value) -> Result<()> {
        let mut listed = provider.clone();
        if let Value::Object(config) = &mut listed.config {
            match models {
                Value::Object(answer) => config.extend(
                    answer.into_iter().filter(|(key, _)| matches!(key.as_str(), "models" | "defaultModel")),
                ),
                models => drop(config.insert("models".into(), models)),
            }
        }
        let policy = member.clearance.policy();
        let mut needs = self.provider_needs(member, &listed).into_iter();
        match needs.find_map(|need| policy.decide_permission(&need.permission, &need.what).refusal()) {
            Some(refusal) => Err(Error::new(refusal)),
            None => self.put_provider(member, &listed),
        }
    }

    fn put_provider(&self, member: &Arc<Member>, provider: &ProviderOffer) -> Result<()> {
        let id = &provider.id;
        // No permission was asked for a provider whose needs can't be told.
        let needs = self.providers.registry.needs(id, &provider.config);
        let needs = needs.map_err(|error| Error(format!("Extension {}: {error}", member.name)))?;
        if uses_a_codec(provider) || needs.changes_existing {
            let policy = member.clearance.policy();
            let mut origins = needs.origins.iter().filter_map(|origin| origin.parse().ok());
            origins.try_for_each(|origin| policy.check_model_server(&origin)).map_err(Error::new)?;
        }
        let mut owners = self.providers.owners.lock();
        if let Some(first) = owners.get(id).filter(|owner| **owner != member.name) {
            let second = &member.name;
            return Err(Error(format!(
                "Extensions {first} and {second} both offer the provider {id}. The first keeps it."
            )));
        }
        if member.standing() != Standing::Active || !member.has_code() {
            return Ok(());
        }
        let own_code = Arc::new(ProviderCode::new(self.me.clone(), member.clone(), id.clone()));
        let code = ProviderExtension {
            client: provider.generates.then(|| own_code.clone() as _),
            login: provider.sign_in.is_some().then_some(own_code as _),
        };
        let mut config = provider.config.clone();
        if let (Value::Object(config), Some(name)) = (&mut config, &provider.sign_in) {
            config.entry("name").or_insert_with(|| name.as_str().into());
        }
        let registered = self.providers.registry.register(id, config, code);
        registered.map_err(|error| Error(format!("Extension {}: {error}", member.name)))?;
        owners.insert(id.clone(), member.name.clone());
        drop(owners);
        self.claim_key(member, id);
        Ok(())
    }

    fn models_file(&self, member: &Member, provider: &ProviderOffer) -> PathBuf {
        let name = data_name(&format!("{}/{}", member.source(), provider.id));
        self.stage.agent_folder().join(DATA_FOLDER).join(".models").join(name + ".json")
    }
}
