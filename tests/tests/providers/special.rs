//! Decision and image models, called by one script in our binary and in the real pi.

use pi_tests::{Pi, Request, Response, Server, Value, World, assert_contains, assert_lacks, json};

use crate::{PNG, set_providers};

const DECISION_APIS: [&str; 4] =
    ["typesafe-system-one", "cloudflare-workers-ai-system-one", "openai-decisions", "pi-decision"];
const IMAGE_APIS: [&str; 3] = ["openrouter-images", "openrouter-chat-images", "pi-image"];

/// `/ask [TYPE, PROVIDER, ID, CONTEXT]` shows the result, and `/list` the available models.
const SCRIPT: &str = r#"export default (pi) => {
  pi.registerCommand("ask", { async handler(text, { modelRegistry: models, ui }) {
    const [type, provider, id, context] = JSON.parse(text);
    const model = models.findOfType(type, provider, id);
    const result = type === "image"
      ? await models.generateImages(model, context, { aspectRatio: "16:9" })
      : await models.classify(model, context);
    ui.notify(JSON.stringify(result));
  } });
  pi.registerCommand("list", { async handler(type, { modelRegistry: models, ui }) {
    ui.notify(JSON.stringify((await models.getAvailableOfType(type)).map((it) => `${it.provider}/${it.id}`)));
  } });
};"#;

/// Runs the script's commands in turn, and returns what each showed.
fn shown(pi: Pi, commands: impl IntoIterator<Item = String>) -> Vec<Value> {
    let mut rpc = pi.rpc();
    let run = |command: String| {
        rpc.submit(&command);
        rpc.wait_for_ui("notify")["message"].as_str().unwrap().parse().unwrap()
    };
    commands.into_iter().map(run).collect()
}

fn ours(world: &World) -> Pi {
    world.pi(["--offline", "--allow", "agents", "-e"]).arg(world.write("ask.ts", SCRIPT))
}

/// Asks one decision model the three types of question.
pub fn decide(world: &World, provider: &str, id: &str) -> Value {
    shown(ours(world), [format!("/ask {}", json!(["classifier", provider, id, questions(&[])]))]).remove(0)
}

fn questions(images: &[Value]) -> Value {
    json!({"state": {"message": "It works, thanks."}, "images": images, "questions": {
        "mood": {"type": "choice", "instructions": "What is the mood?", "criteria": {"glad": "Happy", "sad": "Unhappy"}},
        "urgency": {"type": "score", "instructions": "How urgent?", "criteria": ["Not", "Very"]},
        "thanks": {"type": "bool", "instructions": "Does it thank?", "criteria": {"true": "It does", "false": "It doesn't"}},
    }})
}

fn answer(request: &Request) -> Response {
    let mood = json!({"type": "choice", "choice": "glad", "probabilities": {"glad": 0.75, "sad": 0.25}, "confidence": 0.5});
    let urgency = json!({"type": "score", "name": "urgency", "score": 0.25, "confidence": 0.5});
    let answers = |thanks| json!({"mood": mood, "urgency": urgency, "thanks": thanks});
    let tokens = json!({"input_tokens": 500_000, "output_tokens": 0});
    let system_one = json!({"answers": answers(json!({"type": "noul", "noul": 0.5})), "usage": tokens});
    let (painted, own) = (json!({"prompt_tokens": 500_000}), json!({"input": 500_000, "output": 0}));
    Response::json(match request.path.as_str() {
        "/systemone" => system_one,
        "/run" => json!({"success": true, "result": {"state": "Completed", "result": system_one}}),
        "/decision" => json!({"answers": answers(json!({"type": "bool", "probability": 0.5})), "usage": own}),
        "/decisions" => {
            let shares =
                json!([{"value": "glad", "probability": 0.75}, {"value": "sad", "probability": 0.25}]);
            let mood = json!({"type": "choice", "name": "mood", "choice": "glad", "probabilities": shares, "confidence": 0.5});
            json!({"answers": [mood, urgency, {"type": "predicate", "name": "thanks", "probability": 0.5}], "usage": tokens})
        }
        "/images" => json!({"data": [{"b64_json": PNG, "media_type": "image/png"}], "usage": painted}),
        "/image" => {
            json!({"output": [{"type": "image", "data": PNG, "mimeType": "image/png"}], "usage": own})
        }
        _ => {
            let images = json!([{"image_url": {"url": format!("data:image/png;base64,{PNG}")}}]);
            json!({"choices": [{"finish_reason": "stop", "message": {"images": images}}], "usage": painted})
        }
    })
}

