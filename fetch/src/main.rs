//! Downloads one pinned conda-forge package and unpacks it.
//!
//! This is a program of its own because its dependencies take a minute to compile, and only a
//! machine's first setup needs them.

use std::ffi::OsString;
use std::io::{Cursor, Read};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig};
use ureq::tls::{RootCerts, TlsConfig};

const CHANNEL: &str = "conda-forge";
/// conda's own setting for the URL of a mirror.
const MIRROR_VARIABLE: &str = "CONDA_CHANNEL_ALIAS";
const MAX_ATTEMPTS: u64 = 3;

fn main() -> ExitCode {
    match fetch_package(&Vec::from_iter(env::args_os().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn fetch_package(arguments: &[OsString]) -> Result<()> {
    let [file, sha256, directory] = arguments else {
        bail!("usage: ompdevice-fetch PLATFORM/FILE.conda SHA256 DIRECTORY");
    };
    #[expect(
        deprecated,
        reason = "the default takes minutes to compile, and nothing here is secret"
    )]
    let provider = rustls::crypto::ring::default_provider();
    provider
        .install_default()
        .expect("no provider is installed yet");
    let file = file.to_string_lossy();
    let url = resolve_url(&file)?;
    eprintln!("  {file}");
    let package = download_with_retries(&url).with_context(|| format!("cannot download {url}"))?;
    let actual_sha256 = hex::encode(ring::digest::digest(&ring::digest::SHA256, &package));
    ensure!(
        *sha256 == *actual_sha256,
        "{url} has SHA-256 {actual_sha256}, not the pinned {}",
        sha256.display()
    );
    extract_package(&package, Path::new(directory)).with_context(|| format!("cannot unpack {file}"))
}

fn resolve_url(file: &str) -> Result<String> {
    let mut config = ChannelConfig::default_with_root_dir("/".into());
    if let Ok(mirror) = env::var(MIRROR_VARIABLE) {
        let mirror = format!("{}/", mirror.trim_end_matches('/')).parse();
        config.channel_alias = mirror.with_context(|| format!("{MIRROR_VARIABLE} is not a URL"))?;
    }
    let channel = Channel::from_str(CHANNEL, &config)?;
    Ok(channel.base_url.url().join(file)?.into())
}

fn download_with_retries(url: &str) -> Result<Vec<u8>, ureq::Error> {
    for attempt in 1..MAX_ATTEMPTS {
        match download(url) {
            Err(error) if !matches!(error, ureq::Error::StatusCode(400..500)) => {
                eprintln!("  {error}; trying again");
                thread::sleep(Duration::from_secs(attempt));
            }
            result => return result,
        }
    }
    download(url)
}

fn download(url: &str) -> Result<Vec<u8>, ureq::Error> {
    // The system's certificates, which SSL_CERT_FILE can replace, work behind a proxy too.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let request = ureq::get(url)
        .config()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(180)))
        .timeout_recv_body(Some(Duration::from_secs(1800)));
    let body = request.build().call()?.into_body();

    let style = ProgressStyle::with_template("  {wide_bar} {bytes}/{total_bytes}");
    let bar = ProgressBar::new(body.content_length().unwrap_or(0))
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    let mut package = Vec::new();
    bar.wrap_read(body.into_reader())
        .read_to_end(&mut package)?;
    Ok(package)
}

/// A `.conda` file is a zip of two compressed tar files, of which `pkg-*` is the payload.
fn extract_package(package: &[u8], directory: &Path) -> Result<()> {
    let mut zip = zip::ZipArchive::new(Cursor::new(package))?;
    let payload = zip.file_names().find(|name| name.starts_with("pkg-"));
    let payload = payload
        .context("the package has no pkg-* member")?
        .to_owned();
    Ok(tar::Archive::new(zstd::Decoder::new(zip.by_name(&payload)?)?).unpack(directory)?)
}
