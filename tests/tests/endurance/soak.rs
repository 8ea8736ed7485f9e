//! Many turns in one process with every bundled package, compacting and reloading as it goes.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pi_tests::{Reply, Response, Rpc, Server, Value, World, eventually, json, tool_path};

use crate::size;

/// RPC has no reload of its own.
const RELOADER: &str = r#"export default (pi) => {
  pi.registerCommand("again", { handler: (_, context) => context.reload() });
  pi.on("session_start", (event, context) => context.ui.notify(`started: ${event.reason}`));
};"#;
/// What the allocator may keep or give back, whatever the number of turns.
const NOISE_KIB: u64 = 16 << 10;
/// Idle connections come and go.
const SPARE_DESCRIPTORS: usize = 3;
/// Short messages take more room decoded than as lines, and a compaction hands hooks a copy of them all.
const BYTES_PER_TRANSCRIPT_BYTE: u64 = 7;

/// The calls before each reload. Each takes two turns.
fn calls() -> [(&'static str, Value); 9] {
    [
        ("write", json!({"path": "notes", "content": "old\n"})),
        ("edit", json!({"path": "notes", "edits": [{"oldText": "old", "newText": "new"}]})),
        ("bash", json!({"command": "seq 50 | sort -r"})),
        ("greet", json!({"name": "you"})),
        ("session_usage", json!({})),
        ("mcp", json!({"tool": "local_echo_back", "args": "{}"})),
        ("subagent", json!({"agent": "worker", "task": "Report", "async": false})),
        ("delegate_run", json!({"task": "Report"})),
        // Left running, for the reload to stop.
        ("bg_start", json!({"command": "sleep 600", "title": "job"})),
    ]
}

struct Soak {
    rpc: Rpc,
    world: World,
    /// Stands in for llama.cpp, and as a proxy for every other host.
    outside: Server,
    requests: Arc<AtomicUsize>,
    turns: usize,
}

#[derive(Debug)]
struct Sample {
    memory_kib: u64,
    descriptors: usize,
    transcript_kib: u64,
}

impl Soak {
    fn start() -> Self {
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        let mut world = World::answering(move |request| {
            counter.fetch_add(1, Ordering::Relaxed);
            match serde_json::from_str::<(String, Value)>(&request.prompt()) {
                Ok((tool, arguments)) if request.last_result().is_none() => Reply::call(&tool, arguments),
                _ => Reply::thinking("Nothing is left.").and_text("It is ").and_text("done."),
            }
        });
        world.model().server().stop_recording();
        let outside = Server::start(|_| Response::json(json!({"data": []})));
        for variable in ["LLAMA_SERVER_URL", "HTTP_PROXY", "HTTPS_PROXY"] {
            world.set_env(variable, outside.url());
        }
        world.set_env("NO_PROXY", "127.0.0.1");
        world.settings(json!({"compaction": {"keepRecentTokens": 100}}));
        world.write("~/.pi/defender.yaml", "defaultMode: patterns\n");
        let script = world.write("~/server.mjs", include_str!("../bundled/mcp/awkward.mjs"));
        let server = json!({"command": tool_path("node/bin/node"), "args": [script, world.path("~/log")]});
        world.write_json("~/.pi/agent/mcp.json", json!({"mcpServers": {"local": server}}));
        let listing = world.pi(["list"]).run().success().stdout;
        let first_words = listing.lines().filter_map(|line| line.split_whitespace().next());
        for source in first_words.filter(|word| word.starts_with("builtin:")) {
            world.pi(["install", source, "--grant"]).run().success();
        }
        let rpc = world.pi(["--grant"]).extension(world.write("~/again.js", RELOADER)).rpc();
        Self { rpc, world, outside, requests, turns: 0 }
    }

    /// Takes every record up to one that matches, so that none piles up. Nothing may fail on the way.
    fn read_until(&mut self, what: &str, matches: impl Fn(&Value) -> bool) {
        loop {
            let record = self.rpc.wait_until(what, |_| true);
            let has_failed = record["isError"] == true || record["success"] == false;
            assert!(!has_failed && record["type"] != "extension_error", "{record}");
            self.turns += usize::from(record["type"] == "turn_end");
            if matches(&record) {
                return;
            }
        }
    }

    /// Has the model make a call, once any reload is over.
    fn call(&mut self, tool: &str, arguments: Value) {
        let message = json!([tool, arguments]).to_string();
        self.rpc.send(json!({"type": "prompt", "message": message, "streamingBehavior": "followUp"}));
        self.read_until(tool, |record| record["type"] == "tool_execution_end" && record["toolName"] == tool);
        self.read_until("the end of the run", |record| record["type"] == "agent_settled");
    }

    /// Makes the calls, shortens the context with `command`, and reloads.
    fn round(&mut self, command: &str) -> Sample {
        for (tool, arguments) in calls() {
            self.call(tool, arguments);
        }
        self.rpc.send(json!({"type": command}));
        self.read_until(command, |record| record["command"] == command);
        self.rpc.submit("/again");
        self.read_until("the reload", |record| record["message"] == "started: reload");
        self.call("read", json!({"path": "notes"}));
        eventually("no process of pi's is left", || self.children() == 0);
        self.sample()
    }

    /// Its children, dead or alive, and any orphan that still works in the project.
    fn children(&mut self) -> usize {
        let (pi, project) = (self.rpc.process().id().to_string(), self.world.project());
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(|entry| {
            entry.file_name().to_str().is_some_and(|name| name != pi && name.parse::<u32>().is_ok())
        });
        let is_left = |process: &fs::DirEntry| {
            let status = fs::read_to_string(process.path().join("status")).unwrap_or_default();
            status.contains(&format!("\nPPid:\t{pi}\n"))
                || fs::read_link(process.path().join("cwd")).is_ok_and(|folder| folder == project)
        };
        processes.filter(is_left).count()
    }

    fn sample(&mut self) -> Sample {
        let process = format!("/proc/{}", self.rpc.process().id());
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            value.trim_end_matches("kB").trim().parse().unwrap()
        };
        let transcripts = self.world.sessions().into_iter().map(|file| file.metadata().unwrap().len());
        Sample {
            memory_kib: field("RssAnon:"),
            descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count(),
            transcript_kib: transcripts.max().unwrap_or(0) >> 10,
        }
    }
}

