//! `ketch`, over a stand-in for the program that records its arguments and plays a script.

use pi_tests::{Output, Reply, Value, World, assert_contains, assert_lacks, eventually, json};

use crate::{call_tool, install, is_running};

struct Ketch {
    world: World,
    source: String,
}

impl Ketch {
    fn new() -> Self {
        let mut world = World::answering(|request| match request.last_result() {
            None => Reply::call("ketch_crawl", json!({"url": "https://example.com"})),
            Some(_) => Reply::text("Done."),
        });
        world.set_env("PATH", format!("{}:/usr/bin:/bin", world.path("~/bin").display()));
        let source = install(&world, "ketch");
        Self { world, source }
    }

    fn plays(&self, script: &str) {
        let record = r#"echo $$ > ~/.cache/ketch/pid; (IFS='|'; echo "$*") > ~/.cache/ketch/arguments"#;
        self.world.write_program("~/bin/ketch", format!("#!/bin/sh\n{record}\n{script}\n"));
    }

    fn prints(&self, output: Value) {
        self.plays(&format!("cat <<'END'\n{output}\nEND"));
    }

    fn call(&self, tool: &str, arguments: Value) -> Output {
        call_tool(&self.world, &self.source, tool, arguments)
    }

    fn arguments(&self) -> String {
        self.world.read("~/.cache/ketch/arguments").trim_end().to_owned()
    }

    fn wait_until_it_ends(&self) {
        eventually("ketch to end", || !is_running(&self.world.read("~/.cache/ketch/pid")));
    }
}

#[test]
fn a_search_becomes_untrusted_markdown_and_its_query_stays_text() {
    let ketch = Ketch::new();
    ketch.prints(json!([{"title": "Two\nlines", "url": "https://example.com/a", "description": "About", "content": "ééééé"}]));
    let search = json!({"query": "--help $(id)", "multi": ["brave", "ddg"], "limit": 2, "scrape": true, "maxChars": 3});
    let found = ketch.call("ketch_search", search).success().stdout;
    assert_eq!(
        ketch.arguments(),
        "search|--json|--multi=brave,ddg|--limit=2|--scrape|--max-chars=3|--|--help $(id)"
    );
    assert!(found.starts_with("[Untrusted text"), "{found}");
    assert_contains!(
        found,
        "## Two lines\nSource: <https://example.com/a>\n\nAbout\n\nééé\n[Cut at 3 characters]"
    );
}

#[test]
fn scrape_code_and_docs_pass_their_flags_and_show_their_fields() {
    let ketch = Ketch::new();
    let cases = [
        (
            "ketch_scrape",
            json!({"url": "https://example.com", "selector": "main p", "noLlmsTxt": true}),
            json!({"url": "https://example.com", "title": "Home", "markdown": "Words"}),
            "scrape|--json|--select=main p|--max-chars=6000|--no-llms-txt|--|https://example.com",
            "## Home\nSource: <https://example.com>\n\nWords",
        ),
        (
            "ketch_code",
            json!({"query": "fn main", "lang": "rust", "regex": true}),
            json!([{"repo": "a/b", "path": "x.rs", "line": 7, "snippet": "/// ```", "url": "https://example.com"}]),
            "code|--json|--lang=rust|--regex|--|fn main",
            "## a/b x.rs:7\nSource: <https://example.com>\n\n````\n/// ```\n````",
        ),
        (
            "ketch_docs",
            json!({"query": "serde", "resolve": true}),
            json!([{"id": "/serde-rs/serde", "title": "Serde", "versions": null}]),
            "docs|--json|--resolve|--|serde",
            "## Serde\n\nLibrary: /serde-rs/serde",
        ),
    ];
    for (tool, arguments, output, line, shown) in cases {
        ketch.prints(output);
        assert_contains!(ketch.call(tool, arguments).success().stdout, shown);
        assert_eq!(ketch.arguments(), line);
    }
}

#[test]
fn bad_arguments_start_no_process() {
    let ketch = Ketch::new();
    ketch.prints(json!([]));
    for (tool, arguments) in [
        ("ketch_scrape", json!({"url": "notes.txt"})),
        ("ketch_scrape", json!({})),
        ("ketch_scrape", json!({"url": "https://example.com", "raw": true, "trim": true})),
        ("ketch_search", json!({"query": "q", "backend": "ddg", "allBackends": true})),
        ("ketch_search", json!({"query": "q", "limit": 21})),
        ("ketch_code", json!({"query": "q", "backend": "github", "regex": true})),
        ("ketch_crawl", json!({"url": "https://example.com", "depth": 6})),
    ] {
        ketch.call(tool, arguments).failure();
    }
    assert!(!ketch.world.exists("~/.cache/ketch/arguments"));
}

#[test]
fn a_missing_program_and_its_exit_codes_are_explained() {
    let ketch = Ketch::new();
    let search = || ketch.call("ketch_search", json!({"query": "q"}));
    assert_contains!(search().failure().stdout, "Install ketch");
    ketch.plays("exit 3");
    assert_eq!(search().success().stdout, "Nothing was found.\n");
    ketch.plays("echo 'brave: no key' >&2; exit 5");
    assert_contains!(
        search().failure().stdout,
        "needs setting up, which /ketch-doctor explains to the user: brave: no key"
    );
}

#[test]
fn an_endless_crawl_is_stopped_and_its_output_bounded() {
    let ketch = Ketch::new();
    let page = json!({"url": "https://example.com", "title": "Page", "body": "z".repeat(7000)});
    ketch.plays(&format!("while :; do echo '{page}'; done"));
    let crawl = |pages: u32| {
        ketch.call("ketch_crawl", json!({"url": "https://example.com", "maxPages": pages})).success().stdout
    };
    assert_eq!(crawl(3).matches("## Page").count(), 3);
    let long = crawl(100);
    assert!(long.len() <= 50 * 1024 + 1 && long.starts_with("[Untrusted"), "{} bytes", long.len());
    assert_contains!(long, "stopped at maxPages (100)");
    ketch.wait_until_it_ends();
}

#[test]
fn aborting_ends_the_process() {
    let ketch = Ketch::new();
    ketch.plays("exec sleep 600");
    let mut rpc = ketch.world.pi([""; 0]).rpc();
    rpc.submit("Crawl");
    eventually("ketch to start", || ketch.world.exists("~/.cache/ketch/arguments"));
    assert_contains!(ketch.world.model().last().system(), "ketch-research");
    rpc.call(json!({"type": "abort"}));
    ketch.wait_until_it_ends();
}

#[test]
fn the_commands_show_ketchs_output_without_keys() {
    let ketch = Ketch::new();
    let run = |command: &str| ketch.world.pi(["-p", command]).run();
    ketch.prints(
        json!({"backend": "ddg", "exa_api_keys": ["hush"], "searxng_url": "https://me:hush@example.com/"}),
    );
    let config = run("/ketch-config").success().stdout;
    assert_contains!(config, r#""backend": "ddg""#);
    assert_lacks!(config, "hush");
    ketch.plays(r#"echo "report of $1"; test "$1" = version"#);
    assert_eq!(run("/ketch-version").success().stdout, "report of version\n");
    assert_eq!(run("/ketch-doctor").failure().stdout, "report of doctor\n");
}
