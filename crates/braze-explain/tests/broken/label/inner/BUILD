# Makes this folder a package of its own.
