"""Asks transformers about every architecture that it can build small.

`python tests/peers/architectures.py` writes the table that `convert` goes by, and
`python tests/peers/architectures.py --check` tests `convert` against transformers with that table.
Either takes model types, to do only those.
"""

import argparse
import contextlib
import copy
import dataclasses
import io
import json
import multiprocessing
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import small_models
import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping

import narrowfloat as nf
from narrowfloat.checkpoint import _layers
from narrowfloat.checkpoint._architectures import (
    TABLE_PATH,
    Architecture,
    endings_of,
    table,
    template_of,
)
from narrowfloat.checkpoint._choice import FAMILIES

EQUAL, REFUSED = "equal", "refused"


def linear_layers(model):
    return {n: each for n, each in model.named_modules() if isinstance(each, torch.nn.Linear)}


def fingerprint(matrix):
    return hash(matrix.detach().float().numpy().tobytes())


def shortest_endings(layers, rivals):
    """For each layer, the shortest end of its template that no rival's has."""
    taken = {ending for layer in rivals for ending in endings_of(template_of(layer))}
    free = (
        [e for e in endings_of(template_of(n)) if e not in taken and e[0] != "#"] for n in layers
    )
    return sorted({endings[0] for endings in free if endings})


def renamed_piece(old, new):
    """The two templates without the parts that they start and end with alike."""
    old, new = template_of(old).split("."), template_of(new).split(".")
    for end in (0, -1):
        while min(len(old), len(new)) > 1 and old[end] == new[end]:
            del old[end], new[end]
    return ".".join(old), ".".join(new)


def find_renames(loader_names):
    """Pieces that turn each name into the loader's; and the names for which none do."""

    def is_missed(old):
        with contextlib.suppress(IndexError):
            return Architecture(renamed=renamed).loader_name(old) != loader_names[old]
        return True

    renamed = dict(renamed_piece(*pair) for pair in loader_names.items() if pair[0] != pair[1])
    for old in list(filter(is_missed, loader_names)):
        renamed[template_of(old)] = template_of(loader_names[old])
    renamed = {old: new for old, new in renamed.items() if old.count("#") >= new.count("#")}
    return renamed, set(filter(is_missed, loader_names))


