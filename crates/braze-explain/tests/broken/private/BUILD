cc_library(name = "hidden")
