//! The `mcp` tool.

use std::cmp::Reverse;

use pi_sdk::prelude::*;
use regex_lite::RegexBuilder;

use crate::login::Login;
use crate::names::{self, Offered};
use crate::servers::{Pool, discover};
use crate::{calls, commands, status};

const PAGE_SIZE: usize = 12;

/// Use MCP servers. {} lists them; {server} lists its tools; {search} finds tools; {describe} shows one;
/// {tool, args} calls one. {instructions} and {connect} take a server's name. To sign in:
/// {action: "auth-start", server}, then {action: "auth-complete", server, args: {redirectUrl}}.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Request {
    tool: Option<String>,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    args: Option<Value>,
    server: Option<String>,
    search: Option<String>,
    regex: Option<bool>,
    include_schemas: Option<bool>,
    limit: Option<usize>,
    offset: Option<usize>,
    describe: Option<String>,
    instructions: Option<String>,
    connect: Option<String>,
    action: Option<Action>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Action {
    AuthStart,
    AuthComplete,
}

pub fn register(pi: &mut Extension) {
    pi.tool("mcp", answer)
        .label("MCP")
        .snippet("Find and call the tools of MCP servers")
        .resolve_arguments(spell_out);
}

/// Gives guards the real server, the server's own name for the tool, and its arguments as an object.
async fn spell_out(mut request: Value) -> Result<Value> {
    let Some(fields) = request.as_object_mut() else { return Ok(request) };
    // Some models fill in every parameter.
    fields.retain(|_, value| !value.is_null() && value != "");
    if let Some(arguments) = request["args"].as_str().and_then(|text| serde_json::from_str(text).ok()) {
        request["args"] = arguments;
    }
    // The call itself reports a name that leads nowhere.
    if let Some(name) = request["tool"].as_str()
        && let Ok(tool) = names::find(&Pool::load(), name, request["server"].as_str()).await
    {
        request["server"] = tool.server.name().into();
        request["tool"] = tool.item.name.into();
    }
    Ok(request)
}

async fn answer(request: Request) -> Result<ToolOutput> {
    let (pool, server) = (Pool::load(), request.server.as_deref());
    let arguments = request.args.clone().unwrap_or_else(|| json!({}));
    let text = if let Some(action) = &request.action {
        sign_in(&pool, action, server.context("Name the `server` to sign in to.")?, &arguments).await?
    } else if let Some(name) = &request.tool {
        let tool = names::find(&pool, name, server).await?;
        // Only a server that came up after the guards ran can leave the names unresolved.
        let (real_server, real_name) = (tool.server.name(), &tool.item.name);
        ensure!(
            server == Some(real_server) && name == real_name,
            "The server {real_server} has only just connected. Repeat the call."
        );
        return calls::run(&tool, arguments).await;
    } else if let Some(name) = &request.connect {
        pool.named(name)?.reconnect().await?;
        list_tools(&pool, Some(name)).await?
    } else if let Some(name) = &request.describe {
        describe(&names::find(&pool, name, server).await?)
    } else if let Some(name) = &request.instructions {
        let servers = pool.chosen(Some(name))?;
        let failures = discover(&servers).await;
        let catalogue = servers[0].catalogue().with_context(|| failures.join("\n"))?;
        catalogue.instructions.clone().unwrap_or_else(|| format!("{name} gives no instructions."))
    } else if let Some(query) = &request.search {
        search(&pool, query, &request).await?
    } else if server.is_some() {
        list_tools(&pool, server).await?
    } else {
        status::overview(&pool)
    };
    Ok(text.into())
}

async fn sign_in(pool: &Pool, action: &Action, name: &str, arguments: &Value) -> Result<String> {
    let server = pool.named(name)?;
    let login = Login::of(&server.listed)?;
    match action {
        Action::AuthStart => {
            let page = commands::begin_in_background(server.clone(), login).await?;
            Ok(format!(
                "Ask the user to open this page and approve:\n{page}\nIf their browser then fails to load a page, \
                 pass its address as args.redirectUrl of auth-complete."
            ))
        }
        Action::AuthComplete => {
            let address = arguments["redirectUrl"].as_str().context("Give args.redirectUrl.")?;
            commands::finish_sign_in(server, &login, &oauth::parameters(address)).await
        }
    }
}

/// A line for each tool of one server, or of all.
pub async fn list_tools(pool: &Pool, server: Option<&str>) -> Result<String> {
    let servers = pool.chosen(server)?;
    let failures = discover(&servers).await;
    let lines: Vec<_> = names::offered_by(pool, &servers).iter().map(summarise).collect();
    match (lines.is_empty(), failures.is_empty()) {
        (true, true) if servers.is_empty() => Ok(status::overview(pool)),
        (true, true) => Ok("There are no tools.".into()),
        (true, false) => bail!(failures.join("\n")),
        (false, _) => Ok([lines, failures].concat().join("\n")),
    }
}

fn summarise(tool: &Offered) -> String {
    format!("{}: {}", tool.name, tool.item.summary()).trim_end_matches([':', ' ']).to_owned()
}

fn describe(tool: &Offered) -> String {
    let description = tool.item.description.as_deref().unwrap_or("No description.").trim();
    format!("{} (server {})\n{description}\nargs: {}\n", tool.name, tool.server.name(), tool.schema())
}

async fn search(pool: &Pool, query: &str, request: &Request) -> Result<String> {
    let words = match request.regex {
        Some(true) => vec![query.to_owned()],
        _ => query
            .split_whitespace()
            .map(|word| regex_lite::escape(&word.replace('-', "_")).replace('_', "[-_ ]"))
            .collect(),
    };
    let patterns = words.iter().map(|word| RegexBuilder::new(word).case_insensitive(true).build());
    let patterns =
        patterns.collect::<Result<Vec<_>, _>>().context("`search` is not a valid regular expression")?;
    let score = |tool: &Offered| {
        let description = tool.item.description.as_deref().unwrap_or_default();
        let scores = patterns
            .iter()
            .map(|it| 3 * usize::from(it.is_match(&tool.name)) + usize::from(it.is_match(description)));
        scores.sum::<usize>()
    };
    let servers = pool.chosen(request.server.as_deref())?;
    if servers.is_empty() {
        return Ok(status::overview(pool));
    }
    let failures = discover(&servers).await;
    let mut found = names::offered_by(pool, &servers);
    found.retain(|tool| patterns.is_empty() || score(tool) > 0);
    found.sort_by_cached_key(|tool| Reverse(score(tool)));

    let (offset, limit) =
        (request.offset.unwrap_or(0), request.limit.filter(|it| *it > 0).unwrap_or(PAGE_SIZE));
    let show = if request.include_schemas == Some(false) { summarise } else { describe };
    let mut lines = vec![format!("Tools that match: {}\n", found.len())];
    lines.extend(found.iter().skip(offset).take(limit).map(show));
    if let Some(next) = offset.checked_add(limit).filter(|next| *next < found.len()) {
        lines.push(format!("For more, search again with offset {next}."));
    }
    Ok([lines, failures, pool.problems.clone()].concat().join("\n"))
}
