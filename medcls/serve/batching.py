"""Runs a model on one thread of its own, and labels the requests that wait for it together."""

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from medcls.data import Document, Prediction
from medcls.data.document import CUT
from medcls.inference import Model
from medcls.inference.explaining import explained
from medcls.prompts.packing import offsets
from medcls.targets import Answers, Scores

logger = logging.getLogger(__name__)

BATCH_SEGMENTS = 512  # a larger batch is no faster, and everyone in it waits for its end
GATHER_SECONDS = 0.01


class QueueFull(Exception):
    """Too many requests are waiting."""


class ModelFailed(Exception):
    """The model raised an error on this request. The log says where."""


class _Job(NamedTuple):
    documents: Sequence[Document]
    segments: int
    answer: asyncio.Future[Answers]


class Batcher:
    def __init__(self, load: Callable[[], Model], queue: int) -> None:
        # Paddle keeps state for each thread, so the model is loaded on the one that will run it.
        self._thread = ThreadPoolExecutor(1, "medcls-model")
        self.model = self._thread.submit(load).result()
        self.waiting: deque[_Job] = deque()
        self._queue, self._expected, self.trimmed = queue, 1, 0
        self._arrived, self._gathered = asyncio.Event(), asyncio.Event()
        self._explaining, self._turn_to_explain = 0, asyncio.Lock()

    @property
    def queued(self) -> int:
        """Requests that wait for their answers or for their explanations."""
        return len(self.waiting) + self._explaining

    async def answers(self, documents: Sequence[Document]) -> Answers:
        """Once `run` has got to them."""
        segments = sum(len(document.segments) for document in documents)
        if not segments:
            manifest = self.model.manifest
            return manifest.target.answer(
                Scores.of(np.empty((0, len(manifest.labels)))), self.model.calibration
            )
        if self.queued >= self._queue:
            raise QueueFull
        job = _Job(documents, segments, asyncio.get_running_loop().create_future())
        self.waiting.append(job)
        self._arrived.set()
        if len(self.waiting) >= self._expected:
            self._gathered.set()
        return await job.answer

    async def explained(self, predictions: Sequence[Prediction]) -> list[Prediction]:
        """One text at a time of all the requests, so that a batch waits for one explanation at most."""
        loop, done = asyncio.get_running_loop(), []
        self._explaining += 1
        try:
            for prediction in predictions:
                async with self._turn_to_explain:
                    done.append(await loop.run_in_executor(self._thread, self._explain, prediction))
        finally:
            self._explaining -= 1
        return done

    async def run(self) -> None:
        """Answer requests until cancelled."""
        loop = asyncio.get_running_loop()
        with self._thread:
            while True:
                await self._gather()
                batch = self._take()
                results = await loop.run_in_executor(self._thread, self._compute, batch)
                for job, result in zip(batch, results, strict=True):
                    if job.answer.cancelled():
                        continue
                    if result is None:
                        job.answer.set_exception(ModelFailed())
                    else:
                        job.answer.set_result(result)
                self._expected = min(len(batch) + len(self.waiting), self._queue)

    async def _gather(self) -> None:
        """Wait for a request, then briefly for as many as there were last time.

        Clients that were just answered tend to ask again at once, and one full batch costs less than two
        half ones. A lone client never waits.
        """
        if not self.waiting:
            self._arrived.clear()
            await self._arrived.wait()
        if len(self.waiting) < self._expected and sum(job.segments for job in self.waiting) < BATCH_SEGMENTS:
            self._gathered.clear()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self._gathered.wait(), GATHER_SECONDS)

    def _take(self) -> list[_Job]:
        batch = [self.waiting.popleft()]
        room = BATCH_SEGMENTS - batch[0].segments
        while self.waiting and self.waiting[0].segments <= room:
            batch.append(self.waiting.popleft())
            room -= batch[-1].segments
        return batch

    def _compute(self, batch: list[_Job]) -> list[Answers | None]:
        """Each job's answers, or None for one that the model fails on by itself."""
        try:
            answers = self.model.answers([document for job in batch for document in job.documents])
            self.trimmed += int((answers.notes == CUT).sum())
            return [answers.take(slice(*ends)) for ends in pairwise(offsets([job.segments for job in batch]))]
        except BaseException as error:  # a panic in the tokenizer is not an Exception
            if len(batch) == 1:
                _log(error)
                return [None]
        return [self._compute([job])[0] for job in batch]

    def _explain(self, prediction: Prediction) -> Prediction:
        try:
            return explained(self.model, prediction)
        except BaseException as error:
            _log(error)
            raise ModelFailed from None


def _log(error: BaseException) -> None:
    frames = "".join(traceback.format_tb(error.__traceback__))  # its message may quote the text
    logger.error("The model raised %s on a request:\n%s", type(error).__name__, frames.rstrip())
