#!/bin/sh
echo "braze has neither Windows launchers nor a coverage merger" >&2
exit 1
