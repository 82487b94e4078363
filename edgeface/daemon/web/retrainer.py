"""Retraining in a process of its own, while the daemon goes on with the model that it has."""

import asyncio
import contextlib
import logging
import os
import sys
from pathlib import Path

from edgeface import people
from edgeface.config import Config
from edgeface.errors import UserError
from edgeface.recognition.gallery import Person

log = logging.getLogger(__name__)


class Retrainer:
    """Changes made during a run are taken together by one more run."""

    def __init__(self, config: Config) -> None:
        self._config, self._wanted = config, False
        self._task: asyncio.Task[None] | None = None
        self.lock = asyncio.Lock()  # held while the trainer runs
        self.problem = ""

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def check(self, enrolled: list[Person]) -> None:
        """Refuse a change if retraining would wipe out a model that was trained from other photos."""
        folder: Path = self._config.people_folder
        if not self.busy and (missing := people.without_photos(folder, enrolled)):
            raise UserError(
                f"the model knows {missing[0].name}, who has no folder in {folder}, so retraining would lose them; "
                "copy the photos there, or run `edgeface retrain` to go on without them"
            )

    def request(self) -> None:
        self._wanted = True
        if not self.busy:
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        while self._wanted:
            async with self.lock:
                self._wanted = False
                self.problem = await self._train()
            if self.problem:
                log.error("retraining failed: %s", self.problem)
            await asyncio.sleep(0.7)  # still busy until the daemon has taken the model up

    async def _train(self) -> str:
        config = self._config
        arguments = ["retrain", "--allow-empty", f"--people={config.people_folder}", f"--model={config.model_folder}"]
        arguments += [f"--false-naming-rate={config.false_naming_rate}"] if config.false_naming_rate else []
        trainer = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            "edgeface",
            *arguments,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, trainer.pid, 3)
            _, complaints = await trainer.communicate()
        except asyncio.CancelledError:
            trainer.kill()
            raise
        last = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        return "" if trainer.returncode == 0 else last or f"the trainer ended with status {trainer.returncode}"
