"""The Xcode configuration of a machine without Xcode. C++ toolchains read it on every platform."""

_OLDEST = {"catalyst": "8.4", "ios": "8.4", "macos": "10.11", "tvos": "9.0", "visionos": "1.0", "watchos": "2.0"}

def _host_xcodes(_ctx):
    return [apple_common.XcodeVersionConfig(
        availability = lambda: "unknown",
        execution_info = lambda: {"requires-darwin": ""},
        minimum_os_for_platform_type = lambda platform_type: _OLDEST[platform_type],
        sdk_version_for_platform = lambda platform: _OLDEST[platform.partition("_")[0]],
        xcode_version = lambda: None,
    )]

host_xcodes = rule(_host_xcodes)
