//! Image models: OpenRouter's two APIs and that of Radius.

use pi_protocol::{Block, Image, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Link, Outcome, unexpected};
use crate::codec::{data_url, fields, non_empty, parts, sparse, stopped_by, text_part};
use crate::pricing::Charge;
use crate::wire::fault::Fault;

#[derive(Serialize, Deserialize)]
pub(super) struct Context {
    input: Vec<Block>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Options {
    aspect_ratio: Option<String>,
    size: Option<String>,
}

/// What either of OpenRouter's APIs answers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    id: Option<String>,
    usage: Option<Tokens>,
    data: Vec<Encoded>,
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Encoded {
    b64_json: String,
    media_type: Option<String>,
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: Option<String>,
    error: Option<Value>,
    message: Option<Message>,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Option<String>,
    images: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    prompt_tokens: u64,
    completion_tokens: u64,
    completion_tokens_details: Value,
    #[serde(flatten)]
    charge: Charge,
}

pub(super) async fn generate(
    link: &Link<'_>,
    context: Context,
    options: Options,
    outcome: &mut Outcome,
) -> Result<(), Fault> {
    link.check_images(context.input.iter().filter_map(Block::as_image))?;
    let (path, body) = match link.model.api.as_str() {
        "pi-image" => return ask_gateway(link, context, options, outcome).await,
        "openrouter-images" => ("images", images_body(link, &context.input, options)?),
        _ => ("chat/completions", chat_body(link, &context.input, options)),
    };
    let response: Response = link.post(&link.url(path)?, &[], &body).await?;
    outcome.usage = response.usage.map(|tokens| tokens.priced(link));
    outcome.response_id = response.id;
    let mut output = Vec::new();
    for Encoded { b64_json: data, media_type } in response.data {
        let image =
            from_data_url(&data).or_else(|| Some(Block::Image(Image { data, mime_type: media_type? })));
        output.push(image.ok_or_else(|| unexpected("an image has no media type"))?);
    }
    for choice in response.choices {
        output.extend(choice.blocks()?);
    }
    if output.is_empty() {
        return Err(unexpected("it holds no image"));
    }
    outcome.output = Some(output);
    Ok(())
}

fn images_body(link: &Link, input: &[Block], options: Options) -> Result<Value, Fault> {
    let prompt = Vec::from_iter(input.iter().filter_map(Block::as_text)).join("\n\n");
    if prompt.trim().is_empty() {
        return Err(Fault::fatal(format!("{} needs a text to make an image from.", link.model.key())));
    }
    Ok(sparse!({
        "model": link.model.id, "prompt": prompt.trim(), "response_format": "b64_json",
        "aspect_ratio": options.aspect_ratio, "resolution": options.size,
        "input_references": non_empty(input.iter().filter_map(Block::as_image).map(image_part)),
    }))
}

fn chat_body(link: &Link, input: &[Block], options: Options) -> Value {
    let output = link.model.extra.get("output").and_then(Value::as_array);
    let writes = output.is_some_and(|kinds| kinds.contains(&json!("text")));
    let shape = fields(json!({"aspect_ratio": options.aspect_ratio, "image_size": options.size}));
    sparse!({
        "model": link.model.id, "stream": false,
        "messages": [{"role": "user", "content": parts(input, text_part, image_part)}],
        "modalities": if writes { &["image", "text"][..] } else { &["image"][..] },
        "image_config": Some(shape).filter(|shape| !shape.is_empty()),
    })
}

async fn ask_gateway(
    link: &Link<'_>,
    context: Context,
    options: Options,
    outcome: &mut Outcome,
) -> Result<(), Fault> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Response {
        output: Vec<Block>,
        usage: Option<Usage>,
        response_id: Option<String>,
    }
    let options = fields(json!({"aspectRatio": options.aspect_ratio, "size": options.size}));
    let options = Some(options).filter(|options| !options.is_empty());
    let body = sparse!({"model": link.model.id, "context": context, "options": options});
    let response: Response = link.post(&link.url("image")?, &[], &body).await?;
    outcome.usage = response.usage.map(|usage| link.gateway_usage(usage));
    outcome.response_id = response.response_id;
    outcome.output = Some(response.output);
    Ok(())
}

impl Choice {
    fn blocks(self) -> Result<impl Iterator<Item = Block>, Fault> {
        if let Some(error) = self.error {
            return Err(Fault::from_event(&error));
        }
        if let Some(reason) = self.finish_reason.filter(|reason| !matches!(reason.as_str(), "stop" | "end")) {
            return Err(Fault::fatal(stopped_by(&reason)));
        }
        let Message { content, images } = self.message.unwrap_or_default();
        let images = images.into_iter().flatten().filter_map(|image| {
            from_data_url(image["image_url"]["url"].as_str().or(image["image_url"].as_str())?)
        });
        Ok(content.filter(|text| !text.is_empty()).map(Block::text).into_iter().chain(images))
    }
}

impl Tokens {
    fn priced(&self, link: &Link) -> Usage {
        let usage = Usage { input: self.prompt_tokens, output: self.completion_tokens, ..Usage::default() };
        let mut usage = crate::price(link.model, usage);
        // The tokens of an image cost many times what those of text do.
        let rate = link.model.extra.get("imageOutputCost").and_then(Value::as_f64);
        if let Some((rate, tokens)) = rate.zip(self.completion_tokens_details["image_tokens"].as_f64()) {
            let surcharge = (rate - link.model.cost.output) * tokens / 1e6;
            usage.cost.output += surcharge;
            usage.cost.total += surcharge;
        }
        self.charge.applied_to(usage)
    }
}

fn image_part(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": data_url(image)}})
}

fn from_data_url(url: &str) -> Option<Block> {
    let (mime_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    Some(Block::Image(Image { data: data.into(), mime_type: mime_type.into() }))
}
