//! Making and moving links.
//!
//! Other programs follow a link without asking, and so does a grant whose own path is one. So a link may lead only
//! where the extension could write itself, and may never take the place of a granted tree.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use super::{Last, Place, Use, disk};
use crate::{
    imports::{Error, Result},
    log::Kind,
    run::Context,
};

impl Place {
    /// Judges a link to `target` in this place.
    pub async fn check_link(&self, context: &Context, target: &Path) -> Result<()> {
        self.check_is_no_root(context)?;
        let mut below = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        // The name before it could become a link, and the step would then start from somewhere else.
        if below.any(|part| part == Component::ParentDir) {
            return Err(self.refuse_link(context, "its target may have `..` only at the start"));
        }
        Self::locate(context, &self.path.with_file_name(target), Use::Write, Last::Follow).await.map(drop)
    }

    /// Judges the links that moving this to `target` would carry along, as they may lead elsewhere from there.
    pub async fn check_moved_links(&self, context: &Context, target: &Self) -> Result<()> {
        if fs::read_link(&self.path).is_ok() {
            target.check_is_no_root(context)?;
        }
        let (source, target) = (Self { path: self.path.clone() }, target.path.clone());
        let links = tokio::task::spawn_blocking(move || climbing_links(&source, &target));
        for (link, leads_to) in links.await.map_err(|_| Error::cancelled())?? {
            link.check_link(context, &leads_to).await?;
        }
        Ok(())
    }

    fn check_is_no_root(&self, context: &Context) -> Result<()> {
        if context.policy().trees().iter().any(|tree| tree.root == self.path) {
            return Err(self.refuse_link(context, "a link can't replace a path that is granted"));
        }
        Ok(())
    }

    fn refuse_link(&self, context: &Context, why: &str) -> Error {
        let name = &context.link.setup.name;
        let refusal = format!("Extension {name} may not put a link at {}: {why}", self.path.display());
        context.link.log_once(Kind::Refused, refusal.clone());
        Error::denied(refusal)
    }
}

/// The links at and below `source` whose targets have `..`, each in the place that it would have under `target`.
fn climbing_links(source: &Place, target: &Path) -> Result<Vec<(Place, PathBuf)>> {
    let mut moved = vec![source.path.clone()];
    if source.metadata().is_ok_and(|file| file.is_dir()) {
        moved.extend(disk::descendants(source).map_err(Error::file("list", &source.path))?);
    }
    let climbing = |path: &PathBuf| {
        let leads_to = fs::read_link(path).ok()?;
        let climbs = leads_to.components().any(|part| part == Component::ParentDir);
        let path = target.iter().chain(path.strip_prefix(&source.path).ok()?).collect();
        climbs.then_some((Place { path }, leads_to))
    };
    Ok(moved.iter().filter_map(climbing).collect())
}
