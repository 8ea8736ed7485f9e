//! `/settings`: the common preferences, each stepped through its values and saved at once.

use serde_json::Value;

use crate::app::App;
use crate::app::hosting::After;
use crate::panels::{Picked, Picker, Row};

/// A label, the key in `settings.json`, its values with the default first, and help.
type Setting = (&'static str, &'static str, &'static str, &'static str);

#[rustfmt::skip]
const SETTINGS: &[Setting] = &[
    ("Theme", "theme", "system", "The colours. `system` takes them from your terminal."),
    ("Screen", "tuiMode", "fullscreen regular", "Fullscreen scrolls and searches by itself; regular uses your terminal's scrollback."),
    ("Hide thinking", "hideThinkingBlock", "false true", "Shows one line in place of the model's thinking."),
    ("Default thinking level", "defaultThinkingLevel", "medium high xhigh max off minimal low", "The level that new sessions start at."),
    ("Compact automatically", "compaction.enabled", "true false", "Summarises older messages when the context is nearly full."),
    ("Retry failed requests", "retry.enabled", "true false", "Tries again after overload and network errors."),
    ("Steering", "steeringMode", "one-at-a-time all", "How many waiting steering messages a turn takes."),
    ("Follow-ups", "followUpMode", "one-at-a-time all", "How many waiting follow-ups a turn takes."),
    ("Project trust", "defaultProjectTrust", "ask never always", "What to do in a folder that you have not decided on."),
    ("Skill commands", "enableSkillCommands", "true false", "Offers each skill as /skill:name."),
    ("Show images", "terminal.showImages", "true false", "Draws images where the terminal can."),
    ("Image width", "terminal.imageWidthCells", "60 80 120 40", "The most columns that an image takes."),
    ("Resize images", "images.autoResize", "true false", "Shrinks large images before a model gets them."),
    ("Block images", "images.blockImages", "false true", "Sends no image to any model."),
    ("Link addresses", "markdown.showLinkUrls", "false true", "Prints a link's address even where it can be clicked."),
    ("Cache miss notices", "notices.cacheMisses", "false true", "Says when a reply paid again for much of a prompt that was cached."),
    ("Cache warming notices", "notices.cacheWarming", "false true", "Says what each request that keeps the cache warm cost."),
    ("Summary cost notices", "notices.compactionCosts", "false true", "Says what each compaction and branch summary cost."),
    ("Double Escape", "doubleEscapeAction", "tree fork none", "What Escape twice opens from an empty editor."),
    ("Tree filter", "treeFilterMode", "default no-tools user-only labeled-only all", "The entries that /tree lists at first."),
    ("Quiet start", "quietStartup", "false header true", "`header` drops the list of what was loaded; `true` drops the header too."),
    ("On exit", "fullscreenExitOutput", "transcript resume-hint", "What fullscreen mode leaves on the terminal."),
    ("Scrollbar", "fullscreenScrollbar", "auto always hidden", "`auto` shows it while you are scrolled up."),
    ("Copy on select", "fullscreenCopyOnSelect", "true false", "Copies a selection when the button is released."),
    ("Wheel speed", "fullscreenWheelScrollLines", "auto 1 3 5 10", "Rows for each step of the mouse wheel."),
    ("Terminal's cursor", "showHardwareCursor", "false true", "Shows the terminal's own cursor instead of a drawn one."),
    ("Progress in the tab", "terminal.showTerminalProgress", "false true", "Tells the terminal when the agent is working."),
    ("Editor padding", "editorPaddingX", "0 1 2 3", "Free columns at each side of the editor."),
    ("Transcript padding", "outputPad", "1 0", "Free columns at each side of the transcript."),
    ("Suggestions", "autocompleteMaxVisible", "8 12 20 3 5", "Rows of the list below the editor."),
];

/// The setting's value as the table spells it.
fn current(settings: &Value, (_, key, values, _): &Setting) -> String {
    match key.split('.').try_fold(settings, |object, part| object.get(part)) {
        Some(Value::String(word)) => word.clone(),
        Some(other) => other.to_string(),
        None => values.split(' ').next().unwrap_or_default().into(),
    }
}

fn rows(settings: &Value) -> Vec<Row> {
    let row = |setting @ (label, key, _, help): &Setting| {
        Row { help: (*help).into(), ..Row::new(*label, current(settings, setting)) }.noted(*key)
    };
    SETTINGS.iter().map(row).collect()
}

impl App {
    pub(super) fn open_settings(&mut self, _: &str) {
        let mut picker = Picker::new("Settings", rows(&self.client.settings()));
        picker.confirm_hint = Some("changes");
        self.open(picker, |app, picker, picked| match picked {
            Picked::Chose(0) => {
                app.select_theme_from_list();
                After::Close
            }
            Picked::Chose(row) => {
                app.step_setting(&SETTINGS[row]);
                picker.set_rows(rows(&app.client.settings()));
                picker.select(row);
                After::Stay
            }
            Picked::Cancelled => After::Close,
            Picked::Moved(_) | Picked::Acted(..) => After::Stay,
        });
    }

    fn step_setting(&mut self, setting @ (_, key, values, _): &Setting) {
        let values: Vec<_> = values.split(' ').collect();
        let now = current(&self.client.settings(), setting);
        let next = values
            [values.iter().position(|value| *value == now).map_or(0, |index| (index + 1) % values.len())];
        let is_saved = self.save_setting(
            &key.split('.').collect::<Vec<_>>(),
            serde_json::from_str(next).unwrap_or(next.into()),
        );
        if is_saved && current(&self.client.settings(), setting) != next {
            self.inform(format!("Saved, but this project's .pi/settings.json sets {key} too, and it wins."));
        }
    }

    /// Each theme shows while the cursor is on it.
    fn select_theme_from_list(&mut self) {
        let mut names = self.client.theme_names();
        names.push("light/dark".into());
        let chosen =
            self.options.theme.clone().or(self.context.settings.theme.clone()).unwrap_or("system".into());
        let row = |name: &String| {
            Row::new(name, if name.contains('/') { "follows the terminal" } else { "" })
                .ticked(*name == chosen)
        };
        let picker = Picker::new("Theme", names.iter().map(row).collect())
            .starting_at(names.iter().position(|name| *name == chosen));
        self.open(picker, move |app, _, picked| {
            match picked {
                Picked::Moved(row) => {
                    app.show_theme(Some(&names[row]));
                    return After::Stay;
                }
                Picked::Chose(row) => {
                    app.options.theme = None;
                    app.save_setting(&["theme"], names[row].as_str().into());
                }
                Picked::Acted(..) | Picked::Cancelled => {}
            }
            app.select_theme();
            After::Close
        });
    }
}
