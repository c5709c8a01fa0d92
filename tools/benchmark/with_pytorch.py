"""Transformers on PyTorch at its best on a CPU: SDPA, fused AdamW, batches grouped by length.

It computes in bf16 where the processor has it; elsewhere that would be many times slower than fp32.
"""

import random
from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from tools.benchmark.job import Job, rates, serve

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
GROUPED_BATCHES = 50  # sorted together, as Transformers' own length-grouped sampler does


class Contestant:
    def __init__(self, job: Job, source: str, **options: Any) -> None:
        torch.manual_seed(job.seed)
        self.job, self.random = job, random.Random(job.seed)
        self.tokenizer = AutoTokenizer.from_pretrained(job.backbone, do_lower_case=True)  # as medcls reads it
        self.model = AutoModelForSequenceClassification.from_pretrained(
            source, num_labels=job.label_count, num_hidden_layers=job.layers, **options
        )

    def tokenise(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, truncation=True, max_length=self.job.max_length)["input_ids"]

    def pad(self, rows: list[list[int]]) -> dict[str, Any]:
        ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
        return {"input_ids": ids, "attention_mask": ids != 0}

    def batches(self, rows: list[list[int]]) -> Iterator[list[int]]:
        size, order = self.job.batch_size, self.random.sample(range(len(rows)), len(rows))
        for start in range(0, len(order), size * GROUPED_BATCHES):
            pool = sorted(order[start : start + size * GROUPED_BATCHES], key=lambda index: len(rows[index]))
            batches = [pool[first : first + size] for first in range(0, len(pool), size)]
            yield from self.random.sample(batches, len(batches))

    def fit(self) -> None:
        job, model, rows = self.job, self.model.train(), self.tokenise(self.job.texts)
        optimizer = torch.optim.AdamW(model.parameters(), job.lr, weight_decay=0.01, fused=True)
        steps = job.epochs * -(-len(rows) // job.batch_size)
        schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        for _ in range(job.epochs):
            for batch in self.batches(rows):
                labels = torch.tensor([job.labels[index] for index in batch])
                with torch.autocast("cpu", torch.bfloat16, enabled=job.precision == "bf16"):
                    loss = model(**self.pad([rows[index] for index in batch]), labels=labels).loss
                loss.backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()

    def predict(self) -> list[int]:
        model, rows = self.model.eval().to(DTYPES[self.job.precision]), self.tokenise(self.job.test_texts)
        order, labels = sorted(range(len(rows)), key=lambda index: len(rows[index])), [0] * len(rows)
        size = 32 if self.job.max_length <= 128 else 4
        with torch.inference_mode():
            for start in range(0, len(order), size):
                batch = order[start : start + size]
                chosen = model(**self.pad([rows[index] for index in batch])).logits.argmax(1).tolist()
                for index, label in zip(batch, chosen, strict=True):
                    labels[index] = label
        return labels


def train(job: Job) -> dict[str, object]:
    contestant = Contestant(job, job.backbone)
    result = rates(job, contestant.fit, len(job.texts))
    contestant.model.save_pretrained(job.folder)
    return result


def predict(job: Job) -> dict[str, object]:
    return rates(job, Contestant(job, job.folder, dtype=DTYPES[job.precision]).predict, len(job.test_texts))


def full(job: Job) -> dict[str, object]:
    contestant = Contestant(job, job.backbone)
    contestant.fit()
    return {"predicted": contestant.predict()}


if __name__ == "__main__":
    serve(train=train, predict=predict, full=full)
