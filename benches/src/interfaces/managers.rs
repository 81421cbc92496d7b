//! The manager's interfaces.

use std::convert::Infallible;
use std::future;

use anyhow::Result;
use futures_lite::future::block_on;
use iss_manager::{GateLayer, Manager};
use tower::{Layer, Service, ServiceExt};

use super::{job, time_each, time_per};

fn names(instances: usize) -> Vec<String> {
    (0..instances).map(|index| format!("service-{index}")).collect()
}

fn settings(names: &[String]) -> String {
    let entry = |name| format!("[instance.{name}]\npolicy = \"auto\"\nqueue_capacity = 500\n");
    names.iter().map(entry).collect()
}

fn make_all(names: &[String], settings: &str) -> Result<Manager> {
    let manager = Manager::builder().shipped_toml(settings).build()?;
    names.iter().try_for_each(|name| manager.get(name).map(drop))?;
    Ok(manager)
}

pub(super) fn get(instances: usize) -> Result<f64> {
    let names = names(instances);
    let manager = make_all(&names, &settings(&names))?;
    time_each(100 * instances, |at| Ok(manager.get(&names[at % instances])?))
}

pub(super) fn load(instances: usize) -> Result<f64> {
    let names = names(instances);
    let settings = settings(&names);
    time_per(instances, || make_all(&names, &settings).map(drop))
}

pub(super) fn status(instances: usize) -> Result<f64> {
    let names = names(instances);
    let manager = make_all(&names, &settings(&names))?;
    Ok(time_each(10, |_| Ok(manager.status()))? / instances as f64)
}

pub(super) fn tower_layer<const BYTES: usize>(calls: usize) -> Result<f64> {
    let job = job::<BYTES>();
    let inner = tower::service_fn(move |()| future::ready(Ok::<_, Infallible>(job())));
    let mut service = GateLayer::new(Manager::new().get("service")?).layer(inner);
    time_each(calls, |_| {
        block_on(async { service.ready().await?.call(()).await }).map_err(anyhow::Error::from_boxed)
    })
}
