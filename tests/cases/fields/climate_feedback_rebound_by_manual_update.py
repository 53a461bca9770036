"""The feedback parameter of an energy-balance model is fitted by hand; the second iteration finds that its gradient is None."""
# expect: non-leaf-grad
# raises: NoneType

# %% setup
forcing = torch.linspace(0, 3, 20)

def warming(feedback, capacity=8.0):
    t, series = torch.zeros(()), []
    for f in forcing:
        t = t + (f - feedback * t) / capacity
        series.append(t)
    return torch.stack(series)

record = warming(1.3) + 0.02 * torch.randn(20)
# %% check
feedback = torch.tensor(0.8, requires_grad=True)
for it in range(10):
    misfit = F.mse_loss(warming(feedback), record)
    misfit.backward()
    feedback = feedback - 0.5 * feedback.grad  # <- cause
    print(f"misfit {misfit.item():.4f}, sensitivity {3.7 / feedback.item():.2f} K")
# %% fixed check
feedback = torch.tensor(0.8, requires_grad=True)
for it in range(10):
    misfit = F.mse_loss(warming(feedback), record)
    misfit.backward()
    feedback = (feedback - 0.5 * feedback.grad).detach().requires_grad_()
    print(f"misfit {misfit.item():.4f}, sensitivity {3.7 / feedback.item():.2f} K")
