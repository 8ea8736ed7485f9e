//! An extension that records what it is sent and answers from closures.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pi_policy::Request;
use pi_protocol::{
    ToolOutput, ToolSpec,
    extension::{
        Call, Extension, Fault, Hook, Invocation, Meter, Offer, ProviderRequest, Renderer, ToolOffer,
        ToolOptions, Verdict,
    },
    ui::Completion,
};
use serde_json::{Value, json};

type Answers<I, O> = Box<dyn Fn(&I) -> Result<O, Fault> + Send + Sync>;

pub struct Fake {
    pub name: &'static str,
    pub requests: Vec<Request>,
    pub offers: Vec<Offer>,
    pub is_script: bool,
    judge: Answers<Invocation, Verdict>,
    answer: Answers<Value, Option<Value>>,
    seen: Mutex<Vec<Value>>,
}

impl Fake {
    /// One that requires `permissions`. One that ends in `?` is optional.
    pub fn new(name: &'static str, permissions: &[&str]) -> Self {
        let request = |text: &&str| Request {
            optional: text.ends_with('?'),
            ..Request::required(text.trim_end_matches('?').parse().unwrap(), "For the test")
        };
        Self {
            name,
            requests: permissions.iter().map(request).collect(),
            offers: Vec::new(),
            is_script: false,
            judge: Box::new(|_| Ok(Verdict::Allow)),
            answer: Box::new(|_| Ok(None)),
            seen: Mutex::default(),
        }
    }

    pub fn offering(mut self, offer: Offer) -> Self {
        self.offers.push(offer);
        self
    }

    pub fn with_tool(self, name: &str) -> Self {
        let spec = Arc::new(ToolSpec::new(name, "", json!({"type": "object"})));
        self.offering(Offer::Tool(ToolOffer { spec, label: None, options: ToolOptions::default() }))
    }

    pub fn script(self) -> Self {
        Self { is_script: true, ..self }
    }

    pub fn guarding(
        self,
        judge: impl Fn(&Invocation) -> Result<Verdict, Fault> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { judge: Box::new(judge), ..self.offering(Offer::Hook(Hook::ToolCall)) })
    }

    pub fn answering(
        self,
        hook: Hook,
        answer: impl Fn(&Value) -> Result<Option<Value>, Fault> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { answer: Box::new(answer), ..self.offering(Offer::Hook(hook)) })
    }

    pub fn observing(mut self, events: &[&str], outcome: Result<(), Fault>) -> Arc<Self> {
        self.offers.extend(events.iter().map(|&event| Offer::Event(event.into())));
        Arc::new(Self { answer: Box::new(move |_| outcome.clone().map(|()| None)), ..self })
    }

    /// The events and arguments that it was sent.
    pub fn seen(&self) -> Vec<Value> {
        self.seen.lock().clone()
    }

    fn receive(&self, text: &str) -> Result<Option<Value>, Fault> {
        let event: Value = serde_json::from_str(text).unwrap();
        self.seen.lock().push(event.clone());
        (self.answer)(&event)
    }
}

fn not_offered<T>() -> Result<T, Fault> {
    Err(Fault::Error("not offered".into()))
}

#[async_trait]
impl Extension for Fake {
    async fn start(&self) -> Result<(), Fault> {
        Ok(())
    }

    async fn execute(&self, _: Call, name: &str, _: &str, _: &Value) -> Result<ToolOutput, Fault> {
        Ok(ToolOutput::text(format!("{name} of {}", self.name)))
    }

    async fn prepare_arguments(&self, _: Call, _: &str, _: &Value) -> Result<Value, Fault> {
        not_offered()
    }

    async fn command(&self, _: Call, name: &str, arguments: &str) -> Result<(), Fault> {
        self.receive(&json!([name, arguments]).to_string()).map(drop)
    }

    async fn complete(&self, _: Call, _: &str, _: &str) -> Result<Vec<Completion>, Fault> {
        not_offered()
    }

    async fn shortcut(&self, _: Call, _: &str) -> Result<(), Fault> {
        not_offered()
    }

    async fn event(&self, _: Call, _: &str, payload: &str) -> Result<(), Fault> {
        self.receive(payload).map(drop)
    }

    fn post_event(&self, _: Call, _: &str, payload: &str) {
        drop(self.receive(payload));
    }

    async fn tool_call(&self, _: Call, invocation: &Invocation) -> Result<Verdict, Fault> {
        self.seen.lock().push(Value::clone(&invocation.arguments));
        (self.judge)(invocation)
    }

    async fn tool_result(
        &self,
        _: Call,
        _: &Invocation,
        output: &ToolOutput,
    ) -> Result<Option<ToolOutput>, Fault> {
        let answer = self.receive(&json!(pi_protocol::text_of(&output.content)).to_string())?;
        Ok(answer.map(|text| ToolOutput::text(text.as_str().unwrap())))
    }

    async fn hook(&self, _: Call, _: Hook, event: &str) -> Result<Option<Value>, Fault> {
        self.receive(event)
    }

    async fn render(&self, _: Call, _: &Renderer, _: &str, _: u16) -> Result<Option<Vec<String>>, Fault> {
        Ok(Some(vec![format!("drawn by {}", self.name)]))
    }

    async fn provider(&self, _: Call, _: &str, _: ProviderRequest) -> Result<Value, Fault> {
        not_offered()
    }

    async fn stop(&self) {}

    fn meter(&self) -> Meter {
        Meter::default()
    }
}
