"""Answering questions, one at a time or by the data set."""

from quoth.reader.answer import Answer, Candidate
from quoth.reader.batch import predict
from quoth.reader.evaluation import evaluate
from quoth.reader.reader import Reader, prepare
from quoth.reader.transformers_pipeline import pipeline

__all__ = ["Answer", "Candidate", "Reader", "evaluate", "pipeline", "predict", "prepare"]