class Subject:
    """A small model, and its checkpoint."""

    def __init__(self, model_type, folder):
        self.model_type, self.folder = model_type, Path(folder)
        self.model, self.inputs = small_models.build(model_type)
        self.model.save_pretrained(self.folder / "source")
        self.weights = {name: each.clone() for name, each in self.model.state_dict().items()}
        stored = nf.safetensors.load_file(self.folder / "source")
        self.matrices = {
            _layers.layer_of(name): nf.to_torch(each)
            for name, each in stored.items()
            if _layers.is_matrix(name, each.shape)
        }

        # Where each matrix lies in the model: a tensor's name, and a row of it.
        self.places = {}
        for shape in {each.shape for each in self.matrices.values()}:
            for name, each in self.weights.items():
                if each.ndim > 1 and each.shape[-1] == shape[1] and each.shape[-2] % shape[0] == 0:
                    for k, piece in enumerate(each.reshape(-1, *shape)):
                        self.places[fingerprint(piece)] = name, k * shape[0]

    def describe(self):
        """What can be seen without quantising. A tensor is followed by its values, not its name."""
        model, layers = self.model, linear_layers(self.model)
        uses = Counter(each.data_ptr() for each in model.state_dict().values())
        untied = {
            fingerprint(v.weight): n for n, v in layers.items() if uses[v.weight.data_ptr()] == 1
        }
        wide = {name for name, each in self.weights.items() if each.dtype == torch.float32}
        wide = wide if model.dtype == torch.bfloat16 else set()
        float32 = {
            *(model._keep_in_fp32_modules_strict or ()),
            *shortest_endings(wide, self.weights.keys() - wide),
        }
        loader_names, experts = {}, set()
        for name, matrix in self.matrices.items():
            if _layers.sensitive_role(name) or any(f"{each}." in f"{name}." for each in float32):
                continue
            if (found := untied.get(fingerprint(matrix))) and not _layers.sensitive_role(found):
                loader_names[name] = found
            elif re.search(r"experts\.\d+\.", name):
                experts.add(name)
        stacks = "MergeModulelist" in repr(
            [getattr(each, "operations", None) for each in get_model_conversion_mapping(model)]
        )
        if stacks and not any("experts" in name for name in self.weights):
            raise ValueError("it may have experts, but the small model has none")
        renamed, missed = find_renames(loader_names)
        others = layers.keys() - {new for old, new in loader_names.items() if old not in missed}
        # Layers of one template are quantised or left together.
        templates = set(map(template_of, others))
        quantised = {o: n for o, n in loader_names.items() if template_of(n) not in templates}
        others = (layers.keys() - quantised.values()) | self._layers_of_other_heads(
            quantised.values()
        )
        linear = {*quantised, *experts}
        return Architecture(
            linear=shortest_endings(linear, self.matrices.keys() - linear),
            experts=shortest_endings(experts, self.matrices.keys() - experts),
            others=shortest_endings(
                [name for name in others if not re.fullmatch(_layers.HEAD, name)],
                {*linear, *quantised.values()},
            ),
            renamed=renamed,
            float32=sorted(float32),
            float32_for_float16=sorted(set(model._keep_in_fp32_modules or ()) - float32),
        )

    def _layers_of_other_heads(self, quantised):
        """Those that are tied. The others have tensors, from which `convert` learns their names."""
        names = set()
        for model_class in small_models.classes_of(self.model_type)[1:]:
            with contextlib.suppress(Exception), torch.device("meta"):
                model = model_class._from_config(copy.deepcopy(self.model.config))
                tied = model.all_tied_weights_keys
                names |= {
                    n for n in linear_layers(model) if f"{n}.weight" in {*tied, *tied.values()}
                }
        return names

    def some_to_keep(self, known, of_experts):
        """The first layer's; and of experts, also every layer's output projections."""
        names = [n for n in self.matrices if known.is_linear(n)]
        names = [n for n in names if known.is_joined_expert(n) == of_experts]
        if of_experts:
            first = min(names).partition("experts")[0]
            outputs = [n for n in names if _layers.input_of(n, (0,))[0] == n]
            return [n for n in names if n.startswith(first)] + outputs
        return [n for n in names[::2] if ".0." in n] if len(names) > 2 else []

    def outcome(self, scheme, keep=()):
        """EQUAL, REFUSED, or what went wrong in transformers."""
        with tempfile.TemporaryDirectory(dir=self.folder) as target:
            try:
                nf.checkpoint.convert(self.folder / "source", target, scheme, keep=keep)
            except ValueError:
                return REFUSED
            try:
                return self._compare(target)
            except Exception as error:
                return repr(error)[:200]

    def _dequantised(self, folder):
        """The model's weights with ours in their places, and how far the loader's may differ."""
        weights = {name: each.to(torch.float32, copy=True) for name, each in self.weights.items()}
        slack = 2.0**-7  # it rounds to bfloat16
        for name, tensor in nf.checkpoint.load(folder).items():
            if not isinstance(tensor, nf.BlockArray):
                continue
            if place := self.places.get(fingerprint(self.matrices[_layers.layer_of(name)])):
                rows = weights[place[0]].view(-1, tensor.shape[1])[place[1] :][: tensor.shape[0]]
                rows.copy_(nf.to_torch(tensor.dequantize()))
            else:
                slack = 0.08  # it is rearranged, so the original stands in, which ours is close to
        return weights, slack

    def _compare(self, folder):
        loaded, report = type(self.model).from_pretrained(folder, output_loading_info=True)
        if any(report.values()):
            return str(report)[:200]
        output = small_models.output_of(loaded, self.inputs)
        theirs = loaded.state_dict()
        expected, slack = self._dequantised(folder)
        for name, weight in expected.items():
            if not (theirs[name].float() - weight).norm() <= slack * weight.norm():
                return f"{name} differs"
        self.model.load_state_dict({name: theirs[name] for name in self.weights})
        expected = small_models.output_of(self.model, self.inputs)
        return EQUAL if (output - expected).norm() <= 0.02 * expected.norm() else "outputs differ"

    def outcomes(self, known, families=FAMILIES):
        """Of each family; and for a mixture of experts, of each with some experts left."""
        keep = self.some_to_keep(known, of_experts=False)
        plain = {
            each: self.outcome(each, keep if each in FAMILIES[:2] else ()) for each in families
        }
        keep = known.experts and self.some_to_keep(known, of_experts=True)
        return plain, {each: self.outcome(each, keep) for each in families if keep}

    def survey(self):
        def tried(record):
            with mock.patch.dict(table(), {self.model_type: record}):
                plain, partial = self.outcomes(record)
            misread, fussy = (
                [k for k, v in each.items() if v not in (EQUAL, REFUSED)]
                for each in (plain, partial)
            )
            needs_all = [each for each in fussy if each not in misread]
            return dataclasses.replace(record, misread=misread, needs_all_experts=needs_all)

        described, model = self.describe(), self.model
        eager = dataclasses.replace(described, dequantize=True)
        is_called_whole = model.can_generate() and not model.config.is_encoder_decoder
        if not is_called_whole or "ForMaskedLM" in type(model).__name__:
            return tried(eager)
        lazy = tried(described)
        if not lazy.misread and not lazy.needs_all_experts:
            return lazy
        return min(lazy, tried(eager), key=lambda r: (len(r.misread), len(r.needs_all_experts)))


