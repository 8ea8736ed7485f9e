//! Archives, extensions and MCP servers.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use pi_tests::{Registry, Reply, World, assert_contains, json};

use crate::{MIB, capped, refusal, sparse};

#[test]
fn an_archive_of_too_many_entries_is_refused() {
    let mut folder = tar::Header::new_gnu();
    folder.set_path("package/a").unwrap();
    folder.set_entry_type(tar::EntryType::Directory);
    folder.set_size(0);
    folder.set_cksum();
    let mut thousand = GzEncoder::new(Vec::new(), Compression::fast());
    thousand.write_all(&folder.as_bytes().repeat(1000)).unwrap();

    let world = World::new();
    let registry = Registry::start(&world);
    registry
        .publish_tarball(json!({"name": "kit", "version": "1.0.0"}), thousand.finish().unwrap().repeat(201));
    assert_contains!(refusal(&world, &["install", "npm:kit"]), "limit of 200000 files");
}

#[test]
fn a_huge_script_is_not_read() {
    let world = World::scripted([]);
    sparse(&world, "huge.ts", b"", 4096 * MIB);
    assert_contains!(refusal(&world, &["-e", "./huge.ts", "-p", "hi"]), "32 MiB");
}

#[test]
fn tools_past_the_limit_are_left_out_with_a_warning() {
    let world = World::answering(|_| Reply::text("ok"));
    let tool = "{name: `t${n}`, label: 't', description: 't', parameters: {type: 'object'}, execute() {}}";
    world.write(
        "many.js",
        format!("export default pi => {{ for (let n = 0; n < 4100; n++) pi.registerTool({tool}) }}"),
    );
    let output = capped(&world, &["-e", "./many.js", "-p", "hi"]).run().success();
    assert_contains!(output.stderr, "the limit is 4096");
    let request = world.model().last();
    assert_eq!(request.tool_names().iter().filter(|name| name.starts_with('t')).count(), 4096);
}

#[test]
fn a_result_that_its_tool_did_not_shorten_is_cut() {
    let world = World::scripted([Reply::call("t", json!({})), Reply::text("Done.")]);
    world.settings(json!({"compaction": {"enabled": false}}));
    let execute = "() => ({content: Array(3).fill({type: 'text', text: '日'.repeat(1 << 20)})})";
    let tool = format!(
        "{{name: 't', label: 't', description: 't', parameters: {{type: 'object'}}, execute: {execute}}}"
    );
    world.write("wordy.js", format!("export default pi => pi.registerTool({tool})"));
    capped(&world, &["-e", "./wordy.js", "-p", "Go"]).run().success();
    let result = world.model().last().last_result().unwrap();
    assert!(result.ends_with("日\n\n[Cut at the limit of 4 MiB for a result.]"));
    assert_eq!(result.len() / MIB, 4);
}

#[test]
fn an_mcp_servers_endless_line_ends_its_connection() {
    let world = World::scripted([Reply::call("mcp", json!({"server": "endless"})), Reply::text("Done.")]);
    let server = json!({"command": "cat", "args": ["/dev/zero"], "requestTimeoutMs": 600_000});
    world.write_json("~/.pi/agent/mcp.json", json!({"mcpServers": {"endless": server}}));
    capped(&world, &["-e", "builtin:mcp", "--grant", "-p", "Go"]).run().success();
    assert_contains!(world.model().last().tool_results()[0], "a line of more than 64 MiB");
}

#[test]
fn a_small_repository_that_unfolds_without_end_is_refused() {
    for (size, limit) in [(1, "limit of 200000 files"), (MIB, "limit of 2 GiB")] {
        let world = World::new();
        let repository = pi_tests::GitRepo::new(&world, "kit");
        repository.commit([("file", "x".repeat(size))]);
        // Each folder holds the one before it ten times.
        let nest = r#"tree=$(git rev-parse HEAD^{tree})
            for _ in 1 2 3 4 5 6 7 8 9; do tree=$(seq 10 | sed "s/^/040000 tree $tree\t/" | git mktree); done
            echo $tree"#;
        let tree = world.program("sh").args(["-ec", nest]).cwd(repository.path()).run().success().stdout;
        let commit = repository.git(["commit-tree", "-m", "Nest", tree.trim()]);
        repository.git(["update-ref", "refs/heads/wide", commit.trim()]);
        assert_contains!(refusal(&world, &["install", &format!("git:{}@wide", repository.url())]), limit);
    }
}

#[test]
fn a_history_that_git_may_not_store_is_refused_by_name() {
    let world = World::new();
    let repository = pi_tests::GitRepo::new(&world, "kit");
    repository.commit([("file", String::from_iter((0..200_000).map(|number| number.to_string())))]);
    // A lower limit of the same kind stands in for the 2 GiB.
    let install = world.program("prlimit").arg("--fsize=65536").arg(pi_tests::binary()).arg("install");
    let output = install.arg(format!("git:{}", repository.url())).run().exits_with(1);
    assert_contains!(output.stderr, "limit of 2 GiB");
}
