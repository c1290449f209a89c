"""Real sentence embeddings to try `audit` on: Python's own documentation, through all-MiniLM-L6-v2.

The model comes from Hugging Face. The embeddings are kept in the user's cache folder.
"""

import os
import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
COUNT = 2200
_BATCH = 32


def sentences():
    """Distinct sentences, shortest first so that a batch needs little padding."""
    text = " ".join(" ".join(topics.values()).split())
    found = {each for each in re.split(r"(?<=[.:?]) ", text) if len(each) >= 20}
    return sorted(found, key=lambda each: (len(each), each))[:COUNT]


def embed(texts):
    """The mean of each text's token vectors, at length one, as the model's authors pool them."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    sums = []
    for start in range(0, len(texts), _BATCH):
        encoded = tokenizer.encode_batch(texts[start : start + _BATCH])
        ids, mask = (
            np.array([each.ids for each in encoded]),
            np.array([each.attention_mask for each in encoded]),
        )
        longest = mask.sum(axis=1).max()
        ids, mask = ids[:, :longest].astype(np.int64), mask[:, :longest].astype(np.int64)
        tokens = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        sums.append((tokens * mask[:, :, None]).sum(axis=1))
    pooled = np.concatenate(sums)
    return (pooled / np.linalg.norm(pooled, axis=1, keepdims=True)).astype(np.float32)


def sentence_embeddings():
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "knncheck", f"minilm-{COUNT}.npy")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_suffix(f".{os.getpid()}.npy")
        np.save(scratch, embed(sentences()))
        scratch.replace(path)
    return np.load(path)
