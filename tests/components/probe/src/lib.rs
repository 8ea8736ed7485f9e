//! An extension that does what a test tells it to, through the SDK.
//!
//! A step is an array, such as `["fs.read", "a.txt"]`. The tool `probe {step}` returns its outcome, and the
//! command `/probe STEP` shows it in a notice. The `probe` key of the settings holds a [`plan::Plan`] of hooks,
//! events and the like to register at start. It asks for no permission: tests add them with `--allow`.

mod conversation;
mod faults;
mod plan;
mod screen;
mod step;
mod system;

use pi_sdk::prelude::*;

use step::Step;

/// Runs one step.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The step's name, then its arguments.
    step: Vec<Value>,
}

async fn tool(arguments: Arguments) -> Result<ToolOutput> {
    let step = Step(arguments.step);
    Ok(match step.name() {
        "output" => step.get(1)?,
        _ => step.run().await?.to_string().into(),
    })
}

/// Tells the test something, in a notice that starts with `probe TOPIC `.
fn report(topic: &str, value: Value) {
    ui::notify(format!("probe {topic} {value}"));
}

fn setup(pi: &mut Extension) {
    pi.tool("probe", tool).label("Probe");
    pi.command("probe", "Run one step", async |text| {
        report("outcome", Step(pi_sdk::serde_json::from_str(&text)?).outcome().await);
        Ok(())
    })
    .choices(&["alpha-choice", "beta-choice"]);
    pi.shortcut("ctrl+alt+p", "Report a key press", async || {
        report("shortcut", json!(true));
        Ok(())
    });
    pi.switch("probe-switch", "A switch of the probe");
    pi.flag("probe-text", "A text flag of the probe", Some("unset"));
    pi.setting("probeSaved");
    pi.eager();
    pi.on_start(plan::install);
}

extension!(setup);
