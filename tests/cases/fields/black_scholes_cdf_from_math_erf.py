"""The Greeks of a call option are taken with autograd; delta and rho look right, but vega is None."""
# expect: graph-detached

# %% setup
import math

def normal_cdf(z):
    return 0.5 * (1 + math.erf(z / math.sqrt(2)))  # <- cause

def call_price(spot, strike, vol, rate, years):
    d1 = (torch.log(spot / strike) + (rate + vol ** 2 / 2) * years) / (vol * math.sqrt(years))
    d2 = d1 - vol * math.sqrt(years)
    return spot * normal_cdf(d1) - strike * torch.exp(-rate * years) * normal_cdf(d2)
# %% fixed setup
import math

def normal_cdf(z):
    return 0.5 * (1 + torch.erf(z / math.sqrt(2)))

def call_price(spot, strike, vol, rate, years):
    d1 = (torch.log(spot / strike) + (rate + vol ** 2 / 2) * years) / (vol * math.sqrt(years))
    d2 = d1 - vol * math.sqrt(years)
    return spot * normal_cdf(d1) - strike * torch.exp(-rate * years) * normal_cdf(d2)
# %% check
spot = torch.tensor(101.0, requires_grad=True)
vol = torch.tensor(0.2, requires_grad=True)
rate = torch.tensor(0.03, requires_grad=True)
price = call_price(spot, 100.0, vol, rate, 0.5)
print(f"price {price.item():.3f}")
price.backward()
print("delta", spot.grad, "vega", vol.grad, "rho", rate.grad)
# %% proof
vol.grad is None
