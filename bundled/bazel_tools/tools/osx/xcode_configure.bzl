"""There is no Xcode on Linux."""

def xcode_configure(*_args, **_kwargs):
    pass

def run_xcode_locator(*_args, **_kwargs):
    return [], None

xcode_configure_extension = module_extension(lambda _: None)
