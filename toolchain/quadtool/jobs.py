"""Running jobs on this computer's cores or on a Ray cluster. A job whose worker dies is run again."""

import signal
import socket
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from quadtool.console import say
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.garbage import imported
from quadtool_bridge.runtime.child import end_with_parent
from quadtool_bridge.runtime.mailbox import PROCESSES
from quadtool_sim import cores

RETRIES = 3
CONNECT_TIME = 10  # s
GPU_SHARE = 0.125  # that a job asks of a cluster; the networks are small
DYING = f"workers died {RETRIES + 1} times over the same job, perhaps for want of memory"

Work = Callable[..., Any]  # a function of a module, or a partial of one. It and its arguments are pickled


class Workers:
    """Does the jobs itself."""

    def finished(self, work: Work, *arguments: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each job's number and result, as soon as it is done."""
        return enumerate(map(work, *arguments))

    def map(self, work: Work, *arguments: Iterable[Any]) -> Iterator[Any]:
        early, due = {}, 0
        for number, result in self.finished(work, *arguments):
            early[number] = result
            while due in early:
                yield early.pop(due)
                due += 1

    def close(self) -> None:
        pass


def _on_one_core(work: Work, *arguments: Any) -> Any:
    cores.CORES = 1  # the other cores have workers of their own
    return work(*arguments)


def _begin_work(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()
    imported(module)


class _Processes(Workers):
    def __init__(self, count: int, module: str) -> None:
        self._count, self._module = count, module
        self._start()

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(self._count, PROCESSES, _begin_work, (self._module,))
        for _ in range(self._count):
            self._pool.submit(int)  # which starts a worker, while the caller gets its jobs ready

    def finished(self, work: Work, *arguments: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        left, deaths = dict(enumerate(zip(*arguments, strict=True))), 0
        while left:
            futures = {}
            with suppress(BrokenProcessPool):  # an idle worker has died
                for number, each in left.items():
                    futures[self._pool.submit(_on_one_core, work, *each)] = number
            for future in as_completed(futures):
                number = futures.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    result, deaths = future.result(), 0
                    del left[number]
                    yield number, result
            if left:
                if (deaths := deaths + 1) > RETRIES:
                    raise FlightError(DYING)
                say("A worker died: starting the unfinished jobs again")
                self.close()
                self._start()

    def close(self) -> None:
        for process in self._pool._processes.values():  # a job may take minutes; Ctrl-C may not
            process.terminate()
        self._pool.shutdown(cancel_futures=True)


class _Cluster(Workers):
    def __init__(self, address: str, gpu: bool) -> None:
        if not find_spec("ray"):
            raise InputError("--ray needs Ray: install quadtool's `ray` extra, as in pip install '.[ray]'")
        import ray

        try:
            place = urlsplit(address if "//" in address else f"//{address}")
            if place.port:  # Ray itself would go on trying for many minutes
                socket.create_connection((place.hostname, place.port), CONNECT_TIME).close()
            ray.init(address, log_to_driver=False, logging_level="error")
        except (OSError, ValueError) as error:
            raise InputError(f"--ray {address}: {error}") from None
        if gpu and not ray.cluster_resources().get("GPU"):
            ray.shutdown()
            raise InputError(f"--device cuda: the cluster at {address} has no GPU")
        self._ray, self._job = ray, ray.remote(max_retries=RETRIES, num_gpus=GPU_SHARE * gpu)(_on_one_core)

    def finished(self, work: Work, *arguments: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        errors, shared = self._ray.exceptions, self._ray.put(work)
        jobs = {self._job.remote(shared, *each): number for number, each in enumerate(zip(*arguments, strict=True))}
        pending = list(jobs)
        while pending:
            (job,), pending = self._ray.wait(pending)
            try:
                number, result = jobs.pop(job), self._ray.get(job)
            except errors.RayTaskError as error:
                raise error.cause from error
            except errors.RayError as error:
                raise FlightError(f"the Ray cluster could not finish a job: {error}") from None
            yield number, result

    def close(self) -> None:
        self._ray.shutdown()


def workers(jobs: int, module: str, ray: str | None = None, gpu: bool = False) -> "closing[Workers]":
    """For so many jobs from a module: the Ray cluster at an address, or else local processes, unless one would do."""
    count = min(jobs, cores.CORES)
    return closing(_Cluster(ray, gpu) if ray else _Processes(count, module) if count > 1 else Workers())
