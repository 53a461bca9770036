"""Two voices are separated; only the cheaper of the two speaker orders gets a gradient for each mixture."""
# expect: none

# %% setup
voices = torch.randn(6, 2, 128)
window = torch.hann_window(32)
masker = nn.Sequential(nn.Conv1d(17, 12, 1), nn.PReLU(), nn.Conv1d(12, 34, 1), nn.Sigmoid())

def separate(mix):
    spec = torch.stft(mix, 32, 8, window=window, return_complex=True)
    masks = masker(spec.abs().log1p()).unflatten(1, (2, 17))
    return torch.istft((masks * spec[:, None]).flatten(0, 1), 32, 8, window=window, length=128).view(-1, 2, 128)
# %% check
opt = torch.optim.Adam(masker.parameters(), lr=0.01)
for step in range(6):
    guess = separate(voices.sum(1))
    costs = torch.stack([(guess - order).square().mean((1, 2)) for order in (voices, voices.flip(1))], 1)
    best = costs.argmin(1, keepdim=True)
    loss = costs.gather(1, best).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item(), best.sum().item())
