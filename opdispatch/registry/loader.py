"""Adding a file to a registry. A later file amends what the earlier ones said."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from opdispatch.core.dtypes import DTYPES
from opdispatch.core.errors import DispatchError, unknown
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Architecture, AtenSource, ByChip, Kernel, Op, Registry, TimingSource, spelling
from opdispatch.registry.lists import ListReader, split
from opdispatch.registry.options import Options, options_of
from opdispatch.registry.schema import ArchitectureEntry, BuiltIn, KernelEntry, OpEntry, OpFacts, Overlay
from opdispatch.registry.traits import Traits

MAX_FILES = 64

Model = TypeVar("Model", bound=BaseModel)


class _File(NamedTuple):
    document: Document
    content: Overlay
    amends: bool  # its ops exist already


def _sections(document: Document) -> Any:
    if not isinstance(document.data, dict):
        return {} if document.data is None else document.data
    if isinstance(version := document.data.get("version"), int) and version > 1:
        raise document.error(["version"], f"this release reads version 1, not {version}")
    # A section whose lines are all commented out reads as null.
    return {key: value for key, value in document.data.items() if value is not None}


def _read_with_includes(path: Path, model: type[Overlay]) -> list[_File]:
    is_built_in = model is BuiltIn
    paths, files = [path], []
    for each in paths:
        if len(paths) > MAX_FILES:
            raise DispatchError(f"{path} includes itself, or more than {MAX_FILES} files")
        document = Document(each, is_built_in)
        content = validated(model, _sections(document), document)
        files.append(_File(document, content, amends=not is_built_in))
        content.source = content.source or files[0].content.source
        paths += [each.parent / name for name in content.include]
    return files


def _add(files: Sequence[_File], registry: Registry) -> None:
    loaders = [_Loader(registry, file) for file in files]
    for loader in loaders:
        loader.add()
    for loader in loaders:
        loader.check_references()


def load_built_in(registry: Registry, path: Path) -> None:
    _add(_read_with_includes(path, BuiltIn), registry)


@functools.cache
def _read_delta(path: Path) -> _File:
    """Building another model would slow the start, so `aten` is validated with aten.yaml, when that is needed."""
    document = Document(path, is_built_in=True)
    return _File(document, validated(BuiltIn, _sections(document) | {"aten": None}, document), amends=True)


def load_delta(registry: Registry, path: Path) -> None:
    """Add how a release differs from the next newer one."""
    file = _read_delta(path)
    _add([file], registry)
    if "aten" in _sections(file.document):
        registry.aten_deltas += (file.document,)


def load_overlay(registry: Registry, path: Path) -> None:
    """Add a user's file and those that it includes. They are read once, and hold under every release."""
    files, resolved = _read_with_includes(path, Overlay), path.resolve()

    def add_to(facts: Registry) -> None:
        _add(files, facts)
        facts.overlays.append(resolved)

    registry.apply(add_to)
    if any(file.content.aten for file in files):
        registry.aten(registry.architecture(registry.default_architecture))  # finds the mistakes for every chip
    if any(file.content.timing for file in files):
        registry.timing()


def _arguments(op: Op) -> list[str]:
    """The names that `accepts` may use."""
    return [*op.signature.names, *op.signature.outputs, *op.deferred] if op.family else list(op.accepts)


