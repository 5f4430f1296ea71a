"""Question-answering data sets, in and out of the formats that people have."""

from quoth.data.dataset import Data, Dataset, as_dataset, load
from quoth.data.example import Example, Label, Rejection
from quoth.data.writing import save, save_parts, save_rejections

__all__ = [
    "Data",
    "Dataset",
    "Example",
    "Label",
    "Rejection",
    "as_dataset",
    "load",
    "save",
    "save_parts",
    "save_rejections",
]
