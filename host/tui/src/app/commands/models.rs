//! Choosing models and thinking levels.

use std::sync::Arc;

use pi_protocol::client::Direction;
use pi_protocol::{Model, ThinkingLevel};
use serde_json::Value;

use crate::app::App;
use crate::app::hosting::After;
use crate::input::Action;
use crate::panels::{Checked, Checklist, ChecklistItem, Picked, Picker, Row};
use crate::text::format;

fn describe(model: &Model) -> String {
    let mut facts = vec![model.name.clone(), format!("{} context", format::tokens(model.context_window))];
    facts.extend(model.reasoning.then(|| "thinks".into()));
    facts.extend(model.sees_images().then(|| "sees images".into()));
    facts.extend(
        (model.cost.output > 0.0)
            .then(|| format!("${} in, ${} out per million", model.cost.input, model.cost.output)),
    );
    facts.join(" · ")
}

impl App {
    /// The available models, those that cycling visits first, and how many of those there are.
    fn models_by_scope(&self) -> (Vec<Arc<Model>>, usize) {
        let scoped: Vec<_> = self.client.scoped_models().into_iter().map(|scoped| scoped.model).collect();
        let mut others = self.client.available_models();
        others.retain(|model| scoped.iter().all(|listed| listed.key() != model.key()));
        let count = scoped.len();
        ([scoped, others].concat(), count)
    }

    pub(in crate::app) fn select_model(&mut self, query: &str) {
        self.list_models(query, false);
    }

    /// The choice becomes the default, because there is none yet.
    pub(super) fn select_first_model(&mut self) {
        self.list_models("", true);
    }

    fn list_models(&mut self, query: &str, always_saves: bool) {
        let (models, _) = self.models_by_scope();
        let named: Vec<_> = models.iter().filter(|model| model.key() == query || model.id == query).collect();
        if let [model] = named[..] {
            return self.use_model(model.clone(), false);
        }
        let current = self
            .client
            .state()
            .model
            .and_then(|current| models.iter().position(|model| model.key() == current.key()));
        let settings = self.client.settings();
        let row = |(index, model): (usize, &Arc<Model>)| {
            let is_default =
                settings["defaultModel"] == model.id && settings["defaultProvider"] == model.provider;
            let row = Row { help: describe(model), ..Row::new(&model.id, &model.provider) };
            row.ticked(current == Some(index)).noted(if is_default { "default" } else { "" })
        };
        let mut picker = Picker::new("Model", models.iter().enumerate().map(row).collect())
            .with_actions(&[Action::SaveModels], &[]);
        picker.when_empty =
            "No model is ready. Run /login, or start your local server and run /reload.".into();
        let picker = if query.is_empty() {
            picker.starting_at(current)
        } else {
            picker.with_query(&query.replace('/', " "))
        };
        self.pick_or_save(picker, move |app, row, as_default| {
            app.use_model(models[row].clone(), as_default || always_saves)
        });
    }

    /// A list in which Enter chooses for now, and the picker's extra key also makes that the default.
    fn pick_or_save(&mut self, picker: Picker, then: impl Fn(&mut App, usize, bool) + 'static) {
        self.open(picker, move |app, _, picked| {
            match picked {
                Picked::Chose(row) => then(app, row, false),
                Picked::Acted(_, Some(row)) => then(app, row, true),
                Picked::Cancelled => {}
                Picked::Moved(_) | Picked::Acted(_, None) => return After::Stay,
            }
            After::Close
        });
    }

    fn use_model(&mut self, model: Arc<Model>, as_default: bool) {
        self.request(
            |client| async move { client.set_model(&model.provider, &model.id).await },
            move |app, model| {
                let mut save = |key, value: &str| app.save_setting(&[key], value.into());
                if as_default && save("defaultProvider", &model.provider) && save("defaultModel", &model.id) {
                    app.inform(format!("The default model is now {}.", model.key()));
                }
                if !app.work.is_busy() {
                    app.send_initial_prompts();
                }
            },
        );
    }

    pub(in crate::app) fn cycle_model(&mut self, direction: Direction) {
        self.request(
            |client| async move { Ok(client.cycle_model(direction).await) },
            |app, model| app.flash(model.map_or("There is no other model".into(), |model| describe(&model))),
        );
    }

    pub(in crate::app) fn cycle_thinking(&mut self) {
        self.request(
            |client| async move { Ok(client.cycle_thinking_level().await) },
            |app, level| {
                app.flash(
                    level.map_or("This model doesn't think".into(), |level| format!("Thinking: {level}")),
                )
            },
        );
    }

    pub(in crate::app) fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        self.footer.state.model.as_ref().map(|model| model.thinking_levels()).unwrap_or_default()
    }

    pub(super) fn select_thinking(&mut self, name: &str) {
        if !name.is_empty() {
            return match name.parse() {
                Ok(level) => self.use_thinking(level, false),
                Err(problem) => self.complain(problem),
            };
        }
        let levels = self.thinking_levels();
        let current = levels.iter().position(|level| *level == self.footer.state.thinking_level);
        let rows = levels
            .iter()
            .enumerate()
            .map(|(index, level)| Row::new(level.as_str(), "").ticked(current == Some(index)));
        let picker = Picker::new("Thinking level", rows.collect())
            .with_actions(&[Action::SaveThinking], &[])
            .starting_at(current);
        self.pick_or_save(picker, move |app, row, as_default| app.use_thinking(levels[row], as_default));
    }

    fn use_thinking(&mut self, wanted: ThinkingLevel, as_default: bool) {
        self.request(
            |client| async move { Ok(client.set_thinking_level(wanted).await) },
            move |app, level| {
                if level != wanted {
                    app.inform(format!("This model has no level {wanted}, so it thinks at {level}."));
                }
                if as_default && app.save_setting(&["defaultThinkingLevel"], level.as_str().into()) {
                    app.inform(format!("The default thinking level is now {level}."));
                }
            },
        );
    }

    pub(super) fn select_scoped_models(&mut self, _: &str) {
        let (models, scoped_count) = self.models_by_scope();
        let levels: Vec<_> =
            self.client.scoped_models().into_iter().map(|scoped| scoped.thinking_level).collect();
        let item = |(index, model): (usize, &Arc<Model>)| ChecklistItem {
            group: model.provider.clone(),
            label: model.id.clone(),
            detail: describe(model),
            checked: index < scoped_count,
        };
        let items = models.iter().enumerate().map(item).collect();
        let checklist = Checklist::new(
            "Models to cycle through (none means all)",
            items,
            &[Action::SaveModels, Action::MoveUp, Action::MoveDown],
        );
        self.open(checklist, move |app, checklist, outcome| {
            let pattern = |index: usize| match levels.get(index) {
                Some(Some(level)) => format!("{}:{level}", models[index].key()),
                _ => models[index].key(),
            };
            let patterns: Vec<_> = checklist.checked().into_iter().map(pattern).collect();
            if outcome != Checked::Cancelled {
                app.client.set_scoped_models(&patterns);
                app.refresh_all();
            }
            let saved = if patterns.is_empty() { Value::Null } else { patterns.into() };
            if outcome == Checked::Saved && app.save_setting(&["enabledModels"], saved) {
                app.inform("Saved the models to cycle through.");
            }
            After::Close
        });
    }
}
