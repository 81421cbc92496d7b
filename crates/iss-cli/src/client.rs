//! Requests to a control listener.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, anyhow, bail, ensure};
use iss_manager::ControlListener;
use iss_manager::settings::text::{FromText, WithUnit};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const TOKEN_VARIABLE: &str = "ISS_CONTROL_TOKEN";
/// Any longer time limit is none, and might overflow a clock.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Client {
    /// The control listener's address
    #[arg(long, value_name = "HOST:PORT", env = "ISS_CONTROL_ADDRESS", value_parser = address)]
    #[arg(default_value = ControlListener::DEFAULT_ADDRESS)]
    address: String,
    /// Read the token from this file, and not from ISS_CONTROL_TOKEN
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// How long to wait for an answer
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = duration)]
    timeout: Duration,
}

pub(crate) fn duration(written: &str) -> Result<Duration, String> {
    WithUnit::from_text(written).map(|time| time.0).map_err(|cause| format!("it {cause}"))
}

/// Takes the page's URL as well, which is what the program logs.
pub(crate) fn address(written: &str) -> Result<String, &'static str> {
    let address = written.strip_prefix("http://").unwrap_or(written).trim_end_matches('/');
    match address.parse::<ureq::http::uri::Authority>() {
        Ok(parsed) if parsed.port().is_some() && !parsed.host().is_empty() => {
            Ok(address.to_owned())
        }
        _ => Err("write a host and a port, as in 127.0.0.1:7477"),
    }
}

#[derive(Deserialize)]
struct Refused {
    error: String,
}

/// The control token, from `file` or else the environment.
pub(crate) fn token(file: Option<&Path>) -> anyhow::Result<String> {
    let token = match file {
        Some(path) => fs::read_to_string(path)
            .with_context(|| format!("cannot read the token from {}", path.display()))?,
        None => env::var(TOKEN_VARIABLE).unwrap_or_default(),
    };
    let token = token.trim();
    ensure!(
        !token.is_empty(),
        "no token: set {TOKEN_VARIABLE}, or give --token-file a file that holds it"
    );
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the token must be one word of ASCII"
    );
    Ok(token.to_owned())
}

impl Client {
    pub(crate) fn allowing(self, extra: Duration) -> Self {
        Client { timeout: self.timeout.saturating_add(extra), ..self }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        let request = self.agent().get(self.url(path));
        self.answer(request.header("Authorization", self.bearer()?).call())
    }

    pub(crate) fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
    ) -> anyhow::Result<T> {
        let request = self.agent().post(self.url(path)).query_pairs(query.iter().copied());
        self.answer(request.header("Authorization", self.bearer()?).send_empty())
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// With no proxy and no redirect, the token goes to this address alone.
    fn agent(&self) -> ureq::Agent {
        let config =
            ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        config.timeout_global(Some(self.timeout).filter(|&time| time < A_YEAR)).build().into()
    }

    fn bearer(&self) -> anyhow::Result<String> {
        Ok(format!("Bearer {}", token(self.token_file.as_deref())?))
    }

    fn answer<T: DeserializeOwned>(
        &self,
        response: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> anyhow::Result<T> {
        let address = &self.address;
        let read = response.and_then(|mut it| Ok((it.status(), it.body_mut().read_to_vec()?)));
        let (status, body) = read.map_err(|error| match error {
            ureq::Error::Timeout(_) => {
                anyhow!("{address} gave no answer within {:?}", self.timeout)
            }
            ureq::Error::Io(error) => {
                anyhow!("cannot reach a control listener at {address}: {error}")
            }
            error => anyhow!("cannot talk to {address}: {error}"),
        })?;
        let stranger =
            || anyhow!("{address} answered {status}, but not as an ISS control listener does");
        if !status.is_success() {
            bail!(serde_json::from_slice::<Refused>(&body).map_err(|_| stranger())?.error);
        }
        serde_json::from_slice(&body).map_err(|_| stranger())
    }
}
