"""What a registry file may hold. docs/registry.md explains it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt


def _words(value: Any) -> Any:
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _by_chip(value: Any) -> Any:
    return {str(chips): each for chips, each in value.items()} if isinstance(value, dict) else {"all": value}


_Words = str | list[str]
Setting = bool | int | str
Words = Annotated[str, BeforeValidator(_words, json_schema_input_type=_Words)]
Dtypes = Annotated[dict[str, Words], BeforeValidator(_by_chip, json_schema_input_type=_Words | dict[str, _Words])]
Overloads = Dtypes  # written alike
Rule = Annotated[dict[str, Setting], BeforeValidator(_by_chip, json_schema_input_type=Setting | dict[str, Setting])]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class _Sourced(_Entry):
    source: str | None = Field(None, description="Where these facts were read or measured, for whoever audits them.")


class ArchitectureEntry(_Sourced):
    extends: str | None = Field(None, description="An architecture whose facts this one starts from.")
    npu_arch: str | None = None
    aliases: list[str] = Field([], description="Other names; one that ends in * is a prefix.")
    traits: dict[str, Setting] = {}


class Conditions(_Entry):
    """What every input must meet for the kernel to run on AiCore."""

    min_rank: NonNegativeInt | None = None
    max_rank: NonNegativeInt | None = None
    min_elements: NonNegativeInt | None = None
    max_elements: NonNegativeInt | None = None
    max_bytes: NonNegativeInt | None = None
    last_dim_multiple_of: Annotated[int, Field(gt=0)] | None = None
    contiguous: bool | None = None


class KernelEntry(_Sourced):
    aicore: Dtypes = Field({}, description="The dtypes that run on AiCore.")
    targets: dict[str, Dtypes] = Field({}, description="For each input dtype, the output dtypes that run on AiCore.")
    when: dict[str, Conditions] = Field({}, description="By chip, further conditions for AiCore.")
    otherwise: str | None = Field(None, description="aicpu (the default), error, or the kernel to try next.")
    aicpu: Dtypes = Field({}, description="The dtypes that AiCpu takes, if not all.")
    aicpu_kernel: str | None = Field(None, description="The kernel's name on AiCpu, if it has another.")


class OpFacts(_Sourced):
    accepts: dict[str, Dtypes] = Field({}, description="For arguments and outputs by name, the accepted dtypes.")
    lists: dict[str, Dtypes] = Field({}, description="Named dtype lists that the op's family consults.")
    rules: dict[str, Rule] = Field({}, description="Named settings that the op's family consults.")
    missing_on: Words | None = Field(None, description="Chips whose CANN lacks this aclnn op.")
    aicpu: Dtypes = Field({}, description="For an op that cannot run here: the accepted dtypes that end on AiCpu.")
    undocumented_on: Words | None = Field(None, description="Chips that the vendor's manual omits for it.")


class TwinEntry(OpFacts):
    examples: list[str] = []


class OpEntry(TwinEntry):
    """What only the built-in files may say, as it ties an op to code."""

    args: str | None = None
    family: str | None = None
    launches: str | None = None  # in place of `family`, for an op that has no kernel of ours
    kernel: str | None = None
    function: str | None = None
    inplace: bool | TwinEntry = False
    scalar_form: str | None = None
    runs_as: str | None = None
    aclop: str | None = None
    aclop_without: Words | None = None
    deferred: Words | None = None


class AtenEntry(_Sourced):
    """How torch_npu reaches aclnn. `none` removes an entry, and a list that starts with + or - amends one."""

    rules: dict[str, Rule] = Field({}, description="Switches and thresholds, by chip.")
    dtypes: dict[str, Dtypes] = Field({}, description="Dtype lists, by chip.")
    without_facts: Words | None = Field(
        None, description="aclnn ops that may be named, though the registry lacks them."
    )
    absent: Words | None = Field(None, description="aclnn ops that torch_npu asks for, and CANN lacks.")
    instead: dict[str, dict[str, str]] = Field({}, description="By chip, aclnn ops that are called in place of others.")
    compatible: dict[str, dict[str, str]] = Field({}, description="As `instead`, with the compatibility switch on.")
    mirrored: dict[str, str] = Field({}, description="Comparisons, turned round for a host scalar on the left.")
    scalar_first: dict[str, str] = Field({}, description="By aclnn op, the one for a host scalar on the left.")
    arguments: dict[str, Words] = Field({}, description="By aten op, the arguments that aclnn takes.")
    lists: dict[str, Overloads] = Field({}, description="Named lists of aten overloads, by chip.")
    autocast: dict[str, Words] = Field({}, description="By policy, the aten overloads that autocast casts for.")
    ops: dict[str, Words] = Field({}, description="By aclnn op, the aten overloads that call it.")


_Figure = Annotated[float, Field(ge=1e-6, le=1e9)]
WorkKind = Literal[
    "stream", "write", "clear", "update", "gather", "index", "scatter", "permute", "rows", "window",
    "matmul", "convolution", "attention",
]  # fmt: skip


class SocEntry(_Entry):
    """A variant of a chip, and its peak rates."""

    arch: str | None = None
    aliases: list[str] | None = Field(None, description="Other names; one that ends in * is a prefix.")
    cube_tflops: _Figure | None = Field(None, description="The peak of 16-bit matrix products.")
    memory_gb_s: _Figure | None = None
    cache_mb: _Figure | None = None


class TimeClassEntry(_Entry):
    """Kernels that take time alike."""

    work: WorkKind | None = Field(None, description="How bytes, items and flops follow from a launch's shapes.")
    floor_us: _Figure | None = Field(None, description="The time of the smallest launch.")
    ramp_us: _Figure | None = Field(None, description="What starting every core adds.")
    passes: _Figure | None = Field(None, description="The multiple of the time to move its bytes at the peak rate.")
    efficiency: _Figure | None = Field(None, description="The share of the cube's peak that it reaches.")
    item_ns: _Figure | None = Field(None, description="The time for each element, or each index.")


class TimeConstantsEntry(_Entry):
    ramp_kb: _Figure | None = Field(None, description="The size at which a launch pays half of ramp_us.")
    cache_share: _Figure | None = Field(None, description="The share of the cache at which half of the bytes hit it.")
    cache_speedup: _Figure | None = Field(None, description="How many times faster the cache is than memory.")


class HostLinkEntry(_Entry):
    floor_us: _Figure | None = None
    gb_s: _Figure | None = None


class TimingEntry(_Sourced):
    """The time model. docs/estimates.md explains it."""

    default_socs: dict[str, str] = Field({}, description="By architecture, the variant that is assumed.")
    socs: dict[str, SocEntry] = {}
    host_link: HostLinkEntry | None = None
    constants: TimeConstantsEntry | None = None
    classes: dict[str, TimeClassEntry] = {}
    kernels: dict[str, Words] = Field({}, description="By class or `unknown`, kernels' names, in which * is any text.")


def _kernel(value: Any) -> Any:
    return {"aicore": value} if isinstance(value, str | list) else value


_Kernel = Annotated[KernelEntry, BeforeValidator(_kernel, json_schema_input_type=_Words | KernelEntry)]


class Overlay(_Entry):
    """Additions and corrections to opdispatch's registry."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    facts_date: str | None = None
    source: str | None = Field(None, description="The source of each entry in this file that names none of its own.")
    default_architecture: str | None = None
    architectures: dict[str, ArchitectureEntry] = {}
    chip_groups: dict[str, Words] = {}
    dtype_sets: dict[str, Dtypes] = {}
    kernels: dict[str, _Kernel] = {}
    ops: Mapping[str, OpFacts] = {}
    aten: AtenEntry | None = None
    timing: TimingEntry | None = None
    include: list[str] = Field([], description="Files to read after this one, relative to it.")


class BuiltIn(Overlay):
    ops: Mapping[str, OpEntry] = {}
    aten: None = None  # aten.yaml is read apart, by the commands that need it
    timing: None = None  # and so is timing.yaml
