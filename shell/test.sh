#!/usr/bin/env bash
# Install, then lint, check types and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
shell/setup.sh dev
export PATH="$PWD/.venv/bin:$PATH"
ruff check
ruff format --check
mypy
lint-imports --no-cache
shellcheck --external-sources --source-path=SCRIPTDIR shell/*.sh benchmarks/*.sh .ci/run
pytest --numprocesses auto --maxprocesses 8 --dist worksteal "$@"
