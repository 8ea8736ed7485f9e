//! A program that only moves the bytes that an agent has to move.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    net::TcpStream,
    num::NonZero,
    path::{Path, PathBuf},
    thread,
};

use pi_tests::files_under;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

pub const COMMAND: &str = "--floor";

const END_OF_BODY: &[u8] = b"[DONE]\n\n";

/// Takes the job's name, then its arguments.
pub fn run(arguments: &[String]) -> io::Result<()> {
    let (job, rest) = arguments.split_first().expect("a job");
    match job.as_str() {
        "talk" => talk(rest),
        "echo" => echo(&rest[0]),
        "terminal" => terminal(rest),
        "install" => install(rest),
        "find" => walk_in_parallel(&rest[0], |_| Ok(())),
        "grep" => walk_in_parallel(&rest[0], read_through),
        _ => panic!("the floor has no job {job}"),
    }
}

fn read_through(path: &Path) -> io::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, [0; 1 << 16]);
    while file.read(&mut buffer)? > 0 {}
    Ok(())
}

/// Reads a file, then copies its input to its output.
fn echo(file: &str) -> io::Result<()> {
    read_through(file.as_ref())?;
    let (mut buffer, mut stdout) = ([0; 4096], io::stdout());
    while let read @ 1.. = io::stdin().read(&mut buffer)? {
        stdout.write_all(&buffer[..read])?;
        stdout.flush()?;
    }
    Ok(())
}

/// Takes a session to read, the server's port and a greeting. Echoes keys, and shows a reply at each Enter.
fn terminal(arguments: &[String]) -> io::Result<()> {
    let mut modes = tcgetattr(io::stdin())?;
    modes.make_raw();
    tcsetattr(io::stdin(), OptionalActions::Now, &modes)?;
    read_through(arguments[0].as_ref())?;
    let show = |bytes: &[u8]| io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
    show(format!("{}\r\n", arguments[2]).as_bytes())?;
    let mut buffer = [0; 4096];
    loop {
        let read = io::stdin().read(&mut buffer)?;
        match &buffer[..read] {
            [] | [.., b'\x04'] => return Ok(()),
            [.., b'\x03'] => show(b"\x1b[2J")?,
            [.., b'\r'] => exchange(&mut connect(&arguments[1])?, 0, &mut buffer, show)?,
            typed => show(typed)?,
        }
    }
}

fn connect(port: &str) -> io::Result<TcpStream> {
    let server = TcpStream::connect(("127.0.0.1", port.parse().expect("a port")))?;
    server.set_nodelay(true)?;
    Ok(server)
}

/// Sends a request of `size` bytes, and gives each piece of the reply to `take`.
fn exchange(
    server: &mut TcpStream,
    size: usize,
    buffer: &mut [u8],
    take: impl Fn(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut request =
        format!("POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {size}\r\n\r\n").into_bytes();
    request.resize(request.len() + size, b' ');
    server.write_all(&request)?;
    let mut tail = Vec::new();
    while !tail.ends_with(END_OF_BODY) {
        let read = server.read(buffer)?;
        assert!(read > 0, "the server hung up");
        take(&buffer[..read])?;
        tail.extend(&buffer[read.saturating_sub(END_OF_BODY.len())..read]);
    }
    Ok(())
}

/// Takes an installed tree to copy, the registry's port, and the paths to fetch.
fn install(arguments: &[String]) -> io::Result<()> {
    let port: u16 = arguments[1].parse().expect("a port");
    for path in &arguments[2..] {
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        server.write_all(format!("GET {path} HTTP/1.1\r\nconnection: close\r\n\r\n").as_bytes())?;
        io::copy(&mut server, &mut io::sink())?;
    }
    for file in files_under(arguments[0].as_ref()) {
        let copy = Path::new("copy").join(file.strip_prefix(&arguments[0]).expect("a file of the tree"));
        fs::create_dir_all(copy.parent().expect("a folder"))?;
        fs::copy(file, copy)?;
    }
    Ok(())
}

/// Shares the folders in `root` among the cores.
fn walk_in_parallel(root: &str, visit: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    let folders: Vec<PathBuf> =
        fs::read_dir(root)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    let share = folders.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get));
    thread::scope(|scope| {
        for folders in folders.chunks(share) {
            scope.spawn(move || folders.iter().try_for_each(|it| walk(it, visit)).expect("a readable tree"));
        }
    });
    Ok(())
}

fn walk(folder: &Path, visit: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| {
        let entry = entry?;
        if entry.file_type()?.is_dir() { walk(&entry.path(), visit) } else { visit(&entry.path()) }
    })
}

/// Takes a file to read, the server's port, the size of the output, and the size of each request.
fn talk(arguments: &[String]) -> io::Result<()> {
    let numbers: Vec<usize> = arguments[1..].iter().map(|number| number.parse().expect("a number")).collect();
    let mut buffer = vec![0; 1 << 16];
    read_through(arguments[0].as_ref())?;

    let mut server = connect(&arguments[1])?;
    for &size in &numbers[2..] {
        exchange(&mut server, size, &mut buffer, |_| Ok(()))?;
    }
    let mut left = numbers[1];
    buffer.fill(b'\n');
    while left > 0 {
        left -= io::stdout().write(&buffer[..left.min(buffer.len())])?;
    }
    Ok(())
}
