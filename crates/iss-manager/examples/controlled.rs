//! A busy program to try the `iss` binary and the live page on. It runs until `iss stop`.
//!
//! ```sh
//! export ISS_CONTROL_TOKEN=$(openssl rand -hex 16)
//! cargo run -p iss-manager --features control --example controlled [FILE]
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, thread};

use iss_manager::{Config, ControlListener, Manager};

/// A modelled back end: each job slows the others down.
fn render() {
    static INSIDE: AtomicU32 = AtomicU32::new(0);
    let inside = INSIDE.fetch_add(1, Relaxed) + 1;
    thread::sleep(Duration::from_millis(5) * inside.max(4));
    INSIDE.fetch_sub(1, Relaxed);
}

fn run() -> Result<(), Box<dyn Error>> {
    let token = env::var("ISS_CONTROL_TOKEN").map_err(|_| "set ISS_CONTROL_TOKEN to a secret")?;
    let file = env::args().nth(1);
    let file = file.as_deref().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/iss.toml"));
    let manager = Manager::builder().file(file).environment(env::vars_os()).build()?;
    let control = ControlListener::start(&manager, &token)?;

    let reports = manager.get("reports")?;
    let thumbs = manager.get_with("thumbs", Config::fixed(8))?;
    let mail = manager.group("mail")?;
    let began = Instant::now();
    while control.stopped().recv_timeout(Duration::from_millis(10)).is_err() {
        let is_rush = began.elapsed().as_secs() % 20 < 6;
        // A refusal is counted in the status, which is all that this program is for.
        for _ in 0..if is_rush { 4 } else { 1 } {
            let _ = reports.submit(render);
        }
        let _ = thumbs.submit(|| thread::sleep(Duration::from_millis(8)));
        let _ = mail.spawn(|| thread::sleep(Duration::from_millis(15)));
    }
    manager.shutdown(Duration::from_secs(5));
    Ok(())
}

fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("info"));
    run()
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
