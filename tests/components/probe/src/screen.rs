//! Steps that use the UI.

use pi_sdk::prelude::*;
use pi_sdk::ui::{Dialog, Placement};
use pi_sdk::view::{Event, View};

use crate::step::Step;

pub async fn run(step: &Step) -> Result<Value> {
    let text = step.text(1);
    let lines = [text.to_owned()];
    Ok(match step.name() {
        "ui.warn" => json!(ui::warn(text)),
        "ui.status" => json!(ui::set_status("probe", text)),
        "ui.clear-status" => json!(ui::clear_status("probe")),
        "ui.widget-above" => json!(ui::set_widget("above", &lines, Placement::AboveEditor)),
        "ui.widget-below" => json!(ui::set_widget("below", &lines, Placement::BelowEditor)),
        "ui.clear-widget" => json!(ui::clear_widget(text)),
        "ui.header" => json!(ui::set_header(Some(&lines))?),
        "ui.footer" => json!(ui::set_footer(Some(&lines))?),
        "ui.footer-data" => json!(ui::footer_data()),
        "ui.title" => json!(ui::set_title(text)),
        "ui.working" => json!(ui::set_working_message(Some(text))),
        "ui.select" => json!(ui::select(text, &["red", "green"]).await),
        "ui.confirm" => json!(ui::confirm(text, "Sure?").await),
        "ui.timed-confirm" => json!(ui::confirm(Dialog::timed(text, step.duration(2)?), "Sure?").await),
        "ui.input" => json!(ui::input(text, Some("hint")).await),
        "ui.edit" => json!(ui::edit(text, "draft").await),
        "ui.editor-text" => json!(ui::editor_text()?),
        "ui.set-editor-text" => json!(ui::set_editor_text(text)),
        "ui.paste" => json!(ui::paste(text)),
        "ui.size" => json!(ui::terminal_size().map(|size| [size.width, size.height])),
        "ui.has-color" => json!(Theme::current().fg(Color::Accent, "a") != "a"),
        "ui.themes" => pi_sdk::theme::all().into_iter().map(|theme| theme.name).collect(),
        "ui.set-theme" => json!(pi_sdk::theme::set(text)?),
        "ui.keys-of" => json!(ui::keys_of(text)),
        "ui.expand" => {
            ui::set_tools_expanded(true);
            json!(ui::tools_expanded())
        }
        "ui.redraw" => json!(ui::redraw(None)),
        "view.hidden" => {
            let view = View::overlay(json!({}))?;
            view.draw(&[text.to_owned()]);
            view.next().await;
            view.next().await;
            view.set_hidden(true);
            std::future::pending().await
        }
        "view.panel" => collect_keys(View::panel()?).await,
        "view.overlay" => collect_keys(View::overlay(json!({"width": 40}))?).await,
        "view.mouse" => watch_mouse(View::overlay(json!({"width": 60, "row": 3, "col": 10}))?).await,
        "view.stuck" => {
            let view = View::editor()?;
            view.draw(&["stuck editor".to_owned()]);
            std::future::pending().await
        }
        "view.editor" => {
            let view = View::editor()?;
            let typed = collect_keys(&view).await;
            json!(view.submit(typed.as_str().unwrap_or_default())?)
        }
        _ => return step.unknown(),
    })
}

/// Shows what is typed, until Enter. Its timeouts check that no key is lost to them.
async fn collect_keys(view: impl std::borrow::Borrow<View>) -> Value {
    let (view, mut typed) = (view.borrow(), String::new());
    loop {
        view.draw(&[format!("view of {} holds <{typed}>", view.size().width)]);
        match time::timeout(Duration::from_millis(20), view.next()).await {
            Ok(Event::Key(key)) if key.name == "enter" => return json!(typed),
            Ok(Event::Key(key)) if key.name == "ctrl+d" => view.pass(&key),
            Ok(Event::Key(key)) if key.name == "tab" => {
                view.set_text(&typed);
                crate::report("editor", json!(ui::editor_text().ok()));
            }
            Ok(Event::Key(key)) => typed += key.text().unwrap_or(&key.name),
            Ok(Event::Closed) => return Value::Null,
            Ok(Event::Resize(_) | Event::Text(_)) | Err(_) => {}
        }
    }
}

/// Lists mouse events, and leaves the keys to the editor at a right click.
async fn watch_mouse(view: View) -> Value {
    let mut seen = vec!["mouse".to_owned()];
    view.draw(&seen);
    while let Some(mouse) = view.next_mouse().await {
        let corner = view.bounds().map(|bounds| (bounds.col, bounds.row));
        view.set_focused(mouse.button != "right");
        seen.insert(0, format!("{} {} {},{} of {corner:?}", mouse.button, mouse.kind, mouse.x, mouse.y));
        seen.truncate(3);
        view.draw(&seen);
    }
    Value::Null
}
