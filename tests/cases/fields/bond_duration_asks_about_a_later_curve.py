"""Key-rate durations are wanted after the yield curve has been refreshed; autograd says the curve is not in the graph."""
# expect: input-not-in-graph
# raises: not have been used in the graph

# %% setup
class Market:
    def __init__(self, quotes):
        self.refresh(quotes)

    def refresh(self, quotes):
        self.curve = torch.tensor(quotes, requires_grad=True)  # <- cause

class Bond:
    def __init__(self, market, coupon):
        self.curve = market.curve
        self.flows = torch.tensor([coupon, coupon, coupon, 100 + coupon])

    def price(self):
        return (self.flows * torch.exp(-self.curve * torch.arange(1, 5))).sum()

market = Market([0.020, 0.023, 0.025, 0.028])
bond = Bond(market, 3.0)
# %% check
market.refresh([0.021, 0.024, 0.027, 0.031])  # <- cause
value = bond.price()
print(f"price {value.item():.2f}")
(slopes,) = torch.autograd.grad(value, market.curve)  # <- cause
print("durations", (-slopes / value).detach().numpy())
# %% fixed check
market.refresh([0.021, 0.024, 0.027, 0.031])
bond = Bond(market, 3.0)
value = bond.price()
print(f"price {value.item():.2f}")
(slopes,) = torch.autograd.grad(value, market.curve)
print("durations", (-slopes / value).detach().numpy())
