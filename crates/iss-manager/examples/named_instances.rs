//! Two instances and a working group, with settings from a file and from code.

use std::error::Error;
use std::thread::sleep;
use std::time::Duration;

use iss_manager::{Config, Manager};

fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("info"));
    let manager = Manager::from_file(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/iss.toml"))?;

    let reports = manager.get("reports")?;
    let mut requests = Vec::new();
    for number in 1..=8 {
        let request = reports.submit(move || {
            sleep(Duration::from_millis(50));
            format!("report {number}")
        })?;
        if let Some(position) = request.position() {
            println!("report {number} waits at position {position}");
        }
        requests.push(request);
    }
    let mail = manager.group("mail")?;
    for request in requests {
        let report = request.wait()?;
        mail.spawn(move || println!("mailed {report}"))?;
    }

    let thumbs = manager.get_with("thumbs", Config::fixed(8))?;
    println!("{}", thumbs.execute(|| "a thumbnail")?.wait()?);
    for setting in manager.explain("thumbs")? {
        println!("thumbs: {setting}");
    }

    manager.shutdown(Duration::from_secs(5));
    Ok(())
}
