"""Word errors, and the Whisper of transformers to compare with."""

import re
from collections.abc import Callable
from pathlib import Path

from .audio import RATE, Audio


def words(text: str) -> list[str]:
    """Lower case without punctuation. Numbers stay as they are written."""
    return re.sub(r"[^\w\s']", " ", text.lower()).split()


def word_errors(said: list[str], heard: list[str]) -> int:
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for place, other in enumerate(heard):
            row.append(min(above[place] + (word != other), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


def transformers_peer(folder: Path) -> Callable[[Audio], str]:
    import transformers

    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"))
    extractor = transformers.WhisperFeatureExtractor()

    def recognise(audio: Audio) -> str:
        features = extractor(audio, sampling_rate=RATE, return_tensors="pt").input_features
        return str(tokenizer.decode(model.generate(features)[0], skip_special_tokens=True)).strip()

    return recognise
