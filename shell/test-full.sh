#!/usr/bin/env bash
# shell/test.sh, and the slow tests too: whole experiments, kills, and a real Slurm on loopback.
# Needs Debian's slurm-wlm, munge and chromium. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
shell/setup.sh dev
shell/with-slurm.sh shell/test.sh -m "slow or not slow" "$@"
