//! `/mcp` and `/mcp-auth`.

use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;

use pi_sdk::futures::future::{Either, join_all, select};
use pi_sdk::prelude::*;

use crate::login::Login;
use crate::servers::{Pool, Server, discover};
use crate::status::{self, State};
use crate::{direct, files, proxy};

const SUBCOMMANDS: [&str; 10] =
    ["status", "tools", "prompts", "reconnect", "enable", "disable", "login", "logout", "check", "setup"];
const BROWSER_LIMIT: Duration = Duration::from_secs(600);

pub fn register(pi: &mut Extension) {
    pi.command("mcp", "Show and manage MCP servers", run).complete(async |typed| {
        Ok(match typed.split_once(' ') {
            Some((verb, _)) => suggest(&typed, server_names().iter().map(|name| format!("{verb} {name}"))),
            None => suggest(&typed, SUBCOMMANDS.map(String::from)),
        })
    });
    pi.command("mcp-auth", "Sign in to an MCP server", async |typed| sign_in(typed.trim()).await)
        .complete(async |typed| Ok(suggest(&typed, server_names())));
}

fn server_names() -> Vec<String> {
    Pool::current().servers.iter().map(|server| server.name().to_owned()).collect()
}

fn suggest(typed: &str, choices: impl IntoIterator<Item = String>) -> Vec<Completion> {
    choices.into_iter().filter(|choice| choice.starts_with(typed)).map(Completion::new).collect()
}

async fn run(typed: String) -> Result<()> {
    match typed.trim().split_once(' ').unwrap_or((typed.trim(), "")) {
        ("", _) if env::info().mode == env::Mode::Tui => panel().await,
        (verb, name) => act(verb, Some(name.trim()).filter(|name| !name.is_empty())).await,
    }
}

async fn act(verb: &str, name: Option<&str>) -> Result<()> {
    let pool = Pool::load();
    let server = || pool.named(name.with_context(|| format!("Name the server: /mcp {verb} SERVER"))?);
    match verb {
        "" | "status" => ui::notify(status::overview(&pool)),
        "tools" => ui::notify(proxy::list_tools(&pool, name).await?),
        "prompts" => ui::notify(list_prompts(&pool.chosen(name)?).await),
        "reconnect" => {
            join_all(pool.chosen(name)?.iter().map(Server::reconnect)).await;
            direct::offer_tools(&pool);
            ui::notify(status::overview(&pool));
        }
        "check" => check(&pool, name == Some("--json")).await?,
        "enable" | "disable" => set_disabled(server()?, verb == "disable").await?,
        "login" => sign_in(name.unwrap_or_default()).await?,
        "logout" => {
            let (server, was_signed_in) = (server()?, Login::of(&server()?.listed)?.forget()?);
            server.disconnect();
            let outcome = if was_signed_in { "Signed out of" } else { "You were not signed in to" };
            ui::notify(format!("{outcome} {}.", server.name()));
        }
        "setup" => setup().await?,
        _ => bail!("/mcp takes one of {}.", SUBCOMMANDS.join(", ")),
    }
    Ok(())
}

async fn panel() -> Result<()> {
    let pool = Pool::load();
    pool.problems.iter().for_each(ui::warn);
    let reports = status::reports(&pool);
    let rows: Vec<_> = reports.iter().map(ToString::to_string).chain(["Add a server".into()]).collect();
    let Some(row) = ui::select("MCP servers", &rows).await else { return Ok(()) };
    let Some(report) = reports.get(row) else { return setup().await };
    let verbs: &[&str] = match report.state {
        State::Disabled => &["enable"],
        _ if pool.servers[row].listed.definition.address.url.is_some() => {
            &["tools", "prompts", "reconnect", "login", "logout", "disable"]
        }
        _ => &["tools", "prompts", "reconnect", "disable"],
    };
    let title =
        format!("{report}\n{}\n{}", report.source.display(), report.error.as_deref().unwrap_or_default());
    match ui::select(title.trim_end(), verbs).await {
        Some(verb) => act(verbs[verb], Some(&report.name)).await,
        None => Ok(()),
    }
}

/// Connects to every enabled server, and fails unless all is well.
async fn check(pool: &Pool, as_json: bool) -> Result<()> {
    let outcomes = join_all(pool.enabled().map(Server::connect)).await;
    let reports = status::reports(pool);
    if as_json {
        ui::notify(format!("{:#}", json!({"servers": reports, "errors": pool.problems})));
    } else {
        ui::notify(status::overview(pool));
        for report in reports {
            report
                .tools
                .inspect(|tools| ui::notify(format!("\nTools of {}: {}", report.name, tools.join(", "))));
        }
    }
    ensure!(pool.problems.is_empty() && outcomes.iter().all(Result::is_ok), "Not every MCP server works.");
    Ok(())
}

async fn list_prompts(servers: &[Rc<Server>]) -> String {
    let mut lines = discover(servers).await;
    for server in servers {
        let Some(catalogue) = server.catalogue() else { continue };
        lines.extend(
            catalogue.prompts.iter().map(|it| format!("{}/{}: {}", server.name(), it.name, it.summary())),
        );
    }
    if lines.is_empty() { "There are no prompts.".into() } else { lines.join("\n") }
}

