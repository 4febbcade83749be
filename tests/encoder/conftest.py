import json

import numpy as np
import pytest

from sweetbay.encoder import finding
from sweetbay.encoder.libraries import library

WORDS = ["[UNK]", "cat", "dog", "hamster", "puppy", "car", "bus", "lorry", "tram", "my", "the", "fox", "dogs"]


@pytest.fixture(autouse=True)
def new_machine(monkeypatch, tmp_path):
    """A function that makes it as if the process were new, or with `notes` the whole machine."""
    for name in ("onnxruntime", "tokenizers", "huggingface_hub"):
        try:
            library(name)
        except ImportError:
            pytest.skip("needs sweetbay[encoder]")

    def start(notes=None):
        monkeypatch.setattr(finding, "_opened", {})
        if notes:
            monkeypatch.setattr(finding.platformdirs, "user_cache_path", lambda _: tmp_path / notes)

    monkeypatch.delenv(finding.FOLDER_VARIABLE, raising=False)
    start("notes")
    return start


@pytest.fixture
def table():
    """Each word's vector. Animals lie together, and so do vehicles."""
    vectors = np.random.default_rng(0).normal(size=(len(WORDS), 16)).astype(np.float32)
    vectors[1:5, :8] += 3
    vectors[5:9, 8:] += 3
    return dict(zip(WORDS, vectors, strict=True))


@pytest.fixture
def make_encoder(tmp_path, table):
    """A function that writes a tiny encoder, which looks each word up in the table, and returns its folder."""
    onnx = pytest.importorskip("onnx")
    make, floats, whole = onnx.helper, onnx.TensorProto.FLOAT, onnx.TensorProto.INT64

    def write(name="tiny", quantised=False, noise=0.0, files=()):
        folder = tmp_path / name
        nodes = [make.make_node("Gather", ["table", "input_ids"], ["found" if quantised else "last_hidden_state"])]
        if quantised:
            nodes.append(make.make_node("DynamicQuantizeLinear", ["found"], ["bytes", "scale", "zero"]))
            nodes.append(make.make_node("DequantizeLinear", ["bytes", "scale", "zero"], ["last_hidden_state"]))
        graph = make.make_graph(
            nodes,
            "tiny",
            [make.make_tensor_value_info("input_ids", whole, ["texts", "tokens"])],
            [make.make_tensor_value_info("last_hidden_state", floats, ["texts", "tokens", 16])],
            [onnx.numpy_helper.from_array(np.array(list(table.values())) + np.float32(noise), "table")],
        )
        (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
        onnx.save(
            make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)]), folder / "model.onnx"
        )
        words = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
        words |= {"max_input_chars_per_word": 100, "vocab": {word: number for number, word in enumerate(WORDS)}}
        tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": words}
        for file, content in {"tokenizer.json": tokenizer, **dict(files)}.items():
            (folder / file).write_text(json.dumps(content))
        return folder

    return write
