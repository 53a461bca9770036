"""Pathwise Greeks of a basket of payoffs: most paths end out of the money, and a comparison only counts barrier hits."""
# expect: none

# %% setup
shocks = torch.randn(500, 12)
# %% check
spot, vol = torch.tensor(100.0, requires_grad=True), torch.tensor(0.25, requires_grad=True)
paths = spot * ((vol * (1 / 12) ** 0.5 * shocks - vol ** 2 / 24).cumsum(1)).exp()
print("share touching 70:", (paths.amin(1) < 70).float().mean().item())
strikes = [90, 110, 140]
for strike in strikes:
    price = F.relu(paths.mean(1) - strike).mean()
    delta, vega = torch.autograd.grad(price, (spot, vol), retain_graph=strike != strikes[-1])
    print(strike, round(price.item(), 3), round(delta.item(), 3), round(vega.item(), 3))
