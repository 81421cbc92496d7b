//! Two HTTP listeners on loopback, each with a working group of its own, feed one instance.
//!
//! ```sh
//! cargo run --release -p iss-manager --example flow_server -- [SECONDS [PORT PORT]]
//! curl -i -X POST http://127.0.0.1:PORT/jobs
//! ```
//!
//! It stops by itself, after 10 seconds by default. `load.lua` beside this file is for `wrk`.

mod http;
mod server;

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use std::{env, mem, thread};

use iss_manager::{Iss, Manager};
use server::Server;

const SETTINGS: &str = r#"
[instance.engine]
policy = "fixed"
asynchronicity_threshold = 8
queue_capacity = 400

[group.public]
max_threads = 32
queue_capacity = 128

[group.internal]
max_threads = 16
queue_capacity = 128

[group.report]
max_threads = 1
"#;

/// Stands in for a back end that does 400 jobs a second, 8 at a time, and thrashes on more.
fn back_end() -> String {
    static CALLERS: AtomicU32 = AtomicU32::new(0);
    let overload = f64::from(CALLERS.fetch_add(1, Relaxed) + 1) / 8.0;
    thread::sleep(Duration::from_millis(20).mul_f64(overload.max(1.0).powi(2)));
    CALLERS.fetch_sub(1, Relaxed);
    "done".into()
}

fn reporter(engine: Iss) -> impl FnMut() {
    let mut last = engine.status().totals;
    move || {
        let now = engine.status().totals;
        let before = mem::replace(&mut last, now);
        let (finished, refused) = (now.succeeded - before.succeeded, now.refused - before.refused);
        println!("finished {finished:4}  refused {refused:5}  queued {:3}", engine.queued());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn"));
    let numbers: Result<Vec<u16>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let (seconds, public, internal) = match numbers.as_deref() {
        Ok([]) => (10, 0, 0),
        Ok(&[seconds]) => (seconds, 0, 0),
        Ok(&[seconds, public, internal]) => (seconds, public, internal),
        _ => return Err("usage: flow_server [SECONDS [PORT PORT]], each from 0 to 65535".into()),
    };

    let manager = Manager::builder().shipped_toml(SETTINGS).build()?;
    let engine = manager.get("engine")?;
    let mut server = Server::new(engine.clone(), back_end);
    for (name, port) in [("public", public), ("internal", internal)] {
        println!("{name}: POST http://{}/jobs", server.listen(manager.group(name)?, port)?);
    }
    let _report = manager.group("report")?.repeat(Duration::from_secs(1), reporter(engine))?;

    thread::sleep(Duration::from_secs(seconds.into()));
    server.stop(Duration::from_secs(5));
    println!("{:?}", manager.shutdown(Duration::from_secs(5)));
    Ok(())
}
