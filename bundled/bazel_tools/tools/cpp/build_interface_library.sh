#!/bin/sh
# A shared library serves as its own interface.
exec cp "$1" "$2"
