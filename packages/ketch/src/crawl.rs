//! `ketch_crawl`. ketch has no limit on pages or time, so its output is read as it comes, and it is stopped.

use pi_sdk::prelude::*;
use pi_sdk::process::{Child, Chunk};

use crate::markdown::{Found, USUAL_PAGE_CHARS, report};
use crate::program::{Ketch, check, last_words, web_url};

const USUAL_PAGES: usize = 30;
const TIME_LIMIT: Duration = Duration::from_secs(180);
const MAX_LINE_BYTES: usize = 64 << 20;

/// Read the pages of one site, by following its links.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Crawl {
    url: String,
    /// How many links to follow in a row; 3 by default.
    #[schemars(range(max = 5))]
    depth: Option<u32>,
    /// The URL is a sitemap.
    #[serde(default)]
    sitemap: bool,
    /// Only paths that contain one of these.
    #[serde(default)]
    allow: Vec<String>,
    /// No URL that matches one of these regular expressions.
    #[serde(default)]
    deny: Vec<String>,
    #[serde(default)]
    no_cache: bool,
    #[schemars(range(min = 1, max = 20))]
    concurrency: Option<u32>,
    /// 30 by default.
    #[schemars(range(min = 1, max = 100))]
    max_pages: Option<usize>,
    /// For each page; 6000 by default.
    #[schemars(range(min = 1, max = 20000))]
    max_chars: Option<usize>,
}

pub async fn run(crawl: Crawl) -> Result<String> {
    let child = Ketch::json("crawl")
        .option("depth", crawl.depth)
        .switch("sitemap", crawl.sitemap)
        .list("allow", &crawl.allow)
        .list("deny", &crawl.deny)
        .switch("no-cache", crawl.no_cache)
        .option("concurrency", crawl.concurrency)
        .operands([web_url(crawl.url.clone())?])
        .spawn()?;
    let mut pages = Vec::new();
    let note = match time::timeout(TIME_LIMIT, gather(&child, &crawl, &mut pages)).await {
        Ok(Ok(note)) => note,
        Ok(Err(error)) if pages.is_empty() => return Err(error),
        Ok(Err(error)) | Err(error) => format!("The crawl stopped early: {error:#}"),
    };
    Ok(report(pages, &note))
}

/// Adds pages until there are enough or ketch ends, and returns a note on how it went.
async fn gather(child: &Child, crawl: &Crawl, pages: &mut Vec<String>) -> Result<String> {
    let (mut line, mut stderr) = (Vec::new(), Vec::new());
    child.close_input();
    while let Some(chunk) = child.read().await {
        let bytes = match chunk {
            Chunk::Stdout(bytes) => bytes,
            Chunk::Stderr(bytes) => {
                stderr.extend(bytes);
                continue;
            }
        };
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            ensure!(line.len() <= MAX_LINE_BYTES, "a page has more than {} MiB", MAX_LINE_BYTES >> 20);
            if piece.ends_with(b"\n")
                && let Ok(page) = serde_json::from_slice::<Found>(&std::mem::take(&mut line))
            {
                pages.push(page.page(crawl.max_chars.unwrap_or(USUAL_PAGE_CHARS)));
                call::update(format!("Pages so far: {}", pages.len()));
                if pages.len() >= crawl.max_pages.unwrap_or(USUAL_PAGES) {
                    return Ok(format!("The crawl stopped at maxPages ({}).", pages.len()));
                }
            }
        }
    }
    check(&child.wait().await, &stderr)?;
    Ok(last_words(&stderr))
}