def validated(model: type[Model], data: object, document: Document, *section: str) -> Model:
    """A file's data, or that of a section, as a model, or an error with the line."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        problem = max(invalid.errors(), key=lambda problem: len(problem["loc"]))
        # Pydantic puts the name of a union's member into the place, and reads the chip 950 as a number.
        place = [part for part in (*section, *problem["loc"]) if part not in ("TwinEntry", "bool", "int", "str")]
        place = [str(part) if (*place[:at], str(part)) in document.lines else part for at, part in enumerate(place)]
        messages = {"extra_forbidden": "unknown key", "model_type": "this must be a mapping of keys to values"}
        raise document.error(place, messages.get(problem["type"], problem["msg"])) from None


class _Loader(ListReader):
    def __init__(self, registry: Registry, file: _File) -> None:
        super().__init__(registry, file.document.error)
        self.document, self.file, self.is_overlay = file

    def add(self) -> None:
        registry, file = self.registry, self.file
        registry.facts_date = file.facts_date or registry.facts_date
        for section, add in (
            ("architectures", self.add_architecture),
            ("chip_groups", self.add_group),
            ("dtype_sets", self.add_set),
            ("kernels", self.add_kernel),
            ("ops", self.amend_op if self.is_overlay else self.add_op),
        ):
            for name, entry in getattr(file, section).items():
                with self.at(section, name):
                    add(name, entry)
        if file.aten:
            registry.aten_amendments += (AtenSource(file.aten, self.document, ("aten",)),)
        if file.timing:
            registry.timing_amendments += (TimingSource(file.timing, self.document, ("timing",)),)
        if file.default_architecture:
            with self.at("default_architecture"):
                registry.default_architecture = registry.architecture(file.default_architecture).name

    def sources(self, earlier: tuple[str, ...], own: str | None) -> tuple[str, ...]:
        """The sources of an entry that this file adds or amends."""
        source = own or self.file.source
        return (*earlier, source) if source and source not in earlier else earlier

    def add_architecture(self, name: str, entry: ArchitectureEntry) -> None:
        registry = self.registry
        known = registry.architectures.get(registry.spellings.get(spelling(name), ""))
        if known and entry.extends:
            raise DispatchError(f"{name} already names {known.name}; give the new architecture a name of its own")
        base = registry.architecture(entry.extends) if entry.extends else known
        if base is None and registry.default_architecture:
            raise DispatchError("a new architecture needs `extends`, which names the one that it starts from")
        for trait, value in entry.traits.items():
            self.require_known("trait", [trait], Traits.rule_names(), "traits", trait)
            with self.at("traits", trait):
                Traits.check_value(trait, value)
        name = known.name if known else name
        registry.architectures[name] = Architecture(
            name,
            lineage=(base.lineage if base else frozenset()) | {name},
            npu_arch=entry.npu_arch or (base.npu_arch if base else ""),
            aliases=(*(known.aliases if known else ()), *entry.aliases),
            traits=(base.traits if base else Traits()).amended(entry.traits),
            sources=self.sources(known.sources if known else (), entry.source),
        )
        for alias in (name, *entry.aliases):
            if (owner := registry.spellings.setdefault(spelling(alias), name)) != name:
                raise DispatchError(f"the alias {alias!r} already names {owner}")
        if entry.npu_arch:  # several chips may share one, which then names the first
            registry.spellings.setdefault(spelling(entry.npu_arch), name)

    def add_group(self, name: str, words: str) -> None:
        self.registry.chip_groups[name] = self.chips(words)

    def add_set(self, name: str, entries: Mapping[str, str]) -> None:
        # A set is made of earlier ones and never changes, so none can contain itself.
        if name in self.registry.dtype_sets or name in (*DTYPES, "any", "none"):
            raise DispatchError(f"{name} is already a dtype or a set; amend the lists that use it")
        self.registry.dtype_sets[name] = self.dtype_list(entries)

    def add_kernel(self, name: str, entry: KernelEntry) -> None:
        is_new = self.is_overlay and name not in self.registry.kernels
        if is_new and not any(other.otherwise == name for other in self.file.kernels.values()):
            raise unknown("kernel", name, self.registry.kernels)
        old = self.registry.kernels.get(name) or Kernel(name)
        if self.is_overlay and (entry.aicore if old.targets else entry.targets):
            raise DispatchError(f"{name}'s AiCore dtypes go under `{'targets' if old.targets else 'aicore'}`")
        self.require_known("dtype", split(" ".join(entry.targets)), DTYPES)
        with self.at("when"):
            when = self.by_chip({chips: each.model_dump(exclude_unset=True) for chips, each in entry.when.items()})
        self.registry.kernels[name] = Kernel(
            name,
            aicore=old.aicore.then(self.dtype_list(entry.aicore, "aicore")),
            targets=self.amended(old.targets, entry.targets, "targets"),
            when=old.when.then(when),
            otherwise=entry.otherwise or old.otherwise,
            aicpu=old.aicpu.then(self.dtype_list(entry.aicpu, "aicpu")),
            aicpu_kernel=entry.aicpu_kernel or old.aicpu_kernel,
            sources=self.sources(old.sources, entry.source),
        )

    def with_facts(self, op: Op, facts: OpFacts) -> Op:
        model = op.options_model
        for names in facts.lists:
            self.require_known("list", split(names), model.list_names(), "lists", names)
        rules = dict(op.rules)
        for name, rule in facts.rules.items():
            with self.at("rules", name):
                self.require_known("rule", [name], model.rule_names())
                for value in rule.values():
                    model.check_value(name, value)
                rules[name] = rules.get(name, ByChip()).then(self.by_chip(rule))
        with self.at("missing_on"):
            missing_on = frozenset() if facts.missing_on == "none" else op.missing_on | self.chips(facts.missing_on)
        with self.at("undocumented_on"):
            undocumented_on = op.undocumented_on | self.chips(facts.undocumented_on)
        return replace(
            op,
            accepts=self.amended(op.accepts, facts.accepts, "accepts"),
            lists=self.amended(op.lists, facts.lists, "lists"),
            rules=rules,
            missing_on=missing_on,
            undocumented_on=undocumented_on,
            aicpu=op.aicpu.then(self.dtype_list(facts.aicpu, "aicpu")),
            examples=tuple(getattr(facts, "examples", ())) or op.examples,
            sources=self.sources(op.sources, facts.source),
        )

    def amend_op(self, name: str, facts: OpFacts) -> None:
        op = self.registry.op(name)
        for names in facts.accepts:
            self.require_known("argument", split(names), _arguments(op), "accepts", names)
        if facts.aicpu and op.can_run:
            self.place += ("aicpu",)
            raise DispatchError(f"{op.name}'s core follows from its kernels, so amend the list under `kernels`")
        self.registry.ops[op.name.lower()] = self.with_facts(op, facts)
        twin = self.registry.ops.get(f"inplace{op.name.lower()}")
        if twin and twin.twin_of == op.name:
            self.registry.ops[twin.name.lower()] = self.with_facts(twin, facts)

    def add_op(self, name: str, entry: OpEntry) -> None:
        names = ("args", "family", "kernel", "function", "scalar_form", "runs_as", "aclop")
        given = {key: getattr(entry, key) for key in names if getattr(entry, key)}
        given |= {key: split(getattr(entry, key)) for key in ("aclop_without", "deferred")}
        if entry.launches:
            given |= {"family": entry.launches, "launches_only": True}
        if entry.kernel == "unknown":
            given |= {"kernel": None, "is_kernel_known": False}
        family = entry.family or entry.launches
        model = options_of(family)
        has_own_options = entry.lists or set(entry.rules) - set(Options.rule_names())
        if family and has_own_options and model is Options:
            raise DispatchError(
                f"the family {family} has no model for these rules or lists; "
                "mark one with @read_by, in a module that registry/options/__init__.py imports"
            )
        op = self.with_facts(Op(name, options_model=model, **given), entry)
        ops = [op]
        if entry.inplace:
            scalar_form = op.scalar_form and f"Inplace{op.scalar_form}"
            twin = replace(op, name=f"Inplace{name}", twin_of=name, scalar_form=scalar_form)
            with self.at("inplace"):
                ops.append(twin if isinstance(entry.inplace, bool) else self.with_facts(twin, entry.inplace))
        for each in ops:
            if self.registry.ops.setdefault(each.name.lower(), each) is not each:
                raise DispatchError(f"there already is an op called {each.name}")

    def check_references(self) -> None:
        registry = self.registry
        for name in self.file.kernels:
            with self.at("kernels", name, "otherwise"):
                chain = [name]
                while (following := registry.kernels[chain[-1]].otherwise) not in ("aicpu", "error"):
                    if following not in registry.kernels:
                        raise unknown("kernel", following, [*registry.kernels, "aicpu", "error"])
                    if following in chain:
                        raise DispatchError(f"{' to '.join(chain)} falls back to {following} again")
                    chain.append(following)
        for name in self.file.ops:
            op = registry.op(name)
            with self.at("ops", name):
                for other in filter(None, (op.scalar_form, op.runs_as, *op.aclop_without)):
                    registry.op(other)
                for rule, by_chip in op.rules.items():
                    if op.options_model.names_a_kernel(rule):
                        named = [value for _, value in by_chip.entries]
                        self.require_known("kernel", named, registry.kernels, "rules", rule)
                if op.can_run and op.kernel and op.kernel not in registry.kernels:
                    raise unknown("kernel", op.kernel, registry.kernels)
                self.require_known("argument", op.accepts, _arguments(op), "accepts")
