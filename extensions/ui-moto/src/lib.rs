//! A header of one rule, with the model and the folder in its middle.

use pi_common::{one_line, register_once};
use pi_sdk::prelude::*;

/// The colours at the rule's ends and at its middle.
const EDGE: [u8; 3] = [30, 80, 200];
const MIDDLE: [u8; 3] = [110, 190, 255];
/// pi leaves a cell free on each side of the header.
const MARGINS: usize = 2;

fn setup(pi: &mut Extension) {
    pi.require("ui", "To replace the header");
    pi.on(async |_: event::UiStart| {
        register_once(listen)?;
        draw()
    });
}

fn listen(pi: &mut Extension) {
    pi.on(async |_: event::ModelSelect| draw());
    pi.on(async |_: event::Resize| draw());
    pi.on(async |_: event::ThemeChange| draw());
}

fn draw() -> Result<()> {
    let Some(ui::Size { width, .. }) = ui::terminal_size() else { return Ok(()) };
    let width = width.saturating_sub(MARGINS);
    let model = model::current().map_or_else(|| "no model".to_owned(), |model| model.id);
    let cwd = env::info().cwd;
    let folder = cwd.file_name().unwrap_or(cwd.as_os_str()).display();
    let label = format!(" {} ", one_line(&format!("PI / {model} / {folder}"), width.saturating_sub(4)));

    let theme = Theme::current();
    let spare = width.saturating_sub(text::width(&label));
    let left = spare / 2;
    let dash = |distance: usize| theme.rgb(shade(distance as f32 / left.max(1) as f32), '─');
    let (before, after): (String, String) =
        ((0..left).map(dash).collect(), (0..spare - left).rev().map(dash).collect());
    let rule = theme.bold(format!("{before}{}{after}", theme.rgb(MIDDLE, label)));
    ui::set_header(Some(&[String::new(), rule, String::new()]))
}

/// The colour at this share of the way from the edge to the middle.
fn shade(share: f32) -> [u8; 3] {
    std::array::from_fn(|at| (f32::from(EDGE[at]) * (1.0 - share) + f32::from(MIDDLE[at]) * share) as u8)
}

extension!(setup);
