//! An axum server behind an instance. It runs until Enter is pressed.
//!
//! ```sh
//! cargo run -p iss-manager --features tower --example axum_server
//! ```

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use axum::error_handling::HandleErrorLayer;
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use axum::{BoxError, Router};
use iss_manager::{Config, GateLayer, Manager, Refusal, Verdict};

async fn report() -> &'static str {
    tokio::time::sleep(Duration::from_millis(100)).await;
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

async fn turn_away(error: BoxError) -> (StatusCode, String) {
    let status = if error.is::<Refusal>() {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::INTERNAL_SERVER_ERROR
    };
    (status, format!("{error}\n"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("info"));
    let manager = Manager::new();
    let iss = manager.get_with("api", Config::auto().queue_capacity(200))?;
    let gate = GateLayer::new(iss).deadline(Duration::from_secs(2)).judge(judge);
    let app = Router::new().route("/", get(report)).layer((HandleErrorLayer::new(turn_away), gate));

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("serving http://{}/ until you press Enter", listener.local_addr()?);
    let enter = async {
        let _ = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    };
    axum::serve(listener, app).with_graceful_shutdown(enter).await?;
    manager.shutdown(Duration::from_secs(5));
    Ok(())
}
