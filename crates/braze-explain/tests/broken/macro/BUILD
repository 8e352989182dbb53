load("//:rules.bzl", "careless")

careless()
