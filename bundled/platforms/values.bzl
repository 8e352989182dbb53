"""Declares a constraint setting with its values."""

def setting(name, values, aliases):
    native.constraint_setting(name = name)
    for value in values.split(" "):
        native.constraint_value(name = value, constraint_setting = name)
    for alias, actual in aliases.items():
        native.alias(name = alias, actual = actual)
