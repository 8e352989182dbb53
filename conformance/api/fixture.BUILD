package(default_visibility = ["//visibility:public"])

genrule(
    name = "dep",
    outs = ["dep.txt"],
    cmd = "touch $@",
)

constraint_setting(name = "setting")

constraint_value(
    name = "value",
    constraint_setting = ":setting",
)

platform(name = "platform")

toolchain_type(name = "type")

package_group(name = "packages")
