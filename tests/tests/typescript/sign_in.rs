//! Signing in through a script's provider, with `/login`.

use crate::{models::MODELS, *};

/// This `pi`, with a provider that signs in by `login` and is served by the world's model.
fn with_login(world: &World, login: &str) -> Pi {
    let base_url = world.model().base_url();
    let source = format!(
        "export default (pi) => pi.registerProvider('mine', {{
            baseUrl: '{base_url}', api: 'openai-completions', models: {MODELS},
            oauth: {{
                name: 'My Cloud',
                login: async (user) => {{ {login} }},
                refreshToken: async (old) => ({{ ...old, access: `renewed-${{old.refresh}}`, expires: 4e12 }}),
                modifyModels: (models, {{ plan }}) => plan ? [...models, {{ ...models[0], id: plan, contextWindow: 123 }}] : models,
                getApiKey: ({{ access }}) => `key-${{access}}`,
            }},
        }});"
    );
    let pi = ours(world).extension(world.write("~/probe/a.ts", source)).arg("--grant");
    allowing(pi, &["read:~/probe", &format!("net:{}", world.model().server().url())])
}

fn signing_in(world: &World, login: &str) -> Terminal {
    let terminal = started(world, with_login(world, login));
    terminal.submit("/login mine");
    terminal
}

#[test]
fn the_credential_is_saved_refreshed_and_sent() {
    let world = World::scripted([Reply::text("Hello.")]);
    let login = "const options = [{ id: 'us', label: 'America' }, { id: 'eu', label: 'Europe' }];
        const region = await user.onSelect({ message: 'Which region?', options });
        user.onAuth({ url: 'https://cloud.invalid/authorize', instructions: 'Approve it there' });
        user.onDeviceCode({ userCode: 'WXYZ', verificationUri: 'https://cloud.invalid/device' });
        const code = await user.onPrompt({ message: 'Which code?' });
        return { access: 'first', refresh: code, expires: 1, region };";
    let terminal = signing_in(&world, login);
    terminal.wait_for("Europe");
    terminal.send(key::DOWN);
    terminal.send(key::ENTER);
    for text in ["Approve it there", "https://cloud.invalid/authorize", "WXYZ", "Which code?"] {
        terminal.wait_for(text);
    }
    terminal.submit("c0de");
    terminal.wait_for("Signed in to My Cloud");
    drop(terminal);

    let output = with_login(&world, login).args(["--model", "mine/one", "-p", "Go"]).run().success();
    assert_eq!(output.stdout, "Hello.\n");
    assert_eq!(world.model().last().http.header("authorization"), Some("Bearer key-renewed-c0de"));
    let saved = &world.read_json(world.agent().join("auth.json"))["mine"];
    assert_eq!([&saved["type"], &saved["access"], &saved["region"]], ["oauth", "renewed-c0de", "eu"]);
}

#[test]
fn a_question_closes_when_the_answer_comes_another_way() {
    let world = World::scripted([]);
    let login = "const pasted = user.onManualCodeInput();
        const polled = async () => {
            const { existsSync } = await import('node:fs');
            while (!existsSync(`${import.meta.dirname}/approved`)) await new Promise((go) => setTimeout(go, 20));
            return 'polled';
        };
        return { access: await Promise.race([pasted, polled()]), refresh: 'r', expires: 4e12 };";
    let terminal = signing_in(&world, login);
    terminal.wait_for("Paste the code");
    world.write("~/probe/approved", "");
    terminal.wait_for("Signed in to My Cloud");
    terminal.wait_until_gone("Paste the code");
    assert_eq!(world.read_json(world.agent().join("auth.json"))["mine"]["access"], "polled");
}

#[test]
fn a_dismissed_choice_reaches_the_script_and_its_failure_saves_nothing() {
    let world = World::scripted([]);
    let login = "const region = await user.onSelect({ message: 'Which region?', options: [{ id: 'eu', label: 'Europe' }] });
        throw new Error(`The region is ${region}`);";
    let terminal = signing_in(&world, login);
    terminal.wait_for("Europe");
    terminal.send(key::ESCAPE);
    terminal.wait_for("The region is undefined");
    let file = world.agent().join("auth.json");
    assert!(!world.exists(&file) || world.read_json(&file).get("mine").is_none());
}

#[test]
fn the_login_changes_the_providers_models() {
    let world = World::scripted([]);
    let login = "return { access: 'a', refresh: 'r', expires: 4e12, plan: 'gold' };";
    let terminal = signing_in(&world, login);
    terminal.wait_for("Signed in to My Cloud");
    drop(terminal);
    let listed = with_login(&world, login).rpc().call(json!({"type": "get_available_models"}));
    let own = listed["models"].as_array().unwrap().iter().filter(|model| model["provider"] == "mine");
    assert_eq!(Value::from_iter(own.map(|model| model["id"].clone())), json!(["one", "gold"]));
}
