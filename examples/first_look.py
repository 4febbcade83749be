"""Classify text with no download: which of Python's own packages does a docstring come from?

The same pipeline runs twice, and only the import differs.
"""

import ast
import sysconfig
import time
from pathlib import Path

import sklearn.feature_extraction.text
import sklearn.naive_bayes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import sweetbay

texts, labels = [], []
for package in ["asyncio", "email", "importlib", "logging", "unittest", "xml"]:
    for path in sorted(Path(sysconfig.get_path("stdlib"), package).glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and (text := ast.get_docstring(node)):
                texts.append(text)
                labels.append(package)
train, test, train_labels, test_labels = train_test_split(texts, labels, random_state=0)
print(f"Learning from {len(train)} docstrings, testing on {len(test)}. The first run compiles for a few seconds.")

for name, text, bayes in [
    ("Sweetbay", sweetbay, sweetbay),
    ("scikit-learn", sklearn.feature_extraction.text, sklearn.naive_bayes),
]:
    model = make_pipeline(text.TfidfVectorizer(), bayes.MultinomialNB(alpha=0.01))
    model.fit(train, train_labels).predict(test)
    start = time.perf_counter()
    predicted = model.fit(train, train_labels).predict(test)
    print(f"{name:>12}: {sum(predicted == test_labels)} right, in {(time.perf_counter() - start) * 1000:.0f} ms")
