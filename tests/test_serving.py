"""docs/serving.md as a reader follows it: a real server, the exported model, and each difference that it warns of."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import sweetbay

httpx, onnxruntime, skl2onnx, *_ = map(pytest.importorskip, ["httpx", "onnxruntime", "skl2onnx", "fastapi", "uvicorn"])

PAGE = (Path(__file__).parents[1] / "docs" / "serving.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


TRAINING, APP, EXPORT, _ = blocks("python")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("serving")):
        exec(TRAINING, {})
        exec(EXPORT, {})
        Path("app.py").write_text(APP, "utf-8")
        return Path.cwd()


@pytest.fixture(scope="module")
def post(folder):
    """Starts the page's command on a free port."""
    command = [sys.executable, "-m", *shlex.split(blocks("sh")[0].replace("8000", "0"))]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)))[0]
            headers = {"Content-Type": "application/json"}
            with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as client:
                yield lambda body: client.post("/predict", content=body)
        finally:
            server.terminate()


def test_the_server_answers_as_the_page_shows(post):
    exchanges = re.findall(r"--json '(.*)'\n(.*)", blocks("console")[0])
    assert len(exchanges) == 2
    for body, shown in exchanges:
        assert re.fullmatch(re.escape(shown).replace(r"\.\.\.", r"\d*"), post(body).text)


def test_requests_at_once_get_the_models_own_answers(post, folder):
    model = sweetbay.load(folder / "tickets.sweetbay")
    batches = [[{"note": note, "plan": None, "seats": n} for note in ("", "app", "invoice 日本")] for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for batch, answer in zip(batches, pool.map(post, map(json.dumps, batches)), strict=True):
            assert [row["label"] for row in answer.json()] == model.predict(batch).tolist()
            assert [row["probability"] for row in answer.json()] == pytest.approx(model.predict_proba(batch).max(1))


@pytest.mark.parametrize(
    ("body", "where", "problem"),
    [
        ("[{", ["body", 2], "JSON"),
        ("[]", ["body"], "at least 1"),
        ('{"note": "no list"}', ["body"], "valid list"),
        ('[{"note": "a"}, {"plan": "pro"}]', ["body", 1, "note"], "required"),
        ('[{"note": "a", "seats": "many"}]', ["body", 0, "seats"], "valid number"),
        ('[{"note": "a", "seats": NaN}]', ["body", 0, "seats"], "finite"),
        (r'[{"note": "\ud800"}]', ["body", 0, "note"], "unicode"),
        (r'[{"note": "a", "\ud800": 1}]', ["body", 0], "unicode"),
        pytest.param(json.dumps([{"note": "a" * 20_001}]), ["body", 0, "note"], "at most 20000", id="long text"),
        pytest.param(json.dumps([{"note": "a"}] * 1001), ["body"], "at most 1000", id="many rows"),
    ],
)
def test_bad_input_is_told_where_and_why(post, body, where, problem):
    answer = post(body)
    assert answer.status_code == 422
    assert answer.json()[0]["where"] == where
    assert problem in answer.json()[0]["problem"]


def test_node_runs_the_exported_model(folder):
    found = shutil.which("node") and subprocess.run(["node", "-e", "require('onnxruntime-node')"], cwd=folder)
    if not found or found.returncode:
        pytest.skip("needs node, and NODE_PATH set to a folder with onnxruntime-node")
    (script,) = blocks("js")
    printed = subprocess.check_output(["node", "-e", script], cwd=folder, text=True, timeout=60)
    assert printed.splitlines() == re.findall(r"; // (.*)", script)


TEXTS = [
    "The cat sat on a mat",
    "the CAFÉ is shut, café",
    "",
    "x_1 don't 12 Straße 日本語 Привет",
    "!!",
    "cat cat\ncat",
]
LABELS = ["a", "b", "a", "c", "b", "c"]
ADVISED = {"tokenexp": re.search(r'"tokenexp": r"(.*?)"', PAGE)[1], "locale": re.search(r'"locale": "(.*?)"', PAGE)[1]}


def onnx_agrees(pipeline, rows, options=ADVISED):
    copy = make_pipeline(*(step.to_sklearn() for step in pipeline))
    rows, settings = np.array(rows), {id(copy[-1]): {"zipmap": False}}
    if rows.dtype.kind == "U":
        settings[id(copy[0])] = options
    exported = skl2onnx.to_onnx(copy, rows[:1], target_opset=18, options=settings).SerializeToString()
    _, probabilities = onnxruntime.InferenceSession(exported).run(None, {"X": rows})
    return np.allclose(probabilities, pipeline.predict_proba(rows), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "steps",
    [
        [sweetbay.TfidfVectorizer(ngram_range=(1, 2)), sweetbay.MultinomialNB()],
        [sweetbay.CountVectorizer(stop_words={"the"}), sweetbay.TfidfTransformer(), sweetbay.ComplementNB()],
        [sweetbay.CountVectorizer(lowercase=False, binary=True), sweetbay.BernoulliNB()],
    ],
)
def test_a_text_pipeline_gives_the_same_probabilities_in_onnx(steps):
    assert onnx_agrees(make_pipeline(*steps).fit(TEXTS, LABELS), [*TEXTS, "a new CAT in the Café"])


@pytest.mark.parametrize(
    ("model", "dtype"), [(sweetbay.GaussianNB(), np.float32), (sweetbay.CategoricalNB(), np.int64)]
)
def test_a_table_model_gives_the_same_probabilities_in_onnx(model, dtype):
    rows = np.random.default_rng(0).integers(0, 4, (60, 3)).astype(dtype)
    assert onnx_agrees(make_pipeline(model).fit(rows, LABELS * 10), rows)


@pytest.mark.parametrize(
    ("parameters", "text", "options"),
    [
        ({}, "café", {"locale": ADVISED["locale"]}),
        ({"ngram_range": (1, 2)}, "got a refund", {"locale": ADVISED["locale"]}),
        ({}, "İstanbul", ADVISED),
        ({}, "ΟΔΟΣ", ADVISED),
        ({"ngram_range": (1, 2), "stop_words": "english"}, "sat on the mat", ADVISED),
        ({"sublinear_tf": True}, "cat cat cat dog", ADVISED),
    ],
)
def test_each_difference_that_the_page_warns_of_is_real(parameters, text, options):
    pipeline = make_pipeline(sweetbay.TfidfVectorizer(**parameters), sweetbay.MultinomialNB())
    assert not onnx_agrees(pipeline.fit([text, "other words"], ["a", "b"]), [text], options)
