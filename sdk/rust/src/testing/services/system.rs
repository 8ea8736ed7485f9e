//! Fakes of the interfaces in `system.wit`.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::{Outcome, done, note, scene, stub, unavailable};
use crate::bindings::wit;
use crate::{ErrorKind, HostError};

/// Files in memory. Every folder can be written in, and there are no links.
pub mod files {
    use std::collections::BTreeMap;
    use std::path::{Component, Path, PathBuf};

    use wit::files::{Entry, FileKind, Metadata, WriteMode};

    use super::*;

    pub struct Lock(String);

    impl Drop for Lock {
        fn drop(&mut self) {
            note(format!("release {}", self.0));
        }
    }

    fn resolve(path: &str) -> PathBuf {
        let info = &scene().info;
        let path = Path::new(path)
            .strip_prefix("~")
            .map_or_else(|_| info.cwd.join(path), |rest| info.home.join(rest));
        path.components().fold(PathBuf::new(), |mut resolved, part| {
            if part == Component::ParentDir {
                resolved.pop();
            } else {
                resolved.push(part);
            }
            resolved
        })
    }

    fn missing(path: &str) -> HostError {
        HostError {
            code: Some("ENOENT".into()),
            ..HostError::new(ErrorKind::NotFound, format!("{path} does not exist"))
        }
    }

    fn put(path: PathBuf, content: Option<Vec<u8>>) {
        let files = &mut scene().stubs.files;
        files.extend(path.ancestors().skip(1).map(|folder| (folder.to_owned(), None)));
        files.insert(path, content);
    }

    fn get(path: &str) -> Outcome<Option<Vec<u8>>> {
        let resolved = resolve(path);
        scene().stubs.files.get(&resolved).cloned().ok_or_else(|| missing(path))
    }

    fn take_tree(path: &str) -> Outcome<BTreeMap<PathBuf, Option<Vec<u8>>>> {
        let root = get(path).map(|_| resolve(path))?;
        Ok(scene().stubs.files.extract_if(.., |path, _| path.starts_with(&root)).collect())
    }

    fn kind(content: &Option<Vec<u8>>) -> FileKind {
        if content.is_some() { FileKind::File } else { FileKind::Folder }
    }

    pub fn read(path: &str, offset: u64, length: Option<u64>) -> Outcome<Vec<u8>> {
        let bytes =
            get(path)?.ok_or_else(|| HostError::new(ErrorKind::Failed, format!("{path} is a folder")))?;
        Ok(bytes
            .into_iter()
            .skip(offset as usize)
            .take(length.map_or(usize::MAX, |length| length as usize))
            .collect())
    }

    pub fn write(path: &str, data: &[u8], mode: WriteMode) -> Outcome {
        let (mut bytes, start) = match (mode, get(path).ok().flatten()) {
            (WriteMode::CreateNew, Some(_)) => {
                return Err(HostError::new(ErrorKind::Failed, format!("{path} exists")));
            }
            (WriteMode::Append, Some(old)) => (old.clone(), old.len()),
            (WriteMode::At(offset), old) => (old.unwrap_or_default(), offset as usize),
            _ => (Vec::new(), 0),
        };
        bytes.resize(bytes.len().max(start + data.len()), 0);
        bytes[start..][..data.len()].copy_from_slice(data);
        put(resolve(path), Some(bytes));
        Ok(())
    }

    pub fn stat(path: &str, _: bool) -> Outcome<Metadata> {
        let content = get(path)?;
        Ok(Metadata {
            kind: kind(&content),
            size: content.map_or(0, |it| it.len() as u64),
            mode: 0o644,
            modified: 0.0,
        })
    }

    pub fn read_folder(path: &str) -> Outcome<Vec<Entry>> {
        let folder = get(path).map(|_| resolve(path))?;
        let files = &scene().stubs.files;
        let children = files.iter().filter(|(path, _)| path.parent() == Some(&folder));
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        Ok(children.map(|(path, content)| Entry { name: name(path), kind: kind(content) }).collect())
    }

    pub fn create_folder(path: &str, _: bool) -> Outcome {
        put(resolve(path), None);
        Ok(())
    }

    pub fn remove(path: &str, recursive: bool) -> Outcome {
        if !recursive && !read_folder(path)?.is_empty() {
            return Err(HostError::new(ErrorKind::Failed, format!("{path} is not empty")));
        }
        take_tree(path).map(drop)
    }

    pub fn rename(source: &str, target: &str) -> Outcome {
        let (depth, target) = (resolve(source).components().count(), resolve(target));
        for (path, content) in take_tree(source)? {
            put(target.components().chain(path.components().skip(depth)).collect(), content);
        }
        Ok(())
    }

    pub fn set_mode(path: &str, mode: u32) -> Outcome {
        done(format!("set-mode {path} {mode:o}"))
    }

