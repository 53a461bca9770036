"""A minimum-variance portfolio meets a return target through a multiplier that is maximised and projected."""
# expect: none

# %% setup
loadings = torch.randn(5, 5)
cov, mu = loadings @ loadings.T / 5, torch.linspace(0.2, 1.0, 5)
logits, price = nn.Parameter(torch.zeros(5)), nn.Parameter(torch.tensor(0.5))
primal, dual = torch.optim.Adam([logits], lr=0.05), torch.optim.SGD([price], lr=0.5, maximize=True)
# %% check
for it in range(30):
    w = logits.softmax(0)
    lagrangian = w @ cov @ w + price * (0.8 - w @ mu)
    primal.zero_grad()
    dual.zero_grad()
    lagrangian.backward()
    primal.step()
    dual.step()
    price.detach().clamp_(min=0)
print(w.detach().numpy().round(2), price.item())
