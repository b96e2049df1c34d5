"""Running our code in Spark's tasks."""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from pyspark import SparkContext
from pyspark.accumulators import AccumulatorParam
from pyspark.sql import SparkSession

from pqfmt import errors
from pqfmt._job import Job, Resources

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# The library's own default is a share of the machine, which every task on it would claim.
MEMORY_PER_CORE = 1 << 30


def context_of(session: SparkSession) -> SparkContext:
    if not hasattr(session, "sparkContext"):
        raise errors.UnsupportedError(
            "this needs a classic SparkSession; Spark Connect is not supported"
        )
    return session.sparkContext


def resources_for(cores: int, given: Resources) -> Resources:
    """The caller's choices, and otherwise what fits a task with this many cores."""
    chosen = {name: value for name, value in given.items() if value is not None}
    return cast(Resources, {"threads": cores, "memory_limit": cores * MEMORY_PER_CORE, **chosen})


def task_resources(session: SparkSession, given: Resources) -> Resources:
    """The resources of one of this session's tasks."""
    context_of(session)
    resources = resources_for(int(session.conf.get("spark.task.cpus", "1")), given)
    Job(resources["threads"], resources["memory_limit"])  # Refuses bad values before a task does.
    return resources


@contextmanager
def own_errors() -> Iterator[None]:
    """Raises as itself an exception of ours that Spark passes on as a traceback's text."""
    try:
        yield
    except Exception as error:
        found = re.findall(r"^pqfmt\.errors\.(\w*Error): (.*)", str(error), re.MULTILINE)
        if isinstance(error, errors.Error) or not found:
            raise
        kind, message = found[-1]
        raise getattr(errors, kind)(message) from error


def register_with(session: SparkSession, source: type, **attributes: Any) -> str:
    """Registers a data source that has these attributes, as options can only be text.

    Returns its name.
    """
    name = f"pqfmt_{uuid.uuid4().hex}"
    members = {**attributes, "name": classmethod(lambda _: name)}
    session.dataSource.register(type(name, (source,), members))
    return name


class _Concatenation(AccumulatorParam):
    def zero(self, value: list[Any]) -> list[Any]:
        return []

    def addInPlace(self, value1: list[Any], value2: list[Any]) -> list[Any]:
        value1.extend(value2)
        return value1


def map_tasks(
    session: SparkSession,
    function: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    discard: Callable[[Outcome], object] = lambda _: None,
) -> list[Outcome]:
    """Each task's outcome, in order, from one attempt at it on an executor.

    If the job fails, `discard` gets the outcome of each task that had finished.
    """
    if not tasks:
        return []
    context = session.sparkContext
    finished = context.accumulator([], _Concatenation())

    def run(task: Task) -> Outcome:
        outcome = function(task)
        finished.add([outcome])
        return outcome

    try:
        with own_errors():
            return list(context.parallelize(tasks, len(tasks)).map(run).collect())
    except BaseException:
        for outcome in finished.value:
            discard(outcome)
        raise
