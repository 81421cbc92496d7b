//! What each request of an operator does.

use std::time::Duration;

use iss_core::settings::text::{self, FromText, WithUnit};
use iss_core::{Iss, ShutdownReport, Status, ThresholdChange};
use serde::Serialize;
use serde_json::json;

use super::http::{Code, Request, Response};
use crate::Manager;
use crate::metrics::prometheus;

const DEFAULT_DRAIN: Duration = Duration::from_secs(30);
const CHANGES_SHOWN: usize = 5;

/// Each route's path, method and parameters.
const ROUTES: &[(&str, &str, &[&str])] = &[
    ("/status", "GET", &[]),
    ("/metrics", "GET", &[]),
    ("/pause", "POST", &["instance"]),
    ("/resume", "POST", &["instance"]),
    ("/pin", "POST", &["instance", "threshold"]),
    ("/unpin", "POST", &["instance"]),
    ("/reload", "POST", &[]),
    ("/stop", "POST", &["timeout"]),
];

#[derive(Serialize)]
struct InstanceView {
    #[serde(flatten)]
    status: Status,
    /// Newest first.
    changes: Vec<ThresholdChange>,
    maximum_active_workers: usize,
}

impl InstanceView {
    fn of(iss: &Iss) -> Self {
        let changes = iss.threshold_changes().into_iter().rev().take(CHANGES_SHOWN).collect();
        let maximum_active_workers = iss.settings().maximum_active_workers();
        InstanceView { status: iss.status(), changes, maximum_active_workers }
    }
}

/// Answers a request that has shown the token. A stop also leaves its report in `stopped`.
pub(super) fn answer(
    manager: &Manager,
    request: &Request,
    stopped: &mut Option<ShutdownReport>,
) -> Result<Response, Response> {
    check_route(request)?;
    if request.method == "POST" {
        let details: String =
            request.parameters().map(|(key, value)| format!(" {key}={value:?}")).collect();
        log::info!("control: an operator asks for {}{details}", request.path);
    }
    Ok(match request.path.as_str() {
        "/status" => {
            let instances: Vec<_> = manager.instances().iter().map(InstanceView::of).collect();
            Response::json(json!({ "instances": instances, "groups": manager.group_statuses() }))
        }
        "/metrics" => Response::ok(prometheus::CONTENT_TYPE, prometheus::render(&manager.status())),
        "/reload" => Response::json(manager.reload_with_warnings().map_err(refused)?),
        "/stop" => {
            let timeout =
                parameter(request, "timeout")?.map_or(DEFAULT_DRAIN, |WithUnit(time)| time);
            Response::json(stopped.insert(manager.shutdown(timeout)))
        }
        action => {
            let iss = instance(manager, request)?;
            match action {
                "/pause" => iss.pause(),
                "/resume" => iss.resume(),
                "/pin" => {
                    let threshold =
                        parameter(request, "threshold")?.ok_or_else(|| missing("threshold"))?;
                    iss.pin(threshold).map_err(refused)?;
                }
                _ => iss.unpin(),
            }
            Response::json(InstanceView::of(&iss))
        }
    })
}

fn check_route(request: &Request) -> Result<(), Response> {
    let Some(&(path, method, parameters)) = ROUTES.iter().find(|route| route.0 == request.path)
    else {
        let paths: Vec<_> = ROUTES.iter().map(|route| route.0).collect();
        return Err(Response::error(
            Code::NotFound,
            format!("no such path; try {}", paths.join(", ")),
        ));
    };
    if request.method != method {
        return Err(Response::error(Code::WrongMethod(method), format!("{path} takes {method}")));
    }
    match request.parameters().find(|(key, _)| !parameters.contains(&key.as_str())) {
        Some((key, _)) => {
            Err(Response::error(Code::BadRequest, format!("{path} has no parameter {key:?}")))
        }
        None => Ok(()),
    }
}

fn written(request: &Request, key: &str) -> Result<Option<String>, Response> {
    let mut values = request.parameters().filter(|(found, _)| found == key).map(|(_, value)| value);
    match (values.next(), values.next()) {
        (value, None) => Ok(value),
        _ => Err(Response::error(Code::BadRequest, format!("the parameter `{key}` is repeated"))),
    }
}

fn parameter<T: FromText>(request: &Request, key: &str) -> Result<Option<T>, Response> {
    let value = written(request, key)?.map(|written| text::parse(key, &written));
    value.transpose().map_err(|error| Response::error(Code::BadRequest, error))
}

/// Only an instance in use. One made here would lack the program's own settings, so the program's
/// `get_with` would then fail.
fn instance(manager: &Manager, request: &Request) -> Result<Iss, Response> {
    let name = written(request, "instance")?.ok_or_else(|| missing("instance"))?;
    let in_use = manager.instances();
    if let Some(iss) = in_use.iter().find(|iss| iss.name() == name) {
        return Ok(iss.clone());
    }
    let cause = if manager.defined_instances().contains(&name) {
        format!("the instance {name:?} has settings, but the program has not used it yet")
    } else {
        let near = text::nearest(&name, in_use.iter().map(Iss::name));
        let hint = near.map(|near| format!("; did you mean {near:?}?"));
        format!("there is no instance {name:?}{}", hint.unwrap_or_default())
    };
    Err(Response::error(Code::NotFound, cause))
}

fn missing(key: &str) -> Response {
    Response::error(Code::BadRequest, format!("the parameter `{key}` is missing"))
}

fn refused(cause: impl ToString) -> Response {
    Response::error(Code::Refused, cause)
}
