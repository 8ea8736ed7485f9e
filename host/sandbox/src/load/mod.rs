//! From a component's bytes to code that is ready to instantiate, by way of the cache.

mod cache;
mod compile;
mod contract;
mod engine;
mod source;

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, OnceLock},
};

pub use contract::CONTRACT_VERSION;
pub(crate) use contract::{Export, Linked};
pub(crate) use engine::Runtime;
use parking_lot::Mutex;
use pi_protocol::extension::Description;
use serde::{Deserialize, Serialize};
pub use source::Source;
use tokio::sync::OnceCell;

use self::cache::Cache;

/// A component that this pi can run. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Component {
    source: Source,
    facts: Arc<Facts>,
}

/// What is learnt about a component when it is compiled, and cached.
#[derive(Debug, Serialize, Deserialize)]
struct Facts {
    sha256: String,
    description: Description,
    imports: Vec<String>,
    /// Whether its exports are lifted synchronously, so that it takes one call at a time.
    blocking: bool,
}

impl Component {
    /// What it says about itself.
    pub fn description(&self) -> &Description {
        &self.facts.description
    }

    /// The functions of the contract that it imports, such as `files.read`.
    pub fn imports(&self) -> &[String] {
        &self.facts.imports
    }

    /// The SHA-256 of its bytes, in hex.
    pub fn sha256(&self) -> &str {
        &self.facts.sha256
    }

    pub(crate) fn is_blocking(&self) -> bool {
        self.facts.blocking
    }
}

/// Why a component can't be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file} {problem}")]
pub struct LoadError {
    /// Its path, or `builtin:NAME`.
    pub file: String,
    /// The rest of the sentence, with the next step.
    pub problem: String,
}

/// Loads components, and shares the code of each among its instances.
pub(crate) struct Loader {
    cache: Cache,
    runtime: OnceLock<Result<Arc<Runtime>, String>>,
    linked: Mutex<HashMap<String, Arc<OnceCell<Arc<Linked>>>>>,
}

impl Loader {
    pub fn new(cache: &Path) -> Self {
        Self { cache: Cache::new(cache), runtime: OnceLock::new(), linked: Mutex::default() }
    }

    pub async fn load(
        self: &Arc<Self>,
        source: Source,
        on_compile: &(dyn Fn() + Sync),
    ) -> Result<Component, LoadError> {
        let facts = self.facts(&source, on_compile).await.map_err(|problem| source.error(problem))?;
        Ok(Component { source, facts: Arc::new(facts) })
    }

    async fn facts(
        self: &Arc<Self>,
        source: &Source,
        on_compile: &(dyn Fn() + Sync),
    ) -> Result<Facts, String> {
        if let Some(facts) = self.cache.facts(&source.stamp()?) {
            return Ok(facts);
        }
        let content = source.read()?;
        let stamp = content.stamp.clone();
        let facts = match self.cache.facts(&content.sha256) {
            Some(facts) => facts,
            None => {
                let outline = contract::outline(&content.bytes)?;
                on_compile();
                let sha256 = content.sha256.clone();
                let linked = self.slot(&sha256).get_or_try_init(|| self.compile(content)).await?.clone();
                let description = compile::describe(&linked).await?;
                let facts =
                    Facts { sha256, description, imports: linked.imports(), blocking: outline.blocking };
                self.cache.store_facts(&facts.sha256, &facts);
                facts
            }
        };
        if let Some(stamp) = stamp {
            self.cache.store_facts(&stamp, &facts);
        }
        Ok(facts)
    }

    /// The component's code, mapped from the cache or else compiled again.
    pub async fn linked(self: &Arc<Self>, component: &Component) -> Result<Arc<Linked>, LoadError> {
        let link = async || {
            let runtime = self.runtime()?;
            if let Some(code) = self.cache.code(&runtime, component.sha256()) {
                return Linked::new(runtime, &code).map(Arc::new);
            }
            let content = component.source.read()?;
            if content.sha256 != component.sha256() {
                return Err("has changed since it was loaded. Run /reload, or start pi again".to_owned());
            }
            self.compile(content).await
        };
        let slot = self.slot(component.sha256());
        slot.get_or_try_init(link).await.cloned().map_err(|problem| component.source.error(problem))
    }

    fn slot(&self, sha256: &str) -> Arc<OnceCell<Arc<Linked>>> {
        self.linked.lock().entry(sha256.to_owned()).or_default().clone()
    }

    fn runtime(&self) -> Result<Arc<Runtime>, String> {
        let start =
            || Runtime::new().map(Arc::new).map_err(|error| format!("can't run on this machine: {error:#}"));
        self.runtime.get_or_init(start).clone()
    }

    async fn compile(self: &Arc<Self>, content: source::Content) -> Result<Arc<Linked>, String> {
        let (loader, runtime) = (self.clone(), self.runtime()?);
        let compile = move || {
            // Of several processes that meet a new component, one compiles it and the others wait.
            let _turn = loader.cache.lock(&content.sha256);
            let code = match loader.cache.code(&runtime, &content.sha256) {
                Some(code) => code,
                None => {
                    let code = compile::compile(&runtime, &content.bytes)?;
                    loader.cache.store_code(&runtime, &content.sha256, &code);
                    // Mapped code shares its pages with other processes, and its memory image with every instance.
                    loader.cache.code(&runtime, &content.sha256).unwrap_or(code)
                }
            };
            Linked::new(runtime, &code).map(Arc::new)
        };
        let compile_and_tidy = move || compile().inspect(|_| crate::platform::release_freed_memory());
        tokio::task::spawn_blocking(compile_and_tidy)
            .await
            .map_err(|error| format!("could not be compiled: {error}"))?
    }
}
