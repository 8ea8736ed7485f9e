//! pi's own examples in scripted conversations, each played against pi and against this `pi`.

mod dialogs;
mod guards;
mod prompts;
mod providers;
mod state;
mod terminal;
mod tools;

use crate::*;

const EXAMPLES: &str = "node_modules/@earendil-works/pi-coding-agent/examples/extensions";

/// One conversation with one example.
struct Play {
    example: &'static str,
    /// Beyond what `--grant` accepts.
    allowed: &'static [&'static str],
    replies: Box<dyn Fn() -> Vec<Reply>>,
}

fn example(example: &'static str) -> Play {
    Play { example, allowed: &[], replies: Box::new(|| vec![Reply::text("Done.")]) }
}

impl Play {
    fn allowing(self, allowed: &'static [&'static str]) -> Self {
        Self { allowed, ..self }
    }

    fn replying<const N: usize>(self, replies: impl Fn() -> [Reply; N] + 'static) -> Self {
        Self { replies: Box::new(move || replies().into()), ..self }
    }

    /// The model makes this call, and then finishes.
    fn calling(self, tool: &'static str, arguments: Value) -> Self {
        self.replying(move || [Reply::call(tool, arguments.clone()), Reply::text("Done.")])
    }

    /// Asserts that `converse` sees the same in both programs, and that this includes `expected`.
    #[track_caller]
    fn shows(self, expected: &str, converse: impl Fn(&World, Pi) -> Value) {
        let play = |start: &dyn Fn(&World) -> Pi| {
            let world = World::scripted((self.replies)());
            let seen = converse(&world, start(&world).extension(tool_path(EXAMPLES).join(self.example)));
            seen.to_string().replace(&*world.root().to_string_lossy(), "")
        };
        let in_pi = play(&|world| world.reference_pi(["--offline"]));
        assert_contains!(in_pi, expected);
        assert_eq!(play(&|world| allowing(ours(world).arg("--grant"), self.allowed)), in_pi);
    }
}

/// Runs one prompt in print mode, and gives the tool results that the model last saw.
fn tool_results(world: &World, pi: Pi) -> Value {
    pi.args(["-p", "Go"]).run().success();
    json!(world.model().last().tool_results())
}

/// Runs a command over RPC, and gives the notice that holds `text`.
fn notice(rpc: &mut Rpc, command: &str, text: &str) -> String {
    rpc.submit(command);
    rpc.wait_for_notice(text)
}

/// Takes a UI request, and gives it without its id.
fn ui_request(rpc: &mut Rpc, method: &str, answer: Option<Value>) -> Value {
    let mut request = rpc.wait_for_ui(method);
    if let Some(answer) = answer {
        rpc.answer(&request, answer);
    }
    let fields = request.as_object_mut().unwrap();
    fields.remove("id");
    // pi leaves this default out.
    fields.retain(|_, value| value != "aboveEditor");
    fields.sort_keys();
    request
}
