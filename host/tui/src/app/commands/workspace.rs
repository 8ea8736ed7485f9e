//! Tools, trust, reloading and help.

use crate::app::App;
use crate::app::hosting::After;
use crate::input::Action;
use crate::panels::{Checked, Checklist, ChecklistItem};
use crate::text::format;
use crate::transcript::{Content, Report};

impl App {
    pub(super) fn select_tools(&mut self, _: &str) {
        let tools = self.client.tools();
        let item = |tool: &pi_protocol::client::ToolInfo| ChecklistItem {
            group: tool.source_info.source.clone(),
            label: tool.spec.name.clone(),
            detail: format::excerpt(&tool.spec.description),
            checked: tool.active,
        };
        self.open(
            Checklist::new("Tools for this session", tools.iter().map(item).collect(), &[]),
            move |app, checklist, outcome| {
                if outcome != Checked::Cancelled {
                    let names: Vec<_> =
                        checklist.checked().into_iter().map(|index| tools[index].spec.name.clone()).collect();
                    app.client.set_active_tools(&names);
                    app.flash(format!("{} on", format::count(names.len(), "tool")));
                }
                After::Close
            },
        );
    }

    pub(super) fn decide_trust(&mut self, _: &str) {
        let question = format!(
            "Trust {}?\nA trusted folder's own settings, skills, templates and extensions are used. At the moment they are {}.",
            format::home_path(&self.context.cwd),
            if self.client.is_trusted() { "in use" } else { "not in use" },
        );
        self.choose(
            question,
            vec![("Don't trust it".into(), false), ("Trust it".into(), true)],
            |app, trusted| {
                app.on_success(app.client.set_trusted(trusted), |app, ()| app.reload(""));
            },
        );
    }

    pub(super) fn reload(&mut self, _: &str) {
        self.request(
            |client| async move { client.reload().await },
            |app, ()| {
                app.appearance.forget();
                app.refresh_all();
                app.inform("Reloaded.");
            },
        );
    }

    pub(super) fn list_hotkeys(&mut self, _: &str) {
        use Action::*;
        let keymap = &self.context.keymap;
        let section = |(title, first, last): (&str, _, _)| {
            let row = |action: Action| {
                let keys: Vec<_> = keymap.keys(action).iter().map(ToString::to_string).collect();
                (!keys.is_empty()).then(|| (keys.join(", "), action.help().into()))
            };
            (title.to_owned(), Action::range(first, last).filter_map(row).collect())
        };
        let groups = [
            ("Editor", CursorUp, Complete),
            ("Transcript, in fullscreen mode", PageUp, Bottom),
            ("Conversation", Interrupt, Dequeue),
        ];
        let mut sections = Vec::from(groups.map(section));
        sections.extend(
            Some(self.client.shortcuts())
                .filter(|keys| !keys.is_empty())
                .map(|keys| ("Extensions".into(), keys)),
        );
        self.transcript.push(Content::Report(Report::Fields(sections)));
    }

    pub(super) fn show_changelog(&mut self, _: &str) {
        match self.options.changelog.trim() {
            "" => self.inform("This build has no changelog."),
            changelog => {
                self.transcript.push(Content::Report(Report::Markdown(changelog.into())));
                if self.terminal.mode() == crate::TuiMode::Fullscreen {
                    self.viewport.show_last_from_its_start(&mut self.transcript);
                }
            }
        }
    }
}
