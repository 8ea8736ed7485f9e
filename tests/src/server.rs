//! A stand-in HTTP server on loopback.
//!
//! It works on plain sockets, a thread for each, so that a test decides every write and the benchmark
//! measures the client alone.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use bytes::Bytes;
use serde_json::Value;

use crate::Response;
use crate::watched::{DEADLINE, Watched};

/// A request that a [`Server`] received.
#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `POST`.
    pub method: String,
    /// The path, without the query.
    pub path: String,
    /// The query as sent, without `?`.
    pub query: String,
    /// Headers in the order sent, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Bytes,
}

impl Request {
    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// A decoded query parameter.
    pub fn param(&self, name: &str) -> Option<String> {
        form_value(self.query.as_bytes(), name)
    }

    /// A decoded field of a form body.
    pub fn form(&self, name: &str) -> Option<String> {
        form_value(&self.body, name)
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("the body is not JSON ({error}):\n{}", self.text()))
    }
}

fn form_value(encoded: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(encoded).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// Answers each request with a closure, several at a time, and records them. Stops when dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    requests: Watched<Vec<Request>>,
    recording: AtomicBool,
    stopped: AtomicBool,
}

impl Server {
    /// Listens on a free port.
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        let address = listener.local_addr().expect("the listener's address");
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            requests: Watched::default(),
            recording: AtomicBool::new(true),
            stopped: AtomicBool::new(false),
        });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.stopped.load(Ordering::SeqCst))
            {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(&socket));
            }
        });
        server
    }

    /// The origin, such as `http://127.0.0.1:4000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Keeps no further requests, as a benchmark with long conversations must.
    pub fn stop_recording(&self) {
        self.shared.recording.store(false, Ordering::SeqCst);
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().clone()
    }

    /// Waits until at least `count` requests have come, and returns all of them.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) -> Vec<Request> {
        let requests =
            self.shared.requests.wait(DEADLINE, |seen| (seen.len() >= count).then(|| seen.clone()));
        let Some(requests) = requests else { panic!("{} of {count} requests came", self.requests().len()) };
        requests
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that is blocked in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, socket: &TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut reader = BufReader::new(socket);
        loop {
            let request = read_request(&mut reader)?;
            if self.stopped.load(Ordering::SeqCst) {
                return Ok(());
            }
            if self.recording.load(Ordering::SeqCst) {
                self.requests.update(|seen| seen.push(request.clone()));
            }
            (self.handler)(&request).send(socket)?;
            if request.header("connection").is_some_and(|value| value.eq_ignore_ascii_case("close")) {
                return Ok(());
            }
        }
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let head = read_through(reader, b"\r\n\r\n")?;
    let mut slots = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = parsed.headers.iter();
    let mut request = Request {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: path.to_owned(),
        query: query.to_owned(),
        headers: headers.map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into())).collect(),
        body: Bytes::new(),
    };
    request.body = match request.header("content-length") {
        Some(length) => read_exactly(reader, length.parse().map_err(io::Error::other)?)?.into(),
        None if request.header("transfer-encoding").is_some() => read_chunks(reader)?.into(),
        None => Bytes::new(),
    };
    Ok(request)
}

fn read_chunks(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let Ok(httparse::Status::Complete((_, size))) =
            httparse::parse_chunk_size(&read_through(reader, b"\r\n")?)
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        body.extend(read_exactly(reader, size)?);
        read_through(reader, b"\r\n")?;
        if size == 0 {
            return Ok(body);
        }
    }
}

fn read_through(reader: &mut impl BufRead, end: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end) {
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(bytes)
}

fn read_exactly(reader: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    reader.read_exact(&mut bytes)?;
    Ok(bytes)
}
