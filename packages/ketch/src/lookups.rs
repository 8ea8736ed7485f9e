//! The tools whose process runs to its end.

use pi_sdk::prelude::*;

use crate::markdown::{Found, USUAL_PAGE_CHARS, report};
use crate::program::{Ketch, web_url};

const SEARCH_SECONDS: u64 = 45;
const DOCS_SECONDS: u64 = 60;
const SCRAPE_SECONDS: u64 = 120;

async fn run(ketch: Ketch, seconds: u64, draw: impl Fn(&Found) -> String) -> Result<String> {
    let (results, warnings) = ketch.results(seconds).await?;
    Ok(report(results.iter().map(draw).collect(), &warnings))
}

/// Search the web. Give at most one of backend, multi and allBackends.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    #[schemars(length(min = 1))]
    query: String,
    #[schemars(extend("enum" = ["brave", "ddg", "searxng", "exa", "firecrawl", "keenable"]))]
    backend: Option<String>,
    /// Merge the results of these backends.
    #[serde(default)]
    multi: Vec<String>,
    /// Merge the results of every backend that is set up.
    #[serde(default)]
    all_backends: bool,
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u32>,
    /// Also fetch the text of each result.
    #[serde(default)]
    scrape: bool,
    /// Drop Markdown formatting from that text.
    #[serde(default)]
    trim: bool,
    /// For each page; 6000 by default.
    #[schemars(range(min = 1, max = 20000))]
    max_chars: Option<usize>,
    searxng_url: Option<String>,
}

pub async fn search(search: Search) -> Result<String> {
    let choices = [search.backend.is_some(), !search.multi.is_empty(), search.all_backends];
    ensure!(
        choices.into_iter().filter(|it| *it).count() <= 1,
        "Give only one of backend, multi and allBackends."
    );
    let max_chars = search.max_chars.unwrap_or(USUAL_PAGE_CHARS);
    let ketch = Ketch::json("search")
        .option("backend", search.backend)
        .list("multi", &search.multi)
        .option("multi", search.all_backends.then_some("all"))
        .option("limit", search.limit)
        .switch("scrape", search.scrape)
        .switch("trim", search.trim)
        .option("max-chars", search.scrape.then_some(max_chars))
        .option("searxng-url", search.searxng_url.map(web_url).transpose()?)
        .operands([search.query]);
    run(ketch, if search.scrape { SCRAPE_SECONDS } else { SEARCH_SECONDS }, |it| it.page(max_chars)).await
}

/// Read web pages as Markdown. Give url or urls.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scrape {
    url: Option<String>,
    #[serde(default)]
    #[schemars(length(max = 20))]
    urls: Vec<String>,
    /// Keep only what this CSS selector matches.
    selector: Option<String>,
    /// Drop Markdown formatting.
    #[serde(default)]
    trim: bool,
    /// Return HTML. Not with selector or trim.
    #[serde(default)]
    raw: bool,
    /// For each page; 6000 by default.
    #[schemars(range(min = 1, max = 20000))]
    max_chars: Option<usize>,
    #[serde(default)]
    no_cache: bool,
    /// Run the page's scripts in a browser.
    #[serde(default)]
    force_browser: bool,
    /// Read a site's front page even if it has an llms.txt.
    #[serde(default)]
    no_llms_txt: bool,
    #[schemars(range(min = 1, max = 20))]
    concurrency: Option<u32>,
}

pub async fn scrape(scrape: Scrape) -> Result<String> {
    ensure!(scrape.url.is_some() == scrape.urls.is_empty(), "Give either url or urls.");
    ensure!(
        !scrape.raw || scrape.selector.is_none() && !scrape.trim,
        "raw goes with neither selector nor trim."
    );
    let urls = scrape.url.into_iter().chain(scrape.urls).map(web_url).collect::<Result<Vec<_>>>()?;
    let max_chars = scrape.max_chars.unwrap_or(USUAL_PAGE_CHARS);
    let ketch = Ketch::json("scrape")
        .option("select", scrape.selector)
        .switch("trim", scrape.trim)
        .switch("raw", scrape.raw)
        .option("max-chars", Some(max_chars))
        .switch("no-cache", scrape.no_cache)
        .switch("force-browser", scrape.force_browser)
        .switch("no-llms-txt", scrape.no_llms_txt)
        .option("concurrency", scrape.concurrency)
        .operands(urls);
    run(ketch, SCRAPE_SECONDS, |it| it.page(max_chars)).await
}

/// Search the source code of public repositories.
#[derive(Deserialize, JsonSchema)]
pub struct Code {
    /// Text as it would appear in the code.
    #[schemars(length(min = 1))]
    query: String,
    #[schemars(extend("enum" = ["grepapp", "sourcegraph", "github"]))]
    backend: Option<String>,
    /// Only this programming language.
    lang: Option<String>,
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u32>,
    /// The query is a regular expression. Not with github.
    #[serde(default)]
    regex: bool,
}

pub async fn code(code: Code) -> Result<String> {
    ensure!(
        !code.regex || code.backend.as_deref() != Some("github"),
        "The github backend has no regex search."
    );
    let ketch = Ketch::json("code")
        .option("backend", code.backend)
        .option("lang", code.lang)
        .option("limit", code.limit)
        .switch("regex", code.regex)
        .operands([code.query]);
    run(ketch, SEARCH_SECONDS, Found::code).await
}

/// Search the documentation of libraries.
#[derive(Deserialize, JsonSchema)]
pub struct Docs {
    #[schemars(length(min = 1))]
    query: String,
    #[schemars(extend("enum" = ["context7"]))]
    backend: Option<String>,
    /// Only the library with this id.
    library: Option<String>,
    /// List the ids of the libraries that the query names. Not with library.
    #[serde(default)]
    resolve: bool,
    #[schemars(range(min = 1, max = 20))]
    limit: Option<u32>,
    /// How much to return; 4000 by default.
    #[schemars(range(min = 1, max = 12000))]
    tokens: Option<u32>,
}

pub async fn docs(docs: Docs) -> Result<String> {
    ensure!(!docs.resolve || docs.library.is_none(), "Give library or resolve, not both.");
    let ketch = Ketch::json("docs")
        .option("backend", docs.backend)
        .option("library", docs.library)
        .switch("resolve", docs.resolve)
        .option("limit", docs.limit)
        .option("tokens", docs.tokens)
        .operands([docs.query]);
    run(ketch, DOCS_SECONDS, if docs.resolve { Found::library } else { Found::documentation }).await
}