@contextlib.contextmanager
def subject_of(model_type):
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stderr(io.StringIO()),  # progress bars
        ):
            yield Subject(model_type, folder)
    finally:
        transformers.logging.set_verbosity_warning()


def _survey(model_type):
    try:
        with subject_of(model_type) as subject:
            return model_type, subject.survey()
    except Exception as error:
        return model_type, repr(error)[:150]


def _check(model_type):
    with subject_of(model_type) as subject:
        return model_type, subject.outcomes(table()[model_type])


def write_table(records):
    names_by_line = {}
    for model_type, record in sorted(records.items()):
        fields = {k: v for k, v in dataclasses.asdict(record).items() if v}
        line = json.dumps({k: " ".join(v) if type(v) is list else v for k, v in fields.items()})
        names_by_line.setdefault(line, []).append(model_type)
    lines = [f'"{" ".join(names)}": {line}' for line, names in names_by_line.items()]
    TABLE_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _in_workers(job, model_types):
    """Workers are replaced now and then, since each model leaves memory behind."""
    with multiprocessing.Pool(
        initializer=torch.set_num_threads, initargs=[1], maxtasksperchild=40
    ) as pool:
        yield from pool.imap_unordered(job, model_types)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model_types", nargs="*")
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    nf.set_num_threads(1)
    if not options.check:
        records = dict(table()) if options.model_types else {}
        for model_type, found in _in_workers(
            _survey, options.model_types or small_models.MODEL_TYPES
        ):
            records.pop(model_type, None)
            if isinstance(found, Architecture):
                records[model_type] = found
            print(model_type, found if isinstance(found, str) else found.misread, flush=True)
        return write_table(records)

    counts, converted = Counter(), set()
    for model_type, outcomes in _in_workers(_check, options.model_types or sorted(table())):
        for family, outcome in (item for each in outcomes for item in each.items()):
            counts[outcome if outcome in (EQUAL, REFUSED) else "misread"] += 1
            if outcome not in (EQUAL, REFUSED):
                print(model_type, family, outcome, flush=True)
        if outcomes[0]["fp8_channel"] == EQUAL:
            converted.add(model_type)
    causal = set(small_models.CAUSAL_TYPES)
    print(
        dict(counts), f"{len(converted & causal)} of {len(causal)} causal models take fp8_channel"
    )
    raise SystemExit(counts["misread"] != 0)


if __name__ == "__main__":
    main()
