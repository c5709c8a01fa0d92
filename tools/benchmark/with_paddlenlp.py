"""Stock PaddleNLP as its CBLUE example trains: shuffled padded batches, fp32, AdamW, Paddle's defaults."""

import json
import time
from pathlib import Path

import paddle
from huggingface_hub import hf_hub_download
from paddlenlp.transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from tools.benchmark.job import Job, serve

SECONDS = 20  # a whole pass would take many minutes, so its rate is taken from the steps begun in this time


def train(job: Job) -> dict[str, object]:
    tokenizer = BertTokenizer(hf_hub_download(job.backbone, "vocab.txt"))
    # The backbone's shape with random weights: their values do not change the time of a step.
    shape = json.loads(Path(hf_hub_download(job.backbone, "config.json")).read_bytes())
    sizes = {name: shape[name] for name in ("vocab_size", "hidden_size", "intermediate_size")}
    config = BertConfig(**sizes, num_hidden_layers=job.layers, num_labels=job.label_count)
    model = BertForSequenceClassification(config)
    optimizer = paddle.optimizer.AdamW(job.lr, parameters=model.parameters(), weight_decay=0.01)
    rows = tokenizer(job.texts, truncation=True, max_length=job.max_length)["input_ids"]

    def step(batch: list[list[int]], labels: list[int]) -> None:
        longest = max(map(len, batch))
        ids = paddle.to_tensor([row + [0] * (longest - len(row)) for row in batch])
        paddle.nn.functional.cross_entropy(model(ids), paddle.to_tensor(labels)).backward()
        optimizer.step()
        optimizer.clear_grad()

    step([rows[0][:4]], job.labels[:1])  # allocates the optimizer's state
    clock = getattr(time, job.clock)
    start, done = clock(), 0
    while done < len(rows) and clock() - start < SECONDS:
        step(rows[done : done + job.batch_size], job.labels[done : done + job.batch_size])
        done += job.batch_size
    share = sum(map(len, rows[:done])) / sum(map(len, rows))
    return {"rates": [share * len(rows) / (clock() - start)]}


if __name__ == "__main__":
    serve(train=train)
