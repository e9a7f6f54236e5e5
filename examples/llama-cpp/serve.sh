#!/bin/sh
# The server as it is deployed. A flag that is given again replaces the one here.
exec llama-server --host 127.0.0.1 --ctx-size 1024 --threads 1 --parallel 1 --ubatch-size 4 "$@"
