#!/bin/sh
cd "$(dirname "$0")" || exit
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=''
exec /usr/bin/python3 -m fairseq_cli.preprocess \
  --source-lang en \
  --target-lang de \
  --destdir data \
  --trainpref ../segment.en-de.3e80661a4c/train \
  --validpref ../segment.en-de.3e80661a4c/valid \
  --srcdict ../segment.en-de.3e80661a4c/dict.en.txt \
  --tgtdict ../segment.en-de.3e80661a4c/dict.de.txt \
  --user-dir /opt/packages/fairseq_pivot \
  --task pivot_transfer
