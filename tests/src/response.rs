//! What a stand-in server sends, step by step.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use crate::Gate;

/// An HTTP response. One piece of body is sent with its length; anything more is sent in chunks.
#[derive(Clone, Debug)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    held_by: Option<Gate>,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Send(Bytes),
    Stall(Gate),
    Pause(Duration),
    Cut,
}

impl Response {
    /// A response with this status and no body.
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), held_by: None, steps: Vec::new() }
    }

    /// Status 200 with a body of this media type.
    pub fn ok(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::status(200).header("content-type", media_type).chunk(body)
    }

    /// Status 200 with plain text.
    pub fn text(body: impl Into<Vec<u8>>) -> Self {
        Self::ok("text/plain; charset=utf-8", body)
    }

    /// Status 200 with JSON.
    pub fn json(body: Value) -> Self {
        Self::ok("application/json", body.to_string())
    }

    /// Status 200 with an event stream that has no events yet.
    pub fn sse() -> Self {
        Self::status(200).header("content-type", "text/event-stream")
    }

    /// Status 302.
    pub fn redirect(location: &str) -> Self {
        Self::status(302).header("location", location)
    }

    /// Replaces the status.
    pub fn with_status(mut self, status: u16) -> Self {
        self.status = status;
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds bytes to the body, in a write of their own.
    pub fn chunk(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.then(Step::Send(bytes.into().into()))
    }

    /// Adds bytes to the body, one write for each.
    pub fn byte_by_byte(self, bytes: impl AsRef<[u8]>) -> Self {
        bytes.as_ref().iter().fold(self, |response, byte| response.chunk([*byte]))
    }

    /// Adds an unnamed server-sent event.
    pub fn data(self, data: impl std::fmt::Display) -> Self {
        self.chunk(format!("data: {data}\n\n"))
    }

    /// Adds a named server-sent event.
    pub fn event(self, name: &str, data: impl std::fmt::Display) -> Self {
        self.chunk(format!("event: {name}\ndata: {data}\n\n"))
    }

    /// Sends nothing, not even the status, until the gate opens.
    pub fn held_by(mut self, gate: &Gate) -> Self {
        self.held_by = Some(gate.clone());
        self
    }

    /// Waits at this point of the body until the gate opens.
    pub fn stall(self, gate: &Gate) -> Self {
        self.then(Step::Stall(gate.clone()))
    }

    /// Paces the body. To order events, use [`stall`](Self::stall).
    pub fn pause(self, time: Duration) -> Self {
        self.then(Step::Pause(time))
    }

    /// Closes the connection at this point, without ending the body.
    pub fn cut(self) -> Self {
        self.then(Step::Cut)
    }

    fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Fails when the connection can carry no further request.
    pub(crate) fn send(&self, mut socket: &TcpStream) -> io::Result<()> {
        if let Some(gate) = &self.held_by {
            pass(gate, socket)?;
        }
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", self.status);
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        match self.steps.as_slice() {
            [] => socket.write_all(format!("{head}content-length: 0\r\n\r\n").as_bytes()),
            [Step::Send(body)] => {
                head += &format!("content-length: {}\r\n\r\n", body.len());
                socket.write_all(&[head.as_bytes(), body].concat())
            }
            steps => {
                socket.write_all(format!("{head}transfer-encoding: chunked\r\n\r\n").as_bytes())?;
                steps.iter().try_for_each(|step| step.run(socket))?;
                socket.write_all(b"0\r\n\r\n")
            }
        }
    }
}

impl Step {
    fn run(&self, mut socket: &TcpStream) -> io::Result<()> {
        match self {
            // An empty chunk would end the body.
            Self::Send(bytes) if bytes.is_empty() => Ok(()),
            Self::Send(bytes) => {
                socket.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
            }
            Self::Stall(gate) => pass(gate, socket),
            Self::Pause(time) => {
                std::thread::sleep(*time);
                Ok(())
            }
            Self::Cut => Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
}

fn pass(gate: &Gate, socket: &TcpStream) -> io::Result<()> {
    // A client that waits for a response sends nothing, so a readable socket is a closed one.
    let closed = || {
        poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec::default()))
            .is_ok_and(|ready| ready > 0)
    };
    if gate.pass(closed) { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
}
