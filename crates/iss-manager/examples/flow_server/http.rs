//! Just enough HTTP: one request per connection, so that no idle client keeps a thread.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

const LARGEST_HEAD: usize = 8 << 10;
const MOST_HEADERS: usize = 64;
/// For the whole head, so that a client cannot keep a thread by sending it slowly.
const TIME_TO_ASK: Duration = Duration::from_secs(5);
const TIME_TO_HANG_UP: Duration = Duration::from_secs(1);

pub(crate) struct Response {
    head: String,
    body: String,
}

impl Response {
    pub(crate) fn new(status: &str, text: impl Display) -> Self {
        let body = format!("{text}\n");
        let length = body.len();
        Self { head: format!("HTTP/1.1 {status}\r\n"), body }
            .header("Content-Type", "text/plain; charset=utf-8")
            .header("Content-Length", length)
            .header("Connection", "close")
    }

    pub(crate) fn header(mut self, name: &str, value: impl Display) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }
}

/// Reads one request, and sends what `answer` makes of its method and path.
pub(crate) fn serve(stream: &TcpStream, answer: impl FnOnce(&str, &str) -> Response) {
    if let Err(error) = exchange(stream, answer) {
        log::debug!("a client went away or was too slow: {error}");
    }
}

fn exchange(mut stream: &TcpStream, answer: impl FnOnce(&str, &str) -> Response) -> io::Result<()> {
    let Response { head, body } = read_and_answer(Until::after(TIME_TO_ASK, stream), answer)?;
    stream.write_all(format!("{head}\r\n{body}").as_bytes())?;
    // Closing with a body unread would reset the connection, and could destroy the response.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut Until::after(TIME_TO_HANG_UP, stream), &mut io::sink()).map(drop)
}

fn read_and_answer(
    mut client: impl Read,
    answer: impl FnOnce(&str, &str) -> Response,
) -> io::Result<Response> {
    let (mut head, mut length) = ([0; LARGEST_HEAD], 0);
    while length < LARGEST_HEAD {
        match client.read(&mut head[length..])? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match (request.parse(&head[..length]), request.method, request.path) {
            (Err(error), ..) => return Ok(Response::new("400 Bad Request", error)),
            (Ok(httparse::Status::Complete(_)), Some(method), Some(path)) => {
                return Ok(answer(method, path));
            }
            _ => {}
        }
    }
    let limit = format_args!("a request's head may take {LARGEST_HEAD} bytes");
    Ok(Response::new("431 Request Header Fields Too Large", limit))
}

/// Reads until a moment, however the bytes are spread.
struct Until<'a>(Instant, &'a TcpStream);

impl<'a> Until<'a> {
    fn after(time: Duration, stream: &'a TcpStream) -> Self {
        Self(Instant::now() + time, stream)
    }
}

impl Read for Until<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.0.checked_duration_since(Instant::now()).ok_or(io::ErrorKind::TimedOut)?;
        self.1.set_read_timeout(Some(left))?;
        self.1.read(buffer)
    }
}
