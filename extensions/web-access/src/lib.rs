//! Lets the model search the web, and read pages, repositories and videos.

mod exa;
mod frames;
mod github;
mod responses;
mod service;
mod video;

use pi_sdk::futures::future::join_all;
use pi_sdk::prelude::*;

use crate::responses::Item;

/// Search the web. A query alone gets an answer with its sources; with any option you get a list of results.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Search {
    query: Option<String>,
    /// Several queries, to come at a topic from different sides.
    #[serde(default)]
    #[schemars(length(max = 4))]
    queries: Vec<String>,
    /// Results for each query. By default, 5.
    #[schemars(range(min = 1, max = 20))]
    num_results: Option<u8>,
    /// Get the text of each result too.
    #[serde(default)]
    include_content: bool,
    /// Only pages published within this time.
    recency_filter: Option<Recency>,
    /// Only these domains. One that starts with `-` is excluded instead.
    #[serde(default)]
    domain_filter: Vec<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Recency {
    Day,
    Week,
    Month,
    Year,
}

/// Read web pages, PDFs, GitHub repositories, YouTube videos or local video files.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fetch {
    /// A URL, or the path of a video.
    url: Option<String>,
    #[serde(default)]
    #[schemars(length(max = 10))]
    urls: Vec<String>,
    /// Clone a repository even if it is larger than 350 MB.
    #[serde(default)]
    force_clone: bool,
    /// What you want to know about a video.
    prompt: Option<String>,
    /// Get frames of a video: at a time such as `1:23`, or across a range such as `1:00-2:30`.
    timestamp: Option<String>,
    /// How many frames to get. Without `timestamp`, they span the whole video.
    #[schemars(range(min = 1, max = 12))]
    frames: Option<u8>,
    /// The Gemini model that watches a video.
    model: Option<String>,
}

/// Read more of what an earlier web_search or fetch_content found.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Recall {
    response_id: String,
    /// Which query or URL, from 0. By default, all of them.
    item_index: Option<usize>,
}

fn setup(pi: &mut Extension) {
    service::EXA.declare(pi, "To search and read pages");
    service::GEMINI.declare(pi, "To have videos described");
    pi.tool("web_search", search).snippet("Search the web");
    pi.tool("fetch_content", fetch).snippet("Read a web page, repository or video");
    pi.tool("get_search_content", async |Recall { response_id, item_index }| {
        responses::recall(&response_id, item_index)
    });
}

async fn search(request: Search) -> Result<ToolOutput> {
    let queries = inputs(&request.query, &request.queries, 4).context("Give `query` or `queries`")?;
    let found = queries.into_iter().map(async |query| Item::new(query, exa::search(query, &request).await));
    Ok(responses::present(join_all(found).await))
}

async fn fetch(request: Fetch) -> Result<ToolOutput> {
    let urls = inputs(&request.url, &request.urls, 10).context("Give `url` or `urls`")?;
    let fetched = urls.into_iter().map(async |url| Item::new(url, fetch_one(url, &request).await));
    Ok(responses::present(join_all(fetched).await))
}

async fn fetch_one(url: &str, request: &Fetch) -> Result<ToolOutput> {
    if let Some(video) = video::Video::at(url) {
        if request.timestamp.is_some() || request.frames.is_some() {
            return frames::extract(&video, request.timestamp.as_deref(), request.frames).await;
        }
        return Ok(video.describe(request.prompt.as_deref(), request.model.as_deref()).await?.into());
    }
    ensure!(service::split_url(url).is_some(), "It is neither an HTTP(S) URL nor a video file.");
    Ok(match github::Place::at(url) {
        Some(place) => place.read(request.force_clone).await?.into(),
        None => exa::page(url).await?.into(),
    })
}

/// The distinct values of a parameter and its plural.
fn inputs<'a>(one: &'a Option<String>, several: &'a [String], most: usize) -> Result<Vec<&'a str>> {
    let mut values = Vec::new();
    for value in one.iter().chain(several).map(|value| value.trim()) {
        if !value.is_empty() && !values.contains(&value) {
            values.push(value);
        }
    }
    ensure!((1..=most).contains(&values.len()), "there must be from 1 to {most}, not {}.", values.len());
    Ok(values)
}

extension!(setup);
