"""A phase mask is optimised through an FFT and quantised only for export."""
# expect: none

# %% setup
target = torch.zeros(8, 8)
target[2:4, 2:6] = 8
phase = torch.rand(8, 8).mul(6.28).requires_grad_()
# %% check
opt = torch.optim.Adam([phase], lr=0.2)
for it in range(15):
    far = torch.fft.fft2(torch.exp(1j * phase), norm="ortho")
    opt.zero_grad()
    F.mse_loss(far.real ** 2 + far.imag ** 2, target).backward()
    opt.step()
levels = (phase.detach() % 6.2832 / 6.2832 * 255).byte().numpy()
