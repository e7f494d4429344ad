"""A device that computes on the CPU but refuses what a GPU refuses.

It registers itself with torch for the whole process, so tests use it in a process of their own.
As Apple's GPU it also refuses what is known to go wrong there.
"""

import collections
import threading

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import (
    _DummyBackendModule,
    _setup_privateuseone_for_python_backend,
)

NAME = "pretend"
aten = torch.ops.aten

counts = collections.Counter()
"""`launches`, and `waits` for the host."""
rules = {"apple": False, "tf32": False, "wrong": {}}
"""With `tf32`, convolutions round as Ampere's do. `wrong` scales operations' results, by name."""

_CROSSES = {aten.copy_, aten._to_copy, aten._has_compatible_shallow_copy_type}
_TAKES_HOST_INDICES = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_WRONG_CHANNELS_LAST = {aten.native_batch_norm_backward, aten.avg_pool2d_backward}
_busy = threading.RLock()
_kept = []


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, host):
        if rules["apple"] and host.dtype == torch.float64:
            raise TypeError("This device has no float64.")
        layout = {"strides": host.stride(), "storage_offset": host.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, host.shape, dtype=host.dtype, device=f"{NAME}:0", **layout
        )
        self.host = host
        return self

    @property
    def is_mps(self):
        return rules["apple"]

    def __repr__(self):
        return f"OnDevice({self.host})"

    def __format__(self, spec):
        return format(self.cpu(), spec)

    def __deepcopy__(self, memo):
        twin = self.detach().clone().requires_grad_(self.requires_grad)
        vars(twin).update({key: value for key, value in vars(self).items() if key != "host"})
        return memo.setdefault(id(self), twin)

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        if not _busy.acquire(blocking=not rules["apple"]):
            raise RuntimeError("Two threads used this device at once.")
        try:
            return _run(operation, args, kwargs or {})
        finally:
            _busy.release()


def _run(operation, args, kwargs):
    if operation.has_kernel_for_dispatch_key("CompositeImplicitAutograd"):
        return operation.decompose(*args, **kwargs)  # Inference mode has not taken it apart.
    stays = torch.device(kwargs.get("device") or NAME).type == NAME
    _refuse(operation, args, kwargs, stays)
    counts["launches"] += not operation.is_view
    counts["waits"] += not stays or operation.overloadpacket is aten._local_scalar_dense
    host_args, host_kwargs = tree_map_only(OnDevice, lambda t: t.host, (args, kwargs))
    if "device" in kwargs:
        host_kwargs["device"] = torch.device("cpu")
    result = _computed(operation, host_args, host_kwargs)
    if not stays or (operation is aten.copy_.default and not isinstance(args[0], OnDevice)):
        return result
    inference = args[0].is_inference() if operation.is_view else torch.is_inference_mode_enabled()
    with torch.inference_mode(inference):
        wrapped = tree_map_only(torch.Tensor, OnDevice, result)
    if operation.is_view or result is None:
        return wrapped
    return return_and_correct_aliasing(operation, args, kwargs, wrapped)


def _computed(operation, args, kwargs):
    kind = operation.overloadpacket
    is_convolution = kind in (aten.convolution, aten.convolution_backward)
    if rules["tf32"] and is_convolution and torch.backends.cudnn.allow_tf32:
        args = tree_map_only(torch.Tensor, _in_tf32, args)
    result = operation(*args, **kwargs)
    if factor := rules["wrong"].get(kind.__name__):
        return tree_map_only(torch.Tensor, lambda values: (values * factor).to(values), result)
    return result


def _in_tf32(values):
    return ((values.view(torch.int32) + 0x1000) & -0x2000).view(torch.float32)


def _refuse(operation, args, kwargs, stays):
    kind = operation.overloadpacket
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    on_host = [tensor for tensor in tensors if not isinstance(tensor, OnDevice)]
    may_mix = kind in _CROSSES or (kind in _TAKES_HOST_INDICES and isinstance(args[0], OnDevice))
    if not may_mix and any(tensor.ndim for tensor in on_host):
        raise RuntimeError(f"{operation} was given tensors on two devices.")
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{operation} was given the CPU's generator.")
    if not rules["apple"]:
        return
    if kind is aten._to_copy and not stays and kwargs.get("dtype") == torch.float64:
        raise RuntimeError("Moving and casting to float64 in one step gives zeros here.")
    if kind in _WRONG_CHANNELS_LAST and _is_channels_last(args[1]):
        raise RuntimeError(f"{operation} is wrong here for channels last.")
    if kind is aten._adaptive_avg_pool2d:
        pairs = zip(args[0].shape[-2:], args[1], strict=True)
        if any(side % wanted and wanted % side for side, wanted in pairs):
            raise RuntimeError("Adaptive pooling needs divisible sizes here.")


def _is_channels_last(maps):
    return not maps.is_contiguous() and maps.is_contiguous(memory_format=torch.channels_last)


class _Backend(_DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16, torch.float16]


def _factory(operation):
    def make(*args, **kwargs):
        return OnDevice(operation(*args, **kwargs | {"device": torch.device("cpu")}))

    return make


def install(apple=False):
    """Add the device to torch, and let bpca find it where it would find CUDA."""
    from bpca import devices

    rules["apple"] = apple
    _setup_privateuseone_for_python_backend(NAME, _Backend())
    library = torch.library.Library("aten", "IMPL")
    _kept.append(library)
    for operation in (
        aten.empty.memory_format,
        aten.empty_strided.default,
        aten.arange.default,
        aten.arange.start,
        aten.arange.start_step,
        aten.eye.default,
    ):
        library.impl(operation, _factory(operation), "PrivateUse1")

    def copy_from(source, target, _non_blocking=False):  # How torch.tensor fills a new tensor.
        target.host.copy_(source)
        return target

    library.impl("_copy_from", copy_from, "PrivateUse1")
    # Backward passes stay in their caller's thread, so that only the product's threads can meet.
    backward = torch.autograd._engine_run_backward

    def in_this_thread(*args, **kwargs):
        with torch.autograd.set_multithreading_enabled(False):
            return backward(*args, **kwargs)

    torch.autograd._engine_run_backward = in_this_thread
    torch.accelerator.synchronize = lambda *_: None
    devices._gpus, devices._CUDA = lambda: [NAME], NAME
    if apple:
        devices._APPLE = NAME
