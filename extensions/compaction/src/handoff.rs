//! The form of a handoff: asking for one, and telling whether a reply is one.

/// What the model says should follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Continue,
    Done,
    AskUser,
}

pub struct Handoff {
    pub text: String,
    pub next: Next,
}

pub const FORM: &str = "\
## Objective
What the user wants, with their constraints and preferences in their own words.

## Files
Each file that matters, and its part in the task.

## Done
What is finished, and how it was checked.

## In progress
What is half done, and its exact state. Include the ids of background work.

## Next action
The one concrete step to take first.

## Traps
What was tried and failed, and what is easy to get wrong.

## Reread
What to open again before going on.

## Status
One word: continue if work remains that needs nothing from the user, done if none remains, or ask-user if you are \
waiting for their answer.";

pub const RESUME: &str = "The context was compacted. Go on from the next action in the summary.";

pub fn request() -> String {
    format!(
        "The context is nearly full, and its older messages are about to be dropped. Call no tool now. Write a \
         handoff from which you could carry on with no other memory. Keep paths, names and commands exact, and \
         leave out secrets. Use these headings:\n\n{FORM}"
    )
}

impl Handoff {
    /// `None` unless the text has an objective, a next action and a clear status.
    pub fn parse(text: &str) -> Option<Self> {
        section(text, "objective").and(section(text, "next action"))?;
        let word = section(text, "status")?.split_whitespace().next()?;
        let next = match word.trim_matches(|letter: char| !letter.is_alphabetic()).to_lowercase().as_str() {
            "continue" => Next::Continue,
            "done" => Next::Done,
            "ask-user" => Next::AskUser,
            _ => return None,
        };
        Some(Self { text: text.trim().to_owned(), next })
    }
}

/// The first line of text after a heading.
fn section<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let is_heading = |line: &str| {
        line.starts_with('#') && line.trim_matches(['#', ' ', ':', '*']).eq_ignore_ascii_case(name)
    };
    text.lines().map(str::trim).skip_while(|line| !is_heading(line)).skip(1).find(|line| !line.is_empty())
}
