"""Only the two largest gradient entries are applied; the rest wait in a residual."""
# expect: none

# %% setup
w, A = torch.zeros(20, requires_grad=True), torch.randn(40, 20)
left = torch.zeros(20)

def compress(g):
    left.add_(g)
    sent = torch.zeros_like(g)
    top = left.abs().topk(2).indices
    sent[top] = left[top]
    left[top] = 0
    return sent

w.register_hook(compress)
opt = torch.optim.SGD([w], lr=0.03)
# %% check
for step in range(25):
    opt.zero_grad()
    F.mse_loss(A @ w, A[:, :3].sum(1)).backward()
    opt.step()
