//! Destructive statements given to a database client.

use crate::shell::{Command, Input, Options};

const CLIENTS: [&str; 12] = [
    "psql",
    "pgcli",
    "mysql",
    "mariadb",
    "mycli",
    "sqlite",
    "sqlite3",
    "duckdb",
    "sqlcmd",
    "cqlsh",
    "cockroach",
    "clickhouse-client",
];

/// What is dangerous about the SQL in a client's arguments or input, if anything.
pub fn danger(command: &Command) -> Option<&'static str> {
    if !CLIENTS.contains(&command.program.as_str()) {
        return None;
    }
    let options = Options::anywhere(&command.arguments, "c e q Q");
    let input = match &command.input {
        Input::Text(text) => Some(text),
        Input::File | Input::Computed => None,
    };
    let texts = command.arguments.iter().chain(options.values_except("")).chain(input);
    texts.flat_map(|word| statements(&word.text)).find_map(|words| judge(&words))
}

fn judge(statement: &[String]) -> Option<&'static str> {
    let words: Vec<_> = statement.iter().map(String::as_str).collect();
    let deletion = words.windows(2).position(|pair| pair == ["delete", "from"]);
    match words[..] {
        ["drop", _, ..] => Some("drops a database object"),
        ["alter", ..] if words.contains(&"drop") => Some("drops part of a database object"),
        ["truncate", _, ..] => Some("empties a table"),
        _ => deletion.filter(|&at| !words[at..].contains(&"where")).map(|_| "deletes every row of a table"),
    }
}

/// The words of each statement, in lower case. Comments are dropped, and what is quoted becomes `?`.
fn statements(sql: &str) -> Vec<Vec<String>> {
    let (mut code, mut rest) = (String::new(), sql);
    while let Some(character) = rest.chars().next() {
        let (opener, closer, stands_for) = match character {
            '\'' | '"' | '`' => (1, &rest[..1], " ? "),
            '-' if rest.starts_with("--") => (2, "\n", " "),
            '/' if rest.starts_with("/*") => (2, "*/", " "),
            _ => {
                code.push(character.to_ascii_lowercase());
                rest = &rest[character.len_utf8()..];
                continue;
            }
        };
        code += stands_for;
        rest = rest[opener..].split_once(closer).map_or("", |(_, after)| after);
    }
    let separates = |character: char| character.is_whitespace() || "(),".contains(character);
    let words = |text: &str| text.split(separates).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    code.split(';').map(words).collect()
}
