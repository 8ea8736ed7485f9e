//! What an extension adds to a run of one prompt, as seen over RPC and by the model.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use pi_tests::{Pi, Reply, Rpc, Value, World, json};
use serde::{Deserialize, Serialize};

use crate::subject::Subject;

/// A scratch home and project, as pi's own extensions have them. No network and no program.
const ALLOWED: [&str; 11] = [
    "conversation",
    "steer",
    "ui",
    "agents",
    "read:~",
    "write:~",
    "write:~/.pi",
    "write:$AGENT",
    "read:.",
    "write:.",
    "write:.pi",
];

/// The two programs describe these in their own words.
const BUILT_IN_TOOLS: [&str; 7] = ["read", "write", "edit", "bash", "grep", "find", "ls"];

const DIALOGS: [&str; 4] = ["select", "confirm", "input", "editor"];

#[derive(Default, Serialize, Deserialize)]
pub struct Observation {
    /// Why the run didn't get through.
    failure: Option<String>,
    /// The declaration of each tool that the model was offered.
    tools: BTreeMap<String, Value>,
    /// The description of each extension command.
    commands: BTreeMap<String, Value>,
    errors: Vec<String>,
}

impl Observation {
    pub fn in_pi(subject: Option<&Subject>) -> Self {
        let world = World::answering(|_| Reply::text("Hello."));
        Self::of(&world, world.reference_pi(["--offline"]), subject)
    }

    pub fn in_ours(subject: Option<&Subject>) -> Self {
        let world = World::answering(|_| Reply::text("Hello."));
        let allowed =
            ALLOWED.iter().filter(|_| subject.is_some()).flat_map(|permission| ["--allow", permission]);
        // An example may also run git, and have what its providers ask for.
        let accepts =
            subject.filter(|subject| subject.is_example).map(|_| ["--grant", "--allow", "exec:git"]);
        Self::of(&world, world.pi(allowed.chain(accepts.into_iter().flatten())).arg("--offline"), subject)
    }

    fn of(world: &World, pi: Pi, subject: Option<&Subject>) -> Self {
        let pi = pi.arg("--no-extensions");
        let mut rpc = subject.iter().fold(pi, |pi, subject| pi.extension(&subject.source)).rpc();
        let mut seen = Self::default();
        if catch_unwind(AssertUnwindSafe(|| seen.converse(world, &mut rpc))).is_err() {
            seen.failure = Some(one_line(&rpc.process().stderr()));
        }
        let is_error =
            |record: &&Value| record["type"] == "extension_error" || record["notifyType"] == "error";
        let text =
            |record: &Value| one_line(record["error"].as_str().or(record["message"].as_str()).unwrap_or(""));
        seen.errors = rpc.seen().iter().filter(is_error).map(text).collect();
        seen
    }

    fn converse(&mut self, world: &World, rpc: &mut Rpc) {
        rpc.submit("Hello");
        wait_past_dialogs(rpc, |record| {
            record["type"] == "agent_settled" || (record["command"] == "prompt" && record["success"] == false)
        });
        rpc.send(json!({"type": "get_commands"}));
        let listing = wait_past_dialogs(rpc, |record| record["command"] == "get_commands");
        // The two runs have different scratch folders.
        let root = world.root().to_string_lossy().into_owned();
        let portable =
            |value: &Value| serde_json::from_str(&value.to_string().replace(&root, "")).expect("JSON");
        let commands = listing["data"]["commands"].as_array().into_iter().flatten();
        for command in commands.filter(|command| command["source"] == "extension") {
            let description = json!(command["description"].as_str().unwrap_or_default());
            self.commands.insert(command["name"].as_str().unwrap_or_default().into(), portable(&description));
        }
        if let Some(request) = world.model().requests().first() {
            for name in request.tool_names() {
                let tool = request.tool(name).filter(|_| !BUILT_IN_TOOLS.contains(&name));
                let declaration = tool.map(|tool| json!([tool["description"], tool["parameters"]]));
                self.tools.insert(name.into(), portable(&declaration.unwrap_or_default()));
            }
        }
    }

    /// Leaves out what the program has with no extension.
    pub fn without(mut self, own: &Self) -> Self {
        self.tools.retain(|name, tool| own.tools.get(name) != Some(tool));
        self.commands.retain(|name, command| own.commands.get(name) != Some(command));
        self
    }

    pub fn summary(&self) -> String {
        match &self.failure {
            Some(failure) => format!("fails in pi ({failure})"),
            None => format!(
                "{} tools, {} commands, {} errors",
                self.tools.len(),
                self.commands.len(),
                self.errors.len()
            ),
        }
    }

    pub fn differences_from(&self, theirs: &Self) -> Vec<String> {
        match (&self.failure, &theirs.failure) {
            (Some(_), Some(_)) => return Vec::new(),
            (Some(failure), None) => return vec![format!("fails here: {failure}")],
            (None, Some(_)) => return vec!["loads here".to_owned()],
            (None, None) => {}
        }
        let mut differences = compare("tool", &self.tools, &theirs.tools);
        differences.extend(compare("command", &self.commands, &theirs.commands));
        if self.errors.len() != theirs.errors.len() {
            differences.push(format!("errors here: {:?}; in pi: {:?}", self.errors, theirs.errors));
        }
        differences
    }
}

fn wait_past_dialogs(rpc: &mut Rpc, is_wanted: impl Fn(&Value) -> bool) -> Value {
    let is_dialog = |record: &Value| DIALOGS.iter().any(|method| record["method"] == *method);
    loop {
        let record = rpc.wait_until("an answer", |record| is_wanted(record) || is_dialog(record));
        if !is_dialog(&record) {
            return record;
        }
        rpc.answer(&record, json!({"cancelled": true}));
    }
}

fn compare(kind: &str, ours: &BTreeMap<String, Value>, theirs: &BTreeMap<String, Value>) -> Vec<String> {
    let names: BTreeSet<_> = ours.keys().chain(theirs.keys()).collect();
    let difference = |name: &String| match (ours.get(name), theirs.get(name)) {
        (Some(here), Some(there)) if here == there => None,
        (Some(here), Some(there)) => Some(format!(
            "{kind} {name} is {} here, {} in pi",
            one_line(&here.to_string()),
            one_line(&there.to_string())
        )),
        (Some(_), None) => Some(format!("{kind} {name} is only here")),
        (None, _) => Some(format!("{kind} {name} is only in pi")),
    };
    names.into_iter().filter_map(difference).collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(500).collect()
}
