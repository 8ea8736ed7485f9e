//! An extension whose offers and permissions are all in its description, as a published one's are.
//!
//! It blocks calls that mention `forbidden`, answers `ping` on the bus, and shares a tool name with `hello`.

use pi_sdk::prelude::*;

fn setup(pi: &mut Extension) {
    pi.require("conversation", "To judge tool calls");
    pi.optional("env:GUARD_NAME", "To greet you by name");
    pi.on_start(async || {
        ui::notify("The guard has started.");
        Ok(())
    });
    pi.on_tool_call(async |call| {
        Ok(Verdict::block_if(call.arguments.to_string().contains("forbidden"), "That word is not allowed."))
    });
    pi.on_bus("ping", async |count: u32| {
        bus::emit("pong", count + 1);
        Ok(())
    });
    pi.tool("greet", async |_: NoArguments| Ok(format!("The guard greets {:?}.", env::var("GUARD_NAME")?)))
        .description("Greet the user");
}

extension!(setup);
