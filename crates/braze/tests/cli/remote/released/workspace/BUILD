load(":rules.bzl", "made")

made(
    name = "input",
    exec_properties = {"pool": "large"},
    program = "bin/make",
)

made(
    name = "on_path",
    program = "make",
)
