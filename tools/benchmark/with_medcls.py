"""medcls with its defaults, fine-tuning a linear head so that its work is the peers' work."""

from pathlib import Path

from medcls.compute import choose_ops
from medcls.data import Document
from medcls.data.memory import to_documents
from medcls.families.saved import load_model
from medcls.fitting import make_plan
from medcls.recipe import make_recipe
from medcls.training.loop import train as run_loop
from medcls.training.plan import Splits, TrainingSet
from medcls.training.prompt_setup import prompt_task
from tools.benchmark.job import Job, rates, serve


def train(job: Job) -> dict[str, object]:
    documents = [
        Document("", (text,), (str(label),)) for text, label in zip(job.texts, job.labels, strict=True)
    ]
    model = {"backbone": job.backbone, "layers": job.layers, "head": "linear", "max_length": job.max_length}
    model["long_texts"] = "cut"  # as the peers do
    recipe = make_recipe(
        model, {"train": {"batch_size": job.batch_size, "epochs": 1, "lr": job.lr}, "seed": job.seed}
    )
    plan, ops = make_plan(recipe, Splits(documents)), choose_ops()
    with ops.session():
        task = prompt_task(plan, TrainingSet(documents), ops)
        result = rates(job, lambda: run_loop(task, plan, ops, None), len(documents))
        task.finish().save(Path(job.folder))
    return result


def predict(job: Job) -> dict[str, object]:
    model = load_model(Path(job.folder))  # as `medcls predict` does
    return rates(job, lambda: list(model.predict(to_documents(job.test_texts, False))), len(job.test_texts))


if __name__ == "__main__":
    serve(train=train, predict=predict)
