#!/usr/bin/env bash
# Make .venv in the checkout and install fairseq-pivot into it. Needs Python and a C++ compiler.
#
#   PYTHON=python3.12 shell/setup.sh
#   TORCH="torch==2.13.0 --index-url URL" shell/setup.sh    # another build: pip's arguments
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! -x .venv/bin/pip ]]; then
  python=${PYTHON:-$(command -v python3.11 python3.12 python3 | sed -n 1p || true)}
  # A version manager's stand-in can be on the path without that Python being installed.
  if [[ -z ${PYTHON:-} ]] && ! "$python" -c '' 2>/dev/null; then python=python3; fi
  if ! "$python" -c 'import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])'; then
    echo "error: fairseq-fixed needs Python 3.11 or 3.12. Name one with PYTHON=..." >&2
    exit 1
  fi
  "$python" -m venv .venv
fi

install() { PYTHONWARNINGS=ignore .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"; }

# A build that the user named once stays, until they name another.
torch=${TORCH:-$(cat .venv/torch-build 2>/dev/null || true)}
wanted="$PWD $torch $(cat pyproject.toml constraints.txt shell/setup.sh | cksum)"
[[ $(cat .venv/installed 2>/dev/null) != "$wanted" ]] || exit 0

echo "Installing into .venv; the first time takes a few minutes." >&2
read -ra torch_arguments <<<"${torch:-$(grep '^torch==' constraints.txt)}"
install "${torch_arguments[@]}"
echo "$torch" >.venv/torch-build
echo "${torch_arguments[*]}" >.venv/torch-arguments
{ grep -v '^torch==' constraints.txt; .venv/bin/python -m pip list --format freeze | grep '^torch=='; } \
  >.venv/constraints.txt
# Built in isolation, fairseq would fetch a second torch, and fastBPE would not find Cython.
install --constraint .venv/constraints.txt --upgrade pip setuptools wheel cython numpy
install --constraint .venv/constraints.txt --no-build-isolation --editable '.[dev,fastbpe]'
echo "$wanted" >.venv/installed
