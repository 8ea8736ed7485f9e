//! A program that only moves the bytes that an agent has to move.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::TcpStream,
};

pub const COMMAND: &str = "--floor";

const END_OF_BODY: &[u8] = b"[DONE]\n\n";

/// Takes a file to read, the server's port, the size of the output, and the size of each request.
pub fn run(arguments: &[String]) -> io::Result<()> {
    let numbers: Vec<usize> = arguments[1..].iter().map(|number| number.parse().expect("a number")).collect();
    let mut buffer = vec![0; 1 << 16];
    let mut file = File::open(&arguments[0])?;
    while file.read(&mut buffer)? > 0 {}

    let mut server = TcpStream::connect(("127.0.0.1", numbers[0] as u16))?;
    server.set_nodelay(true)?;
    for &size in &numbers[2..] {
        let mut request =
            format!("POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {size}\r\n\r\n").into_bytes();
        request.resize(request.len() + size, b' ');
        server.write_all(&request)?;
        let mut tail = Vec::new();
        while !tail.ends_with(END_OF_BODY) {
            let read = server.read(&mut buffer)?;
            assert!(read > 0, "the server hung up");
            tail.extend(&buffer[read.saturating_sub(END_OF_BODY.len())..read]);
        }
    }
    let mut left = numbers[1];
    buffer.fill(b'\n');
    while left > 0 {
        left -= io::stdout().write(&buffer[..left.min(buffer.len())])?;
    }
    Ok(())
}
