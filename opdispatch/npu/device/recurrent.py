"""Values of the recurrent layers and their cells, on host tensors."""

from typing import Any

import torch
from torch import Tensor

from opdispatch.npu.device.conversions import wide
from opdispatch.npu.mapping.calls import mapped

aten = torch.ops.aten


def _gru_gates(gates: Tensor, bias: Tensor | None) -> tuple[Tensor, ...]:
    """The parts for the reset gate, the update gate and the new state."""
    biased = gates if bias is None else gates + bias
    return biased.chunk(3, 1)


def gru_cell(inputs: Tensor, hiddens: Tensor, hx: Tensor, input_bias: Any = None, hidden_bias: Any = None) -> Any:
    """The next state, and a workspace for the backward op."""
    reset_input, update_input, new_input = _gru_gates(inputs, input_bias)
    reset_hidden, update_hidden, new_hidden = _gru_gates(hiddens, hidden_bias)
    reset = (reset_input + reset_hidden).sigmoid()
    update = (update_input + update_hidden).sigmoid()
    new = (new_input + reset * new_hidden).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, hx, new_hidden], 1)


def gru_cell_backward(grad: Tensor, workspace: Tensor, has_bias: bool) -> Any:
    reset, update, new, hx, new_hidden = workspace.chunk(5, 1)
    for_new = aten.tanh_backward(grad * (1 - update), new)
    for_reset = aten.sigmoid_backward(for_new * new_hidden, reset)
    for_update = aten.sigmoid_backward(grad * (hx - new), update)
    inputs = torch.cat([for_reset, for_update, for_new], 1)
    hiddens = torch.cat([for_reset, for_update, for_new * reset], 1)
    return inputs, hiddens, grad * update, inputs.sum(0), hiddens.sum(0)


def fused_lstm_cell(inputs: Tensor, hiddens: Tensor, cx: Tensor, *biases: Tensor | None) -> Any:
    """The next hidden state and cell state, and the four gates as a workspace for the backward op."""
    gates = sum((bias for bias in biases if bias is not None), inputs + hiddens)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    admit, forget, emit = (gate.sigmoid() for gate in (admit, forget, emit))
    candidate = candidate.tanh()
    cy = forget * cx + admit * candidate
    return emit * cy.tanh(), cy, torch.cat([admit, forget, candidate, emit], 1)


def fused_lstm_cell_backward(
    grad_hy: Tensor | None, grad_cy: Tensor | None, cx: Tensor, cy: Tensor, workspace: Tensor, has_bias: bool
) -> Any:
    """The gradients of the gates, of the cell state and of a bias."""
    admit, forget, candidate, emit = workspace.chunk(4, 1)
    if grad_hy is None:
        grad_hy = torch.zeros_like(cy)
    for_cell = aten.tanh_backward(grad_hy * emit, cy.tanh())
    if grad_cy is not None:
        for_cell = for_cell + grad_cy
    for_admit = aten.sigmoid_backward(for_cell * candidate, admit)
    for_forget = aten.sigmoid_backward(for_cell * cx, forget)
    for_candidate = aten.tanh_backward(for_cell * admit, candidate)
    for_emit = aten.sigmoid_backward(grad_hy * cy.tanh(), emit)
    gates = torch.cat([for_admit, for_forget, for_candidate, for_emit], 1)
    return gates, for_cell * forget, gates.sum(0) if has_bias else None


def lstm_cell(x: Tensor, states: list[Tensor], *parameters: Tensor | None) -> Any:
    """The weights and biases are cast to the input's dtype."""
    parameters = mapped(lambda parameter: wide(parameter.to(x.dtype)), parameters)
    results = aten.lstm_cell(wide(x), mapped(wide, states), *parameters)
    return mapped(lambda result: result.to(x.dtype), results)


def lstm(x: Tensor, *args: Any) -> Any:
    results = aten.lstm.input(wide(x), *mapped(wide, args))
    return mapped(lambda result: result.to(x.dtype), results)


def packed_lstm(data: Tensor, batch_sizes: Tensor, *args: Any) -> Any:
    def run(rows: Tensor) -> Any:
        return aten.lstm.data(wide(rows), batch_sizes, *mapped(wide, args))

    results = skipping_padding(run, data, batch_sizes)
    return mapped(lambda result: result.to(data.dtype), results)


def is_element(batch_sizes: Tensor) -> Tensor:
    """By time step and sequence, whether there is an element rather than padding."""
    return torch.arange(int(batch_sizes[0]), device="cpu") < batch_sizes[:, None]


def skipping_padding(layer: Any, data: Tensor, batch_sizes: Tensor) -> Any:
    """Run one of PyTorch's packed layers on data that may keep its padding. The output keeps it too, as zeros."""
    rows = is_element(batch_sizes).flatten().nonzero().flatten()
    if len(data) == len(rows):
        return layer(data)
    rows = rows.to(data.device)
    output, *states = layer(data.index_select(0, rows))
    return output.new_zeros(len(data), output.shape[1]).index_copy(0, rows, output), *states
