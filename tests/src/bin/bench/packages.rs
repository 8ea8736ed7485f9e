//! Start-up with packages and scripts, installing, and child agents.

use std::{env, fs, path::PathBuf, process::Command};

use pi_tests::{Registry, Response, component, json, tool_path};

use crate::{
    Lap, Row,
    printing::{greeting, hi},
    track::{Racer, Track, calls, say, words},
};

pub const ROWS: &[Row] = &[
    Row {
        name: "`-p hi` with ten components (rival: ours, bare)",
        goal: Some(0.75),
        laps: 101,
        prepare: ten_components,
    },
    Row {
        name: "`-p hi` with every bundled package (rival: ours, bare)",
        goal: Some(0.5),
        laps: 51,
        prepare: everything,
    },
    Row {
        name: "`-p hi` with defender, subagents, usage-bars",
        goal: Some(40.0),
        laps: 11,
        prepare: |racer| hi(installed(greeting(racer), &["defender", "subagents", "usage-bars"]), Vec::new()),
    },
    Row {
        name: "`-p hi` with subagents, usage-bars, mcp-adapter",
        goal: Some(40.0),
        laps: 11,
        prepare: |racer| {
            hi(installed(greeting(racer), &["subagents", "usage-bars", "mcp-adapter"]), Vec::new())
        },
    },
    Row { name: "`-p hi` with ten TypeScript examples", goal: Some(10.0), laps: 11, prepare: ten_scripts },
    Row {
        name: "First run of a TypeScript extension, empty cache",
        goal: None,
        laps: 3,
        prepare: cold_script,
    },
    Row {
        name: "`pi install` of 21 packages from a local registry",
        goal: Some(3.0),
        laps: 5,
        prepare: install,
    },
    Row { name: "16 parallel subagents", goal: Some(10.0), laps: 3, prepare: children },
];

/// Each bundled package's original on npm, with its version. pi races without defender, whose original could not be had.
const ORIGINALS: [(&str, &str, &str); 3] = [
    ("subagents", "pi-subagents", "0.88.1"),
    ("usage-bars", "@javargasm/pi-usage-bars", "0.2.1"),
    ("mcp-adapter", "pi-mcp-adapter", "2.36.0"),
];

const EXAMPLES: [&str; 10] = [
    "hello",
    "todo",
    "question",
    "permission-gate",
    "protected-paths",
    "pirate",
    "status-line",
    "session-name",
    "message-renderer",
    "dynamic-tools",
];

/// The folder of a bundled package's original, fetched at first use.
fn original(name: &str) -> Option<PathBuf> {
    let (_, package, version) = ORIGINALS.into_iter().find(|&(ours, ..)| ours == name)?;
    let prefix = tool_path("originals");
    let folder = prefix.join("node_modules").join(package);
    if !folder.exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", "--silent", "--ignore-scripts", "--legacy-peer-deps", "--prefix"]).arg(prefix);
        assert!(
            npm.arg(format!("{package}@{version}")).status().expect("npm").success(),
            "{package} did not install"
        );
    }
    Some(folder)
}

fn installed(track: Track, names: &[&str]) -> Track {
    if track.racer == Racer::Rival {
        track.world.settings(
            json!({"packages": names.iter().filter_map(|name| original(name)).collect::<Vec<_>>()}),
        );
    } else {
        names.iter().for_each(|name| {
            drop(track.agent(["install", "--grant", &format!("builtin:{name}")]).run().success())
        });
    }
    track
}

/// Races us against ourselves without the packages.
fn against_bare(racer: Racer, add: impl FnOnce(Track) -> Track) -> Option<Lap> {
    match racer {
        Racer::Rival => hi(greeting(Racer::Ours), Vec::new()),
        Racer::Ours => hi(add(greeting(racer)), Vec::new()),
        Racer::Floor => hi(greeting(racer), Vec::new()),
    }
}

fn ten_components(racer: Racer) -> Option<Lap> {
    against_bare(racer, |track| {
        install_components(&track, 10);
        track
    })
}

/// Installs up to a hundred copies of `hello`.
pub fn install_components(track: &Track, count: usize) {
    let hello = fs::read(component("hello")).expect("the component");
    for index in 0..count {
        // Names of the same length keep the component valid, and the copies apart.
        let renamed =
            rename(&rename(&hello, b"greet", format!("gre{index:02}")), b"hello", format!("hel{index:02}"));
        let file = track.world.write(format!("~/hello{index}.wasm"), renamed);
        track.agent(["install"]).arg(file).run().success();
    }
}

