//! Prometheus's text format.

use super::{Kind, families};
use crate::ManagerStatus;

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn render(status: &ManagerStatus) -> String {
    let mut text = String::new();
    for family in families(status) {
        let (name, help) = (family.name, family.help);
        let kind = match family.kind() {
            Kind::Counter => "counter",
            Kind::Gauge => "gauge",
        };
        text += &format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
        for series in family.series {
            let labels: Vec<_> =
                series.labels.iter().map(|(key, value)| label(key, value)).collect();
            text += &format!("{name}{{{}}} {}\n", labels.join(","), series.value);
        }
    }
    text
}

/// A name holds no line break, which is the format's only other escape.
fn label(key: &str, value: &str) -> String {
    format!("{key}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}
