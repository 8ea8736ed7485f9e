//! Settings, skills and templates.

use pi_tests::{Reply, World, assert_contains};

use crate::{MIB, capped, nested, refusal, sparse};

fn world() -> World {
    World::answering(|_| Reply::text("ok"))
}

#[test]
fn a_huge_file_is_named_and_not_read() {
    for name in ["settings.json", "models.json", "AGENTS.md", "skills/a/SKILL.md", "prompts/a.md"] {
        let world = world();
        sparse(&world, &format!("~/.pi/agent/{name}"), b"", 4096 * MIB);
        let output = capped(&world, &["-p", "hi"]).run().exits_with(i32::from(name.ends_with(".json")));
        assert_contains!(output.stderr, format!("{name}: it is over the limit of 16 MiB"));
    }
}

#[test]
fn json_may_nest_up_to_its_limit() {
    let (world, path) = (world(), "~/.pi/agent/settings.json");
    let usual = world.read(path);
    let nest =
        |levels| world.write(path, usual.replacen('{', &format!("{{\"deep\": {},", nested(levels)), 1));
    nest(511);
    capped(&world, &["-p", "hi"]).run().success();
    capped(&world, &["install", "builtin:hello"]).run().success();
    for levels in [512, MIB] {
        nest(levels);
        assert_contains!(refusal(&world, &["-p", "hi"]), "line 1 nests past the limit of 512");
    }
}

#[test]
fn front_matter_that_nests_or_multiplies_without_end_costs_only_that_key() {
    let tripled = |level: usize| format!("a{}: &a{0} [*a{level}, *a{level}, *a{level}]\n", level + 1);
    let multiplying = "a0: &a0 [x]\n".to_owned() + &(0..40).map(tripled).collect::<String>();
    for yaml in [format!("deep: {}\n", nested(100_000)), multiplying] {
        let world = world();
        world.write("~/.pi/agent/skills/a/SKILL.md", format!("---\n{yaml}description: Still here\n---\n"));
        capped(&world, &["-p", "hi"]).run().success();
        assert_contains!(world.model().last().system(), "Still here");
    }
}

#[test]
fn skills_are_found_as_deep_as_a_path_can_go() {
    let world = world();
    for (name, depth) in [("near", 30), ("far", 1_000)] {
        let path = format!("~/.pi/agent/skills/{}{name}/SKILL.md", "d/".repeat(depth));
        world.write(path, "---\ndescription: A skill\n---\n");
    }
    capped(&world, &["-p", "hi"]).run().success();
    assert_contains!(world.model().last().system(), "<name>near");
    assert_contains!(world.model().last().system(), "<name>far");
}

#[test]
fn a_template_cannot_multiply_its_arguments_without_end() {
    let world = world();
    world.write("~/.pi/agent/prompts/echo.md", "$@".repeat(MIB));
    let prompt = format!("/echo {}", "x".repeat(100_000));
    assert_contains!(refusal(&world, &["-p", &prompt]), "/echo expands past the limit of 64 MiB");
}
