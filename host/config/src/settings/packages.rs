//! The settings that list packages and resources.

use serde::Deserialize;

/// What a package or a folder can contribute.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    /// Components and scripts.
    Extensions,
    /// Skills.
    Skills,
    /// Prompt templates.
    Prompts,
    /// Themes.
    Themes,
}

impl ResourceKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Extensions, Self::Skills, Self::Prompts, Self::Themes];

    /// Its key in settings and manifests, which is also the name of its conventional folder.
    pub fn key(self) -> &'static str {
        match self {
            Self::Extensions => "extensions",
            Self::Skills => "skills",
            Self::Prompts => "prompts",
            Self::Themes => "themes",
        }
    }
}

/// Paths and patterns for each kind of resource. An absent list differs from an empty one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct ResourceLists {
    extensions: Option<Vec<String>>,
    skills: Option<Vec<String>>,
    prompts: Option<Vec<String>>,
    themes: Option<Vec<String>>,
}

impl ResourceLists {
    /// The list for one kind.
    pub fn get(&self, kind: ResourceKind) -> Option<&[String]> {
        match kind {
            ResourceKind::Extensions => self.extensions.as_deref(),
            ResourceKind::Skills => self.skills.as_deref(),
            ResourceKind::Prompts => self.prompts.as_deref(),
            ResourceKind::Themes => self.themes.as_deref(),
        }
    }
}

/// An entry of `packages`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "expected a source, or an object with \"source\" and lists of patterns")]
pub enum PackageEntry {
    /// Everything that the package declares.
    Whole(String),
    /// Some of it.
    Filtered(PackageFilter),
}

/// The object form of a `packages` entry.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct PackageFilter {
    /// The package.
    pub source: String,
    /// With `false`, only what the patterns name changes, on top of the user's entry for the same package.
    pub autoload: Option<bool>,
    /// The patterns.
    #[serde(flatten)]
    pub patterns: ResourceLists,
}

impl PackageEntry {
    /// The source, as written.
    pub fn source(&self) -> &str {
        match self {
            Self::Whole(source) | Self::Filtered(PackageFilter { source, .. }) => source,
        }
    }

    /// The patterns for one kind, if the entry has any.
    pub fn patterns(&self, kind: ResourceKind) -> Option<&[String]> {
        match self {
            Self::Whole(_) => None,
            Self::Filtered(filter) => filter.patterns.get(kind),
        }
    }

    /// Whether it has `autoload: false`.
    pub fn is_delta(&self) -> bool {
        matches!(self, Self::Filtered(PackageFilter { autoload: Some(false), .. }))
    }
}

/// The packages and resource paths of one settings file. They are never merged: paths start at the file's folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct ResourceSettings {
    /// `packages`.
    pub packages: Vec<PackageEntry>,
    extensions: Vec<String>,
    skills: Vec<String>,
    prompts: Vec<String>,
    themes: Vec<String>,
}

impl ResourceSettings {
    /// The paths and patterns for one kind.
    pub fn entries(&self, kind: ResourceKind) -> &[String] {
        match kind {
            ResourceKind::Extensions => &self.extensions,
            ResourceKind::Skills => &self.skills,
            ResourceKind::Prompts => &self.prompts,
            ResourceKind::Themes => &self.themes,
        }
    }
}