async fn set_disabled(server: &Server, disabled: bool) -> Result<()> {
    let file = files::project_file();
    ensure!(env::info().project_trusted, "{} counts only in a trusted project. Run /trust.", file.display());
    config::set(&file, &["mcpServers", server.name(), "disabled"], disabled).await?;
    server.disconnect();
    direct::offer_tools(&Pool::load());
    let state = if disabled { "disabled" } else { "enabled" };
    ui::notify(format!("{} is {state} in {}.", server.name(), file.display()));
    Ok(())
}

async fn setup() -> Result<()> {
    ensure!(env::has_ui(), "/mcp setup asks questions. Use `pi mcp add` here.");
    let Some(name) = ui::input("The server's name", None).await else { return Ok(()) };
    let name = name.trim();
    let is_legal = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    ensure!(!name.is_empty() && name.chars().all(is_legal), "A name has letters, digits, _ and - only.");
    ensure!(Pool::load().named(name).is_err(), "There is a server named {name} already.");
    let Some(address) = ui::input("Its URL, or the command that starts it", None).await else {
        return Ok(());
    };
    let entry = match shlex::split(&address).context("A quote is not closed.")?.as_slice() {
        [] => bail!("Give a URL or a command."),
        [url] if url.starts_with("http://") || url.starts_with("https://") => json!({"url": url}),
        [command, arguments @ ..] => json!({"command": command, "args": arguments}),
    };
    config::set(files::user_file(), &["mcpServers", name], entry).await?;
    ui::notify(format!("Saved {name} in {}.", files::user_file().display()));
    Box::pin(act("reconnect", Some(name))).await
}

/// `SERVER` begins a sign-in, and `SERVER ADDRESS` finishes one with the address that the browser was sent to.
async fn sign_in(typed: &str) -> Result<()> {
    let (pool, (name, address)) = (Pool::load(), typed.split_once(' ').unwrap_or((typed, "")));
    let Some(server) = choose_remote(&pool, name).await? else { return Ok(()) };
    let (login, name) = (Login::of(&server.listed)?, server.name());
    let redirect = if login.is_automatic() {
        login.forget()?;
        server.reconnect().await?;
        ui::notify(format!("Signed in to {name}."));
        return Ok(());
    } else if address.is_empty() {
        let (page, callback) = login.begin().await.with_context(|| format!("Can't sign in to {name}"))?;
        ui::notify(format!("To sign in to {name}, open:\n{page}"));
        if !env::has_ui() {
            ui::notify(format!(
                "Then run /mcp-auth {name} ADDRESS, with the address that the browser ends at."
            ));
            return Ok(());
        }
        if env::info().mode == env::Mode::Tui {
            // The page is on the screen for a machine that has no browser.
            drop(oauth::open_browser(&page));
        }
        let pasted = ui::input(
            "Waiting for the browser. If it is on another machine, paste the address that it ends at",
            None,
        );
        match select(pin!(callback.wait()), pin!(pasted)).await {
            Either::Left((redirect, _)) => redirect?,
            Either::Right((address, _)) => {
                oauth::parameters(address.context("The sign-in was cancelled.")?.trim())
            }
        }
    } else {
        oauth::parameters(address.trim())
    };
    ui::notify(finish_sign_in(&server, &login, &redirect).await?);
    Ok(())
}

async fn choose_remote(pool: &Pool, name: &str) -> Result<Option<Rc<Server>>> {
    if !name.is_empty() {
        return pool.named(name).cloned().map(Some);
    }
    let remote: Vec<_> =
        pool.enabled().filter(|server| server.listed.definition.address.url.is_some()).collect();
    ensure!(!remote.is_empty(), "No MCP server has a URL, so there is none to sign in to.");
    ensure!(env::has_ui(), "Name the server: /mcp-auth SERVER");
    let names: Vec<_> = remote.iter().map(|server| server.name()).collect();
    Ok(ui::select("Sign in to", &names).await.map(|row| remote[row].clone()))
}

/// Returns the page for the user, and finishes the sign-in if their browser comes back to this machine.
pub async fn begin_in_background(server: Rc<Server>, login: Login) -> Result<String> {
    #[derive(Default)]
    struct Listening(Option<task::Task>);

    with_state(|Listening(earlier)| earlier.take()).inspect(task::Task::cancel);
    let (page, callback) = login.begin().await?;
    let listening = task::spawn(async move {
        if let Ok(redirect) = time::timeout(BROWSER_LIMIT, callback.wait()).await {
            ui::notify(finish_sign_in(&server, &login, &redirect?).await?);
        }
        Ok(())
    });
    with_state(|state| *state = Listening(Some(listening)));
    Ok(page)
}

pub async fn finish_sign_in(
    server: &Rc<Server>,
    login: &Login,
    redirect: &BTreeMap<String, String>,
) -> Result<String> {
    login.finish(redirect).await.with_context(|| format!("Can't sign in to {}", server.name()))?;
    server.reconnect().await?;
    Ok(format!("Signed in to {}.", server.name()))
}
