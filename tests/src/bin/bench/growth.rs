//! Each large input at its full size and at a tenth of it, through each interface. Cost must grow no faster.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::Stdio,
};

use pi_tests::{binary, json, key};

use crate::{
    fixtures,
    meter::Sample,
    packages::install_components,
    printing::greeting,
    report::figure,
    track::{Racer, Track, calls, say, stream, words},
};

pub const COMMAND: &str = "--growth";

const LAPS: usize = 3;
const ANSWER: &str = "Hello.";

/// Sets up this many tenths of an input, and returns the flags that bring it in.
type Prepare = fn(usize) -> (Track, Vec<String>);

const INPUTS: [(&str, Prepare); 8] = [
    ("A compacted session of 500 MB", long_session),
    ("`-c` among 5,000 sessions", many_sessions),
    ("50 components", components),
    ("50 TypeScript extensions", scripts),
    ("500 skills", skills),
    ("1 GB of command output", flood),
    ("A 10 MB tool argument, in deltas of 100 bytes", long_argument),
    ("A script on every event: 300 turns of 100 deltas", subscriber),
];

/// Runs one prompt to its end.
type Interface = fn(&Track, &[String]) -> Option<Sample>;

const INTERFACES: [(&str, Interface); 5] =
    [("Print", print), ("JSON", json_lines), ("RPC", rpc), ("Terminal", terminal), ("Library", library)];

/// Measures the inputs whose name holds one of `words`, or all.
pub fn run(words: &[String]) -> io::Result<()> {
    let mut table = io::stdout();
    writeln!(table, "| Input | {} |", INTERFACES.map(|(name, _)| name).join(" | "))?;
    writeln!(table, "|---{}|", "|---".repeat(INTERFACES.len()))?;
    for (name, prepare) in INPUTS {
        if !words.is_empty() && !words.iter().any(|word| name.contains(word)) {
            continue;
        }
        let sizes = [prepare(1), prepare(10)];
        let cells = INTERFACES.map(|(_, interface)| {
            match sizes.each_ref().map(|(track, flags)| median(|| interface(track, flags))) {
                [Some(small), Some(large)] => {
                    let [small, large, peak] = [small.ms, large.ms, large.peak_mib].map(Some).map(figure);
                    format!("{small} → {large} ms, {peak} MiB")
                }
                _ => "-".into(),
            }
        });
        writeln!(table, "| {name} | {} |", cells.join(" | "))?;
    }
    Ok(())
}

fn median(lap: impl Fn() -> Option<Sample>) -> Option<Sample> {
    // The first lap fills the caches.
    lap()?;
    let mut samples: Vec<_> = (0..LAPS).flat_map(|_| lap()).collect();
    samples.sort_by(|a, b| a.ms.total_cmp(&b.ms));
    samples.get(LAPS / 2).copied()
}

fn answered(track: &Track, program: pi_tests::Pi) -> Option<Sample> {
    assert!(program.run().success().stdout.contains(ANSWER));
    Some(track.sample())
}

fn print(track: &Track, flags: &[String]) -> Option<Sample> {
    answered(track, track.agent(flags).args(["-p", "Go"]))
}

fn json_lines(track: &Track, flags: &[String]) -> Option<Sample> {
    answered(track, track.agent(flags).args(["--mode", "json", "Go"]))
}

fn rpc(track: &Track, flags: &[String]) -> Option<Sample> {
    let mut command = track.agent(flags).args(["--mode", "rpc"]).command();
    let mut pi = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a child");
    let mut lines = BufReader::new(pi.stdout.take().expect("its output")).lines().map_while(Result::ok);
    writeln!(pi.stdin.as_mut().expect("its input"), "{}", json!({"type": "prompt", "message": "Go"}))
        .expect("an open pipe");
    assert!(lines.any(|line| line.contains(ANSWER)) && lines.any(|line| line.contains("agent_settled")));
    assert!(pi.wait().expect("its end").success());
    Some(track.sample())
}

fn terminal(track: &Track, flags: &[String]) -> Option<Sample> {
    // A resumed session shows the answers of earlier laps.
    let prompt = format!("Go-{}", track.requests());
    let mut terminal = track.agent(flags).arg(&prompt).terminal();
    let requests = track.requests();
    terminal.wait_until("the answer", |screen| {
        let after_prompt = screen.split_once(&prompt).map(|(_, rest)| rest);
        after_prompt
            .or((track.requests() > requests + 1).then_some(screen))
            .is_some_and(|it| it.contains(ANSWER))
    });
    terminal.send(key::ctrl('d'));
    terminal.wait_for_exit();
    Some(track.sample())
}

