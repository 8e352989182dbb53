"""A rule whose toolchain nobody registers."""

needs_toolchain = rule(
    implementation = lambda ctx: [],
    toolchains = ["//:unserved"],
)
