//! What changed in the packages that were updated since they were last seen.

use std::collections::BTreeMap;

use nodejs_semver::Version;
use pi_config::Settings;
use pi_files::Access;
use pi_protocol::{Origin, Scope};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::source::real_path;
use crate::{Extension, Package, Result};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Seen {
    packages: BTreeMap<String, String>,
}

/// Markdown for each package with an extension whose version rose since the last call, which this one records.
/// A package seen for the first time has no news.
pub fn news(settings: &Settings, extensions: &[Extension]) -> Result<Vec<String>> {
    let installed = extensions
        .iter()
        .filter(|it| it.source_info.origin == Origin::Package && it.source_info.scope != Scope::Temporary);
    let packages: BTreeMap<&String, (&Package, &String)> = (installed
        .filter_map(|extension| extension.package.as_deref()))
    .filter_map(|package| Some((&package.identity, (package, package.manifest.version.as_ref()?))))
    .collect();
    let path = settings.folders().agent.join("packages-seen.json");
    let seen: Seen = pi_files::read_json(&path)?.unwrap_or_default();
    let changed: Vec<_> = packages
        .into_iter()
        .filter(|(identity, (_, version))| seen.packages.get(*identity) != Some(version))
        .collect();
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    pi_files::update_json(&path, Access::Usual, |file| {
        file.insert("version".into(), json!(1));
        if let Value::Object(packages) = file.entry("packages").or_insert(json!({})) {
            packages
                .extend(changed.iter().map(|(identity, (_, version))| ((*identity).clone(), json!(version))));
        }
    })?;
    let describe = |(identity, (package, version)): (&String, (&Package, &String))| {
        let (before, now) =
            (Version::parse(seen.packages.get(identity)?).ok()?, Version::parse(version).ok()?);
        let entries = Some(entries_between(&changelog(package)?, &before, &now))
            .filter(|entries| !entries.is_empty())?;
        let headline = format!("{} is now {version}.", package.manifest.name.as_ref().unwrap_or(identity));
        Some(if settings.collapse_changelog { headline } else { format!("{headline}\n\n{entries}") })
    };
    Ok(changed.into_iter().filter_map(describe).collect())
}

fn changelog(package: &Package) -> Option<String> {
    let path = real_path(
        &package.root.join(package.manifest.pi.changelog_path.as_deref().unwrap_or("CHANGELOG.md")),
    );
    (path.starts_with(real_path(&package.root)) && path.is_file())
        .then(|| pi_files::read_text(&path).ok()?)?
}

/// The sections headed `## [1.2.0]` or `## 1.2.0 - date` whose version is after `before`, up to `now`.
fn entries_between(changelog: &str, before: &Version, now: &Version) -> String {
    let mut is_new = false;
    let lines = changelog.lines().filter(|line| {
        if let Some(heading) = line.strip_prefix("## ") {
            let version = heading
                .trim_start_matches(['[', 'v'])
                .split([']', ' '])
                .next()
                .and_then(|text| Version::parse(text).ok());
            is_new = version.is_some_and(|version| before < &version && &version <= now);
        }
        is_new
    });
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pi_config::Folders;
    use pi_protocol::bundle::Bundle;

    use super::*;

    #[test]
    fn an_update_is_news_once() {
        let root = tempfile::tempdir().unwrap();
        let here = root.path();
        let folders = Folders { home: here.into(), agent: here.into(), cache: here.into(), cwd: here.into() };
        fs::create_dir(here.join("kit")).unwrap();
        fs::write(here.join("settings.json"), r#"{"packages": ["kit"]}"#).unwrap();
        fs::write(here.join("kit/index.ts"), "").unwrap();
        fs::write(
            here.join("kit/CHANGELOG.md"),
            "## Unreleased\nx\n## [1.2.0]\nc\n## 1.1.0 - today\nb\n## 1.0.0\na",
        )
        .unwrap();
        let settings = Settings::load(&folders, None, &mut Vec::new());
        let news_at = |version: &str| {
            fs::write(here.join("kit/package.json"), json!({"name": "kit", "version": version}).to_string())
                .unwrap();
            news(&settings, &crate::resolve(&settings, &Bundle::default(), &Default::default()).extensions)
                .unwrap()
        };
        assert!(news_at("1.0.0").is_empty());
        assert_eq!(news_at("1.2.0"), ["kit is now 1.2.0.\n\n## [1.2.0]\nc\n## 1.1.0 - today\nb"]);
        assert!(news_at("1.2.0").is_empty());
    }
}
