"""Feature importances of a flight-delay model are wanted for a dict batch; flagging the inputs raises."""
# expect: integer-requires-grad
# raises: floating point

# %% setup
airline, delay = nn.Embedding(6, 3), nn.Sequential(nn.Linear(3 + 4 + 1, 8), nn.Tanh(), nn.Linear(8, 1))
batch = {"weather": torch.randn(10, 4), "distance": torch.rand(10, 1), "carrier": torch.randint(6, (10,))}

def predict(weather, distance, carrier):
    return delay(torch.cat([weather, distance, airline(carrier)], 1))
# %% check
inputs = {name: column.detach().requires_grad_() for name, column in batch.items()}  # <- cause
predict(**inputs).sum().backward()
for name, column in inputs.items():
    if column.grad is not None:
        print(name, (column.grad * column).abs().mean().item())
# %% fixed check
inputs = {name: column.detach().requires_grad_(column.is_floating_point()) for name, column in batch.items()}
predict(**inputs).sum().backward()
for name, column in inputs.items():
    if column.grad is not None:
        print(name, (column.grad * column).abs().mean().item())
