"""The constraints of the machine that braze runs on."""

# braze writes this file when it unpacks @bazel_tools.
load("@bazel_tools//tools:host_cpu.bzl", "HOST_CPU")

HOST_CONSTRAINTS = ["@platforms//cpu:" + HOST_CPU, "@platforms//os:linux"]
