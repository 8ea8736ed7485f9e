//! `process`, under `exec:PROGRAM` and `shell`.

#[cfg(target_os = "linux")]
mod attributes;
mod confine;
mod launch;
#[cfg(target_os = "linux")]
mod listener;
#[cfg(target_os = "linux")]
mod reach;
#[cfg(target_os = "linux")]
mod syscalls;
mod tree;

use std::{sync::Arc, time::Duration};

pub use confine::can_confine;
use parking_lot::Mutex;
use rustix::process::Signal;
use wasmtime::component::Resource;

use self::tree::Tree;
use super::{Access, Error, Imports, Result, WithStore, context, with};
use crate::{
    bindings::{
        process::{self, Command, Exit, Outcome, Output, Owner},
        types::ErrorKind,
    },
    limits,
    run::{Context, Wait, Waiter},
};

/// A process that the guest holds. Dropping it kills the process and its descendants.
pub struct Child(Option<Arc<Tree>>);

impl Child {
    fn tree(&self) -> Arc<Tree> {
        self.0.clone().expect("only `finish` takes the tree, and it consumes the child")
    }

    /// Lets what the process left in the background live on, until its owner ends.
    fn finish(mut self) {
        self.0 = None;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(tree) = &self.0 {
            tree.abandon();
        }
    }
}

type Trees = Arc<Mutex<Vec<Arc<Tree>>>>;

/// Every process of one instance. They die with it, at once: pi itself may be about to exit.
#[derive(Default)]
pub(super) struct Running(Trees);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.lock().iter().for_each(|tree| tree.abandon());
    }
}

async fn start(context: &Context, trees: &Trees, wait: Wait, command: Command) -> Result<Child> {
    let has_room = || {
        let mut trees = trees.lock();
        trees.retain(|tree| !tree.is_gone());
        if trees.len() < limits::PROCESSES {
            Ok(())
        } else {
            Err(Error::too_many("processes", limits::PROCESSES))
        }
    };
    has_room()?;
    let owner = match command.owner {
        Owner::Instance => None,
        Owner::Call(id) => context.calls.get(id).map(|call| call.cancel),
        Owner::Agent(id) => context.calls.get(id).and_then(|call| Some(call.agent?.ended.clone())),
    };
    let child = launch::launch(context, wait, &command).await?;
    let timeout = command.timeout_ms.filter(|&milliseconds| milliseconds > 0).map(Duration::from_millis);
    let tree = Tree::adopt(child, owner.unwrap_or_default(), timeout)
        .ok_or_else(|| Error::failed("the process was lost"))?;
    trees.lock().push(tree.clone());
    Ok(Child(Some(tree)))
}

async fn run(
    context: &Context,
    trees: &Trees,
    wait: Wait,
    command: Command,
    input: Vec<u8>,
) -> Result<Outcome> {
    let _turn = context.take_turn()?;
    let child = start(context, trees, wait, command).await?;
    let tree = child.tree();
    let feed = async {
        // A program is free not to read its input.
        let _ = tree.write(&input).await;
        tree.close_input().await;
        std::future::pending().await
    };
    let outcome = async {
        tokio::select! {
            biased;
            never = feed => never,
            outcome = collect(&tree) => outcome,
        }
    };
    context.waiting(wait, outcome).await.inspect(|_| child.finish())
}

async fn collect(tree: &Tree) -> Result<Outcome> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    while let Some(output) = tree.read().await {
        match output {
            Output::Stdout(bytes) => stdout.extend(bytes),
            Output::Stderr(bytes) => stderr.extend(bytes),
        }
        if stdout.len() + stderr.len() > limits::PROCESS_OUTPUT_BYTES {
            let limit = limits::PROCESS_OUTPUT_BYTES >> 20;
            return Err(Error::new(
                ErrorKind::OverLimit,
                format!("the program wrote more than {limit} MiB, and was killed"),
            ));
        }
    }
    Ok(Outcome { exit: tree.wait().await, stdout, stderr })
}

impl process::Host for Imports {
    async fn spawn(&mut self, command: Command) -> Result<Resource<Child>> {
        let child = start(&self.context, &self.processes.0, Wait::Frozen, command).await?;
        self.hold(child)
    }

    async fn run_blocking(&mut self, command: Command, input: Vec<u8>) -> Result<Outcome> {
        run(&self.context, &self.processes.0, Wait::Frozen, command, input).await
    }
}

impl<T> process::HostWithStore<T> for WithStore {
    async fn run(store: &Access<T>, command: Command, input: Vec<u8>) -> Result<Outcome> {
        let (context, trees) = (context(store), with(store, |imports| imports.processes.0.clone()));
        run(&context, &trees, Wait::Outside, command, input).await
    }
}

impl process::HostChild for Imports {
    async fn pid(&mut self, child: Resource<Child>) -> u32 {
        self.get(&child).tree().pid()
    }

    async fn close_input(&mut self, child: Resource<Child>) {
        self.context.pace(0).await;
        // A write that is under way can't go on while this import blocks the instance.
        let tree = self.get(&child).tree();
        tokio::spawn(async move { tree.close_input().await });
    }

    async fn kill(&mut self, child: Resource<Child>, grace_ms: u64) {
        self.context.pace(0).await;
        let tree = self.get(&child).tree();
        if grace_ms == 0 {
            return tree.signal(Signal::KILL);
        }
        tree.signal(Signal::TERM);
        let ended = self.context.ended.clone();
        tokio::spawn(async move {
            ended.run_until_cancelled(tokio::time::sleep(Duration::from_millis(grace_ms))).await;
            tree.signal(Signal::KILL);
        });
    }

    async fn drop(&mut self, child: Resource<Child>) -> wasmtime::Result<()> {
        self.release(child)
    }
}

fn held<T>(store: &Access<T>, child: &Resource<Child>) -> (Waiter, Arc<Tree>) {
    (context(store), with(store, |imports| imports.get(child).tree()))
}

impl<T> process::HostChildWithStore<T> for WithStore {
    async fn write(store: &Access<T>, child: Resource<Child>, data: Vec<u8>) -> Result<()> {
        let (context, tree) = held(store, &child);
        let _turn = context.take_turn()?;
        let written = context.waiting(Wait::Outside, tree.write(&data)).await;
        written.map_err(|error| Error::system("write to the process", &error))
    }

    async fn read(store: &Access<T>, child: Resource<Child>) -> Option<Output> {
        let (context, tree) = held(store, &child);
        context.waiting(Wait::Outside, tree.read()).await
    }

    async fn wait(store: &Access<T>, child: Resource<Child>) -> Exit {
        let (context, tree) = held(store, &child);
        context.waiting(Wait::Outside, tree.wait()).await
    }
}
