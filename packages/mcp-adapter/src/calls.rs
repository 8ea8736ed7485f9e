//! Calls a tool, and turns what it returns into a result for the model.

use base64::prelude::*;
use pi_sdk::prelude::*;

use crate::catalogue::fingerprint;
use crate::names::Offered;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    content: Vec<Content>,
    /// What reading a resource gives.
    contents: Vec<Resource>,
    structured_content: Option<Value>,
    is_error: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Content {
    Text {
        text: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    Audio {
        data: String,
        mime_type: String,
    },
    Resource {
        resource: Resource,
    },
    #[serde(untagged)]
    Other(Value),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    text: Option<String>,
    blob: String,
    mime_type: Option<String>,
}

pub async fn run(tool: &Offered, arguments: Value) -> Result<ToolOutput> {
    approve(tool, &arguments).await?;
    let Offered { server, item, .. } = tool;
    let outcome: Outcome = match &item.uri {
        Some(uri) => server.request("resources/read", json!({"uri": uri})).await?,
        None => server.request("tools/call", json!({"name": item.name, "arguments": arguments})).await?,
    };
    let resources = outcome.contents.into_iter().map(|resource| Content::Resource { resource });
    let mut content = outcome.content.into_iter().chain(resources).map(part).collect::<Result<Vec<_>>>()?;
    if content.is_empty() {
        content
            .push(Part::text(outcome.structured_content.map_or("(no output)".into(), |it| it.to_string())));
    }
    let output = ToolOutput { content, is_error: outcome.is_error, ..ToolOutput::default() };
    Ok(output.with_details(json!({"server": server.name(), "tool": item.name})))
}

async fn approve(tool: &Offered, arguments: &Value) -> Result<()> {
    if tool.server.listed.definition.approve_tools.has(&tool.names()) {
        let name = &tool.name;
        ensure!(
            env::has_ui(),
            "{name} needs the user's approval (approveTools), and nobody can be asked here."
        );
        let title = format!("Run {} on the MCP server {}?", tool.item.name, tool.server.name());
        ensure!(ui::confirm(title, format!("{arguments:#}")).await, "The user declined {name}.");
    }
    Ok(())
}

fn part(content: Content) -> Result<Part> {
    match content {
        Content::Text { text } | Content::Resource { resource: Resource { text: Some(text), .. } } => {
            Ok(Part::text(text))
        }
        Content::Image { data, mime_type } | Content::Audio { data, mime_type } => binary(data, mime_type),
        Content::Resource { resource } => {
            binary(resource.blob, resource.mime_type.unwrap_or("application/octet-stream".into()))
        }
        Content::Other(value) => Ok(Part::text(value.to_string())),
    }
}

/// An image passes through. Anything else goes to a file.
fn binary(data: String, mime_type: String) -> Result<Part> {
    if ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&&*mime_type) {
        return Ok(Part::Image { data, mime_type });
    }
    let bytes = BASE64_STANDARD.decode(&data).context("The server sent data that is not base64")?;
    let path = env::info().temp_folder.join(format!("mcp-{}.bin", fingerprint(&data)));
    fs::write(&path, &bytes)?;
    Ok(Part::text(format!("[{} bytes of {mime_type}, saved to {}]", bytes.len(), path.display())))
}
