"""An autoencoder with one optimizer and one loss for each half worked in PyTorch 1.4."""
# expect: saved-tensor-modified
# raises: modified by an inplace operation

# %% setup
enc = nn.Sequential(nn.Linear(8, 4), nn.Tanh())
dec = nn.Linear(4, 8)
opt_e, opt_d = torch.optim.Adam(enc.parameters(), 0.01), torch.optim.Adam(dec.parameters(), 0.01)
x = torch.randn(50, 3) @ torch.randn(3, 8) / 2
# %% check
for epoch in range(20):
    z = enc(x)
    recon = F.mse_loss(dec(z), x)
    enc_loss = recon + 0.01 * z.abs().mean()
    opt_d.zero_grad()
    opt_e.zero_grad()
    recon.backward(retain_graph=True, inputs=list(dec.parameters()))
    opt_d.step()  # <- cause
    enc_loss.backward(inputs=list(enc.parameters()))
    opt_e.step()
# %% fixed check
for epoch in range(20):
    z = enc(x)
    recon = F.mse_loss(dec(z), x)
    enc_loss = recon + 0.01 * z.abs().mean()
    opt_d.zero_grad()
    opt_e.zero_grad()
    recon.backward(retain_graph=True, inputs=list(dec.parameters()))
    enc_loss.backward(inputs=list(enc.parameters()))
    opt_d.step()
    opt_e.step()
