"""A recurrent model with a random code and a carried state, updated by hand."""

import torch
from torch import nn

cell, encoder, decoder = nn.GRUCell(1, 6), nn.Linear(6, 2), nn.Linear(2, 1)
weights = [*cell.parameters(), *encoder.parameters(), *decoder.parameters()]
state = torch.zeros(4, 6)

for time in range(1000):
    wave = torch.sin(torch.arange(4.0) + time / 3).unsqueeze(1)
    state = cell(wave, state)
    code = torch.distributions.Normal(encoder(state), 0.1).rsample()
    loss = nn.functional.mse_loss(
        decoder(code),
        wave,
    )
    loss.backward()
    with torch.no_grad():
        for weight in weights:
            weight -= 0.05 * weight.grad
            weight.grad.zero_()
    state = state.detach()
