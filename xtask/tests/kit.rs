//! Tests the kit's runner, with shell scripts in place of GPU programs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use ompdevice::files::{self, Content};
use ompdevice::{Dist, Vendor, process};
use serde_json::{Value, json};

const FLAT: &str = "flat/dot/small/sm_90";
const APP: &str = "app/triad/small/sm_90";
const PRINT_TIMES: &str =
    "printf 'repetition 9\\nkernel 1\\ndelay 1\\nrepetition 9\\nrepetition 2\\n'";

/// Runs a kit whose benchmark `FLAT` runs `flat_script`. Returns the exit code and the report.
fn run_kit(flat_script: &str, arguments: &str) -> (i32, Value) {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    let write_script = |name: &str, script: &str| {
        fs::write(root.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
        name.to_owned()
    };
    let create_test = |name, runtime, script| {
        json!({
            "name": name, "runtime": runtime, "level": "2", "env": [],
            "expectation": { "output": [], "failure_output": [] },
            "executable": { "Ok": write_script(name, script) },
        })
    };
    let create_benchmark = |name, script| {
        let executable = json!({ "Ok": { "path": write_script(name, script) } });
        json!({ "llvm": executable, "ours": executable })
    };
    let manifest = json!({
        "arch": "sm_90",
        "tests": [
            create_test("passes", "ours", "echo done"),
            create_test("fails", "ours", "exit 1"),
            create_test("baseline_fails", "llvm", "exit 1"),
        ],
        "benchmarks": { FLAT: create_benchmark("flat", flat_script), APP: create_benchmark("app", PRINT_TIMES) },
    });
    fs::write(root.join("kit.json"), manifest.to_string()).unwrap();
    Content::from_text("")
        .write(&Dist::new(root).get_driver_path(Vendor::Nvidia))
        .unwrap();
    files::copy(Path::new(env!("CARGO_BIN_EXE_xtask")), &root.join("run")).unwrap();

    fs::write(root.join("report.json"), "null").unwrap();

    let mut runner = Command::new(root.join("run"));
    runner
        .arg("--sim")
        .args(arguments.split(' '))
        .current_dir(root);
    let run = process::run_with_timeout(&runner, Duration::from_secs(120)).unwrap();
    println!("{}", run.output);
    let report = fs::read(root.join("report.json")).unwrap();
    assert!(
        report == b"null" || fs::read(root.join("report.json.1")).unwrap() == b"null",
        "the earlier report is lost"
    );
    (
        run.status.unwrap().code().unwrap(),
        serde_json::from_slice(&report).unwrap(),
    )
}

fn list_names(results: &Value) -> Vec<&str> {
    let results = results.as_array().unwrap().iter();
    results
        .map(|result| result["name"].as_str().unwrap())
        .collect()
}

/// One test function, because a concurrent fork would make a newly written executable busy.
#[test]
fn runner_applies_selection_and_time_limit() {
    let (code, report) = run_kit(PRINT_TIMES, "passes baseline flat/");
    assert_eq!(code, 0);
    assert_eq!(list_names(&report["tests"]), ["passes", "baseline_fails"]);
    assert_eq!(report["tests"][0]["output"], "done\n");
    assert_eq!(list_names(&report["benchmarks"]), [FLAT]);
    let ours = &report["benchmarks"][0]["ours"];
    assert_eq!([&ours["seconds"], &ours["wall_seconds"]], [1.0, 2.0]);

    let (code, report) = run_kit(PRINT_TIMES, "--parts tests --jobs 1");
    assert_eq!(code, 1);
    assert_eq!(list_names(&report["tests"]), ["passes", "fails"]);
    assert!(list_names(&report["benchmarks"]).is_empty());

    assert_eq!(run_kit(PRINT_TIMES, "absent"), (1, Value::Null));

    // The script hangs only if the application's result was saved before it started.
    let hang = "grep -q '\"name\": \"app/' report.json && sleep 100";
    let (code, report) = run_kit(hang, "--parts bench --time-limit 5");
    assert_eq!(code, 3);
    assert_eq!(list_names(&report["benchmarks"]), [APP]);
    assert_eq!(report["benchmarks_not_run"], json!([FLAT]));
}