/// The least of the later samples is held against the most of the earlier, so that a passing peak is not growth.
fn soak(command: &str, turns: usize) {
    let mut soak = Soak::start();
    let mut samples = Vec::new();
    while soak.turns < turns {
        samples.push(soak.round(command));
        println!("{command}: {} turns, {:?}", soak.turns, samples[samples.len() - 1]);
    }
    assert!(soak.requests.load(Ordering::Relaxed) >= turns + 2 * samples.len(), "the child agents ran");
    assert!(soak.outside.requests().iter().all(|request| request.path.starts_with('/')), "a request left");

    let (early, late) = (&samples[..2], &samples[samples.len() - 2..]);
    let allowed = early[0].descriptors.max(early[1].descriptors) + SPARE_DESCRIPTORS;
    eventually("descriptors are closed", || soak.sample().descriptors <= allowed);
    let before = early[0].memory_kib.max(early[1].memory_kib);
    let after = late[0].memory_kib.min(late[1].memory_kib);
    let transcript = late[1].transcript_kib - early[0].transcript_kib;
    assert!(
        after <= before + NOISE_KIB + BYTES_PER_TRANSCRIPT_BYTE * transcript,
        "{early:?} became {late:?}"
    );
    soak.rpc.close().success();
}

#[test]
fn one_long_session_grows_only_by_its_transcript() {
    soak("compact", size(160, 5000));
}

#[test]
fn session_after_session_leaves_nothing_behind() {
    soak("new_session", size(160, 5000));
}
