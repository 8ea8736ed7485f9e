//! Opens a page in headless Chromium and asks it questions.

use pi_tests::{Value, World};

const BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "chrome"];

/// No name resolves, so that neither the browser nor a page can reach anything but a test's own server.
const FLAGS: [&str; 9] = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--allow-file-access-from-files",
    "--virtual-time-budget=60000",
    "--dump-dom",
];

/// Runs the body of an async JavaScript function against `page`, a file in the project, and gives its result.
///
/// It can use `all(selector)`, `texts(selector)`, which gives those of the visible matches, and `follow(link)`.
pub fn ask(world: &World, page: &str, question: &str) -> Value {
    let driver =
        world.write("driver.html", format!(include_str!("driver.html"), page = page, question = question));
    let browser = BROWSERS
        .iter()
        .find_map(|name| which::which(name).ok())
        .expect("these tests need Chromium on the PATH");
    let profile = format!("--user-data-dir={}", world.root().join("browser").display());
    let dom = world.program(browser).args(FLAGS).arg(profile).arg(driver).run().success().stdout;
    let answer = dom.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).unwrap().0;
    let json: String = url::form_urlencoded::parse(answer.as_bytes()).map(|(json, _)| json).collect();
    serde_json::from_str(&json).unwrap_or_else(|_| panic!("the page gave no answer:\n{dom}"))
}
