# Runs after the workspace's own files, even under Bzlmod. Their declarations win, and so do their toolchains.

load("//tools/cpp:cc_configure.bzl", "cc_configure")
load("//tools/jdk:local_java_repository.bzl", "local_java_repository")
load("//tools/sh:sh_configure.bzl", "sh_configure")
load("@braze//gpu:toolkits.bzl", "gpu_toolkits")

cc_configure()

gpu_toolkits()

local_java_repository(name = "local_jdk")

sh_configure()

register_toolchains(
    "@bazel_tools//tools/jdk:machine_runtime_toolchain",
    "@bazel_tools//tools/launcher:maker_toolchain",
    "@bazel_tools//tools/python:autodetecting_toolchain",
    "@bazel_tools//tools/sh:system_toolchain",
)