/// The example program takes no flags.
fn library(track: &Track, flags: &[String]) -> Option<Sample> {
    let example = binary().with_file_name("examples").join("embed");
    flags.is_empty().then(|| answered(track, track.metered(example)))?
}

fn long_session(tenths: usize) -> (Track, Vec<String>) {
    let track = greeting(Racer::Ours);
    fixtures::session(&track.world, tenths * 10_000, 4300, true);
    (track, words(["--session", "session.jsonl"]))
}

fn many_sessions(tenths: usize) -> (Track, Vec<String>) {
    let track = greeting(Racer::Ours);
    let session = track.world.read(fixtures::session(&track.world, 20, 4300, false));
    for index in 0..tenths * 500 {
        track.world.write(format!("sessions/{index}.jsonl"), &session);
    }
    (track, words(["--session-dir", "sessions", "-c"]))
}

fn components(tenths: usize) -> (Track, Vec<String>) {
    let track = greeting(Racer::Ours);
    install_components(&track, tenths * 5);
    (track, Vec::new())
}

fn scripts(tenths: usize) -> (Track, Vec<String>) {
    let track = greeting(Racer::Ours);
    let script = |index: usize| {
        let source = format!(
            "import {{ Type }} from 'typebox';
             export default (pi) => pi.registerTool({{
               name: 'tool{index}', label: 'Tool', description: 'Echoes.', parameters: Type.Object({{}}),
               execute: async () => ({{ content: [] }}),
             }});"
        );
        ["-e".into(), track.world.write(format!("~/script{index}.ts"), source).display().to_string()]
    };
    let flags = (0..tenths * 5).flat_map(script).collect();
    (track, flags)
}

fn skills(tenths: usize) -> (Track, Vec<String>) {
    let track = greeting(Racer::Ours);
    let steps = "1. One step of the work, in a line of ordinary length.\n".repeat(100);
    for index in 0..tenths * 50 {
        let skill = format!("---\nname: skill-{index}\ndescription: Use it for job {index}.\n---\n{steps}");
        track.world.write(format!("~/.pi/agent/skills/skill-{index}/SKILL.md"), skill);
    }
    (track, Vec::new())
}

fn flood(tenths: usize) -> (Track, Vec<String>) {
    let command =
        format!("yes 'A line of a build log, of ordinary length.' | head -c {}", tenths * 100_000_000);
    (Track::new(Racer::Ours, vec![calls(0, "bash", [json!({"command": command})]), say(ANSWER)]), Vec::new())
}

fn long_argument(tenths: usize) -> (Track, Vec<String>) {
    let content = "A line of a generated file, fifty bytes in length\n".repeat(tenths * 20_000);
    let arguments = json!({"path": "long.txt", "content": content}).to_string();
    let pieces = arguments.as_bytes().chunks(100).map(|piece| {
        let function = json!({"name": "write", "arguments": String::from_utf8_lossy(piece)});
        json!({"tool_calls": [{"index": 0, "id": "long", "type": "function", "function": function}]})
    });
    (Track::new(Racer::Ours, vec![stream(pieces), say(ANSWER)]), Vec::new())
}

fn subscriber(tenths: usize) -> (Track, Vec<String>) {
    const EVENTS: &str = "session_start session_shutdown input before_agent_start agent_start agent_end \
        agent_settled turn_start turn_end message_start message_update message_end tool_execution_start \
        tool_execution_update tool_execution_end tool_call tool_result after_provider_response";
    let turn = |turn: usize| {
        let function = json!({"name": "read", "arguments": "{\"path\": \"listener.ts\"}"});
        let call =
            json!({"index": 0, "id": format!("call-{turn}"), "type": "function", "function": function});
        stream(std::iter::repeat_n(json!({"content": "word "}), 100).chain([json!({"tool_calls": [call]})]))
    };
    let track = Track::new(Racer::Ours, (0..tenths * 30).map(turn).chain([say(ANSWER)]).collect());
    let source =
        format!("export default (pi) => '{EVENTS}'.split(' ').forEach((it) => pi.on(it, () => {{}}));");
    track.world.write("listener.ts", source);
    (track, words(["-e", "./listener.ts", "--grant"]))
}
