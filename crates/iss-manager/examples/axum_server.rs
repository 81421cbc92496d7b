//! An axum server that stays at full speed when its clients hang up. It runs until Enter is pressed.
//!
//! ```sh
//! cargo run --release -p iss-manager --features tower --example axum_server
//! ```
//!
//! Its database answers 100 queries a second. Ask for more, with clients that give up after a
//! second, and it still answers about 100: the rest get a 503 at once.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::error_handling::HandleErrorLayer;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{BoxError, Router};
use iss_manager::{Config, GateLayer, Iss, Manager, Refusal, Verdict};
use tokio::sync::Semaphore;

/// Stands in for a database with four cores, which finishes a query even if its client has left.
async fn report(State(cores): State<Arc<Semaphore>>) -> &'static str {
    let query = tokio::spawn(async move {
        let _core = cores.acquire().await;
        tokio::time::sleep(Duration::from_millis(39)).await;
    });
    query.await.expect("the query does not panic");
    "a report\n"
}

fn judge(result: &Result<Response, Infallible>) -> Verdict {
    let Ok(response) = result else { return Verdict::Failed };
    match response.status() {
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT => Verdict::Overloaded,
        status if status.is_server_error() => Verdict::Failed,
        status if status.is_client_error() => Verdict::Ignored,
        _ => Verdict::Success,
    }
}

fn turn_away(iss: &Iss, error: BoxError) -> Response {
    let text = format!("{error}\n");
    let Some(&refusal) = error.downcast_ref::<Refusal>() else {
        return (StatusCode::INTERNAL_SERVER_ERROR, text).into_response();
    };
    let seconds = iss.retry_after(refusal).unwrap_or_default().as_secs() + 1;
    (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, seconds)], text).into_response()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("info"));
    let manager = Manager::new();
    let iss = manager.get_with("api", Config::auto())?;
    let gate = GateLayer::new(iss.clone()).judge(judge);
    let errors = HandleErrorLayer::new(move |error| std::future::ready(turn_away(&iss, error)));
    let cores = Arc::new(Semaphore::new(4));
    let app = Router::new().route("/", get(report)).layer((errors, gate)).with_state(cores);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("serving http://{}/ until you press Enter", listener.local_addr()?);
    let enter = async {
        let _ = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    };
    axum::serve(listener, app).with_graceful_shutdown(enter).await?;
    manager.shutdown(Duration::from_secs(5));
    Ok(())
}
