//! Web research through the `ketch` program: one process a call, whose JSON becomes Markdown.

mod commands;
mod crawl;
mod lookups;
mod markdown;
mod program;

use pi_sdk::prelude::*;

fn setup(pi: &mut Extension) {
    pi.require("exec:ketch", "To do the research");
    pi.require("net:*", "For ketch to reach the web");
    pi.require("read:~/.config/ketch", "For ketch to read its configuration");
    pi.require(&format!("write:{}", program::CACHE), "For ketch to keep its cache");
    pi.require("env:KETCH_BIN", "To find ketch, if it is not on the PATH");
    pi.require("env:GITHUB_TOKEN", "For ketch to search code on GitHub");

    pi.tool("ketch_search", lookups::search).snippet("Search the web");
    pi.tool("ketch_scrape", lookups::scrape).snippet("Read web pages as Markdown");
    pi.tool("ketch_crawl", crawl::run).snippet("Read many pages of one site");
    pi.tool("ketch_code", lookups::code).snippet("Search public source code");
    pi.tool("ketch_docs", lookups::docs).snippet("Search the documentation of libraries");
    commands::register(pi);
}

extension!(setup);
