//! Models that extensions route to real ones. They are listed like any other, and never reach a codec.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use pi_protocol::Model;

use super::{Provider, Registry};
use crate::Error;

/// By provider, then by id.
#[derive(Default)]
pub(super) struct VirtualModels(IndexMap<String, IndexMap<String, Arc<Model>>>);

impl VirtualModels {
    pub fn providers(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The provider `id` with its virtual models, which may be all that there is to it.
    pub fn lay_over(&self, id: &str, real: Option<Arc<Provider>>, lists: &Path) -> Option<Arc<Provider>> {
        let Some(models) = self.0.get(id) else { return real };
        let (user, extension) =
            real.map(|real| (real.user.clone(), real.extension.clone())).unwrap_or_default();
        Some(Arc::new(Provider::new(id, user, extension, Some(lists)).ok()?.with_models(models.clone())))
    }
}

impl Registry {
    /// Lists a virtual model, in place of an earlier one with its provider and id.
    pub fn add_virtual(&self, model: Model) -> Result<(), Error> {
        if self.find(&model.provider, &model.id).is_some_and(|known| !known.is_virtual()) {
            return Err(Error::Other(format!("{} is a real model. Choose another id.", model.key())));
        }
        let mut all = self.0.virtual_models.write();
        all.0.entry(model.provider.clone()).or_default().insert(model.id.clone(), Arc::new(model));
        Ok(())
    }

    /// Undoes [`Self::add_virtual`].
    pub fn remove_virtual(&self, provider: &str, id: &str) {
        let mut all = self.0.virtual_models.write();
        all.0.get_mut(provider).and_then(|models| models.shift_remove(id));
        all.0.retain(|_, models| !models.is_empty());
    }

    /// Whether any model is virtual.
    pub fn has_virtual(&self) -> bool {
        !self.0.virtual_models.read().0.is_empty()
    }
}
