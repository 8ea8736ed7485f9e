//! A racer's scratch folders and scripted model.

use std::{env, ffi::OsStr, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use pi_tests::{Output, Pi, Request, Response, Server, Value, World, binary, json, tool_path};

use crate::{
    Lap, floor,
    meter::{self, Sample},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Racer {
    /// pi, unless the row names another.
    Rival,
    Ours,
    Floor,
}

pub struct Track {
    pub racer: Racer,
    pub world: World,
    server: Server,
    request_sizes: Arc<Mutex<Vec<usize>>>,
}

/// A streamed reply, with a chunk for each delta.
pub fn stream(deltas: impl IntoIterator<Item = Value>) -> String {
    let mut body: String = deltas.into_iter().map(chunk).collect();
    let reason = if body.contains("tool_calls") { "tool_calls" } else { "stop" };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5});
    body += &format!(
        "data: {}\n\n",
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage})
    );
    body + "data: [DONE]\n\n"
}

pub fn chunk(delta: Value) -> String {
    format!("data: {}\n\n", json!({"id": "reply", "choices": [{"index": 0, "delta": delta}]}))
}

pub fn say(text: &str) -> String {
    stream([json!({"content": text})])
}

/// A reply that calls `tool` once for each of `arguments`. `turn` keeps the ids apart.
pub fn calls(turn: usize, tool: &str, arguments: impl IntoIterator<Item = Value>) -> String {
    stream(arguments.into_iter().enumerate().map(|(index, arguments)| {
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        json!({"tool_calls": [{"index": index, "id": format!("call-{turn}-{index}"), "type": "function", "function": function}]})
    }))
}

impl Track {
    /// A model that gives these replies in turn, round and round.
    pub fn new(racer: Racer, replies: Vec<String>) -> Self {
        Self::answering(racer, move |index, _| Response::sse().chunk(replies[index % replies.len()].clone()))
    }

    /// A model that answers from the request and its index.
    pub fn answering(
        racer: Racer,
        answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let request_sizes = Arc::new(Mutex::new(Vec::new()));
        let sizes = request_sizes.clone();
        let server = Server::start(move |request| {
            let mut sizes = sizes.lock();
            sizes.push(request.body.len());
            let index = sizes.len() - 1;
            drop(sizes);
            answer(index, request)
        });
        server.stop_recording();
        let mut world = World::new();
        let models = json!([{"id": "racing", "contextWindow": 100_000_000}]);
        let provider = json!({"baseUrl": server.url() + "/v1", "api": "openai-completions", "apiKey": "none", "models": models});
        world.write_json("~/.pi/agent/models.json", json!({"providers": {"scripted": provider}}));
        world.settings(json!({"defaultProvider": "scripted", "defaultModel": "racing", "lastChangelogVersion": "1.11.0"}));
        world.set_env("PI_OFFLINE", "1");
        Self { racer, world, server, request_sizes }
    }

    pub fn port(&self) -> u16 {
        self.server.port()
    }

    pub fn requests(&self) -> usize {
        self.request_sizes.lock().len()
    }

    /// Prepares a metered run of any program.
    pub fn metered(&self, program: impl AsRef<OsStr>) -> Pi {
        self.world.program(own_path()).arg(meter::COMMAND).arg(self.report()).arg(program)
    }

    /// Prepares a metered run of the racer. The floor copies what we do.
    pub fn agent(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Pi {
        match self.racer {
            Racer::Rival => self.metered(tool_path("node/bin/node")).arg(tool_path("node_modules/.bin/pi")),
            Racer::Ours | Racer::Floor => self.metered(binary()),
        }
        .args(arguments)
    }

    /// Prepares a metered run of the floor.
    pub fn floor(&self, job: &str) -> Pi {
        self.metered(own_path()).args([floor::COMMAND, job])
    }

    /// What the last metered run used.
    pub fn sample(&self) -> Sample {
        Sample::read(&self.report())
    }

    /// Laps that each run the agent to its end, which must print `expected`. The floor also reads `input`.
    pub fn laps(self, arguments: Vec<String>, expected: &'static str, input: Option<PathBuf>) -> Option<Lap> {
        let check = move |output: Output| assert!(output.stdout.contains(expected), "{output}");
        if self.racer != Racer::Floor {
            return Some(Box::new(move || {
                check(self.agent(&arguments).run().success());
                self.sample()
            }));
        }
        let printed = self.agent(&arguments).run().success().stdout.len();
        let mut sizes = vec![self.server.port().into(), printed];
        sizes.extend(&*self.request_sizes.lock());
        Some(Box::new(move || {
            let floor = self.floor("talk").arg(input.clone().unwrap_or("/dev/null".into()));
            floor.args(sizes.iter().map(usize::to_string)).run().success();
            self.sample()
        }))
    }

    fn report(&self) -> PathBuf {
        self.world.root().join("sample.json")
    }
}

pub fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}

fn own_path() -> PathBuf {
    env::current_exe().expect("the benchmark's own path")
}
