"""For WORKSPACE files. The built-in rules need nothing declared."""

def rules_shell_dependencies():
    pass

def rules_shell_toolchains():
    pass
