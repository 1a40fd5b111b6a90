"""The files of deploy/c/."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from xnorflow.generate.c_driver.constants import constants_source
from xnorflow.generate.c_driver.header import header_source
from xnorflow.generate.c_driver.plan import Plan, plan_of
from xnorflow.network.graph import Network
from xnorflow.runtime.loader import WEIGHTS
from xnorflow.runtime.manifest import Manifest
from xnorflow.runtime.streamed import STREAMED
from xnorflow.system import paths

_COPIED = ("Makefile", "*.[ch]", "src/*.[ch]")


def c_driver_files(
    network: Network,
    manifest: Manifest,
    self_test: Mapping[str, np.ndarray],
    weights: bytes = b"",
    streamed: bytes = b"",
) -> dict[str, bytes | str]:
    """By path within deploy/c/. `self_test` holds the arrays of the Python driver's self-test."""
    plan = plan_of(network)
    test_data = _test_data(plan, self_test)
    copied = sorted(path for pattern in _COPIED for path in paths.C_DRIVER.glob(pattern))
    return {
        **{path.relative_to(paths.C_DRIVER).as_posix(): path.read_bytes() for path in copied},
        "xnorflow_model.h": header_source(plan, manifest),
        "src/model.c": constants_source(plan, manifest, test_data, len(self_test["sent_0"]), weights, streamed),
        "self_test.bin": test_data,
        **({WEIGHTS: weights} if weights else {}),
        **({STREAMED: streamed} if streamed else {}),
    }


def _test_data(plan: Plan, self_test: Mapping[str, np.ndarray]) -> bytes:
    """A record for each frame, as c/src/self_test.c reads it."""
    groups = {"input": plan.inputs, "sent": plan.core_inputs, "stream": plan.core_outputs, "output": plan.outputs}
    columns = []
    for group, ports in groups.items():
        for index, port in enumerate(ports):
            frames = np.ascontiguousarray(self_test[f"{group}_{index}"], port.dtype.newbyteorder("<"))
            columns.append(frames.reshape(len(frames), -1).view(np.uint8))
    return np.concatenate(columns, axis=1).tobytes()
