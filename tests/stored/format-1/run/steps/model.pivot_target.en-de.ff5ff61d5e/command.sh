#!/bin/sh
cd "$(dirname "$0")" || exit
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 CUDA_VISIBLE_DEVICES=''
exec /usr/bin/python3 -m fairseq_pivot.experiment.actions export
