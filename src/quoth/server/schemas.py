"""The requests that the answering server takes."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

MAX_BATCH = 1000
TopK = Annotated[int, Field(ge=1, le=100)]
QuestionText = Annotated[str, Field(pattern=r"\S", max_length=10_000)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Question(Strict):
    question: QuestionText
    context: str | None = Field(
        default=None, description="Leave it out to ask the server's documents."
    )
    top_k: TopK = 1
    exhaustive: bool = False


class Inputs(Strict):
    question: QuestionText
    context: str


class Parameters(Strict):
    top_k: TopK | None = None
    handle_impossible_answer: bool | None = None
    max_answer_len: int | None = Field(default=None, ge=1, description="Applied in words.")
    align_to_words: bool | None = Field(
        default=None, description="The server's own settings apply."
    )
    doc_stride: int | None = Field(default=None, description="The server's own settings apply.")
    max_question_len: int | None = Field(
        default=None, description="The server's own settings apply."
    )
    max_seq_len: int | None = Field(default=None, description="The server's own settings apply.")


class Inference(Strict):
    """Hugging Face's request for question answering."""

    inputs: Inputs
    parameters: Parameters | None = None
    options: dict[str, Any] | None = Field(default=None, description="Not used.")


class InferenceResult(BaseModel):
    answer: str
    score: float
    start: int
    end: int


def _shape(body: Any) -> str:
    if isinstance(body, list):
        return "batch"
    return "inference" if isinstance(body, dict) and "inputs" in body else "question"


Ask = Annotated[
    Annotated[Question, Tag("question")]
    | Annotated[list[Question], Field(max_length=MAX_BATCH), Tag("batch")]
    | Annotated[Inference, Tag("inference")],
    Discriminator(_shape),
]
