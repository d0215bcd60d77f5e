#!/usr/bin/env bash
# Translate raw text from standard input.    Usage: shell/interactive.sh DIR stepwise|merge|combined
source "$(dirname "$0")/common.sh"
model=${2:?name the model: stepwise, merge or combined}
require_current "$model"

LOGLEVEL=WARNING PYTHONUNBUFFERED=1 fairseq-interactive "data-bin/$SOURCE-$TARGET" \
  --user-dir "$PLUGIN" --task pivot_transfer --path "$(best "$model")" \
  "${SUBWORD_FLAGS[@]}" "${DEVICE_FLAGS[@]}" --beam 5 --max-len-a 2 --max-len-b 20 |
  grep -a --line-buffered '^D-' | cut -f 3 | restore_marks
