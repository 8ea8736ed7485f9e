//! The settings that the interface reads.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::TuiMode;

/// A capability that is on, off, `"auto"` or a protocol's name.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Detection {
    Switch(bool),
    Named(String),
}

impl Default for Detection {
    fn default() -> Self {
        Self::Named("auto".into())
    }
}

/// The `terminal` object.
#[derive(Clone, Debug)]
pub struct TerminalSettings {
    pub show_images: bool,
    pub image_width: usize,
    pub show_progress: bool,
    pub hyperlinks: Detection,
    pub images: Detection,
    pub true_color: Detection,
}

impl Default for TerminalSettings {
    fn default() -> Self {
        Settings::read(&Value::Null).terminal
    }
}

/// What the start screen shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Startup {
    Everything,
    Header,
    Nothing,
}

/// What Escape does when pressed twice in an empty editor.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DoubleEscape {
    #[default]
    Tree,
    Fork,
    None,
}

/// When the scrollbar shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scrollbar {
    /// While scrolled up.
    #[default]
    Auto,
    Always,
    Hidden,
}

/// Which entries `/tree` lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TreeFilter {
    #[default]
    Default,
    NoTools,
    UserOnly,
    LabeledOnly,
    All,
}

/// Display settings. One with a wrong type takes its default and leaves the others alone.
#[derive(Clone, Debug)]
pub struct Settings {
    pub theme: Option<String>,
    pub mode: TuiMode,
    pub startup: Startup,
    pub hide_thinking: bool,
    pub external_editor: Option<String>,
    pub double_escape: DoubleEscape,
    pub tree_filter: TreeFilter,
    pub skip_summary_prompt: bool,
    pub transcript_on_exit: bool,
    pub scrollbar: Scrollbar,
    pub copy_on_select: bool,
    /// `None` speeds up with the wheel.
    pub wheel_lines: Option<usize>,
    pub editor_padding: usize,
    pub output_padding: usize,
    pub visible_completions: usize,
    pub hardware_cursor: bool,
    pub code_indent: String,
    pub show_link_urls: bool,
    pub draws_diagrams: bool,
    pub tells_cache_misses: bool,
    pub tells_cache_warming: bool,
    pub tells_summary_costs: bool,
    pub terminal: TerminalSettings,
}

fn get<T: DeserializeOwned>(settings: &Value, pointer: &str) -> Option<T> {
    T::deserialize(settings.pointer(pointer)?).ok()
}

impl Settings {
    pub fn read(all: &Value) -> Self {
        let number =
            |pointer, default: usize, least, most| get(all, pointer).unwrap_or(default).clamp(least, most);
        let notice = |pointer| get(all, pointer).or(get(all, "/showCacheMissNotices")).unwrap_or(false);
        Self {
            tells_cache_misses: notice("/notices/cacheMisses"),
            tells_cache_warming: notice("/notices/cacheWarming"),
            tells_summary_costs: notice("/notices/compactionCosts"),
            theme: get(all, "/theme"),
            mode: get(all, "/tuiMode").unwrap_or_default(),
            startup: match get(all, "/quietStartup") {
                Some(Detection::Switch(true)) => Startup::Nothing,
                Some(Detection::Named(name)) if name == "header" => Startup::Header,
                _ => Startup::Everything,
            },
            hide_thinking: get(all, "/hideThinkingBlock").unwrap_or(false),
            external_editor: get(all, "/externalEditor"),
            double_escape: get(all, "/doubleEscapeAction").unwrap_or_default(),
            tree_filter: get(all, "/treeFilterMode").unwrap_or_default(),
            skip_summary_prompt: get(all, "/branchSummary/skipPrompt").unwrap_or(false),
            transcript_on_exit: get::<String>(all, "/fullscreenExitOutput")
                .is_none_or(|output| output != "resume-hint"),
            scrollbar: get(all, "/fullscreenScrollbar").unwrap_or_default(),
            copy_on_select: get(all, "/fullscreenCopyOnSelect").unwrap_or(true),
            wheel_lines: get(all, "/fullscreenWheelScrollLines").map(|lines: usize| lines.clamp(1, 100)),
            editor_padding: number("/editorPaddingX", 0, 0, 3),
            output_padding: number("/outputPad", 1, 0, 1),
            visible_completions: number("/autocompleteMaxVisible", 8, 3, 20),
            hardware_cursor: get(all, "/showHardwareCursor")
                .unwrap_or_else(|| std::env::var_os("PI_HARDWARE_CURSOR").is_some_and(|value| value == "1")),
            code_indent: get(all, "/markdown/codeBlockIndent").unwrap_or("  ".into()),
            draws_diagrams: get::<String>(all, "/markdown/mermaid").is_none_or(|mode| mode != "off"),
            show_link_urls: get(all, "/markdown/showLinkUrls").unwrap_or(false),
            terminal: TerminalSettings {
                show_images: get(all, "/terminal/showImages").unwrap_or(true),
                image_width: number("/terminal/imageWidthCells", 60, 1, 250),
                show_progress: get(all, "/terminal/showTerminalProgress").unwrap_or(false),
                hyperlinks: get(all, "/terminal/hyperlinks").unwrap_or_default(),
                images: get(all, "/terminal/images").unwrap_or_default(),
                true_color: get(all, "/terminal/trueColor").unwrap_or_default(),
            },
        }
    }
}
