"""Options of the families of registry.d/random.yaml."""

from opdispatch.registry.options.base import Count, Dtypes, KernelName, Options, Positive, dtype_list, read_by, rule


@read_by("sampling.normal", "sampling.uniform", "sampling.integers", "sampling.bernoulli", "sampling.multinomial")
class SamplingOptions(Options):
    generator: KernelName | None = rule(None, "the kernel that draws")
    pytorch_kernel: KernelName | None = rule(None, "the kernel that draws after aclnnSetPytorchRandom(1)")
    scaled_apart: Dtypes = dtype_list(
        "these draw standard values with an older kernel, and scale them in further launches"
    )
    own_precision: Dtypes = dtype_list(
        "these are drawn as they are, and the others as float32 (as float16 for Bernoulli)"
    )
    needs_no_cast: Dtypes = dtype_list("these floating dtypes come out of the generator as whole numbers")
    aicore_probs: Dtypes = dtype_list("the probability dtypes that StatelessBernoulli takes on AiCore")
    float32_prob: bool = rule(False, "Bernoulli's probability becomes float32 first")
    mask_multiple: Positive = rule(1, "Bernoulli's bit mask is padded to a multiple of this many bytes")
    composed: Dtypes = dtype_list("these build Multinomial from other kernels, above `composed_above` elements")
    composed_above: Count = rule(0, "up to this many elements, Multinomial is one launch")
    radix_top_k: Dtypes = dtype_list("for Multinomial, these may launch RadixTopK in place of TopKV2")
    radix_top_k_above: Count = rule(0, "RadixTopK needs more samples a row than this")
