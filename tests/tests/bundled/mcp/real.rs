//! Real servers: the filesystem and Postgres servers from npm, and HTTP servers on the official SDK.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use pi_tests::{Signal, Value, assert_contains, eventually, json, reserved_port, tool_path};
use rustix::process::{Pid, geteuid, kill_process};

use super::{ask, ask_in, browse, configure, official, page_in, world};
use crate::begin;

fn from_npm(package: &str, argument: &str) -> Value {
    let script = tool_path(&format!("node_modules/@modelcontextprotocol/{package}/dist/index.js"));
    json!({"command": tool_path("node/bin/node"), "args": [script, argument]})
}

#[test]
fn the_filesystem_server_is_searched_described_and_called() {
    let world = world();
    world.write("notes/alpha.txt", "first");
    configure(&world, json!({"files": from_npm("server-filesystem", ".")}));
    let mut rpc = world.pi([""; 0]).rpc();
    let mut ask = |arguments| ask_in(&mut rpc, &world, arguments);
    assert_contains!(
        ask(json!({"search": "list directory", "limit": 1})),
        "files_list_directory (server files)"
    );
    assert_contains!(ask(json!({"describe": "files_write_file"})), r#""required":["path","content"]"#);
    assert_eq!(ask(json!({"tool": "list_directory", "args": {"path": "notes"}})), "[FILE] alpha.txt");
    ask(json!({"tool": "files_write_file", "args": {"path": "notes/beta.txt", "content": "second"}}));
    assert_eq!(world.read("notes/beta.txt"), "second");
    assert_contains!(ask(json!({"tool": "read_text_file", "args": {"path": "missing"}})), "ENOENT");
}

/// A PostgreSQL of the test's own.
struct Postgres {
    server: Child,
    url: String,
    _folder: tempfile::TempDir,
}

impl Postgres {
    fn start() -> Self {
        const NOBODY: u32 = 65534;
        let debian = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let programs = debian.map(|version| version.path().join("bin")).max().unwrap_or_default();
        let (folder, port) = (tempfile::tempdir_in("/tmp").expect("a folder"), reserved_port().to_string());
        // PostgreSQL refuses to run as root.
        let owner = geteuid().is_root().then_some(NOBODY);
        chown(folder.path(), owner, owner).expect("an owner");
        std::fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o700)).expect("a mode");
        let command = |name: &str| {
            let mut command = Command::new(programs.join(name));
            command.env("PGDATA", folder.path()).current_dir(folder.path()).stdout(Stdio::null());
            owner.map(|id| command.uid(id).gid(id));
            command
        };
        let created =
            command("initdb").args(["--no-sync", "--no-locale", "-A", "trust", "-U", "pi"]).status();
        assert!(created.expect("initdb: install PostgreSQL").success());
        let server = command("postgres")
            .args(["-h", "127.0.0.1", "-p", &port, "-k", ""])
            .stderr(Stdio::null())
            .spawn();
        let url = format!("postgresql://pi@127.0.0.1:{port}/postgres");
        let server = server.expect("postgres");
        let mut fill = command("psql");
        fill.args([&url, "-c", "create table pets as select 'Rex' as name"]).stderr(Stdio::null());
        let postgres = Self { server, url, _folder: folder };
        eventually("PostgreSQL to start", || fill.status().expect("psql").success());
        postgres
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.server), Signal::QUIT);
        let _ = self.server.wait();
    }
}

#[test]
fn the_postgres_server_queries_a_real_database() {
    let (mut world, postgres) = (world(), Postgres::start());
    world.set_env("DATABASE_URL", &postgres.url);
    configure(&world, json!({"db": from_npm("server-postgres", "${DATABASE_URL}")}));
    let mut rpc = world.pi([""; 0]).rpc();
    let mut ask = |arguments| ask_in(&mut rpc, &world, arguments);
    assert_contains!(
        ask(json!({"tool": "db_query", "args": {"sql": "select * from pets"}})),
        r#""name": "Rex""#
    );
    assert_contains!(ask(json!({"tool": "query", "args": {"sql": "select * from cars"}})), "does not exist");
    assert_contains!(ask(json!({"server": "db"})), "db_read__pets__database_schema");
}

