//! What the conformance extension does, whatever its language.

use pi_tests::{Model, Reply, Rpc, Value, assert_contains, assert_lacks, json};

use crate::project::Project;

/// A model that answers the prompt `[TOOL, ARGUMENTS]` with that call.
pub fn obedient_model() -> Model {
    Model::answering(|request| match serde_json::from_str::<(String, Value)>(&request.prompt()) {
        Ok((tool, arguments)) if request.roles().last() == Some(&"user") => Reply::call(&tool, arguments),
        _ => Reply::text("Done."),
    })
}

/// A conversation with the extension and an obedient model.
struct Subject<'a> {
    project: &'a Project,
    model: Model,
    rpc: Rpc,
}

/// Builds the project, which has adopted the extension, and puts it through everything.
pub fn check(project: &Project) {
    project.build().success();
    let mut subject = Subject::start(project);
    subject.stops_when_cancelled();
    subject.wait_for_status("idle");
    subject.reports_progress();
    subject.reads_only_what_is_granted();
    subject.guards_the_shell();
    subject.rewrites_a_prompt();
    subject.fails_without_losing_its_state();
}

impl<'a> Subject<'a> {
    fn start(project: &'a Project) -> Self {
        let model = obedient_model();
        let rpc = project.converse(&model).rpc();
        Self { project, model, rpc }
    }

    /// The result's text, and whether it is an error.
    fn call(&mut self, tool: &str, arguments: Value) -> (String, bool) {
        let events = self.rpc.prompt(&json!([tool, arguments]).to_string());
        let end = events.iter().find(|event| event["type"] == "tool_execution_end").expect("a result");
        (end["result"]["content"][0]["text"].as_str().expect("text").into(), end["isError"] == true)
    }

    fn wait_for_status(&mut self, text: &str) {
        self.rpc.wait_until(text, |event| event["method"] == "setStatus" && event["statusText"] == text);
    }

    fn reports_progress(&mut self) {
        assert_eq!(self.call("count", json!({"to": 3})), ("Counted to 3".into(), false));
        let request = self.model.last();
        let offered = request.tool("count").expect("the tool");
        assert_eq!(offered["description"], "Count slowly.");
        let schema = &offered["parameters"];
        assert_eq!(schema["required"], json!(["to"]));
        assert_eq!(schema["properties"]["to"]["type"], "integer");
        assert_eq!(schema["properties"]["to"]["description"], "Where to stop.");
        let is_progress = |event: &Value| event["partialResult"]["content"][0]["text"] == "Counted 1";
        assert!(self.rpc.seen().iter().any(is_progress), "no progress was reported");
        assert!(self.call("count", json!({"to": "far"})).1);
    }

    fn stops_when_cancelled(&mut self) {
        self.rpc.submit(&json!(["count", {"to": 1_000_000}]).to_string());
        self.rpc.wait_for("tool_execution_update");
        self.rpc.call(json!({"type": "abort"}));
        assert_eq!(self.rpc.wait_for("tool_execution_end")["isError"], true);
        self.rpc.wait_for("agent_settled");
    }

    fn reads_only_what_is_granted(&mut self) {
        let world = &self.project.world;
        world.write("open/é \"q\" 😀.txt", "Grüße");
        world.write("closed.txt", "hidden text");
        assert_eq!(self.call("peek", json!({"path": "open/é \"q\" 😀.txt"})), ("Grüße".into(), false));

        let (refusal, failed) = self.call("peek", json!({"path": "closed.txt"}));
        assert!(failed);
        assert_contains!(refusal, "--allow");
        assert_lacks!(refusal, "hidden text");

        // Whether this is an error is the language's choice, but it may not end the instance.
        world.write("open/latin-1.txt", b"Gr\xfc\xdfe");
        assert_lacks!(self.call("peek", json!({"path": "open/latin-1.txt"})).0, "crashed");
    }

    fn guards_the_shell(&mut self) {
        let (reason, failed) = self.call("bash", json!({"command": "touch forbidden"}));
        assert!(failed && !self.project.world.exists("forbidden"));
        assert_contains!(reason, "That word is not allowed.");
        assert!(!self.call("bash", json!({"command": "touch allowed"})).1);
        assert!(self.project.world.exists("allowed"));
    }

    fn rewrites_a_prompt(&mut self) {
        self.rpc.prompt("ping");
        assert_eq!(self.model.last().prompt(), "pong");
    }

    fn fails_without_losing_its_state(&mut self) {
        let (message, failed) = self.call("fail", json!({}));
        assert!(failed);
        assert_contains!(message, "failed on purpose");

        self.rpc.submit("/status busy ✓");
        self.wait_for_status("busy ✓");
        // A trap, or an ignored cancellation, would have started a new instance.
        self.rpc.wait_for_notice("Counts begun: 2");
    }
}
