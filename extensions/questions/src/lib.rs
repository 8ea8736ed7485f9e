//! Lets the model ask the user multiple-choice questions.

mod form;

use pi_common::one_line;
use pi_sdk::prelude::*;

const OWN_ANSWER: &str = "Write my own answer";

/// Ask the user multiple-choice questions, when a decision is theirs and you can't find the answer yourself.
/// They can always write an answer of their own, so don't offer "other".
#[derive(Deserialize, JsonSchema)]
struct Ask {
    #[schemars(length(min = 1, max = 6))]
    questions: Vec<Question>,
}

#[derive(Deserialize, JsonSchema)]
struct Question {
    /// The whole question.
    question: String,
    /// Its topic, in a word or two.
    header: Option<String>,
    /// The choices, with the one that you recommend first.
    #[schemars(length(min = 1, max = 8))]
    options: Vec<Choice>,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    /// The answer, in a few words.
    label: String,
    /// What choosing it means.
    description: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Answered,
    Cancelled,
    Unavailable,
}

#[derive(Serialize)]
struct Answer<'a> {
    question: &'a str,
    answer: String,
}

fn setup(pi: &mut Extension) {
    pi.tool("ask_questions", ask)
        .label("Questions")
        .snippet("Ask the user multiple-choice questions")
        .sequential();
    pi.render(RowKind::ToolCall, "ask_questions", |row| {
        // The arguments may still be arriving.
        let Ok(Ask { questions }) = Ask::deserialize(&row.args) else { return Ok(None) };
        let topics: Vec<_> =
            questions.iter().map(|it| it.header.as_deref().unwrap_or(&it.question)).collect();
        let topics = one_line(&topics.join(", "), row.width.saturating_sub(4));
        Ok(Some(vec![format!("{} {topics}", Theme::current().bold("ask"))]))
    });
}

async fn ask(Ask { questions }: Ask) -> Result<ToolOutput> {
    let answers = match env::info().mode {
        env::Mode::Tui => form::run(&questions).await?,
        env::Mode::Rpc => ask_in_dialogs(&questions).await,
        env::Mode::Json | env::Mode::Print => {
            let text = "Questions can't be shown in this mode. Ask them in your reply instead.";
            return Ok(outcome(Status::Unavailable, text, &[]));
        }
    };
    let Some(answers) = answers else {
        return Ok(outcome(Status::Cancelled, "The user closed the questions without answering.", &[]));
    };
    let pairs: Vec<_> =
        questions.iter().zip(answers).map(|(it, answer)| Answer { question: &it.question, answer }).collect();
    let lines: Vec<_> =
        pairs.iter().map(|pair| format!("Q: {}\nA: {}", pair.question, pair.answer)).collect();
    Ok(outcome(Status::Answered, &lines.join("\n\n"), &pairs))
}

fn outcome(status: Status, text: &str, answers: &[Answer]) -> ToolOutput {
    ToolOutput::from(text).with_details(json!({"status": status, "answers": answers}))
}

async fn ask_in_dialogs(questions: &[Question]) -> Option<Vec<String>> {
    let mut answers = Vec::new();
    for Question { question, options, .. } in questions {
        let row = |choice: &Choice| match &choice.description {
            Some(description) => format!("{}: {description}", choice.label),
            None => choice.label.clone(),
        };
        let rows: Vec<_> = options.iter().map(row).chain([OWN_ANSWER.to_owned()]).collect();
        answers.push(match options.get(ui::select(question, &rows).await?) {
            Some(choice) => choice.label.clone(),
            None => ui::input(question, None).await?,
        });
    }
    Some(answers)
}

extension!(setup);