#[test]
fn both_http_transports_carry_tools_resources_and_prompts() {
    let world = world();
    let (_server, origin) = official(&world);
    for path in ["mcp", "sse"] {
        configure(&world, json!({"sums": {"url": format!("{origin}/{path}")}}));
        let mut rpc = world.pi([""; 0]).rpc();
        assert_eq!(ask_in(&mut rpc, &world, json!({"tool": "add", "args": {"a": 2, "b": 3}})), "sum 5");
        assert_eq!(ask_in(&mut rpc, &world, json!({"tool": "sums_read_motto"})), "Onwards");
        begin(&mut rpc, "/mcp prompts");
        rpc.wait_for_notice("sums/review: Review a sum");
    }
}

#[test]
fn an_answer_is_fetched_from_a_server_that_hung_up_before_it() {
    let world = world();
    let (_server, origin) = official(&world);
    configure(&world, json!({"slow": {"url": format!("{origin}/resumable")}}));
    assert_eq!(ask(&world, json!({"tool": "later"})), "worth the wait\n");
}

#[test]
fn a_bearer_token_comes_from_its_variable() {
    let mut world = world();
    let (_server, origin) = official(&world);
    configure(
        &world,
        json!({"sums": {"url": format!("{origin}/private"), "auth": "bearer", "bearerTokenEnv": "SUMS"}}),
    );
    assert_contains!(ask(&world, json!({"server": "sums"})), "the variable SUMS is not set");
    world.set_env("SUMS", "fixed-token");
    assert_contains!(ask(&world, json!({"server": "sums"})), "sums_add: Add two numbers");
}

#[test]
fn a_sign_in_survives_a_forgotten_token_and_session_until_logout() {
    let world = world();
    let (server, origin) = official(&world);
    configure(&world, json!({"sums": {"url": format!("{origin}/private")}}));
    let add = json!({"tool": "sums_add", "args": {"a": 1, "b": 1}});
    let mut rpc = world.pi([""; 0]).rpc();
    assert_contains!(ask_in(&mut rpc, &world, add.clone()), "Run /mcp-auth sums");

    begin(&mut rpc, "/mcp-auth sums");
    browse(&world, &page_in(&rpc.wait_for_notice("To sign in")));
    rpc.wait_for_notice("Signed in to sums.");
    browse(&world, &format!("{origin}/forget"));
    assert_eq!(ask_in(&mut rpc, &world, add.clone()), "sum 2");
    server.wait_for_stdout("renewed");

    begin(&mut rpc, "/mcp logout sums");
    rpc.wait_for_notice("Signed out of sums.");
    assert_contains!(ask_in(&mut rpc, &world, add), "needs a sign-in");
}

#[test]
fn a_refresh_token_is_not_spent_while_the_disk_is_full() {
    let world = world();
    let (server, origin) = official(&world);
    configure(&world, json!({"sums": {"url": format!("{origin}/private")}}));
    let mut rpc = world.pi([""; 0]).rpc();
    begin(&mut rpc, "/mcp-auth sums");
    browse(&world, &page_in(&rpc.wait_for_notice("To sign in")));
    rpc.wait_for_notice("Signed in to sums.");
    let add = json!({"tool": "sums_add", "args": {"a": 1, "b": 1}});
    assert_eq!(ask_in(&mut rpc, &world, add.clone()), "sum 2");
    rpc.close();
    browse(&world, &format!("{origin}/forget"));

    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" --no-session -p \"$1\"";
    let full = world.program("sh").args(["-c", script]).arg(pi_tests::binary()).arg(add.to_string()).run();
    assert_contains!(full.stdout, "a renewed token could not be saved");
    pi_tests::assert_lacks!(server.stdout(), "renewed");
    assert_eq!(ask(&world, add), "sum 2\n");
}

#[test]
fn the_model_can_begin_a_sign_in_that_another_pi_completes() {
    let world = world();
    let (_server, origin) = official(&world);
    configure(&world, json!({"sums": {"url": format!("{origin}/private")}}));
    let page = page_in(&ask(&world, json!({"action": "auth-start", "server": "sums"})));
    let script =
        "fetch(process.argv[1], {redirect: 'manual'}).then((it) => console.log(it.headers.get('location')))";
    let address = world.node(["-e", script, &page]).run().success().stdout;
    let complete = |url: &str| {
        ask(&world, json!({"action": "auth-complete", "server": "sums", "args": {"redirectUrl": url}}))
    };
    assert_contains!(complete(&address.trim().replace("state=", "state=x")), "not from this sign-in");
    assert_eq!(complete(address.trim()), "Signed in to sums.\n");
}
