//! Carries out a run: its stages in order, and the children of each together.

use std::collections::BTreeMap;
use std::pin::pin;

use pi_sdk::futures::future::select;
use pi_sdk::futures::stream::{self, StreamExt};
use pi_sdk::prelude::*;

use crate::child::Status;
use crate::fleet::{self, Run};

/// Returns when no child of the run is active.
pub async fn execute(run: &Run) {
    // The times on the screen move even when no child does.
    let clock = async {
        while env::has_ui() {
            time::sleep(Duration::from_secs(1)).await;
            fleet::changed();
        }
        std::future::pending::<()>().await;
    };
    select(pin!(run_stages(run)), pin!(clock)).await;
    run.children().for_each(|child| child.halt(Status::Skipped));
}

async fn run_stages(run: &Run) {
    let mut values = BTreeMap::new();
    if let Some(task) = &run.chain_task {
        values.extend(["task", "previous"].map(|name| (name.to_owned(), task.clone())));
    }
    for stage in &run.stages {
        let children = stream::iter(stage);
        children
            .for_each_concurrent(run.concurrency, |child| child.run(expand(&child.job.task, &values)))
            .await;
        if stage.iter().any(|child| child.status() != Status::Done) {
            return;
        }
        let mut outputs = Vec::new();
        for child in stage {
            let output = child.progress.borrow().output.clone();
            values.extend(child.job.name.as_ref().map(|name| (format!("outputs.{name}"), output.clone())));
            outputs.push(if stage.len() == 1 {
                output
            } else {
                format!("## {}\n\n{output}", child.job.agent)
            });
        }
        values.insert("previous".into(), outputs.join("\n\n"));
    }
}

/// Replaces each `{name}` that has a value. What a value brings in is not expanded.
fn expand(template: &str, values: &BTreeMap<String, String>) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((values.get(name)?, rest))) {
            Some((value, rest)) => text.extend([value, rest]),
            None => text.extend(["{", piece]),
        }
    }
    text
}
