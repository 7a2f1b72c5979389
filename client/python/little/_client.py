import json
import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._connection import Connection, LittleError, PathName
from ._labels import in_order, only_count, plain_array, unit_names
from ._types import Gradient, Model, Quadratic, Result, read_matrix
from ._wire import Arrays, gather, message_type, parts

_USUAL_SETTINGS = "relative_error, absolute_error, seconds, steps, seed, estimator, start and clamp"


class NotConvergedWarning(UserWarning):
    """Little cannot vouch for a result, and says why."""


def _request(fields: dict[str, Any]) -> Any:
    """Field by field, since protobuf's errors do not say which one is at fault."""
    kind = message_type("JobRequest")
    request = kind()
    for name, value in fields.items():
        if name not in kind.DESCRIPTOR.fields_by_name:
            raise ValueError(f"there is no setting '{name}'; the usual ones are {_USUAL_SETTINGS}")
        try:
            request.MergeFrom(kind(**{name: value}))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}: {error}") from None
    return request


def _job_parts(model: str | Model, cost: str | Quadratic | None, along: Model | None, **fields: Any) -> Any:
    if not isinstance(model, str | Model) or not isinstance(along, Model | None):
        raise TypeError("a model is a stored one's name or a little.Model(weights), and a direction is a Model")
    if not isinstance(cost, str | Quadratic | None):
        raise TypeError("a cost is an expression or a little.Quadratic(linear, quadratic)")
    arrays: Arrays = {}
    for name, value in {"model": model, "cost": cost}.items():
        if isinstance(value, (Model, Quadratic)):
            arrays |= value.to_arrays()
        else:
            fields[name] = value
    if along is not None:
        arrays |= {f"along/{name}": array for name, array in along.to_arrays().items()}
    return parts(message_type("JobPart")(request=_request(fields)), arrays)


def _item(item: Any) -> dict[str, Any]:
    return {"name": item.name, "version": item.version, **json.loads(item.description_json)}


def _job(job: Any) -> dict[str, Any]:
    fields = ["job", "kind", "model", "state", "progress", "phase", "steps", "created", "seconds", "message"]
    return {name: getattr(job, name) for name in fields}


class Client:
    """A connection to a daemon, which threads may share.

    `server` is unix:PATH or HOST:PORT. What is left out comes from LITTLE_SERVER, LITTLE_TOKEN_FILE and
    LITTLE_CA_FILE. With no server, it is the user's own daemon, which is started if need be.
    """

    def __init__(self, server: str | None = None, token_file: PathName | None = None,
                 ca_file: PathName | None = None) -> None:
        self._daemon = Connection(server, token_file, ca_file)

    def close(self) -> None:
        self._daemon.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def gradient(self, model: str | Model, cost: str | Quadratic, *, along: Model | None = None,
                 timeout: float | None = None, **settings: Any) -> Gradient:
        """The gradient of a stored model, or of one sent with the request.

        `settings` are fields of the protocol's JobRequest: relative_error, absolute_error, seconds, steps,
        seed, estimator, clamp and so on. At `timeout` the best answer so far comes back, not converged.
        """
        requests = _job_parts(model, cost, along, **settings)
        first, arrays = gather(self._daemon.stream("StreamGradient", requests, timeout))
        reply = first.gradient
        if not reply.converged:
            warnings.warn(reply.reason, NotConvergedWarning, stacklevel=2)
        whole, derived = "bias" in arrays, reply.HasField("derivative")
        return Gradient(
            cost=reply.cost.value,
            cost_stderr=reply.cost.stderr,
            weights=read_matrix(arrays) if whole else np.empty((0, 0)),
            weights_stderr=read_matrix(arrays, "_stderr") if whole else np.empty((0, 0)),
            bias=arrays.get("bias", np.empty(0)),
            bias_stderr=arrays.get("bias_stderr", np.empty(0)),
            names=arrays["names"].tolist() if whole else [],
            derivative=reply.derivative.value if derived else None,
            derivative_stderr=reply.derivative.stderr if derived else None,
            relative_error=reply.relative_error if reply.HasField("relative_error") else math.nan,
            warnings=list(reply.warnings),
            **{name: getattr(reply, name)
               for name in ["converged", "reason", "job", "estimator", "seed", "seconds", "steps"]},
        )

    def _put(self, kind: str, name: str, arrays: Arrays) -> str:
        first = message_type("ItemPart")(item={"kind": kind, "name": name})
        (item,) = self._daemon.stream("PutItem", parts(first, arrays))
        return f"{item.name}@{item.version}"

    def put_model(self, name: str, model: Model) -> str:
        """Stores a model, and returns its NAME@VERSION."""
        return self._put("MODEL", name, model.to_arrays())

    def get_model(self, name: str) -> Model:
        return Model.from_arrays(gather(self._daemon.ask("ReadItem", name=name))[1])

    def delete_model(self, name: str) -> None:
        """NAME deletes every version, and NAME@VERSION one."""
        self._daemon.call("DeleteItem", name=name)

    def models(self) -> list[dict[str, Any]]:
        pages = [self._daemon.call("ListItems")]
        while pages[-1].next_page_token:
            pages.append(self._daemon.call("ListItems", page_token=pages[-1].next_page_token))
        return [_item(item) for page in pages for item in page.items]

    def put_states(self, name: str, states: ArrayLike, names: list[str] | None = None) -> str:
        """Stores a recording, one row a sample, of booleans, of 0 and 1, or of -1 and +1.

        A pandas DataFrame's columns name the units.
        """
        values = plain_array(states)
        if values.ndim != 2 or values.dtype.kind in "US":
            raise ValueError("states are a table of numbers or booleans, with one row a sample")
        columns = unit_names(getattr(states, "columns", []))
        if names is not None:
            names = unit_names(names)
            values = in_order(values, 1, columns, names, "states")
        elif not only_count(columns):
            names = columns
        on = values == 1
        arrays: Arrays = {"states": on.astype(np.uint8)}
        if values.dtype != bool and not on.all():
            off = np.unique(values[~on]).tolist()
            if off not in ([0], [-1]):
                raise ValueError(f"states are all 0 or 1, or all -1 or +1, but these have {off[:5]}")
            arrays["coding"] = np.array("01" if off == [0] else "pm1")
        if names is not None:
            arrays["names"] = np.array(names, dtype=str)
        return self._put("DATA", name, arrays)

    def submit(self, kind: str, model: str | Model, cost: str | Quadratic | None = None, *,
               along: Model | None = None, **settings: Any) -> int:
        """Starts a job of any kind ("grad", "stats", "train", ...), and returns its id once it is stored."""
        (job,) = self._daemon.stream("SubmitJob", _job_parts(model, cost, along, kind=kind, **settings))
        return int(job.job)

    def job(self, job: int) -> dict[str, Any]:
        return _job(self._daemon.call("GetJob", job=job))

    def cancel(self, job: int) -> None:
        self._daemon.call("CancelJob", job=job)

    def wait(self, job: int, timeout: float | None = None) -> Result:
        """The job's result, once it has ended. A timeout or Ctrl-C leaves it running."""
        for event in self._daemon.ask("WatchJob", timeout, job=job):
            last = event.job
        if last.state == "cancelled":
            raise LittleError(f"job {job} was cancelled", "CANCELLED")
        if last.state == "failed":
            raise LittleError(f"job {job} failed: {last.message}")
        first, arrays = gather(self._daemon.ask("GetResult", job=job))
        summary = json.loads(first.summary_json)
        if summary.get("converged") is False:
            warnings.warn(summary.get("reason", ""), NotConvergedWarning, stacklevel=2)
        return Result(summary, arrays)
