//! The smallest extension: one tool and one command.

use pi_sdk::prelude::*;

/// Greet someone by name.
#[derive(Deserialize, JsonSchema)]
struct Greet {
    /// Who to greet.
    name: String,
}

fn setup(pi: &mut Extension) {
    pi.tool("greet", async |Greet { name }| Ok(format!("Hello, {name}!")));
    pi.command("hello", "Say hello", async |name| {
        ui::notify(format!("Hello, {}!", if name.is_empty() { "world" } else { &name }));
        Ok(())
    });
}

extension!(setup);

#[cfg(test)]
mod tests {
    use pi_sdk::testing::FakeHost;

    use super::*;

    #[test]
    fn greets_by_name() -> Result<()> {
        let host = FakeHost::new(setup);
        assert_eq!(host.call_tool("greet", json!({"name": "Ada"}))?.text(), "Hello, Ada!");
        host.command("hello", "")?;
        assert_eq!(host.scene().notices, ["Hello, world!"]);
        Ok(())
    }
}
