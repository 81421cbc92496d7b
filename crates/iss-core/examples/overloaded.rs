//! Six callers meet a threshold of two: some run at once, and the others get a request.

use std::error::Error;
use std::thread;
use std::time::Duration;

use iss_core::{Config, Execution, Iss};

type Failure = Box<dyn Error + Send + Sync>;

fn render(page: u32) -> String {
    thread::sleep(Duration::from_millis(100));
    format!("page {page}")
}

fn serve(iss: &Iss, page: u32) -> Result<(), Failure> {
    match iss.execute(move || render(page))? {
        Execution::Finished(outcome) => println!("{} ran at once", outcome?),
        Execution::Queued(request) => {
            let (position, wait) = (request.position(), request.estimated_wait());
            println!("page {page} is queued: position {position:?}, estimated wait {wait:.0?}");
            println!("{} ran on a worker", request.wait()?);
        }
    }
    Ok(())
}

fn main() -> Result<(), Failure> {
    let iss = Iss::builder(Config::fixed(2)).name("pages").build()?;
    // One finished job is enough history for estimates.
    serve(&iss, 0)?;

    let spawn = |page| {
        let iss = iss.clone();
        thread::spawn(move || serve(&iss, page))
    };
    for caller in (1..=6).map(spawn).collect::<Vec<_>>() {
        caller.join().expect("no caller panics")?;
    }
    iss.shutdown(Duration::from_secs(5));
    Ok(())
}
