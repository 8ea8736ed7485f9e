//! Steps that reach files, the network and processes.

use pi_sdk::futures::TryStreamExt;
use pi_sdk::prelude::*;
use pi_sdk::process::{Child, Chunk, Command};

use crate::report;
use crate::step::Step;

pub async fn files(step: &Step) -> Result<Value> {
    let (path, other) = (step.text(1), step.text(2));
    Ok(match step.name() {
        "fs.read" => json!(fs::read_to_string(path)?),
        "fs.read-at" => json!(String::from_utf8(fs::read_at(path, step.get(2)?, step.get(3)?)?)?),
        "fs.write" => json!(fs::write(path, other)?),
        "fs.write-at" => json!(fs::write_at(path, step.get(3)?, other)?),
        "fs.append" => json!(fs::append(path, other)?),
        "fs.create-new" => json!(fs::create_new(path, other)?),
        "fs.stat" => {
            let file = fs::metadata(path)?;
            json!({"size": file.size, "mode": file.mode & 0o777, "modified": file.modified as u64})
        }
        "fs.is-link" => json!(fs::symlink_metadata(path)?.kind == fs::FileKind::Link),
        "fs.list" => fs::read_dir(path)?.into_iter().map(|entry| entry.name).collect(),
        "fs.create-folder" => json!(fs::create_dir_all(path)?),
        "fs.remove" => json!(fs::remove(path)?),
        "fs.remove-tree" => json!(fs::remove_dir_all(path)?),
        "fs.rename" => json!(fs::rename(path, other)?),
        "fs.set-mode" => json!(fs::set_mode(path, step.get(2)?)?),
        "fs.set-modified" => json!(fs::set_modified(path, step.get(2)?)?),
        "fs.link" => json!(fs::symlink(other, path)?),
        "fs.read-link" => json!(fs::read_link(path)?),
        "fs.real-path" => json!(fs::real_path(path)?),
        "fs.locked" => {
            let _lock = fs::lock(path).await?;
            step.get::<Step>(2)?.run().await?
        }
        "fs.set-key" => json!(config::set(path, &[other], step.get::<Value>(3)?).await?),
        _ => return step.unknown(),
    })
}

pub async fn network(step: &Step) -> Result<Value> {
    let url = step.text(1);
    let request = match step.name() {
        "http.get" => http::get(url),
        "http.post" => http::post(url).header("x-probe", "yes").json(&step.get::<Value>(2)?),
        "http.manual" => http::get(url).manual_redirects(),
        "http.timed" => http::get(url).timeout(step.duration(2)?),
        "http.as" => http::get(url).credential(step.text(2)),
        "http.events" => {
            let mut events = http::get(url).send().await?.events();
            while let Some(event) = events.try_next().await? {
                report("sse", json!(event.data));
            }
            return Ok(Value::Null);
        }
        "oauth.callback" => {
            let callback = oauth::Callback::listen(None, "/back")?;
            report("listening", json!(callback.url()));
            return Ok(json!(callback.wait().await?));
        }
        "oauth.open" => return Ok(json!(oauth::open_browser(url)?)),
        _ => return step.unknown(),
    };
    let response = request.send().await?;
    Ok(json!({"status": response.status, "url": response.url.clone(), "body": response.text().await?}))
}

/// Shell text, or a list of words.
fn command(step: &Step) -> Result<Command> {
    if let Some(text) = step.optional_text(1) {
        return Ok(Command::shell(text));
    }
    let words: Vec<String> = step.get(1)?;
    Ok(Command::new(&words[0], &words[1..]))
}

async fn next_text(child: &Child) -> Result<Option<String>> {
    let bytes = child.read().await.map(|(Chunk::Stdout(bytes) | Chunk::Stderr(bytes))| bytes);
    Ok(bytes.map(String::from_utf8).transpose()?)
}

pub async fn processes(step: &Step) -> Result<Value> {
    let command = command(step)?;
    let command = match step.name() {
        "process.run" => command.env("ADDED", "yes").stdin(step.text(2)),
        "process.run-in" => command.cwd(step.text(2)),
        "process.timed" => command.timeout(step.duration(2)?),
        "process.talk" => {
            let child = command.spawn()?;
            child.write(step.text(2)).await?;
            let answer = next_text(&child).await?;
            child.close_input();
            return Ok(json!({"answer": answer, "code": child.wait().await.code}));
        }
        "process.kill" => {
            let child = command.spawn()?;
            next_text(&child).await?;
            child.kill(Duration::from_millis(100));
            return Ok(json!(child.wait().await.killed));
        }
        "process.keep" => {
            let child = command.owned_by_agent().spawn()?;
            let id = child.id();
            with_state(|kept: &mut Vec<Child>| kept.push(child));
            return Ok(json!(id));
        }
        _ => return step.unknown(),
    };
    let output = command.output().await?;
    Ok(
        json!({"code": output.exit.code, "killed": output.exit.killed, "out": output.text(), "err": output.error_text()}),
    )
}
