//! Fetches a small package from a mirror that the test serves on the loopback interface.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::process::{Command, Output};
use std::{fs, thread};

use tempfile::TempDir;

fn create_package() -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(5);
    header.set_mode(0o755);
    let mut files = tar::Builder::new(Vec::new());
    files
        .append_data(&mut header, "bin/tool", &b"hello"[..])
        .unwrap();
    let compressed = zstd::encode_all(&*files.into_inner().unwrap(), 1).unwrap();

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("pkg-tool.tar.zst", zip::write::SimpleFileOptions::default())
        .unwrap();
    zip.write_all(&compressed).unwrap();
    zip.finish().unwrap().into_inner()
}

fn compute_sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, bytes))
}

/// Fetches from a server that declares the full length of `package`, but sends only
/// `sent_lengths[n]` bytes in response `n`.
fn fetch_package(
    package: &[u8],
    sent_lengths: &[usize],
    expected_sha256: &str,
) -> (Output, TempDir) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("http://{}/mirror", server.local_addr().unwrap());
    let (package, sent_lengths) = (package.to_vec(), sent_lengths.to_vec());
    thread::spawn(move || {
        for (length, client) in sent_lengths.into_iter().zip(server.incoming()) {
            let mut client = client.unwrap();
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            assert_eq!(
                request[0],
                "GET /mirror/conda-forge/noarch/tool.conda HTTP/1.1"
            );
            write!(
                client,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n",
                package.len()
            )
            .unwrap();
            client.write_all(&package[..length]).unwrap();
        }
    });
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ompdevice-fetch"));
    command
        .args(["noarch/tool.conda", expected_sha256])
        .arg(directory.path());
    command
        .env("CONDA_CHANNEL_ALIAS", mirror)
        .env("NO_PROXY", "*");
    (command.output().unwrap(), directory)
}

#[test]
fn retries_truncated_download() {
    let package = create_package();
    let (output, directory) =
        fetch_package(&package, &[10, package.len()], &compute_sha256(&package));
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        fs::read(directory.path().join("bin/tool")).unwrap(),
        b"hello"
    );
}

#[test]
fn rejects_package_with_wrong_checksum() {
    let package = create_package();
    let (output, directory) =
        fetch_package(&package, &[package.len()], &compute_sha256(b"another"));
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("not the pinned"));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}
