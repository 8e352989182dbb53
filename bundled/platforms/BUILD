# Stands by for @platforms. It has the same constraints, under the same names.
package(default_visibility = ["//visibility:public"])

constraint_setting(name = "incompatible_setting")

# No platform has it.
constraint_value(
    name = "incompatible",
    constraint_setting = ":incompatible_setting",
)
