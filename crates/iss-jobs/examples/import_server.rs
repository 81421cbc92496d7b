//! An import server for a microscope workstation: every file that is handed in is imported by a
//! child process, politely enough not to disturb the machine's real work.
//!
//! ```sh
//! cargo run -p iss-jobs --example import_server                           # both halves, on samples
//! cargo run -p iss-jobs --example import_server -- STORE submit FILE...   # the producer
//! cargo run -p iss-jobs --example import_server -- STORE consume          # a consumer
//! ```
//!
//! With `--features redis` and a URL as STORE, the same two halves run on different machines.

#[cfg(unix)]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let supervisor = iss_jobs::Supervisor::install();
    env_logger::init();
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    match &args[..] {
        [] => server::demonstrate(supervisor),
        [store, verb, files @ ..] if verb == "submit" => {
            server::submit(&iss_jobs::Store::open(store)?, files)
        }
        [store, verb] if verb == "consume" => {
            server::consume(&iss_jobs::Store::open(store)?, supervisor)
        }
        _ => Err("usage: import_server [STORE submit FILE... | STORE consume]".into()),
    }
}

#[cfg(not(unix))]
fn main() {
    eprintln!("child processes as jobs need a Unix system");
}

#[cfg(unix)]
mod server {
    use std::path::Path;
    use std::time::Duration;

    use iss_core::{Config, Iss};
    use iss_jobs::{Command, IoClass, Store, Supervisor};

    type Result = std::result::Result<(), Box<dyn std::error::Error>>;

    const QUEUE: &str = "imports";

    /// Stands in for the program that would upload an image.
    const IMPORTER: &str = "cksum";

    pub(crate) fn submit(store: &Store, files: &[impl AsRef<Path>]) -> Result {
        let imports = store.queue(QUEUE)?;
        for file in files {
            let file = std::path::absolute(file)?;
            let mut import =
                Command::new(IMPORTER)?.args([&file]).timeout(Duration::from_secs(3600)).nice(10);
            if cfg!(target_os = "linux") {
                import = import.ionice(IoClass::Idle);
            }
            let id =
                imports.job().retries(2).backoff(Duration::from_millis(200)).submit(&import)?;
            println!("job {id} will import {}", file.display());
        }
        Ok(())
    }

    /// Works until the queue is empty, then says how every import went.
    pub(crate) fn consume(store: &Store, supervisor: Supervisor) -> Result {
        let imports = store.queue::<Command>(QUEUE)?;
        let iss = Iss::builder(Config::auto().maximum_threshold(4)).name(QUEUE).build()?;
        let worker = imports.worker(&iss).start_commands(supervisor)?;
        while !imports.backlog().is_ok_and(|backlog| backlog.is_empty()) {
            std::thread::sleep(Duration::from_millis(100));
        }
        worker.shutdown(Duration::from_secs(30));
        iss.shutdown(Duration::from_secs(5));

        for job in store.jobs() {
            let job = job?;
            if job.queue == QUEUE {
                let log = store.log(job.id, job.attempts)?;
                let said = String::from_utf8_lossy(&log);
                println!(
                    "job {} {} on attempt {}: {}",
                    job.id,
                    job.state,
                    job.attempts,
                    said.trim()
                );
            }
        }
        Ok(())
    }

    pub(crate) fn demonstrate(supervisor: Supervisor) -> Result {
        let folder = tempfile::tempdir()?;
        let files =
            ["plate 1.tif", "plate 2.tif", "deleted.tif"].map(|name| folder.path().join(name));
        std::fs::write(&files[0], [1; 100_000])?;
        std::fs::write(&files[1], [2; 200_000])?;
        let store = Store::open(folder.path().join("jobs.db"))?;
        submit(&store, &files)?;
        consume(&store, supervisor)
    }
}
