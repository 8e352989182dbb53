//! The workspaces of `conformance/rules`, against the answers recorded from Bazel.

use std::path::Path;
use std::process::Command;

use crate::harness::BRAZE;

#[test]
fn braze_answers_as_bazel_did() {
    let check = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/check.py");
    let output = Command::new(check).arg(BRAZE).env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}

#[test]
fn the_api_differs_from_bazels_only_as_its_page_says() {
    let check = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance/api.py");
    let output = Command::new(check).args(["check", BRAZE]).env("PYTHONDONTWRITEBYTECODE", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
