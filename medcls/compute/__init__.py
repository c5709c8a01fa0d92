"""Device, precision, threads and kernels. The model sees only the methods of `Ops`."""

from medcls.compute.adamw import AdamStep, to_array
from medcls.compute.device import choose_ops
from medcls.compute.framework import paddle
from medcls.compute.plain import Dropout
from medcls.compute.plain import PlainOps as Ops

__all__ = ["AdamStep", "Dropout", "Ops", "choose_ops", "paddle", "to_array"]
