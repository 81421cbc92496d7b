//! One request and one response on a connection, each within a size and a total time.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use serde::Serialize;

/// Room for the cookies that a browser sends to every port of a host.
const MOST_REQUEST_BYTES: usize = 16 * 1024;
const MOST_HEADERS: usize = 64;
/// For the whole request, and again for the whole response, however slowly the bytes move.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(5);

const FIXED_HEADERS: &str = "Connection: close\r\n\
    Cache-Control: no-store\r\n\
    X-Content-Type-Options: nosniff\r\n\
    Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data:; connect-src 'self'; form-action 'none'; \
    frame-ancestors 'none'\r\n";

/// Not `Debug`: it holds the token.
pub(super) struct Request {
    pub(super) method: String,
    pub(super) path: String,
    query: String,
    pub(super) bearer: Option<Vec<u8>>,
}

impl Request {
    pub(super) fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.query.as_bytes()).into_owned()
    }

    fn from_head(head: &httparse::Request<'_, '_>) -> Result<Request, Response> {
        let header = |name: &str| {
            let found = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| header.value)
        };
        if header("transfer-encoding").is_some()
            || header("content-length").is_some_and(|n| n != b"0")
        {
            return Err(Response::error(
                Code::TooLarge,
                "send no body: parameters go in the query",
            ));
        }
        let bearer = header("authorization")
            .and_then(|value| value.split_at_checked("Bearer ".len()))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
            .map(|(_, token)| token.trim_ascii().to_vec());
        let target = head.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let method = head.method.unwrap_or_default().to_owned();
        Ok(Request { method, path: path.to_owned(), query: query.to_owned(), bearer })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Code {
    Ok,
    BadRequest,
    Unauthorized,
    NotFound,
    /// With the method that is allowed.
    WrongMethod(&'static str),
    Timeout,
    TooLarge,
    Refused,
    HeadTooLarge,
}

impl Code {
    /// The status, with any header that it calls for.
    fn line(self) -> String {
        match self {
            Code::Ok => "200 OK",
            Code::BadRequest => "400 Bad Request",
            Code::Unauthorized => "401 Unauthorized\r\nWWW-Authenticate: Bearer",
            Code::NotFound => "404 Not Found",
            Code::WrongMethod(allowed) => {
                return format!("405 Method Not Allowed\r\nAllow: {allowed}");
            }
            Code::Timeout => "408 Request Timeout",
            Code::TooLarge => "413 Content Too Large",
            Code::Refused => "422 Unprocessable Content",
            Code::HeadTooLarge => "431 Request Header Fields Too Large",
        }
        .to_owned()
    }
}

pub(super) struct Response {
    code: Code,
    content_type: &'static str,
    body: String,
}

impl Response {
    pub(super) fn ok(content_type: &'static str, body: String) -> Self {
        Response { code: Code::Ok, content_type, body }
    }

    pub(super) fn json(value: impl Serialize) -> Self {
        let body = serde_json::to_string(&value).expect("answers are plain data with text keys");
        Response::ok("application/json", body + "\n")
    }

    pub(super) fn error(code: Code, cause: impl ToString) -> Self {
        Response { code, ..Response::json(serde_json::json!({ "error": cause.to_string() })) }
    }
}

/// A stream whose reads and writes all fail once [`TIME_LIMIT`] has passed.
struct Timed<'a> {
    stream: &'a TcpStream,
    began: Instant,
}

impl<'a> Timed<'a> {
    fn new(stream: &'a TcpStream) -> Self {
        Timed { stream, began: Instant::now() }
    }

    fn left(&self) -> io::Result<Option<Duration>> {
        let left = TIME_LIMIT.saturating_sub(self.began.elapsed());
        if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
    }
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(self.left()?)?;
        self.stream.read(buffer)
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(self.left()?)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn read_request(stream: &TcpStream) -> Result<Request, Response> {
    let mut stream = Timed::new(stream);
    let mut buffer = vec![0; MOST_REQUEST_BYTES];
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..]) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => {
                return Err(Response::error(Code::Timeout, "the request did not arrive in full"));
            }
            Ok(count) => filled += count,
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&buffer[..filled]) {
            Ok(httparse::Status::Complete(_)) => return Request::from_head(&head),
            Ok(httparse::Status::Partial) => {}
            Err(httparse::Error::TooManyHeaders) => break,
            Err(error) => {
                return Err(Response::error(
                    Code::BadRequest,
                    format!("not plain HTTP/1: {error}"),
                ));
            }
        }
    }
    Err(Response::error(Code::HeadTooLarge, "a request may have 64 headers and 16 KiB"))
}

pub(super) fn write_response(stream: &TcpStream, response: Response) -> io::Result<()> {
    let Response { code, content_type, body } = response;
    let message = format!(
        "HTTP/1.1 {}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n{FIXED_HEADERS}\r\n{body}",
        code.line(),
        body.len(),
    );
    Timed::new(stream).write_all(message.as_bytes())?;
    stream.shutdown(Shutdown::Write)
}

/// Closing with bytes unread resets the connection, which can cost the client its response.
pub(super) fn discard_rest(stream: &TcpStream) {
    let mut rest = Timed::new(stream).take(4 * MOST_REQUEST_BYTES as u64);
    let _ = io::copy(&mut rest, &mut io::sink());
}
