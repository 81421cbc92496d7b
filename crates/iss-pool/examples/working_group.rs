//! A working group grows under a burst and shrinks after it.

use std::error::Error;
use std::thread::sleep;
use std::time::Duration;

use iss_pool::WorkingGroup;

fn main() -> Result<(), Box<dyn Error>> {
    let keep_alive = Duration::from_millis(200);
    let group = WorkingGroup::builder("notify")
        .min_threads(2)
        .max_threads(16)
        .keep_alive(keep_alive)
        .build()?;
    println!("at rest: {} threads", group.threads());

    let notify = || sleep(Duration::from_millis(20));
    let burst: Vec<_> = (0..100).map(|_| group.submit(notify)).collect::<Result<_, _>>()?;
    for request in burst {
        request.wait()?;
    }
    println!("after a burst: {} threads", group.threads());

    sleep(2 * keep_alive);
    println!("after keep_alive: {} threads", group.threads());
    group.shutdown(Duration::from_secs(5));
    Ok(())
}
