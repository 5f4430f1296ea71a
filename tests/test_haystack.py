import os

import pytest

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"

from haystack import Document, Pipeline
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.document_stores.in_memory import InMemoryDocumentStore

from quoth.haystack import QuothReader
from tests.conftest import DEFAULT_MODEL


@pytest.mark.real
def test_in_a_pipeline_that_is_saved_and_loaded():
    dam = Document(content="The dam is old.\fIt was built by Ada Brandt.", meta={"page_number": 4})
    store = InMemoryDocumentStore()
    store.write_documents([Document(content="Who knows what the tea costs?"), dam])
    pipeline = Pipeline()
    pipeline.add_component("retriever", InMemoryBM25Retriever(store))
    pipeline.add_component(
        "reader", QuothReader(DEFAULT_MODEL, top_k=3, options={"token": "hidden"})
    )
    pipeline.connect("retriever.documents", "reader.documents")
    assert "hidden" not in pipeline.dumps()
    pipeline = Pipeline.loads(pipeline.dumps(), allowed_modules=["quoth.haystack"])

    def ask(query):
        return pipeline.run({"query": query})["reader"]["answers"]

    best, *others = ask("Who built the dam?")
    assert (
        best.data
        == dam.content[best.document_offset.start : best.document_offset.end]
        == "Ada Brandt"
    )
    assert (best.document.id, best.meta) == (dam.id, {"answer_page_number": 5})
    assert [other.data for other in others].count(None) == 1
    assert not any("Brandt" in (other.data or "") for other in others)
    assert ask("How high is the dam?")[0].data is None
    assert QuothReader().run("Who?", [Document()]) == {"answers": []}
