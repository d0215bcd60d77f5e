#!/usr/bin/env bash
# The cascade's halves, joined and trained on synthetic pairs, into DIR/checkpoints/combined.
# Usage: shell/combined.sh DIR
source "$(dirname "$0")/common.sh"

train source_pivot "$SOURCE" "$PIVOT" "${SOURCE_PIVOT_FLAGS[@]}"
train pivot_target "$PIVOT" "$TARGET" "${PIVOT_TARGET_FLAGS[@]}"
train pivot_source "$PIVOT" "$SOURCE" "${PIVOT_SOURCE_FLAGS[@]}" --encoder-checkpoint "$(best pivot_target)"

# Each pivot corpus becomes source-target pairs: its pivot side is translated.
mkdir -p synthetic
pair=$SOURCE-$TARGET
{
  translate pivot_source "$SOURCE" "segmented/train.$PIVOT-$TARGET.$PIVOT"
  cat "segmented/train.$SOURCE-$PIVOT.$SOURCE"
  for ((n = 0; n < DIRECT_REPEATS; n++)); do cat "segmented/train.$pair.$SOURCE"; done
} >"synthetic/train.$pair.$SOURCE"
{
  cat "segmented/train.$PIVOT-$TARGET.$TARGET"
  translate pivot_target "$TARGET" "segmented/train.$SOURCE-$PIVOT.$PIVOT"
  for ((n = 0; n < DIRECT_REPEATS; n++)); do cat "segmented/train.$pair.$TARGET"; done
} >"synthetic/train.$pair.$TARGET"

if [[ -f segmented/valid.$pair.$SOURCE ]]; then
  cp "segmented/valid.$pair".* synthetic
else
  translate pivot_source "$SOURCE" "segmented/valid.$PIVOT-$TARGET.$PIVOT" >"synthetic/valid.$pair.$SOURCE"
  cp "segmented/valid.$PIVOT-$TARGET.$TARGET" "synthetic/valid.$pair.$TARGET"
fi

TEXT=synthetic
halves=(--encoder-checkpoint "$(best source_pivot)" --decoder-checkpoint "$(best pivot_target)")
if [[ -n ${COOLDOWN_FLAGS:-} ]]; then # after heavy dropout, a short stage with little
  train joined "$SOURCE" "$TARGET" "${COMBINED_FLAGS[@]}" "${halves[@]}"
  train combined "$SOURCE" "$TARGET" "${COOLDOWN_FLAGS[@]}" \
    --encoder-checkpoint "$(best joined)" --decoder-checkpoint "$(best joined)"
else
  train combined "$SOURCE" "$TARGET" "${COMBINED_FLAGS[@]}" "${halves[@]}"
fi
echo "The $pair model is $PWD/$(best combined)"
