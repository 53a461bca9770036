"""After gradient clipping was moved into a helper, a small vocoder's loss stopped changing."""
# expect: step-order

# %% setup
vocoder = nn.Sequential(nn.ConvTranspose1d(6, 8, 4, stride=4), nn.LeakyReLU(0.1), nn.Conv1d(8, 1, 3, padding=1), nn.Tanh())
mel, wave = torch.randn(6, 6, 10), 0.3 * torch.randn(6, 1, 40)

def tidy_gradients(model, limit):
    size = nn.utils.clip_grad_norm_(model.parameters(), limit)
    model.zero_grad()  # <- cause
    return size.item()
# %% fixed setup
vocoder = nn.Sequential(nn.ConvTranspose1d(6, 8, 4, stride=4), nn.LeakyReLU(0.1), nn.Conv1d(8, 1, 3, padding=1), nn.Tanh())
mel, wave = torch.randn(6, 6, 10), 0.3 * torch.randn(6, 1, 40)

def tidy_gradients(model, limit):
    size = nn.utils.clip_grad_norm_(model.parameters(), limit)
    return size.item()
# %% check
opt = torch.optim.AdamW(vocoder.parameters(), lr=2e-3, betas=(0.8, 0.99))
log = []
for step in range(8):
    loss = F.l1_loss(vocoder(mel), wave)
    loss.backward()
    size = tidy_gradients(vocoder, 1.0)  # <- cause
    opt.step()
    log.append(loss.item())
    print(f"{log[-1]:.4f} |g| {size:.3f}")
# %% fixed check
opt = torch.optim.AdamW(vocoder.parameters(), lr=2e-3, betas=(0.8, 0.99))
log = []
for step in range(8):
    loss = F.l1_loss(vocoder(mel), wave)
    loss.backward()
    size = tidy_gradients(vocoder, 1.0)
    opt.step()
    opt.zero_grad()
    log.append(loss.item())
    print(f"{log[-1]:.4f} |g| {size:.3f}")
# %% proof
log[0] == log[-1]
