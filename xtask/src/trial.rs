//! Builds `pi` and gives it a job, on the user's provider or else on a small local model.

use std::{
    net::TcpListener,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use serde_json::json;
use xshell::{Shell, cmd};

use crate::{model, setup::Tools};

const FIRST_JOB: [&str; 5] =
    ["--no-session", "-e", "builtin:hello", "-p", "Greet Ada, using the greet tool."];

/// The small model loses its way in the usual prompt and tools, and should not be given a shell.
const FOR_SMALL_MODEL: [&str; 3] = ["--no-builtin-tools", "--system-prompt", "You are a helpful assistant."];

pub fn run(sh: &Shell, arguments: &[String]) -> Result<()> {
    let tools = Tools::new(sh)?;
    tools.for_building()?;
    let pi = crate::build_release(sh)?;
    let mut arguments: Vec<_> =
        if arguments.is_empty() { FIRST_JOB.map(String::from).into() } else { arguments.to_vec() };

    let models = cmd!(sh, "{pi} --offline --list-models").quiet().ignore_status().ignore_stderr().read()?;
    let server = if models.starts_with("provider") { None } else { Some(serve_local_model(sh, &tools)?) };
    if server.is_some() {
        arguments.splice(..0, FOR_SMALL_MODEL.map(String::from));
    }
    eprintln!("$ {} {}", pi.display(), arguments.join(" "));
    let status = Command::from(cmd!(sh, "{pi} {arguments...}")).status()?;
    ensure!(status.success(), "pi ended with {status}");
    Ok(())
}

/// Stops the server when dropped.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}

/// Starts llama.cpp, and points `pi` at it through an agent folder of its own.
fn serve_local_model(sh: &Shell, tools: &Tools) -> Result<Server> {
    eprintln!(
        "No provider is configured, so this runs on {}, which is too small for real work.",
        model::NAME
    );
    let (program, model) = (tools.llama_server()?, model::obtain(sh, &tools.folder)?);
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let mut command =
        Command::from(cmd!(sh, "{program} --model {model} --port {port} --ctx-size 8192 --jinja"));
    let mut server =
        Server(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
    let url = format!("http://127.0.0.1:{port}");
    while cmd!(sh, "curl --silent --fail {url}/health").quiet().ignore_stdout().run().is_err() {
        ensure!(
            server.0.try_wait()?.is_none(),
            "{} did not start; run it by hand to see why",
            program.display()
        );
        thread::sleep(Duration::from_millis(200));
    }
    configure(sh, &tools.folder.join("agent"), &url)?;
    Ok(server)
}

fn configure(sh: &Shell, agent_folder: &Path, url: &str) -> Result<()> {
    let model = json!({"id": model::NAME, "contextWindow": 8192, "maxTokens": 512, "samplingParams": {"temperature": 0}});
    let provider = json!({"baseUrl": format!("{url}/v1"), "api": "openai-completions", "apiKey": "none", "models": [model]});
    sh.write_file(agent_folder.join("models.json"), json!({"providers": {"local": provider}}).to_string())?;
    sh.set_var("PI_CODING_AGENT_DIR", agent_folder);
    Ok(())
}
