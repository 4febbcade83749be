"""Made-up data that several tests share."""

import numpy as np
import pandas as pd


def texts(count, seed, signal=1.0, share=0.7):
    """Texts of twelve words, and labels of which `share` are 1. With more `signal` the words say more of the label."""
    rng = np.random.default_rng(seed)
    y = (rng.random(count) < share).astype(int)
    words = rng.zipf(1.3, (count, 12)) % 3000 + 5 * y[:, None] * (rng.random((count, 12)) < signal / 4)
    return [" ".join(f"w{n}" for n in text) for text in words.tolist()], y


def table(count, seed):
    """Columns that tell three labels only together: two numbers with a category, and two numbers that lean together."""
    rng = np.random.default_rng(seed)
    age, plan = rng.integers(18, 70, count).astype(float), rng.choice(["free", "basic", "gold"], count)
    y = ((age < 44) ^ (plan == "free")) + (rng.random(count) < 0.3).astype(int)
    width = rng.normal(size=count)
    height = width * (y - 1) + rng.normal(size=count) / 2
    age[rng.random(count) < 0.05] = np.nan
    day = np.datetime64("2024-01-01T00") + rng.integers(0, 9000, count).astype("timedelta64[h]")
    X = {"age": age, "plan": plan, "width": width, "height": height, "day": day.astype("datetime64[s]")}
    return pd.DataFrame(X), np.array(["keeps", "leaves", "upgrades"])[y]


TOPICS = ["bug", "docs", "speed", "ui"]


def tagged_texts(rows, seed=0):
    """Each label brings two of its own ten words, among common ones."""
    rng = np.random.default_rng(seed)
    labels = [[topic for topic in TOPICS if rng.random() < 0.3] for _ in range(rows)]
    words = [
        [f"{topic}{i}" for topic in own for i in rng.integers(10, size=2)]
        + [f"w{i}" for i in rng.integers(300, size=6)]
        for own in labels
    ]
    return [" ".join(rng.permutation(own)) for own in words], labels
