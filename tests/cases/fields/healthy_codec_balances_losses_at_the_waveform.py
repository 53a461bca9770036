"""Each loss is differentiated up to the waveform only; their normalised sum is then sent through the codec."""
# expect: none

# %% setup
codec = nn.Sequential(nn.Conv1d(1, 4, 4, stride=2, padding=1), nn.ELU(), nn.ConvTranspose1d(4, 1, 4, 2, 1))
audio = torch.randn(4, 1, 32)

def balanced_backward(losses, output):
    total = torch.zeros_like(output)
    for weight, loss in losses:
        (grad,) = torch.autograd.grad(loss, output, retain_graph=True)
        total += weight * grad / (grad.norm() + 1e-9)
    output.backward(total)
# %% check
opt = torch.optim.Adam(codec.parameters(), lr=0.01)
for _ in range(6):
    played = codec(audio)
    spectral = F.mse_loss(torch.fft.rfft(played).abs(), torch.fft.rfft(audio).abs())
    opt.zero_grad()
    balanced_backward([(0.3, F.l1_loss(played, audio)), (0.7, spectral)], played)
    opt.step()
