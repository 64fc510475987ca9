"""Adding a file to a registry. A later file amends what the earlier ones said."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from opdispatch.dtypes import DTYPES, ITEMSIZE
from opdispatch.errors import DispatchError, unknown
from opdispatch.registry.document import Document
from opdispatch.registry.facts import Architecture, ByChip, Chips, DtypeList, Kernel, Op, Registry, spelling
from opdispatch.registry.schema import ArchitectureEntry, KernelEntry, OpEntry, OpFacts, RegistryFile

MAX_FILES = 64


def load(registry: Registry, path: Path) -> None:
    """Add a file and those that it includes."""
    paths, loaders = [path], []
    for each in paths:
        if len(paths) > MAX_FILES:
            raise DispatchError(f"{path} includes itself, or more than {MAX_FILES} files")
        loaders.append(_Loader(registry, Document(each)))
        paths += [each.parent / name for name in loaders[-1].file.include]
    for loader in loaders:
        loader.add()
    for loader in loaders:
        loader.check_references()


def _split(words: str | None) -> tuple[str, ...]:
    return tuple((words or "").replace(",", " ").split())


class _Loader:
    def __init__(self, registry: Registry, document: Document) -> None:
        self.registry, self.document = registry, document
        self.place: tuple[str, ...] = ()
        try:
            self.file = RegistryFile.model_validate({} if document.data is None else document.data)
        except ValidationError as invalid:
            problem = max(invalid.errors(), key=lambda problem: len(problem["loc"]))
            place = [part for part in problem["loc"] if part not in ("OpFacts", "bool", "int", "str")]
            place = [str(part) if (*place[:at], str(part)) in document.lines else part for at, part in enumerate(place)]
            messages = {"extra_forbidden": "unknown key", "model_type": "this must be a mapping of keys to values"}
            raise document.error(place, messages.get(problem["type"], problem["msg"])) from None

    @contextlib.contextmanager
    def at(self, *keys: str) -> Iterator[None]:
        """Give errors raised inside their place in the file."""
        outer, self.place = self.place, self.place + keys
        try:
            yield
        except DispatchError as error:
            if outer:
                raise
            raise self.document.error(self.place, str(error)) from None
        self.place = outer

    def add(self) -> None:
        registry, file = self.registry, self.file
        registry.facts_date = file.facts_date or registry.facts_date
        for section, add in (
            ("architectures", self.add_architecture),
            ("chip_groups", self.add_group),
            ("dtype_sets", self.add_set),
            ("kernels", self.add_kernel),
            ("ops", self.add_op),
        ):
            for name, entry in getattr(file, section).items():
                with self.at(section, name):
                    add(name, entry)
        if file.default_architecture:
            with self.at("default_architecture"):
                registry.default_architecture = registry.architecture(file.default_architecture).name

    def chips(self, words: str | None) -> frozenset[str]:
        registry = self.registry
        groups = {**registry.chip_groups, "all": registry.architectures}
        return frozenset().union(*(groups.get(word) or [registry.architecture(word).name] for word in _split(words)))

    def by_chip(self, entries: Mapping[str, Any]) -> ByChip[Any]:
        resolved: list[tuple[Chips, Any]] = []
        for words, value in entries.items():
            if words == "all":
                resolved.append((None, value))
            else:
                with self.at(words):
                    resolved.append((self.chips(words), value))
        return ByChip(tuple(resolved))

    def dtype_list(self, entries: Mapping[str, str], *keys: str) -> DtypeList:
        with self.at(*keys):
            split = {chips: _split(words) for chips, words in entries.items()}
            for chips, words in split.items():
                for word in words:
                    name = word.lstrip("+-")
                    if name not in ITEMSIZE and name not in self.registry.dtype_sets and name not in ("any", "none"):
                        self.place += (chips,) * (chips != "all")
                        raise unknown("dtype", name, [*DTYPES, *self.registry.dtype_sets])
            return self.by_chip(split)

    def amended(self, old: Mapping[str, DtypeList], entries: Mapping[str, Any], section: str) -> dict[str, DtypeList]:
        """Named lists, where one key may hold several names."""
        lists = dict(old)
        for names, entry in entries.items():
            added = self.dtype_list(entry, section, names)
            lists |= {name: lists.get(name, ByChip()).then(added) for name in _split(names)}
        return lists

    def add_architecture(self, name: str, entry: ArchitectureEntry) -> None:
        registry = self.registry
        known = registry.architectures.get(registry.spellings.get(spelling(name), ""))
        if known and entry.extends:
            raise DispatchError(f"{name} already names {known.name}; give the new architecture a name of its own")
        base = registry.architecture(entry.extends) if entry.extends else known
        if base is None and registry.default_architecture:
            raise DispatchError("a new architecture needs `extends`, which names the one that it starts from")
        for trait in entry.traits.keys() - base.traits.keys() if base else ():
            self.place += ("traits", trait)
            raise unknown("trait", trait, base.traits if base else ())
        name = known.name if known else name
        registry.architectures[name] = Architecture(
            name,
            lineage=(base.lineage if base else frozenset()) | {name},
            npu_arch=entry.npu_arch or (base.npu_arch if base else ""),
            aliases=(*(known.aliases if known else ()), *entry.aliases),
            traits=(base.traits if base else {}) | entry.traits,
        )
        for alias in (name, *entry.aliases):
            if (owner := registry.spellings.setdefault(spelling(alias), name)) != name:
                raise DispatchError(f"the alias {alias!r} already names {owner}")

    def add_group(self, name: str, words: str) -> None:
        self.registry.chip_groups[name] = self.chips(words)

    def add_set(self, name: str, entries: Mapping[str, str]) -> None:
        # A set is made of earlier ones and never changes, so none can contain itself.
        if name in self.registry.dtype_sets or name in (*DTYPES, "any", "none"):
            raise DispatchError(f"{name} is already a dtype or a set; amend the lists that use it")
        self.registry.dtype_sets[name] = self.dtype_list(entries)

    def add_kernel(self, name: str, entry: KernelEntry) -> None:
        old = self.registry.kernels.get(name) or Kernel(name)
        for source in set(_split(" ".join(entry.targets))) - set(DTYPES):
            raise unknown("dtype", source, DTYPES)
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
        )

    def with_facts(self, op: Op, facts: OpFacts) -> Op:
        rules = dict(op.rules)
        for name, rule in facts.rules.items():
            with self.at("rules", name):
                rules[name] = rules.get(name, ByChip()).then(self.by_chip(rule))
        with self.at("missing_on"):
            missing_on = op.missing_on | self.chips(facts.missing_on)
        return replace(
            op,
            accepts=self.amended(op.accepts, facts.accepts, "accepts"),
            lists=self.amended(op.lists, facts.lists, "lists"),
            rules=rules,
            missing_on=missing_on,
            examples=tuple(facts.examples) or op.examples,
        )

    def add_op(self, name: str, entry: OpEntry) -> None:
        ops = self.registry.ops
        name = name.removeprefix("aclnn")
        old = ops.get(name.lower()) or Op(name)
        names = ("args", "family", "kernel", "function", "scalar_form", "runs_as", "aclop")
        given = {key: getattr(entry, key) for key in names if getattr(entry, key)}
        given |= {key: _split(getattr(entry, key)) for key in ("aclop_without", "deferred") if getattr(entry, key)}
        with self.at("undocumented_on"):
            given["undocumented_on"] = old.undocumented_on | self.chips(entry.undocumented_on)
        given["aicpu"] = old.aicpu.then(self.dtype_list(entry.aicpu, "aicpu"))
        op = ops[name.lower()] = self.with_facts(replace(old, **given), entry)
        twin = ops.get(f"inplace{name.lower()}")
        if twin and twin.twin_of == op.name:
            twin = self.with_facts(twin, entry)
        elif entry.inplace:
            scalar_form = op.scalar_form and f"Inplace{op.scalar_form}"
            twin = replace(op, name=f"Inplace{op.name}", twin_of=op.name, scalar_form=scalar_form)
        else:
            return
        with self.at("inplace"):
            ops[twin.name.lower()] = twin if isinstance(entry.inplace, bool) else self.with_facts(twin, entry.inplace)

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
        for name, entry in self.file.ops.items():
            op = registry.op(name)
            with self.at("ops", name):
                for other in filter(None, (op.scalar_form, op.runs_as, *op.aclop_without)):
                    registry.op(other)
                if op.family and op.kernel and op.kernel not in registry.kernels:
                    raise unknown("kernel", op.kernel, registry.kernels)
                if op.family and entry.accepts:
                    known = [*op.signature.names, *op.signature.outputs, *op.deferred]
                    for argument in op.accepts.keys() - known:
                        self.place += ("accepts",)
                        raise unknown("argument", argument, known)
