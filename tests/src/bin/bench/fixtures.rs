//! Large inputs.

use std::path::PathBuf;

use pi_tests::{Value, World, json};

pub const LAST_WORDS: &str = "the-last-reply";

/// Writes `session.jsonl`: `turns` prompts and replies of about `bytes` each, all but the last ten compacted
/// if `compacted`.
pub fn session(world: &World, turns: usize, bytes: usize, compacted: bool) -> PathBuf {
    const TIME: &str = "2027-01-01T00:00:00.000Z";
    let id = |index: usize| format!("{index:08x}");
    let header =
        json!({"type": "session", "version": 3, "id": "long", "timestamp": TIME, "cwd": world.project()});
    let mut lines = vec![header.to_string()];
    let mut add = |kind: &str, fields: Value| {
        let parent = (lines.len() > 1).then(|| id(lines.len() - 1));
        let mut entry = json!({"type": kind, "id": id(lines.len()), "parentId": parent, "timestamp": TIME});
        entry.as_object_mut().expect("an object").extend(fields.as_object().cloned().unwrap_or_default());
        lines.push(entry.to_string());
    };
    let paragraph = "Some **bold** prose with `code` and a \"quote\" in it.\n\n";
    let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0});
    let usage =
        json!({"input": 10, "output": 5, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 15, "cost": cost});
    for turn in 1..=turns {
        if compacted && turn + 5 == turns {
            add(
                "compaction",
                json!({"summary": "Earlier work.", "firstKeptEntryId": id(2 * turn - 11), "tokensBefore": 1}),
            );
        }
        add(
            "message",
            json!({"message": {"role": "user", "content": format!("Prompt {turn}"), "timestamp": 0}}),
        );
        let text = paragraph.repeat(bytes / paragraph.len()) + if turn == turns { LAST_WORDS } else { "" };
        let reply = json!({
            "role": "assistant", "content": [{"type": "text", "text": text}], "api": "openai-completions",
            "provider": "scripted", "model": "racing", "usage": usage, "stopReason": "stop", "timestamp": 0,
        });
        add("message", json!({"message": reply}));
    }
    world.write("session.jsonl", lines.join("\n") + "\n")
}

/// Writes 50,000 source files of about 2 KB. One in a thousand has `needle` in its name and its text.
pub fn source_tree(world: &World) {
    let text = "fn ordinary(value: usize) -> usize { value + 1 }\n".repeat(40);
    for index in 0..50_000 {
        let mark = if index % 1000 == 0 { "needle" } else { "plain" };
        world.write(
            format!("src/{}/{}/{mark}_{index}.rs", index % 50, index % 17),
            format!("{text}// {mark}\n"),
        );
    }
}
