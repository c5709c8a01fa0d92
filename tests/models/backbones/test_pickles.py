import io
import pickle
import sys
import types
import zipfile
from collections import OrderedDict

import numpy as np
import pytest
from safetensors.numpy import load_file

from medcls.errors import MedclsError
from medcls.models.backbones import load_backbone
from tests import tiny


class Call:
    """Pickles as a call of `function`."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.fixture
def torch_save(monkeypatch):
    """Write as `torch.save` does, each tensor a transposed view into the one storage of its type."""
    names = {"float32": "FloatStorage", "float16": "HalfStorage", "int64": "LongStorage"}
    storage_types = {name: type(name, (), {"__module__": "torch"}) for name in names.values()}
    rebuild = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(**storage_types))
    monkeypatch.setitem(sys.modules, "torch._utils", types.SimpleNamespace(_rebuild_tensor_v2=rebuild))

    class Pickler(pickle.Pickler):
        def persistent_id(self, value):
            return tuple(value) if isinstance(value, list) else None

    def save(path, state, *, zipped, view=lambda offset, strides: (offset, strides), empty=False):
        tensors, storages = OrderedDict(), {}
        for name, array in state.items():
            key = array.dtype.name
            before = storages.get(key, b"")
            storages[key] = b"" if empty else before + array.tobytes(order="F")
            count = sum(other.size for other in state.values() if other.dtype == key)
            storage = [
                "storage",
                storage_types[names[key]],
                key,
                "cuda:0",
                count,
                *([] if zipped else [None]),
            ]
            offset, strides = view(len(before) // array.itemsize, (1, len(array))[: array.ndim])
            tensors[name] = Call(rebuild, storage, offset, array.shape, strides, False, OrderedDict())
        tensors._metadata = {"": {"version": 1}}
        Pickler(body := io.BytesIO(), protocol=2).dump(tensors)
        if zipped:
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("archive/data.pkl", body.getvalue())
                for key, data in storages.items():
                    archive.writestr(f"archive/data/{key}", data)
        else:
            keys = sorted(storages)
            header = [pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {})]
            data = [
                np.frombuffer(storages[key], key).size.to_bytes(8, "little") + storages[key] for key in keys
            ]
            path.write_bytes(b"".join([*header, body.getvalue(), pickle.dumps(keys, 2), *data]))

    return save


def weights(folder):
    return dict(load_backbone(str(folder)).weights)


def take_state(folder):
    state = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    return state


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("zipped", [True, False])
def test_pytorch_formats(tmp_path, torch_save, zipped, dtype):
    expected = {name: a.astype(dtype) for name, a in weights(tiny.write_checkpoint(tmp_path, "bert")).items()}
    state = {name: array.astype(dtype) for name, array in take_state(tmp_path).items()}
    state["bert.embeddings.position_ids"] = np.arange(512, dtype=np.int64)[None]  # a buffer, not a weight
    path = tmp_path / "pytorch_model.bin"
    torch_save(path, state, zipped=zipped)
    np.testing.assert_equal(weights(tmp_path), expected)

    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(MedclsError, match="cut short"):
        load_backbone(str(tmp_path))


@pytest.mark.parametrize(
    "fault",
    [
        {"view": lambda offset, strides: (offset + 1, strides)},
        {"view": lambda offset, strides: (offset, (-1,) * len(strides))},
        {"view": lambda offset, strides: (offset, (2**60,) * len(strides))},
        {"empty": True},
    ],
)
def test_a_view_past_its_storage_is_refused(tmp_path, torch_save, fault):
    state = take_state(tiny.write_checkpoint(tmp_path, "bert"))
    torch_save(tmp_path / "pytorch_model.bin", state, zipped=True, **fault)
    with pytest.raises(MedclsError, match="outside its storage"):
        weights(tmp_path)


@pytest.mark.parametrize("protocol", [2, 3, 4])
@pytest.mark.parametrize("wrap", [np.asfortranarray, lambda array: Call(tuple, ("linear_0.w_0", array))])
def test_paddle_formats(tmp_path, protocol, wrap):
    expected = weights(tiny.write_checkpoint(tmp_path, "ernie_health"))
    path = tmp_path / "model_state.pdparams"
    state = {name: wrap(array) for name, array in pickle.loads(path.read_bytes()).items()}
    path.write_bytes(pickle.dumps(state | {"StructuredToParameterName@@": {"a": "b"}}, protocol))
    np.testing.assert_equal(weights(tmp_path), expected)


@pytest.mark.parametrize("name", ["model_state.pdparams", "pytorch_model.bin", "zip"])
def test_code_in_a_pickle_does_not_run(tmp_path, name):
    take_state(tiny.write_checkpoint(tmp_path, "bert"))
    marker = tmp_path / "ran"
    payload = pickle.dumps({"weight": Call(open, str(marker), "w")})
    if name == "zip":
        with zipfile.ZipFile(tmp_path / "pytorch_model.bin", "w") as archive:
            archive.writestr("archive/data.pkl", payload)
    else:
        (tmp_path / name).write_bytes(payload)
    with pytest.raises(MedclsError, match=r"asks to run _?io\.open"):
        load_backbone(str(tmp_path))
    assert not marker.exists()
