"""A rule whose toolchain nobody registers."""

needs_toolchain = rule(
    implementation = lambda ctx: [],
    toolchains = ["//:unserved"],
)

def _picky(_ctx):
    fail("This target is not for CUDA builds. Pass --define=gpu=off to build it.")

picky = rule(implementation = _picky)

def careless():
    return {}["absent"]
