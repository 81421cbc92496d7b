//! One connection, from its request to its end.

use std::net::TcpStream;
use std::sync::Arc;

use crossbeam_channel::Sender;
use iss_core::ShutdownReport;
use subtle::ConstantTimeEq;

use super::http::{self, Code, Request, Response};
use super::routes;
use super::strangers::Strangers;
use crate::Manager;

const PAGE: &str = include_str!("page.html");

/// Not `Debug`: it holds the token.
pub(super) struct Sessions {
    pub(super) manager: Manager,
    pub(super) token: String,
    pub(super) strangers: Strangers,
    pub(super) stopped: Sender<ShutdownReport>,
}

impl Sessions {
    pub(super) fn serve(&self, stream: TcpStream) {
        let stream = &Arc::new(stream);
        self.strangers.admit(stream);
        let mut stopped = None;
        let response = http::read_request(stream).and_then(|request| {
            if (request.method.as_str(), request.path.as_str()) == ("GET", "/") {
                return Ok(Response::ok("text/html; charset=utf-8", PAGE.to_owned()));
            }
            self.check_token(&request)?;
            self.strangers.forget(stream);
            routes::answer(&self.manager, &request, &mut stopped)
        });
        let left_unread = response.is_err();
        let sent = http::write_response(stream, response.unwrap_or_else(|refusal| refusal));
        // After the answer, since the host program may exit as soon as it hears.
        if let Some(report) = stopped {
            let _ = self.stopped.try_send(report);
        }
        if sent.is_ok() && left_unread {
            http::discard_rest(stream);
        }
        self.strangers.forget(stream);
    }

    fn check_token(&self, request: &Request) -> Result<(), Response> {
        let cause = match &request.bearer {
            Some(bearer) if bool::from(bearer.ct_eq(self.token.as_bytes())) => return Ok(()),
            Some(_) => "the token is wrong",
            None => "send the token in the header `Authorization: Bearer TOKEN`",
        };
        Err(Response::error(Code::Unauthorized, cause))
    }
}
