"""Made-up reviews, and the held-out loss of a model that was saved and loaded again."""

import itertools
import random

import torch

_THINGS = ["film", "book", "meal", "hotel", "concert", "game", "phone", "trip"]
_WORDS = [["awful", "boring", "bad", "dreadful", "poor", "dull"], ["great", "lovely", "good", "superb", "fine", "fun"]]
_FORMS = ["The {} was {}.", "What a {1} {0} that was!", "I found this {} rather {}, all in all.", "A {1} {0}."]
_ALL = [
    (form.format(thing, word), label)
    for label, words in enumerate(_WORDS)
    for form, thing, word in itertools.product(_FORMS, _THINGS, words)
]
random.Random(0).shuffle(_ALL)
TRAIN, HELD_OUT = _ALL[:320], _ALL[320:]


def answer(label):
    return ("negative", "positive")[label]


@torch.no_grad()
def show_score(model, **batch):
    print(f"reloaded {model.float().eval()(**batch).loss.item():.3g}")


def show_language_score(model, tokenizer):
    rows = [f"{text} It is {answer(label)}.{tokenizer.eos_token}" for text, label in HELD_OUT]
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(rows, padding=True, return_tensors="pt")
    show_score(model, **batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100))


def show_class_score(model, tokenizer):
    texts, labels = zip(*HELD_OUT, strict=True)
    show_score(model, **tokenizer(texts, padding=True, return_tensors="pt"), labels=torch.tensor(labels))