fn rename(bytes: &[u8], old: &[u8], new: String) -> Vec<u8> {
    let mut renamed = bytes.to_vec();
    for (at, _) in bytes.windows(old.len()).enumerate().filter(|&(_, window)| window == old) {
        renamed[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    renamed
}

fn everything(racer: Racer) -> Option<Lap> {
    against_bare(racer, |track| {
        let listed = track.agent(["list"]).run().success().stdout;
        installed(
            track,
            &listed.split_whitespace().filter_map(|word| word.strip_prefix("builtin:")).collect::<Vec<_>>(),
        )
    })
}

fn script_flags(racer: Racer, examples: &[&str]) -> Vec<String> {
    let folder = tool_path("node_modules/@earendil-works/pi-coding-agent/examples/extensions");
    let flags = examples.iter().flat_map(|name| ["-e".into(), format!("{}/{name}.ts", folder.display())]);
    flags.chain((racer != Racer::Rival).then(|| "--grant".into())).collect()
}

fn ten_scripts(racer: Racer) -> Option<Lap> {
    hi(greeting(racer), script_flags(racer, &EXAMPLES))
}

fn cold_script(racer: Racer) -> Option<Lap> {
    if racer == Racer::Floor {
        return hi(greeting(racer), Vec::new());
    }
    (racer == Racer::Ours).then_some(Box::new(move || {
        let track = greeting(racer);
        let pi =
            track.agent(script_flags(racer, &["todo"])).env("XDG_CACHE_HOME", track.world.path("~/cache"));
        pi.args(["-p", "hi"]).run().success();
        track.sample()
    }))
}

fn install(racer: Racer) -> Option<Lap> {
    Some(Box::new(move || {
        let track = greeting(racer);
        let registry = Registry::start(&track.world);
        let publish = |name: String, dependencies: Vec<String>| {
            let dependencies: serde_json::Map<_, _> =
                dependencies.into_iter().map(|name| (name, json!("^1.0.0"))).collect();
            let manifest = json!({"name": name, "version": "1.0.0", "dependencies": dependencies});
            let files = (0..20).map(|index| (format!("prompts/p{index}.md"), "A prompt.\n".repeat(200)));
            registry.publish(files.chain([("package.json".into(), manifest.to_string())]));
        };
        let parts: Vec<_> = (0..20).map(|index| format!("part-{index}")).collect();
        parts.iter().for_each(|part| publish(part.clone(), Vec::new()));
        publish("kit".into(), parts);
        let path = env::var_os("PATH").unwrap_or_default();
        let pi = track.agent(["install", "npm:kit"]).env_remove("PI_OFFLINE").env("PATH", path);
        pi.env("npm_config_audit", "false").env("npm_config_update_notifier", "false").run().success();
        if racer == Racer::Floor {
            let fetched = registry.server().requests().into_iter().map(|request| request.path);
            let floor = track.floor("install").arg(track.world.agent().join("npm"));
            floor.arg(registry.server().port().to_string()).args(fetched).run().success();
        }
        track.sample()
    }))
}

fn children(racer: Racer) -> Option<Lap> {
    const CHILDREN: usize = 16;
    const PROMPT: &str = "Share out the work";
    let task = json!({"agent": "delegate", "task": "Answer briefly."});
    let fan_out = calls(0, "subagent", [json!({"tasks": vec![task; CHILDREN], "async": false})]);
    let track = Track::answering(racer, move |_, request| {
        let body = request.text();
        let is_first = body.contains(PROMPT) && !body.contains("tool_call_id");
        Response::sse().chunk(if is_first { fan_out.clone() } else { say("Done.") })
    });
    let track = installed(track, &["subagents"]);
    // The original takes `tasks` only with its scripts switched off.
    let parallel = json!({"maxTasks": CHILDREN, "concurrency": CHILDREN});
    let limits = json!({"disabledFeatures": ["workflow-scripts"], "parallel": parallel});
    track.world.write_json("~/.pi/agent/extensions/subagent/config.json", limits);
    let arguments = words(["--mode", "json", PROMPT]);
    if racer == Racer::Floor {
        return track.laps(arguments, "Done.", None);
    }
    Some(Box::new(move || {
        let before = track.requests();
        let output = track.agent(&arguments).run().success();
        assert!(track.requests() - before >= CHILDREN + 2, "not every child ran: {output}");
        track.sample()
    }))
}
