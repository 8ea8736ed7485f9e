//! Driving the `probe` component. Its steps are listed in `tests/components/probe`.

use std::ops::{Deref, DerefMut};

use pi_tests::{Pi, Reply, Rpc, Value, World, assert_contains, component, json};

/// The permissions under which a hook is both called and obeyed.
pub const STEERING: &[&str] = &["conversation", "steer"];

/// A run with the probe loaded, and these permissions added to it.
pub fn with_probe(world: &World, allowed: &[&str]) -> Pi {
    let flags = allowed.iter().flat_map(|permission| ["--allow", permission]);
    world.pi(flags).extension(component("probe"))
}

/// Runs one prompt in print mode, and expects success.
#[track_caller]
pub fn print(world: &World, allowed: &[&str]) -> pi_tests::Output {
    with_probe(world, allowed).args(["-p", "Go"]).run().success()
}

/// Says what the probe registers when it starts.
pub fn plan(world: &World, plan: Value) {
    world.settings(json!({"probe": plan.to_string()}));
}

/// Has the probe give this answer whenever the hook fires.
pub fn answer_hook(world: &World, hook: &str, answer: Value) {
    plan(world, json!({"hooks": {hook: ["echo", answer]}}));
}

/// Has the probe report these events.
pub fn watch(world: &World, events: &[&str]) {
    let events: Value = events.iter().map(|name| (*name, json!(["echo", null]))).collect();
    plan(world, json!({"events": events}));
}

/// A reply that calls the probe's tool.
pub fn call(step: Value) -> Reply {
    Reply::call("probe", json!({"step": step}))
}

/// A reply that runs a shell command.
pub fn bash(command: &str) -> Reply {
    Reply::call("bash", json!({"command": command}))
}

/// A world whose model gives this reply, and then ends the run.
pub fn replying(reply: Reply) -> World {
    World::scripted([reply, Reply::text("Done.")])
}

/// A world whose model says the same to everything.
pub fn chatty() -> World {
    World::answering(|_| Reply::text("Done."))
}

/// The tool result that the model saw last.
#[track_caller]
pub fn last_result(world: &World) -> String {
    world.model().last().tool_results().pop().expect("a tool result")
}

/// The probe in RPC mode.
pub struct Probe(pub Rpc);

impl Probe {
    pub fn start(world: &World, allowed: &[&str]) -> Self {
        Self(with_probe(world, allowed).rpc())
    }

    /// Starts a step without waiting for it.
    pub fn begin(&mut self, step: &Value) {
        self.submit(&format!("/probe {step}"));
    }

    /// Takes the oldest report on a topic.
    #[track_caller]
    pub fn report(&mut self, topic: &str) -> Value {
        let marker = format!("probe {topic} ");
        let notice = self.wait_for_notice(&marker);
        serde_json::from_str(notice.split_once(&marker).expect("the marker").1).expect("a report in JSON")
    }

    #[track_caller]
    pub fn outcome(&mut self, step: Value) -> Value {
        self.begin(&step);
        self.report("outcome")
    }

    /// Runs a step that must succeed, and returns its value.
    #[track_caller]
    pub fn ok(&mut self, step: Value) -> Value {
        let mut outcome = self.outcome(step.clone());
        assert!(outcome.get("ok").is_some(), "{step} gave {outcome}");
        outcome["ok"].take()
    }

    /// Runs a step that must fail with this kind of error, and returns the message.
    #[track_caller]
    pub fn fails(&mut self, step: Value, kind: &str) -> String {
        let outcome = self.outcome(step.clone());
        assert!(outcome["kind"] == kind, "{step} gave {outcome}");
        outcome["error"].as_str().expect("a message").to_owned()
    }

    /// Runs a step that must be refused, by name and with the flag that would allow it.
    #[track_caller]
    pub fn needs(&mut self, step: Value, permission: &str) {
        let refusal = self.fails(step, "Denied");
        assert_contains!(refusal, "probe may not ");
        assert_contains!(refusal.replace('\'', ""), format!("--allow {permission}"));
    }

    /// The id of the first entry with a message of this role.
    #[track_caller]
    pub fn first_entry(&mut self, role: &str) -> Value {
        let entries = self.call(json!({"type": "get_entries"}))["entries"].take();
        let found =
            entries.as_array().expect("entries").iter().find(|entry| entry["message"]["role"] == role);
        found.expect("such an entry")["id"].clone()
    }
}

impl Deref for Probe {
    type Target = Rpc;

    fn deref(&self) -> &Rpc {
        &self.0
    }
}

impl DerefMut for Probe {
    fn deref_mut(&mut self) -> &mut Rpc {
        &mut self.0
    }
}
