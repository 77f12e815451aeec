#!/bin/sh
# Starts the Action's Python with its own libraries. `check.py` gives the checks the job's back.
export LOOPCTL_JOB_LIBRARIES="${LD_LIBRARY_PATH-}"
export LD_LIBRARY_PATH="${0%/*}/libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
exec "${0%/*}/bin/python" "$@"