/// A world with a model named after each API. A request costs half a dollar.
fn world(server: &Server) -> World {
    let model = |kind: &str, api: &str| {
        let cost = json!({"input": 1, "output": 0, "cacheRead": 0, "cacheWrite": 0});
        let mut model =
            json!({"type": kind, "id": api, "api": api, "input": ["text", "image"], "cost": cost});
        if kind == "classifier" {
            model["contextWindow"] = 8000.into();
        }
        model
    };
    let models = DECISION_APIS.map(|api| model("classifier", api)).into_iter();
    let models = models.chain(IMAGE_APIS.map(|api| model("image", api)));
    let models = Value::from_iter(models.chain([json!({"id": "chat"})]));
    let world = World::new();
    let provider = json!({"api": "openai-completions", "baseUrl": server.url(), "apiKey": "secret-key", "models": models});
    set_providers(&world, json!({"home": provider}));
    world
}

#[test]
fn each_api_is_asked_and_read_as_pi_does() {
    let image = json!({"type": "image", "data": PNG, "mimeType": "image/png"});
    let decisions =
        DECISION_APIS.map(|api| json!(["classifier", "home", api, questions(std::slice::from_ref(&image))]));
    let paintings = IMAGE_APIS
        .map(|api| json!(["image", "home", api, {"input": [{"type": "text", "text": "A fox"}, image]}]));
    let commands = Vec::from_iter(decisions.iter().chain(&paintings).map(|call| format!("/ask {call}")));
    let observe = |start: fn(&World) -> Pi| {
        let server = Server::start(answer);
        let results = shown(start(&world(&server)), commands.clone());
        let seen = results.iter().zip(server.requests()).map(|(result, request)| {
            let mut body = request.json();
            // What true and false mean is added to a predicate in each program's own words.
            body.pointer_mut("/questions/2/instructions").map(Value::take);
            let headers = ["authorization", "typesafe-danger-zone-images"].map(|name| request.header(name));
            let fields = ["api", "model", "stopReason", "answers", "output"].map(|name| &result[name]);
            json!([request.path, headers, body, fields, result["usage"]["cost"]["total"].as_f64()])
        });
        (Vec::from_iter(seen), results)
    };
    let (seen, results) = observe(ours);
    assert!(
        results.iter().all(|it| it["stopReason"] == "stop" && it["usage"]["cost"]["total"] == 0.5),
        "{results:?}"
    );
    assert_eq!(seen, observe(|world| world.reference_pi(["-e"]).arg(world.write("ask.ts", SCRIPT))).0);
}

#[test]
fn their_cost_counts_toward_the_spending_limit() {
    let server = Server::start(answer);
    let world = world(&server);
    world.settings(json!({"spendingLimit": {"perDay": 0.5}}));
    assert_eq!(decide(&world, "home", "pi-decision")["answers"]["mood"]["choice"], "glad");
    assert_contains!(
        decide(&world, "home", "pi-decision")["errorMessage"].as_str().unwrap(),
        "spending limit"
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_refusal_or_a_missing_answer_is_an_error_without_the_key() {
    let refusal = Response::json(json!({"error": {"message": "secret-key is revoked"}})).with_status(401);
    for (response, why) in [(refusal, "is revoked"), (Response::json(json!({"answers": {}})), "\"mood\"")] {
        let server = Server::start(move |_| response.clone());
        let result = decide(&world(&server), "home", "typesafe-system-one");
        assert_eq!([&result["stopReason"], &result["answers"]], [&json!("error"), &json!({})]);
        assert_contains!(result["errorMessage"].as_str().unwrap(), why);
        assert_lacks!(result.to_string(), "secret-key");
    }
}

#[test]
fn a_key_for_typesafe_makes_its_model_available() {
    let server = Server::start(answer);
    let mut world = World::new();
    world.set_env("TYPESAFE_API_KEY", "k");
    set_providers(&world, json!({"typesafe": {"baseUrl": server.url()}}));
    let listed = shown(ours(&world), ["/list classifier".into(), "/list image".into()]);
    assert_eq!(listed, [json!(["typesafe/jev-latest"]), json!([])]);
    assert_eq!(decide(&world, "typesafe", "jev-latest")["answers"]["thanks"]["probability"], 0.5);
}
