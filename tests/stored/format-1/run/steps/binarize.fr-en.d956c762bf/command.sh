#!/bin/sh
cd "$(dirname "$0")" || exit
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=''
exec /usr/bin/python3 -m fairseq_cli.preprocess \
  --source-lang fr \
  --target-lang en \
  --destdir data \
  --trainpref ../segment.fr-en.c4feb2d7ce/train \
  --validpref ../segment.fr-en.c4feb2d7ce/valid \
  --srcdict ../segment.fr-en.c4feb2d7ce/dict.fr.txt \
  --tgtdict ../segment.fr-en.c4feb2d7ce/dict.en.txt \
  --user-dir /opt/packages/fairseq_pivot \
  --task pivot_transfer
