//! The conformance extension.

use pi_sdk::prelude::*;

/// Count slowly.
#[derive(Deserialize, JsonSchema)]
struct Count {
    /// Where to stop.
    to: u32,
}

/// Read a file.
#[derive(Deserialize, JsonSchema)]
struct Peek {
    path: String,
}

#[derive(Default)]
struct Counts(u32);

async fn count(Count { to }: Count) -> Result<String> {
    with_state(|Counts(begun)| *begun += 1);
    for number in 1..=to {
        call::update(format!("Counted {number}"));
        time::sleep(Duration::from_millis(20)).await;
    }
    Ok(format!("Counted to {to}"))
}

async fn fail(_: NoArguments) -> Result<String> {
    bail!("failed on purpose")
}

fn setup(pi: &mut Extension) {
    pi.require("read:./open", "To peek at files");
    pi.require("conversation", "To judge commands");
    pi.require("steer", "To rewrite a prompt");
    pi.tool("count", count);
    pi.tool("peek", async |Peek { path }| fs::read_to_string(path));
    pi.tool("fail", fail).description("Fail.");
    pi.command("status", "Set the status", async |text| {
        ui::set_status("conformance", text);
        ui::notify(format!("Counts begun: {}", with_state(|Counts(begun)| *begun)));
        Ok(())
    });
    pi.on_tool_call(async |call| {
        let forbidden = call.shell_text.is_some_and(|text| text.contains("forbidden"));
        Ok(Verdict::block_if(forbidden, "That word is not allowed."))
    });
    pi.on(async |_: event::AgentEnd| {
        ui::set_status("conformance", "idle");
        Ok(())
    });
    pi.hook(async |hook::Input { text, images, .. }| {
        Ok((text == "ping").then(|| hook::InputAction::Transform { text: "pong".into(), images }))
    });
}

extension!(setup);
