load("//:values.bzl", "setting")

package(default_visibility = ["//visibility:public"])

setting(
    name = "os",
    aliases = {"macos": "osx"},
    values = "android chromiumos emscripten freebsd fuchsia haiku ios linux netbsd nixos none openbsd osx qnx " +
             "tvos uefi visionos vxworks wasi watchos windows",
)