    pub fn set_modified(path: &str, modified: f64) -> Outcome {
        done(format!("set-modified {path} {modified}"))
    }

    pub fn create_link(_: &str, _: &str) -> Outcome {
        Err(unavailable("links"))
    }

    pub fn read_link(_: &str) -> Outcome<String> {
        Err(unavailable("links"))
    }

    pub fn real_path(path: &str) -> Outcome<String> {
        Ok(resolve(path).display().to_string())
    }

    pub async fn acquire(path: String) -> Outcome<Lock> {
        note(format!("acquire {path}"));
        Ok(Lock(path))
    }
}

pub mod http {
    use super::*;
    use crate::testing::FakeResponse;

    pub struct Response {
        url: String,
        fake: RefCell<FakeResponse>,
    }

    pub async fn send(sent: wit::http::Request) -> Outcome<Response> {
        let answer = stub(scene().stubs.http.clone(), "on_http")?;
        let mut request = crate::http::request(&sent.method, &sent.url);
        (request.headers, request.body, request.credential) = (sent.headers, sent.body, sent.credential);
        scene().requests.push(request.clone());
        let fake = answer(&request)?;
        if !fake.delay.is_zero() {
            let limit = std::time::Duration::from_millis(sent.timeout_ms.unwrap_or(300_000));
            crate::time::timeout(limit, crate::time::sleep(fake.delay)).await?;
        }
        Ok(Response { url: sent.url, fake: RefCell::new(fake) })
    }

    impl Response {
        pub fn status(&self) -> u16 {
            self.fake.borrow().status
        }

        pub fn headers(&self) -> Vec<(String, String)> {
            self.fake.borrow().headers.clone()
        }

        pub fn url(&self) -> String {
            self.url.clone()
        }

        pub async fn read(&self) -> Outcome<Option<Vec<u8>>> {
            Ok(self.fake.borrow_mut().chunks.pop_front())
        }
    }
}

/// The browser comes back with the query that the next `Answer::Text` gives.
pub mod oauth {
    use super::*;
    use crate::testing::Answer;

    pub struct Callback(String);

    pub fn listen(port: Option<u16>, path: &str) -> Outcome<Callback> {
        Ok(Callback(format!("http://127.0.0.1:{}{path}", port.unwrap_or(1))))
    }

    impl Callback {
        pub fn url(&self) -> String {
            self.0.clone()
        }

        pub async fn wait(&self) -> Outcome<String> {
            let Some(Answer::Text(query)) = scene().answers.pop_front() else {
                return Err(unavailable("browser"));
            };
            Ok(format!("{}?{query}", self.0))
        }
    }

    pub fn open_browser(url: &str) -> Outcome {
        done(format!("open-browser {url}"))
    }
}

/// A process has all its output ready, and has ended, as soon as it starts.
pub mod process {
    use wit::process::{Command, Exit, Outcome as Finished, Output, Program};

    use super::*;

    pub struct Child {
        exit: Exit,
        output: RefCell<VecDeque<Output>>,
    }

    fn finish(command: &Command) -> Outcome<Finished> {
        let words = match &command.program {
            Program::Arguments(words) => words.clone(),
            Program::Shell(text) => ["sh", "-c", text].map(str::to_owned).into(),
        };
        let answer = stub(scene().stubs.process.clone(), "on_process")?;
        note(format!("run {}", words.join(" ")));
        let crate::process::Output { exit, stdout, stderr } = answer(&words)?;
        Ok(Finished { exit, stdout, stderr })
    }

    pub async fn run(command: Command, _: Vec<u8>) -> Outcome<Finished> {
        finish(&command)
    }

    pub fn spawn(command: &Command) -> Outcome<Child> {
        let Finished { exit, stdout, stderr } = finish(command)?;
        Ok(Child { exit, output: RefCell::new([Output::Stdout(stdout), Output::Stderr(stderr)].into()) })
    }

    impl Child {
        pub fn pid(&self) -> u32 {
            2
        }

        pub async fn write(&self, data: Vec<u8>) -> Outcome {
            done(format!("write {}", String::from_utf8_lossy(&data)))
        }

        pub fn close_input(&self) {
            note("close-input".into());
        }

        pub async fn read(&self) -> Option<Output> {
            self.output.borrow_mut().pop_front()
        }

        pub async fn wait(&self) -> Exit {
            self.exit
        }

        pub fn kill(&self, _: u64) {
            note("kill".into());
        }
    }

    impl crate::process::Output {
        /// What a program leaves when it exits with this code, for [`FakeHost::on_process`](crate::testing::FakeHost::on_process).
        pub fn fake(code: i32, stdout: impl Into<Vec<u8>>, stderr: impl Into<Vec<u8>>) -> Self {
            let exit = Exit { code: Some(code), signal: None, killed: false };
            Self { exit, stdout: stdout.into(), stderr: stderr.into() }
        }
    }
}
