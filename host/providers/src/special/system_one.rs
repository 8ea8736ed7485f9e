//! TypeSafe's System One API, as it and its resellers serve it, and inside Cloudflare's envelope.

use pi_protocol::{Image, JsonObject};
use serde::Deserialize;
use serde_json::{Value, json};

use super::decisions::{Answers, Context, Question, Tokens};
use super::{Link, Outcome, given, read, unexpected};
use crate::codec::{data_url, fields};
use crate::wire::fault::Fault;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Compat {
    image_input: Option<ImageInput>,
    send_image_opt_in_header: Option<bool>,
}

/// Each service takes images in a place of its own, and may drop the others without a word.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ImageInput {
    Assets,
    Images,
    StateImageUrls,
}

#[derive(Deserialize)]
struct Response {
    id: Option<String>,
    #[serde(default)]
    answers: Answers,
    usage: Option<Tokens>,
}

pub(super) async fn ask(link: &Link<'_>, context: &Context, outcome: &mut Outcome) -> Result<Answers, Fault> {
    let model = link.model;
    let compat: Compat = given(model.compat.clone().into(), "compat")?;
    let on_cloudflare = model.api.starts_with("cloudflare");
    let on_openrouter = model.provider == "openrouter" || model.base_url.contains("openrouter.ai");
    let image_input = compat.image_input.unwrap_or(match () {
        () if on_openrouter => ImageInput::StateImageUrls,
        () if model.id.starts_with("@cf/cloudflare/clef") => ImageInput::Images,
        () => ImageInput::Assets,
    });
    let opts_in = compat.send_image_opt_in_header.unwrap_or(!on_cloudflare && !on_openrouter);
    let opt_in = (opts_in && !context.images.is_empty()).then_some(("typesafe-danger-zone-images", "true"));

    let mut request = request(context, image_input);
    let response: Response = if on_cloudflare {
        let body = json!({"model": model.id, "input": request});
        read(unwrapped(link.post(&link.url("run")?, opt_in.as_slice(), &body).await?)?)?
    } else {
        request.insert("model".into(), model.id.clone().into());
        link.post(&link.url("systemone")?, opt_in.as_slice(), &request.into()).await?
    };
    outcome.usage = response.usage.map(|tokens| tokens.priced(link));
    outcome.response_id = response.id;
    Ok(response.answers)
}

fn request(Context { state, images, questions }: &Context, image_input: ImageInput) -> JsonObject {
    let questions = questions.iter().map(|(id, question)| {
        let mut written = json!(question);
        if matches!(question, Question::Bool { .. }) {
            written["type"] = "noul".into();
        }
        (id.as_str(), written)
    });
    let mut request = fields(json!({"state": state, "questions": Value::from_iter(questions)}));
    let before_state = |first: Vec<Value>| Value::from_iter(first.into_iter().chain([state.clone()]));
    request.extend(fields(match image_input {
        _ if images.is_empty() => Value::Null,
        ImageInput::Images => json!({"images": Value::from_iter(images.iter().map(data_url))}),
        ImageInput::StateImageUrls => {
            let part = |image| json!({"type": "image_url", "image_url": {"url": data_url(image)}});
            json!({"state": before_state(images.iter().map(part).collect())})
        }
        ImageInput::Assets => {
            let assets: JsonObject =
                (1..).map(|n| format!("<image-{n}>")).zip(images.iter().map(asset)).collect();
            // An asset counts only where the state names it.
            json!({"state": before_state(assets.keys().map(|name| json!(name)).collect()), "assets": assets})
        }
    }));
    request
}

fn asset(image: &Image) -> Value {
    json!({"type": "image", "format": image.mime_type.trim_start_matches("image/"), "data_base64": image.data})
}

/// Cloudflare's own models answer in `result`; those of others in the `result` of a run inside it.
fn unwrapped(mut envelope: Value) -> Result<Value, Fault> {
    if envelope["success"] == false {
        return Err(Fault::from_event(&envelope["errors"]));
    }
    let found = ["/result", "/result/result"].into_iter().find_map(|path| {
        envelope.pointer_mut(path).filter(|result| result["answers"].is_object()).map(Value::take)
    });
    found.ok_or_else(|| unexpected(format!("the run is in the state {}", envelope["result"]["state"])))
}
