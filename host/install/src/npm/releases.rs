//! A package's published versions, and npm's rules for choosing one.

use std::collections::HashMap;

use indexmap::IndexMap;
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::NpmSource;
use crate::error::{Result, refused};
use crate::manifest::or_default;

/// How many versions an error lists.
const VERSIONS_SHOWN: usize = 5;

/// What the registry knows of a package. A version's details are parsed only if it is considered.
#[derive(Deserialize)]
pub(super) struct Releases {
    #[serde(default, rename = "dist-tags")]
    tags: HashMap<String, String>,
    #[serde(default)]
    versions: HashMap<String, Box<RawValue>>,
    #[serde(default)]
    time: HashMap<String, Value>,
}

/// One published version.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Release {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub version: String,
    pub dist: Distribution,
    #[serde(default, deserialize_with = "or_default")]
    pub dependencies: IndexMap<String, String>,
    #[serde(default, deserialize_with = "or_default")]
    deprecated: String,
    #[serde(default, deserialize_with = "or_default")]
    os: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    cpu: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Distribution {
    pub tarball: String,
    pub integrity: Option<String>,
    pub shasum: Option<String>,
}

impl Releases {
    /// Forgets versions published after `cutoff`, for npm's `min-release-age`.
    pub fn keep_published_by(&mut self, cutoff: jiff::Timestamp) {
        let published = |version: &String| self.time.get(version)?.as_str()?.parse::<jiff::Timestamp>().ok();
        self.versions.retain(|version, _| published(version).is_none_or(|time| time <= cutoff));
    }

    /// The version to install: `locked` if it still fits, else the tag, else the best in the range.
    pub fn choose(&self, source: &NpmSource, locked: Option<&str>) -> Result<Release> {
        let range = source.range();
        let fits = |version: &&str| match &range {
            Some(range) => Version::parse(version).is_ok_and(|version| version.satisfies(range)),
            None => true,
        };
        let tagged = |tag: &str| {
            self.tags.get(tag).map(String::as_str).filter(fits).and_then(|version| self.release(version))
        };
        let chosen = locked.filter(fits).and_then(|version| self.release(version)).or_else(|| {
            match (&range, &*source.wanted) {
                (Some(range), _) => {
                    tagged("latest").filter(|it| it.deprecated.is_empty()).or_else(|| self.best_in(range))
                }
                (None, "" | "latest") => tagged("latest").or_else(|| self.best_in(&Range::any())),
                (None, tag) => tagged(tag),
            }
        });
        let name = &source.name;
        chosen.map(|release| Release { name: name.clone(), ..release }).ok_or_else(|| {
            let newest: Vec<&str> =
                self.newest_first().into_iter().map(|(_, text)| text).take(VERSIONS_SHOWN).collect();
            match newest[..] {
                [] => refused!("The registry has no version of {name} that can be installed."),
                _ => refused!(
                    "No version of {name} matches \"{}\". The newest are {}.",
                    source.wanted,
                    newest.join(", ")
                ),
            }
        })
    }

    /// The highest in the range, passing over deprecated versions while there is another.
    fn best_in(&self, range: &Range) -> Option<Release> {
        let versions = self.newest_first();
        let candidates = || {
            versions
                .iter()
                .filter(|(version, _)| version.satisfies(range))
                .filter_map(|(_, text)| self.release(text))
        };
        candidates().find(|release| release.deprecated.is_empty()).or_else(|| candidates().next())
    }

    fn newest_first(&self) -> Vec<(Version, &str)> {
        let mut versions: Vec<_> =
            self.versions.keys().filter_map(|text| Some((Version::parse(text).ok()?, &**text))).collect();
        versions.sort_by(|a, b| b.cmp(a));
        versions
    }

    fn release(&self, version: &str) -> Option<Release> {
        let release: Release = serde_json::from_str(self.versions.get(version)?.get()).ok()?;
        Some(Release { version: version.to_owned(), ..release })
    }
}

impl Release {
    /// Whether its `os` and `cpu` lists allow this machine.
    pub fn suits_this_machine(&self) -> bool {
        let allows = |list: &[String], ours: &str| {
            let (refused, named): (Vec<_>, Vec<_>) = list.iter().partition(|entry| entry.starts_with('!'));
            refused.iter().all(|entry| entry[1..] != *ours)
                && (named.is_empty() || named.iter().any(|entry| *entry == ours || *entry == "any"))
        };
        let in_nodes_words = |name| match name {
            "macos" => "darwin",
            "x86_64" => "x64",
            "aarch64" => "arm64",
            same => same,
        };
        allows(&self.os, in_nodes_words(std::env::consts::OS))
            && allows(&self.cpu, in_nodes_words(std::env::consts::ARCH))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn releases() -> Releases {
        let mut versions = serde_json::Map::new();
        for version in ["0.1.4", "1.2.0", "1.2.7", "1.2.8", "1.9.0", "1.10.0", "2.0.0-rc.1"] {
            let deprecated = if version == "1.2.8" { json!("broken") } else { json!(false) };
            versions.insert(version.into(), json!({"dist": {"tarball": "t"}, "deprecated": deprecated}));
        }
        let (tags, time) = (
            json!({"latest": "1.9.0", "next": "2.0.0-rc.1"}),
            json!({"1.9.0": "2026-02-01T00:00:00.000Z", "1.10.0": "2026-03-01T00:00:00.000Z"}),
        );
        serde_json::from_str(&json!({"dist-tags": tags, "versions": versions, "time": time}).to_string())
            .unwrap()
    }

    fn chosen(releases: &Releases, wanted: &str, locked: Option<&str>) -> Option<String> {
        releases.choose(&NpmSource::new("kit", wanted).unwrap(), locked).ok().map(|release| release.version)
    }

    #[test]
    fn versions_are_chosen_by_npms_rules() {
        for (wanted, locked, expected) in [
            ("", None, Some("1.9.0")),
            ("^1", None, Some("1.9.0")),
            (">1.9.0", None, Some("1.10.0")),
            ("~1.2 || ^0.1", None, Some("1.2.7")),
            ("1.2.8", None, Some("1.2.8")),
            ("next", None, Some("2.0.0-rc.1")),
            ("^2.0.0-rc", None, Some("2.0.0-rc.1")),
            ("^1", Some("1.2.0"), Some("1.2.0")),
            ("^1", Some("0.1.4"), Some("1.9.0")),
            ("^2", None, None),
            ("nightly", None, None),
        ] {
            assert_eq!(chosen(&releases(), wanted, locked).as_deref(), expected, "{wanted}");
        }
    }

    #[test]
    fn versions_newer_than_the_cutoff_are_passed_over() {
        let mut releases = releases();
        releases.keep_published_by("2026-01-01T00:00:00Z".parse().unwrap());
        assert_eq!(chosen(&releases, "", None).as_deref(), Some("1.2.7"));
    }
}
