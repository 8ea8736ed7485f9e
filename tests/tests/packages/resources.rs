//! Skills, prompt templates and themes: where they are found, and what the model gets.

use std::os::unix::fs::symlink;

use pi_tests::{GitRepo, assert_contains, assert_lacks, json};

use crate::*;

#[test]
fn skills_as_people_write_them_are_each_listed_once() {
    let world = world();
    let skills = world.path("~/.pi/agent/skills");
    world.write(skills.join("colon/SKILL.md"), "---\ndescription: Use when: tests fail\n---\nSteps");
    let folded = "\u{feff}---\r\nname: folded\r\ndescription: >-\r\n  Handles <a>\r\n  tags\r\n---\r\nOne\r\n---\r\nTwo\r\n";
    world.write(skills.join("group/folded/SKILL.md"), folded);
    world.write(skills.join("README.md"), "Not a skill");
    for (target, link) in [("..", "group/up"), ("loop", "loop"), ("nowhere", "dead"), ("colon", "twin")] {
        symlink(target, skills.join(link)).unwrap();
    }
    assert_eq!(world.pi(["-p", "hi"]).run().success().stderr, "");
    assert_eq!(listed_skills(&world, &[]), ["colon", "folded"]);
    let system = world.model().last().system();
    assert_contains!(system, "<description>Use when: tests fail</description>");
    assert_contains!(system, "<description>Handles &lt;a&gt; tags</description>");
    assert!(sent(&world, "/skill:folded\ndo it", &[]).ends_with("\n\nOne\n---\nTwo\n</skill>\n\ndo it"));
}

#[test]
fn a_hidden_skill_still_runs_and_a_broken_one_is_reported() {
    let world = world();
    world.write(
        "~/.agents/skills/quiet/SKILL.md",
        "---\ndescription: d\ndisable-model-invocation: true\n---\nHush",
    );
    world.write("~/.agents/skills/bare/SKILL.md", "No front matter");
    let output = world.pi(["-p", "/skill:quiet"]).run().success();
    assert_contains!(output.stderr, "bare/SKILL.md: skipped");
    assert_contains!(world.model().last().prompt(), "Hush");
    assert_lacks!(world.model().last().system(), "quiet");
}

#[test]
fn a_template_fills_its_arguments_once_in_print_mode() {
    let world = world();
    world.write("~/.pi/agent/prompts/pair.md", "---\nargument-hint: [a] [b]\n---\nA=$1 B=$2 C=${3:-none}\n");
    assert_eq!(sent(&world, "/pair '$2' x", &[]), "A=$2 B=x C=none");
    assert_eq!(sent(&world, "/pair a", &["--no-prompt-templates"]), "/pair a");
}

#[test]
fn the_project_comes_before_the_user_and_packages_and_flags_come_last() {
    let world = world();
    GitRepo::at(&world, ".");
    for (folder, name) in [
        ("~/kit/skills", "packaged"),
        ("~/.agents/skills", "shared"),
        ("~/.pi/agent/skills", "user"),
        ("~/listed", "listed"),
        (".agents/skills", "repository"),
        (".pi/skills", "project"),
        ("../.agents/skills", "above-the-repository"),
        ("~/.pi/agent/skills/drafts", "ignored"),
        ("extra", "flagged"),
    ] {
        world.write(format!("{folder}/{name}/SKILL.md"), skill(name));
    }
    world.write("~/.pi/agent/skills/.gitignore", "drafts/");
    world.settings(json!({"packages": ["~/kit"], "skills": ["~/listed"]}));
    let expected = ["project", "repository", "listed", "user", "shared", "packaged", "flagged"];
    assert_eq!(listed_skills(&world, &["--approve", "--skill", "extra"]), expected);
    assert_eq!(listed_skills(&world, &["--approve", "--skill", "extra", "--no-skills"]), ["flagged"]);

    world.write(".pi/prompts/which.md", "the project's");
    world.write("~/.pi/agent/prompts/which.md", "the user's");
    assert_contains!(
        world.pi(["-a", "-p", "/which"]).run().success().stderr,
        "also a prompt template named \"which\""
    );
    assert_eq!(world.model().last().prompt(), "the project's");
}

#[test]
fn filters_narrow_what_a_manifest_declares() {
    let world = world();
    for name in ["a", "b", "c", "draft"] {
        world.write(format!("~/kit/lib/{name}/SKILL.md"), skill(name));
    }
    world.write("~/kit/skills/undeclared/SKILL.md", skill("undeclared"));
    world.write_json("~/kit/package.json", json!({"pi": {"skills": ["./lib/*", "!lib/draft"]}}));
    for (filter, expected) in [
        (json!(null), vec!["a", "b", "c"]),
        (json!([]), vec![]),
        (json!(["lib/{a,b}", "skills/*"]), vec!["a", "b"]),
        (json!(["!lib/*", "+lib/c", "+lib/draft"]), vec!["c"]),
        (json!(["+lib/a", "-./lib/a/SKILL.md", "!b"]), vec!["c"]),
    ] {
        world.settings(json!({"packages": [{"source": "~/kit", "skills": filter}]}));
        assert_eq!(listed_skills(&world, &[]), expected, "{filter}");
    }
}

#[test]
fn a_path_that_a_flag_names_must_exist() {
    let world = world();
    for flag in ["--skill", "--prompt-template", "--theme"] {
        assert_contains!(world.pi([flag, "nowhere", "-p", "hi"]).run().exits_with(1).stderr, "nowhere");
    }
}

#[test]
fn a_broken_theme_is_reported_with_what_it_lacks() {
    let world = world();
    world.write_json(
        "kit/themes/half.json",
        json!({"name": "half", "vars": {"a": "b", "b": "a"}, "colors": {"text": ""}}),
    );
    world.write_json(
        "kit/themes/loop.json",
        json!({"name": "loop", "vars": {"a": "b", "b": "a"}, "colors": {"text": "a"}}),
    );
    let stderr = world.pi(["install", "./kit"]).run().success().stderr;
    assert_contains!(stderr, "half.json: \"colors\" lacks accent, border,");
    assert_contains!(stderr, "loop.json: text: its variables refer to each other in a loop");
}

#[test]
fn an_empty_template_is_reported_and_yes_hides_a_skill() {
    let world = world();
    world.write("~/.pi/agent/prompts/blank.md", "---\ndescription: To do\n---\n");
    world.write("~/.pi/agent/skills/a/SKILL.md", "---\ndescription: A\ndisable-model-invocation: yes\n---\n");
    assert_contains!(world.pi(["-p", "/blank x"]).run().success().stderr, "blank.md");
    assert_eq!(world.model().last().prompt(), "/blank x");
    assert_eq!(listed_skills(&world, &[]), [""; 0]);
}
