"""Answering questions, one at a time or by the data set."""

from quoth.reader.answer import Answer, Candidate
from quoth.reader.batch import evaluate, predict
from quoth.reader.pipeline import pipeline
from quoth.reader.reader import Reader, prepare

__all__ = ["Answer", "Candidate", "Reader", "evaluate", "pipeline", "predict", "prepare"]
