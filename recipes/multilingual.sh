#!/usr/bin/env bash
# A multilingual reader from XLM-R base, in under two hours on one core.
# Usage: recipes/multilingual.sh DATA OUT. docs/figures.md lists the files that DATA must hold.
# Run it again after an interruption, and it resumes.
set -euo pipefail
data=$1 out=$2

quoth data mix -o "$out/general.json" --weights 0.42,0.12,0.08,0.04,0.08 --unanswerable-share 0.04 \
  "$data/fquad/fquad_train.json" "$data/squad-es/dev-v2.0-es_small.json" \
  "$data"/tydiqa/{english,swahili,korean}_tydiqa_train.json

# Some French goes along with the target, so that the second stage does not unlearn it.
quoth data mix -o "$out/target.json" --weights 1,0.03 \
  "$data/quales/dataset_covid_qa_train.json" "$data/fquad/fquad_train.json"

quoth train "$out/target.json" --model FacebookAI/xlm-roberta-base -o "$out/reader" \
  --stage "'$out/general.json' learning_rate=5e-5 validation_share=0.015" \
  --epochs 1 --learning-rate 2e-5 --window-length 320 --overlap 96 \
  --set validations=1 --set answerless=0.15
