"""What WORKSPACE files call. The built-in rules need no set-up."""

def rules_cc_dependencies():
    pass

def rules_cc_toolchains(*_args):
    pass
