//! Lets the model run shell commands in the background, and tells it when they end.

mod tail;
mod terminal;

use std::rc::Rc;

use pi_common::register_once;
use pi_sdk::futures::future::join_all;
use pi_sdk::prelude::*;

use crate::terminal::Terminal;

const MAX_RUNNING: usize = 8;
const MAX_TRACKED: usize = 32;
const STATUS: &str = "background-terminals";

/// Start a shell command in the background, such as a server, a watcher or a long build. It gets no input.
/// You are told when it ends, so don't poll. For anything short, use bash.
#[derive(Deserialize, JsonSchema)]
struct Start {
    /// The shell command. Don't end it with `&`.
    command: String,
    /// A few words that tell the user what it is.
    title: String,
    /// Where it runs. By default, the working folder.
    working_dir: Option<String>,
}

/// Get a background terminal's state and the end of its output.
#[derive(Deserialize, JsonSchema)]
struct Status {
    /// Such as `bt-1`.
    id: String,
}

/// Stop background terminals, with all the processes that they started.
#[derive(Deserialize, JsonSchema)]
struct Kill {
    #[schemars(length(min = 1, max = 16))]
    ids: Vec<String>,
}

#[derive(Default)]
struct Terminals {
    tracked: Vec<Rc<Terminal>>,
    started: u32,
}

fn setup(pi: &mut Extension) {
    pi.require("shell", "To run the model's commands");
    pi.require("steer", "To tell the model when a command ends");
    pi.tool("bg_start", async |arguments| start(arguments))
        .snippet("Run a long command in the background")
        .shell_argument("command")
        .path_arguments(&["working_dir"]);
    pi.tool("bg_status", async |Status { id }| Ok(find(&id)?.collect()));
    pi.tool("bg_list", async |_: NoArguments| {
        let lines: Vec<_> = own().iter().map(|terminal| terminal.headline()).collect();
        Ok(if lines.is_empty() { "There are no background terminals.".to_owned() } else { lines.join("\n") })
    })
    .description("List your background terminals, running and finished.");
    pi.tool("bg_kill", async |Kill { ids }| {
        let terminals = ids.iter().map(|id| find(id)).collect::<Result<Vec<_>>>()?;
        join_all(terminals.iter().map(|terminal| terminal.stop())).await;
        Ok(terminals.iter().map(|terminal| terminal.headline()).collect::<Vec<_>>().join("\n"))
    });
}

fn start(arguments: Start) -> Result<String> {
    ensure!(!arguments.command.trim().is_empty(), "The command is empty.");
    ensure!(
        running() < MAX_RUNNING,
        "{MAX_RUNNING} background terminals are running. Stop one with bg_kill."
    );
    register_once(|pi| pi.on(close_all))?;

    let number = with_state(|all: &mut Terminals| all.started + 1);
    let terminal = Rc::new(Terminal::start(format!("bt-{number}"), arguments)?);
    with_state(|all: &mut Terminals| {
        all.started = number;
        if all.tracked.len() >= MAX_TRACKED
            && let Some(oldest) = all.tracked.iter().position(|it| !it.is_running())
        {
            all.tracked.remove(oldest).forget();
        }
        all.tracked.push(terminal.clone());
    });
    show_count();
    let reply = format!("Started {}", terminal.headline());
    task::spawn(async move {
        terminal.follow().await;
        show_count();
        terminal.report().await
    });
    Ok(reply)
}

async fn close_all(_: event::SessionShutdown) -> Result<()> {
    let terminals = with_state(|all: &mut Terminals| std::mem::take(&mut all.tracked));
    terminals.iter().for_each(|terminal| terminal.forget());
    join_all(terminals.iter().map(|terminal| terminal.stop())).await;
    Ok(())
}

/// The terminals of the calling agent.
fn own() -> Vec<Rc<Terminal>> {
    with_state(|all: &mut Terminals| {
        all.tracked.iter().filter(|it| it.belongs_to_caller()).cloned().collect()
    })
}

fn find(id: &str) -> Result<Rc<Terminal>> {
    let terminal = own().into_iter().find(|terminal| terminal.id == id);
    terminal.with_context(|| format!("You have no background terminal {id}. bg_list gives the ids."))
}

fn running() -> usize {
    with_state(|all: &mut Terminals| all.tracked.iter().filter(|it| it.is_running()).count())
}

fn show_count() {
    match running() {
        0 => ui::clear_status(STATUS),
        count => ui::set_status(STATUS, Theme::current().fg(Color::Dim, format!("{count} in background"))),
    }
}

extension!(setup);
