//! Searching and reading pages through Exa.

use pi_sdk::prelude::*;

use crate::responses::KEPT_CHARACTERS;
use crate::service::EXA;
use crate::{Recency, Search};

const DEFAULT_RESULTS: u8 = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    answer: String,
    #[serde(alias = "citations")]
    results: Vec<Page>,
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Page {
    url: String,
    title: Option<String>,
    text: Option<String>,
    highlights: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Status {
    error: Option<Value>,
}

impl Page {
    fn link(&self) -> String {
        let title = self.title.as_deref().filter(|title| !title.is_empty());
        format!("[{}]({})", title.unwrap_or(&self.url), self.url)
    }
}

pub async fn search(query: &str, options: &Search) -> Result<String> {
    let is_bare = options.num_results.is_none()
        && options.recency_filter.is_none()
        && options.domain_filter.is_empty()
        && !options.include_content;
    if is_bare {
        let reply: Reply = EXA.post("/answer", &json!({"query": query, "text": true})).await?;
        let sources = reply.results.iter().map(|page| format!("\n- {}", page.link()));
        return Ok(format!("{}\n\nSources:{}", reply.answer, sources.collect::<String>()));
    }
    let reply: Reply = EXA.post("/search", &search_body(query, options)?).await?;
    let section = |page: &Page| {
        let passages = page.highlights.iter().flatten().chain(&page.text);
        passages.fold(format!("### {}", page.link()), |text, passage| text + "\n" + passage)
    };
    let sections: Vec<_> = reply.results.iter().map(section).collect();
    Ok(if sections.is_empty() { "Nothing was found.".to_owned() } else { sections.join("\n\n") })
}

fn search_body(query: &str, options: &Search) -> Result<Value> {
    let count = options.num_results.unwrap_or(DEFAULT_RESULTS);
    let mut body =
        json!({"query": query, "type": "auto", "numResults": count, "contents": {"highlights": true}});
    if options.include_content {
        body["contents"]["text"] = json!({"maxCharacters": KEPT_CHARACTERS / usize::from(count.max(1))});
    }
    let (excluded, included): (Vec<_>, Vec<_>) =
        options.domain_filter.iter().partition(|it| it.starts_with('-'));
    for (key, domains) in [("includeDomains", included), ("excludeDomains", excluded)] {
        if !domains.is_empty() {
            body[key] = domains.iter().map(|domain| domain.trim_start_matches('-')).collect();
        }
    }
    if let Some(recency) = options.recency_filter {
        let days = match recency {
            Recency::Day => 1,
            Recency::Week => 7,
            Recency::Month => 30,
            Recency::Year => 365,
        };
        let start = jiff::Timestamp::try_from(time::now() - Duration::from_secs(days * 24 * 3600))?;
        body["startPublishedDate"] = format!("{start:.3}").into();
    }
    Ok(body)
}

pub async fn page(url: &str) -> Result<String> {
    let body = json!({"urls": [url], "text": {"maxCharacters": KEPT_CHARACTERS}});
    let reply: Reply = EXA.post("/contents", &body).await?;
    if let Some(page @ Page { text: Some(text), .. }) = reply.results.first() {
        return Ok(format!("# {}\n\n{text}", page.link()));
    }
    match reply.statuses.into_iter().find_map(|status| status.error) {
        Some(error) => bail!("Exa could not read it: {error}"),
        None => bail!("Exa found no text there."),
    }
}
