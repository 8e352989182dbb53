# Runs after the workspace's own files, even under Bzlmod. Their declarations win, and so do their toolchains.

load("//tools/cpp:cc_configure.bzl", "cc_configure")
load("//tools/sh:sh_configure.bzl", "sh_configure")
load("@braze//gpu:toolkits.bzl", "gpu_toolkits")

cc_configure()

gpu_toolkits()

sh_configure()

register_toolchains(
    "@bazel_tools//tools/launcher:maker_toolchain",
    "@bazel_tools//tools/python:autodetecting_toolchain",
    "@bazel_tools//tools/sh:system_toolchain",
)
