//! Tools that the model calls.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::bindings::wit::manifest::{self, Offer};
use crate::bindings::wit::types::{self, Content, Image};
use crate::extension::{Handler, handler};
use crate::json::{encode, parse};
use crate::{Extension, Part, message, output, schema};

impl Extension {
    /// Adds a tool. The doc comments of its argument type describe it and its parameters to the model.
    ///
    /// An error becomes a result that the model reads. Text past [`output::MAX_BYTES`] or
    /// [`output::MAX_LINES`] goes to a file that the result names. Cancelling drops the handler's future,
    /// unless it awaits [`call::cancelled`](crate::call::cancelled).
    pub fn tool<A, R>(&mut self, name: &str, run: impl AsyncFn(A) -> Result<R> + 'static) -> &mut Tool
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Into<ToolOutput>,
    {
        let run = handler(async move |arguments: String| {
            let arguments = serde_json::from_str(&arguments).context("invalid arguments")?;
            Ok(run(arguments).await?.into().capped())
        });
        self.tools.push_mut(Tool {
            name: name.to_owned(),
            label: None,
            description: None,
            schema: Box::new(schema::of::<A>),
            options: Map::new(),
            run,
            prepare: None,
        })
    }
}

/// The arguments of a tool that takes none. Say what it does with [`Tool::description`].
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct NoArguments {}

/// A tool that has been added, for its optional settings.
pub struct Tool {
    pub(crate) name: String,
    label: Option<String>,
    description: Option<String>,
    /// Called only for the description, which pi keeps, so that starting an instance derives no schema.
    schema: Box<dyn Fn() -> Value>,
    options: Map<String, Value>,
    pub(crate) run: Handler<String, ToolOutput>,
    pub(crate) prepare: Option<Handler<String, String>>,
}

impl Tool {
    /// Sets the title of its row in the transcript.
    pub fn label(&mut self, label: &str) -> &mut Self {
        self.label = Some(label.to_owned());
        self
    }

    /// Describes it to the model, in place of the argument type's doc comment.
    pub fn description(&mut self, description: impl Into<String>) -> &mut Self {
        self.description = Some(description.into());
        self
    }

    /// Replaces the derived schema, for a tool whose arguments are known only at run time and taken as a `Value`.
    pub fn schema(&mut self, schema: Value) -> &mut Self {
        self.schema = Box::new(move || schema.clone());
        self
    }

    /// Gives it a line in the system prompt's list of tools.
    pub fn snippet(&mut self, snippet: &str) -> &mut Self {
        self.option("promptSnippet", snippet)
    }

    /// Adds guidelines to the system prompt while it is active.
    pub fn guidelines(&mut self, guidelines: &[&str]) -> &mut Self {
        self.option("promptGuidelines", guidelines)
    }

    /// Has the calls of a reply run one after another when this tool is among them.
    pub fn sequential(&mut self) -> &mut Self {
        self.option("executionMode", "sequential")
    }

    /// Keeps it from the model until something activates it.
    pub fn inactive(&mut self) -> &mut Self {
        self.option("defaultActive", false)
    }

    /// Says that running it twice does no harm, so that pi may repeat a call that another's crash cut short.
    pub fn idempotent(&mut self) -> &mut Self {
        self.options.entry("annotations").or_insert(json!({}))["idempotentHint"] = true.into();
        self
    }

    /// Tells guards which argument a shell will run.
    pub fn shell_argument(&mut self, name: &str) -> &mut Self {
        self.option("shellArgument", name)
    }

    /// Tells guards which arguments are paths.
    pub fn path_arguments(&mut self, names: &[&str]) -> &mut Self {
        self.option("pathArguments", names)
    }

    /// Repairs the model's arguments before they are checked against the schema.
    pub fn prepare_arguments(&mut self, prepare: impl Fn(Value) -> Result<Value> + 'static) -> &mut Self {
        self.resolve_arguments(async move |arguments| prepare(arguments))
    }

    /// Like [`prepare_arguments`](Self::prepare_arguments), for a repair that has to wait. Guards see its result.
    pub fn resolve_arguments(
        &mut self,
        resolve: impl AsyncFn(Value) -> Result<Value> + 'static,
    ) -> &mut Self {
        self.prepare =
            Some(handler(async move |arguments: String| Ok(encode(&resolve(parse(&arguments)?).await?))));
        self.option("preparesArguments", true)
    }

    /// Sets any other option of the contract, such as `annotations` or `outputSchema`.
    pub fn option(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.options.insert(key.to_owned(), json!(value));
        self
    }

    pub(crate) fn offer(&self) -> Offer {
        let mut schema = (self.schema)();
        let comment = schema.as_object_mut().and_then(|keys| keys.shift_remove("description"));
        let description = self.description.as_deref().or(comment.as_ref().and_then(Value::as_str));
        Offer::Tool(manifest::Tool {
            name: self.name.clone(),
            label: self.label.clone(),
            description: description.unwrap_or(&self.name).to_owned(),
            parameters: schema.to_string(),
            options: (!self.options.is_empty()).then(|| encode(&self.options)),
        })
    }
}

shapes! {
    /// What a tool returns, or has so far. A string converts into one.
    pub struct ToolOutput {
        /// The text and images that the model reads.
        pub content: Vec<Part>,
        /// Kept in the session for renderers and hooks; never sent to the model.
        pub details: Option<Value>,
        pub is_error: bool,
        /// Any of `structuredContent`, `usage` and `terminate`.
        #[serde(flatten)]
        pub extra: Map<String, Value>,
    }
}

impl ToolOutput {
    /// A failure. Returning `Err` does the same, but can't carry details.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..text.into().into() }
    }

    /// Attaches details.
    pub fn with_details(self, details: impl Serialize) -> Self {
        Self { details: Some(json!(details)), ..self }
    }

    /// Adds a part, such as an image.
    pub fn with(mut self, part: Part) -> Self {
        self.content.push(part);
        self
    }

    /// Ends the run without another request, if every result of the reply asks for that.
    pub fn terminating(mut self) -> Self {
        self.extra.insert("terminate".into(), true.into());
        self
    }

    /// Its text parts, a line break between each.
    pub fn text(&self) -> String {
        message::text_of(&self.content)
    }

    fn capped(mut self) -> Self {
        let text = self.text();
        if !output::fits(&text) {
            self.content.retain(|part| part.as_text().is_none());
            self.content.insert(0, Part::text(output::head(&text)));
        }
        self
    }

    pub(crate) fn lift(output: types::ToolOutput) -> Result<Self> {
        let content = output.content.into_iter().map(|part| match part {
            Content::Text(text) => Part::text(text),
            Content::Image(Image { data, mime_type }) => Part::Image { data, mime_type },
        });
        Ok(Self {
            content: content.collect(),
            details: output.details.as_deref().map(parse).transpose()?,
            is_error: output.is_error,
            extra: output.extra.as_deref().map(parse).transpose()?.unwrap_or_default(),
        })
    }

    pub(crate) fn lower(self) -> types::ToolOutput {
        let content = self.content.into_iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(Content::Text(text)),
            Part::Image { data, mime_type } => Some(Content::Image(Image { data, mime_type })),
            Part::Thinking { .. } | Part::ToolCall { .. } | Part::Other(_) => None,
        });
        types::ToolOutput {
            content: content.collect(),
            details: self.details.as_ref().map(encode),
            is_error: self.is_error,
            extra: (!self.extra.is_empty()).then(|| encode(&self.extra)),
        }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::default().with(Part::text(text))
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
