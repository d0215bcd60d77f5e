#!/usr/bin/env bash
# Build the wheel and use it as a user would, in fresh environments outside the checkout:
#
#   shell/test-install.sh wheel    # with pip, on $PYTHON or the Python of .venv
#   shell/test-install.sh git      # likewise the last commit, from a git address
#   UV=uv shell/test-install.sh wheel    # either of those with uv
#   shell/test-install.sh conda    # the plugin's tests on conda-forge's fairseq; needs micromamba
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
"$root/shell/setup.sh"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

mkdir source
cp -R "$root"/{fairseq_pivot,pyproject.toml,README.md,LICENSE} source
"$root/.venv/bin/pip" wheel --quiet --no-deps --no-build-isolation ./source
wheel=$(echo fairseq_pivot-*.whl)
export PATH="$folder/env/bin:$PATH"
installer=(python -m pip --disable-pip-version-check)
[[ -z ${UV:-} ]] || installer=("$UV" pip)
install() { VIRTUAL_ENV=$folder/env "${installer[@]}" install --quiet "$@"; }

case ${1:-} in
wheel | git)
  [[ $1 == wheel ]] && package=$wheel || package=git+file://$root
  "${PYTHON:-$root/.venv/bin/python}" -m venv env
  read -ra torch_arguments <"$root/.venv/torch-arguments"
  install "${torch_arguments[@]}"
  install --constraint "$root/.venv/constraints.txt" --upgrade setuptools wheel cython numpy
  install --constraint "$root/.venv/constraints.txt" --no-build-isolation "$package"
  ;;
conda)
  micromamba create --quiet --yes --prefix ./env --channel conda-forge \
    python=3.10 fairseq=0.12.3 'pytorch=*=cpu*' pip
  install "$wheel" pytest pytest-xdist hypothesis
  cp -R "$root/tests" .
  pytest --numprocesses auto --maxprocesses 8 --import-mode=importlib -o pythonpath=tests \
    -m 'not slow' -W ignore::pytest.PytestUnknownMarkWarning tests/plugin
  ;;
*)
  echo "error: name wheel, git or conda." >&2
  exit 2
  ;;
esac

fairseq-pivot demo --out demo methods=direct training.stages.direct.max_updates=20
test -s demo/report.html
fairseq-train demo/steps/binarize.*/data --user-dir fairseq_pivot --task pivot_transfer \
  --arch pivot_transfer_tiny --optimizer adam --lr 0.001 --max-tokens 512 --max-update 2 --cpu \
  --encoder-checkpoint demo/steps/train.*/checkpoint_best.pt --freeze-encoder >train.log
test -s checkpoints/checkpoint_last.pt
echo "The $1 install works."
