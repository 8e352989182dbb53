#!/bin/sh
echo "braze finds a source's headers in its .d file, and has no include scanner" >&2
exit 1
