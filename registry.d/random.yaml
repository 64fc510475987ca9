# Random ops. A seed and an offset repeat a draw; with no seed, each run draws afresh. The numbers are NumPy's, so
# they have the chip's distribution and not its sequence. docs/options.md explains the lists and rules.
ops:
  InplaceNormal:
    args: 'self_ref: Tensor, mean: number = 0.0, std: number = 1.0, seed: Scalar? = None, offset: Scalar = 0 -> self_ref'
    family: sampling.normal
    accepts: {self_ref: bool reals}
    lists:
      scaled_apart: &scaled_apart {older: any, 950: float64}
      own_precision: {older 950: floats float64}
    rules:
      generator: {910b: DSARandomNormal, 950: StatelessRandomNormalV3}
      pytorch_kernel: {950: StatelessNormal}
    examples: ['T[2,3] 0 1 7']
    undocumented_on: 310p 310b
  InplaceUniform:
    args: 'self_ref: Tensor, from_: number = 0.0, to: number = 1.0, seed: Scalar? = None, offset: Scalar = 0 -> self_ref'
    family: sampling.uniform
    accepts: {self_ref: reals}
    lists: {scaled_apart: *scaled_apart, own_precision: floats}
    rules:
      generator: &uniform {910b: DSARandomUniform, 950: StatelessRandomUniformV3}
      pytorch_kernel: {950: StatelessUniform}
    examples: ['T[2,3] 0 1 7']
    undocumented_on: 310b
  InplaceRandom:
    args: 'self_ref: Tensor, from_: int = 0, to: int? = None, seed: Scalar? = None, offset: Scalar = 0 -> self_ref'
    family: sampling.integers
    accepts: {self_ref: {all: bool reals bfloat16, older 910b: +complex}}
    lists: {scaled_apart: *scaled_apart, own_precision: {older 950: floats}, needs_no_cast: {950: floats}}
    rules: {generator: *uniform, pytorch_kernel: {950: StatelessRandom}}
    examples: ['T[2,3] 0 2 7']
    undocumented_on: 310p 310b
  InplaceBernoulli:
    args: 'self_ref: Tensor, prob: Scalar = 0.5, seed: Scalar? = None, offset: Scalar = 0 -> self_ref'
    family: sampling.bernoulli
    accepts: {self_ref: {910 newer: bool reals, 950: +wide_uints}, prob: {910 newer: floats float64}}
    lists: {own_precision: floats, aicore_probs: floats}
    rules: {generator: {all: StatelessBernoulli, 910b: DSAGenBitMask}, mask_multiple: 16, float32_prob: {950: true}}
    examples: ['T[2,3] 0.5 7']
    undocumented_on: 310p 310b
  Multinomial:
    args: 'self: Tensor, numsamples: int, replacement: bool = False, seed: Scalar? = None, offset: Scalar = 0'
    family: sampling.multinomial
    accepts: {self: floats float64, out: int64}
    lists: {composed: {910b: any, 950: floats}, radix_top_k: {910b: float16 bfloat16}}
    rules:
      generator: {910b: DSARandomUniform, 950: StatelessExponential}
      composed_above: {all: 0, 910b: 5000}
      radix_top_k_above: 1000
    examples: ['T[2,3] 2 false 7']
    undocumented_on: 310b
  DropoutDoMask:
    args: 'self: Tensor, mask: Tensor, prob: number = 0.5'
    family: masking.dropout
    accepts: {self: floats, mask: uint8}
    examples: ['T[2,3] uint8[16]']
    undocumented_on: 310b
