"""Texts -> vectors, through a tokenizer and an ONNX network.

Forgetting a row subtracts its vector, so a text must get the same one whatever stands beside it. Therefore:

- Only texts with the same number of tokens share a batch, so nothing is padded.
- A batch runs on one thread, and the cores take a batch each.
- A network whose rows still affect each other, as a dynamically quantised one's do, gets one text at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from sweetbay.compute.kernel import Array
from sweetbay.compute.threads import in_threads
from sweetbay.encoder.folder import Folder
from sweetbay.encoder.libraries import library

_TOKENS_IN_A_BATCH = 512  # More no longer fit the processor's cache.
_LONGEST_TOKEN = 32  # Characters, on average. So much of a long text is enough for the tokenizer.
_INPUTS: dict[str, Callable[[Array], Array]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.ones_like(ids).cumsum(1) - 1,
}
_POOL: dict[str, Callable[[Array], Array]] = {  # (texts, tokens, width) -> (texts, width)
    "mean": lambda tokens: tokens.mean(1, np.float64),
    "max": lambda tokens: tokens.max(1),
    "first": lambda tokens: tokens[:, 0],
    "last": lambda tokens: tokens[:, -1],
}
_OUTPUTS = "sentence_embedding", "last_hidden_state", "token_embeddings"  # The first is pooled already.
_TRIAL = "One small fox jumps over 2 lazy dogs, and is gone."


class Network:
    def __init__(self, folder: Folder) -> None:
        runtime, tokenizers = library("onnxruntime"), library("tokenizers")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Its errors are raised, and need not be printed too.
        self._folder = folder
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(folder.tokenizer))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(folder.most_tokens)
            self._tokenizer = tokenizer.compile()
            self._session = runtime.InferenceSession(str(folder.network), options, ["CPUExecutionProvider"])
            self._inputs = {each.name: _INPUTS[each.name] for each in self._session.get_inputs()}
            outputs = [each.name for each in self._session.get_outputs()]
            self._output = next((name for name in _OUTPUTS if name in outputs), outputs[0])
            self.width, self.takes_batches = self._try_out()
        except Exception as error:  # ONNX Runtime's errors have no common class of their own.
            raise ValueError(
                f"{folder.network} cannot be run as an encoder of texts ({error}). "
                "Get its files again, or choose a model for sentence embeddings."
            ) from error

    def tokens(self, text: str) -> list[int]:
        start = text[: _LONGEST_TOKEN * self._folder.most_tokens]
        return self._tokenizer.encode(start.encode(errors="replace").decode()).ids

    def vectors(self, texts: Sequence[str], advance: Callable[[int], None]) -> Array:
        """(texts, width). A text without tokens gets zeros. `advance` is told how many more texts are done."""
        tokens, found = [self.tokens(text) for text in texts], np.zeros((len(texts), self.width))

        def fill(batch: list[int]) -> None:
            found[batch] = self.run(np.array([tokens[text] for text in batch], np.int64))
            advance(len(batch))

        in_threads(fill, self.batches(tokens))
        return found

    def batches(self, tokens: list[list[int]]) -> list[list[int]]:
        """The positions of the texts that run together."""
        by_length = defaultdict(list)
        for text, own in enumerate(tokens):
            if own:
                by_length[len(own)].append(text)
        batches = []
        for length, texts in by_length.items():
            size = max(_TOKENS_IN_A_BATCH // length, 1) if self.takes_batches else 1
            batches += [texts[start : start + size] for start in range(0, len(texts), size)]
        return batches

    def run(self, ids: Array) -> Array:
        """(texts, tokens) -> (texts, width)"""
        (found,) = self._session.run([self._output], {name: make(ids) for name, make in self._inputs.items()})
        return _POOL[self._folder.pooling](found) if found.ndim == 3 else found

    def _try_out(self) -> tuple[int, bool]:
        """The vectors' width, and whether texts get the same bits in a batch as they do alone."""
        ids = np.resize(np.array(self.tokens(_TRIAL), np.int64), (3, min(5, self._folder.most_tokens)))
        alone = np.concatenate([self.run(row[None]) for row in ids])
        _, width = alone.shape
        has_room = not isinstance(self._session.get_inputs()[0].shape[0], int)
        return width, has_room and np.array_equal(alone, self.run(ids))
