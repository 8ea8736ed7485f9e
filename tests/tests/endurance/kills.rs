//! `kill -9` at seeded moments of a run, of a change of packages and of a token's renewal.

use std::fs::File;
use std::time::{Duration, SystemTime};

use pi_tests::{GitRepo, Output, Pi, Registry, Reply, Signal, World, assert_contains, json};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::sign_in::SignIn;
use crate::{LOCK, SETTINGS, assert_saved, kit, loaded_kit, records, size};

/// Spreads kills over the life of a process, however fast the machine is. What is asserted must hold at any moment.
struct Killer {
    random: TestRng,
    /// Shrinks when a process ends before its kill, and grows when it doesn't.
    window: Duration,
    kills: usize,
}

impl Killer {
    fn new() -> Self {
        let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        Self { random, window: Duration::from_millis(40), kills: 0 }
    }

    fn run(&mut self, world: &World, pi: Pi) -> Output {
        let mut running = pi.spawn();
        running.close_stdin();
        std::thread::sleep(self.window.mul_f64(f64::from(self.random.next_u32()) / f64::from(u32::MAX)));
        running.signal(Signal::KILL);
        let output = running.wait();
        if output.signal.is_none() {
            self.window = self.window.mul_f64(0.8);
            return output.success();
        }
        self.window = self.window.mul_f64(1.1);
        self.kills += 1;
        age_locks(world);
        output
    }
}

/// Stands in for the half minute after which a dead process's lock may be taken over.
fn age_locks(world: &World) {
    let agent = world.agent();
    let entries = [agent.join("npm"), agent].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    for lock in entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("lock".as_ref())) {
        File::open(lock).unwrap().set_modified(SystemTime::now() - Duration::from_secs(31)).unwrap();
    }
}

/// What the model writes for a prompt, and what its edit makes of that.
fn drafts(prompt: &str) -> [String; 2] {
    ["draft", "final"].map(|stage| format!("{stage} of {prompt}\n{}", "line\n".repeat(200)))
}

#[test]
fn a_run_keeps_every_message_and_every_change_that_it_reported() {
    let world = World::answering(|request| {
        let prompt = request.prompt();
        let results = request.roles().iter().rev().take_while(|role| **role != "user").count() / 2;
        match results {
            0 if prompt != "stop" => Reply::text("Writing ")
                .and_text("it.")
                .and_call("write", json!({"path": "notes", "content": drafts(&prompt)[0]})),
            1 => Reply::call(
                "edit",
                json!({"path": "notes", "edits": [{"oldText": "draft", "newText": "final"}]}),
            ),
            2 => Reply::call("bash", json!({"command": "true"})),
            _ => Reply::text("Stopped."),
        }
    });
    let mut killer = Killer::new();
    for attempt in 0.. {
        let (session, prompt) = (format!("{}.jsonl", attempt / 3), format!("task {attempt}"));
        world.write("notes", "old");
        let run = killer.run(&world, world.pi(["--mode", "json", "--session", &session, &prompt]));

        let next = world.pi(["-p", "--session", &session, "stop"]).run().success();
        assert_eq!(next.stdout, "Stopped.\n");
        assert_saved(&world, &session, &run);
        let reported = records(&run.stdout).filter(|event| event["type"] == "tool_execution_end").count();
        let [draft, edited] = drafts(&prompt);
        assert!(["old".into(), draft, edited][reported.min(2)..].contains(&world.read("notes")), "{run}");
        if killer.kills == size(30, 200) {
            break;
        }
    }
}

#[test]
fn a_package_is_old_or_new_but_whole_and_the_command_can_be_repeated() {
    let world = World::answering(|_| Reply::text("ok"));
    world.settings(json!({"mine": true}));
    let (registry, repository) = (Registry::start(&world), GitRepo::new(&world, "kit"));
    let sources = ["npm:kit".to_owned(), format!("git:{}", repository.url())];
    let mut killers: [_; 6] = std::array::from_fn(|_| Killer::new());
    let mut old = None;
    for attempt in 0.. {
        let (source, version) = (&sources[attempt / 3 % 2], format!("1.{attempt}.0"));
        let pin = if source.starts_with("npm:") {
            registry.publish(kit(&version));
            version.clone()
        } else {
            repository.commit(kit(&version))
        };
        let command = ["install", "update", "remove"][attempt % 3];
        let new = (command != "remove").then_some(version);
        let run = killers[attempt % 6].run(&world, world.pi([command, source]));

        let found = loaded_kit(&world);
        assert!(found == new || found == old && run.signal.is_some(), "{command} {source} left {found:?}");
        if found.is_some() || new.is_some() {
            world.pi([command, source]).run().success();
            assert_eq!(loaded_kit(&world), new);
        }
        if new.is_some() {
            assert_contains!(world.read(LOCK), pin);
        }
        assert_eq!(world.read_json(SETTINGS)["mine"], true);
        old = new;
        if killers.iter().map(|killer| killer.kills).sum::<usize>() == size(15, 200) {
            break;
        }
    }
}

#[test]
fn an_update_that_was_killed_before_it_wrote_the_lock_is_finished_by_the_next() {
    let world = World::new();
    let (registry, repository) = (Registry::start(&world), GitRepo::new(&world, "kit"));
    let publish = |version| {
        registry.publish(kit(version));
        repository.commit(kit(version));
    };
    publish("1.0.0");
    for source in ["npm:kit".to_owned(), format!("git:{}", repository.url())] {
        world.pi(["install", &source]).run().success();
    }
    let old = world.read(LOCK);
    publish("2.0.0");
    world.pi(["update", "--extensions"]).run().success();
    let new = world.read(LOCK);

    world.write(LOCK, old);
    world.pi(["update", "--extensions"]).run().success();
    assert_eq!(world.read(LOCK), new);
}

#[test]
fn a_renewal_keeps_every_token_that_it_printed() {
    let sign_in = SignIn::new();
    let mut killer = Killer::new();
    while killer.kills < size(30, 200) {
        let before = sign_in.stored();
        let run = killer.run(&sign_in.world, sign_in.renew());

        let stored = sign_in.stored();
        assert!(stored >= before && format!("access-{stored}\n").starts_with(&run.stdout), "{run}");
        let next = sign_in.renew().run().success();
        assert_eq!(next.stdout, format!("access-{}\n", sign_in.stored()));
        assert!(sign_in.stored() > stored);
    }
}
